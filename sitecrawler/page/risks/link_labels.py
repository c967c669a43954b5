"""Tells a page's entries from its controls, by comparing the links that differ only in their item.

An entry is labelled with its item's own name. A control has words that every item has, and its
item is usually shown elsewhere: by an earlier link, in the text beside it, or by the page itself.
"""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from sitecrawler.page.risks.link_address import Address, Frame
from sitecrawler.page.risks.link_words import (
    is_an_item_noun,
    may_act,
    names_a_view,
    reads,
    words_in,
)

# Terms also split where the script changes, as Japanese puts no space around a Latin name.
_TERM = re.compile(r"[\da-z\u00df-\u052f]+|[^\W_\da-z\u00df-\u052f]+")
_ARROWS = "<>«»‹›←→…. "  # Any other symbol counts as a word.
_LONGEST_CELL = 60
_LEAST_ENTRIES = 3
_SCALE = frozenset(map(str, range(11)))
_LONGEST_VERB = 2  # in words
_YEAR = re.compile(r"(?:19|20)\d\d")


class LabelledLink(NamedTuple):
    """A link with its address and its label taken apart."""

    url: str
    address: Address
    frame: Frame
    label: str
    words: tuple[str, ...]  # of its label, without those of its item
    holds_item: bool  # whether its label names its item

    @property
    def reads(self) -> bool:
        """Whether its label offers only to show something."""
        kinds = self.address.kinds
        return reads(words_in(self.label), kinds) or (self.holds_item and reads(self.words, kinds))

    @property
    def is_only_a_name(self) -> bool:
        return not self.words and (self.holds_item or self.label.isdigit())


def labelled(url: str, address: Address, text: str) -> LabelledLink:
    label = text.strip().lower()
    frame, terms = address.frame, _TERM.findall(label)
    own = _terms(address.ids or frame.item)
    rest = [each for each in terms if each not in own]
    words = tuple(words_in(" ".join(rest)) if terms else label.strip(_ARROWS).split())
    return LabelledLink(url, address, frame, label, words, len(rest) < len(terms))


