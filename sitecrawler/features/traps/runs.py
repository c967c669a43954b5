"""Fingerprints a page's runs of text. That needs nothing learned, so the pool can do it."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.masking import Masker
from sitecrawler.features.traps.memory import fingerprint, fingerprints
from sitecrawler.features.traps.shapes import shape_of
from sitecrawler.page.job import ParsedPage
from sitecrawler.utils.urls import is_http

RUNS = "runs"  # the name of the page task


class MaskedRun(NamedTuple):
    """A run of text without its dates, hashes and echoes of the URL."""

    text: str  # empty if nothing is left of it
    item: int
    words: int
    shingles: list[int]  # one from each word on, if it is long enough to be prose
    has_numbers: bool


class Runs:
    """A page's distinct runs of text, with their fingerprints. Each is masked on first use."""

    def __init__(self, blocks: Sequence[str], mask: Masker) -> None:
        self.source, self.mask = blocks, mask
        self.blocks = list(dict.fromkeys(blocks))[: tuning.MOST_BLOCKS]
        self.items = fingerprints(self.blocks)
        self.sizes = [block.count(" ") + 1 for block in self.blocks]
        self._masked: dict[str, MaskedRun] = {}

    def masked(self, block: str) -> MaskedRun:
        if made := self._masked.get(block):
            return made
        words = self.mask(block[: 10 * tuning.MOST_WORDS])[: tuning.MOST_WORDS]
        text, shingles = " ".join(words), []
        if len(words) >= tuning.PROSE_WORDS:
            shifted = [words[start:] for start in range(tuning.SHINGLE_WORDS)]
            shingles = fingerprints(map(" ".join, zip(*shifted, strict=False)))
        has_numbers = not all(map(str.isalpha, words))
        made = MaskedRun(text, fingerprint("masked " + text), len(words), shingles, has_numbers)
        self._masked[block] = made
        return made


def runs_of(page: ParsedPage) -> Runs:
    """Return a page's runs as the learner will most likely want them. It is a page task."""
    job, document = page.job, page.document
    is_dated = is_http(job.url) and shape_of(job.url).date is not None
    runs, words = Runs(document.blocks, Masker(job.url, document.title, is_dated=is_dated)), 0
    for block in runs.blocks:  # the learner masks only until a page is plainly new
        words += runs.masked(block).words
        if words > 1.5 * tuning.PLAINLY_NEW_WORDS:
            break
    return runs
