"""Judges one fetched page: is it a thing or a view, and has it anything of its own?"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from sitecrawler.extract.document import Document
from sitecrawler.extract.links import is_http
from sitecrawler.policy.urls import url_id
from sitecrawler.traps import sessions, tuning
from sitecrawler.traps.budgets import Budgets, Finding
from sitecrawler.traps.clues import Clue, Views, view_key
from sitecrawler.traps.masking import Masker, without_clocks, without_days
from sitecrawler.traps.memory import Memory, Source, fingerprint
from sitecrawler.traps.noise import Noise, steady_part
from sitecrawler.traps.novelty import Novelty
from sitecrawler.traps.shapes import shape_of

_FILE = re.compile(r"[\w./-]+\.[a-z]{1,4}")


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


def recurs(clue: Clue, memory: Memory) -> bool:
    """Whether every page of some kind has such a link."""
    return "view" in clue and memory.look_up(fingerprint(view_key(clue)))[1]


class Judgement:
    """Reads what has been learned, and changes none of it."""

    def __init__(self, page: Fetched, memory: Memory, budgets: Budgets, noise: Noise) -> None:
        self.page, self._memory, self._budgets = page, memory, budgets
        clue, document = page.clue, page.document
        own_parts, written = clue.get("parts", {}), shape_of(page.url)
        self.shape = shape = sessions.bare(written, own_parts, budgets)
        self.links = {url: shape_of(url) for url in page.links}
        self.parts = sessions.suspect_parts(written, own_parts, self.links)
        for url, parts in self.parts.items():
            self.links[url] = sessions.bare(self.links[url], parts, budgets)
        self.is_of_a_kind = recurs(clue, memory)
        self.kind = clue["view"] if self.is_of_a_kind else shape.family
        self.title = document.title[:120]
        self.canonical = self._other_canonical()
        self.cost = shape.cost + self.is_of_a_kind + bool(self.canonical)
        self._number = sum(shape.numbers) if "turn" in clue else 0

        self._read({})
        if noise and self.novelty.words < 2 * tuning.PLAINLY_NEW_WORDS:
            self._read(noise)
        novelty = self.novelty
        self.original = novelty.original(self.title)
        self.twin = novelty.first_with("hash " + document.content_hash)
        self.namesake = novelty.first_with("title " + document.title)
        name = [word for word in self._mask(document.title) if word.isalpha()]
        # "Penguins (version 4)" is no name of its own for a copy of "Penguins".
        borrowed = self._mask(self.original.title) if self.original else None
        is_borrowed = borrowed is not None and set(name) >= set(filter(str.isalpha, borrowed))
        self.is_named = novelty.owner(f"name {name}") is None and bool(name) and not is_borrowed
        texts, noisy = document.links, self.steady.link_texts
        self._steady_links = {
            link.key for url, link in self.links.items() if texts.get(url) not in noisy
        }
        self.new_links, self._known_links = novelty.sort_links(self._steady_links)
        self.has_new_look = novelty.words >= tuning.PLAINLY_NEW_WORDS or not novelty.owner(
            f"look {sorted(set(self.labels))} {self._pictures}"
        )
        self._name_in_link = self._find_name_in_link()
        self.is_view = self._is_view()
        self.finding = self._view_finding() if self.is_view else self._thing_finding()
        is_bare = not (novelty.cells or novelty.words or self.is_named)
        if is_bare and self._is_copy() and self.is_marked("form"):
            self.finding = Finding.TOOL
        self.pays = self.finding is Finding.OWN
        # The site marks it as no page, and the way to it gives no reason to think otherwise.
        self.is_disowned = self.is_marked("noindex") and (self.is_view or "doubted" in clue)
        # A view may be kept for its numbers, but only wording vouches for its links.
        is_solid = novelty.has_prose or not self.is_view
        self.is_trusted = self.pays and is_solid and not self.is_disowned
        self.has_own_list = (not novelty.has_prose or "turn" in clue) and self._has_own_list()

    @cached_property
    def labels(self) -> list[str]:
        """All its text, masked."""
        blocks = dict.fromkeys([self.page.document.title, *self._blocks[: tuning.MOST_BLOCKS]])
        return [" ".join(words) for block in blocks if (words := self._mask(block))]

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
        self._blocks = without_clocks(self.steady.blocks, page.at)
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
        self._mask = Masker(
            page.url, base.title if base and self.is_of_a_kind else "", bool(self.shape.date)
        )
        self.novelty = Novelty(self._memory, page.id, self.cost)
        self.novelty.read(self._blocks, self._pictures, self._mask)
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

    def _find_name_in_link(self) -> list[str]:
        """The words of the link to it that are its own name, as a subject or a file's name is."""
        document, words = self.page.document, self.page.clue.get("text", "").split()
        if self.is_of_a_kind or not any(map(str.isalpha, "".join(words))):
            return []
        texts = " ".join([document.title, *document.blocks, *document.links.values()])
        shown = " ".join(texts.split())
        for start in range(max(1, len(words) - tuning.SHINGLE_WORDS + 1)):
            name = words[start : start + tuning.SHINGLE_WORDS]
            if " ".join(name) in shown:
                last = " ".join(name).rpartition("/")[2]  # of a file's path
                return [] if self.novelty.first_with("called " + last) else name
        return []

    def _is_view(self) -> bool:
        clue, shape = self.page.clue, self.shape
        if self.is_of_a_kind or self.is_alias:
            return True
        if self.page.is_start or clue.get("turn") == 0:
            return False
        if len(shape.pairs) > 1:
            plainer = (
                sessions.without(shape, ["?" + pair.partition("=")[0]]) for pair in shape.pairs
            )
            links = (fingerprint("link " + shape_of(url).key) for url in plainer)
            return not self.is_named or any(self._memory.look_up(link)[0] for link in links)
        if self.is_named:
            return False
        base = self.base
        has_base = "view" in clue or (base and (base.title == self.title or base == self.original))
        return bool(shape.date or clue.get("turn") or (shape.pairs and has_base))

    def _thing_finding(self) -> Finding:
        """Any steady difference counts."""
        novelty = self.novelty
        if novelty.has_prose or self.is_named:
            return Finding.OWN
        if self.lists_again():
            return Finding.LIST
        if self._is_copy() and not (
            novelty.cells or novelty.has_own_price_or_picture(self.original)
        ):
            return Finding.COPY
        return Finding.OWN if self.has_new_look else Finding.EMPTY

    def _view_finding(self) -> Finding:
        """What it repeats of other pages counts against it, and so does what the site says."""
        novelty, is_marked = self.novelty, self.is_marked("noindex", "nofollow")
        repeated, clue = novelty.repeated.total(), self.page.clue
        if novelty.has_prose:
            # A revision has a new paragraph too, and a history a comment for each of its links.
            links = len(self.new_links) + len(self._known_links) if is_marked else 0
            is_suspect = is_marked or clue.get("doubted")
            if not is_suspect or novelty.words >= repeated + tuning.SHINGLE_WORDS * links:
                return Finding.OWN
            return Finding.COPY if self.original else Finding.TOOL if is_marked else Finding.LIST
        is_base_again = self.base and self.base in (self.original, self.namesake)
        name = [] if is_marked or is_base_again or not self.has_new_look else self._name_in_link
        # One or two words may be a filter's value. A file's name is not.
        if len(self._mask(" ".join(name))) >= tuning.SHINGLE_WORDS or _FILE.fullmatch(
            " ".join(name)
        ):
            return Finding.OWN
        is_option = self.original and novelty.has_own_price_or_picture(None)
        if not is_option and (self.lists_again() or self._lists_views()):
            return Finding.COPY if self._has_its_text() else Finding.LIST
        if is_marked:
            return Finding.COPY if self.original else Finding.TOOL
        if name:
            return Finding.OWN
        has_data = novelty.cells >= tuning.TABLE_CELLS or novelty.has_own_price_or_picture(
            self.original
        )
        borrowed = sum(n for other, n in novelty.repeated.items() if not self._is_sibling(other))
        if (
            self._is_copy() or self.is_alias or borrowed >= 2 * tuning.PROSE_WORDS
        ) and not has_data:
            return Finding.COPY
        if self.is_marked("form") and not has_data:
            return Finding.TOOL
        # Known labels in a new mix may be a table's values, but not in a view of a view.
        is_remote = clue.get("nested") and clue.get("doubted") and not self.shape.date
        is_own = self.has_new_look and (novelty.cells or not is_remote)
        return Finding.OWN if is_own else Finding.EMPTY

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

    def _has_its_text(self) -> bool:
        """Whether what it repeats of its original outweighs its links."""
        words = self.novelty.repeated[self.original] if self.original else 0
        return words > tuning.PAGE_WORDS * len(self._known_links & self.outward) / 2

    def _lists_views(self) -> bool:
        """As a folder at some revision lists its files at that revision."""
        own, views = self.shape, Views(self.shape)
        links = (link for link in self.links.values() if link.address != own.address)
        count = sum(bool(link.pairs and views.pattern(link)) for link in links)
        return bool(own.pairs) and count >= max(tuning.PAGER_LINKS, 2 * self.novelty.cells)

    def _has_own_list(self) -> bool:
        """Whether no other page lists just these things."""
        listed = sorted(self.outward & self._steady_links)
        owners = (self._memory.look_up(fingerprint("link " + key))[0] for key in listed)
        is_more_than_a_menu = any(not (owner and owner.is_start) for owner in owners)
        first = self.novelty.first_with(key := f"list {listed}") if is_more_than_a_menu else None
        if first and first.family == self.shape.family and first.number > self._number:
            self.novelty.owned.append(fingerprint(key))  # that one was past the end
            return True
        return is_more_than_a_menu and not first

    def _is_copy(self) -> bool:
        return self.original is not None and not self._is_sibling(self.original)

    def _is_sibling(self, other: Source) -> bool:
        """What it shares with another page of its family is template, if not yet known as such."""
        return other.family == self.shape.family and other.title != self.title


def _is_rooted(src: str) -> bool:
    return src.startswith(("/", "http:", "https:"))
