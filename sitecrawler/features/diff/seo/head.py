"""Compares what a page tells search engines: its directives, canonical, translations and names."""

import re
from collections.abc import Collection, Iterator
from functools import cached_property

from sitecrawler.features.diff.compare import Version
from sitecrawler.features.diff.places import surplus
from sitecrawler.features.diff.seo.deltas import Delta, key_of, keys_of_address
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.features.diff.seo.structured import Statement, data_deltas, statements_in
from sitecrawler.ledger.records import Entry
from sitecrawler.page.emails import normalize_cf_emails
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import parse_url

_DEFAULT_DIRECTIVES = re.compile(r"(?:\w+: )?(?:index|follow|all)")
_HIDES = re.compile(r"\b(?:noindex|nofollow)\b")


class Head:
    """One version of a page, with the headers that it came with."""

    def __init__(self, entry: Entry, version: Version) -> None:
        self.url, self.version = entry.url, version
        self.headers = entry.facts.get("headers", {})

    @cached_property
    def tree(self) -> PageTree:
        return PageTree(normalize_cf_emails(self.version.html))

    @cached_property
    def metadata(self) -> Metadata:
        return Metadata(self.tree, self.version.base, self.headers)

    @cached_property
    def statements(self) -> set[Statement]:
        return statements_in(self.metadata, self.tree, self.version.at)

    @property
    def directives(self) -> set[str]:
        """Its robots directives in one spelling, without those that hold anyway."""
        spelt = re.sub(r"(^|, )(\w+bot: )?none\b", r"\1\2noindex, \2nofollow", self.metadata.robots)
        return {
            each for each in spelt.split(", ") if each and not _DEFAULT_DIRECTIVES.fullmatch(each)
        }

    def is_own(self, url: str) -> bool:
        return url_key(url) == url_key(self.url)


