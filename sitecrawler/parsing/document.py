"""One pass over an HTML page: its links, metadata and what a reader sees."""

import re
from dataclasses import dataclass

import xxhash
from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from sitecrawler.parsing.links import JSESSIONID, Resolver, is_http, resolve
from sitecrawler.parsing.media import decode, media_type
from sitecrawler.parsing.nesting import nests_too_deep

# One query, since each walks the whole tree.
_WANTED = (
    ":is(a[href],area,link,meta,base,title,img,source,video,audio,embed,frame,iframe,"
    "image,object,script,style,[hidden],[style])"
)
_REFRESH = re.compile(
    r"\s*(\d*)[\d.]*(?:[\s;,]+(?:url\s*=\s*)?(?:\"([^\"]*)|'([^']*)|(.*)))?",
    re.IGNORECASE | re.DOTALL,
)
_INVISIBLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.IGNORECASE)
_BACKGROUND = re.compile(r"url\(\s*[\"']?([^\"')]+)", re.IGNORECASE)
_EMBEDDED = frozenset(
    {"img", "source", "video", "audio", "embed", "frame", "iframe", "image", "object"}
)
# Each script that loads pictures lazily has its own attribute.
_PICTURE_ATTRIBUTE = re.compile(
    r"src(?:set)?|data|poster|(?:xlink:)?href|data-.*(?:src|lazy|orig|echo|url|image|img|file).*"
)
_SELF_CLOSED = re.compile(r"<(script|style|title|textarea|iframe|noscript|a)(\s[^<>]*)?/>")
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
    pictures: dict[str, str]  # URL to the src as written
    blocks: set[str]  # the distinct runs of text
    title: str
    description: str
    canonical: str
    language: str
    word_count: int
    content_hash: str
    has_scripts: bool
    refresh_to: str | None  # the target of an immediate meta refresh
    next_url: str | None


def parse_document(
    body: bytes, url: str, content_type: str, max_nesting: int, next_selector: str | None = None
) -> Document:
    html, codec = decode(body, content_type, url)
    if media_type(content_type) == "application/xhtml+xml":
        # A browser reads it as XML. As HTML, <script/> would swallow the rest of the page.
        html = _SELF_CLOSED.sub(r"<\1\2></\1>", html)
    if nests_too_deep(html, max_nesting):
        raise TooNestedError(f"tags nest deeper than {max_nesting:,}")
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    found = _Findings()
    for node in tree.css(_WANTED):
        found.add(node)

    base = resolve(url, found.base or "", codec) or url
    base = base if is_http(base) else url
    absolute = Resolver(base, codec)
    links: dict[str, str] = {}
    malformed: dict[str, str] = {}
    for href, text in found.hrefs.items():
        link = absolute(href)
        if link is None:
            malformed[href[:_LONGEST_NON_LINK]] = text
        elif not is_http(link):
            links[link[:_LONGEST_NON_LINK]] = text
        elif not links.get(link):
            links[link] = text
    pictures = {JSESSIONID.sub("", absolute(src) or src): src for src in found.sources}
    next_href = _next_href(tree, next_selector) if next_selector else None

    for node in found.unseen.values():
        node.decompose(recursive=False)
    text = tree.body.text(separator=_RUN_END) if tree.body else ""
    words = text.split()
    title = found.title or ""
    seen = "\0".join([title, " ".join(words), *pictures])
    return Document(
        html=html,
        base=base,
        links=links,
        malformed_links=malformed,
        pictures=pictures,
        blocks=set(map(str.strip, set(text.split(_RUN_END)))) - {""},
        title=title,
        description=found.description or "",
        canonical=(found.canonical and absolute(found.canonical)) or "",
        language=_squeeze(tree.root.attrs.get("lang") if tree.root else "") or found.language,
        word_count=len(words),
        content_hash=xxhash.xxh3_128_hexdigest(seen.encode()),
        has_scripts=found.has_scripts,
        refresh_to=absolute(found.refresh) if found.refresh else None,
        next_url=absolute(next_href) if next_href else None,
    )


def parse_refresh(content: str) -> tuple[bool, str]:
    """Whether a refresh is immediate, and its href, which is empty for a reload."""
    match = _REFRESH.match(content)
    assert match  # every part of the pattern is optional
    timed = content.lstrip()[:1] in tuple("0123456789.")
    return timed and not match[1].strip("0"), (match[2] or match[3] or match[4] or "").strip()


