"""Finds the columns that differ between two crawls' rows for one page."""

import re
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from sitecrawler.features.diff.compare import Difference
from sitecrawler.ledger import plain
from sitecrawler.page.emails import normalize_cf_emails

# These columns describe the crawl and not the page, or change with every menu and clock.
_NOT_COMPARED = frozenset(
    {"url", "depth", "referrer", "redirects", "fetched_at", "change", "variant"}
    | {"size", "word_count", "content_hash"}
)
# These columns repeat the page's text, with its noise.
_TEXT_COLUMNS = ("title", "description", "content")
_WORD = re.compile(r"[^\W_]+")
_TIMESTAMP_TOLERANCE = 60


class Side(NamedTuple):
    """A page's items in one crawl."""

    items: Sequence[Any]
    at: float  # when the page was fetched
    strip_hosts: Callable[[str], str]
    noise: Callable[[], str]  # returns the text of the lines that have noise


class Columns:
    """Compares rows. Each crawl is given by its identity, which names its columns."""

    def __init__(self, old: Mapping[str, Any], new: Mapping[str, Any]) -> None:
        self._has_same_content = old.get("content") == new.get("content")
        # A column that only one of the crawls asked for is no change to the page.
        self._has_same_columns = _column_sources(old) == _column_sources(new)

    def compare(self, old: Side, new: Side) -> Difference:
        before, after = ([_values(item) for item in side.items] for side in (old, new))
        if len(before) != len(after) and self._has_same_columns:
            return Difference(["items"], f"{len(before)} items", f"{len(after)} items")
        found: dict[str, tuple[str, str]] = {}
        for was, now in zip(before, after, strict=False):
            for name in {**was, **now}:
                is_shared = self._has_same_columns or (name in was and name in now)
                if not is_shared or (name == "content" and not self._has_same_content):
                    continue
                if _differs(name, old, was.get(name), new, now.get(name)):
                    found.setdefault(name, (_text(was.get(name)), _text(now.get(name))))
        return Difference.of(list(found), *next(iter(found.values()), ("", "")))


def _column_sources(identity: Mapping[str, Any]) -> list[Any]:
    selectors = (name.partition("_")[2] for name in identity if name.startswith(("css_", "xpath_")))
    return [identity.get("spider"), identity.get("fields"), "content" in identity, {*selectors}]


def _values(item: Any) -> dict[str, Any]:
    """Return the item's compared columns, in the form in which the ledger would return them."""
    values = plain.fields_of(plain.decode(plain.encode(item, str)))
    return {str(name): value for name, value in values.items() if name not in _NOT_COMPARED}


def _differs(name: str, old: Side, was: Any, new: Side, now: Any) -> bool:
    if was == now or (is_fetch_time(was, old.at) and is_fetch_time(now, new.at)):
        return False
    before, after = (
        old.strip_hosts(normalize_cf_emails(_text(was))),
        new.strip_hosts(normalize_cf_emails(_text(now))),
    )
    if before == after:
        return type(was) is not type(now)
    if name not in _TEXT_COLUMNS or not any(noise := (old.noise(), new.noise())):
        return True
    words, others = (Counter(_WORD.findall(each)) for each in (before, after))
    noisy, other_noisy = (Counter(_WORD.findall(each)) for each in noise)
    return not (words - others <= noisy and others - words <= other_noisy)


def is_fetch_time(value: Any, at: float) -> bool:
    """Return whether a value is the fetch time, as in a spider's own timestamp column."""
    with suppress(ValueError, OverflowError, OSError):
        value = datetime.fromisoformat(value) if isinstance(value, str) else value
        seconds = value.timestamp() if isinstance(value, datetime) else value
        return isinstance(seconds, int | float) and abs(seconds - at) < _TIMESTAMP_TOLERANCE
    return False


def _text(value: Any) -> str:
    return "" if value is None else str(value)
