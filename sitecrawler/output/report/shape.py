"""The site's shape and the crawl's course, for the report's charts."""

from array import array
from collections import Counter
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitecrawler.ledger.packing import Outline
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.urls import parse_url

_TREE_DEPTH = 3
_TREE_WIDTH = 40
_CURVE_POINTS = 200
_DEPTH_BARS = 10


@dataclass
class Section:
    pages: int = 0
    children: dict[str, "Section"] = field(default_factory=dict)

    def add(self, folders: list[str], room: int) -> None:
        self.pages += 1
        if folders:
            name = folders[0] + "/"
            if name not in self.children and len(self.children) >= room:
                name, folders = "other folders", []
            self.children.setdefault(name, Section()).add(folders[1:], max(room * 2 // 3, 1))


class Shape:
    def __init__(self) -> None:
        self.statuses: Counter[int] = Counter()
        self.tree = Section()
        self.times = array("d")
        self._depths: Counter[int] = Counter()
        self._fruitful = bytearray()

    def add_answer(self, entry: Entry) -> None:
        self.statuses[entry.facts["status"]] += 1
        self.times.append(entry.facts["at"])
        self._fruitful.append(entry.facts.get("fruitful", False))

    def add_page(self, page: Outline) -> None:
        self._depths[page.depth] += 1
        _, _, host, *folders, _ = unquote(parse_url(page.url).without_query).split("/")
        self.tree.add([host, *filter(None, folders)][: _TREE_DEPTH + 1], _TREE_WIDTH)

    @property
    def depths(self) -> list[tuple[str, int]]:
        width = max(self._depths, default=0) // _DEPTH_BARS + 1
        bars: Counter[int] = Counter()
        for depth, count in self._depths.items():
            bars[depth // width * width] += count
        return [
            (f"{first}–{first + width - 1}" if width > 1 else str(first), count)
            for first, count in sorted(bars.items())
        ]

    @property
    def curve(self) -> list[tuple[int, int]]:
        """Points of (requests, pages with new content)."""
        order = sorted(range(len(self.times)), key=self.times.__getitem__)
        points, step, total = [(0, 0)], len(order) // _CURVE_POINTS + 1, 0
        for requests, place in enumerate(order, 1):
            total += self._fruitful[place]
            if requests % step == 0:
                points.append((requests, total))
        return [*points, (len(order), total)]
