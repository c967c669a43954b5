"""Says whether the new site is safe to launch, and what `--fail-on` makes of a comparison."""

from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from itertools import islice

from sitecrawler.config.options import some_of
from sitecrawler.features.diff.changes import Change
from sitecrawler.features.diff.seo.comparison import Comparison
from sitecrawler.features.diff.seo.deltas import Changed
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.features.diff.seo.robots import robots_files
from sitecrawler.features.diff.table import difference_of
from sitecrawler.output.status import status_of
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.errors import ExitCode, RefusedError
from sitecrawler.utils.text import counted, shortened

_MOST_LISTED = 20
_LONGEST_SHOWN = 120
# The words that `--fail-on` of a crawl takes mean the same here.
_ALIASES = {"broken": "error", "any": "notice"}
_NAMES = (
    *Severity,
    *_ALIASES,
    "incomplete",
    *(each for each in Change if each is not Change.UNCHANGED),
    *dict.fromkeys(each.what for each in Kind if each.what),
)


def read_fail_on(texts: Sequence[str]) -> set[str]:
    """Return the names on which to fail. A severity takes in those that are worse."""
    try:
        names = {_ALIASES.get(name, name) for text in texts for name in some_of(*_NAMES)(text)}
    except ValueError as error:
        raise RefusedError(f"--fail-on {error}") from None
    if texts and not names and "none" not in map(str.lower, texts):
        raise RefusedError("--fail-on is empty. Give it a value, such as error.")
    ranks = [rank for rank, each in enumerate(Severity, 1) if each in names]
    return names | set(list(Severity)[: max(ranks, default=0)])


class Verdict:
    """The counts of a comparison's rows, and what it could not compare."""

    def __init__(self, comparison: Comparison, fail_on: Collection[str]) -> None:
        self._comparison, self._fail_on = comparison, fail_on
        self.severities = Counter[Severity]()
        self._failing = 0
        for each in comparison:
            self.severities[each.severity] += 1
            self._failing += self._fails(each)
        self.gaps = list(self._gaps())  # whole sentences. With any, the launch is not signed off.
        self.caveats = list(self._caveats())

    @property
    def headline(self) -> str:
        if self.severities[Severity.ERROR]:
            return f"The new site is not safe to launch: {self._sizes}."
        if self.gaps:
            return f"The crawls do not show whether the new site is safe to launch: {self._sizes}."
        return f"No error was found: {self._sizes}."

    @property
    def changes(self) -> str:
        counts = self._comparison.counts
        return ", ".join(f"{counts[each]:,} {each}" for each in Change if counts[each]) or "no page"

    @property
    def exit_code(self) -> ExitCode:
        if self._failing:
            return ExitCode.FINDINGS
        return ExitCode.UNREAD if self._fail_on and self.gaps else ExitCode.OK

    def lines(self) -> Iterator[str]:
        """Yield the verdict for a terminal, with the worst rows and those on every page."""
        comparison = self._comparison
        yield self.headline
        worst = (
            each for each in comparison if each.severity is not Severity.NOTICE or self._fails(each)
        )
        listed = list(islice(worst, _MOST_LISTED))
        rest = [each for each in comparison.sitewide if each not in listed]
        yield from (f"  {each.severity:<8}{_in_words(each)}" for each in listed + rest)
        if more := sum(1 for _ in worst):
            yield f"  and {more:,} more"
        yield from (f"Passed over as noise: {_in_words(each)}" for each in comparison.noise)
        yield from (f"Warning: {each}" for each in self.gaps + self.caveats)

    @property
    def _sizes(self) -> str:
        sizes = (counted(self.severities[each], each) for each in Severity if self.severities[each])
        return ", ".join(sizes) or "no difference"

    def _fails(self, changed: Changed) -> bool:
        page, deltas, _ = changed
        names = {page.change, changed.severity, *page.what, *(each.kind.what for each in deltas)}
        return not names.isdisjoint(self._fail_on)

    def _gaps(self) -> Iterator[str]:
        comparison = self._comparison
        if unchecked := comparison.counts[Change.UNCHECKED]:
            yield f"The new crawl could not tell what became of {counted(unchecked, 'URL')}."
        if moved := comparison.unasked:
            yield f"The new crawl did not try the old address of {counted(moved, 'moved page')}."
        if not status_of(comparison.old.archive).verdict.is_complete:
            yield "The old crawl is not complete, so it may lack pages that the new site has lost."
        if pages := comparison.without_html:
            yield f"The HTML of {counted(pages, 'page')} was not stored, and so not compared."

    def _caveats(self) -> Iterator[str]:
        for name, crawl in (("old", self._comparison.old), ("new", self._comparison.new)):
            if crawl.home not in robots_files(crawl):
                yield f"The {name} crawl has not stored robots.txt, so that was not compared."
            if KEEPS_HEADERS not in crawl.notes:
                yield f"An earlier release began the {name} crawl, and kept no X-Robots-Tag."


def _in_words(changed: Changed) -> str:
    """Return a row's URL with its worst deltas, on one line."""
    page = changed.page
    worst = [each for each in changed.deltas if each.kind.severity is changed.severity]
    if all(each.kind.what for each in worst):
        page = page.without_difference()
    what, before, after = difference_of(page, worst)
    texts = (repr(shortened(text, _LONGEST_SHOWN)) for text in (before, after))
    told = f"{', '.join(what)}: {' to '.join(texts)}" if what else page.change
    return "; ".join(filter(None, [f"{page.url} {told}", page.detail]))
