"""Puts the report together."""

import base64
import hashlib
import re
import time
from collections.abc import Callable, Iterator, Sequence
from importlib import resources
from urllib.parse import unquote

import jinja2

from sitecrawler.ledger.notes import finish_reason, replayed_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.references import checks_in
from sitecrawler.output.audit import links_to
from sitecrawler.output.report import topics
from sitecrawler.output.report.exemptions import ExemptCommands
from sitecrawler.output.report.survey import Survey
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.status import status_of
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import FORMULA, PLAIN_NUMBER, counted, iso_time, printable, shortened
from sitecrawler.utils.urls import is_http, parse_url, resolve

_LONGEST_SHOWN = 500
# Other escapes stay, or /a%2Fb would read as /a/b.
_NON_ASCII = re.compile(r"(?:%[89a-f][0-9a-f])+", re.IGNORECASE)


def render_report(
    archive: Archive,
    export: Callable[[str], str],
    commands: ExemptCommands,
) -> Iterator[str]:
    """Yield the report's HTML in pieces.

    `export` returns the command that exports a table.
    """
    notes, status = archive.notes(), status_of(archive)
    survey = Survey(archive, status.verdict, commands)
    start_url = notes["identity"]["start_url"]
    home = parse_url(start_url).origin
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    environment.tests["web_address"] = lambda url: is_http(url) and bool(resolve(url, ""))
    environment.filters.update(
        counted=counted,
        spelt=spelt,
        number="{:,}".format,
        printable=lambda text: printable(shortened(text, _LONGEST_SHOWN)),
        short=lambda text: _NON_ASCII.sub(_readable, text.replace(home + "/", "/")),
    )
    # A subclass's table of pages has its own items.
    environment.globals["export"] = lambda table: (
        "" if not table or ("subclass" in notes and table.startswith("pages")) else export(table)
    )
    groups = {
        name: {each: survey.lists[each] for each in getattr(topics, name)}
        for name in ("BROKEN", "WORTH_MENDING", "UNSURE", "PAGES")
    }
    broken = groups["BROKEN"].values()
    script = _asset("tables.js") + _asset("lookup.js")
    return environment.get_template("report.html").generate(
        groups,
        script=script,
        style=_asset("report.css"),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        start_url=start_url,
        home=home,
        site=parse_url(start_url).host,
        when=_span(survey.shape.times or [notes.get("began", time.time())]),
        status=status,
        counts=status.counts,
        survey=survey,
        sections=[section for each in reporters_of(notes) if (section := each.section(archive))],
        left_out=survey.left_out.listings(),
        broken_urls=sum(each.total for each in broken),
        broken_size=links_to(
            sum(each.added for each in broken), sum(each.total for each in broken)
        ),
        message=status.message,
        checks=checks_in(notes),
        are_checks_done=finish_reason(notes) in ("finished", "page_cap"),
        has_sitemaps=notes["identity"].get("sitemaps"),
        has_rendered="render" in notes["identity"],
        is_replay=bool(replayed_in(notes)),
        has_headers=KEEPS_HEADERS in notes,
        formula=FORMULA.pattern,
        plain_number=PLAIN_NUMBER.pattern,
    )


def _readable(escapes: re.Match[str]) -> str:
    text = unquote(escapes[0])
    return text if text.isprintable() and "\ufffd" not in text else escapes[0]


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets").joinpath(name).read_text("utf-8")


def _span(times: Sequence[float]) -> str:
    first, last = (iso_time(each)[:16].replace("T", " ") for each in (min(times), max(times)))
    if first == last:
        return f"{first} UTC"
    return f"{first} to {last.removeprefix(first[:11])} UTC"
