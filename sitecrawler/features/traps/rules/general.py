"""Any other link, which has a budget for its kind, for its family and for each of its parameters.

Stops the "View history" link on each article, and ?sort= beside any other parameters. Spares a
kind that has been useful.
"""

import re

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason
from sitecrawler.utils.url_families import name_of

ANY_FAMILY = "/{...}"
_WORD = re.compile(r"[^=]+=(?:[a-z_]{1,16}|[A-Z]{1,16})")
_ALIKE = "links of this form"


def groups(
    link: Shape, context: LinkContext, budgets: Budgets, is_on_every_page: bool
) -> list[Group]:
    own = []
    if is_on_every_page:
        text = f"the {context['text']!r} link" if "text" in context else "a link to another view"
        own = [_group(context["view"], text + " on each page of a kind", context)]
    elif link.pairs:
        pattern = link.path_pattern if link.hashes else "/" + "/".join(link.segments)
        pattern += "?" + _query(link)
        own = [_group(pattern, _ALIKE, context)]
        # A single parameter may well name an item, or a later page of one.
        is_single = link.choices == 1 or context.get("text", "").isdigit()
        if is_single and not (context.get("doubted") or link.hashes):
            family = budgets["offered " + link.family]
            are_copies = 2 * (family.copies + family.lists) > family.redundant
            allowance = tuning.ALLOWANCE if are_copies else tuning.OFFERED_ALLOWANCE
            patterns = dict.fromkeys([pattern, link.family])
            return [Group(each, allowance, "offered " + each, about=_ALIKE) for each in patterns]
    found = [*own, _group(link.family, _ALIKE, context), *shared_groups(link, context)]
    return list({each.name: each for each in reversed(found)}.values())[::-1]


def shared_groups(link: Shape, context: LinkContext) -> list[Group]:
    """Return the groups that a link shares with links of other families."""
    found = [
        _group("?" + name, f"links with the parameter {name!r}", context) for name in link.names
    ]
    if context.get("doubted"):  # since a trap can invent families
        about = "other links on pages that have nothing of their own"
        found.append(Group(ANY_FAMILY, tuning.CHAIN_ALLOWANCE, ANY_FAMILY, about=about))
    return found


def _query(link: Shape) -> str:
    """Return the query's pattern. Among several parameters a plain word stays: ?action=edit&id."""
    is_one_of_few = _WORD.fullmatch if len(link.pairs) > 1 else lambda _: False
    return "&".join(pair if is_one_of_few(pair) else name_of(pair) for pair in link.pairs)


def _group(pattern: str, about: str, context: LinkContext) -> Group:
    """Return a group. Doubted links have their own budgets, and spend none of the real pages'."""
    reason = Reason.RETURN_URL if context.get("returns") else Reason.NONE
    name = "doubted " + pattern if context.get("doubted") else pattern
    if "text" in context and context["text"] not in about:
        about += f", such as the link {context['text']!r}"
    return Group(pattern, tuning.ALLOWANCE, name, reason, about)
