"""The lines of `status` that name the busiest patterns."""

from collections.abc import Sequence

from sitecrawler.features.patterns.busiest import Share, busiest
from sitecrawler.features.patterns.sample import SIZE, sample_in
from sitecrawler.output.reporter import Reporter
from sitecrawler.utils.spelling import spelt

_SHOWN = 5


class PatternsReporter(Reporter):
    """Gives `status` the patterns with the largest shares of the crawl's sample."""

    def status(self) -> list[str]:
        urls = sample_in(self.notes)
        whole = f"the URLs requested{f', in a sample of {SIZE:,}' * (len(urls) == SIZE)}"
        return labelled(busiest(urls, _SHOWN), whole)


def labelled(shares: Sequence[Share], whole: str) -> list[str]:
    heading = spelt(f"Patterns: by share of {whole}. To leave one out, give it to -a exclude")
    lines = (f"{each.share:13.0%} {each.quoted}" for each in shares)
    return [heading, *lines] if shares else []
