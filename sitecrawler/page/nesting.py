"""Estimates a page's parsing cost from its tags, so that a costly page is refused quickly.

The parser's time is depth times tags, and its memory is the elements that it makes. A formatting
element that was left open is made again in each later paragraph. Hard limits on memory and time
back this estimate up: see `pool`.
"""

import re
from collections import Counter, defaultdict

_RAW_TEXT = re.compile(r"<!--.*?(?:-->|\Z)|<(script|style|textarea)\b.*?(?:</\1|\Z)", re.DOTALL)
_TAG = re.compile(_RAW_TEXT.pattern + r"|<(/?[a-z][^\s/<>]*+)([^<>]*+)>", re.DOTALL)
_VOID = frozenset(
    {"area", "base", "br", "col", "embed", "frame", "hr", "img", "input", "link", "meta"}
    | {"param", "source", "track", "wbr"}
)
# These close an open element of the same name, unless a new list or table stands between them.
_SELF_ENDING = frozenset({"a", "p", "li", "dd", "dt", "td", "th", "tr", "option", "tbody"})
_CONTAINERS = ("table", "ul", "ol", "dl", "object")
# How many times the work of one page nested to the limit any page may cost.
_WORK_FACTOR = 8
_ELEMENTS_FACTOR = 50
_COPIED_BYTES_FACTOR = 5000
_NODE_BYTES = 200

_STYLES = "b|i|u|s|em|tt|big|code|font|nobr|small|strike|strong"
_FORMATTING = frozenset({"a", *_STYLES.split("|")})
_STRETCH = 20_000
_TAG_NAME = re.compile(r"<(/?[a-z][^\s/<>]*+)")
_ATTRIBUTE = r'(?:\s++(?:[^\s<>"]++|"[^"<>]*+")*+)'
# The rest of a tag with a few short attributes, which is quick to rule out.
_ORDINARY = r'(?: [a-z]{1,20}+="[^"]{0,400}+"){1,4}+>'
# Matches an <a> with many or long attributes. Also matches a formatting element, unless it has
# few attributes and is closed before another of its name opens.
_LEFT_OPEN = re.compile(
    rf"<(?=[abcefinstuABCEFINSTU])(?!span)"
    rf"(?:[aA](?!{_ORDINARY})(?=\s[^<>]{{48}})(?:{_ATTRIBUTE}{{24}}|[^<>]{{2000}})"
    rf"|(?P<name>(?i:{_STYLES}))(?=[\s>])"
    rf"(?!(?![^<>]{{1000}}){_ATTRIBUTE}{{0,8}}+>(?:[^<]*+<(?!/?(?P=name)[\s>])){{0,200}}+"
    r"[^<]*+</(?P=name)[\s>])(?P<rest>[^<>]*+))"
)
_LONG_TAG = re.compile(rf"<[^<>]{{{_STRETCH}}}")
_QUOTED = re.compile(r"\"[^\"]*\"|'[^']*'")
# Formatting that was opened in one of these ends with it.
_CELLS = frozenset({"td", "th", "caption", "object", "table", "tr", "template"})
SMALL_PAGE = 4000
_QUICK_BYTES = 500_000
_QUICK_TAGS = 20_000
_IDENTICAL_KEPT = 3


class TooNestedError(Exception):
    """A page that would cost too much time or memory to parse."""


def may_be_slow(body: bytes) -> bool:
    """Return whether the page is large enough to take many seconds if the estimate is wrong."""
    return len(body) > _QUICK_BYTES or body.count(b"<") > _QUICK_TAGS


