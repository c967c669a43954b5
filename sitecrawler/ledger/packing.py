"""Encodes records, items and links as both stores keep them, and decodes them again."""

import json
from collections.abc import Sequence
from itertools import starmap
from json.encoder import encode_basestring_ascii as _quoted
from typing import Any, NamedTuple

from sitecrawler.ledger import plain
from sitecrawler.ledger.compression import Menus, compress, decompress
from sitecrawler.ledger.formats import upgrade_items, upgrade_row
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Link, Outcome, Purpose
from sitecrawler.ledger.references import Kind, Reference, References

_menus = Menus()
to_json = json.JSONEncoder(separators=(",", ":"), check_circular=False, default=str).encode


class Outline(NamedTuple):
    """The facts that the report needs about a page, whatever user code made of its item."""

    url: str
    title: str
    depth: int
    size: int


def to_row(entry: Entry) -> list[Any]:
    return [
        entry.id,
        entry.url,
        str(entry.outcome),
        str(entry.reason),
        entry.group,
        entry.depth,
        entry.referrer,
        entry.rank,
        entry.penalty,
        entry.due,
        int(entry.linked),
        int(entry.counted),
        to_json(entry.facts) if entry.facts else "{}",
        str(entry.purpose),
    ]


def from_row(row: Sequence[Any]) -> Entry:
    row = upgrade_row(row)
    id_, url, outcome, reason, group, depth, referrer, rank, penalty, due = row[:10]
    linked, counted, facts, purpose = row[10:]
    return Entry(
        id_,
        url,
        Outcome(outcome),
        Reason(reason),
        group,
        depth,
        referrer,
        rank,
        penalty,
        due,
        bool(linked),
        bool(counted),
        json.loads(facts) if facts != "{}" else {},
        Purpose(purpose),
    )


def pack_items(outline: Outline | None, items: Sequence[Any], raw: Sequence[Any] = ()) -> bytes:
    """Pack the items that are in the feed. They must have been through `plain.encode`.

    `raw` has the items as the spider gave them, which are kept only if they differ.
    """
    if raw and raw != items:
        return compress(to_json([outline, items, None, [], raw]).encode())
    return compress(to_json([outline, items]).encode()) if outline or items else b""


def pack_held(outline: Outline | None, items: Sequence[Any], raw: Sequence[Any] = ()) -> bytes:
    """Pack the items of a page that is not in the feed, such as an undecided one."""
    rest = [raw] if raw and raw != items else []
    return compress(to_json([None, [], outline, items, *rest]).encode())


def unpack_items(
    packed: bytes, held: bool = False, raw: bool = False
) -> tuple[Outline | None, list[Any]]:
    """Return the outline and the items that are in the feed or, with `held`, the held ones.

    With `raw`, a page's items are those that the spider gave, before any pipeline had them.
    """
    stored: Any = upgrade_items(json.loads(decompress(packed))) if packed else (None, [])
    outline, items = stored[2:4] or (None, []) if held else stored[:2]
    if raw and outline and stored[4:]:
        items = stored[4]
    return outline and Outline(*outline), plain.decode(items)


def pack_links(url: str, links: Sequence[Link], references: References | None = None) -> bytes:
    # Built by hand, since the JSON encoder is slow with named tuples and a menu has thousands.
    rows = ",".join(
        [
            f'["{id_}",{_quoted(to)},{_quoted(text)}{",true" if is_guess else ""}]'
            for id_, to, text, is_guess in links
        ]
    )
    rest = "".join("," + to_json(each) for each in references or ())
    record = f"[{_quoted(url)},[{rows}]{rest}]".encode()
    return _menus.compress(record, [link.id for link in links])


def unpack_links(packed: bytes) -> tuple[str, list[Link]]:
    """Return the page's URL and its links."""
    url, links = json.loads(decompress(packed))[:2]
    return url, list(starmap(Link, links))


def unpack_references(packed: bytes) -> tuple[str, list[Link], References | None]:
    """Return the page's URL, its links, and its references if a check has read them."""
    url, links, *rest = json.loads(decompress(packed))
    found = [Reference(Kind(kind), *more) for kind, *more in rest[0]] if rest else []
    return url, list(starmap(Link, links)), References(found, rest[1]) if rest else None
