"""Rules about links that the checks and the table of broken links share."""

from collections.abc import Iterable
from urllib.parse import unquote

from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Link
from sitecrawler.ledger.references import Reference
from sitecrawler.utils.urls import parse_url

_ASK_TO_SIGN_IN = (401, 407)
_REFUSE_ROBOTS = (429, 999)
_SAY_NOTHING = (
    *(Reason.ROBOTS, Reason.UNAVAILABLE, Reason.HOST_DOWN, Reason.PRIVATE_ADDRESS),
    *(Reason.PARSE_ERROR, Reason.RENDER_FAILED, Reason.TOO_LARGE, Reason.DROPPED, Reason.BLOCKED),
)


def names_an_anchor(fragment: str) -> bool:
    """Return False for the top of the page, a text to find, a route, or state such as page=2."""
    is_for_scripts = fragment.startswith(("/", "!")) or "=" in fragment
    return (
        not is_for_scripts
        and ":~:" not in fragment
        and unquote(fragment).lower() not in ("", "top")
    )


def spellings_of(fragment: str) -> tuple[str, str]:
    """Return the two spellings of a fragment that a browser looks for."""
    return fragment, unquote(fragment)


def doubt_about(reason: Reason, status: int | None, blocked_by: str = "") -> Reason:
    """Return why a failure does not prove a URL broken, or `Reason.NONE`, which is false."""
    if blocked_by:
        return Reason(blocked_by)
    if reason is Reason.HTTP_ERROR and status in _ASK_TO_SIGN_IN + _REFUSE_ROBOTS:
        return Reason.SIGN_IN if status in _ASK_TO_SIGN_IN else Reason.BLOCKED
    return reason if reason in _SAY_NOTHING or reason is Reason.SIGN_IN else Reason.NONE


def links_besides(found: Iterable[Reference], links: Iterable[Link]) -> list[Link]:
    """Return the links of a page that are neither among its references nor guesses."""
    named = {parse_url(each.url).without_fragment for each in found}
    sure = (link for link in links if not link.is_guess)
    return [link for link in sure if parse_url(link.url).without_fragment not in named]
