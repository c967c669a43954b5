"""Which URLs may be sent the user's secrets, and the tokens that start URLs carry."""

import re
from collections.abc import Collection, Iterable
from typing import AnyStr

from sitecrawler.extract.links import is_http
from sitecrawler.policy.scope import Scope, site_of
from sitecrawler.utils.text import SECRET_PARAMETER

_SECRET_NAME = re.compile(
    r"auth|cookie|token|key|session|secret|pass|credential|[cx]srf|jwt|signature", re.IGNORECASE
)
_OPAQUE = re.compile(r"(?=.*\d)(?=.*[a-z])[\w+/=.~-]{20,}", re.IGNORECASE)
# These names may as well select a page, so their value has to be long.
_MAY_BE_SECRET = re.compile(
    r"([?&](?:[\w.-]*(?:token|secret|signature)|auth|sig|jwt|key(?==[^&#]*\d))=)[^&#]{8,}",
    re.IGNORECASE,
)
_STAND_IN = "redacted-token"
# A shorter value could stand in a page by chance, so it is replaced only after its name.
_SHORTEST_ALONE = 12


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
        return is_http(url) and self._scope.root_of(url) in self.sites and not self.is_exposed(url)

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
        for url in urls:
            for found in (*SECRET_PARAMETER.finditer(url), *_MAY_BE_SECRET.finditer(url)):
                name, value = found[1][1:-1], found[0].removeprefix(found[1])
                if not value.endswith(_STAND_IN):
                    number = f"{len(self._stand_ins) + 1}-" * bool(self._stand_ins)
                    self._stand_ins.setdefault((name, value), number + _STAND_IN)

    def __bool__(self) -> bool:
        return bool(self._stand_ins)

    @property
    def values(self) -> list[str]:
        return [value for _, value in self._stand_ins]

    def hidden(self, text: AnyStr) -> AnyStr:
        for (name, value), stand_in in self._stand_ins.items():
            prefixes = [""] if len(value) >= _SHORTEST_ALONE else [f"{name}=", f"{name}%3D"]
            for prefix in prefixes:
                text = _replaced(text, prefix + value, prefix + stand_in)
        return text

    def restored(self, text: AnyStr) -> AnyStr:
        for (_, value), stand_in in reversed(self._stand_ins.items()):
            text = _replaced(text, stand_in, value)
        return text


def without_tokens(url: str) -> str:
    return UrlTokens([url]).hidden(url)


def _replaced(text: AnyStr, old: str, new: str) -> AnyStr:
    if isinstance(text, bytes):
        return text.replace(old.encode(), new.encode())
    return text.replace(old, new)
