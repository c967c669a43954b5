"""Finds, by their structure, the links that may act for a signed-in user in any language.

A link is suspect for a token, a verb beside an item, a label that every item has, or a button's
markup. A sitemap or a bar of tabs can clear it, unless it has a token or a known verb.

A lone link has nothing on its page to be compared with. It gets a *kind*, made of its address's
shape and its words, and that kind becomes suspect once a second item proves to have it.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from sitecrawler.page.actions import says_sign_out
from sitecrawler.page.risks.controls import Controls
from sitecrawler.page.risks.link_address import Address, Pair, address_of
from sitecrawler.page.risks.link_labels import LabelledLink, Labels, labelled
from sitecrawler.page.risks.link_tokens import (
    digests_in,
    has_token,
    is_a_cursor,
    sent_everywhere,
)
from sitecrawler.page.risks.link_words import may_act, names_a_view, words_in
from sitecrawler.page.summary import is_a_download

_LEAST_ITEMS = 3  # on one page, to show what every item has
_SHORTEST_TITLE = 3  # in words
_MOST_REMEMBERED = 50_000


class Risk(Enum):
    """How a suspect link is treated."""

    DOUBT = auto()  # it is requested without the session, unless the site shows it to be a page
    GUEST = auto()  # it is requested without the session
    NEVER = auto()  # its token may work without the session, so it is not requested


class _Page(NamedTuple):
    """What the rules need to know of the page whose links are judged."""

    address: Address
    labels: Labels
    controls: Controls
    paths: set[tuple[str, ...]]  # its own, and its links'
    everywhere: set[Pair]


class ActionScreen:
    """The judge of each page's links, which remembers the kinds that several items have."""

    def __init__(self) -> None:
        self.suspects: set[str] = set()  # the kinds of link that several items have
        self._first_items: dict[str, frozenset[str]] = {}  # by kind of link
        self._slug_folders: set[str] = set()
        self._page_patterns: set[int] = set()  # hashes of patterns

    def is_suspect(self, kinds: str) -> bool:
        return not self.suspects.isdisjoint(kinds.split("\n"))

    def mark_as_page(self, url: str) -> None:
        """Take the URL for a page, and also any that differs from it only in its ids."""
        if len(self._page_patterns) < 20 * _MOST_REMEMBERED:
            self._page_patterns.add(hash(address_of(url).pattern))

    def is_known_page(self, url: str) -> bool:
        return hash(address_of(url).pattern) in self._page_patterns

    def judge(
        self,
        url: str,
        links: Sequence[tuple[str, str]],
        blocks: Iterable[str],
        controls: Controls,
        is_signed_in: bool,
    ) -> dict[str, Risk | str]:
        """Return each suspect link's risk, or its kinds, one a line, if they may prove suspect."""
        everywhere = sent_everywhere([address_of(link) for link, _ in links])
        address = address_of(url, everywhere)
        parsed = [labelled(link, address_of(link, everywhere), text) for link, text in links]
        addresses = [each.address for each in parsed]
        paths = {each.segments for each in (address, *addresses)}
        labels = Labels(address, parsed, blocks)
        page = _Page(address, labels, controls, paths, {*everywhere, *address.pairs})
        self._learn_slugs(addresses, paths)
        for tab in controls.tabs:
            if _is_of_the_same_item(address_of(tab), address):
                self.mark_as_page(tab)
        risks: dict[str, Risk | str] = {}
        for link in parsed:
            is_like_the_page = is_signed_in and link.address.pattern == address.pattern
            risk = _sure_risk(link, page, self._is_in_a_list_of_slugs(link.address))
            if doubt := risk or (not is_like_the_page and self._doubt(link, page)):
                risks[link.url] = doubt
            elif not (link.address.ids or link.address.choices) and labels.is_a_listed_name(link):
                self.mark_as_page(link.url)
        return risks

    def _doubt(self, link: LabelledLink, page: _Page) -> Risk | str:
        """Return `Risk.DOUBT`, or the link's kinds if they may prove suspect, or ""."""
        address, labels, words = link.address, page.labels, words_in(link.label)
        if address.fills_a_form:
            return Risk.DOUBT
        if address.has_verb(words) and not (labels.is_an_entry(link) or self._is_slug(link, page)):
            return Risk.DOUBT
        joined = None if link.reads or link.url in page.controls.tabs else labels.joined_verb(link)
        if joined and not is_a_download(link.url):
            return Risk.DOUBT if labels.is_of_the_page(joined.item) else self._count(*joined)
        if address.is_file or (address.is_a_view(words) and not may_act(words)):
            return ""
        if not link.reads and _is_a_button(link, page):
            return Risk.DOUBT
        if address.is_an_entry(page.paths):
            return ""
        kind, owner = "", address.frame_of_owner
        if owner and not (address.is_in_a_manual or names_a_view(address.name, words)):
            kind = self._count(owner.shape, owner.item)
        if link.reads:
            return kind
        if labels.is_a_control(link):
            return Risk.DOUBT
        if own := labels.kind_of(link):
            kind = f"{kind}\n{self._count(own, link.frame.item)}".lstrip()
        return kind

    def _count(self, kind: str, item: frozenset[str]) -> str:
        """Record that an item has this kind of link, and return the kind. Two make it suspect."""
        firsts = self._first_items
        if len(firsts) >= _MOST_REMEMBERED and kind not in firsts:
            del firsts[next(iter(firsts))]
        if firsts.setdefault(kind, item) != item:
            self.suspects.add(kind)
        return kind

    def _learn_slugs(self, links: list[Address], paths: set[tuple[str, ...]]) -> None:
        """Remember the folders in which the word after an id is the item's slug.

        That is so if each item has one link, with a word of its own.
        """
        folders = defaultdict[str, list[Address]](list)
        for link in links:
            folders[_folder_of(link)].append(link)
        for folder, group in folders.items():
            items, words = {each.ids for each in group}, {each.name for each in group}
            has_one_each = len(items) == len(words) == len(group) >= _LEAST_ITEMS
            is_only_link = all(each.segments[:-1] not in paths for each in group)
            if has_one_each and is_only_link and len(self._slug_folders) < _MOST_REMEMBERED:
                self._slug_folders.add(folder)

    def _is_in_a_list_of_slugs(self, address: Address) -> bool:
        is_a_phrase = len(words_in(address.word_after_item)) > 1
        return is_a_phrase and _folder_of(address) in self._slug_folders

    def _is_slug(self, link: LabelledLink, page: _Page) -> bool:
        address = link.address
        if page.labels.is_repeated(link) or not (word := address.word_after_item):
            return False
        # A title stands in the place of the item's own link, and a command beside it.
        is_title = (
            len(words_in(word)) >= _SHORTEST_TITLE and address.segments[:-1] not in page.paths
        )
        return address.is_file or is_title or _folder_of(address) in self._slug_folders


