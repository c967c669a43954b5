"""The conclusions that can be reached about a URL. Each takes effect when it is committed."""

from dataclasses import dataclass

from sitecrawler.ledger.reasons import Reason


@dataclass(frozen=True)
class Result:
    """A conclusion about a URL, which `lifecycle.advance` turns into its next state."""

    reason: Reason = Reason.NONE
    group: str = ""  # see `Entry.group`


class Leased(Result):
    """A URL that this worker fetches next, as a redirect's target or under another spelling."""


class Deferred(Result):
    """A URL that goes back to the queue, at its rank."""


@dataclass(frozen=True)
class Retry(Result):
    """A URL that has been counted against the cap, and is due again after the delay."""

    delay: float = 0.0


class Stored(Result):
    """A page of the site."""


class Undecided(Result):
    """A page that may yet turn out to be a variant."""


class Variant(Result):
    """Another view of a page, or a tool page. It is stored, and stays out of the feed."""


class Probed(Result):
    """A URL that the trap learner made up."""


class Answered(Result):
    """A spider's own request, whose response went to its callback."""


class Checked(Result):
    """A URL that passed a link check, or that redirected the check to another URL."""


class Unverified(Result):
    """A URL that may or may not work for visitors, as far as a link check could tell."""


class Listed(Result):
    """A sitemap, whose URLs are now in the ledger."""


class Unqueued(Result):
    """A sitemap that was read early. Its URLs are stored, and wait until the queue needs them."""


class Duplicate(Result):
    """A page with the same content as another."""


class Redirected(Result):
    """A URL that redirects to another, which has a record of its own."""


class Broken(Result):
    """A URL that failed, and would fail again."""


class Blocked(Result):
    """A URL that proved to be blocked or rate-limited. It keeps its outcome."""


class Withdrawn(Result):
    """A URL whose stored response a resume drops, since the URL may have been blocked."""


class Dead(Result):
    """A dead letter: a URL that failed every attempt, but might work another day."""


class Skipped(Result):
    """A URL that was left out, though nothing is wrong with it."""
