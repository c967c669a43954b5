"""The findings as a workbook for a client: a summary, a sheet for each kind, and the pages."""

from collections.abc import Iterator
from contextlib import closing
from itertools import chain
from typing import IO

from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.exporters.xlsx import Book, new_book
from sitecrawler.output.findings.check import Check
from sitecrawler.output.findings.checks import CHECKS
from sitecrawler.output.findings.site import Site
from sitecrawler.output.report.preface import for_an_owner, remarks_on, time_span, unchecked
from sitecrawler.output.status import Status, status_of
from sitecrawler.utils.text import counted

# Each column's name, with its width in characters.
_KINDS = {"Finding": 36, "Severity": 16, "Count": 10, "Sheet": 30, "Meaning": 60, "Remedy": 60}
_FINDINGS = {"URL": 60, "Detail": 80, "Source": 60}
_PAGES = {"URL": 60, "Title": 60, "Clicks from the start": 22, "Bytes": 12, "Inlinks": 12}


def write_workbook(archive: Archive, file: IO[bytes], temporary: str | None) -> list[str]:
    """Write the workbook, and return warnings about what Excel has no room for."""
    with closing(Site(archive)) as site, new_book(file, temporary) as book:
        summary = book.add_sheet("Summary", _KINDS.values())
        counts = {check: count for check in CHECKS if (count := _add_findings(book, check, site))}
        rows = ((*page.outline, site.inlinks[page.id]) for page in site.pages if page.outline)
        pages = book.add_table("All pages", _PAGES, rows, has_filter=True)

        notes, status = archive.notes(), status_of(archive)
        times = filter(None, [notes.get("began"), (notes.get("ended") or {}).get("at")])
        summary.add_row(["Site", notes["identity"]["start_url"]])
        summary.add_row(["Crawled", time_span(notes, list(times))])
        for row in _verdict(status, pages):
            summary.add_row(row)
        summary.add_row([])
        summary.add_heading(_KINDS if counts else ["No fault was found in what was read."])
        for check, count in counts.items():
            topic = check.topic
            cells = (
                topic.title,
                check.severity.value,
                count,
                check.kind,
                topic.meaning,
                topic.change,
            )
            summary.add_row(cells, wraps=True)
        summary.add_row([])
        summary.add_heading(["Not checked"])
        for each in unchecked(notes, status.counts, site.without_html > 0):
            summary.add_row([each.what])
    return book.warnings


def _add_findings(book: Book, check: Check, site: Site) -> int:
    """Give a check a sheet if it has findings, and return their number."""
    rows = ((each.url, each.detail, each.source) for each in check.find(site))
    if first := next(rows, None):
        return book.add_table(check.kind, _FINDINGS, chain([first], rows), has_filter=True)
    return 0


def _verdict(status: Status, pages: int) -> Iterator[tuple[str, str]]:
    yield "Found", counted(pages, "page")
    yield "Verdict", status.verdict.text
    for line in status.verdict.left_out_lines():
        yield "Left out", for_an_owner(line)
    for remark in remarks_on(status):
        yield "Note", remark