def _sure_risk(link: LabelledLink, page: _Page, is_a_title: bool) -> Risk | None:
    """Return the risk of a link that nothing can clear: a token, a logout or a known verb."""
    address, is_an_entry = link.address, page.labels.is_an_entry(link)
    if has_token(address, page.everywhere):
        if not (link.reads and is_a_cursor(address, page.address)):
            return Risk.NEVER
    elif digests := digests_in(address, page.everywhere):
        is_shown = len(link.label) > 3 and any(each.startswith(link.label) for each in digests)
        if not (is_an_entry or is_shown or link.reads or address.is_an_entry(page.paths)):
            return Risk.NEVER
    is_logout = says_sign_out(link.label) or link.url in page.controls.logout_links
    is_a_command = not is_a_title and address.names_an_act(words_in(link.label))
    return Risk.GUEST if is_logout or is_a_command else None


def _is_a_button(link: LabelledLink, page: _Page) -> bool:
    """Return whether the markup makes the link a button.

    A plain button often leads elsewhere, so it counts only where it is about this page.
    """
    address, own = link.address, page.address.segments
    is_listed = page.labels.has_common_label(link) or address.name in address.ids
    if is_listed and address.is_an_entry(page.paths):
        return False
    if link.url in page.controls.marked:
        return bool(address.segments or address.choices)
    is_about_it = bool(own) and address.segments[: len(own)] == own
    return link.url in page.controls.buttons and is_about_it


def _is_of_the_same_item(link: Address, page: Address) -> bool:
    item = page.ids or page.frame.item
    parts = [*link.segments, *(value for _, value in link.choices)]
    return bool(item) and item.issubset(parts)


def _folder_of(address: Address) -> str:
    return address.pattern.partition("?")[0].rpartition("/")[0]
