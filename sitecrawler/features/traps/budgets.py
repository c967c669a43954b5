"""Counts the useful and the redundant fetches of each group of links, over the whole site."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.ledger.reasons import Reason


class Finding(StrEnum):
    """What a fetch turned out to be. The first two are useful, and the others redundant."""

    OWN = "own"  # a page with content of its own
    LED_TO_CONTENT = "promise"  # a page with none has led to such a page
    COPY = "copy"  # a page that repeats another
    LIST = "list"  # a page that lists known pages again
    TOOL = "tool"  # a form, or a view that the site itself marks as no page
    EMPTY = "empty"  # a page like its siblings, apart from echoes of its URL
    FILE = "file"  # anything but HTML
    NO_PAGE = "no page"  # an error or a redirect


Events = list[tuple[str, str]]  # a budget's name, and the finding that it is charged with


class Group(NamedTuple):
    """Links that share a budget."""

    pattern: str  # as the traps table shows it
    allowance: int
    name: str  # of the budget
    reason: Reason = Reason.NONE  # if none, the commonest redundant finding decides
    about: str = ""  # in a site owner's words


@dataclass(slots=True)
class Budget:
    """The findings of one group of links. `vote` also uses it as a counter of yes and no."""

    useful: int = 0
    redundant: int = 0
    streak: int = 0  # redundant fetches since the last useful one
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
        """Return how many more redundant fetches in a row are allowed."""
        usual_gap = max(0, self.redundant - self.streak) // self.useful if self.useful > 1 else 0
        return allowance + min(tuning.GAPS * usual_gap, tuning.GAPS * allowance) - self.streak

    def record(self, finding: str) -> None:
        if finding in (Finding.OWN, Finding.LED_TO_CONTENT):
            self.useful += 1
            self.streak = 0
            return
        self.redundant += 1
        # The site itself says that these are not pages, so they count double.
        self.streak += 2 if finding in (Finding.TOOL, Finding.FILE) else 1
        self.copies += finding == Finding.COPY
        self.lists += finding == Finding.LIST
        self.empties += finding == Finding.EMPTY
        self.no_pages += finding in (Finding.FILE, Finding.NO_PAGE)


_UNTRIED = Budget()


class Budgets:
    """The budgets and counters by name. The least recently charged one is forgotten first."""

    def __init__(self) -> None:
        self._by_name: dict[str, Budget] = {}

    def __getitem__(self, name: str) -> Budget:
        return self._by_name.get(name) or _UNTRIED

    def record(self, name: str, finding: str) -> None:
        budget = self._by_name[name] = self._by_name.pop(name, Budget())
        budget.record(finding)
        if len(self._by_name) > tuning.BUDGETS_REMEMBERED:
            del self._by_name[next(iter(self._by_name))]

    def of_site(self, key: str) -> "Budgets":
        """Return a view that has only one site's budgets."""
        return _SiteBudgets(self, key + " ") if key else self

    def dump(self) -> dict[str, Any]:
        return {name: astuple(budget) for name, budget in self._by_name.items()}

    def load(self, dumped: dict[str, Any]) -> None:
        self._by_name = {name: Budget(*values) for name, values in dumped.items()}


class _SiteBudgets(Budgets):
    """One site's part of the budgets, whose bound it shares. Its names have a prefix."""

    def __init__(self, whole: Budgets, prefix: str) -> None:
        self._whole, self._prefix = whole, prefix

    def __getitem__(self, name: str) -> Budget:
        return self._whole[self._prefix + name]

    def record(self, name: str, finding: str) -> None:
        self._whole.record(self._prefix + name, finding)


def vote(name: str, yes: object = True) -> tuple[str, str]:
    """Return the event that adds a yes or a no to the counter of this name."""
    return name, Finding.OWN if yes else Finding.NO_PAGE
