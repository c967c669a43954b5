"""The versions of the stored format, and how records of an older one are read.

Format 2 gives a record its purpose, and lets an answer have any number of items.
Format 3 may compress a record against a dictionary.
Records are upgraded as they are read, so reading changes nothing and Redis needs no rewrite.
"""

import json
from collections.abc import Sequence
from typing import Any

from sitecrawler.ledger import plain
from sitecrawler.ledger.records import Purpose
from sitecrawler.utils.errors import RefusedError

FORMAT_VERSION = 3

_FIELDS_IN_FORMAT_1 = 13


def check_format(name: str, version: int) -> None:
    if version > FORMAT_VERSION:
        raise RefusedError(
            f"The crawl {name} has format version {version}, newer than this release's "
            f"{FORMAT_VERSION}. Upgrade sitecrawler to open it."
        )


def upgrade_row(row: Sequence[Any]) -> Sequence[Any]:
    """Format 1 marked a sitemap among its facts."""
    if len(row) > _FIELDS_IN_FORMAT_1:
        return row
    facts = json.loads(row[-1])
    purpose = Purpose.SITEMAP if facts.pop("sitemap", False) else Purpose.PAGE
    return [*row[:-1], json.dumps(facts), purpose.value]


def upgrade_items(stored: Any) -> Any:
    """Format 1 kept one row, which a user's pipeline may have changed, and no outline."""
    if not isinstance(stored, dict):
        return stored
    defaults = {"url": "", "title": "", "depth": 0, "size": 0}
    outline = [
        stored[name] if isinstance(stored.get(name), type(default)) else default
        for name, default in defaults.items()
    ]
    return outline, [plain.encode(stored)]
