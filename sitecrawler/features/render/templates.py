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
_PAGES_PER_SAMPLE = 60
_BONUS_SAMPLES = 5  # further ones, for other kinds with the same layout
# The share of that allowance within which a sample is taken, by how little is known of its page.
# Some is kept for the end, when the largest kinds are known.
_FOR_A_NEW_LAYOUT, _AT_THE_END, _FOR_A_NEW_TEMPLATE, _FOR_A_KNOWN_TEMPLATE = 1.5, 1.0, 0.75, 0.6
# A kind is sampled again once it has so many times the pages.
_GROWTH = 1.5
_PAGES_FOR_A_LAST_SAMPLE = 5
_PROSE_WORDS = 25
_CONSENT = re.compile(r"cookie|consent|privacy", re.IGNORECASE)
_REMEMBERED = 10_000


class Template(NamedTuple):
    layout: str  # a digest of its scripts and of the empty elements that they might fill
    family: str  # of its URL

    def __str__(self) -> str:
        return f"{self.layout} {self.family}"

    @classmethod
    def read(cls, text: str) -> "Template":
        return cls(*text.split(" ", 1))


class Sample(NamedTuple):
    url: str
    added: frozenset[str]  # runs of text, links and pictures that the HTML lacks
    rendered: frozenset[str]  # all of them
    was_thin: bool = False
    is_decisive: bool = False  # it redirects, or a user's selector gives something else


@dataclass
class _Stats:
    pages: int = 0
    sampled_at: int = 0  # in pages
    samples: int = 0
    first_url: str = ""
    constant: frozenset[str] = frozenset()  # what all its samples have added
    has_last_sample: bool = False


class Sampler:
    def __init__(self) -> None:
        self.proven: set[Template] = set()
        self._stats: dict[Template, _Stats] = {}
        self._layouts: Counter[str] = Counter()  # samples of each
        self._bonus: Counter[str] = Counter()  # by each layout's finds, and not yet taken
        self._scripts: set[int] = set()  # that a sample has run
        self._boilerplate: set[str] = set()
        self._added: set[int] = set()  # by any sample
        self._pages = self._spent = 0

    def needs_browser(self, template: Template) -> bool:
        """A first sample that added anything is believed, until a second adds just the same."""
        stats = self._stats.get(template)
        return template in self.proven or bool(stats and stats.samples == 1 and stats.constant)

    def knows(self, template: Template) -> bool:
        return template in self._stats and self._stats[template].samples > 0

    def is_in_doubt(self, template: Template) -> bool:
        """Whether its pages had better wait for a sample that is under way."""
        return template not in self.proven and (
            self.needs_browser(template) or not self.knows(template)
        )

    def wants_sample(
        self, template: Template, scripts: Collection[str], is_forced: bool = False
    ) -> bool:
        """Counts the page, and the sample if it is to be one."""
        stats, hashes = self._stats_of(template), set(map(hash, scripts))
        stats.pages += 1
        self._pages += 1
        is_due = stats.pages > _GROWTH * stats.sampled_at
        is_forced = is_forced or self.needs_browser(template) or not hashes <= self._scripts
        if not (is_forced or (is_due and self._affords(template))):
            return False
        if len(self._scripts) > _REMEMBERED:
            self._scripts.clear()
        self._scripts |= hashes
        self._charge(template, stats)
        return True

    def last_samples(self, waiting: Counter[Template]) -> list[Template]:
        """Of the kinds with pages that wait, those to look at once more before they are let go."""

        def priority(template: Template) -> tuple[float, int]:
            return self._share(template), waiting[template]

        chosen = []
        for template in sorted(waiting, key=priority, reverse=True):
            stats = self._stats_of(template)
            is_due = not stats.samples or stats.pages >= stats.sampled_at + _PAGES_FOR_A_LAST_SAMPLE
            if is_due and not stats.has_last_sample and self._affords(template, _AT_THE_END):
                stats.has_last_sample = True
                self._charge(template, stats)
                chosen.append(template)
        return chosen

    def learn(self, template: Template, sample: Sample) -> None:
        stats = self._stats_of(template)
        stats.samples += 1
        if template in self.proven:
            return
        added = sample.added - self._boilerplate
        if stats.samples == 1:
            stats.first_url, stats.constant = sample.url, added
            # A kind of one page is never proven, and a site may have many such.
            if self._is_new(added):
                self._bonus[template.layout] += _BONUS_SAMPLES
        # A menu may leave out the page that it stands on.
        differs = added - stats.constant - {stats.first_url}
        differs |= stats.constant - sample.rendered - {sample.url}
        is_confirmed = stats.samples > 1
        if differs or sample.is_decisive or (is_confirmed and _is_content(added, sample.was_thin)):
            self.proven.add(template)
            self._spent -= min(stats.samples, 2)  # these showed something
            stats.constant = frozenset()
        elif is_confirmed and len(self._boilerplate) < _REMEMBERED:
            self._boilerplate |= added

    def _is_new(self, added: frozenset[str]) -> bool:
        """The first thing that any script adds is likely to be on every page."""
        if len(self._added) > _REMEMBERED:
            self._added.clear()
        known = len(self._added)
        self._added.update(map(hash, added))
        return len(self._added) > known > 0

    def _affords(self, template: Template, least_share: float = 0.0) -> bool:
        budget = _FREE_SAMPLES + self._pages / _PAGES_PER_SAMPLE
        return (
            self._has_bonus(template)
            or self._spent < max(self._share(template), least_share) * budget
        )

    def _has_bonus(self, template: Template) -> bool:
        return self._bonus[template.layout] > 0 and not self._stats_of(template).sampled_at

    def _share(self, template: Template) -> float:
        if not self._layouts[template.layout]:
            return _FOR_A_NEW_LAYOUT
        return _FOR_A_KNOWN_TEMPLATE if self._stats_of(template).sampled_at else _FOR_A_NEW_TEMPLATE

    def _charge(self, template: Template, stats: _Stats) -> None:
        if self._has_bonus(template):
            self._bonus[template.layout] -= 1
        else:
            self._spent += 1
        stats.sampled_at = max(1, stats.pages)
        if len(self._layouts) > _REMEMBERED:
            self._layouts.clear()
            self._bonus.clear()
        self._layouts[template.layout] += 1

    def _stats_of(self, template: Template) -> _Stats:
        stats = self._stats[template] = self._stats.pop(template, _Stats())
        if len(self._stats) > _REMEMBERED:
            del self._stats[next(iter(self._stats))]
        return stats


def _is_content(added: Collection[str], was_thin: bool) -> bool:
    words = sum(len(run.split()) for run in added if not _CONSENT.search(run) and "://" not in run)
    return words >= _PROSE_WORDS or (was_thin and words > 1)
