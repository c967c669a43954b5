"""The key by which a URL is recognised. The URL itself is requested as the site wrote it."""

import re
from string import ascii_letters, digits
from urllib.parse import quote, unquote_to_bytes

import xxhash

from sitecrawler.utils.urls import JSESSIONID, parse_url, route_in

_UNRESERVED = frozenset(ascii_letters + digits + "-._~")
# Browsers send these either way, and servers read them alike.
_ALSO_PLAIN = frozenset("!'()*[]|^`{}")
_ESCAPE = re.compile(r"%[0-9a-fA-F]{2}")
# These names never select content. Any other counts until it is shown not to change the page.
_IDLE_PARAMETER = re.compile(
    r"(?:utm_\w+|gclid|gbraid|wbraid|dclid|fbclid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl"
    r"|_hsenc|_hsmi|jsessionid|phpsessid)(?:=|$)",
    re.IGNORECASE,
)
_SESSION = re.compile(r"[;?&](?:jsessionid|phpsessid)=([^/;?&]+)", re.IGNORECASE)


def url_key(url: str) -> str:
    """Normalise a resolved URL. Path case, trailing slashes and %2F stay distinct."""
    if "#" in url:
        address, _, route = url.partition("#")
        return url_key(address) + route_in("#" + url_key(route.replace("#", "%23")))
    if "%" in url:
        url = _ESCAPE.sub(_one_spelling, url)
    address, _, query = url.partition("?")
    if ";" in address:
        address = JSESSIONID.sub("", address)
    if not query:
        return address
    pairs = [
        pair.replace("%20", "+").replace("%2F", "/").replace("%3A", ":")
        for pair in query.split("&")
        if pair and not _IDLE_PARAMETER.match(pair)
    ]
    # By name alone: the order of a repeated name's values can matter.
    pairs.sort(key=lambda pair: pair.partition("=")[0])
    return f"{address}?{'&'.join(pairs)}" if pairs else address


def is_same_url(one: str, other: str) -> bool:
    """Return whether two resolved URLs differ only in their fragments and percent-encoding.

    This is stricter than `url_key`: every parameter counts, and so does their order.
    """
    return one == other or _decoded_parts(one) == _decoded_parts(other)


def _decoded_parts(text: str) -> tuple[str, list[bytes], list[list[bytes]]]:
    url = parse_url(text)
    pairs = (pair.split("=", 1) for pair in url.query.replace("+", " ").split("&"))
    segments = list(map(unquote_to_bytes, url.path.split("/")))
    return url.origin, segments, [list(map(unquote_to_bytes, pair)) for pair in pairs]


def without_idle_parts(url: str) -> str:
    """Return the URL as written, without its tracking parameters and session id."""
    if "#" in url:
        address, mark, route = url.partition("#")
        return without_idle_parts(address) + mark + route
    address, _, query = url.partition("?")
    pairs = query.split("&")
    kept = [pair for pair in pairs if not _IDLE_PARAMETER.match(pair)]
    address = JSESSIONID.sub("", address)
    return f"{address}?{'&'.join(kept)}" if kept and "?" in url else address


def session_in(url: str) -> str:
    match = _SESSION.search(url)
    return match[1] if match else ""


def digest(text: str) -> str:
    return xxhash.xxh3_64_hexdigest(text.encode("utf-8", "replace"))


def url_id(url: str) -> str:
    return digest(url_key(url))


def spelling_id(url: str) -> str:
    """Return an id for this exact spelling, as a server may treat equivalent URLs differently."""
    key = url_key(url)
    return digest(key if key == url else "spelling " + url)


def sitemap_id(url: str, site: str = "") -> str:
    """Return a sitemap's id, which is not its `url_id`, since a page may link to it too.

    Of several sites, each has its own record of a sitemap that it names on another host.
    """
    return digest(f"sitemap{site} {url_key(url)}")


def probe_id(url: str) -> str:
    return digest("probe " + url_key(url))


def check_id(url: str) -> str:
    """Return a check's id, by spelling: a redirect from /a?utm_source=x to /a is no loop."""
    return digest("check " + url)


def request_id(fingerprint: str, url: str) -> str:
    """Return an id for one of a spider's own requests, so that each reaches its callback."""
    return digest(f"request {fingerprint} {url_key(url)}")


def escape_bytes(raw: bytes) -> str:
    """Decode a Location header so that its non-ASCII bytes go back to the server unchanged."""
    return quote(raw, safe=bytes(range(0x80)))


def _one_spelling(escape: re.Match[str]) -> str:
    character = chr(int(escape[0][1:], 16))
    return character if character in _UNRESERVED or character in _ALSO_PLAIN else escape[0].upper()
