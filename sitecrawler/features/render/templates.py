"""Which kinds of page need a browser, as learned from samples.

A kind needs one once two of its samples differ in what scripts added. What they add to every page
alike, such as a banner or a menu, is no reason, unless it is all that the pages have to say.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

# Samples that may show nothing: so many, and one more for so many pages.
_FREE_SAMPLES = 26
_PAGES_A_SAMPLE = 60
_SAMPLES_A_FIND = 5  # further ones, for other kinds with the same layout
# The share of that allowance within which a sample is taken, by how little is known of its page.
# Some is kept for the end, when the largest kinds are known.
_FOR_A_NEW_LAYOUT, _AT_THE_END, _FOR_A_NEW_KIND, _FOR_A_KNOWN_KIND = 1.5, 1.0, 0.75, 0.6
# A kind is sampled again once it has so many times the pages.
_GROWTH = 1.5
_PAGES_FOR_A_LAST_SAMPLE = 5
_PROSE_WORDS = 25
_CONSENT = re.compile(r"cookie|consent|privacy", re.IGNORECASE)
_REMEMBERED = 10_000


class Kind(NamedTuple):
    layout: str  # a digest of its scripts and of the empty elements that they might fill
    family: str  # of its URL

    def __str__(self) -> str:
        return f"{self.layout} {self.family}"

    @classmethod
    def read(cls, text: str) -> "Kind":
        return cls(*text.split(" ", 1))


class Sample(NamedTuple):
    url: str
    added: frozenset[str]  # runs of text, links and pictures that the HTML lacks
    shown: frozenset[str]  # all of them
    was_thin: bool = False
    is_decisive: bool = False  # it redirects, or a user's selector gives something else


@dataclass
class _Record:
    pages: int = 0
    sampled_at: int = 0  # in pages
    samples: int = 0
    first_url: str = ""
    constant: frozenset[str] = frozenset()  # what all its samples have added
    has_last_sample: bool = False


class Kinds:
    def __init__(self) -> None:
        self.proven: set[Kind] = set()
        self._records: dict[Kind, _Record] = {}
        self._layouts: Counter[str] = Counter()  # samples of each
        self._earned: Counter[str] = Counter()  # by each layout's finds, and not yet taken
        self._scripts: set[int] = set()  # that a sample has run
        self._chrome: set[str] = set()
        self._added: set[int] = set()  # by any sample
        self._pages = self._spent = 0

    def needs_browser(self, kind: Kind) -> bool:
        """A first sample that added anything is believed, until a second adds just the same."""
        record = self._records.get(kind)
        return kind in self.proven or bool(record and record.samples == 1 and record.constant)

    def knows(self, kind: Kind) -> bool:
        return kind in self._records and self._records[kind].samples > 0

    def is_in_doubt(self, kind: Kind) -> bool:
        """Whether its pages had better wait for a sample that is under way."""
        return kind not in self.proven and (self.needs_browser(kind) or not self.knows(kind))

    def wants_sample(self, kind: Kind, scripts: Collection[str], insists: bool = False) -> bool:
        """Counts the page, and the sample if it is to be one."""
        record, hashes = self._record(kind), set(map(hash, scripts))
        record.pages += 1
        self._pages += 1
        is_due = record.pages > _GROWTH * record.sampled_at
        insists = insists or self.needs_browser(kind) or not hashes <= self._scripts
        if not (insists or (is_due and self._affords(kind))):
            return False
        if len(self._scripts) > _REMEMBERED:
            self._scripts.clear()
        self._scripts |= hashes
        self._charge(kind, record)
        return True

    def last_samples(self, waiting: Counter[Kind]) -> list[Kind]:
        """Of the kinds with pages that wait, those to look at once more before they are let go."""

        def ignorance(kind: Kind) -> tuple[float, int]:
            return self._share(kind), waiting[kind]

        chosen = []
        for kind in sorted(waiting, key=ignorance, reverse=True):
            record = self._record(kind)
            is_due = (
                not record.samples or record.pages >= record.sampled_at + _PAGES_FOR_A_LAST_SAMPLE
            )
            if is_due and not record.has_last_sample and self._affords(kind, _AT_THE_END):
                record.has_last_sample = True
                self._charge(kind, record)
                chosen.append(kind)
        return chosen

    def learn(self, kind: Kind, sample: Sample) -> None:
        record = self._record(kind)
        record.samples += 1
        if kind in self.proven:
            return
        added = sample.added - self._chrome
        if record.samples == 1:
            record.first_url, record.constant = sample.url, added
            # A kind of one page is never proven, and a site may have many such.
            if self._is_new(added):
                self._earned[kind.layout] += _SAMPLES_A_FIND
        # A menu may leave out the page that it stands on.
        differs = added - record.constant - {record.first_url}
        differs |= record.constant - sample.shown - {sample.url}
        is_confirmed = record.samples > 1
        if differs or sample.is_decisive or (is_confirmed and _is_content(added, sample.was_thin)):
            self.proven.add(kind)
            self._spent -= min(record.samples, 2)  # these showed something
            record.constant = frozenset()
        elif is_confirmed and len(self._chrome) < _REMEMBERED:
            self._chrome |= added

    def _is_new(self, added: frozenset[str]) -> bool:
        """The first thing that any script adds is likely to be on every page."""
        if len(self._added) > _REMEMBERED:
            self._added.clear()
        known = len(self._added)
        self._added.update(map(hash, added))
        return len(self._added) > known > 0

    def _affords(self, kind: Kind, least_share: float = 0.0) -> bool:
        allowance = _FREE_SAMPLES + self._pages / _PAGES_A_SAMPLE
        return (
            self._is_earned(kind) or self._spent < max(self._share(kind), least_share) * allowance
        )

    def _is_earned(self, kind: Kind) -> bool:
        return self._earned[kind.layout] > 0 and not self._record(kind).sampled_at

    def _share(self, kind: Kind) -> float:
        if not self._layouts[kind.layout]:
            return _FOR_A_NEW_LAYOUT
        return _FOR_A_KNOWN_KIND if self._record(kind).sampled_at else _FOR_A_NEW_KIND

    def _charge(self, kind: Kind, record: _Record) -> None:
        if self._is_earned(kind):
            self._earned[kind.layout] -= 1
        else:
            self._spent += 1
        record.sampled_at = max(1, record.pages)
        if len(self._layouts) > _REMEMBERED:
            self._layouts.clear()
            self._earned.clear()
        self._layouts[kind.layout] += 1

    def _record(self, kind: Kind) -> _Record:
        record = self._records[kind] = self._records.pop(kind, _Record())
        if len(self._records) > _REMEMBERED:
            del self._records[next(iter(self._records))]
        return record


def _is_content(added: Collection[str], was_thin: bool) -> bool:
    words = sum(len(run.split()) for run in added if not _CONSENT.search(run) and "://" not in run)
    return words >= _PROSE_WORDS or (was_thin and words > 1)
