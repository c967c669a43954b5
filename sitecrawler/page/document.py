"""What a crawl knows of an HTML page: its links, its metadata and what a reader sees."""

from collections.abc import Callable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import wraps
from typing import Any, Concatenate, ParamSpec, TypeVar
from urllib.parse import unquote

import xxhash
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.ledger.references import References
from sitecrawler.page.anchors import anchor_parameter, without_anchors
from sitecrawler.page.controls import Button
from sitecrawler.page.directives import referrer_policies_in
from sitecrawler.page.file_types import shown_by_viewer
from sitecrawler.page.media import is_converted
from sitecrawler.page.nesting import TooNestedError, nests_too_deep
from sitecrawler.page.nodes import body_text, enclosing, runs_in, squeeze
from sitecrawler.page.pictures import picture_key
from sitecrawler.page.refresh import Refresh, meta_refresh
from sitecrawler.page.scan import MOST_TEXT_READ, SCANNED, Scan, target_in
from sitecrawler.page.tree import PageTree, html_of
from sitecrawler.utils.urls import Resolver, is_http, parse_url, resolve

_P = ParamSpec("_P")
_T = TypeVar("_T")
_LONGEST_NON_LINK = 500  # a data: URL may hold a whole file


class FormKind(Enum):
    """The kind of sign-in form that a page has."""

    NONE = auto()
    UNLABELLED = auto()
    LABELLED = auto()  # by its address, its name or its button


@dataclass(slots=True)
class Document:
    """A parsed page as plain values, which the pool can send back."""

    html: str
    base: str
    links: dict[str, str]  # URL to link text, in page order
    malformed_links: dict[str, str]
    pictures: dict[str, str]  # key to the src as written
    blocks: list[str]  # the runs of text, in page order, except those in links and forms
    beacons: set[str]  # the pictures that are too small to show anything
    translations: set[str]  # the links that have a hreflang
    acting: set[str]  # the links that the markup marks as actions, not plain GETs
    noindex: bool
    has_form: bool  # a form with a textarea, or a password field
    title: str
    description: str
    canonical: str
    sitemap: str
    language: str
    word_count: int
    content_hash: str
    has_scripts: bool
    refresh_to: str | None  # the target of an immediate meta refresh
    next_url: str | None
    anchor_parameter: str = ""  # the query parameter by which the app links to a heading
    default_translation: str = ""  # the link whose hreflang is x-default
    codec: str = "utf-8"  # of its links' queries
    guessed: set[str] = field(default_factory=set)  # the links that a plug-in read from controls
    views: set[str] = field(default_factory=set)  # those of a control that other pages have too
    # The rest is None unless a page task has set it.
    references: References | None = None
    places: list[tuple[str, str]] | None = None  # as `runs_by_place` gives them
    sign_in_form: FormKind | None = None
    button: Button | None = None
    # The results of the functions that `once_a_page` wraps.
    memo: dict[tuple[str, ...], Any] = field(default_factory=dict, init=False, compare=False)


def once_a_page(
    read: Callable[Concatenate[Document, _P], _T],
) -> Callable[Concatenate[Document, _P], _T]:
    """Keep a function's result with the page, so that a page task can compute it in the pool.

    The function may read the page's text and HTML, but not its links, which plug-ins add to. Its
    further arguments are strings.
    """
    name = f"{read.__module__}.{read.__name__}"

    @wraps(read)
    def remembered(page: Document, /, *arguments: Any) -> Any:
        if (key := (name, *arguments)) not in page.memo:
            page.memo[key] = read(page, *arguments)  # type: ignore[call-arg]
        return page.memo[key]

    return remembered  # type: ignore[return-value]


@once_a_page
def referrer_policies(page: Document) -> list[str]:
    return referrer_policies_in(page.html)


def parse_document(
    body: bytes,
    url: str,
    content_type: str,
    max_nesting: int,
    next_selector: str | None = None,
    keeps_routes: bool = False,
) -> Document:
    """Parse a page in this process, with no limit on time. A crawl has `crawl.parser` for this."""
    html, codec = html_of(body, content_type, url)
    page = PageTree(html, max_nesting)
    refuse_if_too_nested(page, max_nesting)
    return document_of(page, url, codec, next_selector, keeps_routes)


