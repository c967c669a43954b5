"""Finds the URLs that CSS refers to."""

import re
from collections.abc import Iterator

import tinycss2
import tinycss2.bytes

from sitecrawler.ledger.references import Kind
from sitecrawler.page.media import charset_in

_MAY_REFER = re.compile(r"url\(|@import|image-set\(|src\(", re.IGNORECASE)
_TAKE_STRINGS = ("url", "src", "image-set", "-webkit-image-set")
_STATEMENT = re.compile(
    r"""(
        (?: /\*.*?(?:\*/|\Z) | "(?:[^"\\\n]|\\.)*+"? | '(?:[^'\\\n]|\\.)*+'?
          | url\(\s*+(?!["'])(?:[^)\\]|\\.)*+ | \\. | [^{};/"'\\u]++ | [^{};]
        )*+
    ) ([{};]|\Z)""",
    re.VERBOSE | re.DOTALL | re.IGNORECASE,
)
_LONG_DATA = re.compile(r"data:[\w+/=;,%.-]{100,}")
_LONGEST_STATEMENT = 200_000
_FONT = re.compile(r"\.(?:woff2?|[ot]tf|eot)(?:[?#]|$)", re.IGNORECASE)


def decode_stylesheet(body: bytes, content_type: str) -> str:
    text: str = tinycss2.bytes.decode_stylesheet_bytes(body, charset_in(content_type))[0]
    return text


def hrefs_in_css(css: str) -> list[tuple[Kind, str]]:
    """Return the kind and href of each file that the CSS refers to.

    Only statements that may have a URL go to the parser, which takes 2 s and 100 MB a megabyte.
    """
    found: list[tuple[Kind, str]] = []
    usual = Kind.IMAGE
    for match in _STATEMENT.finditer(css) if _MAY_REFER.search(css) else ():
        statement, end = match[1], match[2]
        if end == "{":  # a selector, or a condition
            usual = Kind.FONT if "@font-face" in statement.lower() else Kind.IMAGE
        elif _MAY_REFER.search(statement):
            found += _hrefs_in(_LONG_DATA.sub("data:", statement)[:_LONGEST_STATEMENT], usual)
    return found


def _hrefs_in(statement: str, kind: Kind) -> Iterator[tuple[Kind, str]]:
    tokens = tinycss2.parse_component_value_list(statement, skip_comments=True)
    rule = next((token.lower_value for token in tokens if token.type == "at-keyword"), "")
    if rule not in ("", "import"):  # the URL of a namespace is only a name
        return
    left = [(token, bool(rule)) for token in reversed(tokens)]
    while left:  # functions may nest deeper than Python recurses
        token, is_address = left.pop()
        if token.type == "url" or (token.type == "string" and is_address):
            if not token.value.endswith(".htc"):  # which is relative to the page
                own = Kind.STYLE if rule else Kind.FONT if _FONT.search(token.value) else kind
                yield own, token.value
        elif token.type == "function" and (not rule or token.lower_name == "url"):
            takes_strings = token.lower_name in _TAKE_STRINGS
            left += ((argument, takes_strings) for argument in reversed(token.arguments))
