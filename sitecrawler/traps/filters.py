"""Links that only recombine a listing's filters, and the order in which to try them.

Knows ?colour=red&size=m, ?colour=red,blue, /red/m, /red+m and /colour/red/size/m once the
listing has offered each filter alone. The cheapest way to every product is a whole list with
one filter, before any list with two.
"""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping

from sitecrawler.traps.masking import PAGE_SIZES
from sitecrawler.traps.shapes import Shape

_SMALLEST_PANEL = 4
_DEEPEST_LISTING = 4
_NUMBER = re.compile(r"(?:\D*[=_-]|[a-zA-Z]*)(\d{1,9})")
_JOINT = re.compile(r"[,+|/~]|%2[BC]")
_INDEX = re.compile(r"\[\d+\]")


def filter_signs(page: Shape, link: Shape) -> list[str]:
    """The filters that a link applies to its page, by which recombinations are recognised."""
    if link.address == page.address:
        return _pair_signs(link)
    added = link.segments[len(page.segments) :]
    if page.segments and len(added) <= 2 and link.extends(page):
        return _child_signs(page.segments, added)
    return []


def set_sign(link: Shape) -> str:
    """The same for /shop/red/large and /shop/large/red."""
    parts = [*_pieces(link.segments), *_pair_signs(link)]
    return "set " + "/".join(sorted(parts))


def page_sign(link: Shape) -> str:
    """The same for /shop/page/3 and /shop/red/page/3."""
    return f"page {link.section} {link.segments[-1:]}"


def count(link: Shape) -> int:
    return len(_pair_signs(link)) or len(_pieces(link.segments))


def panel(page: Shape, links: Mapping[str, Shape], is_known: Callable[[str], bool]) -> set[str]:
    found = {url for url, link in links.items() if _recombines(page, link, is_known)}
    return found if len(found) >= _SMALLEST_PANEL else set()


def is_later_page(page: Shape, its_panel: list[Shape]) -> bool:
    """Whether a number in it is a page's. A filter's link keeps the other filters, and not that."""
    for part in (*page.segments[-1:], *page.pairs):
        if match := _NUMBER.fullmatch(part):
            keeping = sum(part in link.pairs or part in link.segments for link in its_panel)
            if 4 * keeping < len(its_panel) or int(match[1]) in (2, *PAGE_SIZES):
                return True
    return False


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


def pattern_of(page: Shape, its_panel: list[Shape]) -> str:
    """One for the whole panel, so that a sort order on /red/large is of the same trap."""
    if len({link.address for link in its_panel}) > 1 or not its_panel:
        return page.section + "/{filters}"
    return its_panel[0].path_pattern + "?{filters}"


def _recombines(page: Shape, link: Shape, is_known: Callable[[str], bool]) -> bool:
    if link.date:
        return False
    # The filters on /shop/page/2 lead back to /shop.
    if link.address == page.address or (link.pairs and link.segments and page.extends(link)):
        is_only_a_number = len(link.pairs) == 1 and _NUMBER.fullmatch(link.pairs[0])
        return bool(link.pairs) and not is_only_a_number and all(map(is_known, _pair_signs(link)))
    if len(link.segments) < 3 and not _JOINT.search("".join(link.segments)):
        return False
    # /shop/red/large, where /shop/red and /shop/large are known.
    for depth in range(1, min(len(page.segments), len(link.segments), _DEEPEST_LISTING + 1)):
        if link.segments[depth - 1] != page.segments[depth - 1]:
            break
        signs = _child_signs(link.segments[:depth], link.segments[depth:])
        if len(signs) > 1 and all(map(is_known, signs)):
            return True
    return False


def _pair_signs(link: Shape) -> list[str]:
    return [
        f"pair {_INDEX.sub('', name)}={value}"
        for name, _, values in (pair.partition("=") for pair in link.pairs)
        for value in _JOINT.split(values)
    ]


def _child_signs(listing: Iterable[str], added: Iterable[str]) -> list[str]:
    root = "/".join(listing)
    return [f"child {root}/{piece}" for piece in _pieces(added)]


def _pieces(segments: Iterable[str]) -> list[str]:
    return _JOINT.split("/".join(segments))