def refuse_if_too_nested(page: PageTree, max_nesting: int) -> None:
    if nests_too_deep(page.shown_html, max_nesting):
        raise TooNestedError(f"its tags nest deeper than {max_nesting:,}, or cost as much to parse")


def document_of(
    page: PageTree, url: str, codec: str, next_selector: str | None, keeps_routes: bool
) -> Document:
    tree, found = page.shown(), Scan(page, keeps_routes)
    found.add_all(tree.css(SCANNED))
    refresh = meta_refresh(page, tree) if found.may_refresh else Refresh()
    if refresh.href:
        found.hrefs.setdefault(refresh.href, "")
    if is_converted(page.html):  # a document's links are only a part of its text
        found.hrefs.clear()

    base = resolve(url, found.base or "", codec) or ""
    base = base if is_http(base) else parse_url(url).without_fragment
    if len(base) * (len(found.hrefs) + len(found.sources)) > MOST_TEXT_READ:
        raise TooNestedError("its many links would each repeat a very long address")
    absolute = Resolver(base, codec, keeps_routes)
    links: dict[str, str] = {}
    malformed: dict[str, str] = {}
    for (href, text), link in zip(found.hrefs.items(), absolute.each(found.hrefs), strict=True):
        if link is None:
            malformed[href[:_LONGEST_NON_LINK]] = text
        elif len(link) > _LONGEST_NON_LINK and not is_http(link):
            links[link[:_LONGEST_NON_LINK]] = text
        elif not links.get(link):
            links[link] = text
    for viewer in [link for link in links if "?" in link]:
        if shown := shown_by_viewer(viewer):
            links.setdefault(shown, links[viewer])
    anchor = anchor_parameter(url, tree, absolute) if keeps_routes and found.has_scripts else ""
    if anchor:
        links = without_anchors(url, links, anchor)
    pictures = {picture_key(absolute(src) or src): src for src in found.sources if src[0] != "#"}
    # A button for sharing holds the page's own address, which differs between its copies.
    address = parse_url(url).without_scheme
    pictures |= {key: "/" for key in found.embeds if address not in unquote(key)}
    next_href = _next_href(tree, next_selector, keeps_routes) if next_selector else None

    for node in found.unseen.values():
        page.remove(node)
    words = body_text(tree).split()
    for node in found.controls:
        page.remove(node)
    title = found.title or ""
    seen = "\0".join([title, " ".join(words), *pictures])
    return Document(
        html=page.html,
        base=base,
        links=links,
        malformed_links=malformed,
        pictures=pictures,
        blocks=runs_in(tree),
        beacons={key for key, src in pictures.items() if src in found.beacons},
        translations={link for href in found.translations if (link := absolute(href))},
        acting=found.acting_links(absolute),
        noindex=found.noindex,
        has_form=found.has_form,
        title=title,
        description=found.description or "",
        canonical=(found.canonical and absolute(found.canonical)) or "",
        sitemap=(found.sitemap and absolute(found.sitemap)) or "",
        language=squeeze(tree.root.attrs.get("lang") if tree.root else "") or found.language,
        word_count=len(words),
        content_hash=xxhash.xxh3_128_hexdigest(seen.encode()),
        has_scripts=found.has_scripts,
        refresh_to=absolute(refresh.href) if refresh.is_immediate and refresh.href else None,
        next_url=absolute(next_href) if next_href else None,
        anchor_parameter=anchor,
        default_translation=(found.default_translation and absolute(found.default_translation))
        or "",
        codec=codec,
    )


def _next_href(tree: LexborHTMLParser, selector: str, keeps_routes: bool) -> str | None:
    """Return the href of the first match that has one, on itself, inside it or around it."""
    for control in tree.css(selector):
        for node in (control, control.css_first("[href]"), enclosing(control, "a")):
            href = (node and node.attrs.get("href")) or ""
            target = target_in(href, keeps_routes).strip()
            if target and not target.lower().startswith("javascript:"):
                return href
    return None
