"""Holds responses while their host may be in a soft outage, and probes to find out whether it is.

Each response's visit waits in `decide_on`, keeping its lease, until the host's `HostHistory` (see
held.py) has a decision for it. A host passes through these states:

1. No known-good page. There is nothing to compare with, so every response is accepted. The first
   good page becomes the first known-good page.
2. Holding. Later good pages release the held responses, at no extra request. After each step of the
   dispatcher, `poll` asks the history whether the rest justify a probe.
3. Probing. The pacer sends the host nothing else, and calls `_is_up`, which fetches a known-good
   page. If that is unchanged, the responses are released and the host returns to state 2. A short
   outage may have ended before the probe, so `_review` may first fetch a few suspects again.
4. Down. The known-good page has failed too. The suspects are discarded, and matching errors that
   were accepted shortly before are requeued (see recheck_window.py). The pacer calls `_is_up` until
   a probe succeeds or the host is given up. If the probe that succeeds is of another page, and the
   first page still fails, then only that page's section has gone.

The known-good pages and the notices of past outages are kept in a note for each host, which later
runs and other workers read. When the run ends, held suspects get no decision, so the next run
fetches them again.
"""

import asyncio
import time
from collections.abc import Container
from dataclasses import dataclass, field

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.outages.held import Decision, HeldResponse, HostHistory
from sitecrawler.features.outages.recheck_window import RecheckWindow
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose, total
from sitecrawler.net.breaker import State
from sitecrawler.net.failures import StoppingError
from sitecrawler.net.hosts import Host
from sitecrawler.net.known_good import is_unchanged
from sitecrawler.page.summary import ResponseSummary, is_ban

# Scrapy sends nothing more once the responses being processed come to 5 MB.
_MOST_BYTES = 2_000_000
_SECONDS_BETWEEN_NOTES = 1.0
_ERRORS_PROBED = 3
# The known-good pages of any others are read from their notes when they are needed again.
_HOSTS_IN_MEMORY = 200
_SECONDS_TO_COMMIT = 1.0
_REVOCABLE = (Outcome.BROKEN, Outcome.REDIRECT, Outcome.SKIPPED, Outcome.CHECKED)
KNOWN_GOOD = "landmarks "  # followed by an origin, the name of that host's note


@dataclass
class _HostState:
    """What the detector keeps for one host."""

    host: Host
    history: HostHistory = field(default_factory=HostHistory)
    window: RecheckWindow = field(default_factory=RecheckWindow)
    waiters: dict[HeldResponse, tuple[str, asyncio.Future[None]]] = field(default_factory=dict)
    # The responses that led to the current probes, and the known-good pages that have failed them.
    suspects: list[ResponseSummary] = field(default_factory=list)
    failed_pages: list[ResponseSummary] = field(default_factory=list)
    noted_at: float = 0.0


