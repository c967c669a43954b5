"""How a check is declared, and what it yields."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from sitecrawler.output.report.listing import Topic

if TYPE_CHECKING:
    from sitecrawler.output.findings.site import Site


class Severity(StrEnum):
    """How much a kind of finding matters, worst first. The values are headings."""

    BROKEN = "Broken"
    WORTH_MENDING = "Worth mending"
    UNSURE = "To try by hand"
    NOTICE = "For information"


class Finding(NamedTuple):
    """One row of the table `findings`, and of a list in the report."""

    url: str  # what is at fault
    detail: str
    source: str = ""  # the page or sitemap that leads to it
    cells: tuple[object, ...] = ()  # its row in the report, unless that is the fields above


Finder = Callable[["Site"], Iterable[Finding]]


class Check(NamedTuple):
    """One kind of finding: what it means, what to do about it, and how it is found."""

    kind: str
    severity: Severity
    html_id: str
    topic: Topic
    find: Finder

    def cells_of(self, finding: Finding) -> tuple[object, ...]:
        return finding.cells or finding[: len(self.topic.columns)]


@dataclass
class Checks:
    """The checks of one module, in the order in which they are declared."""

    severity: Severity
    declared: list[Check] = field(default_factory=list)

    def add(
        self,
        kind: str,
        title: str,
        *,
        meaning: str,
        remedy: str,
        columns: tuple[str, ...] = ("Page@", "Problem"),
        noun: str = "page",
        member: str = "",
        table: str = "findings",
        html_id: str = "",
        severity: Severity | None = None,
    ) -> Callable[[Finder], Finder]:
        """Return a decorator that declares a check. `Topic` explains the report's arguments."""
        topic = Topic(title, noun, columns, meaning, remedy, member, table)
        name = html_id or kind.replace("_", "-")

        def declare(find: Finder) -> Finder:
            self.declared.append(Check(kind, severity or self.severity, name, topic, find))
            return find

        return declare
