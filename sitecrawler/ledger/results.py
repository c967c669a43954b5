"""What a stage concludes about a URL. It takes effect only when the frontier commits it."""

from dataclasses import dataclass

from sitecrawler.ledger.reasons import Reason


@dataclass(frozen=True)
class Result:
    reason: Reason = Reason.NONE
    group: str = ""  # see `Entry.group`


class Leased(Result):
    """This worker fetches it next, as a redirect's target or under another spelling."""


class Deferred(Result):
    """It waits in the queue, at its rank."""


@dataclass(frozen=True)
class Retry(Result):
    """It has been counted against the cap, and is due again after the delay."""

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
    """A spider's own request, whose answer went to its callback."""


class Checked(Result):
    """It answered a check, or led to another URL."""


class Unverified(Result):
    """A check could not tell whether it works for visitors."""


class Listed(Result):
    """A sitemap, whose URLs are now in the ledger."""


class Unqueued(Result):
    """A sitemap that was read early. Its URLs are stored, and wait until the queue needs them."""


class Duplicate(Result):
    """A page whose content another has."""


class Redirected(Result):
    """It leads to another URL, which has a record of its own."""


class Broken(Result):
    """It failed, and would again."""


class Blocked(Result):
    """Its answer proved to be a wall's or a limiter's. It keeps its outcome."""


class Withdrawn(Result):
    """A resume drops its stored answer, which may have been a wall's."""


class Dead(Result):
    """It failed every attempt, but might work another day."""


class Skipped(Result):
    """It was left out, and nothing is wrong with it."""
