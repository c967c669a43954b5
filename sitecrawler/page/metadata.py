"""Reads a page's metadata from its markup and its headers, for the columns of `fields`."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from html import unescape
from typing import Any

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.elements import Reach
from sitecrawler.page.content.fragments import Fragments
from sitecrawler.page.content.headings import headings_in
from sitecrawler.page.content.outline import Heading
from sitecrawler.page.content.reading import read
from sitecrawler.page.content.tables import data_tables
from sitecrawler.page.directives import Declared, forbids_indexing, header_links, robots_of
from sitecrawler.page.emails import revealed
from sitecrawler.page.nodes import link_text, squeeze
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import is_http, resolve

_WRAPPING = re.compile(r"^\s*(?:<!--|(?://|/\*)?\s*<!\[CDATA\[(?:\s*\*/)?)")
_PERMALINK = re.compile(r"[\s¶#§🔗\u200b\ue000-\uf8ff]*")
_DEEPEST_JSON = 50
_HEADING = ":is(h1,h2,h3,h4,h5,h6)"
_MOST_READ = 5_000_000
_MOST_HEADINGS = 5000
_LONGEST_HEADING = 1000
_AUTHOR = ("author", "article:author", "dc.creator", "dcterms.creator", "citation_author")
_PUBLISHED = (
    *("article:published_time", "og:published_time", "dcterms.issued", "dcterms.created"),
    *("dc.date.issued", "dc.date", "citation_publication_date", "citation_date", "pubdate", "date"),
)
_MODIFIED = (
    *("article:modified_time", "og:updated_time", "dcterms.modified", "dc.date.modified"),
    "last-modified",
)
# JSON-LD types whose authors and dates are not the page's.
_OF_OTHERS = re.compile(r"Comment|Review|Answer|Image|WebSite|Organization|Person")
_ASIDES = re.compile(r"comment|review", re.IGNORECASE)


class Metadata:
    """A page's metadata, with one property for each column. `declared` has its headers."""

    def __init__(self, page: PageTree, base: str, declared: Declared) -> None:
        self._page = page
        self._tree = page.shown()
        self._base = base
        self._declared = declared

    @property
    def h1(self) -> str:
        return next((text for _, text in self._with_texts(self._tree.css("h1"), {})), "")

    @property
    def h1s(self) -> list[str]:
        return [text for _, text in self._with_texts(self._tree.css("h1"), {})]

    @property
    def headings(self) -> list[dict[str, Any]]:
        """The headings of the whole page, with those that are hidden or have no text."""
        tree = self._page.shown()
        if tree.body is None:
            return []
        outline = read(tree.body, set(), Reach.MENUS)
        seen = {x.node.mem_id: x for x in headings_in(outline, data_tables(outline)).values()}
        levels = {node.mem_id: int((node.tag or "")[1]) for node in tree.css(_HEADING)}
        levels |= {place: heading.level for place, heading in seen.items()}
        nodes = [node for node in tree.body.traverse() if levels.get(node.mem_id)][:_MOST_HEADINGS]
        fragments = Fragments(tree)
        anchors = {node.mem_id: fragments.leading_to(node) for node in nodes}
        return [
            {"level": levels[node.mem_id], "text": text, "anchor": anchors[node.mem_id]}
            for node, text in self._with_texts(nodes, seen)
        ]

    @cached_property
    def robots(self) -> str:
        return robots_of(self._metas, self._declared)

    @property
    def indexable(self) -> bool:
        return not forbids_indexing(self.robots)

    @property
    def title(self) -> str:
        node = self._tree.css_first("title")
        return squeeze(node.text() if node else "")

    @property
    def description(self) -> str:
        return self._meta("description")

    @property
    def canonical(self) -> str:
        return next(iter(self.canonicals), "")

    @property
    def canonicals(self) -> list[str]:
        """All that it names. Search engines ignore a page's canonicals if they disagree."""
        return list(dict.fromkeys(url for _, url in self._links("canonical")))

    @property
    def hreflang(self) -> dict[str, str]:
        return _firsts([each for each in self._links("alternate") if each[0]])

    @property
    def og(self) -> dict[str, str]:
        return _firsts([(name[3:], value) for name, value in self._metas if name[:3] == "og:"])

    @cached_property
    def jsonld(self) -> list[Any]:
        found: list[Any] = []
        for script in self._tree.css("script[type*='ld+json' i]"):
            value = _read_json(script.text())
            found += value if isinstance(value, list) else [value] * isinstance(value, dict)
        return found

    @property
    def author(self) -> str:
        stated = (self._meta(name) for name in _AUTHOR)
        return (
            next((name for name in stated if name and not is_http(name)), "")
            or next(filter(None, map(self._names_in, self._stated("author"))), "")
            or self._marked("[itemprop~=author] [itemprop~=name]")
            or self._marked(":is([itemprop~=author],a[rel~=author],.p-author,.author.vcard)")
        )

    @property
    def published(self) -> str:
        return self._date(_PUBLISHED, "datePublished", "time[pubdate],.dt-published,time.published")

    @property
    def modified(self) -> str:
        return self._date(_MODIFIED, "dateModified", ".dt-updated,time.updated")

    def _with_texts(
        self, headings: list[LexborNode], seen: dict[int, Heading]
    ) -> Iterator[tuple[LexborNode, str]]:
        """Yield the headings that have a text. `seen` has those that were read, by mem_id."""
        room = _MOST_READ  # headings that are left open each hold all the rest
        for node in headings[:_MOST_HEADINGS]:
            text = seen[node.mem_id].text if node.mem_id in seen else ""
            if not text and room >= 0:
                room -= len(node.html or "")
                logo = node.css_first(":is([aria-label],svg title)")
                label = logo and (logo.attrs.get("aria-label") or logo.text())
                _tidy(self._page, node)
                text = squeeze(node.text()) or link_text(node, "") or squeeze(label or "")
            if text:
                yield node, text[:_LONGEST_HEADING]

    @cached_property
    def _metas(self) -> list[tuple[str, str]]:
        return [
            (name.strip().lower(), value)
            for attributes in (node.attributes for node in self._tree.css("meta[content]"))
            for name in dict.fromkeys(map(attributes.get, ("property", "name")))
            if name and (value := squeeze(attributes["content"]))
        ]

    def _meta(self, name: str) -> str:
        return next((value for each, value in self._metas if each == name), "")

    def _links(self, relation: str) -> Iterator[tuple[str, str]]:
        """Yield the language and URL of each link with this relation."""
        nodes = self._tree.css(f"link[href][rel~={relation} i]")
        written = [(node.attrs.get("hreflang"), node.attrs["href"]) for node in nodes]
        for language, href in written + header_links(self._declared, relation):
            if href and (url := resolve(self._base, href)):
                yield squeeze(language), url

    def _date(self, metas: Sequence[str], name: str, selector: str) -> str:
        stated = (each.strip() for each in self._stated(name) if isinstance(each, str))
        return (
            self._meta(metas[0])
            or next(stated, "")
            or next(filter(None, map(self._meta, metas[1:])), "")
            or self._marked(f":is([itemprop~={name}],{selector})")
        )

    @cached_property
    def _things(self) -> list[dict[str, Any]]:
        things = [each for each in self.jsonld if isinstance(each, dict)]
        inner = (_listed(each.get(key)) for each in things for key in ("@graph", "mainEntity"))
        return things + [each for group in inner for each in group if isinstance(each, dict)]

    @cached_property
    def _by_id(self) -> dict[str, dict[str, Any]]:
        return {str(each["@id"]): each for each in self._things if "@id" in each}

    def _stated(self, name: str) -> Iterator[Any]:
        for thing in self._things:
            if thing.get(name) and not _OF_OTHERS.match(str(thing.get("@type"))):
                yield thing[name]

    def _names_in(self, authors: Any) -> str:
        names = (
            each.get("name") or self._by_id.get(str(each.get("@id")), {}).get("name")
            if isinstance(each, dict)
            else each
            for each in _listed(authors)
        )
        return ", ".join(
            squeeze(unescape(n)) for n in names if isinstance(n, str) and not is_http(n)
        )

    def _marked(self, selector: str) -> str:
        """Return the one value that the selector finds. Several belong to a list of posts."""
        nodes = (node for node in self._tree.css(selector)[:100] if not _is_aside(node))
        values = (
            node.attrs.get("datetime") or node.attrs.get("content") or node.text() for node in nodes
        )
        distinct = {squeeze(value[:_LONGEST_HEADING]) for value in values} - {""}
        return distinct.pop() if len(distinct) == 1 else ""


