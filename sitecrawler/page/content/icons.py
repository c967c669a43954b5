"""Finds what an icon says, if that is more than decoration: a rating, or a yes or no."""

import re
from functools import lru_cache
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.outline import HEADINGS, Attributes
from sitecrawler.page.content.visibility import COMMAND
from sitecrawler.page.nodes import ancestors_of, squeeze

_CONTROLS = HEADINGS | {"a", "button", "summary", "label"}
_CONTROL_ROLES = ("button", "link", "tab", "menuitem")
_TICK, _CROSS = "✓", "✗"
_SHAPES = {
    _TICK: {"check", "checkmark", "checkbox", "tick", "done"},
    _CROSS: {"times", "xmark", "cross", "close", "x"},
}
# A size such as fa-2x, or a margin such as space-x-2, names no cross.
_NO_SHAPE = re.compile(r"\dx|x-(?:\d|auto|hidden)")
_WORD = re.compile(r"[^\W\d_]+")
# What a drawing program or an icon set calls a picture.
_OF_THE_PICTURE = re.compile(
    r"icon|logo|badge|image|arrow|chevron|caret|svg|sketch|avatar|loading|^[a-z]+(?:[_/-][a-z\d]+)+$"
    r"|^(?:group|layer|asset|artboard|shape|path|vector|frame|star|play)\b",
    re.IGNORECASE,
)
_RATING = re.compile(
    r"\d\s*(?:/|[^\W\d]+(?: [^\W\d]+)?)\s*(?:5|10)\b|\d\W?(?:star|stern|étoile|estrella)",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"\d+(?:[.,]\d+)?")
_NO_RATING = re.compile("slide|page|step|image|item", re.IGNORECASE)
_LONGEST_LABEL = 60
_NEAR_NODES = 60
_LEVELS = 4


def meaning_of(icon: LexborNode, attributes: Attributes) -> str:
    """Return the text that stands for an element which shows no words of its own, or ""."""
    label = _label(icon, attributes)
    is_nameless = not (label or "class" in attributes or icon.tag == "svg")
    if is_nameless or len(label) > _LONGEST_LABEL:
        return ""
    if label and _RATING.search(label) and not _NO_RATING.search(label):
        return label if _is_a_rating(icon, label) else ""
    if icon.tag not in ("svg", "i", "span") and attributes.get("role") != "img":
        return ""
    names = _names(icon, attributes)
    words = set(_WORD.findall(label.lower()))
    named = names if len(words) > 2 else names | words
    sign = next((sign for sign, shapes in _SHAPES.items() if not shapes.isdisjoint(named)), "")
    if label and (_OF_THE_PICTURE.search(label) or words & _SHAPES.get(sign, set())):
        label = ""
    if not (label or sign) or (_shown_in(icon) != "" and not is_a_ligature(attributes)):
        return ""
    around = ancestors_of(icon, _LEVELS)
    if any(map(_is_a_control, (icon, *around))):
        return ""
    if is_alone_in_a_cell(icon):
        return label or sign
    if not label:  # in a list of features, a tick is only a bullet, but a cross negates its item
        return sign if sign == _CROSS and _begins_an_item(icon, around) else ""
    is_for_show = attributes.get("aria-hidden") == "true" or words <= names
    if (is_for_show and not sign) or COMMAND.search(label):
        return ""
    return label if _adds_to_a_line(around, label) else ""


def is_a_ligature(attributes: Attributes) -> bool:
    """Return whether an element's text is the name of an icon, which its font draws instead."""
    classes = attributes.get("class") or ""
    return "material-icons" in classes or "material-symbols" in classes


def is_alone_in_a_cell(node: LexborNode) -> bool:
    """Return whether a table's cell has no text but this element's."""
    cell = next((each for each in ancestors_of(node, _LEVELS) if each.tag == "td"), None)
    if cell is None or (text := _shown_in(cell)) is None:
        return False
    return text == _shown_in(node)


def _label(icon: LexborNode, attributes: Attributes) -> str:
    label = attributes.get("aria-label") or attributes.get("title")
    if not label and icon.tag == "svg":
        label = next((each.text() for each in islice(icon.iter(), 3) if each.tag == "title"), "")
    return squeeze(label)


def _names(icon: LexborNode, attributes: Attributes) -> frozenset[str]:
    """Return the words by which an icon's classes, or the symbol that it uses, name it."""
    names = [attributes.get("class"), attributes.get("data-icon")]
    if is_a_ligature(attributes):
        names.append(_shown_in(icon))
    for node in islice(icon.iter(), 2):
        if node.tag == "use":
            names += node.attributes.values()
    return _words_in(" ".join(filter(None, names))[:300])


@lru_cache(maxsize=1024)
def _words_in(names: str) -> frozenset[str]:
    return frozenset(_WORD.findall(_NO_SHAPE.sub("", names.lower())))


def _is_a_rating(icon: LexborNode, label: str) -> bool:
    """Return whether a label is all that tells a rating, and is not on a control to give one."""
    shown, around = _shown_in(icon), ancestors_of(icon, _LEVELS)
    if shown is None or any(map(str.isalnum, shown)):
        return False
    # A product's rating often links to its reviews, further down.
    controls = (node for node in (icon, *around) if _is_a_control(node))
    if any(not (node.attrs.get("href") or "").startswith("#") for node in controls):
        return False
    beside = (_shown_in(around[0]) if around else None) or ""
    return _NUMBER.findall(label)[0] not in _NUMBER.findall(beside)


def _adds_to_a_line(around: list[LexborNode], label: str) -> bool:
    """Return whether an icon stands beside some text that does not say the same."""
    beside = next((text for text in map(_shown_in, around[:2]) if text != ""), "")
    if beside is None:
        return any(node.tag in ("p", "li", "dd", "td") for node in around[:2])
    return bool(beside) and label.lower() not in beside.lower()


def _shown_in(element: LexborNode) -> str | None:
    """Return an element's text outside drawings, or None if it is large or has a picture."""
    texts: list[str] = []
    waiting = [] if element.tag == "svg" else [element.first_child]
    for _ in range(2 * _NEAR_NODES):
        if not waiting:
            return " ".join(filter(None, texts))
        if (node := waiting.pop()) is None:
            continue
        waiting.append(node.next)
        if node.is_text_node:
            texts.append((node.text_content or "")[:1000].strip())
        elif node.tag == "img":
            break
        elif node.tag not in ("svg", "style", "script"):
            waiting.append(node.first_child)
    return None


def _is_a_control(node: LexborNode) -> bool:
    attributes = node.attrs
    has_the_role = attributes.get("role") in _CONTROL_ROLES or "onclick" in attributes
    return has_the_role or node.tag in _CONTROLS


def _begins_an_item(icon: LexborNode, around: list[LexborNode]) -> bool:
    for node in (icon, *around):
        if node.tag == "li":
            return True
        before = node.prev
        if before is not None and (before.prev is not None or not before.is_empty_text_node):
            break
    return False
