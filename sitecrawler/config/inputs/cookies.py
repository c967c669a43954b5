"""Cookie files: Netscape's, as curl and extensions write it, and extensions' or Playwright's JSON.

No message repeats a cookie's value.
"""

import json
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import datetime
from typing import Any, NamedTuple

from sitecrawler.config.inputs.files import text_file
from sitecrawler.config.scope import Scope
from sitecrawler.net.addresses import is_loopback
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import counted

LARGEST = 20_000_000
_LINE = re.compile(
    r"(\S+)\t(TRUE|FALSE)\t(/[^\t]*)\t(TRUE|FALSE)\t(-?[\d.]*)\t([^\t]*)\t?([^\t]*)", re.IGNORECASE
)
# The names that different tools give to one field.
_KEYS = {
    "name": ("name", "name raw"),
    "value": ("value", "content raw"),
    "host": ("domain", "host", "host raw", "url"),
    "path": ("path", "path raw"),
    "expires": ("expirationdate", "expires raw", "expires", "expiry"),
    "secure": ("secure", "issecure", "send for raw"),
    "http only": ("httponly", "ishttponly", "http only raw"),
    "host only": ("hostonly", "this domain only raw"),
}
_SENDABLE = re.compile(r"[^;\x00-\x1f\x7f]*")
_YEAR_5000 = 1e11


class GivenCookie(NamedTuple):
    """A cookie from the user's cookie file."""

    host: str
    with_subdomains: bool
    path: str
    is_secure: bool
    expires: float  # 0 for never
    name: str
    value: str
    is_http_only: bool = False

    @property
    def url(self) -> str:
        return f"https://{self.host}/"

    @property
    def set_cookie(self) -> str:
        """The cookie as a Set-Cookie header. Browsers count a loopback host as secure."""
        domain = f"; Domain={self.host}" * (self.with_subdomains and not is_loopback(self.url))
        secure = "; Secure" * (self.is_secure and not is_loopback(self.url))
        http_only = "; HttpOnly" * self.is_http_only
        return f"{self.name}={self.value}; Path={self.path}{domain}{secure}{http_only}"


def read_cookies(name: str, scope: Scope) -> list[GivenCookie]:
    """Return the file's unexpired cookies for the scope. Those of other sites are never kept."""
    what = "The cookie file" if "=" in name else f"The cookie file {name}"
    if "=" in name and "/" not in name and "." not in name.rpartition("=")[2]:
        raise RefusedError("cookies takes a file. Give a cookie itself as -H 'Cookie: name=value'")
    with text_file(name, what) as file:
        text = file.read(LARGEST + 1).removeprefix("\ufeff")
    if len(text) > LARGEST:
        raise RefusedError(f"{what} has over {LARGEST:,} characters. Save only this site's.")
    try:
        cookies = list((_from_json if text.lstrip()[:1] in ("[", "{") else _from_lines)(text))
    except ValueError as error:
        raise RefusedError(f"{what} cannot be read: {error}.") from None
    ours = [each for each in cookies if scope.has_host(each.host, each.with_subdomains)]
    if not ours:
        hosts = sorted({each.host for each in cookies})
        others = f" It has cookies for {', '.join(hosts[:3])}{' and others' * (len(hosts) > 3)}."
        raise RefusedError(f"{what} has no cookie for this site.{others * bool(hosts)}")
    fresh = [each for each in ours if not 0 < each.expires < time.time()]
    if not fresh:
        raise RefusedError(f"{what} has only expired cookies for this site. Save them again.")
    if expired := [each.name for each in ours if each not in fresh]:
        many = counted(len(expired), "expired cookie")
        logger.warning("Leaving out %s of %s: %s", many, name, ", ".join(expired[:10]))
    if bad := [each.name for each in fresh if not _SENDABLE.fullmatch(each.name + each.value)]:
        raise RefusedError(f"{what} has a ; or a control character in the cookie {bad[0]!r}.")
    return fresh


def _from_lines(text: str) -> Iterator[GivenCookie]:
    for number, line in enumerate(text.split("\n"), 1):
        is_http_only = line.strip().startswith("#HttpOnly_")
        line = line.strip().removeprefix("#HttpOnly_")
        if not line or line.startswith("#"):
            continue
        # An editor may have turned its tabs into spaces.
        fields = line.split("\t") if "\t" in line else line.split(maxsplit=6)
        if not (match := _LINE.fullmatch("\t".join(map(str.strip, fields)))):
            raise ValueError(
                f"line {number} does not have the seven fields of a Netscape cookies.txt. "
                "For a header copied from a browser, use -H 'Cookie: name=value'"
            )
        host, is_wide, path, is_secure, expires, name, value = match.groups()
        cookie = _cookie(host, _is_true(is_wide), path, is_secure, expires, name, value)
        yield cookie._replace(is_http_only=is_http_only)


def _from_json(text: str) -> Iterator[GivenCookie]:
    try:
        saved = json.loads(text, strict=False)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not valid JSON ({error})") from None
    listed = saved.get("cookies", [saved]) if isinstance(saved, dict) else saved
    for number, each in enumerate(listed if isinstance(listed, list) else [listed], 1):
        fields = _fields(each) if isinstance(each, dict) else {}
        if missing := [key for key in ("name", "value", "host") if key not in fields]:
            lacks = missing[0].replace("host", "domain")
            raise ValueError(f"its cookie number {number} has no {lacks}")
        host = re.sub(r"^https?://|/.*", "", str(fields["host"]))
        is_wide = not _is_true(fields.get("host only", not host.startswith(".")))
        path, secure, expires = (fields.get(key) for key in ("path", "secure", "expires"))
        cookie = _cookie(host, is_wide, path, secure, expires, fields["name"], fields["value"])
        yield cookie._replace(is_http_only=_is_true(fields.get("http only")))


def _fields(saved: Mapping[str, Any]) -> dict[str, Any]:
    lowered = {key.lower(): value for key, value in saved.items() if value is not None}
    return {
        field: lowered[key]
        for field, keys in _KEYS.items()
        for key in reversed(keys)
        if key in lowered
    }


def _cookie(
    host: str, is_wide: bool, path: Any, secure: Any, expires: Any, name: Any, value: Any
) -> GivenCookie:
    host = re.sub(r"(?<!:):\d+$", "", host.lower().strip(". "))
    host = f"[{host}]" if ":" in host and "[" not in host else host
    path = path if str(path).startswith("/") else "/"
    return GivenCookie(
        host, is_wide, path, _is_true(secure), _time(expires), str(name).strip(), str(value)
    )


def _is_true(value: Any) -> bool:
    return str(value).lower() in ("true", "1")


def _time(value: Any) -> float:
    """Return an expiry as a Unix time. An unreadable one is 0, which leaves the site to judge."""
    with suppress(TypeError, ValueError):
        return max(0.0, float(value) / (1000 if float(value) > _YEAR_5000 else 1))
    with suppress(TypeError, ValueError, OverflowError):
        return max(0.0, datetime.fromisoformat(value).timestamp())
    return 0