class Labels:
    """The links of one page and the text between them, compared with one another."""

    def __init__(self, page: Address, links: Sequence[LabelledLink], blocks: Iterable[str]) -> None:
        self._page = page
        self._links = links
        self._blocks = blocks
        self._by_shape = defaultdict[str, list[LabelledLink]](list)
        self._first: dict[str, Frame] = dict.fromkeys(page.frame.item, page.frame)
        for link in links:
            self._by_shape[link.frame.shape].append(link)
            for part in link.frame.item:
                self._first.setdefault(part, link.frame)
        self._common_words = {
            shape: _common_words_of(similar) for shape, similar in self._by_shape.items()
        }
        self._repeated = {
            shape
            for shape, similar in self._by_shape.items()
            if len({x.frame for x in similar}) > 1
        }
        self._with_different_labels = {
            shape for shape in self._repeated if len({x.label for x in self._by_shape[shape]}) > 1
        }
        self._beside_text = {shape for shape in self._repeated if self._are_shown(shape)}

    def is_repeated(self, link: LabelledLink) -> bool:
        """Return whether the page has the same link for another item."""
        return link.frame.shape in self._repeated

    def is_an_entry(self, link: LabelledLink) -> bool:
        """Return whether the link is one of several whose labels have nothing in common."""
        similar = self._by_shape[link.frame.shape]
        is_a_list = len(similar) >= _LEAST_ENTRIES and self.is_repeated(link)
        is_named = bool(link.words) or link.is_only_a_name
        return is_a_list and is_named and not self._common_words[link.frame.shape]

    def is_a_listed_name(self, link: LabelledLink) -> bool:
        """Return whether the link is an entry, and the first that the page shows of its item."""
        return self.is_an_entry(link) and not self._is_shown_earlier(link)

    def is_a_control(self, link: LabelledLink) -> bool:
        if self._is_a_score(link):
            return True
        if self.is_repeated(link):
            common = self._common_words[link.frame.shape]
            return bool(common or not link.words) and self._is_a_control(link, common)
        if not link.words:
            return False
        is_shown_earlier, ids = self._is_shown_earlier(link), link.address.ids
        if link.holds_item:
            return (is_shown_earlier or bool(ids)) and self._could_be_a_control(link)
        # Unrelated items often share a number of one digit.
        return is_shown_earlier and bool(ids) and sum(map(len, link.frame.item)) > 1

    def kind_of(self, link: LabelledLink) -> str:
        """Return a lone link's kind, which marks a control if another item has it too, or ""."""
        is_shown_earlier = self._is_shown_earlier(link)
        if not is_shown_earlier and self._spells_a_command(link):
            return " ".join([link.frame.shape, *link.words])
        is_of_an_item = is_shown_earlier or link.address.ids or link.address.choices
        if self.is_repeated(link) or not (is_of_an_item and self._could_be_a_control(link)):
            return ""
        return " ".join([link.frame.shape, *(() if is_shown_earlier else link.words)])

    def joined_verb(self, link: LabelledLink) -> Frame | None:
        """Return a frame if a word is joined to a shown item's id, as in /order-103-cancel."""
        head, number, tail = link.address.numbered
        if not tail or number not in self._by_number or _YEAR.fullmatch(number):
            return None
        if not 0 < len(words_in(tail)) <= _LONGEST_VERB or names_a_view(tail, link.words):
            return None
        shape = "/".join([*link.address.segments[:-1], f"{head}#-{tail}"])
        return Frame(shape, frozenset([number]))

    def is_of_the_page(self, item: frozenset[str]) -> bool:
        """Return whether the item is the page's own number. One digit may be a coincidence."""
        return all(len(each) > 1 and self._by_number.get(each) is self._page for each in item)

    @cached_property
    def _by_number(self) -> dict[str, Address]:
        """The first address that ends in each number."""
        found: dict[str, Address] = {}
        for address in (self._page, *(link.address for link in self._links)):
            _, number, tail = address.numbered
            if number and not tail:
                found.setdefault(number, address)
        return found

    def _spells_a_command(self, link: LabelledLink) -> bool:
        """Return whether a lone link's label spells its address, as "Ban ann" for /ban/ann."""
        address = link.address
        if len(link.words) != 1 or not link.holds_item or address.ids or address.choices:
            return False
        word = address.segments[-2]
        is_apart = not self.is_repeated(link) and link.frame.shape != self._page.frame.shape
        return is_apart and _plain(word) == _plain(link.words[0]) and not is_an_item_noun(word)

    def has_common_label(self, link: LabelledLink) -> bool:
        return bool(link.words) and self._common_words[link.frame.shape] >= {*link.words}

    def _is_a_score(self, link: LabelledLink) -> bool:
        """Return whether the link rates a shown item. A pager's links extend the item's address."""
        address = link.address
        if link.words or len(address.ids) != 2 or any(map(names_a_view, address.segments)):
            return False
        scores = {term for term in _TERM.findall(link.label) if term in address.ids}
        if len(scores) != 1 or not scores <= _SCALE:
            return False
        item = address.ids - scores
        shown = self._page if item <= self._page.ids else self._by_number.get(min(item))
        if not shown or shown.segments[:1] == address.segments[:1]:
            return False
        similar = (each for each in self._by_shape[link.frame.shape] if item < each.address.ids)
        return all(each.address.ids - item <= _SCALE for each in similar)

    def _could_be_a_control(self, link: LabelledLink) -> bool:
        return self._is_a_control(link, frozenset(link.words))

    def _is_a_control(self, link: LabelledLink, common: frozenset[str]) -> bool:
        if link.is_only_a_name or not link.frame.item:
            return False
        if self._is_shown_earlier(link) or link.frame.shape in self._beside_text:
            return True
        if may_act(sorted(common)):
            return True
        if self._is_all_of_its_item(link):
            return False
        if link.words and not link.holds_item and common >= {*link.words}:
            return True
        # One word beside a number says what kind of item it is, as in "Order 101".
        is_a_name = not link.address.ids and bool(link.address.choices)
        return link.holds_item and common >= {*link.words} and (len(link.words) > 1 or is_a_name)

    def _is_all_of_its_item(self, link: LabelledLink) -> bool:
        """Return whether the link is like `/minutes/7`, in a list whose labels differ at all."""
        address = link.address
        is_plain = len(address.segments) == 2 and address.name in address.ids and not address.pairs
        return is_plain and link.frame.shape in self._with_different_labels

    def _is_shown_earlier(self, link: LabelledLink) -> bool:
        """Return whether the page itself or an earlier link is about the same item."""
        frame = link.frame
        firsts = (self._first[part] for part in frame.item)
        return any(each.shape != frame.shape and each.item <= frame.item for each in firsts)

    @cached_property
    def _shown(self) -> set[str]:
        return _terms([" ".join(x for x in self._blocks if len(x) <= _LONGEST_CELL).lower()])

    def _are_shown(self, shape: str) -> bool:
        """Return whether the text outside these links has all that tells one from another."""
        common = self._common_words[shape]
        varying = (set(_TERM.findall(each.label)) - common for each in self._by_shape[shape])
        return bool(common) and all(each and each <= self._shown for each in varying)


def _common_words_of(similar: Sequence[LabelledLink]) -> frozenset[str]:
    """Return the words that most of the labels have, or all words if there are few labels."""
    uses = Counter(word for each in similar for word in set(each.words))
    if 2 * len({each.words for each in similar if each.words}) <= sum(
        bool(x.words) for x in similar
    ):
        return frozenset(uses)
    return frozenset(word for word, count in uses.items() if 2 * count > len(similar) > 1)


def _plain(word: str) -> str:
    """Return the word without its accents, as an address has it."""
    return "".join(filter(str.isalpha, unicodedata.normalize("NFKD", word)))


def _terms(texts: Iterable[str]) -> set[str]:
    return {term for text in texts for term in _TERM.findall(text)}
