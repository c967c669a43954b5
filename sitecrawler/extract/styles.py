"""The files that CSS refers to."""

import re
from collections.abc import Iterator
from typing import Any

import tinycss2
import tinycss2.bytes

from sitecrawler.extract.media import charset_in
from sitecrawler.model.references import Kind

_MAY_REFER = re.compile(r"url\(|@import|image-set\(|src\(", re.IGNORECASE)
_TAKE_STRINGS = ("url", "src", "image-set", "-webkit-image-set")
# A URL in the head of one of these is a name or a condition, and is never fetched.
_NAMING_RULES = ("namespace", "document", "-moz-document", "supports")
_FONT = re.compile(r"\.(?:woff2?|[ot]tf|eot)(?:[?#]|$)", re.IGNORECASE)


def decode_stylesheet(body: bytes, content_type: str) -> str:
    text: str = tinycss2.bytes.decode_stylesheet_bytes(body, charset_in(content_type))[0]
    return text


def hrefs_in_css(css: str) -> list[tuple[Kind, str]]:
    if not _MAY_REFER.search(css):
        return []
    found, levels = [], [_level(tinycss2.parse_component_value_list(css, True), Kind.IMAGE)]
    while levels:  # blocks may nest deeper than Python recurses
        match next(levels[-1], None):
            case None:
                levels.pop()
            case _, str(href) if href.endswith(".htc"):  # which is relative to the page
                pass
            case kind, str(href):
                found.append((Kind.FONT if _FONT.search(href) else kind, href))
            case kind, tokens, takes_strings:
                levels.append(_level(tokens, kind, takes_strings))
    return found


def _level(tokens: list[Any], kind: Kind, takes_strings: bool = False) -> Iterator[tuple[Any, ...]]:
    """Gives a kind with an href, or with the tokens of a block."""
    rule = ""
    for token in tokens:
        own = Kind.STYLE if rule == "import" else kind
        if token.type == "at-keyword":
            rule = token.lower_value
        elif token.type == "{} block":
            yield Kind.FONT if rule == "font-face" else kind, token.content, False
            rule = ""
        elif token == ";":
            rule = ""
        elif rule in _NAMING_RULES:
            continue
        elif token.type == "url" or (
            token.type == "string" and (takes_strings or rule == "import")
        ):
            yield own, token.value
        elif token.type == "function" and (rule != "import" or token.lower_name == "url"):
            yield own, token.arguments, token.lower_name in _TAKE_STRINGS
