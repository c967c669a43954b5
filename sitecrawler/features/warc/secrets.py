"""Keeps credentials out of the records, since an archive is made to be shared."""

import re
from collections.abc import Iterable

from scrapy import Request
from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.tls import CLIENT_CERT
from sitecrawler.net.cookie_rules import SetCookie
from sitecrawler.net.meta import SESSION
from sitecrawler.utils.text import SECRET_PARAMETER, without_passwords

_REDACTED = "redacted"
_SECRET_HEADER = re.compile(r"auth|cookie|token|key|session|secret|passw|[cx]srf|jwt", re.I)
# Any other header in DEFAULT_REQUEST_HEADERS may hold a key.
_HARMLESS = re.compile(r"accept(-\w+)?|user-agent|from|cache-control|referer", re.I)
# A field of a form or of JSON.
_SECRET_FIELD = re.compile(
    rb"(?:passw|\b(?:pass|pwd|pw)\b|token|secret|api.?key|[cx]srf)[\w%\[\]-]{0,40}\\?\"?\s*[=:\r]",
    re.I,
)
_SET_COOKIE = re.compile(rb"(?im)^(set-cookie[ \t]*:[^=;\n]*=)[^;\r\n]+")
_ISSUED_TOKEN = re.compile(rb"(?im)^([\w-]*(?:token|jwt|authorization)[ \t]*:[ \t]*)[^\r\n]+")


class Secrets:
    """Removes passwords, tokens and session cookies from URLs, headers and request bodies."""

    def __init__(self, arguments: Arguments, settings: BaseSettings) -> None:
        given, defaults = arguments.credentials, settings.getdict("DEFAULT_REQUEST_HEADERS")
        names = [*given.headers, *(name for name in defaults if not _HARMLESS.fullmatch(name))]
        self._names = {name.lower() for name in names}
        self._tokens = given.tokens
        self._is_signed_in = bool(
            given.name_a_user or settings["HTTPAUTH_PASS"] or settings[CLIENT_CERT]
        ) or any(map(_SECRET_HEADER.search, defaults))
        # Bodies may still be private if they needed a password, or a spider's own session.
        self.may_remain = self._is_signed_in or bool(given.headers) or arguments.spider.is_subclass

    def url(self, url: str) -> str:
        url = self._tokens.hidden(without_passwords(url))
        return SECRET_PARAMETER.sub(rf"\1{_REDACTED}", url)

    def headers(self, sent: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
        return [
            (name, self.url(value) if name.lower() == "referer" else value)
            for name, value in sent
            if name.lower() not in self._names and not _SECRET_HEADER.search(name)
        ]

    def are_in_body(self, request: Request) -> bool:
        return bool(
            request.body and (SESSION in request.meta or _SECRET_FIELD.search(request.body))
        )

    def head(self, head: bytes) -> bytes:
        """Redact a response's headers, whose cookie or token may be our live session."""
        if not self._is_signed_in:
            return head
        return _ISSUED_TOKEN.sub(rb"\1" + _REDACTED.encode(), _SET_COOKIE.sub(_without_value, head))


def _without_value(cookie: re.Match[bytes]) -> bytes:
    offer = SetCookie.read(cookie[0].partition(b":")[2].decode("latin-1"))
    return cookie[1] + _REDACTED.encode() if offer.may_sign_in else cookie[0]
