"""Judges a crawl by its feed and the count of its requests."""

import json
import re
from collections import Counter
from statistics import geometric_mean
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from benchmarks.software import programs, sites


class Outcome(NamedTuple):
    real: int
    lost: list[list[str]]  # Each lost page has all its targets here.
    doubled: int
    rows: int
    requests: int
    seconds: float
    cut_short: str  # It is empty if the crawl ended by itself.

    @property
    def found(self):
        return self.real - len(self.lost)

    @property
    def faults(self):
        some = " ".join(targets[0] for targets in self.lost[:3]) + " ..." * (len(self.lost) > 3)
        checks = [
            (self.cut_short, f"did not end by itself: {self.cut_short}"),
            (self.lost, f"not in the feed: {some}"),
        ]
        return [fault for failed, fault in checks if failed]


def most_requests(real):
    return 30 * len(real) + 1000


def key(url):
    """The same however a crawler escapes the URL or orders its query."""
    parts = urlsplit(url)
    return unquote(parts.path), tuple(sorted(parse_qsl(parts.query, keep_blank_values=True)))


def family(url):
    """A rough family, to show where the requests went."""
    path, query = key(url)
    names = {f"{name}={value}" if name in ("action", "do", "a") else name for name, value in query}
    beginning = re.sub(r"\d+", "N", "/".join(path.split("/")[: 2 if query else 3]))
    return beginning + "?" * bool(names) + "&".join(sorted(names))


def rows_in(feed):
    # What follows the last newline is nothing, or half a row of a crawl that was killed.
    lines = feed.read_bytes().split(b"\n")[:-1] if feed.exists() else []
    return [json.loads(line) for line in lines]


def judge(real, rows, requests, seconds, cut_short):
    # The stock spider's rows have no status: it drops failures.
    have = Counter(key(row["url"]) for row in rows if row.get("status", 200) == 200)
    counts = [sum(have[each] for each in set(map(key, targets))) for targets in real]
    lost = [targets for targets, count in zip(real, counts, strict=True) if not count]
    doubled = sum(count > 1 for count in counts)
    return Outcome(len(real), lost, doubled, len(rows), requests, seconds, cut_short)


def summary(results):
    """The last line of a report, from the name and the outcome of each crawl."""
    whole = sum(not outcome.faults for _, outcome in results)
    line = f"{whole} of {len(results)} crawls whole"
    of_programs = [(name, outcome) for name, outcome in results if name in programs.NAMES]
    lost = sum(len(outcome.lost) for _, outcome in results)
    in_programs = sum(len(outcome.lost) for _, outcome in of_programs)
    line += f", {lost} pages lost ({in_programs} in programs, {lost - in_programs} in manuals)"
    tuned = [outcome for name, outcome in of_programs if name not in sites.HELD_OUT]
    held_out = [outcome for name, outcome in of_programs if name in sites.HELD_OUT]
    return line + _means("programs", tuned) + _means("held-out programs", held_out)


def _means(label, outcomes):
    if not outcomes:
        return ""
    requests = geometric_mean(max(each.requests, 1) / each.real for each in outcomes)
    rows = geometric_mean(max(each.rows, 1) / each.real for each in outcomes)
    return f"; {label}: {requests:.2f} requests and {rows:.2f} rows for each real page"
