"""Bounds nesting before parsing, because the parser's time is depth times tags."""

import re
from collections import defaultdict

_TAG = re.compile(
    r"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)|<(/?[a-z][^\s/<>]*)[^<>]*?(/?)>",
    re.DOTALL,
)
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta"}
    | {"param", "source", "track", "wbr"}
)
# These close their open namesake, unless a new list or table stands between them.
_SELF_ENDING = frozenset({"a", "p", "li", "dd", "dt", "td", "th", "tr", "option", "tbody"})
_CONTAINERS = ("table", "ul", "ol", "dl", "object")
# How many times the work of one page nested to the limit any page may cost.
_WORK_FACTOR = 8


def nests_too_deep(html: str, limit: int) -> bool:
    tags = html.count("<")
    if tags <= limit or (tags <= 4 * limit and tags - html.count("</") <= limit):
        return False
    stack: list[str] = []
    places: defaultdict[str, list[int]] = defaultdict(list)
    work_left = _WORK_FACTOR * max(limit, 20_000) ** 2 // 2
    for _, name, slash in map(re.Match.groups, _TAG.finditer(html.lower())):
        if not name or name in _VOID:
            continue
        closes = name[0] == "/"
        open_at = places[name[1:] if closes else name]
        if open_at and (closes or (name in _SELF_ENDING and not _fenced(places, open_at[-1]))):
            depth = open_at[-1]
            while len(stack) > depth:
                places[stack.pop()].pop()
        # Only in SVG and MathML does "/>" close an element.
        if not closes and not (slash and (places["svg"] or places["math"])):
            open_at.append(len(stack))
            stack.append(name)
        work_left -= len(stack)
        if len(stack) > limit or work_left < 0:
            return True
    return False


def _fenced(places: defaultdict[str, list[int]], depth: int) -> bool:
    return any(places[name] and places[name][-1] > depth for name in _CONTAINERS)
