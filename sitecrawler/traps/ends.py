"""Evidence that a family of numbered pages has an end, however little each of them says.

Spares /part/57 where /part/5057 is a 404. Leaves /list?page=57 held where ?page=5057 has a next.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple

from sitecrawler.extract.document import Document
from sitecrawler.extract.links import is_http
from sitecrawler.policy.redirects import REDIRECT_STATUSES
from sitecrawler.traps.leads import Lead
from sitecrawler.traps.masking import OF_TOTAL
from sitecrawler.traps.shapes import shape_of, stride

_NUMBER = re.compile(r"(?<!%)(?<!%\w)\d+")
# What an end that is found may cost at most, in pages with nothing new.
FAR = 5000
_LONGEST_STEP = 200
_LARGEST_PAGE_NUMBER = 100_000
_YEARS = range(1900, 2101)
_OUT_OF_RANGE = (400, 404, 410, 416, 422, 500)
_SHORT_BLOCK = 60


def ends_account(family: str) -> str:
    """A hit if the family ends, and a miss if it was seen not to."""
    return "ends " + family


class FarUrl(NamedTuple):
    url: str
    place: int  # of the number that was moved, among the URL's numbers


def far_url(url: str, referrer: str, lead: Lead) -> FarUrl | None:
    """The URL with its page number far ahead: the one that differs from the referrer's."""
    if "calendar" in lead or shape_of(url).date:
        return None
    origin, path = url[: url.index("/", 8)], url[url.index("/", 8) :]
    numbers, place, step = _numbers(url), 0, 1
    if is_http(referrer) and stride(shape_of(referrer), shape_of(url)):
        before = _numbers(referrer)
        moved = [
            at for at, pair in enumerate(zip(before, numbers, strict=False)) if len({*pair}) > 1
        ]
        if len(moved) != 1:
            return None
        place = moved[0]
        step = min(abs(numbers[place] - before[place]), _LONGEST_STEP)
    elif len(numbers) != 1 or numbers[0] in _YEARS:
        return None
    if numbers[place] >= _LARGEST_PAGE_NUMBER * step:
        return None
    start, end = list(_NUMBER.finditer(path))[place].span()
    return FarUrl(f"{origin}{path[:start]}{numbers[place] + FAR * step}{path[end:]}", place)


def shows_an_end(far: FarUrl, status: int, links: Iterable[str], lead: Lead) -> bool:
    """Judge the answer to a far URL. `links` are its page's, or its redirect's target."""
    number, links = _numbers(far.url)[far.place], list(filter(is_http, links))
    if status in REDIRECT_STATUSES:
        # Another spelling of the same page says nothing.
        return not any(number in _numbers(link) for link in links)
    if status != 200:
        return status in _OUT_OF_RANGE
    family = shape_of(far.url).family
    kin = [_numbers(link) for link in links if shape_of(link).family == family]
    highest = max((each[far.place] for each in kin if len(each) > far.place), default=0)
    return highest <= (number if "turn" in lead else 1)


def stated_total(url: str, page: Document) -> int | None:
    """600 if the page says "57 of 600", in any language, at a URL that holds 57."""
    own = _NUMBER.findall(url.split("/", 3)[3])
    totals = (
        int(match[2])
        for block in (page.title, *page.blocks)
        if len(block) < _SHORT_BLOCK and (match := OF_TOTAL.search(block))
        if match[1] in own and int(match[1]) <= int(match[2])
    )
    return max(totals, default=None)


def _numbers(url: str) -> list[int]:
    return [int(text[:18]) for text in _NUMBER.findall(url.split("/", 3)[3])]
