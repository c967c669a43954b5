"""Finds what is new and wrong about the URLs that a page names."""

from collections.abc import Iterator
from contextlib import closing

from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.seo.deltas import Delta, key_of, keys_of_address
from sitecrawler.features.diff.seo.head import Head
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.features.diff.seo.responses import Responses
from sitecrawler.ledger import references
from sitecrawler.output.audit import in_words
from sitecrawler.output.broken_links import Fault
from sitecrawler.page.references import page_references
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.urls import is_http, parse_url, resolve

_TOLD_APART = (references.Kind.CANONICAL, references.Kind.HREFLANG)


def new_faults(new: StoredCrawl, hosts: Hosts, responses: Responses) -> Iterator[tuple[str, Delta]]:
    """Yield the id of each page that names a broken URL which it did not name before.

    A URL that worked in the old crawl is told once, by its own status.
    """
    was, now = responses.judges
    has_same_checks = set(now.checks) <= set(was.checks)
    with closing(Scratch()) as known:
        for each in was.faults():
            source = now.resolve(hosts.in_new(each.source)).url if each.source else ""
            known[_key_of(source, hosts.in_new(each.url))] = True
        for fault in now.faults():
            is_plain = fault.kind is references.Kind.LINK and not fault.flaw.is_external
            is_new = _key_of(fault.source, fault.url) not in known
            if not (fault.flaw.is_broken and is_new and (has_same_checks or is_plain)):
                continue
            page = new.find(fault.source)
            if page and not _is_told_elsewhere(fault, hosts, responses, hosts.was_a_page(page)):
                url = hosts.shown_in_new(fault.url)
                keys = keys_of_address(Kind.BROKEN_LINK, url, page.url)
                yield page.id, Delta(Kind.BROKEN_LINK, "", f"{url}: {in_words(fault.flaw)}", keys)


def _key_of(source: str, url: str) -> str:
    """Return a link's key without its query, which may be a version or a token."""
    return f"{source} {parse_url(url).without_query}#{url.partition('#')[2]}"


def _is_told_elsewhere(fault: Fault, hosts: Hosts, responses: Responses, was_a_page: bool) -> bool:
    """Return whether the target has a row of its own, or is an old fault on a new page."""
    old, new = responses.answers(hosts.in_old(fault.target))
    return not was_a_page if old.flaw else old.is_known and new.fails


def link_deltas(old: Head | None, new: Head, hosts: Hosts) -> Iterator[Delta]:
    """Yield a page's URLs that name the wrong host, and its links that have become nofollow."""
    is_edited = old and old.version.html != new.version.html
    if not (is_edited or hosts.may_name_old(new.version.html)):
        return
    named = _named_in(new)
    earlier = {hosts.in_new(url) for url in _named_in(old)} if old and is_edited else set()
    home = parse_url(new.url).origin
    for url, is_a_link in named.items():
        at_home = home + parse_url(url).target
        has_left = url not in earlier and at_home in earlier and at_home not in named
        if hosts.is_old(url) or has_left:
            is_a_leak = is_a_link and not hosts.is_old(url)
            kind = Kind.LINK_ELSEWHERE if is_a_leak else Kind.LINK_TO_OLD_HOST
            yield Delta(kind, "", url, keys_of_address(kind, url, new.url))
    if old and is_edited:
        for url in sorted(_nofollow(new) - set(map(hosts.in_new, _nofollow(old)))):
            if url in earlier and url.startswith(home + "/"):
                yield Delta(Kind.NOFOLLOW, "", hosts.shown_in_new(url), (key_of(Kind.NOFOLLOW),))


def _named_in(page: Head) -> dict[str, bool]:
    """Return the URLs of a page's links, files and tags, and for each whether it is a link."""
    stated = [*page.metadata.og.values(), *(each.value for each in page.statements)]
    found = page_references(page.tree, page.version.base, {}).found
    return dict.fromkeys(filter(is_http, stated), False) | {
        each.url: each.kind is references.Kind.LINK
        for each in found
        if each.kind not in _TOLD_APART
    }


def _nofollow(page: Head) -> set[str]:
    nodes = page.tree.shown().css("a[href][rel~=nofollow i]")
    return {url for node in nodes if (url := resolve(page.version.base, node.attrs["href"] or ""))}
