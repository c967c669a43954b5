"""Reads a control's label and its surroundings, in bounded time however the page nests."""

from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.page.nodes import LONGEST_LINK_TEXT, squeeze

_MOST_NODES = 150
_NO_TEXT = ("script", "style", "title")


def text_of(node: LexborNode) -> str:
    """Return the beginning of an element's text, with a space between its parts."""
    inner = islice(node.traverse(include_text=True), _MOST_NODES)
    texts = (x for x in inner if x.is_text_node and x.parent and x.parent.tag not in _NO_TEXT)
    return squeeze(" ".join((each.text_content or "")[:LONGEST_LINK_TEXT] for each in texts))


def label_of(node: LexborNode) -> str:
    first = node.first_child
    places = [node.attributes, first.attributes if first and first.tag == "img" else {}]
    names = ("value",) * (node.tag == "input") + ("aria-label", "alt", "title")
    given = (place.get(name) for place in places for name in names)
    return (text_of(node) or squeeze(next(filter(None, given), "")))[:LONGEST_LINK_TEXT]


def outwards(node: LexborNode | None, levels: int) -> Iterator[LexborNode]:
    """Yield the element and so many of its ancestors, short of the page's body."""
    for _ in range(levels + 1):
        if node is None or node.tag in ("body", "html") or not node.is_element_node:
            return
        yield node
        node = node.parent


def names_around(node: LexborNode, levels: int) -> str:
    """Return the classes and ids of an element and its ancestors, in lower case."""
    places = (each.attrs for each in outwards(node, levels))
    return " ".join(f"{x.get('class') or ''} {x.get('id') or ''}" for x in places).lower()


def is_disabled(node: LexborNode) -> bool:
    attributes = node.attributes
    is_marked = "disabled" in attributes or attributes.get("aria-disabled") == "true"
    return is_marked or "disabled" in names_around(node, 1).split()
