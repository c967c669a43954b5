"""A link's address taken apart: the item that it is about, and what it may do to that item."""

import re
from collections.abc import Container, Sequence
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote

from sitecrawler.page.actions import MANUALS, VERB_KEYS
from sitecrawler.page.risks.link_words import (
    is_a_collection,
    is_a_command,
    is_a_form,
    is_an_item_noun,
    is_plural,
    may_act,
    names_a_view,
    words_in,
)
from sitecrawler.page.summary import is_a_download
from sitecrawler.utils.urls import parse_url

Pair = tuple[str, str]

UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")
# An id is a number, or a code that has two digits or more and no run of words.
_ID = re.compile(
    rf"\d+|{UUID.pattern}|[0-9a-f]{{16,}}"
    r"|(?=(?:\D*\d){2})(?!.*[a-z]{6})(?!.*[a-z]{2}[-_][a-z]{2})[a-z\d_-]+"
)
_PAGER_NAME = re.compile(r"page|cursor|next|after|before|continu|offset|start|limit|^[pv]$")
_VIEW_NAME = re.compile(r"tab|sort.*|order.?by|dir|filter|lang|locale|q|query|search|tag|utm_.*")
_ID_NAME = re.compile(r".|.*id|nr|no|num|number|slug|name")
_ARTICLES = re.compile(r"blog|wiki|news|articles")
_PEOPLE = re.compile(r"people|(?:user|member|customer|profile)s?")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)(?:r?uary|ch|il|e|y|ust|.*ber)?"
_DATE = re.compile(rf"(?<=/)(?:19|20)\d\d(?:(?:/\d\d?){{1,2}}(?=/)|(?=/{_MONTH}(?:/|$)))")
_EXTENSION = re.compile(r"\.[a-z]\w{1,5}$")
_NUMBERED = re.compile(r"(?P<head>(?:\D*[-_,.])?)(?P<number>\d+)(?:[-_,.](?P<tail>\D+))?")
_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{3})(?=[A-Z][a-z])")


class Frame(NamedTuple):
    """An address with its item left open. The same link of another item has the same `shape`."""

    shape: str
    item: frozenset[str]


