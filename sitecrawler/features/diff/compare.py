"""Compares two versions of a page, with its noise left out."""

from collections.abc import Callable, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING, NamedTuple

from sitecrawler.features.diff.layout import LINK, PICTURE, Layout, Line, is_address
from sitecrawler.features.diff.noise import Covers, Noise
from sitecrawler.features.diff.places import Cover, Order, Pattern, WholeLine, surplus
from sitecrawler.features.diff.regions import Regions
from sitecrawler.page.emails import normalize_cf_emails
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import digest, without_idle_parts
from sitecrawler.utils.urls import Resolver, fragment_of

if TYPE_CHECKING:
    from sitecrawler.core.parser import PageParser

LONGEST_EXCERPT = 1000
_CONTEXT = 60
_ADDRESSES = {"pictures": PICTURE, "links": LINK}
PART_NAMES = ("title", "description", "text", *_ADDRESSES)

# For each part of a page that differs: the lines or addresses that it lost, and those it gained.
Parts = dict[str, tuple[list[str], list[str]]]


class Version:
    """A page as it was fetched once.

    `strip_hosts` removes the site's own hosts from a URL or a text, so that two hosts compare.
    """

    def __init__(
        self, url: str, base: str, html: str, at: float, strip_hosts: Callable[[str], str]
    ) -> None:
        self.url, self.base, self.html, self.at, self.strip_hosts = url, base, html, at, strip_hosts
        self._layout_of = partial(_layout_of, base=base, strip_hosts=strip_hosts)
        self._layout: Layout | None = None

    @cached_property
    def regions(self) -> Regions:
        self._layout = self._layout or self._layout_of(PageTree(normalize_cf_emails(self.html)))
        return Regions(self._layout, self.at)

    async def parse_with(self, parser: "PageParser") -> None:
        """Make the layout in a crawl's pool, so that `regions` need not parse the page."""
        if not self._layout:
            self._layout = await parser.read(normalize_cf_emails(self.html), self._layout_of)

    @property
    def fingerprint(self) -> str:
        """A hash that identifies the page at another URL. It is empty if the page has no text."""
        page = self.regions
        texts = [line.text for line in page.layout.lines if not page.is_outside_content(line)]
        longest = max(texts, key=len, default="")
        return longest and digest(f"{page.layout.title.text}\n{longest}")


def _layout_of(page: PageTree, base: str, strip_hosts: Callable[[str], str]) -> Layout:
    absolute = Resolver(base, "utf-8")

    def address(href: str) -> str:
        url = None if href.startswith("#") else absolute(href)
        return strip_hosts(without_idle_parts(url)) + fragment_of(href) if url else href

    return Layout(page, address)


class Difference(NamedTuple):
    """How two versions of a page differ."""

    what: list[str]  # the changed parts or columns, such as "title" or "links". Empty if none
    before: str = ""  # the text that was removed
    after: str = ""

    @classmethod
    def of_parts(cls, parts: Parts) -> "Difference":
        """Build the difference of these parts. Addresses are shown only if nothing else differs."""
        shown = [each for name, each in parts.items() if name not in _ADDRESSES] or parts.values()
        before, after = ("\n".join(ln for each in shown for ln in each[side]) for side in (0, 1))
        return cls.of(list(parts), before, after)

    @classmethod
    def of(cls, what: list[str], before: str, after: str) -> "Difference":
        """Build a difference whose texts are excerpts, from shortly before they first differ."""
        pairs = enumerate(zip(before, after, strict=False))
        first = next((place for place, (a, b) in pairs if a != b), min(len(before), len(after)))
        start = before.rfind(" ", 0, max(0, first - _CONTEXT)) + 1 if first > 3 * _CONTEXT else 0
        start = max(start, first - 3 * _CONTEXT)
        end = start + LONGEST_EXCERPT
        old, new = (
            "…" * bool(start) + each[start:end] + "…" * (len(each) > end)
            for each in (before, after)
        )
        return cls(what, old, new)


class _CleanLine(NamedTuple):
    """A line without its noise."""

    line: Line
    text: str
    addresses: Sequence[str]


def compare(old: Version, new: Version, noise: Noise) -> Difference:
    return Difference.of_parts(differing_parts(old, new, noise))


def differing_parts(old: Version, new: Version, noise: Noise) -> Parts:
    if old.html == new.html:
        return {}
    pages = old.regions, new.regions
    was, now = (
        _clean_lines(page, noise.volatile(page) + shared)
        for page, shared in zip(pages, noise.shared(*pages), strict=True)
    )
    parts: Parts = {}
    for name, part in (("title", slice(1)), ("description", slice(1, 2)), ("text", slice(2, None))):
        if any(lines := _differing(old, was[part], new, now[part])):
            parts[name] = lines
    for name, mark in _ADDRESSES.items():
        before, after = (
            [word[1:] for each in side for word in each.addresses if word[0] == mark]
            for side in (was, now)
        )
        if "".join(before) != "".join(after):
            lost, gained = surplus(before, after), surplus(after, before)
            parts[name] = [before[n] for n in lost], [after[n] for n in gained]
    return parts


def noisy_text(version: Version, noise: Noise) -> str:
    """Return the text and addresses of the lines in which refetches have shown noise."""
    lines = {line for _, cover in noise.volatile(version.regions) for line in cover}
    return " ".join(each for line in lines for each in line.key)


def _clean_lines(page: Regions, covers: Covers) -> list[_CleanLine]:
    blank: Cover = {}
    moved: dict[Line, Line] = {}
    # What a pattern leaves of a line has to be compared with what it leaves in the other version.
    patterned = {line for place, cover in covers if isinstance(place, Pattern) for line in cover}
    for place, cover in covers:
        if isinstance(place, WholeLine) and not patterned.isdisjoint(cover):
            continue
        if isinstance(place, Order):
            moved.update(zip(cover, sorted(cover, key=lambda line: line.key), strict=True))
            continue
        for line, positions in cover.items():
            blank.setdefault(line, set()).update(positions)
    return [_without(line, blank.get(line)) for line in map(moved.get, page.lines, page.lines)]


def _without(line: Line, positions: set[int] | None) -> _CleanLine:
    if positions is None:
        return _CleanLine(line, line.text, line.key[1:])
    words = [word for n, word in enumerate(line.words) if n not in positions]
    addresses = list(filter(is_address, words))
    if all(is_address(line.words[n]) for n in positions) and positions:
        return _CleanLine(line, line.text, addresses)
    return _CleanLine(line, " ".join(word for word in words if not is_address(word)), addresses)


def _differing(
    old: Version, before: list[_CleanLine], new: Version, after: list[_CleanLine]
) -> tuple[list[str], list[str]]:
    """Return the lines that only one side has or, if there are none, those that were reordered."""
    before, after = ([each for each in side if each.text] for side in (before, after))
    was, now = [each.text for each in before], [each.text for each in after]
    if was == now:
        return [], []
    was, now = list(map(old.strip_hosts, was)), list(map(new.strip_hosts, now))
    lost, gained = surplus(was, now), surplus(now, was)
    if not (lost or gained):
        lost = gained = [place for place, text in enumerate(was) if text != now[place]]
    return [before[n].line.text for n in lost], [after[n].line.text for n in gained]
