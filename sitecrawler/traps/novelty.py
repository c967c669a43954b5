"""What a page brings that the crawl has not met."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from itertools import islice

from sitecrawler.extract.document import Document
from sitecrawler.traps.blocks import MOST_MASKED, has_month_grid, pieces
from sitecrawler.traps.masking import Masked, Masker, masked_picture
from sitecrawler.traps.memory import Memory, Source, sign
from sitecrawler.traps.shapes import Shape
from sitecrawler.traps.volatile import Volatile, VolatileFilter, letter_readings

_MOST_BLOCKS = 20_000
# A page with this much is plainly new, and masking the rest would only cost time.
_ENOUGH_NEW_WORDS = 12
_SMALLEST_ORIGINAL = 80
_SMALLEST_CHANGE = 100
_MEASURE = re.compile(r"[$£¥€₹₽₩]|\b[A-Z]{3}\b(?<!UTC|GMT)|(?<![\d.:])\d+[.,]\d\d?(?![\d.:])")
_MOST_IDS = 10
_MOST_SWAPS = 2
_MOST_CELLS = 50
_LONGEST_CELL = 12
_MOST_KIN = 4  # more links to its own family make a page a list
_ID_LIKE_DIGITS = re.compile(r"\d\w{2}")
_ID_LIKE = re.compile(r"[a-z0-9]{5}|[.,]\d{3}")


@dataclass(slots=True)
class Novelty:
    words: bool = False  # wording or a picture never met
    numbers: bool = False  # known wording around new numbers or tokens
    measures: bool = False  # and some are prices, sizes or pictures' names, not mere counts
    listing: bool = False  # new link text, to pages of other families
    date_words: bool = False  # new words beside a date: a month's name, or an event's
    swaps_a_word: bool = False  # each new block is a known one with a word swapped for one as long
    echoes_number: bool = False
    is_calendar: bool = False
    is_month: bool = False
    varying: list[str] = field(default_factory=list)  # templates with new id-like values
    namesake: Source | None = None  # the first page with this title
    original: Source | None = None  # the page that this one nearly repeats
    similarity: float = 0.0
    size: int = 0  # of the text that is new as it stands
    signs: list[int] = field(default_factory=list)
    boilerplate: list[int] = field(default_factory=list)

    def masker(self, shape: Shape) -> Masker:
        # "Revision 4 of Penguins" adds nothing to a copy of Penguins.
        return Masker(shape.key, self.is_calendar, self.original.title if self.original else "")


class Appraiser:
    """Appraises one page against the memory, and changes nothing."""

    def __init__(self, memory: Memory, volatile: Volatile, page_id: str, shape: Shape) -> None:
        self._memory = memory
        self._volatile = VolatileFilter(volatile, shape)
        self._page_id = page_id
        self._shape = shape
        self._found = Novelty()
        self._new_blocks: list[Masked] = []
        self._boilerplate_of: defaultdict[int, int] = defaultdict(int)
        self._new_words = 0

    def appraise(
        self,
        page: Document,
        links: Mapping[str, Shape],
        pictures: Iterable[str],
        in_calendar: bool,
        thorough: bool,
    ) -> Novelty:
        found = self._found
        date = self._shape.date
        found.is_month = has_month_grid(page) or bool(date and not date.day)
        found.is_calendar = found.is_month or in_calendar or date is not None
        found.namesake = self._memory.source(self._memory.owner(sign("\0title " + page.title)) or 0)
        has_new_title = self._note("title " + page.title)
        fresh, shared = self._sort_blocks(page)
        link_texts = self._link_texts(page, links)
        new_text = sum(len(block) for block in fresh if block not in link_texts)
        self._find_original(page.title, shared, new_text)
        mask = found.masker(self._shape)

        title_is_news = False
        fresh.sort(key=len, reverse=True)
        for block in fresh[:MOST_MASKED]:
            link = link_texts.get(block)
            if link is None or link.extends(self._shape):
                found.measures |= self._weigh(mask(block)) and bool(_MEASURE.search(block))
            elif link.family != self._shape.family and not found.listing:
                found.listing = self._note("link " + " ".join(mask(block).words))
            if self._new_words >= _ENOUGH_NEW_WORDS:
                short = (each for each in reversed(fresh) if _ID_LIKE_DIGITS.search(each))
                for each in islice(short, _MOST_IDS if thorough else 0):
                    self._weigh(mask(each))
                break
        else:
            if has_new_title:
                words_before = self._new_words
                self._weigh(mask(page.title), "title ")
                title_is_news = self._new_words > words_before
        if not (found.words or found.is_calendar or link_texts.keys() & set(fresh)):
            self._weigh_combination(page, links, mask)
        for picture in pictures:
            if self._note(picture):
                found.measures |= self._weigh(masked_picture(picture))
        if 0 < len(self._new_blocks) <= _MOST_SWAPS and not title_is_news:
            swaps = list(map(self._swaps_a_word, self._new_blocks))
            found.swaps_a_word = all(swaps)
        if found.original is None and (found.words or found.numbers):
            found.boilerplate = [item for items in shared.values() for item in items]
        return found

    def _weigh_combination(self, page: Document, links: Mapping[str, Shape], mask: Masker) -> None:
        """A table's cells may each be known, while this set of them is new."""
        if sum(link.family == self._shape.family for link in links.values()) > _MOST_KIN:
            return
        texts = page.blocks - set(page.links.values())
        cells = sorted(text for text in texts if len(text) <= _LONGEST_CELL and text[0].isdigit())
        steady = [
            masked.words
            for masked in map(mask, cells[:_MOST_CELLS])
            if masked.variables and not self._volatile.covers(masked)
        ]
        if len(steady) >= 2:
            self._found.numbers |= self._note(f"cells {self._shape.family} {steady}")

    def _sort_blocks(self, page: Document) -> tuple[list[str], dict[int, dict[int, int]]]:
        """The blocks that are new as they stand, and the others' sizes by who brought them."""
        fresh: list[str] = []
        shared: dict[int, dict[int, int]] = {}
        owner_of, signs = self._memory.owner, self._found.signs
        for block in pieces(page.blocks)[:_MOST_BLOCKS]:
            item = sign(block)
            owner = owner_of(item)
            if owner is None or (owner > 0 and self._memory.is_new(item, self._page_id)):
                fresh.append(block)
                signs.append(item)
            elif owner > 0:
                shared.setdefault(owner, {})[item] = len(block)
            else:
                self._boilerplate_of[-owner] += len(block)
        self._found.size = sum(map(len, fresh))
        return fresh, shared

    def _find_original(self, title: str, shared: dict[int, dict[int, int]], new: int) -> None:
        """Also take from `shared` the text of a page that this one mostly repeats."""
        if not shared:
            return
        size, owner = max((sum(sizes.values()), owner) for owner, sizes in shared.items())
        source, whole = self._memory.source(owner), size + self._boilerplate_of[owner]
        if source is None or size < _SMALLEST_ORIGINAL or whole < 0.75 * source.size:
            return
        # A site's first page owns its menus too, so a short page could pass for its copy.
        same_title = bool(source.title) and set(source.title.split()) <= set(title.split())
        if new <= 0.25 * size and (new <= _SMALLEST_CHANGE or same_title):
            self._found.original = source
            self._found.similarity = min(2 * whole / (source.size + whole + new), 0.999)
        elif new <= size and not source.is_start:
            del shared[owner]

    @staticmethod
    def _link_texts(page: Document, links: Mapping[str, Shape]) -> dict[str, Shape]:
        return {page.links[url]: shape for url, shape in links.items() if url in page.links}

    def _weigh(self, masked: Masked, kind: str = "") -> bool:
        """Say whether its numbers are new."""
        found = self._found
        found.echoes_number |= masked.echoed
        for word in masked.date_words:
            found.date_words |= self._note("date " + word)
        if not masked.words:
            return False
        if self._note(f"{kind}template {masked.template}"):
            if reading := self._volatile.with_letter_token(masked):
                masked = reading
            else:
                found.words = True
                self._new_words += len(masked.words)
                self._new_blocks.append(masked)
        variables = self._volatile.steady_variables(masked)
        if variables and self._note(f"{kind}{masked.template} {variables}"):
            found.numbers = True
            if any(map(_ID_LIKE.search, variables)):
                found.varying.append(masked.template[:100])
            return True
        return False

    def _swaps_a_word(self, masked: Masked) -> bool:
        frames = [
            f"frame {reading.template} {len(reading.variables[place])}"
            for place, reading in letter_readings(masked)
        ]
        return sum(map(self._note, frames)) < len(frames)

    def _note(self, text: str) -> bool:
        item = sign("\0" + text)
        if is_new := self._memory.is_new(item, self._page_id):
            self._found.signs.append(item)
        return is_new
