"""Finds a template's boilerplate: the paragraphs that most of its pages have in the same place.

A wrong guess loses text, so text below a page's title needs more evidence than a menu does. It may
be a description that a range of products shares, or a warning.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from statistics import median
from typing import NamedTuple

from sitecrawler.ledger.records import Entry

# The roles of a paragraph. ABOVE is any that stands above the page's title. LINK is also any that
# the rules for a lone page have cut.
ABOVE, LINK, HEADING, TEXT = range(4)
LONGEST_LABEL = 40  # in characters. Only a longer paragraph is prose.

FEWEST_PAGES = 3
_FEWEST_BELOW_THE_TITLE = 5
# These are shares of a template's pages.
_FREQUENT, _MOST, _MOST_BELOW_THE_TITLE, _NEARLY_ALL = 0.3, 0.5, 0.8, 0.9


class Mark(NamedTuple):
    """A paragraph of a sample."""

    key: int  # a hash of its text and of the tags around it
    place: int  # a hash of the tags and the classes around it
    size: int
    role: int


class Sample(NamedTuple):
    """What is learned from one page."""

    subject: int  # a hash of its title and headings, which the versions of one page have in common
    marks: list[Mark]

    @property
    def keys(self) -> set[int]:
        return {each.key for each in self.marks}


class Finding(NamedTuple):
    """A template's boilerplate, by key."""

    sure: frozenset[int] = frozenset()  # menus, what is above the title, and what is trusted
    texts: frozenset[int] = frozenset()  # other text, which a larger sample may show to be content
    is_in_doubt: bool = False  # most of the sample has such text where it could be cut
    is_clear: bool = False  # a larger sample is unlikely to give other keys


def boilerplate_in(samples: Iterable[Sample], trusted: Set[int]) -> Finding:
    """Judge the samples of one template.

    `trusted` has keys that are known to be no product's description: those of the site's front
    page, and those that are boilerplate already.
    """
    pages = list({each.subject: each for each in sorted(samples)}.values())
    if len(pages) < FEWEST_PAGES:
        return Finding()
    counts = Counter(key for page in pages for key in page.keys)
    least = max(FEWEST_PAGES, _FREQUENT * len(pages))
    shares = {key: count / len(pages) for key, count in counts.items() if count >= least}
    marks = defaultdict[int, list[Mark]](list)
    for mark in (each for page in pages for each in page.marks if each.key in shares):
        marks[mark.key].append(mark)
    roles = {key: Counter(x.role for x in each).most_common(1)[0][0] for key, each in marks.items()}

    sure = {key for key in shares if roles[key] == ABOVE or key in trusted}
    rest = shares.keys() - sure if len(pages) >= _FEWEST_BELOW_THE_TITLE else set()
    texts = {key for key in rest if shares[key] >= _MOST_BELOW_THE_TITLE}
    links = {key for key in texts if roles[key] == LINK}
    texts -= links
    texts -= set(_replaced_on_some(pages, shares.keys()))
    at_edges = rest.intersection(key for page in pages for key in _at_edges(page, shares.keys()))
    # Text that outweighs what the pages have of their own is their content.
    own = median(sum(x.size for x in page.marks if _is_own(x, shares.keys())) for page in pages)
    if own < 2 * sum(marks[key][0].size for key in texts & at_edges):
        texts.clear()
    frame = {key for key in sure | links if shares[key] > _MOST}
    is_even = all(shares[key] >= _NEARLY_ALL or key in trusted for key in frame)
    is_in_doubt = any(shares[key] > _MOST for key in at_edges)
    return Finding(frozenset(frame), frozenset(texts), is_in_doubt, is_even and not is_in_doubt)


def is_front_page(entry: Entry) -> bool:
    """Return whether a page is the index of its site, or of the folder where the crawl began."""
    folder, _, name = entry.url.rpartition("/")
    is_top = folder.count("/") == 2 or (entry.is_start and "line" not in entry.facts)
    return is_top and (not name or name.startswith("index.")) and "?" not in entry.url


def _is_own(mark: Mark, frequent: Set[int]) -> bool:
    return mark.role == TEXT and mark.key not in frequent


def _at_edges(page: Sample, frequent: Set[int]) -> list[int]:
    """Return the keys of the texts before and after a page's own prose."""
    marks = page.marks
    own = [at for at, x in enumerate(marks) if _is_own(x, frequent) and x.size > LONGEST_LABEL]
    edges = marks[: own[0]] + marks[own[-1] + 1 :] if own else marks
    return [each.key for each in edges if each.role == TEXT]


def _replaced_on_some(pages: list[Sample], frequent: Set[int]) -> Iterator[int]:
    """Yield the keys of texts in whose place several pages have another, as for a description."""
    keys = defaultdict[int, set[int]](set)
    with_both, with_another = Counter[int](), Counter[int]()
    for page in pages:
        texts = [each for each in page.marks if each.role == TEXT]
        for mark in texts:
            keys[mark.place].add(mark.key)
        shared = {each.place for each in texts if each.key in frequent}
        own = {each.place for each in texts if each.key not in frequent}
        with_both.update(own & shared)
        with_another.update(own - shared)
    for place, count in with_another.items():
        if count > max(1, with_both[place]):
            yield from keys[place]
