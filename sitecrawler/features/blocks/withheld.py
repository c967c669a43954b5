"""Finds the pages that a site lists and withholds, as a paywall in its own template does.

Such a paywall has status 200 and may have any words. The sign of it is that many URLs, which the
site lists under different names, lead to one page that shows none of those names. A soft 404 looks
the same. So this gives a warning and keeps a refresh from deleting files, but it fails no crawl.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Awaitable, Callable, Iterator
from heapq import nsmallest
from urllib.parse import unquote

from sitecrawler.features.blocks.refusals import LEAST_FOR_A_SECTION, continues_a_list, is_listed
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.notes import map_in
from sitecrawler.ledger.packing import unpack_items, unpack_links
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import BLOCKED, READ, Entry, Outcome
from sitecrawler.net.redirects import PERMANENT_STATUSES
from sitecrawler.output.chains import chain_from
from sitecrawler.page.document import Document
from sitecrawler.page.summary import is_a_download
from sitecrawler.utils.url_keys import url_id

WITHHELD = "withheld"  # the note that holds the result of `find_withheld`
_MOST_PAGES = 50
_MOST_URLS_PER_PAGE = 20
_WORD = re.compile(r"\d+|[^\W\d_]+")
_EXTENSION = re.compile(r"(?:/index)?\.[a-z]{2,5}$")

# Takes a page's URL and HTML.
Parse = Callable[[str, str], Awaitable[Document]]
# By a paywall's id: the number of URLs behind it, one of them, and its own URL.
Withheld = dict[str, tuple[int, str, str]]


async def find_withheld(archive: Archive, parse: Parse) -> Withheld:
    """Find the pages that are served for many listed URLs and show none of their names."""
    counts = Counter(page_id for page_id, _ in _listed_substituted_urls(archive))
    suspects = {each for each, n in counts.most_common(_MOST_PAGES) if n >= LEAST_FOR_A_SECTION}
    samples = defaultdict[str, list[Entry]](list)
    for page_id, entry in _listed_substituted_urls(archive) if suspects else ():
        if page_id in suspects:
            # Ids are hashes, so the lowest are a fair pick in any order of responses.
            picked = [*samples[page_id], entry]
            samples[page_id] = nsmallest(_MOST_URLS_PER_PAGE, picked, key=lambda each: each.id)
    found = {}
    for page_id, sample in samples.items():
        page = archive.entry(page_id)
        # A site that gives its home page for a dead link withholds nothing.
        if page and not page.is_start:
            shown = await _words_of(archive, page, parse)
            names = {frozenset(_words(_name_of(archive, each))): each.url for each in sample}
            unshown = [url for name, url in names.items() if not name <= shown]
            if len(unshown) >= LEAST_FOR_A_SECTION:
                found[page_id] = counts[page_id], min(unshown), page.url
    return found


def page_in_place_of(archive: Archive, entry: Entry) -> str:
    """Return the id of any page that a linked URL repeats, or redirects to temporarily."""
    if not entry.is_named or continues_a_list(entry):
        return ""
    chain = chain_from(archive, entry)
    is_temporary = any(hop["status"] not in PERMANENT_STATUSES for hop in chain.hops)
    if BLOCKED in (entry.group, chain.end.group) or (chain.hops and not is_temporary):
        return ""
    if chain.end.outcome is Outcome.DUPLICATE:
        return chain.end.facts["original"]
    return chain.end.id if chain.hops and chain.end.outcome in READ else ""


def _listed_substituted_urls(archive: Archive) -> Iterator[tuple[str, Entry]]:
    has_map = map_in(archive.notes())
    for page_id, entry in substituted_urls(archive):
        is_meant = has_map and "line" in entry.facts and entry.outcome is Outcome.REDIRECT
        if is_listed(entry) and not (is_meant or is_a_download(entry.url)):
            yield page_id, entry


def substituted_urls(archive: Archive) -> Iterator[tuple[str, Entry]]:
    """Yield the id of a page and a linked URL that gives it, for each URL that gives another's."""
    for entry in archive.entries([Outcome.DUPLICATE, Outcome.REDIRECT]):
        if page_id := page_in_place_of(archive, entry):
            yield page_id, entry


def _name_of(archive: Archive, entry: Entry) -> str:
    """Return the URL's last segment or, if it has a query, its link's text.

    A query may be a mere session id or a sort order, so it makes a poor name.
    """
    address, _, query = unquote(entry.url).partition("?")
    if not query:
        return _EXTENSION.sub("", address).rstrip("/").rpartition("/")[2]
    packed = archive.links(url_id(entry.referrer))
    links = unpack_links(packed)[1] if packed else []
    return next((link.text for link in links if link.id == entry.id), query)


async def _words_of(archive: Archive, page: Entry, parse: Parse) -> set[str]:
    """Return the page's words, or only its title's if its HTML was not stored."""
    content = archive.content(page.id)
    if not content.html:
        outline = unpack_items(content.item)[0]
        return _words(outline.title if outline else "")
    document = await parse(page.url, unpack_html(content.html)[1])
    return _words(" ".join([document.title, *document.blocks, *document.links.values()]))


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))
