"""Headers as they are typed, or copied from a browser. No message repeats a value."""

import re
from collections.abc import Iterable

_NAME = re.compile(r":?[!#$%&'*+.^_`|~0-9A-Za-z-]+")
_REQUEST_LINE = re.compile(r"[A-Z]+ \S+ HTTP/[\d.]+")
# These headers describe the one request that was copied, and would spoil any other.
_OF_ONE_REQUEST = re.compile(
    r":.*|if-.*|content-length|range|connection|keep-alive|te|transfer-encoding|upgrade",
    re.IGNORECASE,
)

Header = tuple[str, str]


def read_headers(text: str) -> list[Header]:
    """Parse one header from each line. A value may be on the next line, as Chrome copies it."""
    lines = [line for line in map(str.strip, text.splitlines()) if line]
    lines = [line for line in lines if not _REQUEST_LINE.fullmatch(line)][::-1]
    headers = []
    while lines:
        line = lines.pop()
        if len(line) > 1 and line[0] == line[-1] and line[0] in "'\"":
            line = line[1:-1]  # cmd.exe leaves single quotes on
        first, rest = line[:1], line[1:]
        name, colon, value = rest.partition(":")
        name = first + name.rstrip()
        if not _NAME.fullmatch(name) or not (colon or lines) or value.startswith("//"):
            raise ValueError("must be a name, a colon and a value, as in 'Cookie: sessionid=abc'")
        if not value and lines and not (colon and re.match(rf"{_NAME.pattern}: ", lines[-1])):
            value = lines.pop()
        if "…" in value:
            raise ValueError(f"{name} holds a …, where the browser cut it short. Copy it raw")
        if not value.replace("\t", " ").isprintable():
            raise ValueError(f"{name} holds a control character")
        headers.append((name.title(), value.strip()))
    return headers


def to_send(headers: Iterable[Header], host: str) -> tuple[dict[str, str], list[str]]:
    """Return the headers to send, with repeated names joined, and the names that are left out."""
    sent: dict[str, str] = {}
    ignored = []
    for name, value in headers:
        if _OF_ONE_REQUEST.fullmatch(name) or (name == "Host" and value.lower() == host):
            ignored.append(name)
        elif name in sent:
            sent[name] += ("; " if name == "Cookie" else ", ") + value
        else:
            sent[name] = value
    return sent, ignored
