"""What each group of links has cost and brought. It is shared over the whole site."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.ledger.reasons import Reason


class Finding(StrEnum):
    """What a fetch turned out to be. All but the first two are misses."""

    OWN = "own"  # a page with content of its own
    LED_TO_CONTENT = "promise"  # one that had none has led to such a page
    COPY = "copy"  # it repeats another page
    LIST = "list"  # it lists known pages again
    TOOL = "tool"  # a form, or a view that the site itself marks as no page
    EMPTY = "empty"  # like its siblings, but for what it echoes of its URL
    FILE = "file"  # anything but HTML
    NO_PAGE = "no page"  # an error or a redirect


Events = list[tuple[str, str]]  # a budget's name, and the finding that it is charged with


class Group(NamedTuple):
    """Links that share a budget."""

    pattern: str  # as the traps table shows it
    allowance: int
    name: str  # the budget's
    reason: Reason = Reason.NONE  # if none, what its misses were decides
    about: str = ""  # in a site owner's words


@dataclass(slots=True)
class Budget:
    useful: int = 0
    redundant: int = 0
    streak: int = 0  # misses since the last hit
    copies: int = 0
    lists: int = 0
    empties: int = 0
    no_pages: int = 0

    @property
    def tries(self) -> int:
        return self.useful + self.redundant

    @property
    def yes(self) -> int:
        """The votes for yes, if this is a counter."""
        return self.useful

    @property
    def no(self) -> int:
        """The votes for no, if this is a counter."""
        return self.redundant

    def left(self, allowance: int) -> int:
        usual_gap = max(0, self.redundant - self.streak) // self.useful if self.useful > 1 else 0
        return allowance + min(tuning.GAPS * usual_gap, tuning.GAPS * allowance) - self.streak

    def record(self, finding: str) -> None:
        if finding in (Finding.OWN, Finding.LED_TO_CONTENT):
            self.useful += 1
            self.streak = 0
            return
        self.redundant += 1
        # The site itself says that these are no pages, so half as many will do.
        self.streak += 2 if finding in (Finding.TOOL, Finding.FILE) else 1
        self.copies += finding == Finding.COPY
        self.lists += finding == Finding.LIST
        self.empties += finding == Finding.EMPTY
        self.no_pages += finding in (Finding.FILE, Finding.NO_PAGE)


_UNTRIED = Budget()


class Budgets:
    """They also serve as plain counters of yes (`OWN`) and no."""

    def __init__(self) -> None:
        self._by_name: dict[str, Budget] = {}

    def __getitem__(self, name: str) -> Budget:
        return self._by_name.get(name) or _UNTRIED

    def record(self, name: str, finding: str) -> None:
        budget = self._by_name[name] = self._by_name.pop(name, Budget())
        budget.record(finding)
        if len(self._by_name) > tuning.BUDGETS_REMEMBERED:
            del self._by_name[next(iter(self._by_name))]

    def dump(self) -> dict[str, Any]:
        return {name: astuple(budget) for name, budget in self._by_name.items()}

    def load(self, dumped: dict[str, Any]) -> None:
        self._by_name = {name: Budget(*values) for name, values in dumped.items()}


def vote(name: str, yes: object = True) -> tuple[str, str]:
    return name, Finding.OWN if yes else Finding.NO_PAGE
