"""Tells from its markup whether a control that only a script can use hides more of a list."""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls.elements import is_disabled, names_around, outwards, text_of
from sitecrawler.features.controls.labels import NAMES_A_PAGER
from sitecrawler.page.controls import SAYS_LOAD_MORE, SAYS_MORE, Button
from sitecrawler.page.nodes import enclosing, is_hidden

_NAMES_LOADING = re.compile(
    r"load[-_]?more(?:[-_]*(?:btn|button|link|posts|items|products))?\b(?!-)|loadMore\w*\(",
    re.IGNORECASE,
)
_SAYS_LITTLE = re.compile(r"\W*(?:more\W*)?", re.IGNORECASE)
# These widgets show what the page has already.
_OTHER_WIDGETS = re.compile(
    r"carousel|slide|swiper|slick|splide|glide|owl-|galler|lightbox|modal|picker|dropdown|menu|wizard"
    r"|filter|facet|read-?more|navbar|navigation-|social|shar(?:e|ing)"
)
_UNFOLDS = ("aria-expanded", "aria-haspopup", "data-toggle", "data-bs-toggle")
_ASIDE = ("nav", "header", "footer", "aside")
_REAL_LINK = "a[href]:not([href=''],[href^='#'],[href^='javascript:' i])"
_LEVELS = 3  # from a control up to the element that stands beside its list
_NO_ITEMS = ("br", "script", "span", "button", "input", "td")
_LEAST_ITEMS = 3  # of a list with no links
_MOST_BETWEEN, _LONGEST_BETWEEN = 3, 120  # elements between a list and its control, and their text
_MOST_CHILDREN = 200
_LONGEST_LABEL = 40


def may_load_more(node: LexborNode, label: str, code: str) -> bool:
    """Return whether a control's words or names hint at more. This is the quick first test."""
    if len(label) > _LONGEST_LABEL:
        return False
    return label == "2" or _names_loading(node, code) or bool(SAYS_MORE.search(label))


def button_of(node: LexborNode, label: str, code: str) -> Button | None:
    """Judge a control that `may_load_more`."""
    if is_disabled(node) or any(is_hidden(each.attributes) for each in outwards(node, _LEVELS)):
        return None
    if _is_part_of_a_link(node):
        return None
    if SAYS_LOAD_MORE.search(label) or _names_loading(node, code):
        return Button(label or "load more", True)
    names = names_around(node, _LEVELS)
    if _OTHER_WIDGETS.search(names) or not node.attributes.keys().isdisjoint(_UNFOLDS):
        return None
    if _is_in_a_pager_of_links(node):
        return None
    if NAMES_A_PAGER.search(f"{names} {code} {' '.join(node.attributes)}"):
        return Button(label, True)
    items = _list_before(node)
    if not items or any(is_hidden(each.attributes) for each in items):
        return None
    if any(each.tag in _ASIDE for each in outwards(items[0], 3 * _LEVELS)):
        return None
    has_links = all(_has_a_link(each) for each in items)
    if _SAYS_LITTLE.fullmatch(label) or label == "2":
        is_second = label == "2" and any("1" in text_of(x).split() for x in outwards(node, 2))
        return Button(label, is_second) if has_links and (is_second or label != "2") else None
    return Button(label, has_links)


def _has_a_link(item: LexborNode) -> bool:
    return item.css_first(_REAL_LINK + ",[onclick*=location],[data-href]") is not None


def _is_part_of_a_link(node: LexborNode) -> bool:
    """Return whether an element only wraps a link or another control, or lies in a link."""
    inner = islice(node.traverse(), 1, 10)
    return any(each.tag in ("a", "button", "input") for each in inner) or bool(enclosing(node, "a"))


def _is_in_a_pager_of_links(node: LexborNode) -> bool:
    """Return whether it is only the current page of a pager, or its "next" on the last page."""
    pagers = (x for x in outwards(node, _LEVELS) if NAMES_A_PAGER.search(names_around(x, 0)))
    return any(each.css_first(_REAL_LINK) for each in pagers)


def _names_loading(node: LexborNode, code: str) -> bool:
    return bool(_NAMES_LOADING.search(f"{names_around(node, 0)} {code}"))


def _list_before(node: LexborNode) -> list[LexborNode]:
    """Return the items of the list before a control, or before a line such as "1 of 5"."""
    for around in outwards(node, _LEVELS):
        for before in islice(_elements_before(around), _MOST_BETWEEN):
            if items := _items_in(before) or _run_with(before):
                return items
            if len(text_of(before)) > _LONGEST_BETWEEN:
                return []
    return []


def _elements_before(node: LexborNode) -> Iterator[LexborNode]:
    before = node.prev
    for _ in range(_MOST_CHILDREN):
        if before is None:
            return
        if before.is_element_node and text_of(before):
            yield before
        before = before.prev


def _items_in(node: LexborNode | None) -> list[LexborNode]:
    for _ in range(_LEVELS):
        if items := _alike(node):
            return items
        node = max(_children(node), key=lambda each: len(_children(each)), default=None)
    return []


def _run_with(node: LexborNode) -> list[LexborNode]:
    items = _alike(node.parent)
    return items if any(each.mem_id == node.mem_id for each in items) else []


def _alike(parent: LexborNode | None) -> list[LexborNode]:
    """Return the largest group of children with one tag and first class, if that is a list."""
    children = [x for x in _children(parent) if x.tag not in _NO_ITEMS and len(text_of(x)) > 1]
    kinds = [(each.tag, *(each.attrs.get("class") or "").split()[:1]) for each in children]
    commonest = [kind for kind, _ in Counter(kinds).most_common(1)]
    items = [each for each, kind in zip(children, kinds, strict=True) if kind in commonest]
    items = [
        each for each in items if not (each.css_first("th") or SAYS_MORE.search(text_of(each)))
    ]
    if not items:
        return []
    if all(map(_has_a_link, items)):
        return items * (len(items) > 1 or items[0].tag in ("li", "tr"))
    return items * (len(items) >= _LEAST_ITEMS and items[0].tag not in ("p", "a"))


def _children(node: LexborNode | None) -> list[LexborNode]:
    return [x for x in islice(node.iter(), _MOST_CHILDREN) if x.is_element_node] if node else []
