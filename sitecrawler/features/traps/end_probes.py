"""Tests whether a URL family is finite, by requesting a member that cannot exist.

The family is finite if the site refuses that URL. This spares /route/york/hull where
/route/york/zqxjkvwzqx is a 404. It leaves /list?page=57 held back where ?page=1987654321 has a
next page.
"""

import re
from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budget
from sitecrawler.features.traps.shapes import Shape, shape_of
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.net.redirects import REDIRECT_STATUSES
from sitecrawler.page.document import Document
from sitecrawler.utils.url_families import is_opaque
from sitecrawler.utils.urls import is_http, parse_url

_NONSENSE = "zqxjkvwzqx"
_NUMBER = re.compile(r"(?<!%)(?<!%\w)\d+")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d")
_FAR_YEAR = "2479"
_LAST_WORD = re.compile(r"[^/=?&;.]+(?=(?:\.[a-z]{2,5})?/?$)")
_CAPITALISED = re.compile(r"[A-Z][a-z]{2,}")
_REFUSALS = (400, 404, 410, 416, 422, 500)


class Probe(NamedTuple):
    """A made-up URL of a family."""

    url: str
    mark: str  # the part that was made up


def may_be_real(budget: Budget, context: LinkContext, link: Shape) -> bool:
    """Return whether the group's redundant pages may be real, however little they say."""
    if not context.get("doubted") and not link.date:  # its pages were proved redundant
        return False
    if link.repeats_a_part:
        return False
    if "file" in context and not link.date:
        return budget.redundant > budget.no_pages
    if link.date:  # an endless calendar's days are all alike, and a table's are not
        return not context.get("period") and budget.useful >= tuning.ALLOWANCE / 2
    pages = budget.empties + (budget.lists if context.get("turn") in (0, 1) else 0)
    return context.get("turn") != 2 and pages > tuning.COPY_SHARE * budget.redundant


def probe_for(url: str, referrer: str, context: LinkContext) -> Probe | None:
    """Return a URL like this one that cannot exist, or None if a refusal would prove nothing."""
    origin = parse_url(url).origin
    target = url[len(origin) :]
    numbers, spot, mark = list(_NUMBER.finditer(target)), _LAST_WORD.search(target), _NONSENSE
    if shape_of(url).date:
        spot, mark = _YEAR.search(target), _FAR_YEAR
    elif numbers and (
        "turn" in context or (spot and not is_opaque(spot[0]) and spot[0][-1].isdigit())
    ):
        before = _NUMBER.findall(referrer[len(origin) :])
        moved = [each for place, each in enumerate(numbers) if before[place:][:1] != [each[0]]]
        spot = (moved or numbers)[-1]
        # The number must also be far beyond any id that is in use.
        mark = str(max(tuning.FAR_NUMBER, int(spot[0][:18]) * 1000))
    elif spot and spot[0].isdigit():
        mark = str(max(tuning.FAR_NUMBER, int(spot[0][:18]) * 1000))
    elif spot and is_opaque(spot[0]) and not _is_made_of_words(spot[0]):
        return None  # any site refuses a hash that it did not make
    if spot is None or (mark != _FAR_YEAR and _YEAR.fullmatch(spot[0]) and "=" not in target):
        return None
    return Probe(origin + target[: spot.start()] + mark + target[spot.end() :], mark)


def _is_made_of_words(name: str) -> bool:
    """Tell a name such as BasicTabbedPaneUI from a random token, which changes case as often."""
    words = _CAPITALISED.findall(name)
    return len(words) > 1 and len("".join(words)) >= 0.7 * len(name)


def shows_an_end(
    probe: Probe, context: LinkContext, status: int, page: Document | None, to: str
) -> bool:
    """Return whether the response to a probe shows a finite family. `to` is its redirect target."""
    if status in REDIRECT_STATUSES:
        return probe.mark not in to  # another spelling of the same page says nothing
    if page is None:
        return status in _REFUSALS
    if probe.mark == _FAR_YEAR:
        return False
    own, links = shape_of(probe.url), [shape_of(url) for url in page.links if is_http(url)]
    if "turn" in context and probe.mark.isdigit():
        # A "not found" page may still link to earlier pages.
        alike = (link.numbers for link in links if link.family == own.family)
        return not any(any(map(int.__gt__, numbers, own.numbers)) for numbers in alike)
    offers_more = any(link.path_pattern == own.path_pattern for link in links)
    return not offers_more and not any(probe.mark in text for text in (page.title, *page.blocks))
