"""Finds a template's boilerplate: the paragraphs that most of its pages have in the same place.

A wrong guess loses text, so text within a page's body needs more evidence than a menu does. It may
be a description that a range of products shares, or a warning. The best evidence is that the site's
front page has it too, and such text is called trusted.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Set
from enum import Enum, auto
from statistics import median
from typing import NamedTuple

from sitecrawler.ledger.records import Entry
from sitecrawler.page.content import samples as roles
from sitecrawler.page.content.samples import Mark, Sample, forms_of, only_for, span_of_prose

_FEWEST_PAGES = 3
_FEWEST_BELOW_THE_TITLE = 5
# These are shares of a template's pages.
_FREQUENT, _MOST, _MOST_BELOW_THE_TITLE, _NEARLY_ALL = 0.3, 0.5, 0.8, 0.9
# These are lengths of text, in characters.
_LONGEST_MOTTO = 150
_SHORTEST_BODY = 100
_NO_TEMPLATE = "1"  # a name that no page has, so that nothing is cut from a body


class _Zone(Enum):
    """Where a repeated paragraph stands on one page."""

    ABOVE = auto()  # the title
    OUTSIDE = auto()  # the body, which is the box that has the title and the page's own text
    EDGE = auto()  # in the body, before or after the page's own prose
    CLAIMED = auto()  # the page presents it as content: its title, a price, a note, a section


class Finding(NamedTuple):
    """A template's boilerplate, by key."""

    sure: frozenset[int] = frozenset()  # menus, and what is trusted
    texts: frozenset[int] = frozenset()  # other text, which a larger sample may show to be content
    is_in_doubt: bool = False  # most of the sample has such text
    is_clear: bool = False  # a larger sample is unlikely to give other keys


def boilerplate_in(template: str, samples: Collection[Sample], trusted: Set[int]) -> Finding:
    """Judge one template. `trusted` has the front page's keys, and those that are known already."""
    pages = list({each.subject: each for each in sorted(samples)}.values())
    # With few subjects, these are versions of one page, or the site gives all pages one title.
    may_be_copies = len(pages) < _FEWEST_PAGES
    pages = list(samples) if may_be_copies else pages
    if len(pages) < _FEWEST_PAGES:
        return Finding()
    repeats = _Repeats(pages)
    trusted = {key for key in repeats.zones if not trusted.isdisjoint(forms_of(template, key))}
    common = {key for key in repeats.zones if repeats.is_common(key, key in trusted)}
    sure = {key for key in common if key in trusted or repeats.is_menu(key)}
    texts = {key for key in common - sure if repeats.zones[key] is not _Zone.CLAIMED}
    texts -= set(repeats.replaced_on_some())
    is_in_doubt = any(repeats.marks[key].role != roles.HEADING for key in texts)

    # Text that outweighs what the pages have of their own is their content.
    inner = {key for key in texts if repeats.zones[key] is _Zone.EDGE}
    long = {key for key in sure | texts if repeats.is_long(key)}
    if may_be_copies or repeats.size_of(inner) > repeats.own_size / 2:
        texts -= inner
    if may_be_copies or repeats.size_of(long) > 4 * repeats.own_size:
        sure, texts = sure - long, texts - long

    is_even = all(repeats.shares[key] >= _NEARLY_ALL for key in sure - trusted)
    # Text that many pages have may turn out to be on most.
    is_even &= not any(repeats.is_plain_text(key) for key in repeats.zones.keys() - common)
    # What is cut from this template's body may be the original on a page of another.
    texts = {only_for(template, key) if key in inner else key for key in texts}
    return Finding(frozenset(sure), frozenset(texts), is_in_doubt, is_even and not is_in_doubt)


def among_rare(templates: Iterable[Collection[Sample]], trusted: Set[int]) -> frozenset[int]:
    """Judge together the templates with too few pages, as where each page has its own class."""
    pages = [page for each in templates if len(each) < _FEWEST_PAGES for page in each]
    finding = boilerplate_in(_NO_TEMPLATE, pages, trusted)
    return finding.sure | finding.texts


def is_front_page(entry: Entry) -> bool:
    """Return whether a page is the index of its site, or of the folder where the crawl began."""
    folder, _, name = entry.url.rpartition("/")
    is_top = folder.count("/") == 2 or (entry.is_start and "line" not in entry.facts)
    return is_top and (not name or name.startswith("index.")) and "?" not in entry.url


