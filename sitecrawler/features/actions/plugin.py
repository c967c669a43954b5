"""What becomes of a signed-in crawl's links in doubt: at their turn, later, and on a resume."""

from sitecrawler.core.admission import OF_A_SUSPECT, mark_as_suspect
from sitecrawler.core.frontier import Frontier
from sitecrawler.core.gate import Gate
from sitecrawler.features.actions.link_address import address_of
from sitecrawler.features.actions.screen import ActionScreen, Risk
from sitecrawler.features.blocks.resume import forget_responses
from sitecrawler.ledger import results
from sitecrawler.ledger.ending import ASKED_AS_GUEST, GOT_AS_GUEST
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry, Outcome, Purpose

_SUSPECT = "suspect links "  # begins the name of a note
_ANSWERED = READ | {Outcome.REDIRECT, Outcome.BROKEN}
_SECONDS_TO_WAIT = 0.25


class Doubts:
    def __init__(
        self, screen: ActionScreen, gate: Gate, frontier: Frontier, ledger: Ledger
    ) -> None:
        self._screen = screen
        self._gate = gate
        self._frontier = frontier
        self._ledger = ledger
        self._noted: set[str] = set()

    async def open(self, notes: Notes) -> None:
        """What a guest got is fetched again, if the user now allows it the session."""
        self._noted = {name.removeprefix(_SUSPECT) for name in notes if name.startswith(_SUSPECT)}
        self._screen.suspects |= self._noted
        if self._gate.followed_actions is None or not _has_asked_a_guest(notes):
            return
        async for entries in self._ledger.entries():
            answered = (x for x in entries if "as_guest" in x.facts and x.outcome in _ANSWERED)
            due = list(filter(self._is_allowed, answered))
            await forget_responses(self._frontier, due)
            await self._frontier.requeue(list(map(_cleared, due)))

    async def settle(self, entry: Entry) -> bool:
        """Decide whether a lease goes as a guest. False if it is put back until more is known."""
        facts = entry.facts
        if len(self._noted) < len(self._screen.suspects):
            for kind in self._screen.suspects - self._noted:
                self._noted.add(kind)
                await self._ledger.note(_SUSPECT + kind, True)
        if "as_guest" not in facts and "label" not in facts:
            return True
        if self._screen.is_suspect(facts.get("label", "")) and not entry.callback:
            mark_as_suspect(entry, Risk.DOUBT)
        if self._is_allowed(entry) or self._is_vouched_for(entry):
            _cleared(entry)
        elif any(_may_tell(each, entry) for each in self._frontier.leases.values()):
            await self._frontier.commit(entry, results.Retry(delay=_SECONDS_TO_WAIT))
            return False
        facts.pop("label", None)
        if "as_guest" in facts:
            await self._ledger.note(ASKED_AS_GUEST, entry.url)
        return True

    async def review(self) -> None:
        """A link that gave a guest no page gets the session, once the site speaks for it."""
        async for entries in self._ledger.in_group(Reason.ACTION):
            await self._frontier.requeue([_cleared(x) for x in entries if self._is_vouched_for(x)])

    async def close(self) -> None:
        """Note for the verdict what the guests got."""
        if _has_asked_a_guest(await self._ledger.notes()):
            pages, example, refused = 0, "", None
            async for entries in self._ledger.entries():
                for entry in (each for each in entries if "as_guest" in each.facts):
                    if entry.outcome in READ:
                        pages, example = pages + 1, example or entry.url
                    elif entry.reason is Reason.ACTION:
                        refused = refused or entry.url
            await self._ledger.note(ASKED_AS_GUEST, refused)
            await self._ledger.note(GOT_AS_GUEST, [pages, example])

    def _is_allowed(self, entry: Entry) -> bool:
        return any(map(self._gate.allows_action, (entry.url, entry.first_url)))

    def _is_vouched_for(self, entry: Entry) -> bool:
        return "in_doubt" in entry.facts and self._screen.is_vouched_for(entry.url)


def _may_tell(under_way: Entry, link: Entry) -> bool:
    """Whether a sitemap may speak for the link, or another item's page may show its like."""
    if under_way.outcome is not Outcome.LEASED:
        return False
    if "as_guest" in link.facts:
        return "in_doubt" in link.facts and under_way.purpose is Purpose.SITEMAP
    if under_way.purpose is not Purpose.PAGE or under_way.depth >= link.depth:
        return False
    return address_of(under_way.url).frame.shape == address_of(link.referrer).frame.shape


def _cleared(entry: Entry) -> Entry:
    for name in (*OF_A_SUSPECT, "remark"):
        entry.facts.pop(name, None)  # type: ignore[misc]
    return entry


def _has_asked_a_guest(notes: Notes) -> bool:
    return ASKED_AS_GUEST in notes
