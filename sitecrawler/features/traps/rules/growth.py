"""URLs that grow by repeating themselves, as relative links make them.

Stops /a/more/more/ and ?f=1&f=1 on pages with nothing new. Spares /a/a/a/ while each has its text.
"""

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason

_ABOUT = "a link that adds the same part to its page's address again and again"


def groups(link: Shape, context: LinkContext, budgets: Budgets) -> list[Group] | None:
    if not context.get("doubted"):
        return None
    if len(set(link.pairs)) < len(link.pairs):
        return [Group(link.family, 0, "repeats " + link.family, Reason.GROWING_PATH, _ABOUT)]
    if link.repeats_a_part:
        pattern = link.section + "/{...}/{name}"
        return [Group(pattern, tuning.ALLOWANCE, pattern, Reason.GROWING_PATH, _ABOUT)]
    return None
