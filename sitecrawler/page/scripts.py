"""Finds the modules that JavaScript imports, and applies a page's import map to them."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from sitecrawler.utils.urls import resolve

# The names in an import map, each with its URL. A name that is itself a URL is absolute.
ImportMap = Mapping[str, str]

_COMMENT = r"//[^\n]*+|/\*(?s:.*?)(?:\*/|\Z)"
# White space and comments. The bounds keep a failed match from reading the rest of the script.
_GAP = r"(?:\s|//[^\n]{0,500}+|/\*(?:[^*]|\*(?!/)){0,500}+\*/)*+"
# What stands between import or export and from, such as: a, {b as c}
_NAMES = rf"(?:{_GAP}(?:(?!(?:from{_GAP}[\"']|import\b|export\b))[\w$]++|[*,{{}}])){{1,5000}}+"
_IMPORT = (
    rf"(?<![\w$])(?<![^.]\.)(?:"  # not a part of a name, and not a property
    rf"(?:import\b|(?:import\b|export(?={_GAP}[*{{])){_NAMES}{_GAP}from){_GAP}"
    rf"[\"'](?P<static>[^\"'\\\n]++)[\"']"
    rf"|import{_GAP}\({_GAP}[\"'`](?P<dynamic>(?:(?!\$\{{)[^\"'`\\\n])++)[\"'`]{_GAP}[,)])"
)
_ANY_IMPORT = re.compile(_IMPORT)
# An import, a comment, a string, or a character that may open or close a literal.
_TOKEN = re.compile(
    rf"(?=[ie/\"'`{{}}])(?:{_IMPORT}|{_COMMENT}"
    r"""|"(?:[^"\\\n]|\\(?s:.))*+"?|'(?:[^'\\\n]|\\(?s:.))*+'?|[`{}/])"""
)
_TEMPLATE_TEXT = re.compile(r"(?:[^`\\$]|\\.|\$(?!\{))*+(`|\$\{)?", re.DOTALL)
_REGULAR_EXPRESSION = re.compile(r"(?:[^/\\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*+\])++/")
_BEFORE_A_VALUE = re.compile(
    r"(?:^|[(,=:\[!&|?{;*%<>~^]|(?<![\w$.])(?:return|typeof|case|in|of|else|void|throw))\Z"
)
_AFTER_A_VALUE = re.compile(r"[\w$\]\"'`]\Z")
_LATER_SLASH = re.compile(r"[^/\n]*+/")
_LOOK_BACK = 200
_LONGEST_PREFIX = 500
_IS_URL = re.compile(r"\.{0,2}/|https?:")


class Import(NamedTuple):
    """One module that a script names."""

    specifier: str
    is_sure: bool  # or else it may stand in a comment or a string


def imports_in(script: str) -> Iterator[Import]:
    """Yield static imports, re-exports, and dynamic imports of a literal.

    Comments, strings, templates and regular expressions are passed over. Only a parser can always
    tell a regular expression from a division, so all that follows a doubtful slash is a guess.
    """
    place = 0 if "import" in script or "from" in script else len(script)
    braces: list[bool] = []  # for each open one, whether it is a template's ${
    while token := _TOKEN.search(script, place):
        text, place = token[0], token.end()
        if specifier := token["static"] or token["dynamic"]:
            yield Import(specifier, True)
        elif text == "{":
            braces.append(False)
        elif text == "`" or (text == "}" and braces and braces.pop()):
            rest = _TEMPLATE_TEXT.match(script, place)
            assert rest
            place = rest.end()
            braces += [True] * (rest[1] == "${")
        elif text == "/":
            if (end := _end_of_slash(script, place)) is None:
                guesses = _ANY_IMPORT.finditer(script, place)
                yield from (Import(each["static"] or each["dynamic"], False) for each in guesses)
                return
            place = end


def _end_of_slash(script: str, place: int) -> int | None:
    """Return where the code goes on after the slash before `place`, or None if that is in doubt."""
    before = script[max(0, place - _LOOK_BACK) : place - 1].rstrip(" \t")
    begins_a_value = _BEFORE_A_VALUE.search(before.rstrip()[-10:])
    # Only its own line counts here, as the line before may end in a comment.
    if not begins_a_value and _AFTER_A_VALUE.search(before[-1:]):
        return place
    if begins_a_value:
        literal = _REGULAR_EXPRESSION.match(script, place)
        return literal.end() if literal else None
    # Either may follow a parenthesis or a brace, but a regular expression ends on its line.
    return None if _LATER_SLASH.match(script, place) else place


def url_of(specifier: str, base: str, import_map: ImportMap) -> str | None:
    """Return the URL that a browser loads for a specifier, or None for a name with no mapping."""
    url = resolve(base, specifier) if _IS_URL.match(specifier) else None
    name = url or specifier
    if name in import_map:
        return import_map[name]
    for slash in reversed([*re.finditer("/", name[:_LONGEST_PREFIX])]):
        if folder := import_map.get(name[: slash.end()]):
            return resolve(folder, "./" + name[slash.end() :])
    return url


def read_import_map(text: str, base: str) -> Iterator[tuple[str, str]]:
    """Yield each name with its URL. A scope's come first, so that a general one replaces them."""
    try:
        stated = _members(json.loads(text))
    except (ValueError, RecursionError):
        return
    for names in (*_members(stated.get("scopes")).values(), stated.get("imports")):
        for name, target in _members(names).items():
            if isinstance(target, str) and (url := url_of(target, base, {})):
                yield url_of(name, base, {}) or name, url


def _members(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
