"""Recognises what may be an interstitial, such as a sign-in or consent page.

Its appearance only makes a page a suspect. It blocks the crawl if it is also served in place of
other pages.
"""

import re
from urllib.parse import unquote

from sitecrawler.page.document import Document
from sitecrawler.page.notices import SAYS_SIGN_IN, asks_for_a_password, has_a_control, is_titled
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import parse_url, without_target

SIGN_IN, CONSENT = "sign-in", "consent"
# The kind of a page that is built like an interstitial, in words that we do not know.
UNKNOWN_KIND = "interstitial"

_SAYS_CONSENT = re.compile(
    r"consent|cookie|gdpr|dsgvo|einwillig|zustimm|privacy.?(?:gate|wall|choice)"
    r"|\bage.?(?:gate|check|verif)|before you continue|accept.?terms",
    re.IGNORECASE,
)
_NAMES_SIGN_IN = re.compile(
    r"log[-_]?[io]n|sign[-_]?in|auth(?!or(?!i[sz]))|(?<![a-z])sso|anmeld|connexion", re.IGNORECASE
)
_POSTS = re.compile(r"<form\b[^<>]{0,500}method\s*=\s*[\"']?post", re.IGNORECASE)
_FIELD_TO_TYPE_IN = re.compile(
    r"<textarea|<input\b(?![^<>]{0,500}type\s*=\s*[\"']?(?:hidden|submit|checkbox|radio|date|number))",
    re.IGNORECASE,
)
_HOME = re.compile(r"/(?:index\.\w+)?")
_ID_OR_CLOCK = re.compile(r"\b(?=[\w:.-]{8})[\w:.-]*\d[\w:.-]*")
_MOST_WORDS = 300
_MOST_LINKS = 10  # such as to the terms and to a form to register


def interstitial_kind(url: str, page: Document) -> str:
    """Return the kind of interstitial that a page may be, or an empty string."""
    if page.word_count >= _MOST_WORDS:
        return ""
    if asks_for_a_password(page) or is_titled(SAYS_SIGN_IN, page):
        return SIGN_IN
    if len(page.links) > _MOST_LINKS:
        return ""
    if _SAYS_CONSENT.search(page.title):
        return CONSENT
    if has_a_control(page):
        consent_text = sum(len(block) for block in page.blocks if _SAYS_CONSENT.search(block))
        if 2 * consent_text > sum(map(len, page.blocks)):
            return CONSENT
    is_confirmation = _POSTS.search(page.html) and not _FIELD_TO_TYPE_IN.search(page.html)
    if not (is_confirmation or (page.noindex and page.has_scripts)):
        return ""
    # A page in the site's template links to the home page, which an interstitial would hide.
    origin = parse_url(url).origin
    return UNKNOWN_KIND * all(not _HOME.fullmatch(link.removeprefix(origin)) for link in page.links)


def fingerprint_of(url: str, page: Document) -> str:
    """Return a hash that an interstitial has at any URL, even if it shows the URL or an id."""
    text = without_target(" ".join([page.title, *page.blocks]), url)
    links = (
        parse_url(each).without_query if leads_back(each, url) else each for each in page.links
    )
    urls = [each for each in (*links, *page.pictures) if each != url]
    if "<iframe" in page.html:  # a challenge's frame has the request's id in its URL
        urls = [parse_url(each).without_query for each in urls]
    return digest(" ".join([_ID_OR_CLOCK.sub("", text), *urls]))


def leads_back(url: str, source: str) -> bool:
    """Return whether one of the URL's parameters is the source, as in `/gate?return=/a`."""
    back = parse_url(source)
    path = unquote(back.path)
    values = (value.removeprefix(back.origin) for _, value in parse_url(url).query_pairs)
    return any(unquote(value.partition("?")[0]) == path for value in values)


def interstitial_named_by(url: str) -> str:
    """Return `SIGN_IN` or `CONSENT` if the URL names such a page, or else an empty string."""
    host, _, path = parse_url(url).host_and_path.partition("/")
    labels = [host.partition(".")[0]] * (host.count(".") > 1)
    # A name of many words is an article's, such as /recipes/soft-oat-cookies.
    words = " ".join(labels + [each for each in path.split("/") if each.count("-") < 2])
    return CONSENT if _SAYS_CONSENT.search(words) else SIGN_IN * bool(_NAMES_SIGN_IN.search(words))
