"""Evidence that a family of numbered pages has an end, however little each of them says.

Spares /part/57 where /part/5057 is a 404. Leaves /list?page=57 held where ?page=5057 has a next.
"""

import re
from collections.abc import Iterable

from sitecrawler.parsing.document import Document
from sitecrawler.parsing.links import is_http
from sitecrawler.policy.traps.leads import Lead
from sitecrawler.policy.traps.masking import OF_TOTAL
from sitecrawler.policy.traps.shapes import shape_of

_NUMBER = re.compile(r"(?<!%)(?<!%\w)\d+")
# What an end that is found may cost at most, in pages with nothing new.
_FAR = 5000
_SHORT_BLOCK = 60


def ends_account(family: str) -> str:
    """A hit if the family ends, and a miss if it was seen not to."""
    return "ends " + family


def far_url(url: str, lead: Lead) -> str | None:
    """The URL with its one number far ahead, if it has just one."""
    origin, path = url[: url.index("/", 8)], url[url.index("/", 8) :]
    numbers = _NUMBER.findall(path)
    if len(numbers) != 1 or len(numbers[0]) > 5 or "calendar" in lead or shape_of(url).date:
        return None
    return origin + _NUMBER.sub(str(int(numbers[0]) + _FAR), path)


def shows_an_end(url: str, status: int, links: Iterable[str], lead: Lead) -> bool:
    """Judge the answer to a far URL. A family may also end by offering no further page."""
    if status != 200:
        return status in (404, 410)
    family = shape_of(url).family
    kin = [link for link in links if is_http(link) and shape_of(link).family == family]
    if "turn" in lead:
        return all(_number_of(link) <= _number_of(url) for link in kin)
    return not any(_number_of(link) > 1 for link in kin)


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


def _number_of(url: str) -> int:
    return max((int(text[:18]) for text in _NUMBER.findall(url.split("/", 3)[3])), default=0)
