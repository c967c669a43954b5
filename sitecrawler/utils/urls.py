"""Takes URLs apart, and resolves them as a browser does.

A crawl that renders treats each hash route, such as #/guide or #!/guide, as a page, and keeps it in
the page's URL. No other crawl has a "#" in a page's URL, and no request ever carries one.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from urllib.parse import quote, unquote

import ada_url

JSESSIONID = re.compile(r";jsessionid=[^/;?]*", re.IGNORECASE)

_QUERY_SAFE = "".join(map(chr, range(0x21, 0x7F)))
# Neither host:8000 nor user:password@host has one.
_HAS_SCHEME = re.compile(
    r"(?:https?|mailto|sips?):|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)|[^/]*@)", re.IGNORECASE
)
_ORIGIN = re.compile(r"([^/]*/?/?[^/?#]*)")
_ROUTE = re.compile(r"#[/!](?:(?!:~:)[^#])*")
_HOME = ("#/", "#!", "#!/")
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_TRANSLATION = re.compile(r"<([^<>]*)>[^<]*?hreflang", re.IGNORECASE)
_PLAIN_FRAGMENT = re.compile(r"[\w.~!$&'()*+,;=:@/?%-]*", re.ASCII)
_PLAIN_PATH = re.compile(r"((?:/|https?://[\w.:-]+/)?(?:[\w.~-]++/)*+)([\w~-][\w.~-]*+)", re.ASCII)
_EDGE_SPACE = "".join(map(chr, range(0x21)))


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def origin_of(url: str) -> str:
    """A URL that a user's middleware has made may have no path."""
    return _ORIGIN.split(url, maxsplit=1)[1]


def target_of(url: str) -> str:
    """The path and the query, with the slash that begins them."""
    return "/" + url[len(origin_of(url)) :].removeprefix("/")


def route_in(url: str) -> str:
    """Without the route's own anchor. Empty for a plain anchor, and for the route to the top."""
    found = _ROUTE.match(url, url.find("#"))
    route = found[0].rstrip("?") if found else ""
    return "" if route in _HOME else route


def without_route(url: str) -> str:
    return url.partition("#")[0]


def as_path(url: str) -> str:
    """/app/#/cart?add=1 as /app/cart?add=1, for rules that go by the words of a URL."""
    address, mark, route = url.partition("#")
    return f"{address.partition('?')[0].rstrip('/')}/{route.lstrip('!/')}" if mark else url


def section_of(url: str) -> str:
    """The first folder. Pages that are in none are one section."""
    first, slash, _ = target_of(url)[1:].partition("?")[0].partition("/")
    return first if slash else ""


def without_target(text: str, url: str) -> str:
    """Return a page's text with a slash wherever it repeats the page's own path and query."""
    target = target_of(url)
    return text.replace(target, "/").replace(unquote(target), "/")


def resolve(base: str, href: str, codec: str = "utf-8", keeps_route: bool = False) -> str | None:
    """The absolute URL without anchor or credentials, or None if `href` is malformed."""
    if codec != "utf-8" and not href.isascii():
        href = _encode_query(href, codec)
    try:
        whole = ada_url.join_url(base, href)
    except ValueError:
        return None
    url = whole.partition("#")[0]
    if keeps_route and url != whole and is_http(url):
        url += route_in(whole)
    return _CREDENTIALS.sub(r"\1", url) if "@" in url else url


class Resolver:
    """Resolves one page's hrefs through a cache that pages with the same menu share."""

    def __init__(self, base: str, codec: str, keeps_routes: bool = False) -> None:
        self._base = base
        self._codec = codec
        self._keeps_routes = keeps_routes
        path = without_route(base).partition("?")[0]
        self._folder = path[: path.rindex("/") + 1]
        self._root = origin_of(base) + "/"

    def each(self, hrefs: Iterable[str]) -> list[str | None]:
        """Quicker than one by one, for those that begin with a slash."""
        rooted = _rooted(self._root, self._codec, self._keeps_routes)
        return [rooted(href) if href[:1] == "/" else self(href) for href in hrefs]

    def __call__(self, href: str) -> str | None:
        href = href.strip(_EDGE_SPACE)
        if "#" in href and not self._keeps_routes:  # so that its anchors share a URL's cache entry
            address = href.partition("#")[0]
            href = address if address[-1:] > " " else href
        first = href[:1]
        if first == "/" or href.startswith(("http://", "https://")):
            return _rooted(self._root, self._codec, self._keeps_routes)(href)
        # "http:" and "http:?x" are relative to the page itself, like "" and "?x".
        if first in "?#" or ":" in href:
            return resolve(self._base, href, self._codec, self._keeps_routes)
        return _resolve_cached(self._folder, href, self._codec, self._keeps_routes)


@lru_cache(maxsize=8192)
def _resolve_cached(folder: str, href: str, codec: str, keeps_routes: bool) -> str | None:
    """Many new links differ only in a plain last segment, which no rule would change."""
    if (parts := _PLAIN_PATH.fullmatch(href)) is None:
        return resolve(folder, href, codec, keeps_routes)
    before = _resolve_cached(folder, parts[1], codec, keeps_routes) if parts[1] else folder
    return before and before + parts[2]


@lru_cache(maxsize=4)
def _rooted(root: str, codec: str, keeps_routes: bool) -> Callable[[str], str | None]:
    return lru_cache(maxsize=8192)(lambda href: _resolve_cached(root, href, codec, keeps_routes))


def fragment_of(href: str) -> str:
    """With its "#" and escaped as in a URL, or empty."""
    _, mark, fragment = href.strip().partition("#")
    if _PLAIN_FRAGMENT.fullmatch(fragment):
        return mark + fragment
    return "#" + ada_url.join_url("http://x/", "#" + fragment).partition("#")[2]


def translations_in(link_header: str) -> list[str]:
    return _TRANSLATION.findall(link_header) if link_header else []


def typed_url(text: str, keeps_route: bool = False) -> str | None:
    """A URL as a person types it: https unless it says otherwise. None unless http(s)."""
    text = text.strip()
    if not text or text.startswith((".", "?", "#")) or re.match(r"/(?!/)", text):
        return None
    url = resolve("about:blank", _with_scheme(text), keeps_route=keeps_route)
    return url if url and is_http(url) else None


def credentials_in(text: str) -> tuple[str, str] | None:
    """The user and password of a URL that `typed_url` accepts."""
    url = ada_url.URL(_with_scheme(text.strip()))
    return (unquote(url.username), unquote(url.password)) if url.username else None


def has_scheme(text: str) -> bool:
    return bool(_HAS_SCHEME.match(text.strip()))


def _with_scheme(text: str) -> str:
    return text if has_scheme(text) else "https://" + text.removeprefix("//")


def _encode_query(href: str, codec: str) -> str:
    """Browsers send a query in the page's encoding, and a path always in UTF-8."""
    address, sharp, fragment = href.partition("#")
    path, mark, query = address.partition("?")

    def encode(match: re.Match[str]) -> str:
        try:
            return quote(match[0].encode(codec), safe=_QUERY_SAFE.replace("#", ""))
        except (UnicodeEncodeError, LookupError):
            return f"%26%23{ord(match[0])}%3B"

    return path + mark + re.sub(r"[^\x00-\x7f]", encode, query) + sharp + fragment
