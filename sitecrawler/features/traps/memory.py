"""Remembers which page owns each text, link and title that the crawl has met, in bounded memory.

A fingerprint is a 64-bit digest of one of those. The page with the plainest URL owns it, whichever
came first, and it becomes template once enough other pages have it too. Fingerprints are kept in
two generations: a look-up moves one to the young generation, and when that is full the old one is
dropped. What is forgotten looks new again, so forgetting costs requests and never pages.
"""

from collections.abc import Container, Iterable, Sequence
from functools import partial
from typing import Any, NamedTuple

from xxhash import xxh3_64_intdigest

from sitecrawler.features.traps import tuning

# A value holds its owner's serial number, and below that the votes for its being template.
_FULL_VOTE = 3
_TEMPLATE = _FULL_VOTE * tuning.RECURS
_COUNTS = _TEMPLATE + 1


def fingerprint(text: str) -> int:
    return xxh3_64_intdigest(text.encode("utf-8", "replace"))


def fingerprints(texts: Sequence[str]) -> list[int]:
    """Return each text's fingerprint. No text may hold a NUL, as none from HTML does."""
    encoded = "\0".join(texts).encode("utf-8", "replace").split(b"\0") if texts else ()
    return list(map(xxh3_64_intdigest, encoded))


def shingle_fingerprints(text: str) -> list[int]:
    """Return the fingerprint of the few words that begin at each word of the text."""
    words = text.encode("utf-8", "replace").split(b" ")
    shifted = [words[start:] for start in range(tuning.SHINGLE_WORDS)]
    return list(map(xxh3_64_intdigest, map(b" ".join, zip(*shifted, strict=False))))


class Source(NamedTuple):
    """What is remembered of a page that owns fingerprints."""

    cost: float  # the plainer its URL, the lower
    number: int  # of a list's page, since one past the end may repeat an earlier one
    id: str
    family: str
    title: str
    canonical: str
    size: int  # its new words
    is_start: bool
    waits: bool  # for its verdict
    view: str = ""  # the pattern of the link to it, if that is made from its page's URL


class Memory:
    """The owner of each fingerprint, and the votes for its being template."""

    def __init__(self) -> None:
        self._young: dict[int, int] = {}
        self._old: dict[int, int] = {}
        self._sources: dict[int, Source] = {}
        self._serial = 0

    def look_up(self, item: int) -> tuple[Source | None, bool]:
        """Return a fingerprint's owner, and whether it is template, which recurs site-wide."""
        value = self._young.get(item)
        if value is None:
            if (value := self._old.pop(item, None)) is None:
                return None, False
            self._young[item] = value
        return self._sources.get(value // _COUNTS), value % _COUNTS == _TEMPLATE

    def unknown(self, items: Iterable[int]) -> set[int]:
        return set(items).difference(self._young).difference(self._old)

    def without_template(self, items: Iterable[int]) -> list[int]:
        """Filter out template quickly, for a long menu. Some may get through."""
        value_of = self._young.get
        return [item for item in items if value_of(item, 0) % _COUNTS != _TEMPLATE]

    def learn(
        self, source: Source, owned: Iterable[int], repeated: Iterable[int], listed: Iterable[int]
    ) -> None:
        """Remember a page. What it only lists counts less towards template than what it repeats."""
        self._serial += 1
        self._sources[self._serial] = source
        self._sources.pop(self._serial - tuning.PAGES_REMEMBERED, None)
        young, value = self._young, self._serial * _COUNTS
        for item in owned:
            before = young.setdefault(item, value)
            # Two workers may both have found it new. They must agree in any order of updates.
            if before != value and source[:3] <= self._sources.get(before // _COUNTS, source)[:3]:
                young[item] = value + before % _COUNTS
        for items, votes in ((repeated, _FULL_VOTE), (listed, 1)):
            for item in items:
                if self.look_up(item)[0]:
                    young[item] += min(votes, _TEMPLATE - young[item] % _COUNTS)
        if len(young) >= tuning.FINGERPRINTS_A_GENERATION:
            self._old, self._young = young, {}

    def of_site(self, key: str) -> "Memory":
        """Return a view in which one site's pages own fingerprints, and no other site's do."""
        return _SiteMemory(self, fingerprint(key)) if key else self

    def ids_among(self, ids: Container[str]) -> list[str]:
        return sorted({source.id for source in self._sources.values() if source.id in ids})

    def forget(self, ids: Container[str]) -> None:
        """Forget what these pages own, apart from the template."""
        serials = {serial for serial, source in self._sources.items() if source.id in ids}
        self._young, self._old = (
            {
                k: v
                for k, v in each.items()
                if v // _COUNTS not in serials or v % _COUNTS == _TEMPLATE
            }
            for each in (self._young, self._old)
        )

    def dump(self) -> tuple[list[Any], list[list[int]]]:
        generations = (self._young, self._old)
        tables = [list(part) for each in generations for part in (each, each.values())]
        return [self._serial, list(self._sources.values())], tables

    def load(self, header: list[Any], tables: list[list[int]]) -> None:
        self._serial, sources = header
        first = self._serial - len(sources) + 1
        self._sources = {first + place: Source(*row) for place, row in enumerate(sources)}
        self._young = dict(zip(*tables[:2], strict=True))
        self._old = dict(zip(*tables[2:], strict=True))


class _SiteMemory(Memory):
    """One site's part of a memory, whose bounds it shares. Its fingerprints are salted."""

    def __init__(self, whole: Memory, salt: int) -> None:
        self._whole, self._salt = whole, salt
        self._salted = partial(map, salt.__xor__)

    def look_up(self, item: int) -> tuple[Source | None, bool]:
        return self._whole.look_up(item ^ self._salt)

    def unknown(self, items: Iterable[int]) -> set[int]:
        return set(self._salted(self._whole.unknown(self._salted(items))))

    def without_template(self, items: Iterable[int]) -> list[int]:
        return list(self._salted(self._whole.without_template(self._salted(items))))

    def learn(
        self, source: Source, owned: Iterable[int], repeated: Iterable[int], listed: Iterable[int]
    ) -> None:
        self._whole.learn(source, *map(self._salted, (owned, repeated, listed)))
