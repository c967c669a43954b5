"""Finds, by their structure, the links that may act for a signed-in user in any language.

Three signs make a link suspect: a token, a word after an item's id, and a short label that every
item has. The word lists only settle doubt. A word that is missing from those for reading or for
collections costs a page, which is reported, and never lets an action through.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from sitecrawler.extract.routes import as_path
from sitecrawler.policy.actions import VERB_KEYS, says_sign_out

_READING = re.compile(
    r"(?:view|show|read|see|open|more|next|prev|previous|back|older|newer|continue|go|link|page|item"
    r"|here|detail|info|index|list|overview|summary|profile|preview|print|history|log|diff|edit"
    r"|change|new|search|browse|download|pdf|raw|blob|tree|wiki|dashboard|activity|invoice|comment"
    r"|setting|anzeigen|ansehen|mehr|weiter|weiterlesen|voir|lire|plus|suivant|ver|leer|más|mais"
    r"|leggi|meer|lees|bekijk|подробнее|далее|詳細|查看|详情)s?"
)
_COLLECTION = re.compile(
    r"(?:account|article|attachment|board|branche|categorie|commit|contact|course|customer|doc"
    r"|entrie|document|event|file|folder|follower|forum|group|image|issue|label|lesson|member"
    r"|message|milestone|new|note|order|payment|photo|post|product|project|question|release|replie"
    r"|report|result|review|revision|stat|tag|task|team|thread|ticket|topic|user|version|video)s"
)
_ACTING = re.compile(
    r"(?:un|up|down|dis|de|re)?(?:vote|like|follow|ban|block|lock|publish|approve|cancel|activate"
    r"|subscribe|watch|star|pin|flag|hide)|reject|accept|decline|confirm|rollback|revert|restore"
    r"|delete|remove|destroy|revoke|suspend|refund|enable|disable|toggle|dismiss|close|reopen|pay"
)
_TOKEN_NAME = re.compile(r"[cx]srf|token|nonce|auth$|sesskey|sectok|secret|^sig(?:nature)?$")
_PAGER_NAME = re.compile(r"page|cursor|next|after|before|continu|offset|start|limit|^[pv]$")
_ID = re.compile(r"\d+|[a-z]{0,5}[-_]?\d{2,}|[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_OPAQUE = re.compile(r"(?=.*\d.*\d)(?=.*[a-z].*\d+[a-z])[a-z0-9_=+-]{12,}")
_DATE = re.compile(r"(?<=/)(?:19|20)\d\d(?:/\d\d?){1,2}(?=/)")
_EXTENSION = re.compile(r"\.[a-z]\w{1,5}$")
_WORD = re.compile(r"[^\W\d_]+")
_MOST_LABEL_WORDS, _LONGEST_LABEL = 3, 30
_LEAST_ITEMS = 3  # on one page, to show what every item has
_SHORTEST_TOKEN = 4
_MOST_REMEMBERED = 5000


class Risk(Enum):
    """How a suspect link is treated."""

    GUEST = auto()  # it may be a page, so it is requested without the session
    NEVER = auto()  # its token may work without the session, so it is not requested


class _Address(NamedTuple):
    """A URL in lower case, taken apart."""

    segments: tuple[str, ...]
    pairs: tuple[tuple[str, str], ...]
    ids: frozenset[str]
    pattern: str  # the same for the same link of another item
    is_file: bool  # of a static site


class _Link(NamedTuple):
    url: str
    address: _Address
    label: str


class ActionScreen:
    """Judges each page's links, and remembers the labels that have proved to be on every item."""

    def __init__(self) -> None:
        self._suspect_labels: set[str] = set()
        self._first_with_label: dict[str, str] = {}  # the first link of a page to its own item
        self._slug_patterns: set[str] = set()

    def is_suspect(self, label: str) -> bool:
        return label in self._suspect_labels

    def judge(self, page_url: str, links: Sequence[tuple[str, str]]) -> dict[str, Risk | str]:
        """Return each suspect link's risk, or its label if a later page may yet make it suspect."""
        page = _address_of(page_url)
        parsed = [_Link(url, _address_of(url), text.strip().lower()) for url, text in links]
        siblings = defaultdict[str, list[_Link]](list)
        for link in parsed:
            siblings[link.address.pattern].append(link)
        entries = {pattern for pattern, group in siblings.items() if _have_own_labels(group)}
        paths = {page.segments, *(each.address.segments for each in parsed)}
        controls = [each for each in parsed if _may_be_a_control(each, paths)]
        self._learn_labels(page, controls, parsed)
        self._learn_slugs(parsed, paths)
        everywhere = _sent_everywhere(page, parsed)
        risks: dict[str, Risk | str] = {each.url: each.label for each in controls}
        for link in parsed:
            address = link.address
            is_repeated = len({each.address.ids for each in siblings[address.pattern]}) > 1
            if _has_token(link, everywhere) and not _is_a_cursor(link, page):
                risks[link.url] = Risk.NEVER
            elif (
                says_sign_out(link.label)
                or _names_an_act(address, paths)
                or (link.url in risks and self.is_suspect(link.label))
                or (address.pattern not in entries and self._has_verb(address, is_repeated))
            ):
                risks[link.url] = Risk.GUEST
        return risks

    def _learn_labels(self, page: _Address, controls: list[_Link], links: list[_Link]) -> None:
        uses = Counter(each.label for each in controls)
        links_to = Counter(each for link in links for each in link.address.ids)
        name = page.ids or set(page.segments[1:][-1:])
        for link in controls:
            address = link.address
            is_further = any(links_to[each] > 1 for each in address.ids)
            is_common = uses[link.label] >= (2 if is_further else _LEAST_ITEMS)
            is_common &= bool(link.label) or is_further  # a gallery's links have no label either
            parts = {*address.segments, *(value for _, value in address.pairs)}
            if link.label and name & parts and len(self._first_with_label) < _MOST_REMEMBERED:
                is_common |= self._first_with_label.setdefault(link.label, link.url) != link.url
            if is_common and len(self._suspect_labels) < _MOST_REMEMBERED:
                self._suspect_labels.add(link.label)

    def _learn_slugs(self, links: list[_Link], paths: set[tuple[str, ...]]) -> None:
        """The word after an id is the item's name if each item has one link, with its own word."""
        folders = defaultdict[str, list[_Address]](list)
        for link in links:
            folders[link.address.pattern.rpartition("/")[0]].append(link.address)
        for folder, group in folders.items():
            items, words = {each.ids for each in group}, {each.pattern for each in group}
            has_one_each = len(items) == len(words) == len(group) >= _LEAST_ITEMS
            is_only_link = all(each.segments[:-1] not in paths for each in group)
            if has_one_each and is_only_link and len(self._slug_patterns) < _MOST_REMEMBERED:
                self._slug_patterns.add(folder)

    def _has_verb(self, address: _Address, is_repeated: bool) -> bool:
        """Whether a word follows an item's id, or a parameter such as `action` has one."""
        verbs = [value for name, value in address.pairs if name in VERB_KEYS]
        has_object = bool(address.ids) or len(address.pairs) > 1
        if has_object and any(_WORD.match(each) and not _reads(each) for each in verbs):
            return True
        segments = address.segments
        last_id = max((n for n, each in enumerate(segments) if each in address.ids), default=-1)
        after = segments[last_id + 1 :] if last_id >= 0 else ()
        if not after or _reads(after[0]) or _COLLECTION.fullmatch(after[0]):
            return False
        is_name = address.is_file or len(_WORD.findall(after[0])) >= _MOST_LABEL_WORDS
        is_name |= address.pattern.rpartition("/")[0] in self._slug_patterns
        return is_repeated or not is_name


