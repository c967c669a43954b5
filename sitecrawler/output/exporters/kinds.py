"""Infers the type of a column: the narrowest that holds each of its values without loss."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time
from decimal import Decimal
from enum import Enum, auto
from typing import Any

from itemadapter import ItemAdapter
from scrapy.utils.serialize import ScrapyJSONEncoder

_SURROGATE = re.compile("[\ud800-\udfff]")
_OUR_TIME = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z")
_MOST_FIELDS = 100  # a dict with more keys is data, and not a record
_DEEPEST = 10
_DIGITS = 38


class Simple(Enum):
    """A column type that has no parameters."""

    TEXT = auto()
    BOOL = auto()
    INT = auto()
    LONG = auto()  # a whole number that a float would round
    FLOAT = auto()
    BYTES = auto()
    MOMENT = auto()  # in UTC
    CLOCK = auto()  # a date and time of no zone
    DATE = auto()
    TIME = auto()
    MAP = auto()  # of text to text
    JSON = auto()  # a list of any shapes, as text
    MIXED = auto()  # values that share no type, as text


@dataclass(frozen=True)
class Decimals:
    """A decimal type, with its number of digits before and after the point."""

    whole: int
    scale: int


@dataclass(frozen=True)
class ListOf:
    """A list type, with the type of its elements."""

    each: "Kind"


@dataclass(frozen=True)
class Struct:
    """A record type, with the type of each field."""

    fields: Mapping[str, "Kind"]


Kind = Simple | Decimals | ListOf | Struct | None  # None while every value is null

_WHOLE = (
    *("status", "depth", "redirects", "size", "word_count", "inlinks"),
    *("final_status", "hops", "attempts", "requests", "held_back", "pages", "left_out"),
)

# The types of our own columns, in the feed and in every table. Any other column of ours is text.
KINDS: dict[str, Kind] = {
    **dict.fromkeys(_WHOLE, Simple.INT),
    **dict.fromkeys(("indexable", "external", "complete", "matches"), Simple.BOOL),
    **dict.fromkeys(("fetched_at", "first_attempt_at", "last_attempt_at"), Simple.MOMENT),
    **dict.fromkeys(("chain", "examples", "what"), ListOf(Simple.TEXT)),
    **dict.fromkeys(("hreflang", "og"), Simple.MAP),
    "similarity": Simple.FLOAT,
    "statuses": ListOf(Simple.INT),
    "headings": ListOf(Struct({"level": Simple.INT, "text": Simple.TEXT, "anchor": Simple.TEXT})),
    "jsonld": Simple.JSON,
}

_TYPES: dict[type, Simple] = {
    str: Simple.TEXT,
    bool: Simple.BOOL,
    float: Simple.FLOAT,
    bytes: Simple.BYTES,
    date: Simple.DATE,
}
_WIDER = {
    frozenset({Simple.INT, Simple.LONG}): Simple.LONG,
    frozenset({Simple.INT, Simple.FLOAT}): Simple.FLOAT,
}


class _Encoder(ScrapyJSONEncoder):
    """A JSON encoder that keeps a time's fraction and zone, and accepts bytes, unlike Scrapy's."""

    def default(self, o: Any) -> Any:
        if isinstance(o, date | time):
            return o.isoformat()
        return o.decode(errors="backslashreplace") if isinstance(o, bytes) else str(o)


to_json = _Encoder(ensure_ascii=False).encode


def plain(value: Any) -> Any:
    """Convert a value to the types that this module knows, with text that UTF-8 can hold."""
    if isinstance(value, str):
        text = str.__str__(value)  # a subclass may override __str__
        return text if text.isascii() else _SURROGATE.sub("\ufffd", text)
    if value is None or type(value) in (int, bool, float, bytes):
        return value
    if isinstance(value, list | tuple | set | frozenset):
        return list(map(plain, value))
    if isinstance(value, Mapping) or ItemAdapter.is_item(value):
        pairs = value if isinstance(value, Mapping) else ItemAdapter(value)
        return {plain(str(key)): plain(each) for key, each in pairs.items()}
    if isinstance(value, date | time | Decimal):
        return value
    if isinstance(value, int | float):
        return int(value) if isinstance(value, int) else float(value)
    return plain(str(value))


def widened(kind: Kind, value: Any, depth: int = 0) -> Kind:
    """Return the narrowest kind that holds both the values of `kind` and this value."""
    if value is None or kind is Simple.MIXED:
        return kind
    if depth > _DEEPEST:
        return Simple.MIXED
    if isinstance(value, list):
        if kind is None or isinstance(kind, ListOf):
            inner = kind and kind.each
            for each in value:
                inner = widened(inner, each, depth + 1)
            return ListOf(inner)
        return kind if kind is Simple.JSON else Simple.MIXED
    if isinstance(value, dict):
        if kind is None or isinstance(kind, Struct):
            fields = dict(kind.fields) if kind else {}
            for name, each in value.items():
                fields[name] = widened(fields.get(name), each, depth + 1)
            return Struct(fields) if len(fields) <= _MOST_FIELDS else Simple.MIXED
        is_map = kind is Simple.MAP and all(isinstance(each, str) for each in value.values())
        return kind if is_map else Simple.MIXED
    if kind is Simple.MOMENT and isinstance(value, str) and _is_our_time(value):
        return kind
    return _joined(kind, _kind_of(value))


def as_text(value: Any) -> str:
    if isinstance(value, date | time | Decimal | bytes):
        value = _Encoder().default(value)
    return value if isinstance(value, str) else to_json(value)


def as_moment(value: str | datetime) -> datetime:
    return (datetime.fromisoformat(value) if isinstance(value, str) else value).astimezone(UTC)


def _is_our_time(text: str) -> bool:
    try:
        return bool(_OUR_TIME.fullmatch(text) and as_moment(text))
    except ValueError:
        return False


def _kind_of(value: Any) -> Simple | Decimals:
    if kind := _TYPES.get(type(value)):
        return kind
    if isinstance(value, int):
        if abs(value) <= 2**53:
            return Simple.INT
        return Simple.LONG if -(2**63) <= value < 2**63 else Simple.MIXED
    if isinstance(value, datetime):
        return Simple.CLOCK if value.utcoffset() is None else Simple.MOMENT
    if isinstance(value, time) and value.tzinfo is None:
        return Simple.TIME
    if isinstance(value, Decimal) and isinstance(exponent := value.as_tuple().exponent, int):
        return _decimals(max(value.adjusted() + 1, 0), max(-exponent, 0))
    return Simple.MIXED


def _joined(kind: Kind, other: Simple | Decimals) -> Kind:
    if kind is None or kind == other:
        return other
    if isinstance(kind, Simple) and isinstance(other, Simple):
        return _WIDER.get(frozenset({kind, other}), Simple.MIXED)
    one, two = (Decimals(16, 0) if each is Simple.INT else each for each in (kind, other))
    if isinstance(one, Decimals) and isinstance(two, Decimals):
        return _decimals(max(one.whole, two.whole), max(one.scale, two.scale))
    return Simple.MIXED


def _decimals(whole: int, scale: int) -> Simple | Decimals:
    return Decimals(whole, scale) if whole + scale <= _DIGITS else Simple.MIXED