def nests_too_deep(html: str, limit: int) -> bool:
    tags, scale = html.count("<"), max(limit, 20_000)
    if tags > _ELEMENTS_FACTOR * scale and tags - html.count("</") > _ELEMENTS_FACTOR * scale:
        return True
    work_left = _WORK_FACTOR * scale**2 // 2
    is_shallow = _is_shallow(html, tags, limit, work_left)
    if is_shallow and not _may_be_costly(html, tags, _COPIED_BYTES_FACTOR * scale):
        return False
    stack: list[str] = []
    places: defaultdict[str, list[int]] = defaultdict(list)
    formatting = _Formatting()
    for _, name, rest in map(re.Match.groups, _TAG.finditer(html.lower())):
        if not name:
            continue
        if len(rest) > 1000:  # each attribute is compared with all before it
            work_left -= _attributes(rest) ** 2 * 4
        closes = name[0] == "/"
        name = name.removeprefix("/")
        if closes and name in _FORMATTING:
            formatting.end(name)
        open_at = places[name]
        if open_at and (closes or (name in _SELF_ENDING and not _fenced(places, open_at[-1]))):
            depth = open_at[-1]
            formatting.cut_back(depth, for_good=name in _CELLS)
            while len(stack) > depth:
                places[stack.pop()].pop()
        # Only in SVG and MathML does "/>" close an element.
        is_empty = name in _VOID or (rest.endswith("/") and (places["svg"] or places["math"]))
        if not closes and not is_empty:
            if name in _FORMATTING:
                formatting.begin(name, rest, len(stack))
            open_at.append(len(stack))
            stack.append(name)
        work_left -= len(stack)
        if len(stack) > limit or work_left < 0 or formatting.cost > _COPIED_BYTES_FACTOR * scale:
            return True
    return False


def _is_shallow(html: str, tags: int, limit: int, most_work: int) -> bool:
    """Test depth quickly, by how many elements of each name are open after each stretch."""
    if tags <= limit or (tags <= 4 * limit and tags - html.count("</") <= limit):
        return True
    html = _RAW_TEXT.sub("", html.lower())
    still_open: Counter[str] = Counter()
    for start in range(0, len(html), _STRETCH):
        counts = Counter(_TAG_NAME.findall(html, start, start + _STRETCH))
        depth = still_open.total() + counts.total()
        most_work -= depth * counts.total()
        if depth > limit or most_work < 0:
            return False
        for name in {each.removeprefix("/") for each in counts} - _VOID:
            still_open[name] = max(0, still_open[name] + counts[name] - counts["/" + name])
    return True


def _may_be_costly(html: str, tags: int, most_bytes: int) -> bool:
    """Test quickly for costly formatting or a huge tag. Ordinary pages have neither."""
    if len(html) < SMALL_PAGE:
        return False
    open_bytes = 0
    for found in _LEFT_OPEN.finditer(html):
        if (rest := found["rest"]) is None:
            return True
        open_bytes += _NODE_BYTES * (2 + rest.count(" ")) + len(rest)
        if open_bytes * tags > most_bytes:
            return True
    # A tag that is longer than a stretch is the last to begin in its own.
    lasts = (html.rfind("<", start, start + _STRETCH) for start in range(0, len(html), _STRETCH))
    return len(html) > 50_000 and any(_LONG_TAG.match(html, last) for last in lasts)


def _attributes(rest: str) -> int:
    return len(_QUOTED.sub(" ", rest).split())


class _Formatting:
    """The parser's list of active formatting elements, and the bytes of its copies of them."""

    def __init__(self) -> None:
        self.cost = 0
        self._open: list[tuple[str, str, int]] = []
        self._depths: list[int] = []
        self._identical: Counter[tuple[str, str]] = Counter()

    def begin(self, name: str, rest: str, depth: int) -> None:
        if name == "a":
            self.end(name)
        if self._identical[name, rest] < _IDENTICAL_KEPT:
            self._identical[name, rest] += 1
            self._open.append((name, rest, _NODE_BYTES * (1 + _attributes(rest)) + len(rest)))
            self._depths.append(depth)

    def end(self, name: str) -> None:
        for place in reversed(range(len(self._open))):
            self.cost += 1
            if self._open[place][0] == name:
                self._remove(place)
                return

    def cut_back(self, depth: int, for_good: bool) -> None:
        place = len(self._open) - 1
        while place >= 0 and self._depths[place] >= depth:
            if for_good:
                self._remove(place)
            else:
                self._depths[place] = depth
                self.cost += self._open[place][2]
            place -= 1

    def _remove(self, place: int) -> None:
        self._identical[self._open.pop(place)[:2]] -= 1
        del self._depths[place]


def _fenced(places: defaultdict[str, list[int]], depth: int) -> bool:
    return any(places[name] and places[name][-1] > depth for name in _CONTAINERS)