@lru_cache(maxsize=8192)
def _address_of(url: str) -> _Address:
    parts = urlsplit(as_path(url))
    path = _DATE.sub("dates", unquote(parts.path).lower().partition(";")[0])
    segments = tuple(filter(None, _EXTENSION.sub("", path).split("/")))
    pairs = tuple(parse_qsl(parts.query.lower().replace(";", "&"), keep_blank_values=True))
    values = [value for name, value in pairs if not _PAGER_NAME.search(name)]
    ids = frozenset(filter(_ID.fullmatch, (*segments, *values)))
    query = "&".join(f"{name}={value * (name in VERB_KEYS)}" for name, value in sorted(pairs))
    pattern = "/".join("#" if each in ids else each for each in segments)
    is_file = not pairs and path.endswith((".html", ".htm"))
    return _Address(segments, pairs, ids, f"{pattern}?{query.replace('/', ' ')}", is_file)


def _reads(text: str) -> bool:
    words = _WORD.findall(text)
    return bool(words and _READING.fullmatch(words[0])) and not any(map(_ACTING.fullmatch, words))


def _is_short(label: str) -> bool:
    return len(label) <= _LONGEST_LABEL and len(label.split()) <= _MOST_LABEL_WORDS


def _may_be_a_control(link: _Link, paths: set[tuple[str, ...]]) -> bool:
    """Whether it has a button's kind of label, and is not plainly an item of a collection."""
    address, label = link.address, link.label
    if not _is_short(label) or label.isdigit() or _reads(label) or address.is_file:
        return False
    if address.pairs or not address.segments:
        return bool(address.pairs)
    *folder, name = address.segments
    is_listed = tuple(folder) in paths and address.ids <= {name}
    is_below = bool(folder) and (is_listed or _COLLECTION.fullmatch(folder[-1]))
    is_item = is_below and (len(folder) == 1 or name in address.ids)
    return not (is_item or _COLLECTION.fullmatch(name))


