"""One pass over an HTML page: its links, metadata and what a reader sees."""

import re
from contextlib import nullcontext
from dataclasses import dataclass
from urllib.parse import unquote

import xxhash
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from sitecrawler.ledger.references import References
from sitecrawler.page.anchors import anchor_parameter, without_anchors
from sitecrawler.page.media import decode, media_type
from sitecrawler.page.nesting import SMALL_PAGE, nests_too_deep
from sitecrawler.page.pictures import (
    EMBED,
    EMBEDDED,
    LAZY_BACKGROUNDS,
    PLACEHOLDERS,
    backgrounds,
    drawing,
    embedded_sources,
    is_tiny,
    named_embeds,
    picture_key,
)
from sitecrawler.page.refresh import Refresh, meta_refresh
from sitecrawler.utils.hash_routes import route_in, without_route
from sitecrawler.utils.process import at_most
from sitecrawler.utils.urls import Resolver, is_http, resolve

_SHOWN = EMBEDDED | {"svg", "input"}
_NO_PLACEHOLDERS = {"html", "body", "a", "link", "meta", "script", "style", "input", "img", "svg"}
_BACKGROUNDS = frozenset({"style", *LAZY_BACKGROUNDS})
# One query, since each walks the whole tree.
_WANTED = ":is(a[href],area,link,meta,base,title,script,style,textarea,[hidden],{},[{}])".format(
    ",".join([*sorted(_SHOWN), *PLACEHOLDERS]), "],[".join(sorted(_BACKGROUNDS))
)
_INVISIBLE = re.compile(r"(?<![\w-])(?:display\s*:\s*none|visibility\s*:\s*hidden)", re.IGNORECASE)
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
_TEMPLATE_TAG = re.compile(r"<(/?)template(?=([\s>][^<>]*))")
_METHODS = ("data-method", "data-turbo-method", "data-ajax-method", "up-method")
_VERBS = frozenset(
    {"data-confirm", "data-turbo-confirm", "up-confirm", "data-post"}
    | {f"{data}hx-{verb}" for data in ("", "data-") for verb in ("post", "put", "patch", "delete")}
)
_ACTING = _VERBS | {*_METHODS, "onclick"}
_TELLING = _ACTING | _BACKGROUNDS | {"hidden", "hreflang"}
_MOST_TEXT_READ = 200_000_000
_LEAST_TREE = 100_000_000
_TREE_BYTES_A_CHARACTER = 100
_LARGEST_TREE = 1_000_000_000
_TEXT_FIELDS = ("", "text", "number")
# Longer hidden text is no token: scripts reveal tabs and streamed pages.
_LONGEST_TOKEN = 200
_LONGEST_LINK_TEXT = 200
_LONGEST_NON_LINK = 500  # a data: URL may hold a whole file
_RUN_END = "\x1f"  # white space to str.split, and in no ordinary text


class TooNestedError(Exception):
    pass


@dataclass(slots=True)
class Document:
    html: str
    base: str
    links: dict[str, str]  # URL to link text, in page order
    malformed_links: dict[str, str]
    pictures: dict[str, str]  # key to the src as written
    blocks: list[str]  # the runs of text, in page order, but for links' and forms' own
    beacons: set[str]  # of the pictures, those too small to show anything
    translations: set[str]  # of the links, those that have a hreflang
    acting: set[str]  # of the links, those that the markup says are no plain GET
    noindex: bool
    has_form: bool  # one to write in or to sign in with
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
    anchor_parameter: str = ""  # by which its app links to a heading
    default_translation: str = ""  # the one that it calls x-default
    codec: str = "utf-8"  # of its links' queries
    references: References | None = None  # if the crawl has checks


