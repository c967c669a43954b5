"""Links that only recombine a listing's filters, and the order in which to try them.

The cheapest way to every product is a whole list with one filter, before any list with two.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping

from sitecrawler.policy.traps.masking import PAGE_SIZES
from sitecrawler.policy.traps.shapes import Shape

_SMALLEST_PANEL = 4
_NUMBER = re.compile(r"(?:\D*[=_-]|[a-zA-Z]*)(\d{1,9})")


def filter_signs(page: Shape, link: Shape) -> list[str]:
    """The filters that a link applies to its page, by which recombinations are recognised."""
    if link.address == page.address:
        return [f"pair {pair}" for pair in link.pairs]
    if len(link.segments) > 1 and link.segments[:-1] == page.segments:
        return ["child " + "/".join(link.segments)]
    return []


def set_sign(link: Shape) -> str:
    """The same for /shop/red/large and /shop/large/red."""
    return "set " + "/".join(sorted(link.segments))


def page_sign(link: Shape) -> str:
    """The same for /shop/page/3 and /shop/red/page/3."""
    return f"page {link.section} {link.segments[-1:]}"


def is_second_page(page: Shape) -> bool:
    parts = (*page.segments[-1:], *page.pairs)
    numbers = {int(match[1]) for part in parts if (match := _NUMBER.fullmatch(part))}
    return bool(numbers & {1, 2, *PAGE_SIZES})


def panel(page: Shape, links: Mapping[str, Shape], is_known: Callable[[str], bool]) -> set[str]:
    found = {url for url, link in links.items() if _recombines(page, link, is_known)}
    return found if len(found) >= _SMALLEST_PANEL else set()


def later_pages(page: Shape, links: Mapping[str, Shape]) -> set[str]:
    """Links that add a page number: one of them, or 2, 3, ..., or 20, 40, ...

    Spares the values of a numbered filter, such as 1, 2, 3 or 49, 50, 51.
    """
    own = {*page.segments, *page.pairs}
    families: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for url, link in links.items():
        parts = [*link.segments, *link.pairs]
        added = [part for part in parts if part not in own]
        keeps_the_rest = len(parts) - len(added) == len(own)
        if keeps_the_rest and 0 < len(added) <= 2 and (match := _NUMBER.fullmatch(added[-1])):
            families[link.family][url] = int(match[1])
    pages: set[str] = set()
    for numbers in families.values():
        first, *rest = sorted(numbers.values())
        if not rest or first == 2 or (first > 2 and rest[0] == 2 * first):
            pages |= numbers.keys()
    return pages


def pattern_of(page: Shape, link: Shape) -> str:
    if link.address == page.address:
        return link.path_pattern + "?{filters}"
    return link.section + "/{filters}"


def _recombines(page: Shape, link: Shape, is_known: Callable[[str], bool]) -> bool:
    if link.date or (len(link.segments) < 3 and not link.pairs):
        return False
    if link.address == page.address:
        return bool(link.pairs) and all(map(is_known, filter_signs(page, link)))
    # /shop/red/large, where /shop/red and /shop/large are known.
    return any(
        len(page.segments) > root < len(link.segments) - 1
        and link.segments[:root] == page.segments[:root]
        and all(
            is_known("child " + "/".join((*link.segments[:root], segment)))
            for segment in link.segments[root:]
        )
        for root in (1, 2, 3)
    )
