"""Takes a correction through its steps, and notes which are still due."""

from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.corrections.dependents import Dependents
from sitecrawler.features.corrections.depths import Depths
from sitecrawler.features.corrections.links import StoredLinks
from sitecrawler.features.corrections.patterns import PatternReview
from sitecrawler.features.corrections.starts import Starts
from sitecrawler.ledger.formats import upgrade_identity
from sitecrawler.ledger.identity import (
    CORRECTION,
    REWRITING,
    ROOM_GIVEN_BACK,
    needs_correction,
    starts_in,
)
from sitecrawler.ledger.notes import patterns_in
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import PENDING, total
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted

# The other keys of the note: the added start URLs, the ids of their stored pages, whether the
# crawl has gained given URLs, and whether the stored links and sitemaps are still to be read.
_ADDED, _PAGES, _HAS_GROWN, _LINKS, _SITEMAPS = "added", "pages", "has_grown", "links", "sitemaps"


class CorrectionsPlugin(Plugin):
    """Rewrites the records when the run opens, and later queues what they lead to."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._ledger = crawl.ledger
        self._identity = crawl.arguments.identity()
        self._starts = Starts(crawl)
        self._links = StoredLinks(crawl)
        self._due: dict[str, Any] = {}

    async def before_open(self, notes: Notes) -> None:
        if notes["identity"].get("url_list") not in (None, self._identity.get("url_list")):
            await self._starts.refuse_a_shorter_list()

    async def open(self, notes: Notes) -> None:
        self._due = notes.get(CORRECTION) or {}
        if needs_correction(notes, self._identity):
            await self._begin(notes)
            await self._rewrite(notes)
        if self._due.get(_LINKS):
            self.crawl.seeding.further.append(self._follow_links)

    async def on_idle(self, final: bool) -> bool:
        """Read the sitemaps again, and follow what the new pages have brought within reach."""
        crawl, arguments = self.crawl, self.crawl.arguments
        if final or not self._due or crawl.seeding.is_due:
            return False
        if self._due.get(_SITEMAPS):
            await self._links.reread_sitemaps(may_fetch=self._due[_HAS_GROWN])
            await self._note({_SITEMAPS: False})
        if arguments.max_depth is not None:
            await Depths(crawl, rewrites_rows=False).lower()
        # An added start URL's redirects may have moved its folder.
        if arguments.max_depth is not None or arguments.scope.keeps_to_folders:
            await self._links.follow()
        tallies = await crawl.frontier.tally()
        if has_more := bool(total(crawl.dispatcher.queue.within_shares(tallies), *PENDING)):
            crawl.frontier.changed.set()
        elif not total(tallies, *PENDING):
            self._due = {}
            await self._ledger.note(CORRECTION, None)
        return has_more

    async def _begin(self, notes: Notes) -> None:
        """Note the work first and the new identity last, so that a kill loses none of the work."""
        old, new = upgrade_identity(notes["identity"]), self._identity
        added = [url for url in starts_in(new) if url not in starts_in(old)]
        has_new_list = old.get("url_list") != new.get("url_list")
        has_grown = bool(added or has_new_list or self._due.get(_HAS_GROWN))
        steps = dict.fromkeys((REWRITING, _LINKS, _SITEMAPS), True)
        still_due = [url for url in self._due.get(_ADDED, ()) if url in starts_in(new)]
        await self._note({**steps, _HAS_GROWN: has_grown, _ADDED: sorted({*still_due, *added})})
        if has_new_list:
            notes["url list"] = {}  # so that it is queued again
            await self._ledger.note("url list", {})
        await self._ledger.note("identity", new)
        changes = [f"start_url={url} added" for url in added]
        changes += [f"url_list is now {new.get('url_list')}"] * has_new_list
        for name in ("include", "exclude"):
            before, now = set(patterns_in(old[name])), set(patterns_in(new[name]))
            changes += [f"{name}={each} added" for each in sorted(now - before)]
            changes += [f"{name}={each} dropped" for each in sorted(before - now)]
        logger.info("Correcting the crawl: %s", ", ".join(changes) or "as its last run began to")

    async def _rewrite(self, notes: Notes) -> None:
        crawl, arguments = self.crawl, self.crawl.arguments
        pages = [await self._starts.mark_start(url) for url in self._due[_ADDED]]
        if not notes.get("url list"):
            await self._starts.mark_listed()
        await (patterns := PatternReview(crawl)).run()
        await (dependents := Dependents(crawl)).run()
        if self._due[_HAS_GROWN]:
            await Depths(crawl, rewrites_rows=True).lower()
        await crawl.plugins.run(Plugin.on_correction, dependents.gone, sorted(dependents.back))
        await self._ledger.note(ROOM_GIVEN_BACK, dependents.room)
        if arguments.include or arguments.exclude:  # the gate has now seen every URL
            await crawl.runner.housekeeper.sync()
            await self._ledger.note("watches patterns", True)
        if self._ledger.fleet:
            await self._outdate_shares(notes)
        await self._note({REWRITING: False, _PAGES: list(filter(None, pages))})
        # The rest of the opening reads these.
        notes.update(await self._ledger.notes())
        copies = counted(dependents.copies, "page")
        again = f" To be fetched again, as an original has left or returned: {copies}."
        logger.info("%s%s", patterns.summary, again * bool(dependents.copies))

    async def _outdate_shares(self, notes: Notes) -> None:
        from sitecrawler.output.shares import outdated_shares

        for name, note in (shares := outdated_shares(notes)).items():
            await self._ledger.note(name, note)
        if len(shares) > 1:
            logger.warning(
                "Each worker's feed keeps its old rows until that worker has run with the new "
                "arguments. export has the corrected crawl."
            )

    async def _follow_links(self) -> None:
        await self._links.follow(self._due[_PAGES])
        await self._note({_LINKS: False, _ADDED: [], _PAGES: []})

    async def _note(self, changes: dict[str, Any]) -> None:
        self._due = self._due | changes
        await self._ledger.note(CORRECTION, self._due)
