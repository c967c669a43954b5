"""Decides whether suspect links get the session: at their turn, later, and on a resume."""

from collections.abc import Iterable, Mapping, Sequence

from sitecrawler.core.admission import NO_PAGE_OF_OURS
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.actions import ASKED_AS_GUEST, GOT_AS_GUEST
from sitecrawler.features.actions.facts import facts_of
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry, Outcome, Purpose
from sitecrawler.page.access import note_sign_in_form
from sitecrawler.page.job import PageTask
from sitecrawler.page.risks.controls import controls_in
from sitecrawler.page.risks.link_address import address_of
from sitecrawler.page.risks.screen import ActionScreen, Risk
from sitecrawler.page.risks.unlabelled import risk_of_target, surely_acts

_SUSPECT = "suspect links "  # begins the name of a note
_RESPONDED = READ | {Outcome.REDIRECT, Outcome.BROKEN}
# These facts say why a link may act.
_SUSPECT_FACTS = ("as_guest", "may_act", "in_doubt", "label")
_SECONDS_TO_WAIT = 0.25
_CONTROLS = "controls"  # the name of a page task


class ActionsPlugin(Plugin):
    """The plug-in that marks suspect links and redirects, and has them requested as a guest."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._screen = ActionScreen()
        self._gate = crawl.gate
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._noted: set[str] = set()
        crawl.admission.unsafe_to_probe.append(self._risk_of)

    def mark_as_pages(self, urls: Iterable[str]) -> None:
        """Take the URLs of a sitemap for pages, since a sitemap lists no actions."""
        for url in urls:
            self._screen.mark_as_page(url)

    async def open(self, notes: Notes) -> None:
        """Restore the suspect kinds, and requeue guests' pages that may now have the session."""
        self._noted = {name.removeprefix(_SUSPECT) for name in notes if name.startswith(_SUSPECT)}
        self._screen.suspects |= self._noted
        if self._gate.followed_actions is None or ASKED_AS_GUEST not in notes:
            return
        async for entries in self._ledger.entries():
            responded = (x for x in entries if "as_guest" in x.facts and x.outcome in _RESPONDED)
            due = list(filter(self._is_allowed, responded))
            await self._frontier.forget_responses(due)
            await self._frontier.requeue(list(map(_cleared, due)))

    async def before_fetch(self, entry: Entry) -> bool:
        """Decide whether a lease goes as a guest, or put it back until more is known."""
        facts = facts_of(entry)
        if len(self._noted) < len(self._screen.suspects):
            for kind in self._screen.suspects - self._noted:
                self._noted.add(kind)
                await self._ledger.note(_SUSPECT + kind, True)
        if "as_guest" not in facts and "label" not in facts:
            return False
        if self._screen.is_suspect(facts.get("label", "")) and not entry.callback:
            _mark_as_suspect(entry, Risk.DOUBT)
        if self._is_allowed(entry) or self._is_known_page(entry):
            _cleared(entry)
        elif any(_may_decide(each, entry) for each in self._frontier.leases.values()):
            await self._frontier.commit(entry, results.Retry(delay=_SECONDS_TO_WAIT))
            return True
        facts.pop("label", None)
        if "as_guest" in facts:
            await self._ledger.note(ASKED_AS_GUEST, entry.url)
        return False

    async def on_redirect(self, visit: Visit, target: Entry) -> None:
        """Judge a redirect's target like an earlier link to it or, without one, by its address."""
        source = visit.entry
        if source.purpose is not Purpose.PAGE or source.callback or visit.redirect.fault:
            return
        if not target.id or self._gate.allows_action(target.url):
            return
        redirected_from = [hop["url"] for hop in target.facts["hops"]]
        risk, known = self._risk_of(target.url, redirected_from), None
        if not target.is_start and target.id not in map(target.id_of, redirected_from):
            known = await self._ledger.get(target.id)
        if known and known.is_named and risk is not Risk.NEVER:
            risk = Risk.NEVER if known.reason is Reason.ACTION else None
            target.copy_facts(known, _SUSPECT_FACTS)
        if target.is_start and not (risk and surely_acts(target.url)):
            return
        if target.facts.pop("start", False) or risk is Risk.NEVER:
            target.reason = Reason.ACTION  # which the gate takes as the sign that it acts
            target.facts["detail"] = "a redirect leads to it, and it may act"
        elif risk:
            _mark_as_suspect(target, risk)

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {_CONTROLS: controls_in, "sign-in form": note_sign_in_form}

    async def on_links(self, visit: Visit) -> None:
        """Refuse the links that surely act, and mark those that may."""
        page, refusals = visit.page, visit.refusals
        if not page or page.stored_row:
            return
        risks, admission = self._risks_in(visit, page), self.crawl.admission
        has_token = {url for url, risk in risks.items() if risk is Risk.NEVER} - refusals.keys()
        if not any(each.outcome is Outcome.QUEUED for each in visit.linked):
            has_token.clear()  # they keep the reason for which no link is followed
        if has_token:
            refusals = {**refusals, **dict.fromkeys(has_token, Reason.ACTION)}
            visit.linked = admission.entries_for(visit.entry, visit.new_links, refusals)
        for entry in visit.linked:
            risk = risks.get(entry.url)
            if entry.url in has_token:
                entry.facts["detail"] = "it carries a token, as links that act do"
            elif entry.outcome is not Outcome.QUEUED:
                if isinstance(risk, Risk):  # a check must not request it either
                    entry.facts["may_act"] = True
            elif risk and "as_guest" not in entry.facts:
                if isinstance(risk, Risk):
                    _mark_as_suspect(entry, risk)
                else:
                    facts_of(entry)["label"] = risk

    async def review(self) -> None:
        """Requeue with the session the links that gave a guest no page, but prove to be pages."""
        async for entries in self._ledger.in_group(Reason.ACTION):
            await self._frontier.requeue([_cleared(x) for x in entries if self._is_known_page(x)])

    async def close(self) -> None:
        """Note for the verdict what the requests as a guest got."""
        if ASKED_AS_GUEST in await self._ledger.notes():
            pages, example, refused = 0, "", None
            async for entries in self._ledger.entries():
                for entry in (each for each in entries if "as_guest" in each.facts):
                    if entry.outcome in READ:
                        pages, example = pages + 1, example or entry.url
                    elif entry.reason is Reason.ACTION:
                        refused = refused or entry.url
            await self._ledger.note(ASKED_AS_GUEST, refused)
            await self._ledger.note(GOT_AS_GUEST, [pages, example])

    def _risks_in(self, visit: Visit, page: Page) -> dict[str, Risk | str]:
        """Return what the page's structure shows of its links to the site's own pages."""
        entry, document = visit.entry, page.document
        own = [
            (each.url, each.text)
            for each in visit.links
            if visit.refusals.get(each.url) not in NO_PAGE_OF_OURS
        ]
        controls, is_signed_in = page.results[_CONTROLS], "as_guest" not in entry.facts
        risks = self._screen.judge(entry.url, own, document.blocks, controls, is_signed_in)
        return {url: risk for url, risk in risks.items() if not self._gate.allows_action(url)}

    def _risk_of(self, url: str, redirected_from: Sequence[str] = ()) -> Risk | None:
        """Return the risk in sending the session to a URL that no link has named."""
        if url not in self._gate.scope or self._gate.allows_action(url):
            return None
        risk = risk_of_target(url, redirected_from)
        return None if risk is Risk.DOUBT and self._screen.is_known_page(url) else risk

    def _is_allowed(self, entry: Entry) -> bool:
        return any(map(self._gate.allows_action, (entry.url, entry.first_url)))

    def _is_known_page(self, entry: Entry) -> bool:
        return "in_doubt" in entry.facts and self._screen.is_known_page(entry.url)


def _may_decide(under_way: Entry, link: Entry) -> bool:
    """Return whether a request in flight may clear the link, or show it to be suspect.

    A sitemap may list the link, and another item's page may have the same kind of link.
    """
    if under_way.outcome is not Outcome.LEASED:
        return False
    if "as_guest" in link.facts:
        return "in_doubt" in link.facts and under_way.purpose is Purpose.SITEMAP
    if under_way.purpose is not Purpose.PAGE or under_way.depth >= link.depth:
        return False
    return address_of(under_way.url).frame.shape == address_of(link.referrer).frame.shape


def _mark_as_suspect(entry: Entry, risk: Risk) -> None:
    """Have the URL requested without the session."""
    entry.facts["as_guest"] = entry.facts["may_act"] = True
    if risk is Risk.DOUBT:
        facts_of(entry)["in_doubt"] = True


def _cleared(entry: Entry) -> Entry:
    entry.forget(*_SUSPECT_FACTS, "remark")
    return entry
