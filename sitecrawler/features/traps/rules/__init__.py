"""A rule names the group that a link belongs to, and its allowance. It knows nothing else.

To add one, write `groups(link, clue, budgets)` in a file of its own, and list it in `RULES`.
It returns None for a link that is not its kind, and no group for one that is never held back.
Of several groups, the first is the link's own and the others are shared with unlike links.
"""

from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.link_classes import LinkClass, class_of, recurs
from sitecrawler.features.traps.memory import Memory
from sitecrawler.features.traps.rules import calendars, chains, general, growth
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext

RULES = (growth.groups, calendars.groups, chains.groups)


def groups_of(link: Shape, context: LinkContext, memory: Memory, budgets: Budgets) -> list[Group]:
    """A link with no group has no budget, and so nothing can hold it back."""
    link_class = class_of(context, memory)
    if link_class is LinkClass.LISTED or (link_class is LinkClass.OFFERED and "file" in context):
        return []
    for rule in RULES:
        if (groups := rule(link, context, budgets)) is not None:
            return groups
    return general.groups(link, context, budgets, recurs(context, memory))
