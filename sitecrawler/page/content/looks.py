"""Tells how an element's text looks, by its classes, the page's own rules and its `style`.

Linked stylesheets are not read, so the usual classes of CSS frameworks stand in for them.
"""

import re
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.outline import BOLD, CODE, ITALIC, STRUCK, Attributes, Prominence
from sitecrawler.page.content.stylesheet import Stylesheet

_LARGE = 17  # pixels, where running text has 16

_WIDE = r"(?:(?:sm|md|lg|xl):)?"
_UTILITIES = {
    "text-decoration:line-through": (
        r"(?!not?-)(?:[\w-]*[_-])?(?:line-?through|strike-?(?:through|out)?)"
        r"|(?:old|was)[_-]?price|price[_-]*(?:old|was)"
    ),
    "font-weight:bold": r"(?:(?:font|fw|text|[\w-]*-weight)-)?(?:semi|extra)?bold|font-black",
    "font-weight:normal": r"(?:font|fw|font-weight)-(?:normal|light)",
    "font-style:italic": r"(?:(?:font|fst|text|is)-)?italic",
    "font-family:monospace": r"(?:font|text)-mono(?:space)?|monospace",
    "font-size:18px": rf"{_WIDE}text-lg",
    "font-size:20px": rf"{_WIDE}text-xl|(?:fs|is-size)-5",
    "font-size:24px": rf"{_WIDE}text-2xl|(?:fs|is-size)-[34]|has-large-font-size",
    "font-size:30px": rf"{_WIDE}text-3xl|(?:fs|is-size)-2",
    "font-size:36px": rf"{_WIDE}text-[4-9]xl|(?:fs|is-size)-1|display-[1-6]|has-x+-large-font-size",
}
_UTILITY = re.compile("|".join(f"({pattern})" for pattern in _UTILITIES.values()), re.IGNORECASE)
_DECLARED = list(_UTILITIES)

_LEVEL = re.compile(r"(?:[\w-]*[_-])?(?:h|head(?:ing|line)[_-]{0,2})([1-6])", re.IGNORECASE)
# A size, a modifier or a bundler's hash may follow the word.
_TITLE = re.compile(
    r"(?!(?:not?|has|with)-)[\w-]*(?:title|heading|headline|subhead|section[_-]*head(?:er)?|rubric)"
    r"(?:-(?:x*[sml]|sm|md|lg|small|medium|large|text)|--[\w-]+|__?[\w-]{4,6})?",
    re.IGNORECASE,
)
_DECLARATION = re.compile(
    r"(?<![\w-])(font(?:-size|-weight|-style|-family)?|text-decoration)(?:-line)?\s*:([^;]*)"
)
# For each flag: the properties that set it, and the values that turn it on.
_FLAGS = {
    BOLD: (("font", "font-weight"), re.compile(r"bold|(?<![\w.])[6-9]00(?![\w%])")),
    ITALIC: (("font", "font-style"), re.compile("italic|oblique")),
    STRUCK: (("text-decoration",), re.compile("line-through")),
    CODE: (("font", "font-family"), re.compile("monospace|courier|consolas|menlo")),
}
_LENGTH = re.compile(r"(?<![\d.])(\d{0,3}\.?\d{1,8})(px|pt|r?em|%)|(x*)-?(large)")
_PIXELS = {"px": 1, "pt": 4 / 3, "em": 16, "rem": 16, "%": 0.16}
_FONT_SIZES = {"4": 18, "+1": 18, "5": 24, "+2": 24, "6": 32, "+3": 32, "7": 48, "+4": 48}


class Look(NamedTuple):
    """The flags that an element turns on and off, and what may make it a title."""

    added: int
    removed: int
    prominence: Prominence | None


def look_of(node: LexborNode, attributes: Attributes, sheet: Stylesheet) -> Look | None:
    """Return an element's look, or None if it leaves its text as it is."""
    css = f"{sheet.declarations_for(node, attributes)};{(attributes.get('style') or '')[:2000]}"
    if "size" in attributes and node.tag == "font":
        css = f"font-size:{_FONT_SIZES.get(attributes['size'] or '', 0)}px;{css}"
    level = (attributes.get("aria-level") or "2") if attributes.get("role") == "heading" else ""
    return _look(attributes.get("class") or "", css, level)


@lru_cache(maxsize=4096)
def _look(classes: str, css: str, aria_level: str) -> Look | None:
    usual, level, name = _by_class(classes)
    if aria_level:
        level, name = (int(aria_level) if aria_level in list("123456") else 2), "role"
    added, removed, size = _by_css(f"{usual};{css}")
    prominence = Prominence(size, level, name) if level or name or size >= _LARGE else None
    return Look(added, removed, prominence) if added or removed or prominence else None


def set_a_look(classes: str) -> bool:
    """Return whether classes set a look on any page, by their names."""
    return any(_by_class(classes))


def _by_class(classes: str) -> tuple[str, int, str]:
    """Return the CSS that classes stand for, the level that they state, and one for a title."""
    found = [each for name in classes[:1000].split() if any(each := _by_one_class(name))]
    if not found:
        return "", 0, ""
    css, levels, titles = zip(*found, strict=True)
    return ";".join(filter(None, css)), max(levels), max(titles, key=len)


@lru_cache(maxsize=8192)
def _by_one_class(name: str) -> tuple[str, int, str]:
    if utility := _UTILITY.fullmatch(name):
        return _DECLARED[(utility.lastindex or 0) - 1], 0, ""
    if stated := _LEVEL.fullmatch(name):
        return "", int(stated[1]), ""
    return "", 0, name.lower() if _TITLE.fullmatch(name) else ""


def _by_css(css: str) -> tuple[int, int, float]:
    """Return the flags that declarations turn on and off, and their size in pixels or 0."""
    added = removed = 0
    size = 0.0
    for name, value in _DECLARATION.findall(css.lower()):
        if "inherit" in value:
            continue
        for flag, (properties, turns_on) in _FLAGS.items():
            if name in properties and turns_on.search(value):
                added |= flag
            elif name in properties:
                added, removed = added & ~flag, removed | flag
        if name in ("font", "font-size"):
            size = _pixels(value)
    # A line goes through all that is inside its element, and code is code in any font.
    return added, removed & (BOLD | ITALIC) & ~added, size


def _pixels(value: str) -> float:
    if not (found := _LENGTH.search(value)):
        return 0
    return 18 + 7 * len(found[3]) if found[4] else float(found[1]) * _PIXELS[found[2]]
