"""The HTML report of a comparison, with a list for each kind of difference, worst first."""

from collections.abc import Iterator

from sitecrawler.features.diff.seo.comparison import Comparison
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.features.diff.table import difference_of
from sitecrawler.features.diff.verdict import Verdict
from sitecrawler.output.report.listing import Listing, Topic
from sitecrawler.output.report.templates import render_page
from sitecrawler.utils.text import counted, iso_time
from sitecrawler.utils.urls import parse_url

_COLUMNS = ("URL@", "Before", "After", "Detail")


def render_comparison(comparison: Comparison, verdict: Verdict) -> Iterator[str]:
    listings = {
        kind: Listing(Topic(kind.title, "URL", _COLUMNS, kind.meaning, kind.remedy, table=""))
        for kind in Kind
    }
    sizes = dict.fromkeys(Kind, 0)
    for rows in (comparison.noise, comparison):
        for page, deltas, pages in rows:
            detail = ": ".join(filter(None, [page.detail, page.new_url]))
            for kind in dict.fromkeys(each.kind for each in deltas):
                own = page if kind is Kind.CONTENT else page._replace(what=[], before="", after="")
                _, before, after = difference_of(own, [x for x in deltas if x.kind is kind])
                url = (
                    page.url.removeprefix(comparison.new.home)
                    if page.url.endswith("/*")
                    else page.url
                )
                listings[kind].add(url, before, after, detail or ", ".join(own.what))
                sizes[kind] += max(pages, 1)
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
            (each.start, iso_time(each.notes.get("began", 0))[:16].replace("T", " "))
            for each in (comparison.old, comparison.new)
        ],
        verdict=verdict,
        groups={severity: found for severity, found in groups.items() if found},
    )
