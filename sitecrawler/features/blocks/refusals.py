"""Tells the URLs that were refused because of the crawler from those that are closed to everyone.

One 403 cannot show which it is, so refusals are judged in groups of URLs with one pattern.
"""

import re
from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.ledger.records import LISTED, Entry

# Fewer refusals than these may be chance, as where a menu has a few links to an account.
LEAST_FOR_A_SECTION = 5

_NUMBER = re.compile(r"\d+")
_PAGE_NUMBER = re.compile(
    r"[/?&_-](?:page|paged|pagina|seite|offset|start|pg)[=/_-]?\d+", re.IGNORECASE
)
_INDEX = re.compile(r"(?:/index)?\.\w{2,5}$")
# A visitor's own orders and settings are no part of the site's content.
_ACCOUNT_URL = re.compile(r"\w+://[^/]+(?:/\w\w)?/(?:(?:my-?)?account|customer|my|me|settings)/")
_NOT_LISTED = frozenset({"offered", "doubted", "tab", "returns"})


class Served(NamedTuple):
    """The served URL of a pattern that was requested last."""

    requested_at: float
    url: str


def pattern_of(url: str) -> str:
    """Return what a URL shares with the others of its section, such as `host/item/*`."""
    address, _, query = url.partition("//")[2].partition("?")
    host, _, path = address.partition("/")
    folder, _, name = _NUMBER.sub("#", path).rstrip("/").rpartition("/")
    # After an id, or at the top of a site, a plain word names a control and not an item.
    is_item = (folder and not folder.endswith("#")) or "-" in name
    names = sorted({pair.partition("=")[0] for pair in query.split("&")})
    return f"{host}/{folder}/{'*' if is_item else name}?{'&'.join(names)}"


def continues_a_list(entry: Entry) -> bool:
    """Return whether the URL is a later page of the list that links to it."""
    if "paged" in entry.facts.get("clue", ()) or "is_paged" in entry.facts:
        return True
    url, referrer = entry.url.rstrip("/"), entry.referrer.rstrip("/")
    if _PAGE_NUMBER.search(url):
        return _first_page(url) == _first_page(referrer)
    is_one_step = re.sub(r"\d+$", lambda last: str(int(last[0][:9]) + 1), referrer) == url
    return "?p=" in url and (is_one_step or url == referrer + "?p=2")


def is_a_section(refused: Sequence[Entry]) -> bool:
    """Return whether the site lists these URLs as pages, and not as controls such as Edit."""
    is_own = any(_ACCOUNT_URL.match(each.url) for each in refused[:1])
    listed = sum(map(is_listed, refused))
    return listed >= LEAST_FOR_A_SECTION and 2 * listed > len(refused) and not is_own


def is_a_quota(refused: Sequence[Entry], last: Served) -> bool:
    """Return whether URLs of one pattern were served up to some moment, and refused after it."""
    later = sum(requested_at(each) >= last.requested_at for each in refused)
    return later >= LEAST_FOR_A_SECTION


def requested_at(entry: Entry) -> float:
    return entry.facts.get("asked_at") or entry.facts.get("at", 0)


def is_page_control(entry: Entry) -> bool:
    """Return whether the URL is only a control, such as Edit, on a page beyond the start page."""
    return (entry.depth > 1 and not is_listed(entry)) or entry.is_only_guessed


def is_listed(entry: Entry) -> bool:
    """Return whether the site links to the URL as a page of its content.

    A URL that was read keeps only its link's penalty, and any other keeps its link context.
    """
    return entry.penalty <= LISTED and _NOT_LISTED.isdisjoint(entry.facts.get("clue", ()))


def _first_page(url: str) -> str:
    address, *pairs = re.split("[?&]", _PAGE_NUMBER.sub("", url))
    return "&".join([_INDEX.sub("", address).rstrip("/"), *sorted(pairs)])
