"""Stores what samples show, and requeues the held pages whose template needs a browser.

A feed cannot take a row back. So a page with scripts that was not rendered is held, with its
template in its record. Before held rows are released, those whose template has turned out to need a
browser are requeued. At the end of the crawl, a few others are requeued as last samples, and the
rest are released once nothing more is requeued. If rows are released sooner, their templates are
noted, so that the report can warn if one is proven later.
"""

import math
import uuid
from collections import Counter

from sitecrawler.core.frontier import Frontier
from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.notes import (
    NEEDS_BROWSER,
    REFUSED_REQUEST,
    RENDERS,
    UNRENDERED,
    UNSAMPLED,
    WRITTEN_AS_SERVED,
    Why,
)
from sitecrawler.features.render.templates import Sample, Sampler, Template
from sitecrawler.ledger import results
from sitecrawler.ledger.protocols import Ledger, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import UNDECIDED, Entry
from sitecrawler.utils.log import logger

_MAX_NOTED = 1000
_MAX_TEMPLATES = 10_000


class TemplateTracker:
    """Connects the `Sampler` to the ledger, which other workers and later runs share."""

    def __init__(self, frontier: Frontier, ledger: Ledger) -> None:
        self.sampler = Sampler()
        self.renders = Counter[str]()  # this run's, by `Why`
        self._frontier = frontier
        self._ledger = ledger
        self._run = uuid.uuid4().hex[:8]
        self._written: set[Template] = set()
        self._noted_refusals: set[Reason] = set()

    def restore(self, notes: Notes) -> None:
        names = (name for name in notes if name.startswith(NEEDS_BROWSER))
        self.sampler.proven.update(
            Template.read(name.removeprefix(NEEDS_BROWSER)) for name in names
        )

    async def count(self, why: Why) -> None:
        self.renders[why] += 1
        await self._ledger.note(RENDERS + self._run, dict(self.renders))

    async def learn(self, template: Template, sample: Sample) -> None:
        was_proven = template in self.sampler.proven
        self.sampler.learn(template, sample)
        if template in self.sampler.proven and not was_proven:
            logger.info(
                "Rendering pages like %s (%s), as scripts add to them", sample.url, template.family
            )
            await self._ledger.note(NEEDS_BROWSER + str(template), sample.url)

    async def note_written(self, template: Template) -> None:
        """Note that unrendered pages of a template went to the feed before the crawl's end."""
        if template not in self._written and len(self._written) < _MAX_NOTED:
            self._written.add(template)
            await self._ledger.note(WRITTEN_AS_SERVED + str(template), True)

    async def note_refused_request(self, reason: Reason, text: str) -> None:
        if reason not in self._noted_refusals:
            self._noted_refusals.add(reason)
            await self._ledger.note(REFUSED_REQUEST + reason, text)

    async def requeue_held(self, before: float) -> bool:
        """Requeue the held pages that are to be rendered. Return True if all others must wait."""
        self.restore(await self._ledger.notes())
        waiting: Counter[Template] = Counter()
        latest: dict[Template, Entry] = {}
        sampled: set[Template] = set()  # also by other workers, and before a resume
        requeued = 0
        async for entries in self._ledger.in_group(UNDECIDED):
            due = []
            for entry in entries:
                if "kind" not in entry.facts:
                    continue
                template = Template.read(facts_of(entry)["kind"])
                if "rendered" in entry.facts:
                    if len(sampled) < _MAX_TEMPLATES:
                        sampled.add(template)
                    if "passed_over" in entry.facts and template in self.sampler.proven:
                        due.append(entry)
                elif self.sampler.needs_browser(template):
                    due.append(entry)
                elif entry.facts["at"] < before and (
                    template in waiting or len(waiting) < _MAX_TEMPLATES
                ):
                    waiting[template] += 1
                    latest[template] = max(
                        latest.get(template, entry), entry, key=lambda e: e.facts["at"]
                    )
            requeued += await self._requeue(due, Why.TEMPLATE)
        if before < math.inf:
            for template in waiting:
                await self.note_written(template)
        elif requeued or await self._requeue(
            [latest[template] for template in self.sampler.last_samples(waiting)], Why.SAMPLE
        ):
            return True  # the requeued pages may lead to more pages and templates
        elif waiting:
            await self._ledger.note(UNRENDERED, waiting.total())
            if left := [x for x in waiting if not (x in sampled or self.sampler.knows(x))]:
                example = latest[max(left, key=waiting.__getitem__)].url
                await self._ledger.note(UNSAMPLED, [sum(waiting[x] for x in left), example])
        return False

    async def _requeue(self, entries: list[Entry], why: Why) -> int:
        for entry in entries:
            facts_of(entry)["to_render"] = why
        return await self._frontier.revise((entry, results.Retry()) for entry in entries)
