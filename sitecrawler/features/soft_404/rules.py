"""Says which pages may be soft 404s, what to ask the site for, and whether two pages are one."""

import re
from collections.abc import Iterator
from enum import IntEnum
from itertools import islice
from urllib.parse import unquote

from sitecrawler.page.document import Document, once_a_page
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.summary import names_a_page, plain_path
from sitecrawler.utils.urls import parse_url, without_target

NO_SUCH_PAGE = "sitecrawler-no-such-page"
_NO_SUCH_NUMBER = "987654321"
_LONGEST = 4000  # characters of text, links aside
_MOST_OTHER_NUMBERS = 4
_WORD = re.compile(r"[^\W_]+")
_WITH_DIGIT = re.compile(r"\w*\d\w*")
_HEADING = re.compile(r"<h[12]\b[^<>]{0,500}>(?:\s*<[^<>/]{1,500}>){0,3}([^<]{1,200})")
_MOST_HEADINGS = 3
_STATUS = re.compile(r"\b404\b")
_ERROR_PAGE = re.compile(r"^/404/?$|/404\.\w+$")
_NOT_FOUND = re.compile(
    r"not[ _-]?(?:be )?found|(?:n.t|not) (?:find|exist)|no longer exists|no such page"
    r"|nicht gefunden|existiert nicht|introuvable|non trouvée|n.existe pas|no encontrad|no existe"
    r"|não encontrad|non trovat|niet gevonden|nie znaleziono|hittades inte|bulunamad|не найден"
    r"|見つかりません|未找到|不存在|찾을 수 없|غير موجود"
)


class Likeness(IntEnum):
    """How alike two pages are."""

    NONE = 0
    CLOSE = 1  # but for a clock, a request's id or suggestions
    SAME = 2


def is_a_shell(page: Document) -> bool:
    """Return whether the page may be an app's, which is the same for any URL until it has run."""
    return page.has_scripts and not _HEADING.search(page.html)


def is_short(page: Document) -> bool:
    return sum(map(len, page.blocks)) <= _LONGEST


@once_a_page
def says_not_found(page: Document, url: str) -> bool:
    """Return whether the title, a first heading or the URL says so. Any text may use the words."""
    path, headlines = parse_url(url).path, _headlines(page)
    if _STATUS.search(path):  # it may be the page's own number, as in /items/404
        has_the_status = bool(_ERROR_PAGE.search(path))
    else:
        has_the_status = any(map(_STATUS.search, headlines))
    return has_the_status or any(map(_NOT_FOUND.search, [path, *headlines]))


@once_a_page
def is_unnamed(page: Document, url: str) -> bool:
    """Return whether a page is short enough to be an error, and its title lacks its URL's name."""
    return is_short(page) and not is_a_shell(page) and not _shows_its_name(url, page)


def read_ahead(page: ParsedPage) -> None:
    """Apply the rules that every page meets. It is a page task."""
    if page.job.is_for_row and not says_not_found(page.document, page.job.entry_url):
        is_unnamed(page.document, page.job.entry_url)


def _shows_its_name(url: str, page: Document) -> bool:
    """Return whether the title has all words of a part of the URL's path. A front page has none."""
    path = unquote(plain_path(url)).removesuffix(parse_url(url).extension.lower())
    title = set(_WORD.findall(without_target(page.title, url).lower()))
    names = [set(_WORD.findall(each)) for each in path.split("/") if each not in ("", "index")]
    return not names or any(name <= title for name in names)


def missing_urls_above(url: str) -> Iterator[str]:
    """Yield a URL that cannot exist in each folder on the way to this one, from the root down."""
    address = parse_url(url)
    name = NO_SUCH_PAGE + address.extension * names_a_page(url)
    folder = address.origin
    for part in address.path.strip("/").split("/"):
        yield f"{folder}/{name}"
        if _WITH_DIGIT.search(part):  # what follows an id may be ignored, as a slug is
            return
        folder += "/" + part


def with_missing_values(url: str) -> str:
    """Return the URL with a value that cannot exist for each parameter, or for its last number."""
    address = parse_url(url)
    if not address.query:
        return re.sub(r"(?<=/)\d+(?=/?$)", _NO_SUCH_NUMBER, url)
    pairs = (pair.partition("=") for pair in address.query.split("&"))
    query = (
        f"{name}={_NO_SUCH_NUMBER if old.isdigit() else NO_SUCH_PAGE}" for name, _, old in pairs
    )
    return f"{address.without_query}?{'&'.join(query)}"


def likeness(url: str, page: Document, other_url: str, other: Document) -> Likeness:
    """Compare a page with that of a missing URL. Each may show its own address."""
    own, others = _text_of(url, page), _text_of(other_url, other)
    labels = [sorted(each.links.values()) for each in (page, other)]
    has_same_parts = labels[0] == labels[1] and page.pictures.keys() == other.pictures.keys()
    if own == others and has_same_parts:
        return Likeness.SAME
    # Below such a headline, an error page may suggest other pages or repeat what was asked for.
    if {*filter(_NOT_FOUND.search, _headlines(page))}.intersection(_headlines(other)):
        return Likeness.CLOSE
    if not has_same_parts or _WITH_DIGIT.sub("#", own) != _WITH_DIGIT.sub("#", others):
        return Likeness.NONE
    numbers = zip(_WITH_DIGIT.findall(own), _WITH_DIGIT.findall(others), strict=False)
    is_close = sum(a != b for a, b in numbers) <= _MOST_OTHER_NUMBERS
    return Likeness.CLOSE if is_close else Likeness.NONE


def _headlines(page: Document) -> list[str]:
    """Return the title and, of a short page, the first headings. A question is no statement."""
    headings = islice(_HEADING.finditer(page.html), _MOST_HEADINGS) if is_short(page) else ()
    texts = [page.title, *(each[1] for each in headings)]
    return [each.strip().lower() for each in texts if "?" not in each]


def _text_of(url: str, page: Document) -> str:
    address = parse_url(url)
    text = "\n".join([page.title, *page.blocks])
    for own in (address.target, address.path):
        text = text.replace(own, "/").replace(unquote(own), "/")
    return text.replace(address.origin, "")
