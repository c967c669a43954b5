"""The "next" link of a list.

Stops ?page=900 of a list that wraps or is empty. Spares a list that leads to new pages, and one
that says "57 of 600".
"""

import re

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason
from sitecrawler.page.document import Document
from sitecrawler.utils.urls import parse_url

# Matches "57 of 600" in any language. Four digits from 1900 on would be a year.
_OF_TOTAL = re.compile(
    r"(?<![\d:./-])(\d{1,4})(?: ?/ ?| [^\W\d]{1,4} )(\d{1,3}|1[0-8]\d\d)(?![\d:./-])"
)
_ABOUT = "the link to the next page of a list, which goes on with nothing new"


def groups(link: Shape, context: LinkContext, budgets: Budgets) -> list[Group] | None:
    if "turn" not in context:
        return None
    if not context.get("doubted") or context.get("counted"):
        return []
    level = context["turn"]
    if not level:
        name = "turn " + link.family
        return [Group(link.family, tuning.CHAIN_ALLOWANCE, name, Reason.BARREN_CHAIN, _ABOUT)]
    # Each choice of filters makes a family, so they share one budget, apart from the plain list.
    pattern = link.section_pattern + ("?{filters}" if link.pairs else "/{filters}")
    about = "links that step on from a view, such as the later pages of a filtered list"
    name = f"turn {level} {pattern}"
    if level == 1:
        return [Group(pattern, tuning.CHAIN_ALLOWANCE, name, Reason.BARREN_CHAIN, about)]
    return [Group(pattern, tuning.ALLOWANCE, name, about=about)]


def stated_total(link: Shape, page: Document) -> str:
    """Return "600" if the page says "57 of 600" at a URL that holds 57."""
    own = re.findall(r"\d+", parse_url(link.key).after_host)
    for block in (page.title, *page.blocks[: tuning.MOST_BLOCKS]):
        match = _OF_TOTAL.search(block[:80])
        if match and match[1] in own and int(match[1]) <= int(match[2]):
            return match[2]
    return ""
