"""What a store must do. tests/ledger/test_contract.py holds SQLite and Redis to it.

Every write is an upsert and may be repeated. Writes become durable in the order in which they
were awaited, so a URL that is committed after its links were enqueued never outlives them.
"""

from collections.abc import AsyncIterator, Collection, Iterator, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from sitecrawler.ledger.records import Content, Entry, Outcome, Tally

Notes = dict[str, Any]


class Records(Protocol):
    async def enqueue(self, entries: Sequence[Entry]) -> None:
        """Add URLs. One already known only gains by it.

        It becomes linked if the new entry is. If it has not been fetched, it takes a smaller depth
        with its referrer, and is replaced by an entry with a lower penalty. One that is `not_html`
        is replaced by an entry that the spider has asked for. One that is `OPEN_TO_LISTING`
        takes the penalty of a queued entry that is `LISTED`, and keeps it while it stays so.
        """

    async def lease(self, source: Outcome, count: int, max_rank: int | None = None) -> list[Entry]:
        """Take `QUEUED` or `UNREAD` entries by rank, or `WAITING` ones that are due.

        A lease that its holder has abandoned is due.
        """

    async def count_against_cap(self, entries: Sequence[Entry], cap: int) -> int:
        """How many of these, from the front, the cap has room for. 0 is no cap."""

    async def adopt(self, entry: Entry, *, force: bool = False) -> Entry | None:
        """Store a redirect's leased target and return None, or the entry that stands in the way.

        An unknown or unfetched URL is free, and with `force` so is any but one read or leased.
        """

    async def commit(self, entry: Entry, content: Content | None = None) -> bool:
        """Write back a leased entry. False, and no change, if it is already committed.

        The content takes the place of any that it had while it was undecided. One that is to
        be fetched again gives that up for an empty one.
        """

    async def content(self, entry_id: str) -> Content | None: ...

    async def amend(self, entry_id: str, links: bytes) -> None:
        """Replace the links of an entry that has some."""

    def entries(self) -> AsyncIterator[list[Entry]]:
        """All of them, in batches. Those that are added on the way may be among them."""

    async def revise(self, entries: Sequence[Entry], expected: Outcome) -> int:
        """Rewrite those entries whose stored outcome is `expected`, and count them.

        One that is pending again loses its content, unless it was undecided or a variant. So does
        one that was read and is now skipped.
        """

    async def claim(self, digest: str, entry_id: str) -> str:
        """The id of the first entry to have claimed this digest."""

    async def get(self, entry_id: str) -> Entry | None: ...

    def peek(self, entry_id: str) -> Entry | None:
        """`get` for Scrapy's dupefilter, which cannot await. None too if the store is away."""

    def in_group(self, group: str) -> AsyncIterator[list[Entry]]:
        """The entries of a group, in batches. They may be revised on the way."""

    async def tally(self) -> list[Tally]:
        """Counts of entries. If they show none leased, that held at one moment for all."""


class Journal(Protocol):
    async def note(self, name: str, value: Any) -> None: ...

    async def notes(self) -> Notes: ...

    async def add_update(self, update: bytes) -> None:
        """Append to what the trap learner has learned."""

    async def catch_up(self) -> tuple[bytes | None, list[bytes]]:
        """A snapshot to start again from, if needed, and others' updates not yet returned."""

    async def checkpoint(self, snapshot: bytes) -> None:
        """Replace the updates that have been added or returned by their sum."""


class Permit(NamedTuple):
    wait: float  # 0 if granted
    host_is_down: bool


class Fleet(Protocol):
    """Politeness among workers."""

    @property
    def trouble(self) -> str:
        """Why the shared state is out of reach, if it is."""

    def stop_waiting(self) -> None:
        """The user has interrupted, so shared state that is out of reach is given up soon."""

    async def permit(
        self, site: str, origin: str, ticket: str, spacing: float, crawl_delay: float, probe: bool
    ) -> Permit:
        """Ask to open one request. While the origin is down, only probes may, one at a time."""

    async def release(self, site: str, ticket: str) -> None: ...

    async def pause(self, site: str, seconds: float) -> None: ...

    async def report(self, origin: str, cooldown: float | None) -> None:
        """The origin is down and may be probed after the cool-down, or (None) is up."""


class Ledger(Records, Journal, Protocol):
    name: str  # what the reading commands take as CRAWL
    fleet: Fleet | None

    @property
    def epoch(self) -> int:
        """Changes when recent writes may have been lost, as in a restart of Redis."""

    async def flush(self) -> None:
        """Make writes durable and keep leases alive. Called several times a second."""

    async def close(self) -> None: ...


class Archive(Protocol):
    """A crawl as the reading commands see it, finished or running. Everything streams."""

    name: str

    def notes(self) -> Notes: ...

    def tally(self) -> list[Tally]: ...

    def entry(self, entry_id: str) -> Entry | None: ...

    def links(self, entry_id: str) -> bytes:
        """An answer's, as packed. Empty if it has none."""

    def content(self, entry_id: str) -> Content:
        """All that is kept of an answer. Empty if nothing is."""

    def entries(self, outcomes: Collection[Outcome] | None = None) -> Iterator[Entry]: ...

    def in_group(self, group: str, limit: int) -> list[Entry]: ...

    def stored(self, *parts: Literal["item", "links", "html"]) -> Iterator[tuple[str, Content]]:
        """Each answer's id, with the parts asked for."""

    def workers(self) -> Mapping[str, str]:
        """The processes at work now, each with a word on what it is doing."""

    def close(self) -> None: ...
