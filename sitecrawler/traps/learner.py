"""The trap policy's state. It changes only through lessons, which the ledger keeps and shares."""

import re
from collections.abc import Iterable
from typing import Any

from sitecrawler.extract.document import Document
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.urls import digest
from sitecrawler.traps import ends, sessions
from sitecrawler.traps.accounts import Accounts, Event, Events
from sitecrawler.traps.judgement import Fetched, Judgement, charges
from sitecrawler.traps.leads import Kind, Lead, Yield
from sitecrawler.traps.memory import Memory, Source, pack, sign, unpack
from sitecrawler.traps.rules import Hold, copies_pattern, hold_for
from sitecrawler.traps.shapes import shape_of
from sitecrawler.traps.volatile import find_volatile

_VOLATILE_KEPT = 200


class Exemptions:
    """Each is a trap's pattern as the traps table gives it, or a regular expression."""

    def __init__(self, patterns: Iterable[str] = ()) -> None:
        self._patterns = set(patterns)
        self._expressions = []
        for pattern in self._patterns:
            try:
                self._expressions.append(re.compile(pattern))
            except re.error:
                if "{" not in pattern:
                    raise

    def cover(self, url: str, hold: Hold) -> bool:
        return hold.pattern in self._patterns or any(each.search(url) for each in self._expressions)


class Learner:
    def __init__(self, enabled: bool = True, exemptions: Exemptions | None = None) -> None:
        self.enabled = enabled
        self.accounts = Accounts()
        self._exemptions = exemptions or Exemptions()
        self._memory = Memory()
        self._volatile: dict[str, tuple[int, list[int]]] = {}

    def judge(self, page: Fetched) -> Judgement:
        return Judgement(page, self._memory, self.accounts, self._volatile)

    def hold(self, url: str, lead: Lead) -> Hold | None:
        if not self.enabled or "sample" in lead:
            return None
        hold = hold_for(shape_of(url), lead, self.accounts)
        return None if hold is None or self._exemptions.cover(url, hold) else hold

    def variant(self, url: str, lead: Lead) -> tuple[Hold, str] | None:
        """If part of the URL is known not to matter: the hold for a repeat, and the shared key."""
        if not self.enabled or "parts" not in lead or "sample" in lead:
            return None
        shape = shape_of(url)
        idle = sessions.idle_parts(shape, lead["parts"], self.accounts)
        if not idle:
            return None
        agreed, variants, _ = sessions.account_names(shape, idle[-1])
        evidence = f"{self.accounts[agreed].hits} pages each came again under another value"
        hold = Hold(Reason.SESSION_ID, sessions.pattern_of(shape, idle[-1]), evidence, variants)
        return None if self._exemptions.cover(url, hold) else (hold, sessions.without(shape, idle))

    def still_held(self, url: str, lead: Lead, reason: Reason) -> Hold | None:
        variant = self.variant(url, lead) if reason is Reason.SESSION_ID else None
        return variant[0] if variant else self.hold(url, lead)

    def far_url(self, url: str, referrer: str, lead: Lead) -> ends.FarUrl | None:
        """A URL to try once, if the held one is only a number in a row of them."""
        shape = shape_of(url)
        is_open = not self.accounts[ends.ends_account(shape.family)].tries
        has_copies = self.accounts["copies " + copies_pattern(shape)].spent
        is_barren = lead.get("kind") in (Kind.STEP, Kind.WIDE)
        may_try = is_barren and is_open and not has_copies
        return ends.far_url(url, referrer, lead) if may_try else None

    def spent_on(self, hold: Hold) -> int:
        return self.accounts[hold.account].spent

    @staticmethod
    def claim_for(shared_key: str) -> str:
        return digest("variant " + shared_key)

    def fetched_as(self, shared_key: str) -> str | None:
        """The id of the URL that stood for this key, if it is remembered."""
        source = self._memory.source(self._memory.owner(sign("variant " + shared_key)) or 0)
        return source.id if source else None

    # Each of these takes effect here at once, and returns the lesson for the other workers.

    def learn(self, judgement: Judgement) -> bytes:
        events = judgement.events
        if (trap := judgement.sample_of) and judgement.result >= Yield.PROMISING:
            events = [*events, ("samples " + trap, Event.HIT), ("samples", Event.HIT)]
        tables = [judgement.signs, judgement.novelty.boilerplate]
        return self._teach({"source": judgement.source, "events": events}, tables)

    def learn_dead_end(self, lead: Lead) -> bytes:
        """A doubted link gave no page to judge."""
        return self.learn_events([*charges(lead, paid=False), (lead["pattern"], Event.MISS)])

    def learn_end(self, far_url: str, has_end: bool) -> bytes:
        name = ends.ends_account(shape_of(far_url).family)
        return self.learn_events([(name, Event.HIT if has_end else Event.MISS)])

    def learn_events(self, events: Events) -> bytes:
        return self._teach({"events": events}, [])

    def start_recheck(self, judgement: Judgement) -> bytes:
        """Counted before the page is fetched again, so that its neighbours do not follow suit."""
        return self.learn_events([("rechecked " + judgement.recheck, Event.MISS)])

    def learn_recheck(self, judgement: Judgement, first: Document, second: Document) -> bytes:
        shape = judgement.shape
        volatile = find_volatile(first, second, shape, judgement.novelty.masker(shape))
        # A recheck that taught something does not put the next one off.
        taught = volatile.keys() - self._volatile.keys()
        events = [("rechecked " + judgement.recheck, Event.HIT)] if taught else []
        return self._teach({"events": events, "volatile": volatile}, [])

    def absorb(self, lesson: bytes) -> None:
        self._apply(*unpack(lesson))

    def snapshot(self) -> bytes:
        memory, tables = self._memory.dump()
        return pack([memory, self.accounts.dump(), self._volatile], tables)

    def restore(self, snapshot: bytes) -> None:
        (memory, accounts, self._volatile), tables = unpack(snapshot)
        self._memory.load(memory, tables)
        self.accounts.load(accounts)

    def _teach(self, header: dict[str, Any], tables: list[list[int]]) -> bytes:
        self._apply(header, tables)
        return pack(header, tables)

    def _apply(self, header: dict[str, Any], tables: list[list[int]]) -> None:
        if "source" in header:
            self._memory.learn(Source(*header["source"]), *tables)
        for name, event in header["events"]:
            self.accounts.record(name, event)
        self._volatile.update(header.get("volatile", ()))
        while len(self._volatile) > _VOLATILE_KEPT:
            del self._volatile[next(iter(self._volatile))]
