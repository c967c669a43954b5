"""The ledger's records: one `Entry` for each URL, with its `Facts`. Both stores keep plain data."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, NotRequired, TypedDict, cast

from sitecrawler.ledger.link_context import LinkContext, penalty_of
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.redirects import Hop
from sitecrawler.utils.url_keys import request_id, sitemap_id, spelling_id, url_id
from sitecrawler.utils.urls import parse_url

# The penalty of a URL that is skipped only for how it was found or spelt: any other way is better.
ANY_OTHER_WAY = 1_000_000
# The penalty of a page which the spider asked for, so that its request replaces a mere link.
ASKED_FOR = -1

# The highest penalty of a URL that the site lists. A listing counts until the page has its verdict.
LISTED = 1

# The statuses by which a site refuses a URL that it has, those of well-known firewalls among them.
REFUSALS = (401, 402, 403, 406, 418, 420, 444, 451, 509, 999)

# The names of groups. A trap's group begins with / or ?, and a reason may name a group too.
BLOCKED = "blocked"  # refused because of the crawler, where REFUSED are closed to everyone
DEAD_LETTERS = "dead"
GUESSED_SITEMAPS = "guessed sitemaps"  # those that redirect, which is no finding about the site
JOINED_CHAINS = "joined"
REFUSED = "refused"
UNDECIDED = "undecided"
RECHECK = "recheck"
VARIANTS = "variants"

_NAMES_A_LISTING = re.compile(r"sitemap|\.xml(?:\.gz)?$|\b(?:feed|rss|atom)/?$", re.IGNORECASE)


class Purpose(StrEnum):
    """What a URL is fetched for. One URL may have a record for each."""

    PAGE = "page"
    SITEMAP = "sitemap"
    REQUEST = "request"  # a spider's own, for a callback or with a method or body of its own
    PROBE = "probe"  # made up by the trap learner, to see whether a family of URLs ends
    CHECK = "check"  # only to see that it works


class Outcome(StrEnum):
    """A URL's state. `lifecycle.py` has the moves between them."""

    QUEUED = "queued"
    UNREAD = "unread"  # a sitemap that the queue has not needed yet
    WAITING = "waiting"  # for its next attempt
    LEASED = "leased"
    UNDECIDED = "undecided"  # fetched, and its items wait for the verdict: page or variant
    PAGE = "page"
    VARIANT = "variant"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    BROKEN = "broken"
    DEAD = "dead"
    SKIPPED = "skipped"
    SITEMAP = "sitemap"
    CALLBACK = "callback"
    PROBE = "probe"
    CHECKED = "checked"
    UNVERIFIED = "unverified"


PENDING = frozenset({Outcome.QUEUED, Outcome.UNREAD, Outcome.WAITING, Outcome.LEASED})
# The states of a URL that has given a page.
READ = frozenset({Outcome.UNDECIDED, Outcome.PAGE, Outcome.VARIANT, Outcome.DUPLICATE})
# The states in which it still matters that the site lists a URL which has had its turn.
OPEN_TO_LISTING = frozenset({Outcome.WAITING, Outcome.LEASED, Outcome.UNDECIDED, Outcome.VARIANT})


class Attempt(TypedDict):
    """One failed request for a URL."""

    at: float
    error: str
    limited: NotRequired[bool]  # it was refused for the crawl's pace


