"""The HTML report of a comparison, with a list for each kind of difference, worst first."""

from collections.abc import Iterator
from itertools import chain

from sitecrawler.features.diff.seo.comparison import Comparison
from sitecrawler.features.diff.seo.deltas import Changed
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.features.diff.table import difference_of
from sitecrawler.features.diff.verdict import Verdict
from sitecrawler.output.report.listing import Listing, Topic
from sitecrawler.output.report.preface import time_span
from sitecrawler.output.report.templates import render_page
from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import parse_url

_COLUMNS = ("URL@", "Before", "After", "Detail")


def render_comparison(comparison: Comparison, verdict: Verdict) -> Iterator[str]:
    listings = {
        kind: Listing(Topic(kind.title, "URL", _COLUMNS, kind.meaning, kind.remedy, table=""))
        for kind in Kind
    }
    sizes = dict.fromkeys(Kind, 0)
    for changed in chain(comparison.noise, comparison):
        for kind in dict.fromkeys(each.kind for each in changed.deltas):
            listings[kind].add(*_cells(comparison, changed, kind))
            sizes[kind] += max(changed.pages, 1)
    groups = {
        severity: [
            (kind.name.lower().replace("_", "-"), listing, counted(sizes[kind], "URL"))
            for kind, listing in listings.items()
            if listing.total and kind.severity is severity
        ]
        for severity in Severity
    }
    return render_page(
        "diff.html",
        ["tables.js"],
        comparison.new.home,
        lambda table: "",
        site=parse_url(comparison.new.home).host,
        crawls=[
            (each.start, time_span(each.notes, ())) for each in (comparison.old, comparison.new)
        ],
        verdict=verdict,
        groups={severity: found for severity, found in groups.items() if found},
    )


def _cells(comparison: Comparison, changed: Changed, kind: Kind) -> tuple[str, str, str, str]:
    """Return a URL's row in the list of one kind. Its link opens the new site."""
    page, url = changed.page, comparison.hosts.in_new(changed.page.url)
    if kind is not Kind.CONTENT:
        page = page.without_difference()
    _, before, after = difference_of(page, [each for each in changed.deltas if each.kind is kind])
    detail = ": ".join(filter(None, [page.detail, page.new_url])) or ", ".join(page.what)
    url = "Every page" if url == comparison.new.home + "/*" else url
    return url, before.replace("\n", " ¶ "), after.replace("\n", " ¶ "), detail