def _tidy(page: PageTree, heading: LexborNode) -> None:
    """Edit a heading so that its text is what a reader sees."""
    for block in heading.css(":is(br,div,p)"):
        page.add_before(" ", block)
        page.add_after(" ", block)
    for hidden in heading.css("[data-cfemail]"):
        if address := revealed(hidden.attrs["data-cfemail"]):
            page.add_before(address, hidden)
            page.remove(hidden)
    for inner in heading.css(":is(script,style,title,.mw-editsection)"):
        page.remove(inner)
    for anchor in heading.css("a[href^='#']"):
        if _PERMALINK.fullmatch(anchor.text()) and not anchor.css_first("img"):
            page.remove(anchor)


def _is_aside(node: LexborNode | None) -> bool:
    while node is not None and node.tag not in ("body", "head", "html", "main"):
        if _ASIDES.search(f"{node.id} {node.attrs.get('itemprop')} {node.attrs.get('itemtype')}"):
            return True
        node = node.parent
    return False


def _read_json(text: str) -> Any:
    """Return the parsed JSON, or None unless every feed format can write it."""
    reader = json.JSONDecoder(strict=False, parse_constant=str, parse_float=_finite)
    try:
        return _writable(reader.raw_decode(_WRAPPING.sub("", text).lstrip())[0], _DEEPEST_JSON)
    except (ValueError, RecursionError):
        return None


def _finite(text: str) -> float | str:
    return float(text) if abs(float(text)) < float("inf") else text


def _writable(value: Any, levels: int) -> Any:
    if not levels:
        raise ValueError("too deep")
    if isinstance(value, Mapping):
        return {_writable(key, 1): _writable(each, levels - 1) for key, each in value.items()}
    if isinstance(value, list):
        return [_writable(each, levels - 1) for each in value]
    return value.encode(errors="replace").decode() if isinstance(value, str) else value


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _firsts(pairs: list[tuple[str, str]]) -> dict[str, str]:
    firsts: dict[str, str] = {}
    for name, value in pairs:
        firsts.setdefault(name, value)
    return firsts
