"""Tells whether two requests have the same user and headers, without storing any secret.

A validator says that a page has not changed. It does not say that the page is the one which another
user, or another language, would get.
"""

import hashlib
import hmac
import secrets
from functools import lru_cache

from scrapy import Request
from scrapy.http import Headers
from scrapy.settings import BaseSettings

from sitecrawler.config.credentials import Credentials

REQUESTER = "requester"  # the key of the digest among a page's validators
# These differ from one request to the next, so they count only where `Vary` names them.
_IF_NAMED = (b"Cookie", b"Referer")
# Bodies are stored unpacked, so their encoding does not count even if `Vary` names it.
_NEVER = (b"Accept-Encoding", b"If-None-Match", b"If-Modified-Since")
_NOT_IN_KEY = frozenset(_IF_NAMED + _NEVER)
_PUBLIC = frozenset({b"Accept", b"Accept-Language", b"User-Agent"})
# A key takes about 50 ms, and a middleware may put a new value in every request.
_MOST_KEYS = 100


class Requesters:
    """Makes salted digests of who is requesting, with a slow hash if a secret may be included."""

    def __init__(self, credentials: Credentials, settings: BaseSettings) -> None:
        login = credentials.login
        cookies = sorted((each.host, each.name, each.value) for each in credentials.cookies)
        headers = Headers(settings.getdict("DEFAULT_REQUEST_HEADERS") | {**credentials.headers})
        user = login and (login.url, login.user)
        given = [cookies, headers.getlist("Cookie"), user, credentials.tokens.values]
        self._given = repr(given) if any(given) else ""
        self._salt = secrets.token_hex(8)
        self._keys: dict[tuple[str, str], bytes] = {}

    def digest(self, request: Request, vary: str, salt: str = "") -> str:
        """Return the request's digest, or "" if no other request can be known to match it."""
        named = {name.strip().title().encode("latin-1") for name in vary.split(",")}
        headers, salt = request.headers, salt or self._salt
        sent = [(name, headers.getlist(name)) for name in sorted(headers.keys() - _NOT_IN_KEY)]
        if b"*" in named or not (key := self._key(salt, sent)):
            return ""
        # Stored digests spell a missing header as (), so a list would match none of them.
        varying = [headers.getlist(name) or () for name in _IF_NAMED if name in named]
        text = ascii([varying, request.cookies]).encode()
        return f"{salt} {_signature(key, text)}"

    def is_the_same(self, request: Request, vary: str, earlier: str) -> bool:
        return bool(earlier) and self.digest(request, vary, earlier.split()[0]) == earlier

    def _key(self, salt: str, sent: list[tuple[bytes, list[bytes]]]) -> bytes:
        text = ascii([self._given, sent])
        if not self._given and _PUBLIC.issuperset(name for name, _ in sent):
            return (salt + text).encode()
        if (salt, text) not in self._keys and len(self._keys) < _MOST_KEYS:
            key = hashlib.scrypt(text.encode(), salt=salt.encode(), n=2**14, r=8, p=1)
            self._keys[salt, text] = key
        return self._keys.get((salt, text), b"")


@lru_cache(maxsize=16)
def _signature(key: bytes, text: bytes) -> str:
    return hmac.digest(key, text, "sha256")[:12].hex()
