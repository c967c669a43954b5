"""A rule names the group that a link belongs to, and its allowance. It knows nothing else.

To add one, write `groups(link, clue, budgets)` in a file of its own, and list it in `RULES`.
It returns None for a link that is not its kind, and no group for one that is never held back.
Of several groups, the first is the link's own and the others are shared with unlike links.
"""

from sitecrawler.traps.budgets import Budgets, Group
from sitecrawler.traps.clues import Clue
from sitecrawler.traps.rules import calendars, chains, features, growth
from sitecrawler.traps.shapes import Shape

RULES = (growth.groups, calendars.groups, chains.groups)


def groups_of(link: Shape, clue: Clue, budgets: Budgets) -> list[Group]:
    for rule in RULES:
        if (groups := rule(link, clue, budgets)) is not None:
            return groups
    return features.groups(link, clue, budgets)