class OutageDetector:
    """The component that holds responses, and probes a known-good page to decide on them."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._pacer = crawl.pacer
        self._prober = crawl.prober
        self._gate = crawl.gate
        self._states: dict[str, _HostState] = {}  # the latest last
        self._has_forgotten = False
        self._holding: dict[str, _HostState] = {}
        self._sizes: dict[str, int] = {}  # the bytes of each lease's response, by id
        self._is_closed = False

    def restore(self, notes: Notes) -> None:
        for name, value in notes.items():
            if name.startswith(KNOWN_GOOD) and value:
                state = self._state_of(name.removeprefix(KNOWN_GOOD) + "/")
                self._load(state, value, is_from_earlier_run=True)

    def history_of(self, url: str) -> HostHistory:
        return self._state_of(url).history

    def recheck_copies_of(self, page: ResponseSummary) -> None:
        """Have the URLs fetched again whose held responses are copies of this page."""
        state = self._state_of(page.url)
        history = state.history
        history.decide(
            [each for each in history.held if page.is_same(each.summary)], Decision.RECHECK
        )
        self._wake(state)

    async def has_known_good(self, url: str) -> bool:
        """Return whether the URL's host has given a good page to any worker."""
        state = self._state_of(url)
        if not state.history.known_good and (self._ledger.fleet or self._has_forgotten):
            noted = await self._ledger.read_note(KNOWN_GOOD + state.host.origin)
            if noted and not state.history.known_good:
                self._load(state, noted, is_from_earlier_run=False)
        return bool(state.history.known_good)

    async def decide_on(self, entry: Entry, response: HeldResponse) -> Decision:
        """Hold a response until it has a decision. Raise `StoppingError` if the run ends first."""
        state = self._state_of(entry.url)
        history, summary = state.history, response.summary
        is_plain = entry.purpose is Purpose.PAGE and "request" not in entry.facts
        self._sizes[entry.id] = response.size
        if not await self.has_known_good(entry.url):
            if summary.is_page and is_plain and (entry.is_start or not summary.notice):
                self._set_first_known_good(state, response)
                await self._note(state)
            return Decision.ACCEPT
        # Other workers may be about to find an outage that this one has seen only once.
        response.needs_probe |= self._has_other_workers
        if earlier := state.window.disproved_by(summary):
            state.host.limits_by_banning |= state.window.bans_come_and_go(earlier)
            await self._requeue_matching(state, [earlier])
        history.add(response, may_be_known_good=is_plain)
        if (
            response.is_suspect
            and not response.decision
            and state.host.breaker.excuses(response.sent_at)
        ):
            history.decide([response], Decision.DISCARD)
        if self._is_closed:
            self._abandon(state)
        self._wake(state)
        if not response.decision and not self._is_closed:
            waiter = asyncio.get_running_loop().create_future()
            state.waiters[response] = entry.id, waiter
            self._frontier.paused.add(entry.id)
            self._holding[state.host.origin] = state
            self._frontier.changed.set()
            await waiter
        if not response.decision:
            raise StoppingError
        if time.time() > state.noted_at + _SECONDS_BETWEEN_NOTES:
            await self._note(state)
        return self._adjust(state, entry, summary, response.decision)

    def _adjust(
        self, state: _HostState, entry: Entry, summary: ResponseSummary, decision: Decision
    ) -> Decision:
        """Adjust a decision for the URL's earlier rechecks and for the recheck window."""
        rechecks = entry.facts.get("doubted", 0)
        if decision is Decision.RECHECK and rechecks:
            if state.history.is_widespread(summary):
                return Decision.FAIL
            if summary.is_page:
                state.history.mark_usual(summary)
            decision = Decision.ACCEPT
        if summary.is_page or "hops" in entry.facts or "request" in entry.facts:
            return decision
        if decision is Decision.ACCEPT and not state.window.accepts(
            entry.id, summary, rechecks, time.time(), state.host.limits_by_banning
        ):
            decision = Decision.RECHECK
        if decision is Decision.RECHECK:
            state.window.record_recheck(summary)
        return decision

    async def _requeue_matching(self, state: _HostState, summaries: list[ResponseSummary]) -> None:
        """Record these responses as an outage's, and requeue the URLs that lately gave the same."""
        give_up_at = time.time() + _SECONDS_TO_COMMIT
        for entry_id in state.window.record_outage(summaries, time.time()):
            while entry_id in self._frontier.leases and time.time() < give_up_at:
                await asyncio.sleep(0.01)
            entry = await self._ledger.get(entry_id)
            if entry and entry.outcome in _REVOCABLE:
                entry.forget("hops", "status", "target", "detail")
                entry.facts["doubted"] = entry.facts.get("doubted", 0) + 1
                await self._frontier.revise([(entry, results.Retry(Reason.UNAVAILABLE))])

    def poll(self, finished: Container[str]) -> None:
        """Start a probe or release responses, for each host that has some held.

        This is called once the dispatcher has leased all that it can. `finished` has the ids of the
        leases that only wait to become rows.
        """
        frontier, now = self._frontier, time.time()
        self._sizes = {key: size for key, size in self._sizes.items() if key in frontier.leases}
        if not self._holding:
            return
        # Scrapy sends no more requests while too many bytes wait, so no good page would come.
        held = sum(response.size for state in self._holding.values() for response in state.waiters)
        behind = sum(size for key, size in self._sizes.items() if key in finished)
        is_full = held + behind > _MOST_BYTES
        for state in list(self._holding.values()):
            host, history = state.host, state.history
            if host.breaker.state is not State.CLOSED:
                history.was_down()
                history.decide(history.held, Decision.ACCEPT)
            elif not host.watch:
                is_idle = not (frontier.discovered or self._expects_more(state, finished))
                if history.calls_for_probe(now, is_idle or is_full, self._pages, host.pace.spacing):
                    self._pacer.check(host)
            self._wake(state)

    def _expects_more(self, state: _HostState, finished: Container[str]) -> bool:
        """Return whether the host has a lease whose response is neither held nor finished with."""
        held = {entry_id for entry_id, _ in state.waiters.values()}
        return any(
            self._pacer.host(entry.url) is state.host
            for entry in self._frontier.leases.values()
            if entry.id not in held and entry.id not in finished
        )

    def close(self) -> None:
        self._is_closed = True
        for state in list(self._holding.values()):
            self._abandon(state)
            self._wake(state)

    @property
    def _pages(self) -> int:
        return total(self._frontier.tallies, Outcome.PAGE, Outcome.UNDECIDED)

    @property
    def _has_other_workers(self) -> bool:
        """Whether another worker of a shared crawl appears to have stored pages."""
        return bool(self._ledger.fleet) and self._pages > self._frontier.committed

    def _state_of(self, url: str) -> _HostState:
        host, states = self._pacer.host(url), self._states
        states[host.origin] = state = states.pop(host.origin, None) or _HostState(host)
        if len(states) > _HOSTS_IN_MEMORY:
            idle = (each for each in states.values() if not (each.waiters or each.host.watch))
            if (oldest := next(idle, state)) is not state:
                del states[oldest.host.origin]
                oldest.host.examine, self._has_forgotten = None, True
        return state

    def _set_first_known_good(self, state: _HostState, response: HeldResponse) -> None:
        state.history.known_good.add(response.summary)
        state.history.add(response, may_be_known_good=False)
        state.history.decide([response], Decision.ACCEPT)
        state.host.examine = lambda failed_probes: self._is_up(state, failed_probes)

    def _load(
        self, state: _HostState, noted: list[list[list[str]]], is_from_earlier_run: bool
    ) -> None:
        pages, notices = (list(map(ResponseSummary.load, each)) for each in noted)
        inner = [page for page in pages[1:] if not self._gate.is_ruled_out(page.url)]
        state.history.known_good.restore(pages[:1] + inner, is_from_earlier_run)
        state.history.notices.extend(notices)
        state.host.has_responded = True
        state.host.examine = lambda failed_probes: self._is_up(state, failed_probes)

    async def _note(self, state: _HostState) -> None:
        state.noted_at, history = time.time(), state.history
        notices = [summary.dump() for summary in history.notices]
        noted = [history.known_good.dump(), notices]
        await self._ledger.note(KNOWN_GOOD + state.host.origin, noted)

    async def _is_up(self, state: _HostState, failed_probes: int) -> bool:
        """Probe one known-good page, act on the result, and return whether the host is up."""
        host, history, sent_at = state.host, state.history, time.time()
        responses = history.suspects
        if not failed_probes:
            state.suspects, state.failed_pages = [each.summary for each in responses], []
        good_page = history.known_good.to_probe(state.suspects, failed_probes)
        summary = await self._prober.summarize(good_page.url, True)
        is_up = is_unchanged(good_page, summary, state.suspects)
        if not is_up:
            state.failed_pages.append(good_page)
            host.last_error = f"it answers with {summary.describe()}, even for {good_page.url}"
            if not failed_probes:
                host.breaker.failing_since = min(
                    (each.sent_at for each in responses), default=sent_at
                )
                host.limits_by_banning |= state.window.ban_is_back(summary, time.time())
                history.was_down()
                await self._note(state)
            await self._requeue_matching(state, [summary, *state.suspects[-1:]])
        elif failed_probes:
            if good_page not in state.failed_pages and await self._has_gone(
                state, state.failed_pages[0]
            ):
                history.known_good.forget(state.failed_pages[0])
                state.window.close()
            else:
                await self._requeue_matching(state, [])
        elif any(response.received_at <= host.reported_down_at for response in responses):
            history.was_down()  # the probe has waited out an outage that another worker found
            await self._requeue_matching(state, state.suspects[-1:])
        else:
            await self._review(state, responses, sent_at)
        self._wake(state)
        self._frontier.changed.set()
        return is_up

    async def _review(self, state: _HostState, suspects: list[HeldResponse], up_at: float) -> None:
        """Decide on the suspects of a host that is up, but may have had a short outage."""
        history = state.history
        has_notice = any(response.is_notice_like for response in suspects)
        are_alike = len(suspects) > 1 and suspects[-1].summary.is_like(suspects[-2].summary)
        if are_alike and (history.is_first_alarm or has_notice):
            sample = suspects[-1].summary
            # Where one of two servers is broken, an error comes again by chance half of the time.
            alike = [each.summary for each in suspects if each.summary.is_like(sample)]
            tries = 1 if sample.is_page or is_ban(sample) else _ERRORS_PROBED
            for each in alike[::-1][:tries]:
                if not (each.served or each).is_like(await self._prober.summarize(each.url, False)):
                    history.decide(
                        [each for each in suspects if not each.decision], Decision.RECHECK
                    )
                    await self._requeue_matching(state, [each])
                    return
            if sample.is_page and not sample.notice:
                history.mark_usual(sample)
        history.was_up(up_at, self._pages)

    async def _has_gone(self, state: _HostState, good_page: ResponseSummary) -> bool:
        """Return whether a known-good page still fails, although another one is served."""
        summary = await self._prober.summarize(good_page.url, True)
        return not is_unchanged(good_page, summary, state.suspects)

    def _abandon(self, state: _HostState) -> None:
        """Accept the held responses that are not suspects, and leave the rest to the next run."""
        history = state.history
        history.decide([each for each in history.held if not each.is_suspect], Decision.ACCEPT)
        history.held = []

    def _wake(self, state: _HostState) -> None:
        """Resume the visits whose responses have a decision, or all if the run is ending."""
        for response in [each for each in state.waiters if each.decision or self._is_closed]:
            entry_id, waiter = state.waiters.pop(response)
            self._frontier.paused.discard(entry_id)
            if not waiter.done():
                waiter.set_result(None)
        if not state.waiters:
            self._holding.pop(state.host.origin, None)
