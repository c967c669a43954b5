"""Starts a crawl, or takes a stored one up again."""

import os
import socket
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace

from sitecrawler.config.arguments import Arguments
from sitecrawler.frontier.frontier import Frontier
from sitecrawler.model.lifecycle import can_be_requeued
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import DEAD_LETTERS, PENDING, REFUSED, Entry, Outcome, Purpose, total
from sitecrawler.policy.symptoms import without_wall
from sitecrawler.policy.urls import url_id
from sitecrawler.store.protocols import Ledger, Notes
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted


class Opening:
    """`limits` are the settings behind the reasons. `restorers` take the last run's notes."""

    def __init__(
        self,
        frontier: Frontier,
        ledger: Ledger,
        arguments: Arguments,
        limits: Mapping[str, str],
        refusal: Callable[[Entry], Reason],
        restorers: Sequence[Callable[[Notes], None]],
    ) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._arguments = arguments
        self._limits = limits
        self._refusal = refusal
        self._restorers = restorers
        self.waits_for_start = arguments.spider.has_own_start

    async def open(self) -> list[Entry]:
        """Returns the start URL's entry, if the ledger does not have it yet."""
        ledger, arguments = self._ledger, self._arguments
        scope = f"Crawling {arguments.start_url}. Scope: {arguments.scope.describe()}."
        if not arguments.include and (folder := arguments.scope.folder_pattern()):
            scope += f" To keep to this folder, add -a 'include={folder}'"
        logger.info("%s", scope)

        notes = await ledger.notes()
        for restore in self._restorers:
            restore(notes)
        if fields := arguments.fields.names:
            arguments.fields.order_as(notes.get("fields", fields))
            await ledger.note("fields", arguments.fields.names)
        selectors = {**arguments.fields.arguments, "next_selector": arguments.next_selector}
        selectors.pop("content", None)
        await ledger.note("selectors", {name: each for name, each in selectors.items() if each})
        if arguments.spider.is_subclass:
            await ledger.note("subclass", True)  # so that `export` expects items of many shapes
        await ledger.note("keeps_variants", arguments.keeps_variants)
        await ledger.note("ended", None)
        await ledger.note("process", f"process {os.getpid()} on {socket.gethostname()}")
        await ledger.note("began", notes.get("began", time.time()))
        seeds = await self._seeds()
        await self._apply_changes(notes)
        await ledger.flush()
        return seeds

    async def _seeds(self) -> list[Entry]:
        ledger, url, tallies = self._ledger, self._arguments.start_url, await self._frontier.tally()
        pages, waiting = total(tallies, Outcome.PAGE), total(tallies, *PENDING)
        start = Entry(url_id(url), url, facts={"start": True})
        known = await ledger.get(start.id)
        if pages or waiting:
            verb, stored = "Joining" if ledger.fleet else "Resuming", counted(pages, "page")
            logger.info("%s %s: %s, %s queued", verb, ledger.name, stored, f"{waiting:,}")
        elif known and can_be_requeued(known):
            await self._frontier.requeue([replace(start, outcome=known.outcome, counted=True)])
        return [] if known else [start]

    async def _apply_changes(self, notes: Notes) -> None:
        before = notes.get("settings", self._limits)
        for reason in Reason:
            if any(before.get(name) != self._limits[name] for name in reason.settings):
                await self._requeue(reason)
        if self._arguments.retry_dead:
            await self._requeue(DEAD_LETTERS)
            await self._requeue(REFUSED)
            # The refused URLs get another turn, and say again if the wall still stands.
            await self._ledger.note("warnings", without_wall(notes.get("warnings", ())))
            for name, symptoms in notes.items():
                if name.startswith("symptoms ") and symptoms["counts"].pop("walls", 0):
                    await self._ledger.note(name, symptoms)
        await self._ledger.note("settings", self._limits)

    async def _requeue(self, group: str) -> None:
        """Give every URL of the group a fresh turn, if the gate now lets it through."""
        async for entries in self._ledger.in_group(group):
            await self._frontier.requeue(list(filter(self._may_go, entries)))

    def _may_go(self, entry: Entry) -> bool:
        is_link = entry.purpose is Purpose.PAGE and not (entry.is_start or entry.callback)
        is_off_chain = self._arguments.next_selector and is_link and "position" not in entry.facts
        return not is_off_chain and not self._refusal(entry)
