"""What a store must do. tests/ledger/test_contract.py holds SQLite and Redis to it.

Every write is an upsert and may be repeated. Writes become durable in the order in which they
were awaited, so a URL that is committed after its links were enqueued never outlives them.
"""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from sitecrawler.ledger.records import Content, Entry, Outcome, Tally

Notes = dict[str, Any]


class Share(NamedTuple):
    """A part of the cap on pages, such as one site's."""

    note: str  # the name of the note that counts the URLs taken from it
    cap: int  # 0 is no cap


class Records(Protocol):
    """The URL records of a running crawl, and the content stored with them."""

    async def enqueue(self, entries: Sequence[Entry]) -> None:
        """Add URLs. A URL that is already known changes only if the new entry improves on it.

        The known entry becomes linked if the new one is. If it has not been fetched, it takes a
        smaller depth with its referrer, and is replaced by an entry with a lower penalty. If it is
        `not_html`, it is replaced by an entry that the spider has asked for. If it is
        `OPEN_TO_LISTING`, it takes the penalty of a queued entry that is `LISTED`, and keeps that
        penalty for as long as it stays in those states.
        """

    async def lease(
        self, source: Outcome, count: int, max_rank: int | None = None, group: str = ""
    ) -> list[Entry]:
        """Take `QUEUED` or `UNREAD` entries by rank, or `WAITING` ones that are due.

        A lease that its holder has abandoned is due. A queued or unread entry that has a group is
        taken only by a call that names the group, and then loses it.
        """

    async def count_against_cap(
        self, entries: Sequence[Entry], cap: int, share: Share | None = None
    ) -> int:
        """Count entries, from the front, while the cap has room. Return how many. 0 is no cap.

        With a `share`, that has to have room too, and they are also counted in its note.
        """

    async def adopt(self, entry: Entry, *, force: bool = False) -> Entry | None:
        """Store a redirect's target as leased. Return None, or the entry that prevents that.

        An unknown or unfetched URL can be adopted. With `force`, so can any that has been neither
        read nor leased.
        """

    async def commit(self, entry: Entry, content: Content | None = None) -> bool:
        """Write back a leased entry. Return False, changing nothing, if it is not leased.

        The content replaces any that the entry had while it was undecided. An entry that is to be
        fetched again passes an empty `Content` to drop what it had.
        """

    async def content(self, entry_id: str) -> Content | None: ...

    async def amend(self, entry_id: str, links: bytes) -> None:
        """Replace the links of an entry that has some."""

    def entries(self) -> AsyncIterator[list[Entry]]:
        """Yield all entries in batches, perhaps with some that are added meanwhile."""

    async def revise(self, entries: Sequence[Entry], expected: Outcome) -> int:
        """Rewrite the entries whose stored outcome is `expected`, and return their number.

        An entry that becomes pending again loses its content, unless it was undecided or a variant.
        So does an entry that was read and becomes skipped.
        """

    async def replace(self, entry: Entry, content: Content) -> None:
        """Rewrite a known entry and all its content at once, whatever its state."""

    async def claim(self, digest: str, entry_id: str) -> str:
        """Claim a content hash, and return the id of the first entry to have claimed it."""

    async def get(self, entry_id: str) -> Entry | None: ...

    def peek(self, entry_id: str) -> Entry | None:
        """Return an entry without awaiting, for Scrapy's dupefilter. None if the store is down."""

    def in_group(self, group: str) -> AsyncIterator[list[Entry]]:
        """Yield the entries of a group in batches. The caller may revise them meanwhile."""

    async def tally(self) -> list[Tally]:
        """Return the counts of entries. If they show none leased, none was at some one moment."""


class Journal(Protocol):
    """The state of a crawl as a whole: named notes, and the trap learner's updates."""

    async def note(self, name: str, value: Any) -> None: ...

    async def notes(self) -> Notes: ...

    async def read_note(self, name: str) -> Any:
        """Return one note, or None. A crawl of many sites has too many to read them all often."""

    async def attach(self, name: str, body: bytes) -> None:
        """Store data that is too large for a note, since the notes are all read at once."""

    async def add_update(self, update: bytes) -> None:
        """Append to what the trap learner has learned."""

    async def catch_up(self) -> tuple[bytes | None, list[bytes]]:
        """Return a snapshot to restart from, if needed, and other workers' new updates."""

    async def checkpoint(self, snapshot: bytes) -> None:
        """Replace the updates that have been added or returned with a snapshot of them."""


class Permit(NamedTuple):
    """The fleet's reply to a worker that wants to send a request."""

    wait: float  # seconds, or 0 if the request may be sent
    host_is_down: bool


class Fleet(Protocol):
    """The rate limits and the circuit breaker that all workers of a crawl share."""

    @property
    def trouble(self) -> str:
        """Why the shared state is unreachable, or "" if it can be reached."""

    def stop_waiting(self) -> None:
        """Give up soon on unreachable shared state, since the user has pressed Ctrl-C."""

    async def permit(
        self, site: str, origin: str, ticket: str, spacing: float, crawl_delay: float, probe: bool
    ) -> Permit:
        """Ask to open one request. While the origin is down, only probes may, one at a time."""

    async def release(self, site: str, ticket: str) -> None: ...

    async def pause(self, site: str, seconds: float) -> None: ...

    async def report(self, origin: str, cooldown: float | None) -> None:
        """Report the origin as down, to be probed after the cool-down, or with None as up."""


class Ledger(Records, Journal, Protocol):
    """A store as a running crawl uses it."""

    name: str  # what the reading commands take as CRAWL
    start_url: str  # the crawl's first, as it is stored
    fleet: Fleet | None

    @property
    def epoch(self) -> int:
        """A number that changes when recent writes may be lost, as in a restart of Redis."""

    async def flush(self) -> None:
        """Make writes durable and keep leases alive. Called several times a second."""

    async def close(self) -> None: ...


class Archive(Protocol):
    """A store as the reading commands use it, during or after a crawl. Everything streams."""

    name: str

    def notes(self) -> Notes: ...

    def attachment(self, name: str) -> bytes:
        """Return what was attached under the name, which may be nothing."""

    def tally(self) -> list[Tally]: ...

    def entry(self, entry_id: str) -> Entry | None: ...

    def links(self, entry_id: str) -> bytes:
        """Return a response's packed links, which are empty if it has none."""

    def content(self, entry_id: str) -> Content:
        """Return all that is stored of a response, which may be nothing."""

    def entries(self, outcomes: Collection[Outcome] | None = None) -> Iterator[Entry]: ...

    def in_group(self, group: str, limit: int) -> list[Entry]: ...

    def stored(self, *parts: Literal["item", "links", "html"]) -> Iterator[tuple[str, Content]]:
        """Yield each stored response's id, with the parts asked for."""

    def workers(self) -> Mapping[str, str]:
        """Return the processes that are running the crawl, each with a short status."""

    def close(self) -> None: ...
