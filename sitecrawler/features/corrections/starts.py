"""Makes start URLs and listed URLs of those that the crawl has already met in another way."""

from contextlib import closing
from dataclasses import replace

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.corrections.records import Rewriter
from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason
from sitecrawler.ledger.records import PENDING, READ, Entry, Outcome
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.url_keys import url_id


class Starts:
    """Checks and marks the URLs that a correction adds. `Seeding` queues those that are unknown."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._crawl = crawl
        self._ledger = crawl.ledger
        self._list = crawl.arguments.url_list
        self._rewriter = Rewriter(crawl)

    async def refuse_a_shorter_list(self) -> None:
        with closing(Scratch()) as listed:
            for line in self._list or ():
                listed[self._crawl.seeding.id_for(line)] = True
                if line.expected:  # an earlier run may have read the map as a plain list
                    listed[url_id(line.text)] = True
            async for entries in self._ledger.entries():
                for entry in (each for each in entries if "line" in each.facts):
                    if entry.id not in listed and entry.reason is not Reason.INVALID_URL:
                        raise RefusedError(
                            f"The crawl {self._ledger.name} was started with a url_list that had "
                            f"{entry.url} in line {entry.facts['line']}, and this one lacks it. A "
                            "resume may add URLs, but not drop one. Put it back and exclude it, "
                            "or add -a fresh=true to start again."
                        )
                await self._ledger.flush()

    async def mark_start(self, url: str) -> str | None:
        """Mark a start URL and all that it redirects to. Return the id of its stored page."""
        if not (end := await self._marked_chain(url)):
            return None
        is_redirected = end.id != url_id(url)
        if end.outcome not in (READ | PENDING) - {Outcome.VARIANT}:
            # It is to become a row, or the crawl has to note why it gave no page.
            end.forget("clue", "as_guest", "may_act", *["hops"] * (not is_redirected))
            await self._rewriter.fetch_again(end if is_redirected else replace(end, url=url))
            return None
        await self._rewriter.save(replace(end, rank=0))
        if end.outcome in READ and is_redirected:
            await self._crawl.scoping.start_landed(url, end.url)
        return end.id if end.outcome in READ else None

    async def _marked_chain(self, url: str) -> Entry | None:
        """Mark the records of a URL's redirects, and return the last, which is not yet saved."""
        entry, passed = await self._ledger.get(url_id(url)), set()
        while entry:
            entry = await self._rewriter.restore(entry) if is_set_aside(entry) else entry
            entry.facts["start"] = True
            if entry.reason is not Reason.REDIRECTED or entry.id in passed:
                break
            passed.add(entry.id)
            await self._rewriter.save(entry)
            entry = await self._ledger.get(entry.facts["target"])
        return entry

    async def mark_listed(self) -> None:
        for line in (each for each in self._list or () if not each.is_bad):
            entry = await self._ledger.get(self._crawl.seeding.id_for(line))
            if entry and entry.facts.get("line") != line.number:
                await self._mark_line(entry, line.number)
            if line.number % 500 == 0:
                await self._ledger.flush()

    async def _mark_line(self, entry: Entry, number: int) -> None:
        entry = await self._rewriter.restore(entry) if is_set_aside(entry) else entry
        is_new = "line" not in entry.facts
        entry.facts |= {"line": number, "given": True}
        # A listed URL is neither held back nor a variant.
        if is_new and (entry.outcome is Outcome.VARIANT or entry.reason in TRAP_REASONS):
            entry.forget("clue")
            await self._rewriter.fetch_again(entry)
        else:
            await self._rewriter.save(entry)
