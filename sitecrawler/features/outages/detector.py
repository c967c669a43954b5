"""Holds answers back while their host may be in a bad spell, and finds out whether it is."""

import asyncio
import time
from collections import Counter
from collections.abc import Container
from dataclasses import dataclass, field

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.outages.held import HeldResponse, HeldResponses, Ruling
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

# Scrapy sends nothing more once the answers in hand come to 5 MB.
_MOST_BYTES = 2_000_000
_SECONDS_A_NOTE = 1.0
_ERRORS_ASKED_AGAIN = 3
_SECONDS_TO_COMMIT = 1.0
_REVOCABLE = (Outcome.BROKEN, Outcome.REDIRECT, Outcome.SKIPPED, Outcome.CHECKED)
KNOWN_GOOD = "landmarks "


@dataclass
class _Watch:
    host: Host
    docket: HeldResponses = field(default_factory=HeldResponses)
    aftermath: RecheckWindow = field(default_factory=RecheckWindow)
    waiters: dict[HeldResponse, tuple[str, asyncio.Future[None]]] = field(default_factory=dict)
    suspects: list[ResponseSummary] = field(
        default_factory=list
    )  # of the spell that is being probed
    asked: list[ResponseSummary] = field(default_factory=list)  # the landmarks that failed in it
    noted_at: float = 0.0