class _Repeats:
    """The paragraphs that many pages of a template have where they could be cut."""

    def __init__(self, pages: list[Sample]) -> None:
        self._pages = pages
        counts = Counter(key for page in pages for key in page.keys)
        least = max(_FEWEST_PAGES, _FREQUENT * len(pages))
        self._frequent = {key for key, count in counts.items() if count >= least}
        self.own_size = median(sum(x.size for x in page.marks if self._is_own(x)) for page in pages)
        self.marks: dict[int, Mark] = {}
        zones = defaultdict[int, list[_Zone]](list)
        self._targets = defaultdict[int, set[int]](set)
        for page in pages:
            for mark, zone in {x.key: (x, zone) for x, zone in self._zones_in(page)}.values():
                self.marks[mark.key] = mark
                zones[mark.key].append(zone)
                self._targets[mark.key].add(mark.place)
        self.shares = {key: len(each) / len(pages) for key, each in zones.items()}
        self.zones = {key: Counter(each).most_common(1)[0][0] for key, each in zones.items()}
        for key, mark in self.marks.items():
            # A link such as "Download" leads to something else on each page.
            is_varied = mark.role == roles.LINK and len(self._targets[key]) > 1
            if is_varied and self.zones[key] is _Zone.EDGE:
                self.zones[key] = _Zone.CLAIMED

    def is_common(self, key: int, is_trusted: bool) -> bool:
        share, pages = self.shares[key], len(self._pages)
        if is_trusted or self.zones[key] is _Zone.ABOVE:
            return share > _MOST and share * pages >= _FEWEST_PAGES
        lacking = pages - round(share * pages)  # one may well be the front page
        if self.zones[key] is _Zone.EDGE and share < _NEARLY_ALL and lacking > 1:
            return False
        return share >= _MOST_BELOW_THE_TITLE and pages >= _FEWEST_BELOW_THE_TITLE

    def is_menu(self, key: int) -> bool:
        role, is_around_the_body = (
            self.marks[key].role,
            self.zones[key] in (_Zone.ABOVE, _Zone.OUTSIDE),
        )
        return role in (roles.LINK, roles.CUT) and is_around_the_body

    def is_plain_text(self, key: int) -> bool:
        return self.marks[key].role == roles.TEXT and self.zones[key] is not _Zone.CLAIMED

    def is_long(self, key: int) -> bool:
        return self.marks[key].size > _LONGEST_MOTTO and not self.is_menu(key)

    def size_of(self, keys: Iterable[int]) -> int:
        return sum(self.marks[key].size for key in keys)

    def replaced_on_some(self) -> Iterator[int]:
        """Yield the keys in whose place several pages have another text, such as "Sold out"."""
        texts = {key: x.place for key, x in self.marks.items() if x.role == roles.TEXT}
        places = {place: list[tuple[set[int], set[int]]]() for place in texts.values()}
        for page in self._pages:
            there = defaultdict[int, set[int]](set)
            for mark in (each for each in page.marks if each.place in places):
                there[mark.place].add(mark.key)
            for place, keys in there.items():
                places[place].append((keys, keys - self._frequent))
        for key, place in texts.items():
            instead = [own for keys, own in places[place] if own and key not in keys]
            beside = [own for keys, own in places[place] if own and key in keys]
            # The place holds only this text, or the other text never stands beside it.
            others = Counter(other for each in instead for other in each)
            rivals = (other for other, count in others.items() if count > 1)
            if len(instead) > max(1, len(beside)) or any(
                all(rival not in each for each in beside) for rival in rivals
            ):
                yield key

    def _is_own(self, mark: Mark) -> bool:
        return mark.role in (roles.TEXT, roles.NOTICE) and mark.key not in self._frequent

    def _zones_in(self, page: Sample) -> Iterator[tuple[Mark, _Zone]]:
        """Yield a page's frequent paragraphs, but for those in the midst of its own prose."""
        marks = page.marks
        title = next((at for at, each in enumerate(marks) if each.role == roles.TITLE), -1)
        depth = self._depth_of_body(marks[title + 1 :])
        sizes = [x.size * (self._is_own(x) and x.depth >= depth) for x in marks]
        prose = span_of_prose([size * (at > title) for at, size in enumerate(sizes)])
        is_in_section = False  # a heading is directly above, or above the repeated text before it
        for at, mark in enumerate(marks):
            if mark.key not in self._frequent:
                is_in_section = mark.role == roles.HEADING
                continue
            if mark.role in (roles.TITLE, roles.NOTICE):
                yield mark, _Zone.CLAIMED
            elif at < title or (title < 0 and at < prose.start):
                yield mark, _Zone.ABOVE
            elif mark.depth < depth or mark.role == roles.CUT:
                yield mark, _Zone.OUTSIDE
            elif at not in prose:
                is_claimed = is_in_section and mark.role == roles.TEXT
                yield mark, _Zone.CLAIMED if is_claimed else _Zone.EDGE
            is_in_section = at > title and (is_in_section or mark.role == roles.HEADING)

    def _depth_of_body(self, marks: list[Mark]) -> int:
        """Return the depth of the innermost box around the title with most of the own text."""
        own = sorted(((x.depth, x.size) for x in marks if self._is_own(x)), reverse=True)
        total, within = sum(size for _, size in own), 0
        for depth, size in own if total >= _SHORTEST_BODY else ():
            if (within := within + size) >= roles.MOST_OF_THE_PROSE * total:
                return depth
        return 0
