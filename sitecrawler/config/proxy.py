"""Reads a proxy's URL. No message or repr here shows its password."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from urllib.parse import unquote, urlsplit

_SPELLINGS = {"": "http", "socks": "socks5", "socks5h": "socks5"}
_PORTS = {"http": 80, "https": 443, "socks5": 1080}
# The last @ ends the password, so that only a % has to be encoded in it.
_PARTS = re.compile(r"(?:([a-zA-Z][\w+]*)://|//)?(?:(.*)@)?(.*)", re.DOTALL)


@dataclass(frozen=True)
class Proxy:
    """A proxy's scheme, host and port, and apart from them its `user:password`."""

    address: str
    credentials: str = field(repr=False)

    def authorization(self, encoding: str = "utf-8") -> str:
        """Return the value of Proxy-Authorization, in UTF-8 if the encoding lacks a character."""
        try:
            encoded = self.credentials.encode(encoding, "surrogateescape")
        except UnicodeError:
            encoded = self.credentials.encode("utf-8", "surrogateescape")
        return "Basic " + b64encode(encoded).decode()


def read_proxy(text: str) -> Proxy:
    """Return the proxy, or raise `ValueError` with the rest of a sentence."""
    parts = _PARTS.fullmatch(text.strip())
    assert parts
    scheme, credentials, place = parts.groups("")
    scheme = _SPELLINGS.get(scheme.lower(), scheme.lower())
    if scheme not in _PORTS:
        raise ValueError(
            f"has the scheme {scheme}, and the crawler has only http, https and socks5"
        )
    try:
        url = urlsplit("//" + place)
        port = _PORTS[scheme] if url.port is None else url.port
        host = (url.hostname or "").encode("idna").decode()
    except ValueError:
        host, port = "", 0
    if not (port and re.fullmatch(r"[\w.:-]+", host) and url.path in ("", "/")):
        raise ValueError("must be a URL such as http://host:3128 or socks5://host:1080")
    host = f"[{host}]" if ":" in host else host
    credentials += ":" * bool(credentials and ":" not in credentials)
    return Proxy(f"{scheme}://{host}:{port}", unquote(credentials, errors="surrogateescape"))
