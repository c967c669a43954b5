"""The rules, each of which names the groups that one kind of link belongs to, and their allowances.

To add one, write `groups(link, context, budgets)` in a file of its own, and list it in `RULES`.
It returns None for a link of another kind, and an empty list for one that is never held back.
Of several groups, the first is the link's own and the others are shared with dissimilar links.
The first rule that applies decides, and `general.py` takes the remaining links.
"""

from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.link_classes import LinkClass, class_of, recurs
from sitecrawler.features.traps.memory import Memory
from sitecrawler.features.traps.rules import calendars, chains, general, growth
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext

RULES = (growth.groups, calendars.groups, chains.groups)


def groups_of(link: Shape, context: LinkContext, memory: Memory, budgets: Budgets) -> list[Group]:
    """Return a link's groups. A link with none has no budget, so nothing can hold it back."""
    link_class = class_of(context, memory)
    if link_class is LinkClass.LISTED or (link_class is LinkClass.OFFERED and "file" in context):
        return []
    for rule in RULES:
        if (groups := rule(link, context, budgets)) is not None:
            return groups
    return general.groups(link, context, budgets, recurs(context, memory))
