"""What a signed-in crawl has left to do when its queue is empty."""

from sitecrawler.core.frontier import Frontier
from sitecrawler.features.login.culprits import Clues, Culprits
from sitecrawler.features.login.facts import facts_of
from sitecrawler.features.login.report import GUESTS_PAGES, UNSURE
from sitecrawler.features.login.session import Session
from sitecrawler.features.login.session_checks import State
from sitecrawler.ledger.protocols import Ledger
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.errors import ExitCode


class SessionReview:
    def __init__(self, frontier: Frontier, ledger: Ledger, session: Session) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._session = session
        self._unsure_before: set[str] = set()

    async def __call__(self) -> bool:
        """Whether it has queued more."""
        has_more = await self._queue_next_put_off() or await self._settle_unsure()
        if has_more:
            self._frontier.changed.set()
        else:
            await self._ledger.note(GUESTS_PAGES, self._session.witnesses.show_a_guest)
        return has_more

    async def _queue_next_put_off(self) -> bool:
        """One at a time and the likeliest last, so that the link that ends a session costs none."""
        if not (entries := await self._group(Reason.SIGNED_OUT)):
            return False
        culprits = self._session.culprits
        # Those that were put off only for their like, and those that will not be requested.
        if settled := [each for each in entries if self._needs_no_trial(each, culprits)]:
            await self._frontier.requeue(settled)
            return True
        entry = min(entries, key=lambda each: facts_of(each)["suspicion"])
        await self._state_at(entry.url)  # or it might be blamed for an earlier end
        await self._frontier.requeue([entry])
        return True

    @staticmethod
    def _needs_no_trial(entry: Entry, culprits: Culprits) -> bool:
        was_asked_for = Clues._make(facts_of(entry)["suspicion"]).earliness
        is_cleared = not was_asked_for and culprits.has_form_of_a_page(entry.url)
        return is_cleared or culprits.is_convicted(entry.url)

    async def _settle_unsure(self) -> bool:
        """Some URLs asked to sign in before any page could vouch for the session."""
        session, url = self._session, (await self._ledger.notes()).get(UNSURE)
        if not url:
            return False
        entries = await self._group(Reason.SIGN_IN)
        ids = {each.id for each in entries}
        if entries and await self._state_at(url) is State.UNKNOWN:
            if not session.can_sign_in:
                await session.give_up(
                    f"The cookies or headers do not seem to sign in: {url} asks to, and no page "
                    "was found that gives them more than a guest. Resume with fresh ones or, to "
                    "finish without those pages, with none."
                )
                session.stop_if_over()
            if session.witnesses.show_a_guest:
                await session.give_up(
                    f"Signing in does not seem to have worked: {url} still asks to, and the pages "
                    "offer to sign in. Check the user and the password.",
                    ExitCode.FAILED,
                )
                session.stop_if_over()
            # It may have ended before it gave a page that needs it.
            if self._unsure_before and self._unsure_before <= ids:
                return False
            await session.renew({})
        elif self._unsure_before == ids and entries:
            return False
        self._unsure_before = ids
        await self._ledger.note(UNSURE, None)
        await self._frontier.requeue(entries)
        return bool(entries)

    async def _state_at(self, url: str) -> State:
        """One that has ended is renewed, or ends the run."""
        session = self._session
        await session.ready()
        finding = await session.check([url], needs_proof=True)
        if finding.state is State.ENDED:
            if session.can_sign_in:
                await session.renew({}, may_borrow=True)
            else:
                await session.lose(finding)
            session.stop_if_over()
        return finding.state

    async def _group(self, reason: Reason) -> list[Entry]:
        return [entry async for batch in self._ledger.in_group(reason) for entry in batch]
