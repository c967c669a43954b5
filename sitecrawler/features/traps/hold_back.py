"""Decides whether a link is held back, given its groups and their budgets."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.end_probes import may_be_real
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason

# By the commonest redundant finding: the reason, and the same in a site owner's words.
_COPIES = Reason.REPEATED_CONTENT, "repeated another page"
_LISTS = Reason.FILTER_COMBINATION, "only listed known pages again"
_OTHERS = Reason.BARREN_FAMILY, "had nothing new"


class HoldBack(NamedTuple):
    """The decision not to fetch a link, with the group whose budget is spent."""

    reason: Reason
    group: Group
    evidence: str


class Headroom(NamedTuple):
    """What is left of a link's budgets."""

    left: int  # the redundant fetches that are still allowed
    group: Group  # the one that allows fewest
    own: Group  # the most specific one

    @property
    def is_spent(self) -> bool:
        return self.left <= 0


class Exemptions:
    """The user's exemptions: patterns as the traps table gives them, or regular expressions."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self.patterns = {each.replace(" ", "%20") for each in patterns}
        self._expressions = []
        for pattern in self.patterns:
            if pattern == "/" or pattern.startswith("/?"):  # as an expression, it would match all
                continue
            try:
                self._expressions.append(re.compile(pattern))
            except re.error:
                if "{" not in pattern and not pattern.startswith("?"):
                    raise

    def cover(self, url: str, patterns: Iterable[str]) -> bool:
        is_named = not self.patterns.isdisjoint(each.replace(" ", "%20") for each in patterns)
        return is_named or any(each.search(url) for each in self._expressions)


def ends_counter(group: Group, link: Shape) -> str:
    """Name the counter of probes that found the link's family finite (yes) or endless (no)."""
    return f"ends {group.name} {link.family}"


def address_counter(link: Shape) -> str:
    """Name the counter of useful URLs with this path and these parameters, however reached."""
    return f"address {link.address} {link.family}"


def tightest_budget(
    link: Shape, context: LinkContext, groups: list[Group], budgets: Budgets
) -> tuple[int, Group]:
    """Return how many more redundant fetches the link's groups allow, and which allows fewest."""
    for group in groups:
        if budgets[ends_counter(group, link)].yes and may_be_real(
            budgets[group.name], context, link
        ):
            allowance = tuning.FINITE_DAYS if link.date else tuning.FINITE_ALLOWANCE
            return budgets[group.name].left(allowance), group
    left = [(budgets[group.name].left(group.allowance), group) for group in groups]
    address = budgets[address_counter(link)]
    if link.pairs and address.useful >= max(tuning.RECURS, tuning.GAPS * address.redundant):
        return max(left[0][0], tuning.RECURS), groups[0]
    # While the link's own group is useful, that outweighs the budgets that it shares.
    own = budgets[groups[0].name]
    credit = tuning.GAPS * own.useful - own.redundant
    if not context.get("doubted"):  # what a real page offers is tried, whatever the others gave
        credit += tuning.OWN_TRIES
    left[1:] = [(max(room, credit), group) for room, group in left[1:]]
    return min(left, key=lambda each: max(each[0], 0))


def hold_for(group: Group, budgets: Budgets) -> HoldBack:
    """Return the decision for a spent group, with its reason and evidence."""
    budget = budgets[group.name]
    mostly = budget.redundant / 2
    reason, did = (
        _COPIES if budget.copies > mostly else _LISTS if budget.lists > mostly else _OTHERS
    )
    evidence = f"{budget.redundant:,} of {budget.tries:,} such URLs that were fetched {did}"
    return HoldBack(group.reason or reason, group, evidence)
