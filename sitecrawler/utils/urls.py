"""Takes URLs apart, and resolves them as a browser does.

A crawl that renders treats each hash route, such as #/guide or #!/guide, as a page, and keeps it in
the page's URL. No other crawl has a "#" in a page's URL, and no request ever carries one.
"""

import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import parse_qsl, quote, unquote, urlencode

import ada_url

from sitecrawler.utils.suggestions import closest

JSESSIONID = re.compile(r";jsessionid=[^/;?]*", re.IGNORECASE)

_QUERY_SAFE = "".join(map(chr, range(0x21, 0x7F)))
# Neither host:8000 nor user:password@host has a scheme.
_HAS_SCHEME = re.compile(
    r"(?:https?|mailto|sips?):|[a-z][a-z0-9+.-]*:(?!\d+(?:[/?#]|$)|[^/]*@)", re.IGNORECASE
)
_ORIGIN = re.compile(r"[^/]*(?://([^/?#]*)|/?[^/?#]*)")
_PATH = re.compile(r"(?:[A-Za-z][A-Za-z0-9+.-]*:)?(?://[^/?#]*)?([^?#]*)")
_ROUTE = re.compile(r"#[/!](?:(?!:~:)[^#])*")
_HOME = ("#/", "#!", "#!/")
_CREDENTIALS = re.compile(r"^(https?://)[^/]*@")
_TRANSLATION = re.compile(r"<([^<>]*)>[^<]*?hreflang", re.IGNORECASE)
_PLAIN_FRAGMENT = re.compile(r"[\w.~!$&'()*+,;=:@/?%-]*", re.ASCII)
_PLAIN_PATH = re.compile(r"((?:/|https?://[\w.:-]+/)?(?:[\w.~-]++/)*+)([\w~-][\w.~-]*+)", re.ASCII)
# The start of an href that may be a slip for http: or https:, such as htp: or http//.
_AS_A_SCHEME = re.compile(r"[\0- ]*+(?!https?:)([a-z]{3,10}+)(?::|;?//)", re.IGNORECASE)
_EDGE_SPACE = "".join(map(chr, range(0x21)))


class Url(NamedTuple):
    """The parts of a URL, spelled as the site wrote them. `parse_url` makes one.

    Records and requests keep their URLs as strings. A URL need not be http, and one from a user's
    middleware may have no path. The examples are of https://shop.test:8443/docs/a.pdf?v=2#/top.

    Only the fields that every link needs are worked out at once.
    """

    text: str
    origin: str  # https://shop.test:8443
    host: str  # shop.test:8443

    @property
    def path(self) -> str:
        """The path with its ;parameters, as `urlsplit` has it: /docs/a.pdf. It may be empty."""
        found = _PATH.match(self.text)
        assert found
        return found[1]

    @property
    def query(self) -> str:
        """The query that the server gets, which a hash route's query is not: v=2."""
        return self.without_fragment.partition("?")[2]

    @property
    def query_pairs(self) -> list[tuple[str, str]]:
        """The decoded names and values of `query`, without those whose value is empty."""
        return parse_qsl(self.query)

    @property
    def query_with_route(self) -> str:
        """All that `without_query` cuts off: v=2#/top. For /app#/cart?add=1 it is add=1."""
        return self.text.partition("?")[2]

    @property
    def target(self) -> str:
        """All after the origin, and always with a slash first: /docs/a.pdf?v=2#/top."""
        return "/" + self.text[len(self.origin) :].removeprefix("/")

    @property
    def after_host(self) -> str:
        """All after the slash that ends the host: docs/a.pdf?v=2#/top.

        Unlike `target`, it leaves words to read in a URL with no such slash: all of
        javascript:logout(), and the host of https://shop.test.
        """
        return self.text.split("/", 3)[-1]

    @property
    def host_and_path(self) -> str:
        """All between the "//" and the first "?": shop.test:8443/docs/a.pdf."""
        return self.without_query.partition("//")[2]

    @property
    def section(self) -> str:
        """The first folder: docs. It is empty for all pages that are in no folder."""
        first, slash, _ = self.target[1:].partition("?")[0].partition("/")
        return first if slash else ""

    @property
    def extension(self) -> str:
        """The end of the last name in `without_query`, from its last dot: .pdf. It may be empty."""
        _, dot, ending = self.without_query.rpartition(".")
        return dot + ending if dot and "/" not in ending else ""

    @property
    def without_scheme(self) -> str:
        """All after the "//": shop.test:8443/docs/a.pdf?v=2#/top."""
        return self.text.partition("//")[2]

    @property
    def without_query(self) -> str:
        """All before the first "?", even if that is in a hash route."""
        return self.text.partition("?")[0]

    @property
    def without_fragment(self) -> str:
        """The URL to request, which has no anchor and no hash route."""
        return self.text.partition("#")[0]

    @property
    def with_route_as_path(self) -> "Url":
        """/app/#/cart?add=1 as /app/cart?add=1, for rules that go by the words of a path."""
        _, mark, route = self.text.partition("#")
        if not mark:
            return self
        app = self.without_fragment.partition("?")[0].rstrip("/")
        return parse_url(f"{app}/{route.lstrip('!/')}")


