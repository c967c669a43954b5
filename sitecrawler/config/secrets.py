"""Finds the secrets in headers and start URLs, hides them, and says which sites may get them."""

import re
from collections.abc import Collection, Iterable, Iterator
from html.entities import html5
from typing import TYPE_CHECKING, AnyStr
from urllib.parse import unquote

from sitecrawler.config.scope import Scope, Site, site_of
from sitecrawler.utils.text import SECRET_PARAMETER
from sitecrawler.utils.urls import is_http

if TYPE_CHECKING:
    from scrapy.http import Headers

_SECRET_NAME = re.compile(
    r"auth|cookie|token|key|session|secret|pass|credential|[cx]srf|jwt|signature", re.IGNORECASE
)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+/=.~-]{20,}", re.IGNORECASE)
_PLACEHOLDER = "redacted-token"
# This replaces the placeholder of another site's token. Left as it is, "2-redacted-token" would
# match the first token's placeholder.
_OF_ANOTHER_SITE = "redacted"

_PARAMETER = re.compile(r"(?=[?&]([^=&#?]+)=([^&#]+)|;([^=&#?;/]+)=([^&#?;/]+))")
# A parameter with such a name may also just select a page, so only a long value is a secret.
_TOKEN_NAME = re.compile(r"[\w.-]*(?:token|secret|signature)|auth|sig|jwt")
_KEY_NAME = re.compile(r"key(?!word)|sess|^sid$|auth(?!or)|pass|credential|ticket|hmac|^code$")
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
_PLAIN = re.compile(r"[\w.~-]+", re.ASCII)  # text that percent-encoding leaves unchanged
_HEX = re.compile(r"[\da-fA-F]+")
_ALPHABET = re.compile(r"[\w+/=.~:!*$-]+", re.ASCII)
# Words seldom change from letters to digits or to capitals, and random text does so often.
_CLASS_CHANGE = re.compile(r"(?<=[A-Za-z])\d|(?<=\d)[A-Za-z]|(?<=[a-z])[A-Z](?![a-z]{3})")
_SLUG = re.compile(r"(?:^|[-_ ])[a-z]{4,}[-_ ](?:.*[-_ ])?[a-z]{4,}(?:[-_ ]|$)")
_SHORTEST_TOKEN, _SHORTEST_KEY = 8, 16
_LEAST_CLASS_CHANGES = 3
# A shorter value could stand in a page by chance, so it is replaced only after its name.
_SHORTEST_ALONE = 12


def is_secret_header(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _OPAQUE.fullmatch(value))


def without_secrets(headers: "Headers") -> dict[str, list[str]]:
    """Return a response's headers as text, without its cookies and any other that may be secret."""
    decoded = {
        name.decode("latin-1"): [line.decode("latin-1") for line in headers.getlist(name)]
        for name in headers
    }
    return {
        name: lines
        for name, lines in decoded.items()
        if not any(is_secret_header(name, line) for line in lines)
    }


class Audience:
    """The sites that may get the user's secrets: those of the start URLs, or else of the list."""

    def __init__(self, scope: Scope, start_urls: Collection[str], listed: Collection[str]) -> None:
        self._scope = scope
        self.sites = {site_of(url) for url in start_urls or listed}
        given = [*start_urls, *listed]
        plain = {site_of(url)[0] for url in start_urls or listed if url.startswith("http:")}
        self._secure_hosts = {site_of(url)[0] for url in given if url.startswith("https:")} - plain

    def __contains__(self, url: str) -> bool:
        return self.site_for(url) in self.sites

    def site_for(self, url: str) -> Site | None:
        """Return the given site whose secrets the URL may be sent, if there is one."""
        return self._scope.root_of(url) if is_http(url) and not self.is_exposed(url) else None

    def is_exposed(self, url: str) -> bool:
        """Return whether the URL is plain http, on or below a host that was given with https."""
        host = site_of(url)[0] if url.startswith("http://") else ""
        while host and host not in self._secure_hosts:
            host = host.partition(".")[2]
        return bool(host)


