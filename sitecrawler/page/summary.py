"""Summarizes a response, so that it can be compared with those that other URLs gave."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any

from sitecrawler.config.scope import site_of
from sitecrawler.net.redirects import PERMANENT_STATUSES
from sitecrawler.page.document import Document
from sitecrawler.page.interstitials import fingerprint_of, interstitial_kind
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.notices import asks_for_a_choice, is_challenge, is_empty, tells_of_downtime
from sitecrawler.utils.urls import is_http, parse_url, without_target

# Cool-downs for which a notice is waited out, where no known-good page shows an outage.
PATIENCE = 7
_BAN = "HTTP 403"
# In characters, links aside. Few notices are longer.
_LONGEST_NOTICE = 4000
_MOST_TEXT = 12_000
_LEAST_OVERLAP = 0.75
_LEAST_OVERLAP_IF_LONG = 0.97
_FEW_LINKS = 3
_WORD = re.compile(r"\w+")
_WITH_DIGIT = re.compile(r"\b[^\W\d]*\d\w*")
_NUMBER = re.compile(r"[0-9]{1,9}")
_LANGUAGE = re.compile(r"^/[a-z]{2}(?:[-_][a-z]{2,4})?(?=/|$)")
_DOWNLOAD = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|zip|gz|png|jpe?g|mp[34])$", re.I)
_PAGE_PATH = re.compile(r"/[^./]*$|\.(?:[sx]?html?|php|aspx?|jsp)$", re.IGNORECASE)


class Form(Enum):
    """The broad class of a response. A known-good page's is stored by name."""

    LONG_PAGE = auto()
    SHORT_PAGE = auto()
    PERMANENT_REDIRECT = auto()
    TEMPORARY_REDIRECT = auto()
    ERROR = auto()  # an error, or something other than a page where one belongs


class Notice(Enum):
    """The kind of page that a site gives in place of its content."""

    DOWNTIME = auto()
    CHALLENGE = auto()
    EMPTY = auto()


@dataclass
class ResponseSummary:
    """The parts of a response that show whether it is the same as another, or a notice."""

    form: Form
    url: str
    label: str  # a page's title, a redirect's target or an error's name
    content_hash: str = ""
    text: str = ""
    links: frozenset[str] = field(default_factory=frozenset)
    notice: Notice | None = None
    interstitial: str = ""  # the kind of interstitial that the page may be
    fingerprint: str = ""  # if so, a hash that the same interstitial has at any URL
    # For a rendered page, the summary of its HTML as served, which is what a probe gets.
    served: "ResponseSummary | None" = None

    @property
    def is_page(self) -> bool:
        return self.form in (Form.LONG_PAGE, Form.SHORT_PAGE)

    @property
    def is_bare(self) -> bool:
        """Whether the response is a short page with few links."""
        return self.form is Form.SHORT_PAGE and len(self.links) <= _FEW_LINKS

    @property
    def asks_for_cookies(self) -> bool:
        return self.is_bare and asks_for_a_choice(f"{self.label} {self.text}")

    @property
    def needs_no_confirmation(self) -> bool:
        """Whether the page cannot be a notice: it is long, or one of a numbered series."""
        # To hold each page of a numbered series would slow the whole series down.
        return self.form is Form.LONG_PAGE or (not self.notice and self._links_to_neighbour)

    @property
    def _links_to_neighbour(self) -> bool:
        """Whether the page links to its own URL with a number one higher or lower."""
        url = self.url
        return any(
            f"{url[: found.start()]}{int(found[0]) + step:0{width}}{url[found.end() :]}"
            in self.links
            for found in _NUMBER.finditer(url, url.find("/", len("https://")))
            for width in (1, len(found[0]))
            for step in (1, -1)
        )

    def describe(self) -> str:
        if self.notice is Notice.EMPTY:
            return "an empty page"
        if self.is_page:
            return f"the page {(self.label or self.text)[:80]!r}"
        return self.label if self.form is Form.ERROR else f"a redirect to {self.label}"

    def own_links(self, others: Iterable["ResponseSummary"]) -> int:
        """Count the page's links to its own host that none of the other pages has."""
        *origin, path = self.url.split("/", 3)
        home, links = "/".join(origin), self.links.difference(*(each.links for each in others))
        return sum(link.startswith(home) and not link.endswith("/" + path) for link in links)

    def is_same(self, other: "ResponseSummary") -> bool:
        return bool(self.content_hash) and self.content_hash == other.content_hash

    def is_like(self, other: "ResponseSummary") -> bool:
        """Return whether two responses are the same but for ids, clocks and the requested URL."""
        if self.is_same(other):
            return True
        is_long = self.form is Form.LONG_PAGE
        if self.form is not other.form or (
            is_long and (not self.text or self.links != other.links)
        ):
            return False
        if self.kind != other.kind:
            return False
        if not self.is_page:
            return True
        shared = len(self._words & other._words)
        least = _LEAST_OVERLAP_IF_LONG if is_long else _LEAST_OVERLAP
        is_close = shared >= least * max(len(self._words), len(other._words))
        return is_close and self._own_numbers == other._own_numbers

    @cached_property
    def kind(self) -> str:
        """The label, without a title's ids, clocks and URL."""
        return (
            _WITH_DIGIT.sub("#", without_target(self.label, self.url))
            if self.is_page
            else self.label
        )

    @cached_property
    def _words(self) -> frozenset[str]:
        return frozenset(_WITH_DIGIT.sub("#", without_target(self.text, self.url)).split())

    @cached_property
    def _own_numbers(self) -> set[str]:
        """The URL's numbers that the text shows. Pages that differ only in these still differ."""
        in_url = _WITH_DIGIT.findall(parse_url(self.url).after_host)
        return set(in_url) & set(_WORD.findall(without_target(self.text, self.url)))

    def dump(self) -> list[Any]:
        text = "" if self.form is Form.LONG_PAGE else self.text
        return [self.form.name, self.url, self.label, self.content_hash, text]

    @classmethod
    def load(cls, dumped: list[Any]) -> "ResponseSummary":
        return cls(Form[dumped[0]], *dumped[1:])


