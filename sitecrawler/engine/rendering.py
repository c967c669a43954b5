"""Wires the parts of a crawl that renders. No other crawl imports them."""

from scrapy import signals
from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.options import Render
from sitecrawler.config.values import Config
from sitecrawler.fetch.cookies import Jar
from sitecrawler.fetch.pacing import Pacer
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.frontier.rendering import Rendering
from sitecrawler.policy.gate import Gate
from sitecrawler.render.browser import Browser
from sitecrawler.render.downloads import Downloads
from sitecrawler.render.renderer import Renderer
from sitecrawler.stages.admit import Admission
from sitecrawler.stages.extract import Extractor
from sitecrawler.stages.render import RenderStage
from sitecrawler.stages.samples import Comparison
from sitecrawler.stages.script_redirects import ScriptRedirects
from sitecrawler.stages.shortfalls import Shortfalls
from sitecrawler.store.protocols import Ledger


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
    extractor: Extractor,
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
