"""What a fetched page has that is new, what it repeats, and what the site says of it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sitecrawler.extract.document import Document
from sitecrawler.extract.links import is_http
from sitecrawler.policy.urls import url_id
from sitecrawler.traps import sessions, tuning
from sitecrawler.traps.budgets import Budgets
from sitecrawler.traps.clues import Clue, Views, view_key
from sitecrawler.traps.masking import Masker, without_clocks, without_days
from sitecrawler.traps.memory import Memory, Source, fingerprint
from sitecrawler.traps.noise import Noise, steady_part
from sitecrawler.traps.novelty import Novelty
from sitecrawler.traps.runs import Runs
from sitecrawler.traps.shapes import shape_of


@dataclass(slots=True)
class Fetched:
    id: str
    url: str
    clue: Clue
    document: Document
    links: Sequence[str]  # those that the gate lets through
    at: float = 0.0
    referrer: str = ""
    depth: int = 0
    is_start: bool = False
    runs: Runs | None = None  # if they were made ahead


def recurs(clue: Clue, memory: Memory) -> bool:
    """Whether every page of some kind has such a link."""
    return "view" in clue and memory.look_up(fingerprint(view_key(clue)))[1]


class Evidence:
    """Reads what has been learned, and changes none of it."""

    def __init__(self, page: Fetched, memory: Memory, budgets: Budgets, noise: Noise) -> None:
        self.page, self._memory, self._budgets = page, memory, budgets
        clue, document = page.clue, page.document
        own_parts, written = clue.get("parts", {}), shape_of(page.url)
        self.shape = shape = sessions.bare(written, own_parts, budgets)
        self.links = dict(zip(page.links, map(shape_of, page.links), strict=True))
        self.parts = sessions.suspect_parts(written, own_parts, self.links)
        for url, parts in self.parts.items():
            self.links[url] = sessions.bare(self.links[url], parts, budgets)
        self.is_of_a_kind = recurs(clue, memory)
        self.kind = clue["view"] if self.is_of_a_kind else shape.family
        self.title = document.title[:120]
        self.canonical = self._other_canonical()
        self.cost = shape.cost + (self.is_of_a_kind and not shape.pairs) + bool(self.canonical)
        self._number = sum(shape.numbers)

        # Finding the noise is slow, and cannot change the verdict on a page with much new text.
        is_long = document.word_count >= 2 * tuning.PLAINLY_NEW_WORDS
        self._read({} if is_long else noise)
        if is_long and noise and self.novelty.words < 2 * tuning.PLAINLY_NEW_WORDS:
            self._read(noise)
        novelty = self.novelty
        self.original = novelty.original(self.title)
        self.twin = novelty.first_with("hash " + document.content_hash)
        self.namesake = novelty.first_with("title " + document.title)
        name = [word for word in self._mask(document.title) if word.isalpha()]
        # "Penguins (version 4)" is no name of its own for a copy of "Penguins".
        own, other = set(name), self._mask(self.original.title) if self.original else []
        words = set(filter(str.isalpha, other))
        is_borrowed = bool(self.original) and (own >= words or own <= words)
        self.is_named = novelty.owner(f"name {name}") is None and bool(name) and not is_borrowed
        texts, links = document.links, self.links
        if noisy := self.steady.link_texts:
            links = {url: link for url, link in links.items() if texts.get(url) not in noisy}
        self._steady_links = {link.item: link.key for link in links.values()}
        self.new_links, self._known_links = novelty.sort_links(self._steady_links)
        self.has_new_look, self.lookalike = True, None
        if novelty.words < tuning.PLAINLY_NEW_WORDS:
            shown = f"{self.title} {sorted(self._shown)} {self._pictures}"
            self.lookalike = novelty.first_with("shown " + shown)
            is_known = novelty.owner(f"look {sorted(set(self.labels))} {self._pictures}")
            self.has_new_look = not (is_known or self.lookalike)
        self._is_called_by_name = self._shows_link_text()

    @cached_property
    def labels(self) -> list[str]:
        """All its text, masked."""
        blocks = dict.fromkeys([self.page.document.title, *self._blocks[: tuning.MOST_BLOCKS]])
        return [text for block in blocks if (text := self._runs.wording(block).text)]

    @cached_property
    def base(self) -> Source | None:
        """The page at its address without the query."""
        return self._fetched(self.shape.address) if self.shape.pairs else None

    @property
    def has_base(self) -> bool:
        """Whether there is such a page, fetched or not."""
        link = fingerprint("link " + self.shape.address)
        return bool(self.shape.pairs and (self.base or self._memory.look_up(link)[0]))

    @property
    def signals(self) -> dict[str, bool]:
        """What the site says of it."""
        document, clue = self.page.document, self.page.clue
        return {
            "noindex": document.noindex,
            "nofollow": "nofollow" in clue,
            "form": document.has_form,
        }

    def is_marked(self, *names: str) -> bool:
        """Whether it has one of these signals, and the site's plain pages mostly have not."""
        counts = (self._budgets["signal " + name] for name in names if self.signals[name])
        return any(each.hits < tuning.GENERAL_SHARE * each.tries for each in counts)

    @cached_property
    def is_alias(self) -> bool:
        """It has another page's title, and their canonicals agree that they are one."""
        other = self.namesake
        return bool(self.canonical and other and self.canonical in (other.id, other.canonical))

    def source(self, waits: bool) -> Source:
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
        )

    def _read(self, noise: Noise) -> None:
        page, document = self.page, self.page.document
        self.steady = steady_part(document, noise)
        self._blocks = self._shown = without_clocks(self.steady.blocks, page.at)
        if self.shape.date:
            self._blocks = without_days(self._blocks[: tuning.MOST_BLOCKS])
        # Under a growing path or a session's prefix, one relative src names ever new URLs.
        drifts = page.clue.get("doubted") or any(page.clue.get("parts", {}).values())
        pictures = [
            document.pictures[key] if drifts and not _is_rooted(document.pictures[key]) else key
            for key in self.steady.pictures
        ]
        self._pictures = sorted(without_clocks(pictures, page.at))
        # "Editing Penguins" says no more than the link from Penguins did.
        base = "view" in page.clue and self._fetched(page.referrer)
        echoed = base.title if base and self.is_of_a_kind else ""
        made_of, runs = (page.url, document.title, echoed, bool(self.shape.date)), page.runs
        if not (runs and runs.source is self._blocks and runs.mask.made_of == made_of):
            runs = Runs(self._blocks, Masker(*made_of))
        self._runs, self._mask = runs, runs.mask
        self.novelty = Novelty(self._memory, page.id, self.cost)
        self.novelty.read(runs, self._pictures)
        self.novelty.owned.append(fingerprint("page " + page.id))

    def _fetched(self, url: str) -> Source | None:
        return self._memory.look_up(fingerprint("page " + url_id(url)))[0] if url else None

    def _other_canonical(self) -> str:
        """The id of the page that it names instead of itself. Never a folder above it."""
        url = self.page.document.canonical
        if not is_http(url):
            return ""
        own, other = self.shape, shape_of(url)
        if own.lies_within(other) and (own.segments != other.segments or own.pairs == other.pairs):
            return ""
        return url_id(url)

    def _shows_link_text(self) -> bool:
        """Whether the link to it is its own name, as a subject is. Fewer words may be a filter."""
        document, words = self.page.document, self.page.clue.get("text", "").split()
        name = " ".join(words[: tuning.SHINGLE_WORDS])
        if self.is_of_a_kind or len(self._mask(name)) < tuning.SHINGLE_WORDS:
            return False
        shown = " ".join([document.title, *document.blocks, *document.links.values()]).split()
        is_anothers = self.original and name in self.original.title
        is_shown = name in " ".join(shown) and not is_anothers
        return is_shown and not self.novelty.first_with("called " + " ".join(words))

    @cached_property
    def outward(self) -> set[str]:
        """Its links to other things: not to its like, its views or the folders above it."""
        own, views, texts = self.shape, Views(self.shape), self.page.document.links
        return {
            link.key
            for url, link in self.links.items()
            if link.family != own.family and not (own.lies_within(link) and not link.pairs)
            if not (link.address == own.address and link.choices >= max(2, own.choices))
            if not (
                link.date
                or recurs(
                    Clue(view=views.pattern(link), text=texts.get(url, "")[:80]), self._memory
                )
            )
        }

    def lists_again(self) -> bool:
        return len(self._known_links & self.outward) >= max(2, self.novelty.cells)


def _is_rooted(src: str) -> bool:
    return src.startswith(("/", "http:", "https:"))
