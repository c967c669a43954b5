"""Reads from a response whether its visitor is signed in."""

import re
from collections.abc import Container
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from sitecrawler.page.actions import says_sign_out, signs_out
from sitecrawler.page.document import Document, FormKind
from sitecrawler.page.forms import sign_in_form
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.notices import SAYS_SIGN_IN, is_challenge, is_empty, tells_of_downtime
from sitecrawler.utils.urls import is_http, parse_url

_MAY_SIGN_OUT = re.compile(r"o(?:ut|ff)|meld|logg|nex|ses|conec|conn|[^\x00-\x7f]|%", re.IGNORECASE)
_SIGN_OUT_FORM = re.compile(
    r"<form\b[^<>]{0,500}action=[^<>\s]{0,200}(?:log|sign)[-_]?o(?:ut|ff)", re.IGNORECASE
)
_GATEWAY = re.compile(r"o?auth2?|authori[sz]e|authenticate|sso|saml2?")
_TITLE_PARTS = re.compile(r"\s[-–—|·‹›«»•]\s|:\s")
_LONGEST_LABEL = 30
_LONGEST_SIGN_IN_PAGE = 2500  # in characters, links aside


class Access(NamedTuple):
    """The signs in one response of whether its visitor is signed in."""

    status: int  # 0 after a failure or a downtime notice, which tells nothing
    to: str = ""  # a redirect's target
    signs_out: bool = False  # the page offers to sign out
    signs_in: bool = False  # the page links to a sign-in page
    has_form: bool = False  # the page has a sign-in form
    is_only_form: bool = False  # the page has a sign-in form and little else
    asks: bool = False  # the response is a sign-in page, a redirect to one, or a 401

    @property
    def is_page(self) -> bool:
        return self.status == 200 and not self.to

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        """A sort key that is higher the more the page looks signed in."""
        return self.signs_out, not self.signs_in, not self.has_form

    @property
    def kind(self) -> object:
        """A key that is equal for two responses that a guest would get for the same cause."""
        return self._replace(to=parse_url(self.to).without_query), "?" in self.to

    def is_less_than(self, page: "Access") -> bool:
        """Return whether this response lacks something that `page` gave a signed-in visitor."""
        if page.status == 204:  # an app's data
            return self.status != 204
        if not self.is_page or self.asks > page.asks:
            return True
        return any(own < other for own, other in zip(self.rank, page.rank, strict=True))

    def describe(self) -> str:
        if self.to:
            return f"it redirects to {self.to.partition('?')[0]}"
        if not self.is_page:
            return f"it answers {self.status}"
        return "it gives the sign-in form" if self.asks else "it gives a guest's page"


TROUBLE = Access(0)


def place_of(url: str) -> str:
    """Return a key for a sign-in page's URL, without the return address that it carries."""
    parts = parse_url(url)
    pairs = parse_qsl(parts.query_with_route)
    naming = [f"{name}={value}" for name, value in pairs if _names_it(name, value)]
    return f"{parts.host_and_path.removeprefix('www.').rstrip('/')}?{'&'.join(naming)}"


def is_for_signing_in(url: str, known: Container[str]) -> bool:
    """Return whether the URL is a sign-in page's. `known` has the `place_of` those seen so far."""
    if not is_http(url):
        return False
    if (place := place_of(url)) in known:
        return True
    parts = urlsplit(url)
    # Only the path's end, as in /login/ or /login/index.php: /admin/auth/user/ is a page.
    path = re.sub(r"(?:/index)?\.\w+$|/$", "", unquote(parts.path).lower().partition(";")[0])
    name = re.sub(r"^wp-|^\w+:", "", path.rpartition("/")[2])
    words = [*(parts.hostname or "").split(".")[:-2][:1], name]
    return (
        not place.endswith("?")
        or any(SAYS_SIGN_IN.fullmatch(word) or _GATEWAY.fullmatch(word) for word in words)
        or path.endswith(("/session/new", "/sessions/new"))
    )


def redirect_access(url: str, status: int, to: str, known: Container[str]) -> Access:
    asks = is_for_signing_in(to, known) and not is_for_signing_in(url, known)
    return Access(status, to, asks=asks)


def page_access(url: str, page: Document, known: Container[str]) -> Access:
    kind = page.sign_in_form or _kind_of_form(page, url)
    has_form = kind is not FormKind.NONE
    if not has_form and tells_of_downtime(page):
        return TROUBLE
    if not has_form and (is_empty(page) or is_challenge(page)):  # the status that it amounts to
        return Access(204 if is_empty(page) else 403)
    links = [(link, text) for link, text in page.links.items() if is_http(link)]
    offers_out = (
        any(signs_out(*each) for each in links if _may_sign_out(*each))
        or bool(_SIGN_OUT_FORM.search(page.html))
        or any(map(says_sign_out, page.blocks))  # a button
    )
    offers_in = any(len(text) < _LONGEST_LABEL and SAYS_SIGN_IN.match(text) for _, text in links)
    is_short = has_form and sum(map(len, page.blocks)) < _LONGEST_SIGN_IN_PAGE
    if offers_out:  # it may be a page of settings
        is_named = any(map(SAYS_SIGN_IN.fullmatch, _TITLE_PARTS.split(page.title)))
    else:
        is_named = bool(SAYS_SIGN_IN.search(page.title)) or is_for_signing_in(url, known)
    is_only_form = is_short and kind is FormKind.LABELLED and not offers_out
    return Access(200, "", offers_out, offers_in, has_form, is_only_form, is_short and is_named)


def note_sign_in_form(page: ParsedPage) -> None:
    """Find the sign-in form in the pool, as a page task, so that `page_access` parses nothing."""
    if not page.job.was_parsed:
        page.document.sign_in_form = _kind_of_form(page.document, page.job.url)


def _kind_of_form(page: Document, url: str) -> FormKind:
    if not (form := sign_in_form(page, url)):
        return FormKind.NONE
    return FormKind.LABELLED if form.is_labelled else FormKind.UNLABELLED


def _may_sign_out(url: str, text: str) -> bool:
    return says_sign_out(text) or bool(_MAY_SIGN_OUT.search(url, url.find("/", len("https://"))))


def _names_it(name: str, value: str) -> bool:
    """Return whether a query parameter names a sign-in page.

    ?action=login and ?title=Special:UserLogin do, but ?q=login and ?next=/login do not.
    """
    is_verb = name.lower() in ("action", "do", "mode", "title", "page", "view", "task", "act", "r")
    return is_verb and bool(SAYS_SIGN_IN.fullmatch(re.split(r"(?<=\w)[:/.]", value)[-1]))
