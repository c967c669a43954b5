"""What a page brings that the crawl has not met."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from sitecrawler.parsing.document import Document
from sitecrawler.policy.traps.masking import Masked, Masker
from sitecrawler.policy.traps.memory import Memory, Source, sign
from sitecrawler.policy.traps.shapes import Shape

# Template to [how many such blocks a page has, the places of the variables that change].
Volatile = Mapping[str, tuple[int, list[int]]]

_LONG_BLOCK = 200
_WORDS_A_PIECE = 16
_MOST_BLOCKS = 20_000
_MOST_MASKED = 500
# A page with this much is plainly new, and masking the rest would only cost time.
_ENOUGH_NEW_WORDS = 12
_SMALLEST_ORIGINAL = 80
_MONTH_GRID = frozenset(map(str, range(1, 29)))
_ID_LIKE = re.compile(r"[a-z0-9]{5}|[.,]\d{3}")
_NUMBER_OR_TOKEN = re.compile(r"[a-z]*\d[a-z\d]*", re.IGNORECASE)


@dataclass(slots=True)
class Novelty:
    words: bool = False  # wording or a picture never met
    numbers: bool = False  # known wording around new numbers or tokens
    ids: bool = False  # and some of those could be request ids
    listing: bool = False  # new link text, to pages of other families
    date_words: bool = False  # new words beside a date: a month's name, or an event's
    echoes_number: bool = False
    is_calendar: bool = False
    original: Source | None = None  # the page that this one nearly repeats
    similarity: float = 0.0
    size: int = 0  # of the text that is new as it stands
    signs: list[int] = field(default_factory=list)
    boilerplate: list[int] = field(default_factory=list)


class Appraiser:
    """Appraises one page against the memory, and changes nothing."""

    def __init__(self, memory: Memory, volatile: Volatile, page_id: str, shape: Shape) -> None:
        self._memory = memory
        self._volatile = volatile
        self._page_id = page_id
        self._shape = shape
        self._found = Novelty()
        self._volatile_met: Counter[str] = Counter()
        self._new_words = 0

    def appraise(
        self, page: Document, links: Mapping[str, Shape], pictures: Iterable[str]
    ) -> Novelty:
        found = self._found
        found.is_calendar = self._shape.date is not None or page.blocks >= _MONTH_GRID
        fresh, shared = self._sort_blocks(page)
        self._find_original(page, shared)
        # "Revision 4 of Penguins" adds nothing to a copy of Penguins.
        repeated_title = found.original.title if found.original else ""
        mask = Masker(self._shape.key, found.is_calendar, repeated_title)

        link_texts = self._link_texts(page, links)
        for block in sorted(fresh, key=len, reverse=True)[:_MOST_MASKED]:
            link = link_texts.get(block)
            if link is None or link.extends(self._shape):
                self._weigh(mask(block))
            elif link.family != self._shape.family and not found.listing:
                found.listing = self._note("link " + " ".join(mask(block).words))
            if self._new_words >= _ENOUGH_NEW_WORDS:
                break
        else:
            if self._note("title " + page.title):
                self._weigh(mask(page.title), "title ")
        for picture in pictures:
            if self._note(picture):
                self._weigh(_masked_picture(picture))
        if found.original is None and (found.words or found.numbers):
            found.boilerplate = [item for items in shared.values() for item in items]
        return found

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
        self._found.size = sum(map(len, fresh))
        return fresh, shared

    def _find_original(self, page: Document, shared: dict[int, dict[int, int]]) -> None:
        if not shared:
            return
        size, owner = max((sum(sizes.values()), owner) for owner, sizes in shared.items())
        source, new = self._memory.source(owner), self._found.size
        if source is None or size < max(_SMALLEST_ORIGINAL, 0.75 * source.size):
            return
        # A site's first pages own its menus too, so a short page could pass for their copy.
        if new <= 0.25 * size and (new <= 100 or source.title == page.title[: len(source.title)]):
            self._found.original = source
            self._found.similarity = 2 * size / (source.size + size + new)

    @staticmethod
    def _link_texts(page: Document, links: Mapping[str, Shape]) -> dict[str, Shape]:
        return {page.links[url]: shape for url, shape in links.items() if url in page.links}

    def _weigh(self, masked: Masked, kind: str = "") -> None:
        found = self._found
        found.echoes_number |= masked.echoed
        for word in masked.date_words:
            found.date_words |= self._note("date " + word)
        variables = self._steady_variables(masked)
        if not masked.words:
            return
        if self._note(f"{kind}template {masked.template}"):
            found.words = True
            self._new_words += len(masked.words)
        if variables and self._note(f"{kind}{masked.template} {variables}"):
            found.numbers = True
            found.ids |= any(map(_ID_LIKE.search, variables))

    def _steady_variables(self, masked: Masked) -> list[str]:
        name = volatile_name(masked, self._shape)
        if name not in self._volatile:
            return masked.variables
        count, places = self._volatile[name]
        self._volatile_met[name] += 1
        if self._volatile_met[name] > count:
            return masked.variables
        return [word for place, word in enumerate(masked.variables) if place not in places]

    def _note(self, text: str) -> bool:
        item = sign("\0" + text)
        if is_new := self._memory.is_new(item, self._page_id):
            self._found.signs.append(item)
        return is_new


def pieces(blocks: Iterable[str]) -> list[str]:
    """Cut long blocks up, so that one changed word leaves the rest recognisable."""
    found = []
    for block in blocks:
        if len(block) <= _LONG_BLOCK:
            found.append(block)
            continue
        for sentence in block.replace("。", "。. ").split(". "):
            if len(sentence) <= _LONG_BLOCK:
                found.append(sentence)
            else:
                words = sentence.split()
                starts = range(0, len(words), _WORDS_A_PIECE)
                found += [" ".join(words[start : start + _WORDS_A_PIECE]) for start in starts]
    return found


def volatile_name(masked: Masked, shape: Shape) -> str:
    """A bare number is only known to be volatile in the family where it was seen to change."""
    return masked.template if masked.template.strip("# ") else f"{masked.template} {shape.family}"


def find_volatile(
    first: Document, second: Document, shape: Shape
) -> dict[str, tuple[int, list[int]]]:
    """The variables that changed between two fetches of one URL."""
    mask = Masker(shape.key, shape.date is not None or first.blocks >= _MONTH_GRID)

    def changed(page: Document, other: Document) -> list[Masked]:
        blocks = {*pieces(page.blocks), page.title} - {*pieces(other.blocks), other.title}
        pictures = page.pictures.keys() - other.pictures.keys()
        return [*map(mask, sorted(blocks)), *map(_masked_picture, sorted(pictures))][:_MOST_MASKED]

    after = {masked.template: masked for masked in changed(second, first)}
    volatile: dict[str, tuple[int, list[int]]] = {}
    for before in changed(first, second):
        if before.variables and before.template in after:
            pairs = zip(before.variables, after[before.template].variables, strict=True)
            places = [place for place, (old, new) in enumerate(pairs) if old != new]
            name = volatile_name(before, shape)
            count, known = volatile.get(name, (0, []))
            volatile[name] = (count + 1, sorted({*known, *places}))
    return volatile


def _masked_picture(url: str) -> Masked:
    """Never for echoes: /photo/7 showing /7.jpg is a gallery."""
    url = url[:300]
    template = "picture " + _NUMBER_OR_TOKEN.sub("#", url)
    return Masked([url], template, _NUMBER_OR_TOKEN.findall(url), [], False)
