"""What is checked, and whether a failure shows a broken URL or only that a robot is unwelcome."""

from collections.abc import Iterable
from urllib.parse import unquote

from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Link
from sitecrawler.ledger.references import Reference
from sitecrawler.utils.hash_routes import without_route

_ASK_TO_SIGN_IN = (401, 407)
_REFUSE_ROBOTS = (429, 999)
_SAY_NOTHING = (
    *(Reason.ROBOTS, Reason.UNAVAILABLE, Reason.HOST_DOWN, Reason.PRIVATE_ADDRESS),
    *(Reason.PARSE_ERROR, Reason.RENDER_FAILED, Reason.TOO_LARGE, Reason.DROPPED, Reason.BLOCKED),
)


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


def links_besides(found: Iterable[Reference], links: Iterable[Link]) -> list[Link]:
    """Those of a page's links that none of its references names."""
    named = {without_route(each.url) for each in found}
    return [link for link in links if without_route(link.url) not in named]
