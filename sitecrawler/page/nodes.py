"""Reads single elements: their text, and whether they are hidden or marked as actions."""

import re
from collections.abc import Iterable, Mapping

from selectolax.lexbor import LexborHTMLParser, LexborNode

_NOT_DISPLAYED = re.compile(r"(?<![\w-])display\s*:\s*none", re.IGNORECASE)
_INVISIBLE = re.compile(r"(?<![\w-])visibility\s*:\s*hidden", re.IGNORECASE)
_ANIMATED = re.compile(r"anim|fade|wow|reveal|lazy", re.IGNORECASE)
_METHODS = ("data-method", "data-turbo-method", "data-ajax-method", "up-method")
_VERBS = frozenset(
    {"data-confirm", "data-turbo-confirm", "up-confirm", "data-post"}
    | {f"{data}hx-{verb}" for data in ("", "data-") for verb in ("post", "put", "patch", "delete")}
)
ACTING_ATTRIBUTES = _VERBS | {*_METHODS, "onclick"}
LONGEST_LINK_TEXT = 200
_RUN_END = "\x1f"  # white space to str.split, and in no ordinary text


def of_rare_tags(tags: Iterable[str]) -> str:
    """Return a selector for many rare tags, which rules out the commonest elements first."""
    return f":not(span,a,div,li,code,p,td):is({','.join(sorted(tags))})"


def is_hidden(attributes: Mapping[str, str | None]) -> bool:
    """Return whether an element's own attributes hide it from every reader.

    An element that an animation will reveal is not hidden. Nor is one that is placed off the
    screen, which a screen reader reads and a slider may move into view.
    """
    if "hidden" in attributes:
        return True
    if not (style := attributes.get("style")):
        return False
    if _NOT_DISPLAYED.search(style):
        return True
    names = f"{attributes.get('class')} {style}"
    return bool(_INVISIBLE.search(style)) and not _ANIMATED.search(names)


def is_marked_as_acting(attributes: dict[str, str | None]) -> bool:
    if ACTING_ATTRIBUTES.isdisjoint(attributes):
        return False
    methods = {(attributes.get(name) or "get").lower() for name in _METHODS}
    asks_first = "confirm(" in (attributes.get("onclick") or "")
    return asks_first or methods != {"get"} or not _VERBS.isdisjoint(attributes)


def link_text(node: LexborNode, text: str | None = None) -> str:
    text = node.text() if text is None else text
    if not text or text.isspace():
        picture = node.css_first("img[alt]") if node.first_child else node
        label = node.attrs.get("aria-label") or node.attrs.get("title")
        text = (picture and picture.attrs.get("alt")) or label or ""
    return " ".join(text.split())[:LONGEST_LINK_TEXT]


def runs_in(tree: LexborHTMLParser) -> list[str]:
    return list(filter(None, map(str.strip, body_text(tree).split(_RUN_END))))


def body_text(tree: LexborHTMLParser) -> str:
    return tree.body.text(separator=_RUN_END, skip_empty=True) if tree.body else ""


def enclosing(node: LexborNode, tag: str) -> LexborNode | None:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent


def ancestors_of(node: LexborNode, most: int) -> list[LexborNode]:
    """Return the nearest elements around a node, from the innermost."""
    found: list[LexborNode] = []
    while len(found) < most and (above := node.parent) is not None and above.is_element_node:
        found.append(node := above)
    return found


def squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""
