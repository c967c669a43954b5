"""Reads how a server asks for a password, and says what its user can do about it."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from scrapy import Request
from scrapy.http import Response

from sitecrawler.net.meta import DIGEST

_ELEMENT = re.compile(r'(?:"(?:\\.|[^"\\])*+"|[^,])+')  # of a list, whose quotes may hold commas
_SCHEME = re.compile(r"\s*([\w-]{1,40})(?:\s++(?!=)|$)")


class Challenge(NamedTuple):
    """One way to authenticate that a server offers."""

    scheme: str
    parameters: str


def challenges_in(headers: Iterable[str]) -> list[Challenge]:
    """Return the challenges of WWW-Authenticate or Proxy-Authenticate. A line may have several."""
    found: list[tuple[str, list[str]]] = []
    for element in _ELEMENT.findall(",".join(headers)[:8192]):
        if start := _SCHEME.match(element):
            found.append((start[1], [element[start.end() :]]))
        elif found:
            found[-1][1].append(element)
    return [Challenge(scheme, ",".join(parameters)) for scheme, parameters in found]


def challenges_of(response: Response) -> list[Challenge]:
    lines = response.headers.getlist("WWW-Authenticate") if response.status == 401 else ()
    return challenges_in(line.decode(errors="replace") for line in lines)


def what_it_asks(request: Request, response: Response) -> str:
    """Return what a 401 wants of the user, in words that follow its status, or else ""."""
    offered = {each.scheme.lower(): each.scheme for each in challenges_of(response)}
    sent = (request.headers.get("Authorization") or b"").partition(b" ")[0].lower()
    if offered.keys() & {"basic", "digest"}:
        if sent != b"basic":
            return "asks for a password. Put user:password@ before the start URL's host"
        if "basic" in offered or request.meta.get(DIGEST):
            return "refused the user or the password"
        return "asks for a kind of Digest authentication that the crawler cannot do"
    if "bearer" in offered:
        needs = "asks for a token. Give it in an Authorization header, with -H"
        return "refused the token" if sent == b"bearer" else needs
    names = " or ".join(offered.values())
    return names and f"asks for {names} authentication, which the crawler cannot do"
