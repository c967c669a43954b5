"""Gives a page's paragraphs their keys, and describes the page as a sample of its template.

A paragraph's key is a hash of its text and of the tags around it. `learning.py` finds the keys of a
site's boilerplate, and `cutting.py` takes such paragraphs out.
"""

from collections.abc import Callable, Iterator, Sequence, Set
from functools import cached_property, lru_cache
from itertools import compress
from operator import attrgetter

from xxhash import xxh32_intdigest

from sitecrawler.page.content import names
from sitecrawler.page.content import samples as roles
from sitecrawler.page.content.choosing import Choice
from sitecrawler.page.content.images import source_of
from sitecrawler.page.content.outline import HEADINGS, LINK, Box, Paragraph
from sitecrawler.page.content.samples import LONGEST_LABEL, Mark, Sample, forms_of
from sitecrawler.page.nodes import squeeze
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import resolve

_LONGEST_TITLE = 500
_EDGE = 500  # paragraphs at each end of a page that have keys


class KeyedPage:
    """A page's chosen paragraphs, each with its key."""

    def __init__(self, choice: Choice, tree: PageTree, base: str) -> None:
        self.choice, self.outline, self._tree, self._base = choice, choice.outline, tree, base
        self.places = list(compress(range(len(choice.kept)), choice.kept))

    @cached_property
    def keys(self) -> dict[int, int]:
        """The keys, by paragraph."""
        return self._keys_of(self.places)

    @cached_property
    def template(self) -> str:
        """A name that pages share if they have one language, and their title in one place."""
        title, root = self.first_title, self._tree.written().root
        around = [] if title is None else list(self.ancestors(self.outline.paragraphs[title]))
        language = root.attrs.get("lang") if root else ""
        # The classes of <body> tend to name one page.
        place = [*map(_name_of, around[:-1] if self.outline.root.tag == "body" else around)]
        return f"{_hash(f'{language} {place}'):x}"

    @cached_property
    def first_title(self) -> int | None:
        return self.title(self.places)

    def matching(self, boilerplate: Set[int]) -> dict[int, Set[int]]:
        """Return the paragraphs that are boilerplate, each with the keys that say so."""
        found = ((at, boilerplate & forms_of(self.template, key)) for at, key in self.keys.items())
        return {at: keys for at, keys in found if keys}

    def sample(self) -> Sample:
        """Describe the page, with what the rules have cut, which they may miss on another page."""
        paragraphs, places, depths = self.outline.paragraphs, self._paths(_name_of), self._depths()
        marks = []
        for at, key in sorted((self._keys_of(range(len(paragraphs))) | self.keys).items()):
            each, role = paragraphs[at], self._role_at(at)
            place = _hash(self._targets(each)) if role == roles.LINK else places[each.box]
            marks.append(Mark(key, place, len(each.text), role, depths[each.box]))
        headings = [each.key for each in marks if each.role in (roles.TITLE, roles.HEADING)]
        return Sample(_hash(f"{self.document_title} {headings}"), marks)

    def _depths(self) -> list[int]:
        """Return for each box how many of the boxes around the title it is in.

        All of <main> or <article> is the page's body, so no box within either counts.
        """
        paragraphs, title, depths = self.outline.paragraphs, self.first_title, [0]
        around = [] if title is None else list(self.ancestors(paragraphs[title]))
        marked = [at for at, box in enumerate(around) if box.tag == "article"]
        counted = set(around[max(marked, default=0) :] if self.outline.root.tag == "body" else ())
        for box in self.outline.boxes[1:]:
            depths.append(depths[box.parent] + (box in counted))
        return depths

    def _targets(self, paragraph: Paragraph) -> str:
        hrefs = dict.fromkeys(href for _, href in self.styles(paragraph) if href)
        return " ".join(resolve(self._base, href) or href for href in hrefs)

    def _keys_of(self, places: Sequence[int]) -> dict[int, int]:
        paths, paragraphs = self._tag_paths, self.outline.paragraphs
        return {
            place: _hash(self._text(each := paragraphs[place]), paths[each.box])
            for place in (*places[:_EDGE], *places[_EDGE:][-_EDGE:])
        }

    def _role_at(self, place: int) -> int:
        paragraph = self.outline.paragraphs[place]
        if place == self.first_title:
            return roles.TITLE
        if not self.choice.kept[place]:
            return roles.CUT
        if self.is_link(paragraph):
            return roles.LINK
        is_price = len(paragraph.text) <= LONGEST_LABEL and names.PRICE.search(paragraph.text)
        if is_price or self.choice.page.hints[paragraph.box] & names.CALLOUT:
            return roles.NOTICE
        return roles.HEADING if self.level(paragraph) else roles.TEXT

    @cached_property
    def _tag_paths(self) -> list[int]:
        return self._paths(attrgetter("tag"))

    def _paths(self, name_of: Callable[[Box], str]) -> list[int]:
        """Return a hash for each box, of its name and of those of the boxes around it."""
        paths = [0]
        for box in self.outline.boxes[1:]:
            paths.append(_hash_of_name(name_of(box), paths[box.parent]))
        return paths

    def title(self, places: list[int]) -> int | None:
        """Return the paragraph that is the page's title, which is no link to another page.

        It is an h1, or else what <title> repeats, or else the first of the highest headings.
        """
        paragraphs, stated = self.outline.paragraphs, self.document_title
        ranked = []
        for place in places:
            paragraph = paragraphs[place]
            level, is_stated = self.level(paragraph), paragraph.text in stated
            is_menu = paragraph.linked and self.is_link(paragraph) and self.leads_away(paragraph)
            if (level or is_stated) and len(paragraph.text) > (0 if level else 2) and not is_menu:
                if level == 1 and is_stated:
                    return place
                ranked.append((level != 1, not is_stated, not level, level, place))
        return min(ranked)[-1] if ranked else None

    def level(self, paragraph: Paragraph) -> int:
        tag = self.outline.boxes[paragraph.box].tag
        return int(tag[1]) if tag in HEADINGS else 0

    def ancestors(self, paragraph: Paragraph) -> Iterator[Box]:
        place = paragraph.box
        while place >= 0:
            yield (box := self.outline.boxes[place])
            place = box.parent

    def is_link(self, paragraph: Paragraph) -> bool:
        if not paragraph.text:
            return any(flags & LINK for flags, _ in self.styles(paragraph))
        return 2 * paragraph.linked > len(paragraph.text)

    def leads_away(self, paragraph: Paragraph) -> bool:
        return any(href and href[0] != "#" for _, href in self.styles(paragraph))

    def styles(self, paragraph: Paragraph) -> list[tuple[int, str]]:
        return self.outline.styles[paragraph.start : paragraph.end]

    @cached_property
    def document_title(self) -> str:
        node = self._tree.written().css_first("title")
        return squeeze(node.text() if node else "")[:_LONGEST_TITLE]

    @cached_property
    def titles_of_links(self) -> set[str]:
        nodes = self._tree.written().css("a[title],link[title]")
        return {squeeze(node.attrs["title"]) for node in nodes}

    def _text(self, paragraph: Paragraph) -> str:
        """Return a paragraph's text or, if it has none, the URLs of its pictures."""
        if paragraph.text:
            return paragraph.text
        pictures = self.outline.pictures
        places = (at for at in range(paragraph.start, paragraph.end) if at in pictures)
        return " ".join(resolve(self._base, source_of(at, pictures)) or "" for at in places)


def _hash(text: str, seed: int = 0) -> int:
    return xxh32_intdigest(text.encode(errors="replace"), seed)


_hash_of_name = lru_cache(maxsize=4096)(_hash)  # a site has few paths


def _name_of(box: Box) -> str:
    return _name(box.tag, box.attributes.get("class") or "")


@lru_cache(maxsize=1024)
def _name(tag: str, classes: str) -> str:
    """Return a box's tag and first class. Further classes, and numbers, tend to name one page."""
    first = "".join(classes.split()[:1])
    is_telling = not any(map(str.isdigit, first))
    return f"{tag}.{first * is_telling}"