@lru_cache(maxsize=1024)  # the questions about one URL come close together
def parse_url(text: str) -> Url:
    """Return the URL's parts. Any text is accepted, and nothing in it is normalised."""
    found = _ORIGIN.match(text)
    assert found
    return tuple.__new__(Url, (text, found[0], found[1] or ""))  # quicker than calling Url


def is_http(url: str) -> bool:
    return url.startswith(("http://", "https://"))


def route_in(url: str) -> str:
    """Return the hash route of a URL or an href, with its "#" and without its own anchor.

    A plain anchor and the route to the app's home page give an empty string.
    """
    found = _ROUTE.match(url, url.find("#"))
    route = found[0].rstrip("?") if found else ""
    return "" if route in _HOME else route


def without_target(text: str, url: str) -> str:
    """Return a page's text with a slash wherever it repeats the page's own path and query."""
    target = parse_url(url).target
    return text.replace(target, "/").replace(unquote(target), "/")


def resolve(base: str, href: str, codec: str = "utf-8", keeps_route: bool = False) -> str | None:
    """Return the absolute URL without anchor or credentials, or None if `href` is malformed."""
    if (slip := _AS_A_SCHEME.match(href)) and _resembles_http(slip[1].lower()):
        return None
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
    """A resolver of one page's hrefs, with a cache that pages with the same menu share."""

    def __init__(self, base: str, codec: str, keeps_routes: bool = False) -> None:
        self._base = base
        self._codec = codec
        self._keeps_routes = keeps_routes
        url = parse_url(base)
        path = url.without_fragment.partition("?")[0]
        self._folder = path[: path.rindex("/") + 1]
        self._root = url.origin + "/"
        self._own: dict[str, str | None] = {}  # the hrefs that no other page shares

    def each(self, hrefs: Iterable[str]) -> list[str | None]:
        """Resolve many hrefs. This is quicker than single calls if they begin with a slash."""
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
            if href not in self._own:
                self._own[href] = resolve(self._base, href, self._codec, self._keeps_routes)
            return self._own[href]
        return _resolve_cached(self._folder, href, self._codec, self._keeps_routes)


@lru_cache(maxsize=256)
def _resembles_http(word: str) -> bool:
    """No scheme in use is one edit from http or https, or is spelt with just their letters."""
    has_its_letters = set(word) - {"s"} == set("http")
    return has_its_letters or closest(word, ("http", "https"), most_edits=1) is not None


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
    """Return the href's fragment with its "#", escaped as in a URL, or an empty string."""
    _, mark, fragment = href.strip().partition("#")
    if _PLAIN_FRAGMENT.fullmatch(fragment):
        return mark + fragment
    return "#" + ada_url.join_url("http://x/", "#" + fragment).partition("#")[2]


def translations_in(link_header: str) -> list[str]:
    return _TRANSLATION.findall(link_header) if link_header else []


def typed_url(text: str, keeps_route: bool = False) -> str | None:
    """Return the URL that a person typed, with https as its default. None unless it is http(s)."""
    text = text.strip()
    if not text or text.startswith((".", "?", "#")) or re.match(r"/(?!/)", text):
        return None
    url = resolve("about:blank", _with_scheme(text), keeps_route=keeps_route)
    return url if url and is_http(url) else None


def credentials_in(text: str) -> tuple[str, str] | None:
    """Return the user and password of a URL that `typed_url` accepts."""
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


def form_encoded(pairs: Iterable[tuple[str, str]], codec: str) -> str:
    """Return a form's fields as a browser sends them from a page in that encoding."""
    return urlencode(list(pairs), encoding=codec, errors="xmlcharrefreplace")