def parse_document(
    body: bytes,
    url: str,
    content_type: str,
    max_nesting: int,
    next_selector: str | None = None,
    keeps_routes: bool = False,
    was_parsed: bool = False,
) -> Document:
    """A page that `was_parsed` before is known not to be too nested."""
    html, codec = html_of(body, content_type, url)
    shown = as_shown(html)
    if not was_parsed and nests_too_deep(shown, max_nesting):
        raise TooNestedError(f"its tags nest deeper than {max_nesting:,}, or cost as much to parse")
    tree = _tree_of(shown, max_nesting)
    found = _Findings(keeps_routes)
    found.add_all(tree.css(_WANTED))
    refresh = meta_refresh(html, tree) if found.may_refresh else Refresh()
    if refresh.href:
        found.hrefs.setdefault(refresh.href, "")

    base = resolve(url, found.base or "", codec) or ""
    base = base if is_http(base) else without_route(url)
    if len(base) * (len(found.hrefs) + len(found.sources)) > _MOST_TEXT_READ:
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
    anchor = anchor_parameter(url, tree, absolute) if keeps_routes and found.has_scripts else ""
    if anchor:
        links = without_anchors(url, links, anchor)
    pictures = {picture_key(absolute(src) or src): src for src in found.sources if src[0] != "#"}
    # A button for sharing holds the page's own address, which differs between its copies.
    address = url.partition("://")[2]
    pictures |= {key: "/" for key in found.embeds if address not in unquote(key)}
    next_href = _next_href(tree, next_selector, keeps_routes) if next_selector else None

    for node in found.unseen.values():
        node.decompose(recursive=False)
    words = _text_of(tree).split()
    for node in found.controls:
        node.decompose(recursive=False)
    title = found.title or ""
    seen = "\0".join([title, " ".join(words), *pictures])
    return Document(
        html=html,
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


def html_of(body: bytes, content_type: str, url: str) -> tuple[str, str]:
    """The text to parse as HTML, and the codec for its queries."""
    html, codec = decode(body, content_type, url)
    if media_type(content_type) == "application/xhtml+xml":
        # A browser reads it as XML. As HTML, <script/> would swallow the rest of the page.
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    return html, codec


def _tree_of(html: str, max_nesting: int) -> LexborHTMLParser:
    budget = min(_LEAST_TREE + _TREE_BYTES_A_CHARACTER * len(html), _LARGEST_TREE)
    budget = budget * max(max_nesting, 20_000) // 20_000
    try:
        with at_most(budget) if len(html) > SMALL_PAGE else nullcontext():
            return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    except (SelectolaxError, MemoryError):  # any text is HTML, so only memory can fail
        raise TooNestedError(f"it takes over {budget // 10**6:,} MB to parse") from None


def _target_in(href: str, keeps_routes: bool) -> str:
    """Empty for an anchor in the page itself."""
    return href if keeps_routes and "#" in href and _leads_on(href) else href.partition("#")[0]


def _leads_on(href: str) -> bool:
    return bool(route_in(href)) or href.strip() in ("#/", "#!/")


def runs_in(tree: LexborHTMLParser) -> list[str]:
    return list(filter(None, map(str.strip, _text_of(tree).split(_RUN_END))))


def _text_of(tree: LexborHTMLParser) -> str:
    return tree.body.text(separator=_RUN_END) if tree.body else ""


class _Findings:
    def __init__(self, keeps_routes: bool) -> None:
        self._keeps_routes = keeps_routes
        self.hrefs: dict[str, str] = {}
        self.sources: dict[str, None] = {}
        self.embeds: dict[str, None] = {}
        self.unseen: dict[int, LexborNode] = {}
        self.controls: list[LexborNode] = []
        self.beacons: set[str] = set()
        self.translations: set[str] = set()
        self.default_translation = ""
        self.acting: set[str] = set()
        self.plain: set[str] = set()
        self._text_left = _MOST_TEXT_READ
        self.noindex = self.has_form = False
        self.base: str | None = None
        self.title: str | None = None
        self.description: str | None = None
        self.canonical: str | None = None
        self.sitemap = ""
        self.may_refresh = False
        self.language = ""
        self.has_scripts = False

    def add_all(self, nodes: list[LexborNode]) -> None:
        """Most are plain links, thousands on some pages, so their way has few calls."""
        hrefs, keeps_routes = self.hrefs, self._keeps_routes
        for node in nodes:
            tag, attributes = node.tag, node.attributes
            if tag != "a" and tag != "area":
                self._add(node, tag, attributes)
                continue
            href = attributes.get("href")
            if href and "#" in href:
                href = _target_in(href, keeps_routes)
            is_plain = _TELLING.isdisjoint(attributes)
            if href:
                if not (text := hrefs.get(href)):
                    text = " ".join(self._text_in(node).split())[:_LONGEST_LINK_TEXT]
                    text = hrefs[href] = text or link_text(node, "")
                if len(text) < _LONGEST_LINK_TEXT:  # or it was left open, around the page's text
                    self.controls.append(node)
                if is_plain:
                    self.plain.add(href)
                else:
                    self._add_marks(href, attributes)
            if not is_plain:
                self._add(node, tag, attributes)

    def _add(self, node: LexborNode, tag: str | None, attributes: dict[str, str | None]) -> None:
        if tag == "textarea" and enclosing(node, "form"):
            self.has_form = True
            self.controls.append(node)
        elif tag == "script" or tag == "style":
            self.has_scripts |= tag == "script"
            self.unseen[node.mem_id] = node
            # Another site's script in the midst of the text writes something there, such as a gist.
            address = (attributes.get("src") or "").partition("?")[0].partition("//")[2]
            if address and (enclosing(node, "main") or enclosing(node, "article")):
                self.embeds[f"{EMBED}script?{address}"] = None
        elif tag == "link":
            self._add_link(attributes)
        elif tag == "meta":
            self._add_meta(attributes)
        elif tag == "base":
            if self.base is None and "href" in attributes:
                self.base = attributes["href"] or ""
        elif tag == "title":
            if self.title is None and not enclosing(node, "svg"):
                self.title = squeeze(node.text())
        elif tag in ("frame", "iframe") and (src := attributes.get("src")):
            self.hrefs.setdefault(src, "")
        if is_hidden(attributes):
            if tag not in ("html", "body") and len(self._text_in(node).strip()) <= _LONGEST_TOKEN:
                self.unseen[node.mem_id] = node
        elif tag in _SHOWN or not _BACKGROUNDS.isdisjoint(attributes):
            self._add_shown(node, attributes)
        if attributes and tag and tag not in _NO_PLACEHOLDERS and not is_hidden(attributes):
            self.embeds.update(dict.fromkeys(named_embeds(tag, attributes)))

    def acting_links(self, absolute: Resolver) -> set[str]:
        """The same address is often linked twice, to show an item and to delete it."""
        if not self.acting:
            return set()
        acting, plain = (
            {absolute(href) or "" for href in each} for each in (self.acting, self.plain)
        )
        return acting - plain

    def _text_in(self, node: LexborNode) -> str:
        """Elements that enclose each other would have the same text read again and again."""
        text = node.text()
        self._text_left -= len(text)
        if self._text_left < 0:
            raise TooNestedError("too many links or hidden elements enclose each other")
        return text

    def _add_marks(self, href: str, attributes: dict[str, str | None]) -> None:
        (self.acting if is_marked_as_acting(attributes) else self.plain).add(href)
        if "hreflang" in attributes:
            self.translations.add(href)

    def _add_link(self, attributes: dict[str, str | None]) -> None:
        relations, href = (attributes.get("rel") or "").lower().split(), attributes.get("href")
        if href and "next" in relations:
            self.hrefs.setdefault(href, "")
        if href and "alternate" in relations and "hreflang" in attributes:
            self.hrefs.setdefault(href, "")
            self.translations.add(href)
            if (attributes["hreflang"] or "").lower() == "x-default":
                self.default_translation = href
        if href and "sitemap" in relations:
            self.sitemap = href
        if href and "canonical" in relations and self.canonical is None:
            self.canonical = href

    def _add_meta(self, attributes: dict[str, str | None]) -> None:
        content = attributes.get("content") or ""
        header = squeeze(attributes.get("http-equiv")).lower()
        name = squeeze(attributes.get("name")).lower()
        if name == "description" and not self.description:
            self.description = squeeze(content)
        elif name == "robots":
            self.noindex |= "noindex" in content.lower() or content.strip().lower() == "none"
        elif header == "content-language":
            self.language = squeeze(content)
        elif header == "refresh":
            self.may_refresh = True

    def _add_shown(self, node: LexborNode, attributes: dict[str, str | None]) -> None:
        tag, sources = node.tag, backgrounds(attributes)
        kind = (attributes.get("type") or "").lower()
        if tag in EMBEDDED or (tag == "input" and kind == "image"):
            sources += embedded_sources(attributes)
            if is_tiny(attributes):
                self.beacons.add((attributes.get("src") or "").strip())
        elif kind == "password":
            self.has_form = True
        elif tag == "svg" and not enclosing(node, "svg"):
            sources.append(drawing(node))
        elif (
            tag == "input" and kind in _TEXT_FIELDS and attributes.keys() & {"readonly", "disabled"}
        ):
            value = attributes.get("value") or ""
            if "/" not in value:  # a box for sharing holds the page's own address
                node.insert_after(value)
        self.sources.update(dict.fromkeys(sources))


def as_shown(html: str) -> str:
    """A browser shows a shadow root's template, whose content a parser keeps out of the tree."""
    if "shadowroot" not in html:
        return html
    open_names: list[str] = []

    def renamed(tag: re.Match[str]) -> str:
        if tag[1]:
            return f"</{open_names.pop()}" if open_names else tag[0]
        open_names.append("shadow-root" if "shadowroot" in tag[2].partition(">")[0] else "template")
        return f"<{open_names[-1]}"

    return _TEMPLATE_TAG.sub(renamed, html)


def is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or (
        "style" in attributes and bool(_INVISIBLE.search(attributes["style"] or ""))
    )


def is_marked_as_acting(attributes: dict[str, str | None]) -> bool:
    if _ACTING.isdisjoint(attributes):
        return False
    methods = {(attributes.get(name) or "get").lower() for name in _METHODS}
    asks_first = "confirm(" in (attributes.get("onclick") or "")
    return asks_first or methods != {"get"} or not _VERBS.isdisjoint(attributes)


def link_text(node: LexborNode, text: str | None = None) -> str:
    text = node.text() if text is None else text
    if not text or text.isspace():
        picture = node.css_first("img[alt]") if node.first_child else node
        label = node.attrs.get("aria-label") or node.attrs.get("title")
        text = (picture and picture.attrs.get("alt")) or label or ""
    return " ".join(text.split())[:_LONGEST_LINK_TEXT]


def _next_href(tree: LexborHTMLParser, selector: str, keeps_routes: bool) -> str | None:
    """The href of the first match that has one, on itself, inside it or around it."""
    for control in tree.css(selector):
        for node in (control, control.css_first("[href]"), enclosing(control, "a")):
            href = (node and node.attrs.get("href")) or ""
            target = _target_in(href, keeps_routes).strip()
            if target and not target.lower().startswith("javascript:"):
                return href
    return None


def enclosing(node: LexborNode, tag: str) -> LexborNode | None:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent


def squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""
