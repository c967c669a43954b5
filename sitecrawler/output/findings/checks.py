"""The list of all checks, worst first, and the table that they fill."""

from collections.abc import Iterator
from contextlib import closing

from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.findings import broken, indexing, on_page
from sitecrawler.output.findings.check import Severity
from sitecrawler.output.findings.site import Site

CHECKS = sorted(
    (check for module in (broken, indexing, on_page) for check in module.checks.declared),
    key=lambda check: list(Severity).index(check.severity),
)


def findings(archive: Archive) -> Iterator[tuple[str, str, str, str]]:
    with closing(Site(archive)) as site:
        for check in CHECKS:
            for each in check.find(site):
                yield check.kind, each.url, each.detail, each.source
