"""One pass over a page's elements, which collects what its `Document` is made from."""

from selectolax.lexbor import LexborNode

from sitecrawler.page.file_types import may_embed_a_document
from sitecrawler.page.nesting import TooNestedError
from sitecrawler.page.nodes import (
    ACTING_ATTRIBUTES,
    LONGEST_LINK_TEXT,
    enclosing,
    is_hidden,
    is_marked_as_acting,
    link_text,
    of_rare_tags,
    squeeze,
)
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
)
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import Resolver, route_in

_SHOWN = EMBEDDED | {"svg", "input"}
_NO_PLACEHOLDERS = {"html", "body", "a", "link", "meta", "script", "style", "input", "img", "svg"}
_BACKGROUNDS = frozenset({"style", *LAZY_BACKGROUNDS})
_TAGS = _SHOWN | {"area", "link", "meta", "base", "title", "script", "style", "textarea"}
# One query, since each walks the whole tree.
SCANNED = ":is(a[href],{},{},[hidden],[{}])".format(
    of_rare_tags(_TAGS), ",".join(PLACEHOLDERS), "],[".join(sorted(_BACKGROUNDS))
)
_NOTABLE_ATTRIBUTES = ACTING_ATTRIBUTES | _BACKGROUNDS | {"hidden", "hreflang"}
MOST_TEXT_READ = 200_000_000
_TEXT_FIELDS = ("", "text", "number")
# Short hidden text, such as a token, is ignored. Longer text is kept, as scripts may reveal it.
_LONGEST_TOKEN = 200


class Scan:
    """The links, pictures and metadata of a page, as they are written in its markup."""

    def __init__(self, page: PageTree, keeps_routes: bool) -> None:
        self._page = page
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
        self._text_left = MOST_TEXT_READ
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
        """Scan the nodes. Plain links are handled inline, as some pages have thousands."""
        hrefs, keeps_routes = self.hrefs, self._keeps_routes
        for node in nodes:
            tag, attributes = node.tag, node.attributes
            if tag != "a" and tag != "area":
                self._add(node, tag, attributes)
                continue
            href = attributes.get("href")
            if href and "#" in href:
                href = target_in(href, keeps_routes)
            is_plain = _NOTABLE_ATTRIBUTES.isdisjoint(attributes)
            if href:
                if not (text := hrefs.get(href)):
                    text = " ".join(self._text_in(node).split())[:LONGEST_LINK_TEXT]
                    text = hrefs[href] = text or link_text(node, "")
                if len(text) < LONGEST_LINK_TEXT:  # or it was left open, around the page's text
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
        elif tag in ("embed", "object"):
            src = attributes.get("src" if tag == "embed" else "data") or ""
            if (src := src.partition("#")[0]) and may_embed_a_document(
                src, attributes.get("type") or ""
            ):
                self.hrefs.setdefault(src, "")
        if is_hidden(attributes):
            if tag not in ("html", "body") and len(self._text_in(node).strip()) <= _LONGEST_TOKEN:
                self.unseen[node.mem_id] = node
            return
        if tag in _SHOWN or not _BACKGROUNDS.isdisjoint(attributes):
            self._add_shown(node, attributes)
        if attributes and tag and tag not in _NO_PLACEHOLDERS:
            self.embeds.update(dict.fromkeys(named_embeds(tag, attributes)))

    def acting_links(self, absolute: Resolver) -> set[str]:
        """Return the URLs that are linked only as actions. One URL often both shows and deletes."""
        if not self.acting:
            return set()
        acting, plain = (
            {absolute(href) or "" for href in each} for each in (self.acting, self.plain)
        )
        return acting - plain

    def _text_in(self, node: LexborNode) -> str:
        """Return the node's text, within a budget, as nested elements repeat the same text."""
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
                self._page.add_after(value, node)
        self.sources.update(dict.fromkeys(sources))


def target_in(href: str, keeps_routes: bool) -> str:
    """Return the href without its fragment, unless that is a route. "" is the page itself."""
    return href if keeps_routes and "#" in href and _leads_on(href) else href.partition("#")[0]


def _leads_on(href: str) -> bool:
    return bool(route_in(href)) or href.strip() in ("#/", "#!/")
