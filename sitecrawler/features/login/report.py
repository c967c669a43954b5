"""Says where a signed-in crawl may have lacked its session."""

from collections.abc import Iterator

from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import MOST_NAMED, Reporter

# These are the names of the feature's notes.
ENDS_THE_SESSION = "ends the session "  # the URL follows this prefix
UNSURE = "unsure"  # a URL that asked to sign in, when no page could confirm the session
GUESTS_PAGES = "a guest's pages"  # whether the pages offer to sign in, and never to sign out


class LoginReporter(Reporter):
    """The reporter that names logout URLs, and warns if no page confirmed the session."""

    def faults(self, counts: Counts, has_finished: bool) -> Iterator[str]:
        if has_finished and self.notes.get(UNSURE) and counts.reasons[Reason.SIGN_IN]:
            yield "some URLs asked to sign in, and no page showed that the crawl had signed in"

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        urls = [
            name.removeprefix(ENDS_THE_SESSION)
            for name, value in self.notes.items()
            if value and name.startswith(ENDS_THE_SESSION)
        ]
        for url in urls[:MOST_NAMED]:
            yield f"Requesting {url} ended the session, so it was skipped."
        if self.notes.get(GUESTS_PAGES):
            yield (
                "The pages offer to sign in, and none offers to sign out. The crawl may have got "
                "only what a guest gets."
            )