class Heads:
    """Finds the deltas between two versions of a page's head."""

    def __init__(self, hosts: Hosts) -> None:
        self._hosts = hosts

    def deltas(self, old: Head, new: Head, edited: Collection[str]) -> Iterator[Delta]:
        """Yield the deltas. `edited` names the parts of the content that differ beyond noise."""
        is_same = (old.version.html, old.headers) == (new.version.html, new.headers)
        is_in_place = self._hosts.in_new(old.url) == new.url
        if is_same and is_in_place and not self._may_name_old_host(new):
            return
        yield from self._directives(old, new)
        yield from self._canonical(old, new)
        yield from self._translations(old, new)
        was, now = (
            {each._replace(value=page.version.strip_hosts(each.value)) for each in page.statements}
            for page in (old, new)
        )
        yield from data_deltas(was, now)
        for name in sorted(old.metadata.og.keys() - new.metadata.og.keys()):
            yield Delta(Kind.OG_LOST, f"og:{name}", "", (key_of(Kind.OG_LOST, name),))
        yield from _names(old, new, edited)

    def of_a_new_page(self, new: Head) -> Iterator[Delta]:
        if hidden := ", ".join(sorted(filter(_HIDES.search, new.directives))):
            yield Delta(Kind.ROBOTS, "", hidden, (key_of(Kind.NOINDEX, hidden),))
        for url in new.metadata.canonicals:
            if self._hosts.is_old(url):
                yield self._shared(Kind.CANONICAL_ON_OLD_HOST, "", url, new)
            elif parse_url(url).target == "/" != parse_url(new.url).path:
                yield self._shared(Kind.CANONICAL_ELSEWHERE, "", url, new)

    def _may_name_old_host(self, page: Head) -> bool:
        return self._hosts.may_name_old(f"{page.version.html}{page.headers}")

    def _directives(self, old: Head, new: Head) -> Iterator[Delta]:
        was, now = old.directives, new.directives
        if was != now:
            hidden = ", ".join(sorted(filter(_HIDES.search, now - was)))
            kind = Kind.NOINDEX if hidden else Kind.ROBOTS
            key = key_of(kind, hidden or (sorted(was - now), sorted(now - was)))
            yield Delta(kind, old.metadata.robots, new.metadata.robots, (key,))

    def _canonical(self, old: Head, new: Head) -> Iterator[Delta]:
        hosts, was, now = self._hosts, old.metadata.canonicals, new.metadata.canonicals
        # A page with no canonical stands for itself, and so does one that named itself and moved.
        meant = [new.url if old.is_own(each) else each for each in was or [old.url]]
        others = [url for url in now if not self._is_among(url, meant)]
        before = ", ".join(map(hosts.shown_in_old, was))
        if others and hosts.is_old(others[0]):
            yield self._shared(Kind.CANONICAL_ON_OLD_HOST, before, others[0], new)
        elif elsewhere := [url for url in others if not new.is_own(url)]:
            yield self._shared(Kind.CANONICAL_ELSEWHERE, before, elsewhere[0], new)
        elif others or (was and not now):
            yield self._shared(Kind.CANONICAL_LOST, before, "".join(others[:1]), new)
        elif now and not was:
            yield self._shared(Kind.CANONICAL, before, now[0], new)

    def _is_among(self, now: str, earlier: list[str]) -> bool:
        return any(self._hosts.are_same(each, now) for each in earlier)

    def _translations(self, old: Head, new: Head) -> Iterator[Delta]:
        hosts = self._hosts
        was, now = (
            {name.lower(): url for name, url in each.metadata.hreflang.items()}
            for each in (old, new)
        )
        for language in was | now:
            earlier, url = was.get(language, ""), now.get(language, "")
            has_moved_along = old.is_own(earlier) and new.is_own(url)
            if has_moved_along or (earlier and url and hosts.are_same(earlier, url)):
                continue
            kind = Kind.HREFLANG_LOST if earlier or hosts.is_old(url) else Kind.HREFLANG
            before = earlier and f"{language} {hosts.shown_in_old(earlier)}"
            after = url and f"{language} {hosts.shown_in_new(url)}"
            if earlier and url and not hosts.is_old(url):
                yield Delta(kind, before, after, keys_of_address(kind, after, new.url))
            else:
                # A page that has lost them all, or names the old host, does so in any language.
                gist = language * (bool(now) and not hosts.is_old(url)), bool(url)
                yield Delta(kind, before, after, (key_of(kind, gist),))

    def _shared(self, kind: Kind, before: str, url: str, page: Head) -> Delta:
        """Return a delta that is the same on all pages that name this URL, or each their own."""
        after = self._hosts.shown_in_new(url)
        return Delta(kind, before, after, keys_of_address(kind, after, page.url))


def _names(old: Head, new: Head, edited: Collection[str]) -> Iterator[Delta]:
    """Yield the deltas of the title, the description and the main headings."""
    was, now = old.metadata, new.metadata
    if "title" in edited:
        yield _reworded(Kind.TITLE if now.title else Kind.TITLE_LOST, was.title, now.title)
    if "description" in edited:
        kind = Kind.DESCRIPTION if now.description else Kind.DESCRIPTION_LOST
        yield _reworded(kind, was.description, now.description)
    before, after = was.h1s, now.h1s
    if len(before) != len(after) or (before != after and "text" in edited):
        is_worse = not after or len(after) > max(len(before), 1)
        yield _reworded(Kind.H1_LOST if is_worse else Kind.H1, "\n".join(before), "\n".join(after))


def _reworded(kind: Kind, before: str, after: str) -> Delta:
    """Return a delta that is the same on all pages that get this text, or swap the same words."""
    was, now = before.split(), after.split()
    swap = [was[n] for n in surplus(was, now)], [now[n] for n in surplus(now, was)]
    return Delta(kind, before, after, (key_of(kind, after), *[key_of(kind, swap)] * any(swap)))
