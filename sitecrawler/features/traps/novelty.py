"""Measures what a page has that no page with an equally plain or plainer URL has."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.memory import Memory, Source, fingerprint
from sitecrawler.features.traps.runs import MaskedRun, Runs

_PRICE = re.compile(r"[$£¥€₹₽₩]|(?<![\d.:+-])\d+[.,]\d\d(?![\d.:])")
_DIGIT = re.compile(r"\d")
# Stands for the owner of template whose first page is forgotten.
_FORGOTTEN_OWNER = Source(0, 0, "", "", "", "", 0, False, False)


class Novelty:
    """One page's text, links and pictures, divided into the new and the repeated.

    It only reads the memory. `owned` and `shared` are the fingerprints for the memory to learn.
    """

    def __init__(self, memory: Memory, page_id: str, cost: float) -> None:
        self._memory, self._look_up = memory, memory.look_up
        self._id, self._cost = page_id, cost
        self.owned: list[int] = []
        self.shared: list[tuple[int, Source]] = []  # with their owners; not yet template
        self.words = 0  # new ones
        self.has_prose = False
        self.cells = 0  # new short texts, numbers and pictures
        self.phrases = 0  # of those, the texts with no number
        self.repeated: Counter[Source] = Counter()  # words, by their owner, without template
        self.covered: Counter[Source] = Counter()  # the same, with template
        self._labels: list[tuple[str, Source | None]] = []  # short runs, and their owners
        self._pictures: set[Source | None] = set()  # their owners

    def owner(self, text: str) -> Source | None:
        """Return the page that owns a text, or None if this page does."""
        return self._owner_of(fingerprint(text))[0]

    def first_with(self, text: str) -> Source | None:
        """Like `owner`, for a text that never becomes template."""
        first = self._look_up(item := fingerprint(text))[0]
        if first and first.id != self._id and first.cost <= self._cost:
            return first
        self.owned.append(item)
        return None

    def split_links(self, keys: Mapping[int, str]) -> tuple[set[str], set[str]]:
        """Return the keys of the new links, and of those that another page has. Skip menus."""
        new, known = set[str](), set[str]()
        for item in self._memory.without_template(keys):
            owner, recurs = self._owner_of(item)
            if not recurs:
                (known if owner else new).add(keys[item])
        return new, known

    def read(self, runs: Runs, pictures: Iterable[str]) -> None:
        unknown, enough = self._memory.unknown(runs.items), tuning.PLAINLY_NEW_WORDS
        for block, item, size in zip(runs.blocks, runs.items, runs.sizes, strict=True):
            if item in unknown:
                self.owned.append(item)
                owner, recurs = None, False
            else:
                owner, recurs = self._owner_of(item)
            if owner is None:
                if self.words >= enough:
                    self.words += size
                    continue
                if not (masked := runs.masked(block)).words:
                    continue
                owner, recurs = self._owner_of(masked.item)
                if owner is None:
                    self._read_words(masked)
            if owner:
                self._repeat(owner, recurs, size)
            if not recurs and size < tuning.PROSE_WORDS:
                self._labels.append((block, owner))
        for picture in pictures:
            owner, recurs = self._owner_of(fingerprint("picture " + picture))
            self.cells += owner is None
            if not recurs:
                self._pictures.add(owner)

    def original(self, title: str) -> Source | None:
        """Return the page that this one mostly repeats, if any."""
        for source, words in self.repeated.most_common(1):
            # The first page owns the menus too, so any short page could pass for its copy.
            share = 2 if source.is_start else tuning.COPY_SHARE
            share = tuning.SAME_TITLE_SHARE if source.title == title else share
            if words >= tuning.PROSE_WORDS and self.covered[source] >= share * source.size:
                return source
        return None

    def similarity(self, original: Source) -> float:
        """Return how alike the page and its original are, or 0 if it adds more than a little."""
        same = self.covered[original]
        if self.words > (1 - tuning.COPY_SHARE) * self.repeated[original]:
            return 0
        return min(2 * same / (original.size + same + self.words), 0.999)

    def has_own_price_or_picture(self, original: Source | None) -> bool:
        owners = self._pictures | {owner for text, owner in self._labels if _PRICE.search(text)}
        return bool(owners - {original}) if original else None in owners

    def has_other_values(self, original: Source | None) -> bool:
        """Return whether the page has a number or picture, new or not, that the original lacks."""
        owners = self._pictures | {owner for text, owner in self._labels if _DIGIT.search(text)}
        return bool(owners - {original})

    def _owner_of(self, item: int, keep: bool = True) -> tuple[Source | None, bool]:
        """Look up a fingerprint, and note it as shared or, if `keep` is set, as owned."""
        owner, recurs = self._look_up(item)
        if recurs:
            return owner or _FORGOTTEN_OWNER, True
        if owner and owner.id != self._id and owner.cost <= self._cost:
            self.shared.append((item, owner))
            return owner, False
        if keep:
            self.owned.append(item)
        return None, False

    def _repeat(self, owner: Source, recurs: bool, words: int) -> None:
        self.covered[owner] = self.covered.get(owner, 0) + words
        if not recurs:
            self.repeated[owner] = self.repeated.get(owner, 0) + words

    def _read_words(self, masked: MaskedRun) -> None:
        """Count a run's new words.

        Shingles are stored end to end but looked up at every word, so any excerpt is recognised.
        """
        shingles, width = masked.shingles, tuning.SHINGLE_WORDS
        if not shingles:
            self.words += masked.words
            self.cells += 1
            self.phrases += not masked.has_numbers
            return
        last, unknown = len(shingles) - 1, self._memory.unknown(shingles)
        if unknown.issuperset(shingles):  # the usual case, and a shortcut for the loop below
            self.owned += [*shingles[:last:width], shingles[last]]
            self.words += masked.words
            self.has_prose = True
            self.cells += masked.has_numbers
            return
        run = new = known_until = 0
        for place in range(masked.words):
            if place <= last:
                keep = place >= known_until and (run % width == 0 or place == last)
                if keep or shingles[place] not in unknown:
                    owner, recurs = self._owner_of(shingles[place], keep)
                    if owner:
                        self._repeat(owner, recurs, place + width - max(place, known_until))
                        known_until = place + width
            run = run + 1 if place >= known_until else 0
            new += run > 0
            self.has_prose |= run >= tuning.PROSE_WORDS
        self.words += new
        self.cells += new > 0 and masked.has_numbers
