"""Gives each page to the trap learner, and applies its decisions to links and rows."""

import asyncio
import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Container, Iterable, Mapping, Sequence

from scrapy.crawler import Crawler

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.frontier import skipped
from sitecrawler.core.holds import HeldRow, Hold
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visit
from sitecrawler.features.traps.copies import Copies
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.hold_back import Exemptions
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.learner import TrapLearner
from sitecrawler.features.traps.noise import note_places
from sitecrawler.features.traps.review import TrapReview, VariantReview
from sitecrawler.features.traps.runs import FURTHER_LABELS, RUNS, further_labels_of, runs_of
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.features.traps.shared_learner import SharedLearner
from sitecrawler.features.traps.stored_pages import (
    StoredPages,
    as_fetched,
    note_near_duplicate,
)
from sitecrawler.features.traps.variants import may_be_proved
from sitecrawler.features.traps.verdicts import VariantJudge
from sitecrawler.ledger import results
from sitecrawler.ledger.link_context import LinkContext, penalty_of
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.page.job import PageTask
from sitecrawler.page.places import runs_by_place
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

_WINDOW = 100  # pages, over which the share of useful ones is watched


class TrapsPlugin(Plugin):
    """Judges pages, ranks and holds back links, and holds the rows that may be variants."""

    @classmethod
    def check(cls, crawler: Crawler, arguments: Arguments, config: Config) -> None:
        config.flag("SITECRAWLER_TRAPS_ENABLED")
        _exemptions(config)

    def __init__(self, crawl: SiteCrawl) -> None:
        super().__init__(crawl)
        arguments, ledger = crawl.arguments, crawl.ledger
        follows_links = arguments.follow and not arguments.get("next_selector")
        is_enabled = crawl.config.flag("SITECRAWLER_TRAPS_ENABLED") and follows_links
        self.learner = TrapLearner(is_enabled, _exemptions(crawl.config))
        self.copies = Copies(crawl)
        self._shared = shared = SharedLearner(ledger, self.learner, arguments.scope)
        self._stored = StoredPages(crawl, shared)
        self._judge_variant = VariantJudge(ledger, shared, self._stored)
        self._review_traps = TrapReview(crawl, shared)
        self._review_variants = VariantReview(crawl, shared)
        self._second_fetches = defaultdict[TrapLearner, asyncio.Lock](asyncio.Lock)
        self._recent: deque[tuple[str, str] | None] = deque(maxlen=_WINDOW)
        self._collapsed = False

    async def open(self, notes: Notes) -> None:
        if "began" in notes and self.learner.has_exemptions:
            await self._review_variants.reopen_exempt()

    async def on_correction(self, gone: Container[str], back: Iterable[str]) -> None:
        await self._shared.sync()
        await self._shared.share(self.learner.forget(gone))
        for page_id in back:
            if page := await self._stored.load(page_id):
                learner = self._shared.learner_at(Entry(page_id, page.url))
                await self._shared.share(learner.relearn(learner.judge(page)))

    async def sync(self) -> None:
        await self._shared.sync()

    async def review(self) -> None:
        await self._review_traps()
        await self._review_variants()

    async def on_lease(self, entry: Entry, under_way: Sequence[Entry]) -> results.Result | None:
        if held := await self._shared.hold_at_lease(entry):
            return held
        return results.Deferred() if self._shared.is_early(entry, under_way) else None

    def page_tasks(self) -> Mapping[str, PageTask]:
        tasks: dict[str, PageTask] = {RUNS: runs_of, FURTHER_LABELS: further_labels_of}
        return tasks | {"places": note_places} if self.learner.noisy else tasks

    async def on_links(self, visit: Visit) -> None:
        entry, page = visit.entry, visit.page
        if not page or page.stored_row:
            return
        learner, names = self._shared.learner_at(entry), self.copies.names_at(entry)
        document, refusals = page.document, visit.refusals
        admitted = [link for link in visit.links if link.url not in refusals]
        fetched = as_fetched(entry, document, [link.url for link in admitted], page.results[RUNS])
        judgement = await self._judge(entry, fetched, page.served is not None)
        # A page that a spider or the user's list has asked for is never left out.
        is_asked_for = entry.callback or "given" in entry.facts or "document" in entry.facts
        may_be_left_out = entry.purpose is Purpose.PAGE and not (is_asked_for or entry.is_start)
        may_be_left_out = may_be_left_out and not learner.is_exempt(entry.url, entry.link_context)
        # An exact copy is a plain duplicate, unless its original waits too.
        waits = may_be_left_out and (
            judgement.exact_copy.waits if judgement.exact_copy else may_be_proved(judgement)
        )
        wanted = {link.url for link in visit.new_links}
        feedback, update = learner.learn(judgement, waits or bool(visit.holds), wanted)
        await self._shared.share(update)
        self._warn_of_collapse(entry.url, judgement)
        entry.facts["fruitful"] = judgement.is_useful
        if learner.enabled:
            names.note_links(admitted)
        entry.forget("claim")
        if may_be_left_out:
            visit.held_facts["claim"] = names.claim(entry.id, entry.url, document)
        if not waits:
            visit.remark(note_near_duplicate(entry, judgement))
        elif visit.has_all_links:
            visit.holds.add(Hold.DOUBT)
        self._rank(visit.linked, learner, judgement, feedback.contexts)

    async def on_items(self, visit: Visit) -> None:
        entry, claim = visit.entry, visit.held_facts.get("claim")
        if not (claim and visit.page and visit.content_hash):
            self.copies.note_no_candidate(entry)
        elif await self.copies.has_to_wait(entry, claim, visit.content_hash, bool(visit.holds)):
            visit.holds.add(Hold.ORDER)

    async def on_dead_end(self, entry: Entry, target: Entry | None) -> None:
        context = entry.link_context
        # A server error that will be retried counts only for a link that every page has.
        # Otherwise all such links would be tried before any had run out of retries.
        if entry.outcome is Outcome.WAITING and "tab" not in context:
            return
        names = await self._shared.charge_dead_end(entry)
        if target and names:  # the budgets are credited again if the target is useful
            target.facts["clue"] = target.link_context | {"via": [*names, *context.get("via", ())]}

    async def before_release(self, before: float) -> bool:
        await self.copies.make_verdicts_due(before)
        return True

    async def on_release(self, row: HeldRow) -> results.Result | None:
        return await self._judge_variant(row)

    async def _judge(self, entry: Entry, page: FetchedPage, is_rendered: bool) -> Judgement:
        """Judge a page, fetching it a second time if its new content may be noise."""
        learner, share = self._shared.learner_at(entry), self._shared.share
        judgement, second_fetch = (
            await self._stored.judge(page, learner),
            self._second_fetches[learner],
        )
        if second_fetch.locked() and learner.noise_suspicion(judgement):
            # Wait for the second fetch that is under way, which may show this page's new content to
            # be noise.
            async with second_fetch:
                judgement = learner.judge(page)
        is_repeatable = entry.method == "GET" and entry.facts.keys().isdisjoint(
            ("document", "as_guest")
        )
        if not (is_repeatable and learner.wants_second_fetch(judgement)):
            return judgement
        # The only way to tell a request id from a price is to fetch the page twice.
        suspicion, entry.facts["fetched_twice"] = learner.noise_suspicion(judgement), True
        update = learner.start_second_fetch(suspicion)
        async with second_fetch:
            await share(update)
            purpose = "again, to see what changes by itself"
            second = await self.crawl.prober.fetch(page.url, purpose, is_rendered)
            for each in (page.document, second.page) if second.page else ():
                if each.places is None:
                    each.places = await self.crawl.parser.read(each.html, runs_by_place)
            await share(learner.learn_noise(suspicion, page.document, second.page))
        return learner.judge(page)

    def _rank(
        self,
        links: list[Entry],
        learner: TrapLearner,
        judgement: Judgement,
        contexts: Mapping[str, LinkContext],
    ) -> None:
        """Give each admitted link its place in the queue, or hold it back."""
        if not links:
            return
        turns = self.crawl.admission.turns_at(judgement.page.url)
        new = [link for link in judgement.links.values() if link.key in judgement.new_links]
        lane = _lanes(judgement.shape, new)
        for entry in (each for each in links if each.outcome is Outcome.QUEUED):
            shape, context = judgement.links[entry.url], contexts[entry.url]
            entry.penalty = penalty_of(context)
            if self.crawl.arguments.max_depth is None and learner.enabled:
                if delay := learner.delay(judgement, shape, context):
                    context["late"] = True
                    entry.rank += delay
                if shape.key in judgement.new_links:
                    entry.rank = turns.rank(f"{lane(shape)} {delay}", entry.rank)
            if context:
                entry.facts["clue"] = context
                if held := self._shared.hold_when_found(entry):
                    skipped(entry, held)

    def _warn_of_collapse(self, url: str, judgement: Judgement) -> None:
        """Name the kinds of URL at fault, once each time that useful pages fall under a fifth."""
        self._recent.append(None if judgement.is_useful else (judgement.kind, url))
        if len(self._recent) < _WINDOW // 2:
            return
        share, was_collapsed = self._recent.count(None) / len(self._recent), self._collapsed
        self._collapsed = share < (0.5 if was_collapsed else 0.2)
        if self._collapsed and not was_collapsed:
            redundant = list(filter(None, self._recent))
            examples, kinds = dict(redundant), Counter(kind for kind, _ in redundant).most_common(3)
            logger.warning(
                "New content has collapsed: under a fifth of recent pages brought any. "
                "Most of the others were %s",
                "; ".join(f"{kind} ({count}, such as {examples[kind]})" for kind, count in kinds),
            )


def _lanes(page: Shape, new_links: Iterable[Shape]) -> Callable[[Shape], str]:
    """Return a function that names a link's lane. Lanes take turns in the queue.

    Each section has a lane, and so has a thin chain within it. All links to other sections share
    one lane, so a maze cannot gain turns by inventing names.
    """
    sizes = Counter(link.family for link in new_links)

    def lane(link: Shape) -> str:
        if link.section_pattern != page.section_pattern:
            return ""
        is_chain = link.family == page.family and sizes[link.family] == 1
        return f"chain {link.family}" if is_chain else link.section_pattern

    return lane


def _exemptions(config: Config) -> Exemptions:
    value = config.settings["SITECRAWLER_TRAP_EXEMPT"] or ""
    try:
        return Exemptions(value.split() if isinstance(value, str) else value)
    except re.error as error:
        raise RefusedError(
            f"SITECRAWLER_TRAP_EXEMPT {error.pattern!r} is neither a trap's pattern nor a "
            f"regular expression: {error}."
        ) from None
