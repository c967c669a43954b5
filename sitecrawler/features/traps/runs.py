"""Fingerprints a page's runs of text. That needs nothing learned, so the pool can do it."""

import time
from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.masking import Masker
from sitecrawler.features.traps.memory import fingerprint, fingerprints, shingle_fingerprints
from sitecrawler.features.traps.shapes import shape_of
from sitecrawler.page.clocks import without_clocks
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.nodes import link_text
from sitecrawler.page.places import leaves_the_page
from sitecrawler.utils.urls import is_http

RUNS, FURTHER_LABELS = "runs", "further labels"  # the names of the page tasks
_SECONDS_OF_A_FETCH = 5


class MaskedRun(NamedTuple):
    """A run of text without its dates, hashes and echoes of the URL."""

    text: str  # empty if nothing is left of it
    item: int
    words: int
    shingles: list[int]  # one from each word on, if it is long enough to be prose
    has_numbers: bool


class Runs:
    """A page's distinct runs of text, with their fingerprints. Each is masked on first use."""

    def __init__(self, blocks: list[str], mask: Masker) -> None:
        self.source, self.mask = blocks, mask
        self.blocks = list(dict.fromkeys(blocks))[: tuning.MOST_BLOCKS]
        self.items = fingerprints(self.blocks)
        self.sizes = [block.count(" ") + 1 for block in self.blocks]
        self._masked: dict[str, MaskedRun] = {}

    def masked(self, block: str) -> MaskedRun:
        if made := self._masked.get(block):
            return made
        words = self.mask(block[: 10 * tuning.MOST_WORDS])[: tuning.MOST_WORDS]
        text = " ".join(words)
        shingles = shingle_fingerprints(text) if len(words) >= tuning.PROSE_WORDS else []
        has_numbers = not all(map(str.isalpha, words))
        made = MaskedRun(text, fingerprint("masked " + text), len(words), shingles, has_numbers)
        self._masked[block] = made
        return made


class PreparedRuns(NamedTuple):
    """The runs of a page's blocks, without the clocks that showed the time of parsing."""

    blocks: list[str]
    at: float
    runs: Runs

    def fits(self, blocks: list[str], fetched_at: float) -> bool:
        return blocks is self.blocks and abs(fetched_at - self.at) < _SECONDS_OF_A_FETCH


def runs_of(page: ParsedPage) -> PreparedRuns:
    """Return a page's runs as the learner will most likely want them. It is a page task."""
    job, document, now = page.job, page.document, time.time()
    is_dated = is_http(job.url) and shape_of(job.url).date is not None
    mask = Masker(job.url, document.title, is_dated=is_dated)
    runs, words = Runs(without_clocks(document.blocks, now), mask), 0
    for block in runs.blocks:  # the learner masks only until a page is plainly new
        words += runs.masked(block).words
        if words > 1.5 * tuning.PLAINLY_NEW_WORDS:
            break
    return PreparedRuns(document.blocks, now, runs)


def further_labels_of(page: ParsedPage) -> list[str]:
    """Return the link texts that a `Document` lacks, as it keeps only the first for each URL.

    It is a page task, and works only on a stored page, since only a proof needs them.
    """
    if not page.job.was_parsed:
        return []
    nodes = page.tree.written().css("a[href]")
    labels = {link_text(each) for each in nodes if leaves_the_page(each.attrs.get("href") or "")}
    return sorted(labels - {"", *page.document.links.values()})
