"""Reads the URLs to which an event handler navigates, without running it.

Only sums of literals and known names are worked out. A function of the page's own scripts is read
too, with its arguments for its parameters.
"""

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from urllib.parse import quote

from sitecrawler.features.controls.budget import Budget
from sitecrawler.features.controls.labels import words_of

VALUE = ".value"  # the name that stands for the chosen option's value, however a script spells it

_STRING = r"""'(?:[^'\\\n]|\\.)*+'|"(?:[^"\\\n]|\\.)*+"|`[^`\\$]*+`"""
_NAME = r"[A-Za-z_$][\w$]*+"
_STATEMENT = re.compile(
    rf"{_STRING}|//.*|/\*(?s:.*?)(?:\*/|$)"
    r"|(?P<goes>\blocation(?:\.href|\.pathname|\.search)?\s*+=(?!=)"
    r"|\blocation\.(?:assign|replace)\s*+\("
    r"|(?<![\w$.])(?:(?:window|self|top|parent)\.)?(?:open|navigate)\s*+\()"
    rf"|(?<![\w$.])(?P<variable>{_NAME})\s*+(?P<adds>\+)?=(?![=>])"
    rf"|(?<![\w$])(?!open\b)(?P<function>{_NAME})\s*+\("
)
_TERM = re.compile(
    rf"\s*+(?P<escaped>(?:encodeURIComponent|escape)\s*+\(\s*+)?(?:(?P<string>{_STRING})"
    r"|(?P<name>(?:[\w$.]|\[[^\[\]]*+\]|\([^()]*+\))++))(?(escaped)\s*+\))[ \t]*+"
)
_ESCAPE = re.compile(r"\\(?:u([0-9a-fA-F]{4})|x([0-9a-fA-F]{2})|(.))")
# Each form begins with a literal, which is quick to find in a long script. So the name to which a
# function is assigned is read afterwards, backwards from the "=".
_DEFINITION = re.compile(
    rf"function(?<!\wfunction)\s++({_NAME})\s*+\(([^()]*+)\)\s*+\{{"
    r"|=\s*+(?:function\s*+)?\(([^()]*+)\)\s*+(?:=>\s*+)?\{"
)
_REVERSED_NAME = re.compile(r"\s*+([\w$]++)(?<=[A-Za-z_$])")
_BRACE = re.compile(rf"{_STRING}|[{{}}]")
_SENDS = re.compile(r"[cC]onfirm|\b(?:fetch|ajax|post|submit|sendBeacon|XMLHttpRequest)\b")
# The name of a function that is defined elsewhere is all that tells what it does.
_NAMES_A_MOVE = re.compile(
    r"\b(?:go|goto|jump|nav|navigate|redirect|open|pop|popup|visit|view|show|(?:open|new|pop)win\w*"
    r"|(?:new|load) (?:page|win|window|url|details?))\b"
)
_STAYS = re.compile(r"\b(?:tab|slide|menu|panel|modal|dialog|step|image|photo|hide|top)s?\b|^show$")
_OWN_ADDRESS = re.compile(
    r"\s*(?:window\.|document\.)?(?:location(?:\.href)?|referrer|URL)\s*(?:[;)]|$)"
)
_ADDRESS = re.compile(
    r"(?:https?://|\.{0,2}/|\?\w)[^\s<>{}]*|[^\s<>{}:?]+(?:\.(?:[sx]?html?|php|aspx?|jsp|cfm|cgi|pdf)"
    r"(?:[?#][^<>{}]*)?|\?\w+=[^<>{}]*)",
    re.IGNORECASE,
)
_STATIC_PAGE = re.compile(r"[^?]+\.html?(?:#.*)?")
_LONGEST_CODE = 2000
_LONGEST_VALUE = 10_000
_MOST_CALLS = 2  # from a handler to the function that navigates


def is_an_address(value: str) -> bool:
    return bool(_ADDRESS.fullmatch(value.strip()))


@dataclass(slots=True)
class Effect:
    """What a handler was found to do."""

    targets: list[str] = field(default_factory=list)  # as they are written
    # It navigates to URLs that are not known. Each is given as far as it is.
    unknown: list[str] = field(default_factory=list)
    passes_on: bool = False  # it gives the chosen value to a function that is defined elsewhere
    sends: bool = False  # it asks first, submits a form or makes a request of its own


