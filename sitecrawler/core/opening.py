"""Starts a crawl, or takes a stored one up again."""

import os
import socket
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence

from sitecrawler import __version__
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.scope import folder_of
from sitecrawler.core.frontier import Frontier
from sitecrawler.features.blocks.resume import forget_responses
from sitecrawler.ledger.changes import STANDARD_ROWS
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import (
    BLOCKED,
    DEAD_LETTERS,
    PENDING,
    RECHECK,
    REFUSED,
    Entry,
    Outcome,
    Purpose,
    total,
)
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted


class Opening:
    """`limits` are the settings behind the reasons. `refusals`, `restorers`, and then `steps`, take
    the last run's notes.
    """

    def __init__(
        self,
        frontier: Frontier,
        ledger: Ledger,
        arguments: Arguments,
        limits: Mapping[str, str],
        refusal: Callable[[Entry], Reason],
        has_standard_rows: bool,
        refusals: Sequence[Callable[[Notes], Awaitable[None]]],
        has_failed: Callable[[Notes], Awaitable[bool]],
        restorers: Sequence[Callable[[Notes], None]],
        steps: Sequence[Callable[[Notes], Awaitable[None]]],
    ) -> None:
        self._frontier = frontier
        self._ledger = ledger
        self._arguments = arguments
        self._limits = limits
        self._refusal = refusal
        self._has_standard_rows = has_standard_rows
        self._refusals = refusals
        self._has_failed = has_failed
        self._restorers = restorers
        self._steps = steps
        self.was_finished = False

    async def open(self) -> None:
        ledger, arguments = self._ledger, self._arguments
        notes = await ledger.notes()
        self.was_finished = finish_reason(notes) == "finished"
        if notes.get("signed in") and not (
            self.was_finished or arguments.credentials.claim_a_session
        ):
            raise RefusedError(
                f"The crawl {ledger.name} was signed in, and would now get a guest's pages. "
                "Give its --cookies, -H or --login-url again."
            )
        for refuse in self._refusals:
            await refuse(notes)
        if has_failed := await self._has_failed(notes):
            notes = await ledger.notes()
        for restore in self._restorers:
            restore(notes)
        # This comes before the last run's end is forgotten, in case of a kill.
        if has_failed or arguments.retry_dead:
            await self._requeue(DEAD_LETTERS)
        await self._requeue(BLOCKED)
        await self._announce()
        if fields := arguments.fields.names:
            arguments.fields.order_as(notes.get("fields", fields))
            await ledger.note("fields", arguments.fields.names)
        selectors = {**arguments.fields.arguments, "next_selector": arguments.next_selector}
        for name in ("content", "fields"):
            selectors.pop(name, None)
        await ledger.note("selectors", {name: each for name, each in selectors.items() if each})
        if arguments.spider.is_subclass:
            await ledger.note("subclass", True)  # so that `export` expects items of many shapes
        await ledger.note("keeps_variants", arguments.keeps_variants)
        await ledger.note("ended", None)
        await ledger.note("process", f"process {os.getpid()} on {socket.gethostname()}")
        # For a refresh to reuse them, all have to be so, and of one release.
        is_standard = "began" not in notes or notes.get(STANDARD_ROWS) == __version__
        await ledger.note(STANDARD_ROWS, is_standard and self._has_standard_rows and __version__)
        if "began" not in notes:
            await ledger.note(KEEPS_HEADERS, True)
        await ledger.note("began", notes.get("began", time.time()))
        for step in self._steps:
            await step(notes)
        await self._apply_changes(notes)
        await ledger.flush()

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
        logger.info("%s", told)
        pages, waiting = total(tallies, Outcome.PAGE), total(tallies, *PENDING)
        if pages or waiting:
            verb, stored = "Joining" if ledger.fleet else "Resuming", counted(pages, "page")
            logger.info("%s %s: %s, %s queued", verb, ledger.name, stored, f"{waiting:,}")

    async def _apply_changes(self, notes: Notes) -> None:
        before = notes.get("settings", self._limits)
        for reason in Reason:
            if any(before.get(name) != self._limits[name] for name in reason.settings):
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
            due = list(filter(self._may_go, entries))
            if group == BLOCKED:
                await forget_responses(self._frontier, due)
            await self._frontier.requeue(due)

    def _may_go(self, entry: Entry) -> bool:
        is_link = entry.purpose is Purpose.PAGE and not (entry.is_start or entry.callback)
        is_off_chain = self._arguments.next_selector and is_link and "position" not in entry.facts
        return not is_off_chain and not self._refusal(entry)
