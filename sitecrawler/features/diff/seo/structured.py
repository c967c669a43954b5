"""Compares a page's structured data, whatever its order and its spacing."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from sitecrawler.features.diff.columns import is_fetch_time
from sitecrawler.features.diff.seo.deltas import Delta, key_of
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.nodes import squeeze
from sitecrawler.page.tree import PageTree

_VOCABULARY = re.compile(r"https?://schema\.org/|schema:")
_UNREAD = ("@context", "@type")


class Statement(NamedTuple):
    """One value of a page's structured data, or with no property the presence of a type."""

    type: str
    property: str = ""
    value: str = ""

    def __str__(self) -> str:
        name = f"{self.type}.{self.property}" if self.property else self.type
        return f"{name}: {self.value}" if self.value else name


def statements_in(metadata: Metadata, page: PageTree, at: float) -> set[Statement]:
    """Return what the JSON-LD states, and the types and properties of microdata and RDFa.

    The values of the latter are the page's own text, which is compared anyway. `at` is the time
    of the fetch, which is no statement about the page.
    """
    found = {
        each for each in _flattened(metadata.jsonld, "", "") if not is_fetch_time(each.value, at)
    }
    for node in page.shown().css("[itemtype],[typeof],[itemprop]"):
        found.update(
            map(Statement, _types_in(node.attrs.get("itemtype") or node.attrs.get("typeof")))
        )
        if names := node.attrs.get("itemprop"):
            scope = node.parent
            while scope and "itemscope" not in scope.attrs and scope.tag != "html":
                scope = scope.parent
            owner = "".join(_types_in(scope and scope.attrs.get("itemtype"))[:1])
            found.update(Statement(owner, name) for name in names.split() if owner)
    return found


def data_deltas(was: set[Statement], now: set[Statement]) -> Iterator[Delta]:
    types, properties = {each.type for each in now}, {each[:2] for each in now}
    for name in sorted({each.type for each in was} - types):
        # A template that has lost its data loses other types on each kind of page.
        keys = key_of(Kind.DATA_LOST, name), *[key_of(Kind.DATA_LOST)] * (not now)
        yield Delta(Kind.DATA_LOST, name, "", keys)
    for each in sorted(was - now):
        if each.type in types:
            is_there = each[:2] in properties
            kind, gist = (Kind.DATA, each) if is_there else (Kind.DATA_REDUCED, each[:2])
            yield Delta(kind, str(each), "", (key_of(kind, "lost", gist),))
    earlier = {each[:2] for each in was}
    for each in sorted(now - was):
        gist = each if each[:2] in earlier else each[:2]
        yield Delta(Kind.DATA, "", str(each), (key_of(Kind.DATA, gist),))


def _flattened(value: Any, owner: str, name: str) -> Iterator[Statement]:
    """Yield the statements of a JSON-LD value, which is the property `name` of the type `owner`."""
    if isinstance(value, list):
        for each in value:
            yield from _flattened(each, owner, name)
    elif isinstance(value, dict):
        if types := _types_in(value.get("@type")):
            yield from map(Statement, types)
            yield from [Statement(owner, name)] * bool(owner and name)
            owner, name = types[0], ""
        for key, each in value.items():
            if key not in _UNREAD:
                yield from _flattened(each, owner, f"{name}.{key}" if name else key)
    elif owner and (text := squeeze(str(value))) and value is not None:
        yield Statement(owner, name, _VOCABULARY.sub("", text))


def _types_in(value: Any) -> list[str]:
    names = value if isinstance(value, list) else str(value or "").split()
    return sorted(_VOCABULARY.sub("", str(each)) for each in names)