def _have_own_labels(links: list[_Link]) -> bool:
    """Whether they are a list's entries. "Ban Ann" and "Ban Bob" are not."""
    words = [_WORD.findall(each.label) for each in links]
    if len(links) < _LEAST_ITEMS or not all(words):
        return False
    return all(2 * len({each[end] for each in words}) > len(links) for end in (0, -1))


def _names_an_act(address: _Address, paths: set[tuple[str, ...]]) -> bool:
    words = [*address.segments[-2:], *(part for pair in address.pairs for part in pair)]
    has_item = bool(address.ids) or (len(address.segments) > 2 and address.segments[:-1] in paths)
    return has_item and any(map(_ACTING.fullmatch, words))


def _sent_everywhere(page: _Address, links: list[_Link]) -> set[tuple[str, str]]:
    """Return the parameters that carry the session itself, as nearly every link has them."""
    uses = Counter(pair for link in links for pair in set(link.address.pairs))
    on_plain_links = {pair for each in links if not each.address.ids for pair in each.address.pairs}
    common = {pair for pair, count in uses.items() if count > 0.8 * len(links) >= 4}
    return set(page.pairs) | (common & on_plain_links)


def _has_token(link: _Link, everywhere: set[tuple[str, str]]) -> bool:
    address = link.address
    own = [pair for pair in address.pairs if pair not in everywhere]
    pairs = [(name, value) for name, value in own if not _PAGER_NAME.search(name)]
    if any(_TOKEN_NAME.search(name) and len(value) >= _SHORTEST_TOKEN for name, value in pairs):
        return True
    values = {*address.segments[-1:], *(value for _, value in pairs)} - address.ids
    is_control = _is_short(link.label) and not _reads(link.label)
    return bool(address.ids) and is_control and any(map(_OPAQUE.fullmatch, values))


def _is_a_cursor(link: _Link, page: _Address) -> bool:
    """Whether its token is all that it adds to a list's address, as for a "Next" link."""
    address, name = link.address, "".join(link.address.segments[-1:])
    is_a_list = address.segments == page.segments or _reads(name) or _COLLECTION.fullmatch(name)
    is_alone = len(set(address.pairs) - set(page.pairs)) == 1 and address.ids <= page.ids
    return bool(is_a_list) and is_alone and _reads(link.label)
