"""Wires the parts of a crawl that renders. No other crawl imports them."""

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.options import Render
from sitecrawler.config.values import Config
from sitecrawler.core.admission import Admission
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.core.parser import PageParser
from sitecrawler.features.render.browser import Browser
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.renderer import Renderer
from sitecrawler.features.render.samples import Comparison
from sitecrawler.features.render.script_redirects import ScriptRedirects
from sitecrawler.features.render.shortfalls import Shortfalls
from sitecrawler.features.render.stage import RenderStage
from sitecrawler.features.render.tracker import Rendering
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.net.cookies import Jar
from sitecrawler.net.pacing import Pacer


def assemble_rendering(
    crawler: Crawler,
    path: str,
    arguments: Arguments,
    config: Config,
    ledger: Ledger,
    frontier: Frontier,
    gate: Gate,
    admission: Admission,
    jar: Jar,
    pacer: Pacer,
    extractor: PageParser,
) -> tuple[RenderStage, Rendering, Browser]:
    """`path` is the browser's."""
    browser, downloads = Browser(path, config), Downloads(crawler, arguments, pacer)
    rendering, scope = Rendering(frontier, ledger), arguments.scope
    crawler.signals.connect(browser.close, signals.spider_closed)
    stage = RenderStage(
        Renderer(browser, downloads, gate, jar, pacer, config, admission.is_signed_in),
        rendering,
        extractor,
        ScriptRedirects(crawler, admission.refusal_of_probe, jar),
        Shortfalls(downloads, rendering, scope, config),
        ledger,
        Comparison(scope, arguments.fields),
        config,
        arguments.render is Render.ALWAYS,
    )
    return stage, rendering, browser