class _Findings:
    def __init__(self) -> None:
        self.hrefs: dict[str, str] = {}
        self.sources: dict[str, None] = {}
        self.unseen: dict[int, LexborNode] = {}
        self.base: str | None = None
        self.title: str | None = None
        self.description: str | None = None
        self.canonical: str | None = None
        self.refresh: str | None = None
        self.language = ""
        self.has_scripts = False

    def add(self, node: LexborNode) -> None:
        tag, attributes = node.tag, node.attributes
        if tag == "a" or tag == "area":
            href = (attributes.get("href") or "").partition("#")[0]
            if href and not self.hrefs.get(href):
                self.hrefs[href] = _link_text(node)
        elif tag == "script" or tag == "style":
            self.has_scripts |= tag == "script"
            self.unseen[node.mem_id] = node
        elif tag == "link":
            self._add_link(attributes)
        elif tag == "meta":
            self._add_meta(node, attributes)
        elif tag == "base":
            if self.base is None and "href" in attributes:
                self.base = attributes["href"] or ""
        elif tag == "title":
            if self.title is None and not enclosing(node, "svg"):
                self.title = _squeeze(node.text())
        elif tag in _EMBEDDED:
            self._add_embedded(tag, attributes)
        if _is_hidden(attributes):
            if tag not in ("html", "body") and len(node.text().strip()) <= _LONGEST_TOKEN:
                self.unseen[node.mem_id] = node
        elif "style" in attributes:
            self.sources.update(dict.fromkeys(_BACKGROUND.findall(attributes["style"] or "")))

    def _add_link(self, attributes: dict[str, str | None]) -> None:
        relations, href = (attributes.get("rel") or "").lower().split(), attributes.get("href")
        if href and "next" in relations:
            self.hrefs.setdefault(href, "")
        if href and "canonical" in relations and self.canonical is None:
            self.canonical = href

    def _add_meta(self, node: LexborNode, attributes: dict[str, str | None]) -> None:
        content = attributes.get("content") or ""
        header = _squeeze(attributes.get("http-equiv")).lower()
        if _squeeze(attributes.get("name")).lower() == "description" and not self.description:
            self.description = _squeeze(content)
        elif header == "content-language":
            self.language = _squeeze(content)
        elif header == "refresh" and self.refresh is None and not enclosing(node, "noscript"):
            immediate, href = parse_refresh(content)
            self.refresh = href if immediate else ""
            if href:
                self.hrefs.setdefault(href, "")

    def _add_embedded(self, tag: str, attributes: dict[str, str | None]) -> None:
        if tag.endswith("frame") and (src := attributes.get("src")):
            self.hrefs.setdefault(src, "")
        is_beacon = {attributes.get("width"), attributes.get("height")} <= {"0", "1"}
        if is_beacon or _is_hidden(attributes):
            return
        for name in sorted(filter(_PICTURE_ATTRIBUTE.fullmatch, attributes)):
            if source := (attributes[name] or "").strip():
                self.sources[source.split()[0] if name.endswith("srcset") else source] = None


def _is_hidden(attributes: dict[str, str | None]) -> bool:
    return "hidden" in attributes or (
        "style" in attributes and bool(_INVISIBLE.search(attributes["style"] or ""))
    )


def _link_text(node: LexborNode) -> str:
    text = node.text()
    if not text or text.isspace():
        picture = node.css_first("img[alt]") if node.first_child else node
        text = (picture and picture.attrs.get("alt")) or ""
    return " ".join(text.split())[:_LONGEST_LINK_TEXT]


def _next_href(tree: LexborHTMLParser, selector: str) -> str | None:
    """The href of the first match that has one, on itself, inside it or around it."""
    for control in tree.css(selector):
        for node in (control, control.css_first("[href]"), enclosing(control, "a")):
            href = (node and node.attrs.get("href")) or ""
            if href.partition("#")[0].strip() and not href.strip().lower().startswith(
                "javascript:"
            ):
                return href
    return None


def enclosing(node: LexborNode, tag: str) -> LexborNode | None:
    parent = node.parent
    while parent is not None and parent.tag != tag:
        parent = parent.parent
    return parent


def _squeeze(text: str | None) -> str:
    return " ".join(text.split()) if text else ""
