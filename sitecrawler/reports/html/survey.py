"""Gathers what the HTML report shows, in bounded memory."""

import heapq
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import unquote

from sitecrawler.model.records import Outcome, Purpose
from sitecrawler.reports.tables import TABLES, Row, outlines
from sitecrawler.store.protocols import Archive

MOST_ROWS = 500
_EXTREMES = 25
_TREE_DEPTH = 3
_TREE_WIDTH = 40
_CURVE_POINTS = 200


@dataclass
class Listing:
    """The first rows of a table, and how many there are."""

    rows: list[Row] = field(default_factory=list)
    total: int = 0

    def add(self, row: Row) -> None:
        self.total += 1
        if len(self.rows) < MOST_ROWS:
            self.rows.append(row)


@dataclass
class Section:
    pages: int = 0
    children: dict[str, "Section"] = field(default_factory=dict)

    def add(self, folders: list[str]) -> None:
        self.pages += 1
        if folders:
            name = folders[0] + "/"
            if name not in self.children and len(self.children) >= _TREE_WIDTH:
                name, folders = "other folders", []
            self.children.setdefault(name, Section()).add(folders[1:])


class Survey:
    def __init__(self, archive: Archive) -> None:
        self.broken = _listing(TABLES["broken"].rows(archive))
        self.dead = _listing(TABLES["dead"].rows(archive))
        self.traps = _listing(TABLES["traps"].rows(archive))
        self.endless, self.redirects = Listing(), Listing()
        for row in TABLES["redirects"].rows(archive):
            if row["hops"]:
                (self.redirects if row["final_url"] else self.endless).add(row)
        self.duplicates = _grouped_duplicates(TABLES["duplicates"].rows(archive))

        self.statuses: Counter[int] = Counter()
        self.orphans = Listing()
        self._read_entries(archive)

        self.depths: Counter[int] = Counter()
        self.untitled, self.repeated_titles = Listing(), Listing()
        self.tree = Section()
        self._read_pages(archive)

    def _read_entries(self, archive: Archive) -> None:
        times, fruitful = array("d"), bytearray()
        slowest: list[tuple[float, str]] = []
        redirected_to = {
            entry.facts["target"]
            for entry in archive.entries([Outcome.REDIRECT])
            if entry.linked or "in_sitemap" not in entry.facts
        }
        for entry in archive.entries():
            facts = entry.facts
            if "status" not in facts or "at" not in facts or entry.purpose is not Purpose.PAGE:
                continue
            self.statuses[facts["status"]] += 1
            times.append(facts["at"])
            fruitful.append(facts.get("fruitful", False))
            if entry.outcome is Outcome.PAGE:
                _keep_largest(slowest, (facts["seconds"], entry.url))
                if "in_sitemap" in facts and not entry.linked and entry.id not in redirected_to:
                    self.orphans.add({"url": entry.url, "sitemap": entry.referrer})
        self.slowest = _extremes(slowest, "seconds")
        self.curve = _cumulative(
            fruitful[place] for place in sorted(range(len(times)), key=times.__getitem__)
        )

    def _read_pages(self, archive: Archive) -> None:
        largest: list[tuple[float, str]] = []
        met: set[int] = set()
        repeated: dict[int, Row | None] = {}
        for page in outlines(archive):
            self.depths[page.depth] += 1
            _keep_largest(largest, (page.size, page.url))
            _, _, host, *folders, _ = unquote(page.url.partition("?")[0]).split("/")
            self.tree.add([host, *filter(None, folders)][: _TREE_DEPTH + 1])
            title = hash(page.title)
            if not page.title:
                self.untitled.add({"url": page.url})
            elif title not in met:
                met.add(title)
            elif title not in repeated:
                row = {"title": page.title, "pages": 0, "examples": []}
                repeated[title] = row if self.repeated_titles.total < MOST_ROWS else None
                self.repeated_titles.add(row)
        self.largest = _extremes(largest, "size")
        for page in outlines(archive) if repeated else ():
            if shown := repeated.get(hash(page.title)):
                shown["pages"] += 1
                shown["examples"] = [*shown["examples"], page.url][:3]
        self.repeated_titles.rows.sort(key=lambda row: -row["pages"])


def _listing(rows: Iterable[Row]) -> Listing:
    listing = Listing()
    for row in rows:
        listing.add(row)
    return listing


def _grouped_duplicates(rows: Iterator[Row]) -> Listing:
    listing = Listing()
    groups: dict[int, Row | None] = {}
    for row in rows:
        key = hash((row["original"], row["kind"]))
        if key not in groups:
            new: Row = {
                "original": row["original"],
                "kind": row["kind"],
                "copies": 0,
                "examples": [],
            }
            groups[key] = new if listing.total < MOST_ROWS else None
            listing.add(new)
        if group := groups[key]:
            group["copies"] += 1
            group["examples"] = [*group["examples"], row["url"]][:3]
    listing.rows.sort(key=lambda group: -group["copies"])
    return listing


def _keep_largest(heap: list[tuple[float, str]], item: tuple[float, str]) -> None:
    (heapq.heappush if len(heap) < _EXTREMES else heapq.heappushpop)(heap, item)


def _extremes(heap: list[tuple[float, str]], name: str) -> Listing:
    return _listing({"url": url, name: value} for value, url in sorted(heap, reverse=True))


def _cumulative(flags: Iterable[Any]) -> list[tuple[int, int]]:
    """Points of (requests, pages with new content), thinned as they come."""
    points, step, requests, total = [(0, 0)], 1, 0, 0
    for requests, flag in enumerate(flags, 1):
        total += flag
        if requests % step == 0:
            points.append((requests, total))
        if len(points) > 2 * _CURVE_POINTS:
            points, step = points[::2], 2 * step
    return [*points, (requests, total)]