class UrlTokens:
    """The secret tokens in the start URLs' queries. The crawl sees a placeholder for each.

    A token is put back only on the wire, and replaced again in every response. So it cannot reach
    the ledger, a log, an output or another site.
    """

    def __init__(self, urls: Iterable[str]) -> None:
        self._placeholders: dict[tuple[str, str], str] = {}  # by name and value
        self._given: set[tuple[Site | None, str]] = set()  # each value with its site
        for url in urls:
            for name, value in secrets_in(url):
                if not value.endswith(_PLACEHOLDER):
                    number = f"{len(self._placeholders) + 1}-" * bool(self._placeholders)
                    self._placeholders.setdefault((name, value), number + _PLACEHOLDER)
                    self._given.add((site_of(url) if is_http(url) else None, value))
        # One token may hold another, so the longest goes first.
        by_length = sorted(self._placeholders.items(), key=lambda each: -len(each[0][1]))
        self._spellings = [(spellings_of(*pair), placeholder) for pair, placeholder in by_length]

    def __bool__(self) -> bool:
        return bool(self._placeholders)

    @property
    def values(self) -> list[str]:
        return [value for _, value in self._placeholders]

    def hidden(self, text: AnyStr) -> AnyStr:
        """Return the text with each token, in any encoding, replaced by its placeholder."""
        for pattern, placeholder in self._spellings:
            if isinstance(text, bytes):
                text = re.sub(pattern.encode(), rb"\g<1>" + placeholder.encode(), text)
            else:
                text = re.sub(pattern, r"\g<1>" + placeholder, text)
        return text

    def restored(self, text: AnyStr, site: Site, is_encoded: bool = True) -> AnyStr:
        """Put back the tokens that were given for the site.

        `is_encoded` says that the text is a URL or a form, where a token is spelt as it was given.
        """
        for (_, value), placeholder in reversed(self._placeholders.items()):
            own = value if is_encoded else unquote(value)
            is_given = (site, value) in self._given
            text = _replaced(text, placeholder, own if is_given else _OF_ANOTHER_SITE)
        return text


def without_tokens(url: str) -> str:
    return UrlTokens([url]).hidden(url)


def _replaced(text: AnyStr, old: str, new: str) -> AnyStr:
    if isinstance(text, bytes):
        return text.replace(old.encode(), new.encode())
    return text.replace(old, new)


def secrets_in(url: str) -> Iterator[tuple[str, str]]:
    """Yield the name and value of each secret parameter as written, the surest names first."""
    for found in SECRET_PARAMETER.finditer(url):
        yield found[1][1:-1], found[0].removeprefix(found[1])
    for found in _PARAMETER.finditer(url):
        name, value = found[1] or found[3], found[2] or found[4]
        if _is_secret(name.lower(), unquote(value)):
            yield name, value
        elif "%3d" in value.lower():  # a nested URL, as in ?next=, may have a token of its own
            yield from (each for each in secrets_in(unquote(value)) if _PLAIN.fullmatch(each[1]))


def spellings_of(name: str, value: str) -> str:
    """Return a pattern for the value in any encoding. Group 1 is the text before the value."""
    plain = unquote(value, "latin-1" if "\ufffd" in unquote(value) else "utf-8")
    body = plain.rstrip("=") or plain
    padding = f"{_spelt('=')}{{0,{len(plain) - len(body)}}}"
    before = "" if len(plain) >= _SHORTEST_ALONE else re.escape(name) + _spelt("=")
    return f"({before})(?:{''.join(map(_spelt, body))}{padding}|{re.escape(value)})"


def _is_secret(name: str, value: str) -> bool:
    has_digit = any(map(str.isdigit, value))
    if _TOKEN_NAME.fullmatch(name) or (name == "key" and has_digit) or _JWT.fullmatch(value):
        return len(value) >= _SHORTEST_TOKEN
    # Under any other name a random value is an id, and to replace it would spoil the rows' URLs.
    if not (_KEY_NAME.search(name) and _ALPHABET.fullmatch(value)) or _SLUG.search(value):
        return False
    is_random = len(_CLASS_CHANGE.findall(value)) >= _LEAST_CLASS_CHANGES or bool(
        _HEX.fullmatch(value)
    )
    return is_random and len(value) >= _SHORTEST_KEY


def _spelt(character: str) -> str:
    """Return a pattern for the character: plain, percent-encoded, or escaped as in HTML or JS."""
    if character.isascii() and character.isalnum():
        return character
    ways: list[str] = []
    # A server reads a plus in a query as a space.
    for each in "+ " if character in "+ " else character:
        code, literal = ord(each), re.escape(each)
        escapes = [rf"&#0*{code};|&#x0*{code:x};|\\u{code:04x}|\\x{code:02x}"]
        escapes += ["&" + name for name, text in html5.items() if text == each and ";" in name]
        escapes.append("".join(f"%(?:25)*{byte:02x}" for byte in each.encode()))
        ways += [f"(?i:{'|'.join(escapes)})", rf"\\?{literal}"]
    return f"(?:{'|'.join(ways)})"
