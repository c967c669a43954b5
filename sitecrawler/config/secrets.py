"""Which URLs may be sent the user's secrets, and the tokens that start URLs carry."""

import re
from collections.abc import Collection, Iterable
from typing import AnyStr
from urllib.parse import unquote

from sitecrawler.config.scope import Scope, Site, site_of
from sitecrawler.config.url_secrets import secrets_in, spellings_of
from sitecrawler.utils.urls import is_http

_SECRET_NAME = re.compile(
    r"auth|cookie|token|key|session|secret|pass|credential|[cx]srf|jwt|signature", re.IGNORECASE
)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+/=.~-]{20,}", re.IGNORECASE)
_STAND_IN = "redacted-token"
# Another site's stand-in is replaced too, or its end would pass for the first token's.
_OF_ANOTHER_SITE = "redacted"


def is_secret_header(name: str, value: str) -> bool:
    return bool(_SECRET_NAME.search(name) or _OPAQUE.fullmatch(value))


class Audience:
    """The sites that secrets were given for: the start URLs' or, if there are none, the list's."""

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
        """Whether the URL is plain http, on or below a host that was given with https."""
        host = site_of(url)[0] if url.startswith("http://") else ""
        while host and host not in self._secure_hosts:
            host = host.partition(".")[2]
        return bool(host)


class UrlTokens:
    """The secrets in the start URLs' queries. The crawl sees a stand-in for each.

    A token is put back only on the wire, and replaced again in whatever the site answers. So it
    cannot reach the ledger, a log, an output or another site.
    """

    def __init__(self, urls: Iterable[str]) -> None:
        self._stand_ins: dict[tuple[str, str], str] = {}  # by name and value
        self._given: set[tuple[Site | None, str]] = set()  # each value with its site
        for url in urls:
            for name, value in secrets_in(url):
                if not value.endswith(_STAND_IN):
                    number = f"{len(self._stand_ins) + 1}-" * bool(self._stand_ins)
                    self._stand_ins.setdefault((name, value), number + _STAND_IN)
                    self._given.add((site_of(url) if is_http(url) else None, value))
        # One token may hold another, so the longest goes first.
        by_length = sorted(self._stand_ins.items(), key=lambda each: -len(each[0][1]))
        self._spellings = [(spellings_of(*pair), stand_in) for pair, stand_in in by_length]

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    @property
    def values(self) -> list[str]:
        return [value for _, value in self._stand_ins]

    def hidden(self, text: AnyStr) -> AnyStr:
        for pattern, stand_in in self._spellings:
            if isinstance(text, bytes):
                text = re.sub(pattern.encode(), rb"\g<1>" + stand_in.encode(), text)
            else:
                text = re.sub(pattern, r"\g<1>" + stand_in, text)
        return text

    def restored(self, text: AnyStr, site: Site, is_encoded: bool = True) -> AnyStr:
        """Put back the tokens that were given for the site.

        `is_encoded` if the text is a URL or a form, where a token is spelt as it was given.
        """
        for (_, value), stand_in in reversed(self._stand_ins.items()):
            own = value if is_encoded else unquote(value)
            is_given = (site, value) in self._given
            text = _replaced(text, stand_in, own if is_given else _OF_ANOTHER_SITE)
        return text


def without_tokens(url: str) -> str:
    return UrlTokens([url]).hidden(url)


def _replaced(text: AnyStr, old: str, new: str) -> AnyStr:
    if isinstance(text, bytes):
        return text.replace(old.encode(), new.encode())
    return text.replace(old, new)