class OutageDetector:
    """Holds suspect responses until a probe of a known-good page shows whether the host is up."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._pacer = crawl.pacer
        self._prober = crawl.prober
        self._watches: dict[str, _Watch] = {}
        self._holding: dict[str, _Watch] = {}
        self._sizes: dict[str, int] = {}  # of the leases' answers, by id
        self._is_closed = False

    def restore(self, notes: Notes) -> None:
        for name, value in notes.items():
            if name.startswith(KNOWN_GOOD) and value:
                self._load(self._watch_of(name.removeprefix(KNOWN_GOOD) + "/"), value, is_old=True)

    def docket_of(self, url: str) -> HeldResponses:
        return self._watch_of(url).docket

    def doubt_copies_of(self, page: ResponseSummary) -> None:
        """Those that are still held are asked for again."""
        watch = self._watch_of(page.url)
        docket = watch.docket
        docket.rule([case for case in docket.held if page.is_same(case.look)], Ruling.DOUBTFUL)
        self._wake(watch)

    async def knows(self, url: str) -> bool:
        """Whether the URL's host has given a good page, to any worker."""
        watch = self._watch_of(url)
        if not watch.docket.landmarks and self._ledger.fleet:
            noted = (await self._ledger.notes()).get(KNOWN_GOOD + watch.host.origin)
            if noted and not watch.docket.landmarks:
                self._load(watch, noted, is_old=False)
        return bool(watch.docket.landmarks)

    async def ruling_on(self, entry: Entry, case: HeldResponse) -> Ruling:
        watch = self._watch_of(entry.url)
        docket, look = watch.docket, case.look
        is_plain = entry.purpose is Purpose.PAGE and "request" not in entry.facts
        self._sizes[entry.id] = case.size
        if not await self.knows(entry.url):
            if look.is_page and is_plain and (entry.is_start or not look.notice):
                self._set_first_landmark(watch, case)
                await self._note(watch)
            return Ruling.STANDS
        # Other workers may be about to find a spell that this one has seen only once.
        case.insists |= self._has_company
        if earlier := watch.aftermath.disproved_by(look):
            watch.host.limits_by_banning |= watch.aftermath.bans_come_and_go(earlier)
            await self._take_back(watch, [earlier])
        docket.hear(case, may_be_landmark=is_plain)
        if case.is_suspect and not case.ruling and watch.host.breaker.excuses(case.sent_at):
            docket.rule([case], Ruling.VOID)
        if self._is_closed:
            self._dismiss(watch)
        self._wake(watch)
        if not case.ruling and not self._is_closed:
            waiter = asyncio.get_running_loop().create_future()
            watch.waiters[case] = entry.id, waiter
            self._frontier.paused.add(entry.id)
            self._holding[watch.host.origin] = watch
            self._frontier.changed.set()
            await waiter
        if not case.ruling:
            raise StoppingError
        if time.time() > watch.noted_at + _SECONDS_A_NOTE:
            await self._note(watch)
        return self._second_thought(watch, entry, look, case.ruling)

    def _second_thought(
        self, watch: _Watch, entry: Entry, look: ResponseSummary, ruling: Ruling
    ) -> Ruling:
        doubts = entry.facts.get("doubted", 0)
        if ruling is Ruling.DOUBTFUL and doubts:
            if watch.docket.is_widespread(look):
                return Ruling.LASTING
            if look.is_page:
                watch.docket.mark_usual(look)
            ruling = Ruling.STANDS
        if look.is_page or "hops" in entry.facts or "request" in entry.facts:
            return ruling
        if ruling is Ruling.STANDS and not watch.aftermath.believes(
            entry.id, look, doubts, time.time(), watch.host.limits_by_banning
        ):
            ruling = Ruling.DOUBTFUL
        if ruling is Ruling.DOUBTFUL:
            watch.aftermath.doubt(look)
        return ruling

    async def _take_back(self, watch: _Watch, answers: list[ResponseSummary]) -> None:
        """Queue the URLs again that were believed to give what has proved to be a spell's."""
        give_up_at = time.time() + _SECONDS_TO_COMMIT
        for entry_id in watch.aftermath.taken_back(answers, time.time()):
            while entry_id in self._frontier.leases and time.time() < give_up_at:
                await asyncio.sleep(0.01)
            entry = await self._ledger.get(entry_id)
            if entry and entry.outcome in _REVOCABLE:
                entry.forget("hops", "status", "target", "detail")
                entry.facts["doubted"] = entry.facts.get("doubted", 0) + 1
                await self._frontier.revise([(entry, results.Retry(Reason.UNAVAILABLE))])

    def poll(self, answered: Container[str]) -> None:
        """Called once the dispatcher has leased all that it can. `answered` has the ids of leases
        that only wait to become rows.
        """
        frontier, now = self._frontier, time.time()
        self._sizes = {key: size for key, size in self._sizes.items() if key in frontier.leases}
        if not self._holding:
            return
        open_leases = (entry for entry in frontier.leases.values() if entry.id not in answered)
        leases = Counter(self._pacer.host(entry.url).origin for entry in open_leases)
        # Scrapy sends no more requests while too many bytes wait, so no witness would come.
        held = sum(case.size for watch in self._holding.values() for case in watch.waiters)
        behind = sum(size for key, size in self._sizes.items() if key in answered)
        is_full = held + behind > _MOST_BYTES
        for origin, watch in list(self._holding.items()):
            host, docket = watch.host, watch.docket
            if host.breaker.state is not State.CLOSED:
                docket.was_down()
                docket.rule(docket.held, Ruling.STANDS)
            elif not host.watch:
                is_idle = leases[origin] <= len(watch.waiters) and not frontier.discovered
                if docket.calls_for_probe(now, is_idle or is_full, self._pages, host.pace.spacing):
                    self._pacer.check(host)
            self._wake(watch)

    def close(self) -> None:
        self._is_closed = True
        for watch in list(self._holding.values()):
            self._dismiss(watch)
            self._wake(watch)

    @property
    def _pages(self) -> int:
        return total(self._frontier.tallies, Outcome.PAGE)

    @property
    def _has_company(self) -> bool:
        return bool(self._ledger.fleet) and self._pages > self._frontier.committed

    def _watch_of(self, url: str) -> _Watch:
        host = self._pacer.host(url)
        if host.origin not in self._watches:
            self._watches[host.origin] = _Watch(host)
        return self._watches[host.origin]

    def _set_first_landmark(self, watch: _Watch, case: HeldResponse) -> None:
        watch.docket.landmarks.add(case.look)
        watch.docket.hear(case, may_be_landmark=False)
        watch.docket.rule([case], Ruling.STANDS)
        watch.host.examine = lambda failed_probes: self._is_up(watch, failed_probes)

    def _load(self, watch: _Watch, noted: list[list[list[str]]], is_old: bool) -> None:
        landmarks, notices = noted
        watch.docket.landmarks.restore(landmarks, is_old)
        watch.docket.notices.extend(map(ResponseSummary.load, notices))
        watch.host.has_responded = True
        watch.host.examine = lambda failed_probes: self._is_up(watch, failed_probes)

    async def _note(self, watch: _Watch) -> None:
        watch.noted_at, docket = time.time(), watch.docket
        notices = [look.dump() for look in docket.notices]
        await self._ledger.note(KNOWN_GOOD + watch.host.origin, [docket.landmarks.dump(), notices])

    async def _is_up(self, watch: _Watch, failed_probes: int) -> bool:
        host, docket, sent_at = watch.host, watch.docket, time.time()
        cases = docket.suspects
        if not failed_probes:
            watch.suspects, watch.asked = [case.look for case in cases], []
        landmark = docket.landmarks.to_ask(watch.suspects, failed_probes)
        answer = await self._prober.summarize(landmark.url, True)
        is_up = is_unchanged(landmark, answer, watch.suspects)
        if not is_up:
            watch.asked.append(landmark)
            host.last_error = f"it answers with {answer.describe()}, even for {landmark.url}"
            if not failed_probes:
                host.breaker.failing_since = min((c.sent_at for c in cases), default=sent_at)
                host.limits_by_banning |= watch.aftermath.ban_is_back(answer, time.time())
                docket.was_down()
                await self._note(watch)
            await self._take_back(watch, [answer, *watch.suspects[-1:]])
        elif failed_probes:
            if landmark not in watch.asked and await self._has_gone(watch, watch.asked[0]):
                docket.landmarks.forget(watch.asked[0])
                watch.aftermath.was_no_spell()
            else:
                await self._take_back(watch, [])
        elif any(case.answered_at <= host.reported_down_at for case in cases):
            docket.was_down()  # the probe has waited out a spell that another worker found
            await self._take_back(watch, watch.suspects[-1:])
        else:
            await self._review(watch, cases, sent_at)
        self._wake(watch)
        self._frontier.changed.set()
        return is_up

    async def _review(self, watch: _Watch, suspects: list[HeldResponse], up_at: float) -> None:
        """The host is up, but a short spell may have passed before the probe."""
        docket = watch.docket
        has_odd = any(case.is_odd for case in suspects)
        are_alike = len(suspects) > 1 and suspects[-1].look.is_like(suspects[-2].look)
        if are_alike and (docket.is_first_alarm or has_odd):
            sample = suspects[-1].look
            # Where one of two servers is broken, an error comes again by chance half of the time.
            alike = [case.look for case in suspects if case.look.is_like(sample)]
            tries = 1 if sample.is_page or is_ban(sample) else _ERRORS_ASKED_AGAIN
            for each in alike[::-1][:tries]:
                if not (each.served or each).is_like(await self._prober.summarize(each.url, False)):
                    docket.rule([case for case in suspects if not case.ruling], Ruling.DOUBTFUL)
                    await self._take_back(watch, [each])
                    return
            if sample.is_page and not sample.notice:
                docket.mark_usual(sample)
        docket.was_up(up_at, self._pages)

    async def _has_gone(self, watch: _Watch, landmark: ResponseSummary) -> bool:
        """Either the spell is over, or only the section that was asked first has gone."""
        summary = await self._prober.summarize(landmark.url, True)
        return not is_unchanged(landmark, summary, watch.suspects)

    def _dismiss(self, watch: _Watch) -> None:
        """The run is ending. Suspects get no ruling, and are asked for again by the next."""
        docket = watch.docket
        docket.rule([case for case in docket.held if not case.is_suspect], Ruling.STANDS)
        docket.held = []

    def _wake(self, watch: _Watch) -> None:
        for case in [case for case in watch.waiters if case.ruling or self._is_closed]:
            entry_id, waiter = watch.waiters.pop(case)
            self._frontier.paused.discard(entry_id)
            if not waiter.done():
                waiter.set_result(None)
        if not watch.waiters:
            self._holding.pop(watch.host.origin, None)