class Address(NamedTuple):
    """A link's URL taken apart, in lower case."""

    segments: tuple[str, ...]
    pairs: tuple[Pair, ...]
    choices: tuple[Pair, ...]  # the pairs that do more than page, sort or say where to return
    ids: frozenset[str]
    pattern: str  # the address without its ids
    is_file: bool  # a download, or a page of a static site

    @property
    def name(self) -> str:
        return self.segments[-1] if self.segments else ""

    @property
    def is_in_a_manual(self) -> bool:
        return any(map(MANUALS.fullmatch, self.segments[:-1]))

    @property
    def verbs(self) -> list[str]:
        """The values of parameters such as `action`."""
        return [value for name, value in self.pairs if name in VERB_KEYS and words_in(value)]

    @property
    def objects(self) -> list[Pair]:
        """The choices other than verbs, which say what the link is about."""
        return [pair for pair in self.choices if pair[0] not in VERB_KEYS or pair[1] in self.ids]

    @property
    def kinds(self) -> list[str]:
        return list(filter(is_plural, self.segments))

    @property
    def frame(self) -> Frame:
        """The frame whose item is the ids and parameter values or, without any, the last name."""
        item = self.ids | {value for _, value in self.objects if value}
        if item and self.choices:  # WordPress has a post's id in `p`, elsewhere a page number
            item |= {value for name, value in self.pairs if name == "p"}
        if not item and len(self.segments) > 1 and not self.verbs:
            return Frame("/".join([*self.segments[:-1], "*"]), frozenset([self.name]))
        names = sorted({name for name, _ in self.objects})
        return Frame(f"{self.pattern.partition('?')[0]}?{self.verbs}{names}", item)

    @property
    def frame_of_owner(self) -> Frame | None:
        """The frame whose item is the name before the last word, as in /people/ann/ban."""
        if len(self.segments) < 3 or self.is_file or not self.ids.isdisjoint(self.segments[-2:]):
            return None
        *folder, owner, word = self.segments
        return Frame("/".join([*folder, "*", word]), frozenset([owner]))

    @property
    def word_after_item(self) -> str:
        """The segment that follows the last id or a person's name."""
        segments = self.segments
        places = [n + 1 for n, each in enumerate(segments) if each in self.ids]
        if not places and self.frame_of_owner and _PEOPLE.fullmatch(segments[-3]):
            return self.name
        return segments[places[-1]] if places and places[-1] < len(segments) else ""

    @property
    def numbered(self) -> tuple[str, str, str]:
        """The last segment split around its one number, as in order-103-cancel, or empty parts."""
        found = _NUMBERED.fullmatch(self.name)
        return (found["head"], found["number"], found["tail"] or "") if found else ("", "", "")

    def has_verb(self, label: Container[str] = ()) -> bool:
        """Return whether the word after the item, or the `action`, is not known as a view."""
        verbs = self.verbs if self.ids or len(self.pairs) > 1 else []
        verbs += filter(None, [self.word_after_item])
        return not all(names_a_view(each, label) for each in verbs)

    @property
    def fills_a_form(self) -> bool:
        """Whether it gives values to an item's form, as /issues/7/edit?status=closed does."""
        is_form = any(map(is_a_form, {self.name, *self.verbs} - {"new"}))
        return is_form and bool(self.ids) and not all(map(self._selects, self.objects))

    def names_an_act(self, label: Sequence[str] = ()) -> bool:
        """Return whether it has a known verb.

        A verb that is also a noun counts only beside an id, and if the label has it too.
        """
        is_listed = len(self.segments) == 2 and bool(_ARTICLES.fullmatch(self.segments[0]))
        if (self.is_file or self.is_in_a_manual or is_listed) and not (self.ids or self.pairs):
            return False
        parts = [*self.segments[-2:], *self.verbs, *(name for name, _ in self.objects)]
        if self.ids and not is_plural(self.name):  # on a list, the values are only filters
            parts += [value for _, value in self.objects]
        is_echoed = any(each in label and (may_act([each]) or each == "open") for each in parts)
        return any(map(is_a_command, parts)) or (bool(self.ids) and is_echoed)

    def is_a_view(self, label: Container[str] = ()) -> bool:
        """Return whether it names a view or a list, and at most the item that this is of."""
        last = self.segments[-2:-1] if self.name in self.ids else self.segments[-1:]
        words = self.verbs or last
        most_objects = 1 if self.ids.isdisjoint(self.segments) else 0
        is_bare = len(self.objects) <= most_objects and all(map(self._selects, self.objects))
        return is_bare and bool(words) and all(names_a_view(each, label) for each in words)

    def is_an_entry(self, paths: Container[tuple[str, ...]]) -> bool:
        """Return whether it is plainly an item of a collection, or of a list that `paths` has."""
        folder = self.segments[:-1]
        if self.choices or not folder:
            return False
        is_below = is_a_collection(folder[-1]) or (folder in paths and self.ids <= {self.name})
        return is_below and (len(folder) == 1 or self.name in self.ids)

    def _selects(self, pair: Pair) -> bool:
        return bool(_ID_NAME.fullmatch(pair[0])) or is_an_item_noun(pair[0])


@lru_cache(maxsize=8192)
def address_of(url: str, ignored: frozenset[Pair] = frozenset()) -> Address:
    parts = parse_url(url).with_route_as_path
    path = _DATE.sub("dates", _lowered(unquote(parts.path)).partition(";")[0])
    segments = tuple(filter(None, _EXTENSION.sub("", path).split("/")))
    pairs = tuple(parse_qsl(_lowered(parts.query).replace(";", "&"), keep_blank_values=True))
    choices = tuple(pair for pair in pairs if _is_a_choice(*pair) and pair not in ignored)
    ids = frozenset(filter(_ID.fullmatch, (*segments, *(value for _, value in choices))))
    masked = "/".join("#" if each in ids else each for each in segments)
    query = "&".join(f"{name}={'#' if value in ids else value}" for name, value in sorted(choices))
    is_file = (not pairs and path.endswith((".html", ".htm"))) or is_a_download(path)
    return Address(segments, pairs, choices, ids, f"{masked}?{query}", is_file)


def is_a_pager(name: str) -> bool:
    return bool(_PAGER_NAME.search(name))


def _is_a_choice(name: str, value: str) -> bool:
    if is_a_pager(name):
        return name in ("page", "p") and value.isalpha()  # a word there names a script
    return not (_VIEW_NAME.fullmatch(name) or value.startswith(("/", "http:", "https:")))


def _lowered(text: str) -> str:
    return _CAMEL_CASE_BOUNDARY.sub("-", text).lower()
