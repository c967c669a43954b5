"""The versions of the stored format, and the steps that upgrade what an older one holds.

Format 2 gives a record its purpose, and lets a response have any number of items.
Format 3 may compress a record against a dictionary.

Data is upgraded as it is read, so reading changes nothing and Redis needs no rewrite. Each step
returns current data unchanged. Only SQLite's tables need a migration, in sqlite/migrations.py.
"""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from sitecrawler.config.secrets import UrlTokens
from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Purpose
from sitecrawler.utils.errors import RefusedError

FORMAT_VERSION = 3

_FIELDS_IN_FORMAT_1 = 13
_PARTITIONS_BEFORE_FORMAT_3 = 16


def check_format(name: str, version: int) -> None:
    """Refuse a crawl that a later release has stored."""
    if version > FORMAT_VERSION:
        raise RefusedError(
            f"The crawl {name} has format version {version}, newer than this release's "
            f"{FORMAT_VERSION}. Upgrade sitecrawler to open it."
        )


def upgrade_row(row: Sequence[Any]) -> Sequence[Any]:
    """Add the purpose to a row of format 1, which marked a sitemap among its facts."""
    if len(row) > _FIELDS_IN_FORMAT_1:
        return row
    facts = json.loads(row[-1])
    purpose = Purpose.SITEMAP if facts.pop("sitemap", False) else Purpose.PAGE
    return [*row[:-1], json.dumps(facts), purpose.value]


def upgrade_items(stored: Any) -> Any:
    """Add the outline to format 1's single item, which a user's pipeline may have changed."""
    if not isinstance(stored, dict):
        return stored
    defaults = {"url": "", "title": "", "depth": 0, "size": 0}
    outline = [
        stored[name] if isinstance(stored.get(name), type(default)) else default
        for name, default in defaults.items()
    ]
    return outline, [plain.encode(stored)]


def upgrade_trap_update(packed: bytes) -> bytes:
    """Turn the trap learner's update or snapshot of version 2 into one of version 3.

    Its fingerprints are kept. Its budgets are dropped, since version 2 spent them too easily.
    """
    if not packed.startswith(b"traps 2\n"):
        return packed
    _, head, tables = packed.split(b"\n", 2)
    header, lengths = json.loads(head)
    is_update = isinstance(header, dict)
    header = header | {"events": []} if is_update else [header[0], {}, *header[2:]]
    return b"\n".join([b"traps 3", json.dumps([header, lengths]).encode(), tables])


def upgrade_identity(stored: Mapping[str, Any]) -> dict[str, Any]:
    """Hide the secret tokens in the start URLs, which earlier releases stored as given."""
    urls = {name: value for name, value in stored.items() if name.endswith("start_url") and value}
    if not urls:
        return dict(stored)
    tokens = UrlTokens([stored["start_url"], *stored.get("further start_url", ())])
    return {**stored, **json.loads(tokens.hidden(json.dumps(urls)))}


def upgrade_partitions(stored: bytes | None) -> int:
    """Return how many partitions a crawl in Redis has. Formats 1 and 2 did not store that."""
    return int(stored or _PARTITIONS_BEFORE_FORMAT_3)
