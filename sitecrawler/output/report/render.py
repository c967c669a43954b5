"""Puts the report together."""

import time
from collections.abc import Callable, Iterator, Sequence

from sitecrawler.ledger.notes import finish_reason, replayed_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.references import checks_in
from sitecrawler.output.audit import links_to
from sitecrawler.output.report import topics
from sitecrawler.output.report.exemptions import ExemptCommands
from sitecrawler.output.report.survey import Survey
from sitecrawler.output.report.templates import render_page
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.status import status_of
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.text import iso_time
from sitecrawler.utils.urls import parse_url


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

    def export_command(table: str) -> str:
        # A subclass's table of pages has its own items.
        has_none = not table or ("subclass" in notes and table.startswith("pages"))
        return "" if has_none else export(table)

    groups = {
        name: {each: survey.lists[each] for each in getattr(topics, name)}
        for name in ("BROKEN", "WORTH_MENDING", "UNSURE", "PAGES")
    }
    broken = groups["BROKEN"].values()
    return render_page(
        "report.html",
        ("tables.js", "lookup.js"),
        home,
        export_command,
        **groups,
        start_url=start_url,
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
    )


def _span(times: Sequence[float]) -> str:
    first, last = (iso_time(each)[:16].replace("T", " ") for each in (min(times), max(times)))
    if first == last:
        return f"{first} UTC"
    return f"{first} to {last.removeprefix(first[:11])} UTC"
