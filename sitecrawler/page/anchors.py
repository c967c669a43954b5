"""Recognizes a single-page app's anchors that look like queries, as in #/guide?id=install.

Other apps name whole pages in the same way. So a parameter counts as an anchor only if a heading's
own permalink has that form.
"""

import re
from collections.abc import Mapping
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.utils.urls import Resolver, parse_url, route_in

_HEADINGS_ANCHOR = ":is(h1,h2,h3,h4,h5,h6)[id] > a[href*='?']:is([class*=anchor],[class*=hash])"


def anchor_parameter(url: str, tree: LexborHTMLParser, absolute: Resolver) -> str:
    """Return the name of the parameter by which the page links to its headings, or ""."""
    place, own = _place_and_pairs(url)
    for node in tree.css(_HEADINGS_ANCHOR):
        other, pairs = _place_and_pairs(absolute(node.attrs["href"] or "") or "")
        for pair in pairs if other == place and node.parent else ():
            name, _, value = pair.partition("=")
            if pair not in own and node.parent and unquote(value) == node.parent.id:
                return name
    return ""


def without_anchors(url: str, links: Mapping[str, str], name: str) -> dict[str, str]:
    """Return the links of the page at `url`, and their texts, without the anchor parameter."""
    plain: dict[str, str] = {}
    home = parse_url(url).origin + "/"
    for link, text in links.items():
        is_the_apps = link.startswith(home) and ("#" in link or "#" not in url)
        plain.setdefault(without_anchor(link, name) if is_the_apps else link, text)
    return plain


def without_anchor(url: str, name: str) -> str:
    """Return the URL without the parameter. A number stays, as it names an item, not a heading."""
    place, pairs = _place_and_pairs(url)
    kept = [pair for pair in pairs if not re.fullmatch(rf"{re.escape(name)}=(?!\d+$).*", pair)]
    return url if kept == pairs else f"{place}?{'&'.join(kept)}" if kept else place


def _place_and_pairs(url: str) -> tuple[str, list[str]]:
    cut = url.find("?", url.find("#") + 1)
    if cut < 0:
        return url, []
    return parse_url(url[:cut]).without_fragment + route_in(url[:cut]), url[cut + 1 :].split("&")
