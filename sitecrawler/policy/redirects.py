"""When a redirect chain has to stop."""

from collections.abc import Sequence
from typing import NamedTuple, TypedDict

from sitecrawler.model.reasons import Reason

REDIRECT_STATUSES = frozenset({301, 302, 303, 307, 308})
PERMANENT_STATUSES = frozenset({301, 308})


class Cookies(NamedTuple):
    """Digests of the cookies that a request carries."""

    names: str
    values: str


class Hop(TypedDict):
    url: str
    status: int  # 2xx for a refresh
    to: str
    cookies: Sequence[str]  # the `Cookies` that `url` was sent with
    sets_cookie: bool


def chain_fault(hops: Sequence[Hop], cookies_now: Cookies, max_hops: int) -> Reason:
    """Judge the last hop. `cookies_now` are those that its target would be sent with.

    Coming back to a URL is a loop unless it would be asked differently: with a cookie that
    it has not had or, once, with a changed value. A counter in a cookie changes for ever.
    """
    visits = [Cookies(*hop["cookies"]) for hop in hops if hop["url"] == hops[-1]["to"]]
    if visits:
        has_new_cookie = all(visit.names != cookies_now.names for visit in visits)
        changed_once = len(visits) == 1 and visits[0].values != cookies_now.values
        if not (has_new_cookie or changed_once):
            return Reason.REDIRECT_LOOP
    return Reason.REDIRECT_LIMIT if len(hops) > max_hops else Reason.NONE
