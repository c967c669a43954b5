"""Identifies a page's pictures and embeds, which tell apart pages with the same text."""

import re

import xxhash
from selectolax.lexbor import LexborNode

from sitecrawler.utils.urls import JSESSIONID

Attributes = dict[str, str | None]

EMBEDDED = frozenset(
    {"img", "source", "video", "audio", "embed", "frame", "iframe", "image", "object"}
)
_PLAYERS = ("video", "player", "embed")
# Where a script puts a player, a map or a chart: an empty element, or one that is named for it.
PLACEHOLDERS = (
    ":blank:not(a,b,br,col,dd,hr,i,input,li,link,meta,option,p,path,script,span,td,th,wbr)",
    *(f"[class*={name}]" for name in _PLAYERS),
    "[data-video-id]",
)
EMBED = "embedded:"  # begins the key of what such an element names
LAZY_BACKGROUNDS = ("data-bg", "data-background-image")

_BACKGROUND = re.compile(r"url\(\s*[\"']?([^\"')]+)", re.IGNORECASE)
# Each script that loads pictures lazily has its own attribute.
_SOURCE_ATTRIBUTE = re.compile(
    r"src(?:set)?|data|poster|(?:xlink:)?href|data-.*(?:src|lazy|orig|echo|url|image|img|file).*"
)
# Ids and references are left out, as a site may draw them afresh for each response.
_GEOMETRY = re.compile(
    r' (?:d|points|[cr]?[xy][12]?|r|width|height|fill|transform)="(?!url)[^"]*|href="[^"#]+#[^"]*'
)
# Attributes that describe the visit or the layout, and not what is shown.
_NAMES_NO_THING = re.compile(
    r"^(?:class|id|style|role|tabindex|slot)$|^aria-|token|nonce|csrf|time|session|request|trace"
)
_ID_IN_CLASS = re.compile(r"(?<=[_-])(?=[a-z]*\d)[a-z\d]{8,}\b")
_ONE_PIXEL = re.compile(r"(?<![\w-])(?:width|height)\s*:\s*[01](?:px)?\s*(?:;|$)")
_TWIN_PREFIX = re.compile(r"^https?://(?:www\.)?")


def embedded_sources(attributes: Attributes) -> list[str]:
    names = sorted(filter(_SOURCE_ATTRIBUTE.fullmatch, attributes))
    if is_a_pixel(attributes) or len(_ONE_PIXEL.findall(attributes.get("style") or "")) > 1:
        # A beacon, unless it stands in for a picture that a script will load.
        names = [name for name in names if name.startswith("data-")]
    sources = [
        source.split()[0] if name.endswith("srcset") else source
        for name in names
        if (source := (attributes[name] or "").strip())
    ]
    if inline := attributes.get("srcdoc"):
        sources.append(_inline(inline))
    return sources


def named_embeds(tag: str, attributes: Attributes) -> list[str]:
    """Return keys for what a placeholder tells a script to show, such as a video's id."""
    is_custom, classes = "-" in tag, attributes.get("class") or ""
    ids = _ID_IN_CLASS.findall(classes) if any(name in classes for name in _PLAYERS) else []
    return [f"{EMBED}class?{each}" for each in ids] + [
        f"{EMBED}{name}?{value if len(value) <= 200 else _inline(value)}"
        for name, value in attributes.items()
        if value and (is_custom or name.startswith("data-")) and not _NAMES_NO_THING.search(name)
    ]


def is_a_pixel(attributes: Attributes) -> bool:
    return {attributes.get("width"), attributes.get("height")} <= {"0", "1"}


def is_tiny(attributes: Attributes) -> bool:
    return {attributes.get("width"), attributes.get("height")} <= {"0", "1", "2", "3"}


def backgrounds(attributes: Attributes) -> list[str]:
    sources = [source for name in LAZY_BACKGROUNDS if (source := attributes.get(name))]
    return sources + _BACKGROUND.findall(attributes.get("style") or "")


def drawing(svg: LexborNode) -> str:
    return _inline("".join(_GEOMETRY.findall(svg.html or "")))


def picture_key(url: str) -> str:
    """Return a key that is the same on a site's http, https and www. twins, in any session."""
    return _TWIN_PREFIX.sub("", JSESSIONID.sub("", url))


def _inline(markup: str) -> str:
    return f"inline:{xxhash.xxh3_64_intdigest(markup.encode())}"