def notice_in(page: Document) -> Notice | None:
    """Return the kind of notice that a page's words make it."""
    if tells_of_downtime(page):
        return Notice.DOWNTIME
    return Notice.CHALLENGE if is_challenge(page) else None


def read_notice(page: ParsedPage) -> None:
    """Look for a notice, which every summary needs. It is a page task."""
    notice_in(page.document)


def summarize_page(url: str, page: Document) -> ResponseSummary:
    links = frozenset(page.links)
    notice = Notice.EMPTY if is_empty(page) else notice_in(page)
    text = " ".join(page.blocks)
    form = Form.LONG_PAGE if len(text) > _LONGEST_NOTICE and not notice else Form.SHORT_PAGE
    summary = ResponseSummary(
        form, url, page.title, page.content_hash, text[:_MOST_TEXT], links, notice
    )
    if interstitial := interstitial_kind(url, page):
        summary.interstitial, summary.fingerprint = interstitial, fingerprint_of(url, page)
    return summary


def summarize_redirect(url: str, status: int, to: str) -> ResponseSummary:
    leaves = is_http(to) and site_of(url) != site_of(to)
    is_host_change = leaves and plain_path(url) == plain_path(to)
    # A status page on another host is temporary, even if the redirect calls itself permanent.
    is_moved = status in PERMANENT_STATUSES and (is_host_change or not leaves)
    form = Form.PERMANENT_REDIRECT if is_moved else Form.TEMPORARY_REDIRECT
    target = parse_url(to)
    return ResponseSummary(form, url, target.origin if is_host_change else target.without_query)


def summarize_error(url: str, what: str) -> ResponseSummary:
    return ResponseSummary(Form.ERROR, url, what)


def is_respelling(url: str, to: str) -> bool:
    """Return whether a redirect keeps the path, as one to https, a slash or a language does."""
    stays = is_http(to) and site_of(url) == site_of(to)
    differs = parse_url(url).without_query != parse_url(to).without_query
    return stays and differs and plain_path(url) == plain_path(to)


def plain_path(url: str) -> str:
    """Return the path in lower case, without its language and its outer slashes."""
    return _LANGUAGE.sub("", parse_url(url).with_route_as_path.path.lower()).strip("/")


def names_a_page(url: str) -> bool:
    """Return whether the URL's path has no extension, or that of an HTML page."""
    return bool(_PAGE_PATH.search(parse_url(url).path))


def is_ban(summary: ResponseSummary) -> bool:
    """Return whether the response is a 403."""
    return summary.label.startswith(_BAN)


def is_a_download(url: str) -> bool:
    return bool(_DOWNLOAD.match(parse_url(url).extension))
