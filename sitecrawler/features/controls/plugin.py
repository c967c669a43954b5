"""Adds a page's guesses to its links, takes its pagers one page on, and notes what is unused."""

from collections import Counter
from collections.abc import Mapping

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.rows import Row
from sitecrawler.core.visit import Visit
from sitecrawler.features.actions.controls import Controls as LinkMarkup
from sitecrawler.features.actions.screen import ActionScreen, Risk
from sitecrawler.features.actions.unlabelled import surely_acts
from sitecrawler.features.controls import UNUSED
from sitecrawler.features.controls.facts import leave_unused
from sitecrawler.features.controls.paging import Paging
from sitecrawler.features.controls.scan import Controls, Guess, controls_of
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.page.job import PageTask
from sitecrawler.utils.url_keys import digest

_CONTROLS = "guesses"  # the name of the page task
_REMARKS = (Reason.HIDDEN_LIST, Reason.UNUSED_CONTROL)
_NEEDS_A_BROWSER = "only a script can use it, so crawl with --render"
_NO_URL = "its URL cannot be read from the markup, so give the pages behind it in a list of URLs"
_TOO_MANY = "the page has too many to read them all, so give their pages in a list of URLs"


class ControlsPlugin(Plugin):
    """Follows what the markup of a page's controls plainly says."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._scope = crawl.arguments.scope
        self._renders = bool(crawl.arguments.get("render"))
        self._paging = Paging(crawl)
        self._noted: set[str] = set()

    def page_tasks(self) -> Mapping[str, PageTask]:
        return {_CONTROLS: controls_of}

    async def on_redirect(self, visit: Visit, target: Entry) -> results.Result | None:
        return self._paging.on_redirect(visit.entry, target)

    async def on_page(self, visit: Visit, page: Page) -> results.Result | None:
        entry, document = page.entry, page.document
        found: Controls = page.results.get(_CONTROLS) or Controls()
        if self.crawl.arguments.follow:
            await self._add_guesses(page, found)
            if end := await self._paging.go_on(page, found):
                return end
            if found.unknown:
                leave_unused(entry, *found.unknown, _NO_URL)
            if found.is_cut:
                leave_unused(entry, "", True, _TOO_MANY)
        if document.button and not self._renders:
            leave_unused(entry, *document.button, _NEEDS_A_BROWSER)
        return None

    async def on_links(self, visit: Visit) -> None:
        visit.result = self._paging.on_result(visit.entry, visit.result)
        await self._note_example(visit.entry, visit.result.reason)
        if not (visit.page and (found := visit.page.results.get(_CONTROLS))):
            return
        self._paging.add_requests(visit.page, found, visit.linked)
        for entry in visit.linked if self.crawl.is_signed_in else ():
            guess = found.guesses.get(entry.url) if "guessed" in entry.facts else None
            is_unclear = guess and guess.is_unclear and not self.crawl.gate.allows_action(entry.url)
            if is_unclear and entry.outcome is Outcome.QUEUED:
                entry.facts["as_guest"] = entry.facts["may_act"] = True

    async def on_row(self, row: Row, items: object) -> None:
        self._paging.forget_state(row.entry)

    async def review(self) -> None:
        """Requeue the wrong guesses that a real link has since led to, since those are broken."""
        async for entries in self.crawl.ledger.in_group(Reason.WRONG_GUESS):
            await self.crawl.frontier.requeue([each for each in entries if each.linked])

    async def _add_guesses(self, page: Page, found: Controls) -> None:
        """Add the guesses to the page's links. A control's choices are made on one page only.

        The page that a choice leads to has the form again, and would otherwise add a second choice.
        """
        entry, document = page.entry, page.document
        claim = self.crawl.ledger.claim
        for (form, control), choices in found.choices.items():
            if await claim(digest(form + control), entry.id) == entry.id:
                found.guesses |= choices
                if await claim(self._scope.within_site(control, entry), entry.id) != entry.id:
                    document.views.update(choices.keys() - document.links.keys())
        guesses = {
            url: guess
            for url, guess in found.guesses.items()
            if url in self._scope and url not in document.links
        }
        document.links |= {url: guess.label for url, guess in guesses.items()}
        document.guessed.update(guesses)
        if guesses:
            document.acting.update(self._acting(page, guesses))

    def _acting(self, page: Page, guesses: Mapping[str, Guess]) -> list[str]:
        """Return the guesses that may act, by the rules for a signed-in crawl's links."""
        document, uses = page.document, Counter(each.label for each in guesses.values())
        labels = {url: label for url, label in document.links.items() if url in self._scope}
        for url, guess in guesses.items():
            # An option or a row that has a label of its own only offers to show something.
            if not guess.is_button and uses[guess.label] == 1:
                labels[url] = "view"
        markup = LinkMarkup(buttons=frozenset(x for x in guesses if guesses[x].is_button))
        screen = ActionScreen()
        risks = screen.judge(page.entry.url, [*labels.items()], document.blocks, markup, False)
        return [
            url
            for url, guess in guesses.items()
            if guess.acts
            or (surely_acts(url) if guess.is_filter else isinstance(risks.get(url), Risk))
        ]

    async def _note_example(self, entry: Entry, reason: Reason) -> None:
        """Keep the run's first example of each reason, for the verdict."""
        if reason in _REMARKS and reason not in self._noted:
            self._noted.add(reason)
            await self.crawl.ledger.note(UNUSED + reason, [entry.url, entry.facts["detail"]])
