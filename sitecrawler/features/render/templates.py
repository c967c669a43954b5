"""Learns from samples which page templates need a browser.

A template is a layout (a page's scripts and the empty elements that they might fill) together with
a URL family. A sample is a page that is rendered to see what its scripts add.

A template starts unknown. If its first sample added anything, it is presumed to need a browser, and
its next page is sampled too. It is proven, for good, once two samples differ in what was added, or
once one sample is decisive. What is added to two samples alike, such as a banner or a menu, is
boilerplate, and is ignored from then on. But it is proof if it is long prose or all that a thin
page has.

Samples that prove nothing are paid from a budget, which grows with the crawl. The less is known of
a template, the larger the share of the budget that it may use. A template is sampled again as its
pages multiply, and once more at the end. A start page, a presumed template and a page with an
unseen script, button or data attribute are sampled whatever the budget. A first sample that finds
something new earns bonus samples for other templates with the same layout.
"""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from typing import NamedTuple

# The budget is `_FREE_SAMPLES`, plus one sample for each `_PAGES_PER_SAMPLE` pages.
_FREE_SAMPLES = 26
_PAGES_PER_SAMPLE = 60
_BONUS_SAMPLES = 5
# The share of the budget up to which a sample is taken. Some is kept for the end, when the largest
# templates are known.
_FOR_A_NEW_LAYOUT, _AT_THE_END, _FOR_A_NEW_TEMPLATE, _FOR_A_KNOWN_TEMPLATE = 1.5, 1.0, 0.75, 0.6
# A template is sampled again once its number of pages has grown by this factor.
_GROWTH = 1.5
_PAGES_FOR_A_LAST_SAMPLE = 5
_PROSE_WORDS = 25
_CONSENT = re.compile(r"cookie|consent|privacy", re.IGNORECASE)
_REMEMBERED = 10_000


class Template(NamedTuple):
    """A group of pages that are assumed to be alike in whether they need a browser."""

    layout: str  # a digest of its scripts and of the empty elements that they might fill
    family: str  # of its URL

    def __str__(self) -> str:
        return f"{self.layout} {self.family}"

    @classmethod
    def read(cls, text: str) -> "Template":
        return cls(*text.split(" ", 1))


class Sample(NamedTuple):
    """What rendering one page showed."""

    url: str
    added: frozenset[str]  # runs of text, links, images and requests that the served HTML lacks
    rendered: frozenset[str]  # all runs of text, links and images of the rendered page
    was_thin: bool = False
    is_decisive: bool = False  # it redirects, or a user's selector gives something else


@dataclass
class _Stats:
    """What is known of one template."""

    pages: int = 0
    sampled_at: int = 0  # the value of `pages` at the last sample
    samples: int = 0
    first_url: str = ""
    constant: frozenset[str] = frozenset()  # what the first sample added, until it is proven
    has_last_sample: bool = False


class Sampler:
    """Chooses the pages to render as samples, and tells which templates need a browser."""

    def __init__(self) -> None:
        self.proven: set[Template] = set()
        self._stats: dict[Template, _Stats] = {}
        self._layouts: Counter[str] = Counter()  # samples of each
        self._bonus: Counter[str] = Counter()  # the bonus samples left, by layout
        self._scripts: set[int] = set()  # hashes of the scripts that any sample has run
        self._boilerplate: set[str] = set()
        self._added: set[int] = set()  # hashes of what any sample has added
        self._pages = self._spent = 0

    def needs_browser(self, template: Template) -> bool:
        """Return True if the template is proven, or if its only sample added something."""
        stats = self._stats.get(template)
        return template in self.proven or bool(stats and stats.samples == 1 and stats.constant)

    def knows(self, template: Template) -> bool:
        return template in self._stats and self._stats[template].samples > 0

    def is_in_doubt(self, template: Template) -> bool:
        """Return True if the template's pages should wait for a sample that is in progress."""
        return template not in self.proven and (
            self.needs_browser(template) or not self.knows(template)
        )

    def wants_sample(
        self, template: Template, scripts: Collection[str], is_forced: bool = False
    ) -> bool:
        """Count a page. Return True, and charge the budget, if it is to be a sample."""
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
        """Return the templates to sample once more before their held pages are released."""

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
            # A template with one page is never proven, and a site may have many of those.
            if self._is_new(added):
                self._bonus[template.layout] += _BONUS_SAMPLES
        # A menu may omit the link to the current page.
        differs = added - stats.constant - {stats.first_url}
        differs |= stats.constant - sample.rendered - {sample.url}
        is_confirmed = stats.samples > 1
        if differs or sample.is_decisive or (is_confirmed and _is_content(added, sample.was_thin)):
            self.proven.add(template)
            self._spent -= min(stats.samples, 2)  # refund the samples that proved it
            stats.constant = frozenset()
        elif is_confirmed and len(self._boilerplate) < _REMEMBERED:
            self._boilerplate |= added

    def _is_new(self, added: frozenset[str]) -> bool:
        """Record a sample's additions, and return True if some are new.

        The crawl's first additions do not count, since they are likely to be on every page.
        """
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
