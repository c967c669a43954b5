"""Finds what an icon says, if that is more than decoration: a rating, or a yes or no."""

import re
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.outline import HEADINGS, Attributes
from sitecrawler.page.content.visibility import COMMAND
from sitecrawler.page.nodes import squeeze

_CONTROLS = HEADINGS | {"a", "button", "summary", "label"}
_CONTROL_ROLES = ("button", "link", "tab", "menuitem")
_SIGNS = {
    "✓": {"check", "checkmark", "tick", "done", "yes"},
    "✗": {"times", "xmark", "cross", "close", "x", "no"},
}
_WORD = re.compile(r"[^\W\d_]+")
# What a drawing program or an icon set calls a picture.
_OF_THE_PICTURE = re.compile(
    r"icon|logo|image|arrow|chevron|caret|svg|sketch|avatar|loading|^\S*[_/-]\S*$"
    r"|^(?:group|layer|asset|artboard|shape|path|vector|frame)\b",
    re.IGNORECASE,
)
_RATING = re.compile(
    r"\d\s*(?:/|[^\W\d]+(?: [^\W\d]+)?)\s*(?:5|10)\b|\d\W?(?:star|stern|étoile)", re.I
)
_LONGEST_LABEL = 60
_NEAR_NODES = 60
_LEVELS = 4


def meaning_of(icon: LexborNode, attributes: Attributes) -> str:
    """Return the text that stands for an element which shows no words of its own, or ""."""
    label = _label(icon, attributes)
    around = _around(icon)
    in_cell = any(node.tag == "td" for node in around)
    if not (label or in_cell or any(node.tag == "li" for node in around)):
        return ""
    shown = _shown_in(icon)
    if shown is None or any(map(str.isalnum, shown)) or len(label) > _LONGEST_LABEL:
        return ""
    if _RATING.search(label):
        return "" if _is_said_beside(icon, label) else label
    if shown or any(map(_is_a_control, (icon, *around))):
        return ""
    names = _names(icon)
    sign = next((sign for sign, words in _SIGNS.items() if not words.isdisjoint(names)), "")
    words = set(_WORD.findall(label.lower()))
    if _OF_THE_PICTURE.search(label) or (sign and words <= names):
        label = ""
    if is_alone_in_a_cell(icon):
        return label or sign
    if not label:  # in a list of features, a tick is only a bullet, but a cross negates its item
        return sign if sign == "✗" and _begins_an_item(icon, around) else ""
    is_for_show = attributes.get("aria-hidden") == "true" and not (sign and "title" in attributes)
    if is_for_show or words <= names or COMMAND.search(label) or _is_said_beside(icon, label):
        return ""
    return label if _shown_in(around[0]) != "" else ""


def is_alone_in_a_cell(node: LexborNode) -> bool:
    """Return whether a table's cell has no text but this element's."""
    cell = next((each for each in _around(node) if each.tag == "td"), None)
    if cell is None or (text := _shown_in(cell)) is None:
        return False
    return text == _shown_in(node)


def _label(icon: LexborNode, attributes: Attributes) -> str:
    label = attributes.get("aria-label") or attributes.get("title")
    if not label and icon.tag == "svg":
        label = next((each.text() for each in islice(icon.iter(), 3) if each.tag == "title"), "")
    return squeeze(label)


def _around(node: LexborNode) -> list[LexborNode]:
    found: list[LexborNode] = []
    while len(found) < _LEVELS and (above := node.parent) is not None and above.is_element_node:
        found.append(node := above)
    return found


def _shown_in(element: LexborNode) -> str | None:
    """Return an element's text outside drawings, or None if it is large or has a picture."""
    texts, waiting = [], [element]
    for _ in range(_NEAR_NODES):
        if not waiting:
            return "".join(texts)
        node = waiting.pop()
        if node.tag == "img":
            break
        if node.is_text_node:
            texts.append((node.text_content or "")[:1000].strip())
        elif node.tag not in ("svg", "style", "script"):
            waiting += islice(node.iter(include_text=True), _NEAR_NODES)
    return None


def _is_a_control(node: LexborNode) -> bool:
    attributes = node.attrs
    return (
        node.tag in _CONTROLS or attributes.get("role") in _CONTROL_ROLES or "onclick" in attributes
    )


def _names(icon: LexborNode) -> set[str]:
    """Return the words by which an icon's classes, or the symbol that it uses, name it."""
    symbols = [each.attributes for each in islice(icon.iter(), 3) if each.tag == "use"]
    names = [icon.attrs.get("class"), icon.attrs.get("data-icon")]
    names += [each.get("href") or each.get("xlink:href") for each in symbols]
    # A size such as fa-2x, or a margin such as space-x-2, names no cross.
    own = [
        name
        for name in " ".join(filter(None, names))[:300].split()
        if not re.search(r"\dx|x-\d|^no-", name)
    ]
    return set(_WORD.findall(" ".join(own).lower()))


def _begins_an_item(icon: LexborNode, around: list[LexborNode]) -> bool:
    for node in (icon, *around):
        if node.tag == "li":
            return True
        before = node.prev
        if before is not None and (before.prev is not None or not before.is_empty_text_node):
            break
    return False


def _is_said_beside(icon: LexborNode, label: str) -> bool:
    beside = _shown_in(icon.parent) if icon.parent else None
    return label.lower() in (beside or "").lower()