class Facts(TypedDict, total=False):
    """What is known of a URL besides its state. Each feature adds keys, in its `facts.py`."""

    # How it was found.
    start: bool
    line: int  # of the URL list that names it
    given: bool  # the user listed it, the start of its chain, or its sitemap index
    as_guest: bool  # it may be an action, so it is sent no cookie or credential
    may_act: bool  # its link's structure suggests an action, but it may be a members' page
    verbatim: bool  # no other spelling stands in for it, or for a hop of its chain
    guessed: bool  # it was read from a script, a menu or a form, which does not make it `linked`
    in_sitemap: bool  # it was first found in a sitemap
    earlier: bool  # nothing led to it, but the crawl that this one refreshes had it
    clue: LinkContext  # what the trap learner knows of the link
    linked_under: str  # the referrer policy of the page that led to it
    site: str  # of a sitemap or a request: the one of several that led to it, if it is not on it
    again: bool  # its chain may fetch hops that are already committed
    request: dict[str, Any]  # Scrapy's Request, but for its URL, as plain data
    fingerprint: str  # of the spider's own request, which all its hops share
    page: str  # the id of the page whose callback began its chain of requests
    # What happened.
    hops: list[Hop]
    attempts: list[Attempt]
    status: int
    codec: str  # of its links' queries, unless it is UTF-8
    headers: dict[str, list[str]]  # those for search engines, such as X-Robots-Tag
    validators: dict[str, str]  # its ETag and Last-Modified, with the headers that a 304 lacks
    response_headers: dict[str, list[str]]  # all but secret ones, if the user's code may read them
    document: int  # its size, if it is a converted document, such as a PDF
    referrer_policy: str  # the policy that it declares for its links
    change: str  # a `Change`, in a refresh
    verdict: list[str]  # in a refresh: its earlier reason, original, family and detail as a variant
    detail: str
    target: str  # the id of the URL that it leads to, or that was fetched in its place
    original: str  # the id of the page that it repeats
    claimants: dict[str, bool]  # the ids that had claimed its content, and if each was set aside
    similarity: float
    seconds: float  # its download's latency
    at: float  # when it was fetched
    noindex: bool
    soft_404: bool  # its page or its redirect is what the site gives for a URL that cannot exist
    boilerplate: list[int]  # the keys of the site's boilerplate that its content is without
    fruitful: bool  # the trap learner found it useful
    family: str  # of a variant: the pattern of its trap, or of the URLs like it
    was_variant: bool  # it was a variant, and is being made a row
    cookies_of: list[str]  # the URLs whose cookies it is tried with, though they are put aside
    gated: str  # what it gave without them: a "refusal" or a "stand-in"
    doubted: int  # how often it was requested again, in doubt of a soft outage
    last_try: bool  # it was a dead letter, and has had one more attempt
    fetched_twice: bool  # it was fetched again, to see what changes by itself
    rendered: str  # the `Why` for which it was rendered
    reparse: bool  # while due for release: a plug-in wants its page parsed again
    sound: bool  # while held: it is not in doubt, and will be a row
    certain: bool  # while held: it has claimed its content, and only that may still change
    remark: str  # the reason that it is to be stored with
    held: str  # while its items are held: the hash by which they would claim their content
    wall: str  # the reason, if a challenge or a sign-in form came with its error
    asked_at: float  # when it was first requested
    run: str  # in a shared crawl: the id of the worker's run whose feed got its items
    # Of a check.
    use: str  # the `Kind` of the first reference to it
    need: int  # its `Need`


