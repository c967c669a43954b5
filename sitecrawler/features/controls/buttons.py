"""Tells from its markup whether a control that only a script can use hides more of a list."""

import re
from collections import Counter
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls.elements import is_disabled, names_around, outwards, text_of
from sitecrawler.features.controls.postbacks import NAMES_A_PAGER
from sitecrawler.page.controls import SAYS_LOAD_MORE, SAYS_MORE, Button
from sitecrawler.page.nodes import enclosing, is_hidden

_NAMES_LOADING = re.compile(r"load[-_]?more", re.IGNORECASE)
_SAYS_LITTLE = re.compile(r"[\W\d]*(?:more\W*)?", re.IGNORECASE)
# These widgets show what the page has already.
_OTHER_WIDGETS = re.compile(
    r"carousel|slide|swiper|slick|splide|glide|owl-|galler|lightbox|modal|picker|dropdown|menu|wizard"
    r"|filter|facet|read-?more|nav(?:bar)?\b"
)
_UNFOLDS = ("aria-expanded", "aria-haspopup", "data-toggle", "data-bs-toggle")
_ASIDE = ("nav", "header", "footer", "aside")
_REAL_LINK = "a[href]:not([href=''],[href^='#'],[href^='javascript:' i])"
_LEVELS = 3  # from a control up to the element that stands beside its list
_LEAST_ITEMS = 3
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
    if NAMES_A_PAGER.search(f"{names} {code}"):
        return None if _is_in_a_pager_of_links(node) else Button(label, True)
    is_aside = any(each.tag in _ASIDE for each in outwards(node, 3 * _LEVELS))
    items = _list_before(node) if not (_SAYS_LITTLE.fullmatch(label) or is_aside) else []
    if not items or any(is_hidden(each.attributes) for each in items):
        return None
    return Button(
        label, all(each.css_first(_REAL_LINK) or each.tag in ("a", "tr") for each in items)
    )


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
    """Return the items of a list that the control directly follows, or is the end of."""
    for around in outwards(node, _LEVELS):
        before = around.prev
        while before and not (before.is_element_node and text_of(before)):
            before = before.prev
        if not before:
            continue
        if len(items := _alike(around.parent)) >= _LEAST_ITEMS and before in items:
            return items
        inner: LexborNode | None = before
        for _ in range(_LEVELS):
            if len(items := _alike(inner)) >= _LEAST_ITEMS:
                return items
            inner = max(_children(inner), key=lambda each: len(_children(each)), default=None)
        if not _is_a_sibling_control(before):
            break
    return []


def _is_a_sibling_control(node: LexborNode) -> bool:
    """Return whether it may be the rest of a pager, such as "Previous" or "1 of 5"."""
    return len(text_of(node)) <= _LONGEST_LABEL


def _alike(parent: LexborNode | None) -> list[LexborNode]:
    """Return the largest group of children that have the same tag and first class."""
    children = [
        each
        for each in _children(parent)
        if each.tag not in ("p", "br", "script", "span", "button")
    ]
    kinds = [(each.tag, *(each.attrs.get("class") or "").split()[:1]) for each in children]
    commonest = [kind for kind, _ in Counter(kinds).most_common(1)]
    return [each for each, kind in zip(children, kinds, strict=True) if kind in commonest]


def _children(node: LexborNode | None) -> list[LexborNode]:
    return [x for x in islice(node.iter(), _MOST_CHILDREN) if x.is_element_node] if node else []
