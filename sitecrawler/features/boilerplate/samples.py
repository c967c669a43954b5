"""Keeps each template's sample, judges it, and marks its pages for release.

The samples are held pages, and what is learned is a note. So a resumed run, or another worker, can
go on where this one stops. It lacks only the samples of pages that were released already.
"""

from collections import defaultdict
from collections.abc import Iterable, Set
from enum import Enum, auto
from math import inf
from typing import Any, NamedTuple

from scrapy import signals

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.core.holds import STILL_HELD
from sitecrawler.features.boilerplate.facts import facts_of
from sitecrawler.ledger.notes import notes_by_site, site_note
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.records import UNDECIDED, Entry, Outcome
from sitecrawler.page.content.learning import among_rare, boilerplate_in
from sitecrawler.page.content.samples import CUT, Mark, Sample, forms_of
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.utils.scratch import Scratch

# A site's notes. The first has the keys of its boilerplate, and the templates that are known.
_BOILERPLATE, _FRONT_PAGE = "boilerplate", "front page"
# A template is judged at each of these sizes of its sample, until the result is clear.
_SIZES = (10, 30, 100, 250, 500)
# Its later pages may have other boilerplate, so samples are taken until they add up to this many.
_ENOUGH, _ENOUGH_AGAIN = 100, 20  # the second in a refresh


class _Template(NamedTuple):
    """One of a site's templates."""

    site: str
    name: str


class _Occasion(Enum):
    """Why a sample is judged."""

    GROWN = auto()
    OVERDUE = auto()  # its pages have waited long, so only text in doubt is worth more waiting
    LAST = auto()  # no more pages will come