@dataclass(slots=True)
class Entry:
    """A URL's record in the ledger."""

    id: str
    url: str
    outcome: Outcome = Outcome.QUEUED
    reason: Reason = Reason.NONE
    # Entries that may deserve another look are reviewed by group: a trap's, or a reason's.
    group: str = ""
    depth: int = 0
    referrer: str = ""
    rank: int = 0
    # How weak the best link to it is. Until it is fetched, one with a lower penalty replaces it.
    penalty: int = 0
    due: float = 0.0  # for a waiting entry: seconds from now when it is written
    linked: bool = False
    counted: bool = False  # against max_pages
    facts: Facts = field(default_factory=Facts)
    purpose: Purpose = Purpose.PAGE

    @property
    def is_start(self) -> bool:
        return self.facts.get("start", False)

    @property
    def is_page(self) -> bool:
        """Whether it is a row, or is certain to become one."""
        return self.outcome is Outcome.PAGE or {"held", "certain"} <= self.facts.keys()

    @property
    def link_context(self) -> LinkContext:
        """What was known of the link to it. Empty if the site has since listed the URL."""
        context = self.facts.get("clue", {})
        may_be_listed = context and self.penalty <= LISTED and self.outcome in OPEN_TO_LISTING
        return {} if may_be_listed and self.penalty < penalty_of(context) else context

    @property
    def is_linked_or_guessed(self) -> bool:
        return self.linked or "guessed" in self.facts

    @property
    def is_named(self) -> bool:
        """Whether a page, a sitemap or the user's list leads to it, and not only a redirect."""
        is_guessed = "guessed" in self.facts and "hops" not in self.facts
        return self.linked or is_guessed or "in_sitemap" in self.facts or "line" in self.facts

    @property
    def may_list_urls(self) -> bool:
        """Whether the user may have given it as a sitemap or a feed."""
        is_listed = self.purpose is Purpose.PAGE and "given" in self.facts
        return self.is_start or (is_listed and bool(_NAMES_A_LISTING.search(self.url)))

    @property
    def is_guess(self) -> bool:
        """Whether it is a sitemap that nothing names, which is not broken if it is missing."""
        return self.purpose is Purpose.SITEMAP and not self.referrer

    @property
    def is_only_guessed(self) -> bool:
        """Whether its URL was read from a control, and no link leads to it. A postback is sure."""
        return "guessed" in self.facts and not self.linked and self.method == "GET"

    @property
    def first_url(self) -> str:
        """The URL at which its chain of redirects began."""
        return next((hop["url"] for hop in self.facts.get("hops", ())), self.url)

    @property
    def is_long_shot(self) -> bool:
        """Whether it is a guessed sitemap at a rare place, where an error is to be expected."""
        usual = ("sitemap.xml", "robots.txt")
        return self.is_guess and parse_url(self.first_url).after_host not in usual

    @property
    def is_unfetched(self) -> bool:
        is_provisional = self.outcome is Outcome.SKIPPED and self.penalty > 0
        return is_provisional or self.outcome is Outcome.QUEUED

    @property
    def callback(self) -> str:
        """The name of its callback, if the spider has requested it."""
        return self.facts["request"].get("callback", "") if "request" in self.facts else ""

    @property
    def method(self) -> str:
        return self.facts["request"].get("method", "GET") if "request" in self.facts else "GET"

    @property
    def meta(self) -> dict[str, Any]:
        """The stored meta of the spider's request for it."""
        return self.facts["request"].get("meta", {}) if "request" in self.facts else {}

    @property
    def owner(self) -> str:
        """The id under which its items claim their content."""
        return self.facts.get("page", self.id) if self.purpose is Purpose.REQUEST else self.id

    @property
    def is_blocked(self) -> bool:
        """Whether the page was refused because of the crawler, and not to every visitor."""
        is_page = self.purpose is Purpose.PAGE and "as_guest" not in self.facts
        return is_page and self.facts.get("wall") == Reason.BLOCKED

    def copy_facts(self, other: "Entry", names: Iterable[str]) -> None:
        """Take those of the named facts that the other entry has."""
        self.facts |= cast(
            Facts, {name: each for name, each in other.facts.items() if name in names}
        )

    def forget(self, *names: str) -> None:
        """Remove those of the named facts that it has."""
        for name in names:
            self.facts.pop(name, None)  # type: ignore[misc]

    def id_of(self, url: str) -> str:
        """Return the id that another URL has when it is fetched for the same purpose."""
        if self.purpose is Purpose.REQUEST:
            return request_id(self.facts["fingerprint"], url)
        if "verbatim" in self.facts:
            return spelling_id(url)
        if self.purpose is not Purpose.SITEMAP:
            return url_id(url)
        return sitemap_id(url, self.facts.get("site", ""))

    def improves_on(self, known: "Entry") -> bool:
        """Whether queueing this entry would change the known one."""
        if known.reason is Reason.NOT_HTML and self.penalty == ASKED_FOR:
            return True  # a link's body is not read, but the spider wants it
        is_better = self.penalty < known.penalty or self.depth < known.depth
        is_listed = self.outcome is Outcome.QUEUED and 0 <= self.penalty <= LISTED
        if known.outcome in OPEN_TO_LISTING and is_listed and self.penalty < known.penalty:
            return True
        return self.linked > known.linked or (known.is_unfetched and is_better)


class Link(NamedTuple):
    """A link of a page, with the id of its target's record."""

    id: str
    url: str
    text: str
    is_guess: bool = False  # it was read from a script, a menu or a form


class Content(NamedTuple):
    """What is stored of a response, packed. A duplicate keeps no item."""

    item: bytes = b""
    links: bytes = b""
    html: bytes = b""


class Tally(NamedTuple):
    """The number of URLs that have one outcome, reason and group."""

    outcome: str
    reason: str
    group: str
    urls: int


def total(tallies: Sequence[Tally], *outcomes: str) -> int:
    return sum(tally.urls for tally in tallies if tally.outcome in outcomes)
