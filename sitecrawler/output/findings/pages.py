"""Reads what the checks need to know of each stored page."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.packing import Outline, unpack_items
from sitecrawler.ledger.records import Content, Entry
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.nodes import enclosing, is_hidden
from sitecrawler.page.pictures import embedded_sources, is_a_pixel
from sitecrawler.page.references import page_references
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.text import shortened
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import is_http, parse_url, resolve

_WITHOUT_ALT = (
    "img:not([alt],[aria-label],[aria-labelledby],[aria-hidden=true i],"
    "[role=presentation i],[role=none i])"
)
_MAY_BE_INSECURE = re.compile("http:", re.IGNORECASE)
# To `page_references` a frame is a link, and a form is nothing.
_FRAMES_AND_FORMS = (
    ("frame", ":is(iframe,frame)[src]", "src"),
    ("form", "form[action]", "action"),
    ("form", "[formaction]", "formaction"),
)
_LONGEST_DATA_URL = 80


class Markup(NamedTuple):
    """What a page's HTML and headers say."""

    h1: str
    h1_count: int
    description: str
    noindex: str  # its robots directives, if they forbid indexing
    canonical: str  # unless it is the page itself
    hreflang: dict[str, str]
    has_og: bool
    og_image: str
    without_alt: list[str]  # the URLs of such pictures
    insecure: dict[str, str]  # what each http URL of an https page is used as


class Page(NamedTuple):
    """A response that was read as a page, whether or not it is in the feed."""

    id: str
    url: str
    title: str
    outline: Outline | None  # if it is in the feed
    is_document: bool
    markup: Markup | None  # if its HTML was stored

    @property
    def defers(self) -> bool:
        """Whether its canonical names another page of its site."""
        canonical = self.markup.canonical if self.markup else ""
        return bool(canonical) and canonical.startswith(parse_url(self.url).origin + "/")


def read_page(entry: Entry, kept: Content) -> Page:
    in_feed = unpack_items(kept.item)[0]
    outline = in_feed or unpack_items(kept.item, held=True)[0]
    title, markup = outline.title if outline else "", None
    if kept.html:
        base, html = unpack_html(kept.html)
        tree = PageTree(html)
        metadata = Metadata(tree, base, entry.facts.get("headers", {}))
        title = title if outline else metadata.title
        markup = _markup_of(entry.url, tree, base, metadata)
    in_feed = in_feed if in_feed and is_http(in_feed.url) else None
    return Page(entry.id, entry.url, title, in_feed, "document" in entry.facts, markup)


def _markup_of(url: str, page: PageTree, base: str, metadata: Metadata) -> Markup:
    tree, canonical, og = page.shown(), metadata.canonical, metadata.og
    may_be_mixed = url.startswith("https:") and _MAY_BE_INSECURE.search(page.html)
    return Markup(
        h1_count=sum(not enclosing(node, "noscript") for node in tree.css("h1")),
        without_alt=list(dict.fromkeys(_pictures_without_alt(tree, base))),
        insecure=dict(_insecure_urls(page, base)) if may_be_mixed else {},
        description=metadata.description,
        noindex="" if metadata.indexable else metadata.robots,
        canonical=canonical if canonical and url_key(canonical) != url_key(url) else "",
        hreflang=metadata.hreflang,
        has_og=bool(og),
        og_image=og.get("image") or og.get("image:url") or og.get("image:secure_url", ""),
        h1=metadata.h1,  # last, since reading it edits the tree
    )


def _pictures_without_alt(tree: LexborHTMLParser, base: str) -> Iterator[str]:
    pictures = tree.css(_WITHOUT_ALT)
    unspoken = {node.mem_id for node in tree.css("[aria-hidden=true i] img")} if pictures else ()
    for node in pictures:
        attributes = node.attributes
        if node.mem_id in unspoken or is_hidden(attributes) or is_a_pixel(attributes):
            continue
        # A picture that is loaded lazily has a data: URL, or a placeholder, for its src.
        sources = embedded_sources(attributes)
        urls = [url for source in sources if (url := resolve(base, source))]
        inline = (shortened(url, _LONGEST_DATA_URL) for url in urls)
        if picture := next(filter(is_http, urls), "") or next(inline, ""):
            yield picture


def _insecure_urls(page: PageTree, base: str) -> Iterator[tuple[str, str]]:
    # A picture that only Open Graph names is fetched by other sites, and not by the browser.
    shared = _urls_in(page, base, "meta[content]", "content")
    only_shared = set(shared).difference(_urls_in(page, base, "img[src]", "src"))
    for each in page_references(page, base, {}).found:
        if each.kind.is_loaded and each.url.startswith("http:") and each.url not in only_shared:
            yield each.url, each.kind.value
    for use, selector, attribute in _FRAMES_AND_FORMS:
        urls = _urls_in(page, base, selector, attribute)
        yield from ((url, use) for url in urls if url.startswith("http:"))


def _urls_in(page: PageTree, base: str, selector: str, attribute: str) -> list[str]:
    written = filter(None, (node.attrs[attribute] for node in page.shown().css(selector)))
    return [url for each in written if (url := resolve(base, each))]
