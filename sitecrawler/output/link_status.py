"""What is checked, and whether a failure shows a broken URL or only that a robot is unwelcome."""

import re
from collections.abc import Container, Iterable
from urllib.parse import unquote

from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import RECHECK, Link
from sitecrawler.ledger.references import Check, Kind, Need, Reference
from sitecrawler.net.retry import Failure
from sitecrawler.utils.urls import parse_url

_FILE = re.compile(
    r"\.(?:a?png|jpe?g|gif|webp|avif|bmp|ico|cur|svg|css|m?js|woff2?|[ot]tf|eot|mp[34]|webm|og[gv])$",
    re.IGNORECASE,
)
_ASK_TO_SIGN_IN = (401, 407)
_REFUSE_ROBOTS = (429, 999)
# Other sites give these to anything that is no browser, or from some countries.
_MAY_REFUSE_ROBOTS = (402, 403, 405, 406, 409, 412, 417, 418, 421, 425, 451, 501)
_SAY_NOTHING = (
    *(Reason.ROBOTS, Reason.UNAVAILABLE, Reason.HOST_DOWN, Reason.PRIVATE_ADDRESS),
    *(Reason.PARSE_ERROR, Reason.RENDER_FAILED, Reason.TOO_LARGE, Reason.DROPPED, Reason.BLOCKED),
)
# The fault may be on our side of the network.
_OUR_NETWORK = ("unreachable", "the proxy answered", "too many open files")


def names_a_file(url: str) -> bool:
    """So that /icons/logout.png is taken neither for an action nor for a sign-in."""
    return bool(_FILE.match(parse_url(url).extension))


def need_of(kind: Kind, fragment: str, checks: Container[Check]) -> Need | None:
    """None if no check looks at such a reference."""
    if kind is Kind.LINK:
        if Check.EXTERNAL not in checks:
            return None
        return Need.PAGE if Check.FRAGMENTS in checks and names_an_anchor(fragment) else Need.STATUS
    if Check.ASSETS not in checks:
        return None
    own = {Kind.STYLE: Need.RULES, Kind.CANONICAL: Need.PAGE}
    return own.get(kind, Need.TYPE if kind.is_file else Need.STATUS)


def names_an_anchor(fragment: str) -> bool:
    """Not the top of the page, a text to find, a route, or state such as page=2."""
    is_for_scripts = fragment.startswith(("/", "!")) or "=" in fragment
    return (
        not is_for_scripts
        and ":~:" not in fragment
        and unquote(fragment).lower() not in ("", "top")
    )


def spellings_of(fragment: str) -> tuple[str, str]:
    """A browser looks for both."""
    return fragment, unquote(fragment)


def doubt_about(reason: Reason, status: int | None, wall: str = "") -> Reason:
    """Why a failure of the site's own URL leaves it unjudged, or the false `Reason.NONE`."""
    if wall:
        return Reason(wall)
    if reason is Reason.HTTP_ERROR and status in _ASK_TO_SIGN_IN + _REFUSE_ROBOTS:
        return Reason.SIGN_IN if status in _ASK_TO_SIGN_IN else Reason.BLOCKED
    return reason if reason in _SAY_NOTHING or reason is Reason.SIGN_IN else Reason.NONE


def verdict_on(failure: Failure, is_external: bool, wall: str = "") -> results.Result:
    """The result of a check whose last attempt has failed."""
    doubt = doubt_about(failure.reason, failure.status, wall)
    if is_external and not doubt:
        doubt = _doubt_elsewhere(failure)
    if doubt:
        return results.Unverified(doubt, RECHECK)
    return results.Broken(failure.reason, RECHECK)


def _doubt_elsewhere(failure: Failure) -> Reason:
    reason, detail = failure.reason, failure.detail.lower()
    if failure.status in _MAY_REFUSE_ROBOTS:
        return Reason.BLOCKED
    is_passing = failure.status in (408, 503) or reason in (Reason.TIMEOUT, Reason.CUT_OFF)
    is_ours = reason is Reason.DNS_ERROR and failure.transient
    is_ours |= reason is Reason.CONNECTION_ERROR and any(each in detail for each in _OUR_NETWORK)
    return reason if is_passing or is_ours else Reason.NONE


def links_besides(found: Iterable[Reference], links: Iterable[Link]) -> list[Link]:
    """Those of a page's links that none of its references names."""
    named = {parse_url(each.url).without_fragment for each in found}
    return [link for link in links if parse_url(link.url).without_fragment not in named]
