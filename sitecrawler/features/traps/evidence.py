"""Measures what a fetched page has that is new, what it repeats, and how the site marks it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile

from sitecrawler.features.traps import sessions, tuning
from sitecrawler.features.traps.budgets import Budgets
from sitecrawler.features.traps.link_classes import class_of, recurs
from sitecrawler.features.traps.link_roles import PAGE, Views, is_routed
from sitecrawler.features.traps.masking import Masker, without_days
from sitecrawler.features.traps.memory import Memory, Source, fingerprint
from sitecrawler.features.traps.names import is_on_the_site
from sitecrawler.features.traps.noise import Noise, steady_part
from sitecrawler.features.traps.novelty import Novelty
from sitecrawler.features.traps.runs import PreparedRuns, Runs
from sitecrawler.features.traps.shapes import HASH, shape_of
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.page.clocks import without_clocks
from sitecrawler.page.document import Document
from sitecrawler.page.pictures import EMBED
from sitecrawler.utils.url_keys import url_id
from sitecrawler.utils.urls import is_http, parse_url

_SECONDS_A_YEAR = 31_556_952


@dataclass(slots=True)
class FetchedPage:
    """A parsed page, with how the crawl reached it."""

    id: str
    url: str
    context: LinkContext
    document: Document
    links: Sequence[str]  # those that the gate lets through
    at: float = 0.0
    referrer: str = ""
    depth: int = 0
    is_start: bool = False
    prepared: PreparedRuns | None = None  # if the pool has made them
    is_static: bool = False  # it came with ETag and Last-Modified, as a static file does
    further_labels: Sequence[str] = ()  # if it was read from the ledger: see `further_labels_of`


class Evidence:
    """The measurements of one page against what has been learned, which they leave unchanged."""

    def __init__(self, page: FetchedPage, memory: Memory, budgets: Budgets, noise: Noise) -> None:
        self.page, self._memory, self._budgets = page, memory, budgets
        context, document = page.context, page.document
        own_parts, written = context.get("parts", {}), shape_of(page.url)
        self.shape = shape = sessions.without_session_ids(written, own_parts, budgets)
        self.links = dict(zip(page.links, map(shape_of, page.links), strict=True))
        self.parts = sessions.suspect_parts(written, own_parts, self.links)
        for url, parts in self.parts.items():
            self.links[url] = sessions.without_session_ids(self.links[url], parts, budgets)
        self.link_class = class_of(context, memory)
        self.is_recurring_view = recurs(context, memory)
        self.kind = context["view"] if self.is_recurring_view else shape.family
        self.title = document.title[:120]
        self.canonical = self._other_canonical()
        self.cost = shape.cost + (self.is_recurring_view and not shape.pairs) + bool(self.canonical)
        self._number = sum(shape.numbers)

        # Finding the noise is slow, and cannot change the verdict on a page with much new text.
        is_long = document.word_count >= 2 * tuning.PLAINLY_NEW_WORDS
        self._read({} if is_long else noise)
        if is_long and noise and self.novelty.words < 2 * tuning.PLAINLY_NEW_WORDS:
            self._read(noise)
        novelty = self.novelty
        self.original = novelty.original(self.title)
        self.exact_copy = novelty.first_with("hash " + document.content_hash)
        # If another page was fetched under each hash in the URL, this one shows that revision
        # again.
        firsts = [novelty.first_with("hash in " + each[:7]) for each in shape.hashes]
        is_below_its_page = "filter" in context or context.get("view", "").startswith("/" + PAGE)
        self.is_at_a_revision = bool(firsts) and None not in firsts and not is_below_its_page
        self.same_title = novelty.first_with("title " + HASH.sub("", document.title))
        self.mirror = context.get("mirror") or self._mirror()
        name = [word for word in self._mask(document.title) if word.isalpha()]
        # A copy of "Penguins" does not gain a name of its own from "Penguins (version 4)".
        own, other = set(name), self._mask(self.original.title) if self.original else []
        words = set(filter(str.isalpha, other))
        is_borrowed = bool(self.original) and (own >= words or own <= words)
        self.is_named = novelty.owner(f"name {name}") is None and bool(name) and not is_borrowed
        texts, links = document.links, self.links
        if noisy := self.steady.link_texts:
            links = {url: link for url, link in links.items() if texts.get(url) not in noisy}
        self._steady_links = {link.item: link.key for link in links.values()}
        self.new_links, self.known_links = novelty.split_links(self._steady_links)
        self.has_new_appearance, self.lookalike = True, None
        if novelty.words < tuning.PLAINLY_NEW_WORDS:
            labels = sorted(texts.get(url, "") for url in links)
            shown = f"{self.title} {sorted(self._shown)} {self._pictures} {labels}"
            self.lookalike = novelty.first_with("shown " + shown)
            is_known = novelty.owner(f"look {sorted(set(self.labels))} {self._pictures}")
            self.has_new_appearance = not (is_known or self.lookalike)

    @cached_property
    def labels(self) -> list[str]:
        """All of the page's text, masked."""
        blocks = dict.fromkeys([self.page.document.title, *self._blocks[: tuning.MOST_BLOCKS]])
        return [text for block in blocks if (text := self._runs.masked(block).text)]

    @cached_property
    def base(self) -> Source | None:
        """The remembered page at this URL without its query."""
        return self._fetched(self.shape.address) if self.shape.pairs else None

    @property
    def has_base(self) -> bool:
        """Whether this URL without its query is known, as a page or as a link."""
        link = fingerprint("link " + self.shape.address)
        return bool(self.shape.pairs and (self.base or self._memory.look_up(link)[0]))

    @property
    def signals(self) -> dict[str, bool]:
        """The marks by which a site may say that this is not a real page."""
        return {"noindex": self.page.document.noindex, "form": self.page.document.has_form}

    def is_marked(self, signal: str) -> bool:
        """Return whether the page has the signal, while the site's plain pages mostly lack it."""
        usual = self._budgets["signal " + signal]
        return self.signals[signal] and usual.yes < tuning.GENERAL_SHARE * usual.tries

    def source(self, waits: bool) -> Source:
        """Return what the memory keeps of this page."""
        page, size = self.page, self.novelty.words
        return Source(
            self.cost,
            self._number,
            page.id,
            self.shape.family,
            self.title,
            self.canonical,
            size,
            page.is_start,
            waits,
            page.context.get("view", ""),
        )

    def _read(self, noise: Noise) -> None:
        """Measure the page's novelty, leaving out this noise."""
        page, document = self.page, self.page.document
        self.steady = steady_part(document, noise)
        blocks, prepared = self.steady.blocks, page.prepared
        if prepared and prepared.fits(blocks, page.at):
            self._blocks = self._shown = prepared.runs.source
        else:
            self._blocks = self._shown = without_clocks(blocks, page.at)
        if self.shape.date:
            self._blocks = without_days(self._blocks[: tuning.MOST_BLOCKS])
        # Under a growing path or a session's prefix, one relative src names ever new URLs.
        drifts = page.context.get("doubted") or any(page.context.get("parts", {}).values())
        pictures = [
            document.pictures[key] if drifts and not _is_rooted(document.pictures[key]) else key
            for key in self.steady.pictures
        ]
        self._pictures = sorted(without_clocks(pictures, page.at)) if pictures else []
        # "Editing Penguins" says no more than the link from Penguins did.
        base = "view" in page.context and self._fetched(page.referrer)
        echoed = base.title if base and self.is_recurring_view else ""
        made_of = page.url, document.title, echoed, bool(self.shape.date)
        runs = prepared.runs if prepared else None
        if not (runs and runs.source is self._blocks and runs.mask.made_of == made_of):
            runs = Runs(self._blocks, Masker(*made_of))
        self._runs, self._mask = runs, runs.mask
        self.novelty = Novelty(self._memory, page.id, self.cost)
        # An embed's id may only echo the URL, as a number in the text may.
        self._pictures = [
            key
            for key in self._pictures
            if not key.startswith(EMBED) or self._mask(key.partition("?")[2])
        ]
        self.novelty.read(runs, self._pictures)
        self.novelty.owned.append(fingerprint("page " + page.id))

    def _fetched(self, url: str) -> Source | None:
        return self._memory.look_up(fingerprint("page " + url_id(url)))[0] if url else None

    def _other_canonical(self) -> str:
        """Return the id of the canonical URL, unless that is the page or a folder above it."""
        url = self.page.document.canonical
        if not is_on_the_site(url, self.page.url):
            return ""
        own, other = self.shape, shape_of(url)
        if own.lies_within(other) and (own.segments != other.segments or own.pairs == other.pairs):
            return ""
        return url_id(url)

    @cached_property
    def outward(self) -> set[str]:
        """The keys of the links to other things: not to siblings, views or parent folders."""
        own, views, texts = self.shape, Views(self.shape), self.page.document.links
        return {
            link.key
            for url, link in self.links.items()
            if link.family != own.family and not (own.lies_within(link) and not link.pairs)
            if link.address != own.address
            or link.choices < max(2, own.choices)
            or is_routed(own, link)
            if not (
                link.date
                or recurs(
                    LinkContext(view=views.pattern(link), text=texts.get(url, "")[:80]),
                    self._memory,
                )
            )
        }

    def lists_again(self) -> bool:
        """Return whether the page mainly lists pages that others have listed."""
        return len(self.known_links & self.outward) >= max(
            1 if self.shape.date else 2, self.novelty.cells
        )

    def is_sibling(self, other: Source) -> bool:
        """Return whether the other page has this one's family, or came by the same kind of link."""
        view = self.page.context.get("view")
        return other.family == self.shape.family or (view is not None and other.view == view)

    def repeats(self, other: Source | None) -> bool:
        """Return whether text shared with the other page counts as copied from it.

        Text shared with a sibling is template, unless the two pages look just the same.
        """
        return other is not None and (not self.is_sibling(other) or other == self.lookalike)

    @property
    def is_far_from_now(self) -> bool:
        """Whether the URL's date is so remote that its data must be computed, as sunrises are."""
        if not self.shape.date:
            return False
        years = self.shape.date.month / 12 - 1970 - self.page.at / _SECONDS_A_YEAR
        return not -tuning.YEARS_BACK <= years <= tuning.YEARS_AHEAD

    def _mirror(self) -> str:
        """Return the folder that this page opens, if it mirrors another part of the site.

        The page must repeat one from outside the folder, and link mostly within it. /de/ and /1.0/
        are such folders, whose pages may each be a copy or have something of their own.
        """
        own, referrer = self.shape, self.page.referrer
        if not (own.is_plain and self.original and is_http(referrer)):
            return ""
        shared = sum(takewhile(bool, map(str.__eq__, own.segments, shape_of(referrer).segments)))
        if shared + 1 >= len(own.segments):
            return ""
        folder = f"{parse_url(own.address).origin}/{'/'.join(own.segments[: shared + 1])}/"
        inside = sum(
            each.is_plain and each.address.startswith(folder) for each in self.links.values()
        )
        return folder if inside >= max(tuning.INDEX_ENTRIES, len(self.links) / 2) else ""

    @property
    def borrowed_words(self) -> int:
        return sum(words for other, words in self.novelty.repeated.items() if self.repeats(other))

    def _has_own_list(self) -> bool:
        """Return whether no other page lists exactly these links."""
        listed = sorted(self.outward.intersection(self._steady_links.values()))
        owners = (self._memory.look_up(fingerprint("link " + key))[0] for key in listed)
        is_more_than_a_menu = any(not (owner and owner.is_start) for owner in owners)
        first = self.novelty.first_with(key := f"list {listed}") if is_more_than_a_menu else None
        if first and first.family == self.shape.family and first.number > self._number:
            self.novelty.owned.append(fingerprint(key))  # the other page was past the end
            return True
        return is_more_than_a_menu and not first


def _is_rooted(src: str) -> bool:
    return src.startswith(("/", "http:", "https:"))
