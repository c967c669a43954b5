"""Runs the sites' queues, retries failed sites on a resume, and notes each site's verdict."""

import time
from collections.abc import Sequence

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.plugin import Plugin
from sitecrawler.features.sites.outages import Patience
from sitecrawler.features.sites.queues import SiteQueues
from sitecrawler.features.sites.shares import caps_of
from sitecrawler.ledger import ending, results
from sitecrawler.ledger.lifecycle import can_be_requeued
from sitecrawler.ledger.notes import INCOMPLETE_SITES, SITES
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import DEAD_LETTERS, Entry, Outcome
from sitecrawler.output.sites import State, incomplete_sites, site_verdicts


class SitesPlugin(Plugin):
    """The plug-in of a crawl that has several sites, or a cap for each."""

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        self._scope = crawl.arguments.scope
        self._patience = Patience(crawl)
        self._queues: SiteQueues | None = None
        cap, site_cap = caps_of(crawl.arguments)
        at_site_cap = ending.at_limit(f"max_pages_per_site={site_cap}")
        queue = crawl.dispatcher.queue
        if self._scope.has_several_sites:
            crawl.dispatcher.queue = self._queues = SiteQueues(crawl, at_site_cap)
        elif not 0 < cap < site_cap:
            queue.cap, queue.at_cap = site_cap, at_site_cap

    async def open(self, notes: Notes) -> None:
        if not self._queues:
            return
        await self._queues.shares.open(notes)
        await self.crawl.dispatcher.restart_levels()
        await self.crawl.ledger.note(SITES, len(self._scope.site_names))
        await self._retry(notes)
        await self.crawl.ledger.note(INCOMPLETE_SITES, None)

    async def sync(self) -> None:
        if self.crawl.pacer.shortens_outages:
            self._patience.check()
        if self._queues and self.crawl.ledger.fleet and await self._queues.shares.catch_up():
            await self._queues.go_on()

    async def on_lease(self, entry: Entry, under_way: Sequence[Entry]) -> results.Result | None:
        """Fail the URLs of a host that is given up, with no request and no line in the log."""
        failure = self._queues and self.crawl.pacer.host(entry.url).given_up
        if not failure or entry.is_start or entry.callback:
            return None
        entry.facts["detail"] = failure.detail
        entry.facts["attempts"] = [{"at": time.time(), "error": failure.detail}]
        return results.Dead(Reason.HOST_DOWN, DEAD_LETTERS)

    async def close(self) -> None:
        if self._queues:
            async with self.crawl.archive() as archive:
                verdicts = site_verdicts(archive, self._scope)
            incomplete = [each for each in verdicts if not each.is_complete]
            await self.crawl.ledger.note(INCOMPLETE_SITES, incomplete)

    async def _retry(self, notes: Notes) -> None:
        """Requeue what an outage has failed, and the given URLs of the sites that gave no page."""
        crawl = self.crawl
        failed = {each.site for each in incomplete_sites(notes) if each.state is State.FAILED}

        def is_due(entry: Entry) -> bool:
            if entry.outcome is Outcome.DEAD and entry.reason is Reason.HOST_DOWN:
                return True
            is_given = "given" in entry.facts and entry.outcome is not Outcome.REDIRECT
            is_failed = is_given and self._scope.site_of(entry) in failed
            return is_failed and can_be_requeued(entry) and not crawl.admission.refusal(entry)

        batches = crawl.ledger.entries() if failed else crawl.ledger.in_group(DEAD_LETTERS)
        async for entries in batches:
            await crawl.frontier.requeue(list(filter(is_due, entries)))
