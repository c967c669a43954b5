"""Judges a crawl by its feed and the server's count of requests."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit


class Outcome(NamedTuple):
    real: int
    found: int
    doubled: int
    rows: int
    requests: int
    seconds: float
    cut_short: str  # Empty if it ended by itself.
    faults: list[str]


def most_requests(real):
    return 3 * len(real) + 500


def most_rows(real):
    # Listings are honest rows too.
    return 3 * len(real) + 50


def _key(url):
    """The same however a crawler escapes the URL or orders its query."""
    parts = urlsplit(url)
    return unquote(parts.path), tuple(sorted(parse_qsl(parts.query, keep_blank_values=True)))


def _some(pages):
    return " ".join(pages[:3]) + " ..." * (len(pages) > 3)


def judge(real, rows, requests, seconds, cut_short):
    # The stock spider's rows have no status: it drops failures.
    have = Counter(_key(row["url"]) for row in rows if row.get("status", 200) == 200)
    counts = {targets[0]: sum(have[key] for key in set(map(_key, targets))) for targets in real}
    lost = [page for page, count in counts.items() if count == 0]
    doubled = [page for page, count in counts.items() if count > 1]
    checks = [
        (cut_short, f"did not end by itself: {cut_short}"),
        (lost, f"not in the feed: {_some(lost)}"),
        (doubled, f"in the feed more than once: {_some(doubled)}"),
        (requests > most_requests(real), f"more than {most_requests(real)} requests"),
        (len(rows) > most_rows(real), f"more than {most_rows(real)} rows"),
    ]
    faults = [fault for failed, fault in checks if failed]
    found = len(real) - len(lost)
    return Outcome(len(real), found, len(doubled), len(rows), requests, seconds, cut_short, faults)
