"""Puts the report together."""

from collections.abc import Callable, Iterator

from sitecrawler.ledger.notes import replayed_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.audit import links_to
from sitecrawler.output.findings.check import Severity
from sitecrawler.output.report.exemptions import ExemptCommands
from sitecrawler.output.report.preface import remarks_on, time_span, unchecked
from sitecrawler.output.report.survey import Survey
from sitecrawler.output.report.templates import render_page
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.status import status_of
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

    broken = survey.findings[Severity.BROKEN].values()
    return render_page(
        "report.html",
        ("tables.js", "lookup.js"),
        home,
        export_command,
        **{severity.name: listings for severity, listings in survey.findings.items()},
        PAGES=survey.pages,
        start_url=start_url,
        site=parse_url(start_url).host,
        when=time_span(notes, survey.shape.times),
        status=status,
        counts=status.counts,
        survey=survey,
        sections=[section for each in reporters_of(notes) if (section := each.section(archive))],
        left_out=survey.left_out.listings(),
        broken_urls=sum(each.total for each in broken),
        broken_size=links_to(
            sum(each.added for each in broken), sum(each.total for each in broken)
        ),
        remarks=remarks_on(status),
        unchecked=list(unchecked(notes, status.counts, survey.without_html > 0)),
        is_replay=bool(replayed_in(notes)),
    )