class Samples:
    """The pages that wait until their template's boilerplate is known."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._crawl, self._ledger, self._scope = crawl, crawl.ledger, crawl.arguments.scope
        self._rules = crawl.parser.rules_by_site
        self._held = defaultdict[_Template, set[str]](set)  # the ids of its pages
        self._released = Scratch()  # by template: the samples of pages that wait no longer
        self._was_known: set[_Template] = set()  # to the crawl that this one refreshes
        self._coming: dict[str, _Template] = {}  # by id, the pages that are about to be held
        crawl.crawler.signals.connect(self._released.close, signals.engine_stopped)

    def restore(self, notes: Notes, earlier: Notes) -> None:
        """Take up what this crawl has learned. Templates of an earlier one are judged anew."""
        for site, own in notes_by_site(earlier).items():
            keys, templates = own.get(_BOILERPLATE, [[], []])
            self._take_up(site, keys, [])
            self._was_known.update(_Template(site, name) for name in templates)
        for site, own in notes_by_site(notes).items():
            self._take_up(site, *own.get(_BOILERPLATE, [[], []]))

    def is_known(self, entry: Entry, template: str) -> bool:
        return template in self._crawl.parser.rules_at(entry).templates

    async def note_front_page(self, entry: Entry, sample: Sample) -> None:
        note = site_note(self._scope.site_of(entry), _FRONT_PAGE)
        await self._ledger.note(note, sorted(sample.keys))

    def add(self, entry: Entry) -> None:
        self._coming[entry.id] = self._template_of(entry)

    async def judge_grown(self) -> None:
        """Take in the pages that have been committed, and judge the samples that are due."""
        due = set()
        for entry_id in self._coming.keys() - self._crawl.frontier.leases.keys():
            template = self._coming.pop(entry_id)
            self._held[template].add(entry_id)
            is_known = template.name in self._at(template.site).templates
            if is_known or len(self._held[template]) in _SIZES:
                due.add(template)
        for template in due:
            await self._judge([template], _Occasion.GROWN)

    async def judge_overdue(self, before: float) -> None:
        """Judge the templates that have a page from before then, whoever has fetched it."""
        overdue = defaultdict[str, set[_Template]](set)
        async for entries in self._ledger.in_group(UNDECIDED):
            for entry in (each for each in entries if "sample" in each.facts):
                self._coming.pop(entry.id, None)
                self._held[template := self._template_of(entry)].add(entry.id)
                if entry.facts["at"] < before:
                    overdue[template.site].add(template)
        for templates in overdue.values():
            await self._judge(
                list(templates), _Occasion.LAST if before == inf else _Occasion.OVERDUE
            )

    async def _judge(self, templates: list[_Template], occasion: _Occasion) -> None:
        """Learn from the samples of one site, and release those that need not wait any longer."""
        site = templates[0].site
        note = site_note(site, _BOILERPLATE)
        self._take_up(site, *await self._ledger.read_note(note) or ([], []))  # of other workers
        rules = self._at(site)
        front_page = await self._ledger.read_note(site_note(site, _FRONT_PAGE))
        trusted, ready = rules.boilerplate.union(front_page or ()), []
        samples: list[list[Sample]] = []
        for template in templates:
            entries = await self._sample_of(template)
            if template.name not in rules.templates:
                samples.append([_sample_from(facts_of(each)["sample"]) for each in entries])
                if not self._learn(template, samples[-1], trusted, occasion):
                    continue
            ready += entries
            del self._held[template]
        self._take_up(site, among_rare(samples, trusted), [])
        if (learned := self._at(site)) != rules:
            await self._ledger.note(note, [sorted(learned.boilerplate), sorted(learned.templates)])
        await self._release(ready, learned.boilerplate)

    def _learn(
        self, template: _Template, held: list[Sample], trusted: Set[int], occasion: _Occasion
    ) -> bool:
        """Judge the held pages together with the released ones. Return False if they must wait."""
        name = " ".join(template)
        pages = [*map(_sample_from, self._released.get(name, ())), *held]
        finding = boilerplate_in(template.name, pages, trusted)
        # The latest pages may repeat something that is not yet on most of all.
        latest = boilerplate_in(template.name, held, trusted) if pages != held else finding
        is_clear = finding.is_clear and latest.sure | latest.texts <= finding.sure
        is_enough = len(held) >= _SIZES[0 if is_clear else -1]
        if occasion is _Occasion.OVERDUE and finding.is_in_doubt and not is_enough:
            self._take_up(template.site, finding.sure, [])  # for the pages of other templates
            return False
        if occasion is _Occasion.GROWN and not is_enough:
            return False
        is_known = len(pages) >= (_ENOUGH_AGAIN if template in self._was_known else _ENOUGH)
        self._take_up(template.site, finding.sure | finding.texts, [template.name] * is_known)
        self._released[name] = [] if is_known else pages
        return True

    async def _sample_of(self, template: _Template) -> list[Entry]:
        entries = [await self._ledger.get(each) for each in sorted(self._held[template])]
        return [x for x in entries if x and x.outcome is Outcome.UNDECIDED and "sample" in x.facts]

    async def _release(self, entries: list[Entry], boilerplate: frozenset[int]) -> None:
        """Note what is to be cut from each page, and make it due unless another hold remains."""
        alone, others = list[Entry](), list[Entry]()
        for entry in sorted(entries, key=lambda each: each.facts["at"]):
            facts = facts_of(entry)
            kept = {each.key for each in _sample_from(facts["sample"]).marks if each.role != CUT}
            keys = {form for key in kept for form in forms_of(facts["template"], key)}
            facts["to_cut"] = sorted({*facts["boilerplate"], *boilerplate & keys})
            del facts["sample"]
            (alone if entry.is_page else others).append(entry)
        await self._crawl.frontier.revise((entry, STILL_HELD) for entry in others)
        await self._crawl.holds.make_due(alone)
        self._crawl.frontier.changed.set()

    def _template_of(self, entry: Entry) -> _Template:
        return _Template(self._scope.site_of(entry), facts_of(entry)["template"])

    def _at(self, site: str) -> ContentRules:
        return self._rules.get(site, self._crawl.arguments.fields.rules)

    def _take_up(self, site: str, keys: Iterable[int], templates: Iterable[str]) -> None:
        rules = self._at(site)
        self._rules[site] = rules._replace(
            boilerplate=rules.boilerplate.union(keys), templates=rules.templates.union(templates)
        )


def _sample_from(stored: list[Any]) -> Sample:
    subject, marks = stored
    return Sample(subject, [Mark(*each) for each in marks])
