"""Reads each link of a stored page as it is written. A crawl keeps only one for each URL."""

from typing import NamedTuple

from sitecrawler.page.nodes import link_text, squeeze
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.url_keys import without_idle_parts
from sitecrawler.utils.urls import Resolver, fragment_of

_LINKS = ":is(a[href],area[href],frame[src],iframe[src],link[href])"


class Hyperlink(NamedTuple):
    """One element that links to a URL."""

    url: str  # absolute and without its fragment or, if it is malformed, as it is written
    fragment: str  # with its "#"
    text: str
    rel: str


class Hyperlinks:
    """The links of one page, in its order."""

    def __init__(self, html: str, base: str, codec: str) -> None:
        self._shown: dict[str, list[Hyperlink]] = {}
        self._in_head: dict[str, list[Hyperlink]] = {}
        absolute = Resolver(base, codec)
        for node in PageTree(html).shown().css(_LINKS):
            attributes, is_anchor = node.attributes, node.tag in ("a", "area")
            if href := attributes.get("src" if node.tag in ("frame", "iframe") else "href"):
                url = absolute(href) or href.partition("#")[0]
                text, rel = link_text(node) if is_anchor else "", squeeze(attributes.get("rel"))
                found = self._in_head if node.tag == "link" else self._shown
                link = Hyperlink(url, fragment_of(href), text, rel)
                found.setdefault(without_idle_parts(url), []).append(link)

    def to(self, url: str) -> list[Hyperlink]:
        """Return the links to a URL. A <link> counts only if a visitor is shown no other.

        The crawl may have stored the URL without its tracking parameters.
        """
        address = url.partition("#")[0]
        key = without_idle_parts(address)
        alike = self._shown.get(key) or self._in_head.get(key, [])
        return [each for each in alike if each.url == address] or alike
