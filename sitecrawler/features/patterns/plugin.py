"""Keeps the latest requests for the live line, and the sample for `status`."""

import time
from collections import deque
from itertools import islice

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.patterns.busiest import Share, busiest
from sitecrawler.features.patterns.report import labelled
from sitecrawler.features.patterns.sample import LONGEST_URL, Sample, sample_in
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import PATTERN_REASONS
from sitecrawler.ledger.records import Entry, Purpose
from sitecrawler.utils.errors import ExitCode

_LATEST = 500
_FEW = 50  # URLs. Among so few the shares still change quickly, and they cost little to look at
_SHOWN = 3
_SECONDS = 5.0  # between two choices of the patterns, and at most before the sample is saved
_UNSAVED_SHARE = 0.25  # of the sample, at which it is saved sooner


class PatternsPlugin(Plugin):
    """Sees each request for a page, and tells the progress display which patterns take them."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._latest: deque[str] = deque(maxlen=_LATEST)
        self._sample = Sample()
        self._others: list[str] = []  # the sample of earlier runs and other workers
        self._lines: list[str] = []
        self._chosen_at = self._saved_at = 0.0

    async def open(self, notes: Notes) -> None:
        self._others = sample_in(notes)
        self._sample.trim(self._others)
        refusals = ((url, self.crawl.gate.refusal(url)) for url in self._others[:_LATEST])
        self._latest.extend(url for url, refusal in refusals if refusal not in PATTERN_REASONS)

    async def before_fetch(self, entry: Entry) -> bool:
        if entry.purpose is Purpose.PAGE or entry.purpose is Purpose.REQUEST:
            self._latest.append(url := entry.url[:LONGEST_URL])
            self._sample.add(url)
        return False

    async def sync(self) -> None:
        sample, ledger = self._sample, self.crawl.ledger
        is_due = self.crawl.closer.ending or time.time() >= self._saved_at + _SECONDS
        if sample.unsaved > (0 if is_due else _UNSAVED_SHARE * len(sample.urls)):
            if ledger.fleet:
                self._others = sample_in(await ledger.notes())
            sample.trim(self._others)
            saved = sample.unsaved
            await ledger.note(sample.note_name, "\n".join(sample.urls))
            sample.unsaved -= saved  # only now, since the run's end may cancel the write
            self._saved_at = time.time()

    def progress_lines(self) -> list[str]:
        if len(self._latest) < _FEW or time.time() >= self._chosen_at + _SECONDS:
            shares = self._busiest()
            self._lines = [f"{each.share:.0%} of requests match {each.quoted}" for each in shares]
            self._chosen_at = time.time()
        return self._lines

    def summary(self) -> list[str]:
        """Repeat the live line's patterns after a run that was stopped, as that line is gone."""
        ending = self.crawl.closer.ending
        is_stopped = ending and ending.code is ExitCode.UNFINISHED
        return labelled(self._busiest(), "the latest requests") if is_stopped else []

    def _busiest(self) -> list[Share]:
        earlier = [*self._others[:_FEW], *islice(self._sample.urls, _FEW)]
        return busiest(self._latest, _SHOWN, earlier)