class Handlers:
    """Reads the handlers of one page."""

    def __init__(self, scripts: Callable[[], list[str]], budget: Budget) -> None:
        self._scripts = scripts
        self._budget = budget

    def effect_of(self, code: str, names: Mapping[str, str]) -> Effect:
        effect = Effect()
        self._read(code[:_LONGEST_CODE], dict(names), effect, _MOST_CALLS)
        return effect

    def _read(self, code: str, names: dict[str, str], effect: Effect, calls: int) -> None:
        effect.sends |= bool(_SENDS.search(re.sub(_STRING, "", code)))
        self._budget.spend(len(code))
        for found in _STATEMENT.finditer(code):
            self._budget.spend(len(code) // 4)
            if found["goes"] and not _OWN_ADDRESS.match(code, found.end()):
                value, end = _sum_at(code, found.end(), names)
                (effect.targets if end else effect.unknown).append(value)
            elif name := found["variable"]:
                value, end = _sum_at(code, found.end(), names)
                old = names.pop(name, None)
                before = old if found["adds"] else ""
                if end and before is not None:
                    names[name] = (before + value)[:_LONGEST_VALUE]
            elif name := found["function"]:
                self._call(name, _arguments_at(code, found.end(), names), names, effect, calls)

    def _call(
        self, name: str, values: list[str | None], names: dict[str, str], effect: Effect, calls: int
    ) -> None:
        addresses = [each for each in values if each and is_an_address(each)]
        is_a_move = _NAMES_A_MOVE.search(words := words_of(name))
        before = len(effect.targets)
        if calls and (head := self._functions.get(name)):
            parameters = map(str.strip, (head[2] or head[3] or "").split(",", len(values)))
            code = head.string[head.end() : head.end() + _LONGEST_CODE]
            given = {k: v for k, v in zip(parameters, values, strict=False) if v is not None}
            chosen = {VALUE: names[VALUE]} if VALUE in names else {}
            unknown = len(effect.unknown)
            self._budget.spend(len(code))
            self._read(_block(code), given | chosen, effect, calls - 1)
            if addresses:
                del effect.unknown[unknown:]
        elif not (addresses or _STAYS.search(words)):
            is_for_an_item = is_a_move and any(x and x.isdigit() and x != "0" for x in values)
            is_for_a_choice = VALUE in names and names[VALUE] in values
            effect.unknown += [""] * bool(is_for_an_item)
            effect.passes_on |= is_for_a_choice
        if len(effect.targets) == before:
            effect.targets += (x for x in addresses if is_a_move or _STATIC_PAGE.fullmatch(x))

    @cached_property
    def _functions(self) -> dict[str, re.Match[str]]:
        """The head of each function that the page's own scripts define."""
        return {name: head for script in self._scripts() for name, head in _definitions(script)}


def _definitions(script: str) -> Iterator[tuple[str, re.Match[str]]]:
    end = 0
    for head in _DEFINITION.finditer(script):
        if head[1]:
            yield head[1], head
        elif assigned := _REVERSED_NAME.match(script[end : head.start()][::-1]):
            yield assigned[1][::-1], head
        end = head.end()


def _block(code: str) -> str:
    """Return the code up to the brace that closes the block in which it begins."""
    depth = 1
    for found in _BRACE.finditer(code):
        depth += (found[0] == "{") - (found[0] == "}")
        if not depth:
            return code[: found.start()]
    return code


def _sum_at(code: str, place: int, names: Mapping[str, str]) -> tuple[str, int]:
    """Return an expression's value and its end or, if it is not known, its beginning and 0."""
    value = ""
    while (term := _TERM.match(code, place)) and len(value) < _LONGEST_VALUE:
        part = _unescaped(term["string"]) if term["string"] else _value_of(term["name"], names)
        if part is None:
            break
        value += quote(part, safe="", errors="replace") if term["escaped"] else part
        place = term.end()
        if code[place : place + 1] in ";,)}\r\n":
            return value, place
        if code[place] != "+":
            break
        place += 1
    return value, 0


def _arguments_at(code: str, place: int, names: Mapping[str, str]) -> list[str | None]:
    values: list[str | None] = []
    while term := _TERM.match(code, place):
        value, end = _sum_at(code, place, names)
        values.append(value if end else None)
        place = (end or term.end()) + 1
        if code[place - 1 : place] != ",":
            break
    return values


def _value_of(name: str, names: Mapping[str, str]) -> str | None:
    if name.isdigit():
        return name
    is_a_value = name.endswith((".value", ".val()")) or name == "value"
    return names.get(name, names.get(VALUE) if is_a_value else None)


def _unescaped(literal: str) -> str:
    def character(escape: re.Match[str]) -> str:
        return escape[3] or chr(int(escape[1] or escape[2], 16))

    text = _ESCAPE.sub(character, literal[1:-1])
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
