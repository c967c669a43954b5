"""Reads a control's label, its data and its surroundings, in bounded time however a page nests."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.features.actions.link_words import is_a_command, reads, words_in
from sitecrawler.features.controls.handlers import VALUE, is_an_address
from sitecrawler.page.actions import may_act
from sitecrawler.page.nodes import LONGEST_LINK_TEXT, squeeze

_NODES_OF_A_LABEL = 150
_NODES_OF_A_MENU = 500
_ROWS = re.compile(r"click|card|row|link|item|tile|teaser")
# As a link's label these lead to a form. On a button they are the deed itself.
_SAVES = re.compile(r"(?:save|buy|pay|send|speichern|enregistrer|guardar)\b\W*\w*$", re.IGNORECASE)
_FILTERS = re.compile(r"filt[er]|sort|find|compare|suchen|rechercher|buscar", re.IGNORECASE)
TYPED = "--a-field-value--"  # stands for whatever a visitor has typed or chosen
_FIELDS = ("select", "input", "button", "a")
_MOST_FIELDS = 4  # of a form that is only a jump menu
_NO_TEXT = ("script", "style", "title")


def text_of(node: LexborNode) -> str:
    """Return the beginning of an element's text, with a space between its parts."""
    inner = islice(node.traverse(include_text=True), _NODES_OF_A_LABEL)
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


def only_shows(label: str) -> bool:
    """Return whether a button's label offers only to show something."""
    return reads(words_in(label.lower())) or bool(_FILTERS.match(label))


def says_a_command(label: str) -> bool:
    return may_act(label) or is_a_command(label.lower()) or bool(_SAVES.match(label))


def data_of(attributes: dict[str, str | None]) -> dict[str, str]:
    """Return an element's attributes, under the names by which its handler reads them."""
    names = {}
    for name, value in attributes.items():
        names[f"this.getAttribute('{name}')"] = value or ""
        names["this." + name.replace("data-", "dataset.")] = value or ""
    return names | {VALUE: TYPED}


def targets_in(node: LexborNode, attributes: dict[str, str | None]) -> list[str]:
    """Return the URL in an element's data. On a button, data-url is mostly a script's request."""
    if href := (attributes.get("data-href") or "").strip():
        return [href] * (" " not in href or is_an_address(href))
    url = attributes.get("data-url") or attributes.get("data-link") or ""
    if not is_an_address(url) or node.tag in ("button", "input", "a"):
        return []
    return [url] * (node.tag in ("tr", "option") or bool(_ROWS.search(names_around(node, 0))))


def handler_beside(select: LexborNode, form: LexborNode | None) -> str:
    """Return the handler of the "Go" button of a menu that stands alone."""
    around = form or select.parent or select
    fields = [each for each in islice(around.traverse(), _NODES_OF_A_MENU) if each.tag in _FIELDS]
    if sum(each.tag == "select" for each in fields) != 1 or len(fields) > _MOST_FIELDS:
        return ""
    handlers = [*(each.attrs.get("onclick") for each in fields), around.attrs.get("onsubmit")]
    return next(filter(None, handlers), "")
