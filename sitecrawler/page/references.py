"""Collects every URL that a page, a stylesheet or a script refers to, and a page's anchors."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from selectolax.lexbor import LexborNode

from sitecrawler.ledger.references import Kind, Reference, References
from sitecrawler.page.directives import Declared, header_links
from sitecrawler.page.media import is_converted
from sitecrawler.page.nodes import is_marked_as_acting, link_text, of_rare_tags, squeeze
from sitecrawler.page.pictures import LAZY_BACKGROUNDS, Attributes, is_a_pixel
from sitecrawler.page.scripts import ImportMap, imports_in, read_import_map, url_of
from sitecrawler.page.styles import decode_stylesheet, hrefs_in_css
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import Resolver, fragment_of, is_http, parse_url

_Href = tuple[Kind, str]

_LAZY = ("data-src", "data-lazy-src", "data-lazy", "data-original", "data-echo")
_SETS = ("srcset", "data-srcset", "data-lazy-srcset", "data-original-set", "data-bgset")
_SOURCES = {
    "img": (Kind.IMAGE, ("src", *_LAZY)),
    "video": (Kind.MEDIA, ("src", *_LAZY)),
    "audio": (Kind.MEDIA, ("src", *_LAZY)),
    "source": (Kind.MEDIA, ("src", *_LAZY)),
    "track": (Kind.MEDIA, ("src",)),
    "embed": (Kind.MEDIA, ("src",)),
    "object": (Kind.MEDIA, ("data",)),
    "image": (Kind.IMAGE, ("href", "xlink:href")),
    "use": (Kind.IMAGE, ("href", "xlink:href")),
    "iframe": (Kind.LINK, ("src", *_LAZY)),
    "frame": (Kind.LINK, ("src",)),
}
_PICTURES = ("poster", "data-poster", "background", "data-background", *LAZY_BACKGROUNDS)
# Only an element with one of these tags or attributes loads anything.
_LOADING_TAGS = frozenset({"link", "meta", "script", "style", "input", *_SOURCES})
_LOADING_ATTRIBUTES = frozenset({"style", "data-bgset", *_PICTURES})
_WANTED = ":is(a,[id],{},[{}])".format(
    of_rare_tags({"area", *_LOADING_TAGS}), "],[".join(sorted(_LOADING_ATTRIBUTES))
)
_RELATIONS = {
    "stylesheet": Kind.STYLE,
    "modulepreload": Kind.MODULE,
    "canonical": Kind.CANONICAL,
    "manifest": Kind.MEDIA,
    **dict.fromkeys(
        ("icon", "mask-icon", "apple-touch-icon", "apple-touch-icon-precomposed"), Kind.IMAGE
    ),
}
_SHARED_IMAGES = ("og:image", "og:image:url", "og:image:secure_url")
_PRELOADED = {kind.value: kind for kind in (Kind.IMAGE, Kind.SCRIPT, Kind.STYLE, Kind.FONT)}
_RUNS = re.compile(r"module|.*(?:java|ecma)script.*|")
# A URL runs to white space, so it may hold commas. Its descriptors run to a comma.
_CANDIDATE = re.compile(r"[^\s,](?:\S*[^\s,])?")
_PLACEHOLDER = re.compile(r"\{\{|\$\{|\{%|<%|\{width\}")
_ADDRESS = re.compile(r"^(?:https?:|\.{0,2}/)|\.[a-z][a-z0-9]{1,4}(?:#|$)|\?\w+=", re.IGNORECASE)
# Any other scheme of a file is a mistake, such as file: or C:.
_NOT_FETCHED = re.compile(
    r"(?:data|blob|about|javascript|cid|rt[ms]ps?|mms|[\w+.]+-[\w-]+):", re.IGNORECASE
)
_MOST_CHARACTERS = 50_000_000
_LONGEST_MALFORMED = 500
_LONGEST_CACHED = 100_000

_hrefs_in_shared_css = lru_cache(maxsize=64)(hrefs_in_css)  # pages repeat their <style>


def page_references(
    page: PageTree, base: str, declared: Declared, codec: str = "utf-8"
) -> References:
    if is_converted(page.html):
        return References([], [])
    anchors: dict[str, None] = {}
    written: list[Reference] = []
    scripts: list[str] = []
    mapped: list[tuple[str, str]] = []
    for node in page.shown().css(_WANTED):
        tag, attributes = node.tag, node.attributes
        if name := attributes.get("id"):
            anchors[name] = None
        if tag == "a" and (name := attributes.get("name")):
            anchors[name] = None
        href = attributes.get("href")
        if href and tag in ("a", "area") and not _is_button(href, attributes):
            acts = is_marked_as_acting(attributes)
            written.append(Reference(Kind.LINK, href, link_text(node), acts))
        if tag not in _LOADING_TAGS and _LOADING_ATTRIBUTES.isdisjoint(attributes):
            continue
        if tag == "script" and "src" not in attributes:
            if _type_of(attributes) == "importmap":
                mapped += read_import_map(node.text(), base)
            elif _RUNS.fullmatch(_type_of(attributes)):
                scripts.append(node.text())
        label = attributes.get("alt") or attributes.get("hreflang") or ""
        for kind, source in _sources_of(node, attributes):
            # To request another site's beacon would count as a visit.
            if not (is_a_pixel(attributes) and _is_elsewhere(source, base)):
                written.append(Reference(kind, source, squeeze(label)[:200]))
    for relation, kind in (("canonical", Kind.CANONICAL), ("alternate", Kind.HREFLANG)):
        for language, target in header_links(declared, relation):
            if target and (language or kind is Kind.CANONICAL):
                written.append(Reference(kind, target, language or ""))
    import_map = dict(mapped)
    written += [each for script in scripts for each in _imported(script, base, import_map)]
    entries = [Reference(Kind.POSSIBLE_MODULE, url, name) for name, url in mapped if is_http(url)]
    return References(_resolved(written, Resolver(base, codec)) + entries, list(anchors))


def stylesheet_references(body: bytes, url: str, content_type: str = "") -> References:
    written = (Reference(*each) for each in hrefs_in_css(decode_stylesheet(body, content_type)))
    return References(_resolved(written, Resolver(url, "utf-8")))


def script_references(body: bytes, url: str, import_map: ImportMap) -> References:
    script = body.decode(errors="replace")  # a module is always UTF-8
    return References(_resolved(_imported(script, url, import_map), Resolver(url, "utf-8")))


def import_map_in(found: Iterable[Reference]) -> ImportMap:
    """Return the import map of the page that has these references."""
    return {
        each.text: each.url for each in found if each.kind is Kind.POSSIBLE_MODULE and each.text
    }


def _imported(script: str, base: str, import_map: ImportMap) -> Iterator[Reference]:
    for specifier, is_sure in imports_in(script):
        if url := url_of(specifier, base, import_map):
            yield Reference(Kind.MODULE if is_sure else Kind.POSSIBLE_MODULE, url)


def _resolved(written: Iterable[Reference], absolute: Resolver) -> list[Reference]:
    found: dict[tuple[Kind, str], Reference] = {}
    room = _MOST_CHARACTERS
    for kind, href, text, acts, is_malformed in written:
        href, is_link = href.strip(), kind is Kind.LINK
        if not href or _PLACEHOLDER.search(href) or (href[0] == "#" and not is_link):
            continue
        if _NOT_FETCHED.match(href):
            continue
        if (url := absolute(href)) and is_http(url):
            url += fragment_of(href) * is_link
        elif is_link or (url and not kind.is_loaded):  # the crawl has a malformed link
            continue
        else:
            url, is_malformed = href[:_LONGEST_MALFORMED], True
        if first := found.get((kind, url)):
            text, acts = first.text or text, first.acts and acts
        found[kind, url] = Reference(kind, url, text, acts, is_malformed)
        if (room := room - len(url)) < 0:
            break
    return list(found.values())


def _sources_of(node: LexborNode, attributes: Attributes) -> Iterator[_Href]:
    tag, media = node.tag or "", _type_of(attributes)
    kind, names = _SOURCES.get(tag, (Kind.IMAGE, ()))
    if tag == "script" and _RUNS.fullmatch(media):
        kind, names = Kind.MODULE if media == "module" else Kind.SCRIPT, ("src", *_LAZY)
    elif tag == "input" and media == "image":
        names = ("src",)
    elif tag == "link":
        yield from _linked(attributes)
    elif tag == "meta":
        if squeeze(attributes.get("property") or attributes.get("name")).lower() in _SHARED_IMAGES:
            yield Kind.IMAGE, attributes.get("content") or ""
    elif tag == "style":
        css = node.text()
        yield from (_hrefs_in_shared_css if len(css) < _LONGEST_CACHED else hrefs_in_css)(css)
    for name in names:
        if (href := attributes.get(name)) and (name not in _LAZY or _is_an_address(href)):
            yield kind, href
    for name in _SETS if tag in ("img", "source") else _SETS[-1:]:
        yield from _candidates(attributes.get(name) or "")
    for picture in filter(None, map(attributes.get, _PICTURES)):
        yield from hrefs_in_css(picture) or [(Kind.IMAGE, picture)] * _is_an_address(picture)
    yield from hrefs_in_css(attributes.get("style") or "")


def _type_of(attributes: Attributes) -> str:
    return (attributes.get("type") or "").strip().lower()


def _linked(attributes: Attributes) -> Iterator[_Href]:
    relations, href = (attributes.get("rel") or "").lower().split(), attributes.get("href") or ""
    yield from ((_RELATIONS[name], href) for name in relations if name in _RELATIONS)
    if "alternate" in relations and attributes.get("hreflang"):
        yield Kind.HREFLANG, href
    if "preload" in relations and (kind := _PRELOADED.get((attributes.get("as") or "").lower())):
        yield kind, href
        yield from _candidates(attributes.get("imagesrcset") or "")


def _candidates(srcset: str) -> Iterator[_Href]:
    place = 0
    while place >= 0 and (found := _CANDIDATE.search(srcset, place)):
        yield Kind.IMAGE, found[0]
        place = srcset.find(",", found.end())


def _is_an_address(value: str) -> bool:
    """Return whether it looks like a URL. Scripts also keep colours in such attributes."""
    return bool(_ADDRESS.search(value.strip()))


def _is_button(href: str, attributes: Attributes) -> bool:
    is_scripted = "onclick" in attributes or attributes.get("role") == "button"
    return href == "#0" or (href[0] == "#" and is_scripted)


def _is_elsewhere(href: str, base: str) -> bool:
    return "//" in href[:8] and not href.startswith(parse_url(base).origin + "/")
