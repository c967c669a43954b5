"""The rules for redirect chains: their hops, their loops and their limit."""

from collections.abc import Sequence
from typing import NamedTuple, NotRequired, TypedDict

from sitecrawler.ledger.reasons import Reason

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
PERMANENT_STATUSES = frozenset({301, 308})

_HOPS_REMEMBERED = 10_000
_LONGEST_LOOP = 100


class Cookies(NamedTuple):
    """Digests of the cookies that a request carries."""

    names: str
    values: str


class Hop(TypedDict):
    """One step of a redirect chain, as the ledger stores it."""

    url: str
    # 2xx for a refresh or a script, and 0 where a user's middleware asked for another URL.
    status: int
    to: str
    cookies: Sequence[str]  # the `Cookies` that `url` was sent with
    sets_cookie: bool
    by_script: NotRequired[bool]
    fragment: NotRequired[str]  # of its Location, which takes the place of a link's own
    method: NotRequired[str]  # unless it is GET


def chain_fault(hops: Sequence[Hop], cookies_now: Cookies, max_hops: int, method: str) -> Reason:
    """Return why the chain must stop at its last hop, if it must.

    The target would be requested with `cookies_now` and `method`. Returning to a URL is a loop
    unless the request would differ: by a cookie that the URL has not been sent or, once, by a
    changed value. Only once, because a counter in a cookie changes for ever.
    """
    earlier = [
        Cookies(*hop["cookies"])
        for hop in hops
        if (hop["url"], hop.get("method", "GET")) == (hops[-1]["to"], method)
    ]
    if earlier:
        has_new_cookie = all(cookies.names != cookies_now.names for cookies in earlier)
        changed_once = len(earlier) == 1 and earlier[0].values != cookies_now.values
        if not (has_new_cookie or changed_once):
            return Reason.REDIRECT_LOOP
    return Reason.REDIRECT_LIMIT if len(hops) > max_hops else Reason.NONE


def method_after(hop: Hop) -> str:
    """Return the method for the hop's target. As in browsers, only 307 and 308 repeat a POST."""
    method, status = hop.get("method", "GET"), hop["status"]
    if status in (307, 308) or method == "HEAD" or (status in (301, 302) and method != "POST"):
        return method
    return "GET"


def describe(hops: Sequence[Hop]) -> str:
    return " -> ".join([*(hop["url"] for hop in hops), hops[-1]["to"]])[:1000]


class LoopFinder:
    """Finds a loop that spans several chains, each of which stops at a URL that another has."""

    def __init__(self) -> None:
        self._hops: dict[str, Hop] = {}

    def path_back(self, hop: Hop) -> list[Hop]:
        """Return the recent hops from this hop's target back to its URL, if all would repeat."""
        if hop["sets_cookie"] or "method" in hop:
            self._hops.pop(hop["url"], None)
            return []
        self._hops[hop["url"]] = hop
        if len(self._hops) > _HOPS_REMEMBERED:
            del self._hops[next(iter(self._hops))]
        path = [hop]
        while len(path) <= _LONGEST_LOOP and (step := self._hops.get(path[-1]["to"])):
            if step is hop:
                return path[1:]
            if step["cookies"] != hop["cookies"]:
                break
            path.append(step)
        return []
