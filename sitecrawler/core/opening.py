"""Starts a crawl, or takes a stored one up again."""

import os
import socket
import time
from typing import TYPE_CHECKING

from scrapy.utils.misc import load_object

from sitecrawler import __version__
from sitecrawler.config.registry import FEATURES
from sitecrawler.config.scope import folder_of
from sitecrawler.core.plugin import Plugin
from sitecrawler.ledger.identity import CORRECTION, ROOM_GIVEN_BACK, needs_correction
from sitecrawler.ledger.notes import STANDARD_ROWS, WATCHES_ROWS, finish_reason
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import (
    BLOCKED,
    DEAD_LETTERS,
    PENDING,
    RECHECK,
    REFUSED,
    Outcome,
    total,
)
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl


class Opening:
    """Restores the components from the ledger's notes, and requeues what deserves another turn."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        self._crawl = crawl
        self._frontier = crawl.frontier
        self._ledger = crawl.ledger
        self._arguments = crawl.arguments
        self._limits = crawl.config.limits  # the settings behind the reasons for skipping a URL
        self.was_finished = False  # a plug-in that finds more to do sets it back
        # Whether the last run got a block page or a placeholder in place of the site.
        self.was_site_replaced = False
        self.announcement = ""  # a plug-in's first line for the log, if the run is no plain crawl
        # By origin, the URLs that were counted against the cap and that a correction has removed.
        self.room_given_back: dict[str, int] = {}

    async def open(self) -> None:
        crawl, ledger, arguments = self._crawl, self._ledger, self._arguments
        notes = await ledger.notes()
        is_corrected = needs_correction(notes, arguments.identity())
        if has_correction := is_corrected or bool(notes.get(CORRECTION)):
            for name, feature in FEATURES.items():
                if feature.corrects:
                    crawl.plugins.add(name, load_object(feature.plugin)(crawl))
        self.was_finished = finish_reason(notes) == "finished" and not has_correction
        if notes.get("signed in") and not (
            self.was_finished or arguments.credentials.claim_a_session
        ):
            raise RefusedError(
                f"The crawl {ledger.name} was signed in, and would now get a guest's pages. "
                "Give its --cookies, -H or --login-url again."
            )
        await crawl.plugins.run(Plugin.before_open, notes)

        verdict = await crawl.verdict.on(notes) if finish_reason(notes) or is_corrected else None
        self.was_site_replaced = bool(verdict and verdict.is_site_replaced)
        # Pages that were taken for good ones would make the real site look like an outage.
        await self.forget_if_replaced(notes, "good ", "start_page")
        arguments.scope.restore(notes)
        crawl.pacer.restore(notes, crawl.gate.is_ruled_out)
        for component in (crawl.jar, crawl.row_builder):
            component.restore(notes)
        await self._note_run(notes)
        await crawl.jar.take_given(arguments.credentials, notes)
        await crawl.runner.housekeeper.open(notes)
        await crawl.plugins.run(Plugin.open, notes)
        self.room_given_back = notes.get(ROOM_GIVEN_BACK, {})

        if arguments.retry_dead or (verdict and crawl.verdict.failure_in(verdict)):
            await self._requeue(DEAD_LETTERS)
        await self._requeue(BLOCKED)
        await self._announce()
        # The last run's end is forgotten only now, so that a kill repeats the steps above.
        await ledger.note("ended", None)
        await crawl.seeding.open(notes)
        await self._apply_changes(notes)
        await ledger.flush()

    async def forget_if_replaced(self, notes: Notes, *prefixes: str) -> None:
        """Empty the notes whose names begin so, if the last run did not get the real site."""
        for name in notes if self.was_site_replaced else ():
            if name.startswith(prefixes):
                notes[name] = []
                await self._ledger.note(name, [])

    async def _note_run(self, notes: Notes) -> None:
        ledger, arguments = self._ledger, self._arguments
        if fields := arguments.fields.names:
            arguments.fields.order_as(notes.get("fields", fields))
            await ledger.note("fields", arguments.fields.names)
        selectors = dict(arguments.fields.arguments)
        for name in ("content", "fields"):
            selectors.pop(name, None)
        await ledger.note("selectors", {name: each for name, each in selectors.items() if each})
        if arguments.spider.is_subclass:
            await ledger.note("subclass", True)  # so that `export` expects items of many shapes
            if fields and "began" not in notes:
                await ledger.note(WATCHES_ROWS, True)
        if arguments.get("proxy"):
            await ledger.note("had a proxy", True)
        elif notes.get("had a proxy") and not self.was_finished:
            logger.warning("An earlier run of this crawl had --proxy, and this one has none.")
        await ledger.note("keeps_variants", arguments.keeps_variants)
        await ledger.note("process", f"process {os.getpid()} on {socket.gethostname()}")
        # Stored rows can be reused only if all are standard ones, from one release.
        is_standard = "began" not in notes or notes.get(STANDARD_ROWS) == __version__
        await ledger.note(
            STANDARD_ROWS, is_standard and self._crawl.has_standard_rows and __version__
        )
        if "began" not in notes:
            await ledger.note(KEEPS_HEADERS, True)
        await ledger.note("began", notes.get("began", time.time()))

    async def _announce(self) -> None:
        ledger, arguments, tallies = self._ledger, self._arguments, await self._frontier.tally()
        scope, listed = arguments.scope, arguments.url_list
        starts = [*arguments.start_urls]
        starts += [f"{counted(listed.urls, 'URL')} of {listed.name}"] if listed else []
        told = f"Crawling {', '.join(starts)}. Scope: {scope.describe()}."
        if not arguments.follow:
            told = f"Fetching {', '.join(starts)}, and following no links."
        elif not (arguments.include or scope.keeps_to_folders or listed):
            told += " To keep to this folder, add --folder" * bool(folder_of(arguments.start_url))
        logger.info("%s", self.announcement or told)
        pages, waiting = total(tallies, Outcome.PAGE), total(tallies, *PENDING)
        if pages or waiting:
            verb, stored = "Joining" if ledger.fleet else "Resuming", counted(pages, "page")
            logger.info("%s %s: %s, %s queued", verb, ledger.name, stored, f"{waiting:,}")

    async def _apply_changes(self, notes: Notes) -> None:
        before = notes.get("settings", self._limits)
        for reason in Reason:
            if any(before.get(name) != self._limits.get(name) for name in reason.settings):
                await self._requeue(reason)
        credentials = self._arguments.credentials
        are_new = credentials.are_new(notes)
        if self._arguments.retry_dead or are_new:
            await self._requeue(REFUSED)
            await self._requeue(Reason.SIGN_IN)
        if self._arguments.retry_dead or are_new or before != self._limits:
            async for checks in self._ledger.in_group(RECHECK):
                await self._frontier.requeue(checks)
        if are_new:
            await self._ledger.note("credentials", credentials.mark)
        await self._ledger.note("settings", self._limits)

    async def _requeue(self, group: str) -> None:
        """Give every URL of the group a fresh turn, if the gate now lets it through."""
        async for entries in self._ledger.in_group(group):
            for entry in entries if group == Reason.ACTION else ():
                entry.facts.pop("as_guest", None)  # it goes only if the user now allows it
            due = [entry for entry in entries if not self._crawl.admission.refusal(entry)]
            if group == BLOCKED:
                await self._frontier.forget_responses(due)
            await self._frontier.requeue(due)
