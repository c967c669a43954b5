"""Admits discovered URLs: each becomes an entry, with the gate's verdict on it."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import islice
from typing import TYPE_CHECKING

from sitecrawler.core.frontier import refused
from sitecrawler.items import Page
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, Entry, Link, Purpose
from sitecrawler.net.addresses import is_private
from sitecrawler.page.actions import acts, is_main_logout_link, is_only_words, may_act
from sitecrawler.page.refresh import parse_refresh
from sitecrawler.utils.headers import header
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import digest, escape_bytes, url_id
from sitecrawler.utils.urls import resolve, translations_in

if TYPE_CHECKING:
    from sitecrawler.core.crawl import SiteCrawl
    from sitecrawler.core.visit import Visit


# By these keys of its meta, a spider's request passes in spite of these reasons.
_OVERRULED_BY = {Reason.ROBOTS: "dont_obey_robotstxt", Reason.OFF_SITE: "allow_offsite"}
_NO_MERE_LINK = ("start", "given", "in_sitemap", "hops", "request")
NO_PAGE_OF_OURS = (Reason.OFF_SITE, Reason.NOT_HTTP, Reason.INVALID_URL, Reason.EMAIL_LINK)
_BREADTH_FIRST_URLS = 1000
_URLS_A_ROUND = 2
_LANES_KEPT = 5000
_MOST_PRIORITY = 10**9  # so that a rank fits both stores


class Turns:
    """Ranks URLs breadth first, and in a large crawl by turns, so that no section starves.

    The lowest rank goes first. A page's links get a higher rank than the page, and so come later.
    """

    def __init__(self) -> None:
        self._urls = 0
        self._next: dict[str, float] = {}

    def rank(self, lane: str, earliest: int) -> int:
        self._urls += 1
        if self._urls <= _BREADTH_FIRST_URLS:
            return earliest
        turn = max(self._next.pop(lane, 0), earliest)
        self._next[lane] = turn + 1 / _URLS_A_ROUND
        if len(self._next) > _LANES_KEPT:
            del self._next[next(iter(self._next))]
        return int(turn)


class Admission:
    """Makes an entry of each discovered URL, queued or skipped as the gate decides."""

    def __init__(self, crawl: "SiteCrawl") -> None:
        arguments = crawl.arguments
        self._gate = crawl.gate
        self._seen = crawl.seen
        self._max_depth = arguments.max_depth
        self._max_links = crawl.config.max_links
        self._has_session = arguments.credentials.claim_a_session
        self._is_signed_in = crawl.is_signed_in
        self.follows_links = arguments.follow
        # A plug-in that chooses the next URL by itself sets the reason for skipping all links.
        self.link_refusal = Reason.NONE
        # A plug-in adds tests here, which are true for a URL that is not safe to probe.
        self.unsafe_to_probe: list[Callable[[str], object]] = []
        self._turns = defaultdict[str, Turns](Turns)
        self.check = lru_cache(maxsize=8192)(self.check_once)
        self.check_link = lru_cache(maxsize=8192)(self._check_link)

    def turns_at(self, url: str) -> Turns:
        """Return what ranks the URLs of this one's site."""
        return self._turns[self._gate.scope.site_at(url)]

    def check_once(self, url: str) -> tuple[str, str, Reason]:
        """Return a link's id, the spelling to request, and the gate's verdict."""
        url = self._gate.spelling(url)
        return url_id(url), url, self._gate.refusal(url)

    def needs_a_guest(self, url: str, text: str = "") -> bool:
        """Whether the URL only reads like an action, so that it can be fetched without cookies."""
        if not acts(url, text) or self._gate.refusal(url, does_act=True) is not Reason.ACTION:
            return False
        return is_only_words(url) and not (self._is_signed_in and is_main_logout_link(url, text))

    def _check_link(self, written: str, text: str, is_marked: bool) -> tuple[Link, Reason]:
        """Check a link by its URL and its text. `is_marked` is set if its markup says it acts."""
        link_id, url, refusal = self.check(written)
        if refusal is Reason.ACTION or (not refusal and (is_marked or may_act(text))):
            refusal = self._gate.refusal(url, does_act=is_marked or acts(url, text))
        if refusal is Reason.ACTION and not is_marked and self.needs_a_guest(url, text):
            refusal = Reason.NONE
        return Link(link_id, url, text), refusal

    def refusal_of_probe(self, url: str, waived: Sequence[Reason] = ()) -> Reason:
        """Return the gate's verdict on a URL that would be requested only to learn something."""
        refusal = self._gate.refusal(url, waived=waived)
        return refusal or (
            Reason.ACTION if any(test(url) for test in self.unsafe_to_probe) else Reason.NONE
        )

    def refusal(self, entry: Entry) -> Reason:
        """Return the gate's verdict on an entry of any purpose."""
        if entry.purpose is Purpose.SITEMAP:
            # Only a sitemap that the site has named may be fetched from elsewhere.
            is_astray = entry.is_guess and entry.url not in self._gate.scope
            return Reason.OFF_SITE if is_astray else Reason.NONE
        # A spider's request may act. A link marked as an action already has `Reason.ACTION`.
        does_act = False if "request" in entry.facts else entry.reason is Reason.ACTION or None
        does_act = False if "as_guest" in entry.facts else does_act
        # So may a URL of the user's list, but not with a session: analytics lists hold /logout.
        does_act = False if "line" in entry.facts and not self._has_session else does_act
        refusal = self._gate.refusal(
            entry.url, is_start=entry.is_start, does_act=does_act, waived=self._waived(entry)
        )
        if refusal and not entry.meta.get(_OVERRULED_BY.get(refusal, "")):
            return refusal
        if not self.follows_links and entry.facts.keys().isdisjoint(_NO_MERE_LINK):
            return Reason.NOT_FOLLOWED
        return self.too_deep(entry)

    def _waived(self, entry: Entry) -> tuple[Reason, ...]:
        is_checked = not self.follows_links or "verbatim" in entry.facts
        if not (is_checked and "hops" in entry.facts):
            # A listed URL may be only the way to the pages that are included.
            return (Reason.NOT_INCLUDED,) * (self.follows_links and "given" in entry.facts)
        # A list's redirects may lead to another site, but not from a public one to a private one.
        may_leave = is_private(entry.first_url) or not is_private(entry.url)
        return (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER) + (Reason.OFF_SITE,) * may_leave

    def admit_links(self, visit: "Visit", page: Page) -> None:
        """Give the visit its page's links, the gate's refusals, and entries for the new links."""
        entry, document, limit = page.entry, page.document, self._max_links
        _add_links_in_headers(page)
        checked = [
            self.check_link(written, text, written in document.acting)
            for written, text in islice(document.links.items(), limit)
        ]
        links = [link for link, _ in checked]
        if document.guessed:
            links = [
                link._replace(is_guess=written in document.guessed)
                for written, link in zip(document.links, links, strict=False)
            ]
        refusals = {link.url: refusal for link, refusal in checked if refusal}
        for href, text in islice(document.malformed_links.items(), limit):
            links.append(Link(digest(href), href, text))
            refusals[href] = Reason.INVALID_URL
        if len(document.links) > limit:
            visit.has_all_links = False
            detail = f"only the first {limit:,} of {len(document.links):,} links were read"
            entry.facts["detail"] = detail
            logger.warning("%s: %s", entry.url, detail)
        visit.links, visit.refusals = links, refusals
        # Most links are a menu's, which the ledger already has.
        visit.new_links = self._seen.fresh(links, entry.depth + 1)
        visit.linked = self.entries_for(entry, visit.new_links, refusals)

    def entries_for(
        self, page: Entry, links: Iterable[Link], refusals: Mapping[str, Reason]
    ) -> list[Entry]:
        """Return an entry for each URL that the links lead to, under its best spelling."""
        entries: dict[str, Entry] = {}
        for link in links:
            earlier = entries.get(link.id)
            if link.id == page.id or (earlier and earlier.penalty < ANY_OTHER_WAY):
                continue
            entry = entries[link.id] = linked_from(page, link.id, link.url)
            if link.is_guess:
                entry.linked, entry.facts["guessed"] = False, True
            refusal = refusals.get(link.url, self.link_refusal)
            if not (self.follows_links or refusal in NO_PAGE_OF_OURS):
                refusal = Reason.NOT_FOLLOWED
            if refusal := refusal or self.too_deep(entry):
                refused(entry, refusal)
            else:
                entry.rank = self.rank_after(page)
                if self.needs_a_guest(link.url, link.text):
                    entry.facts["as_guest"] = True
        return list(entries.values())

    def rank_after(self, parent: Entry | None, priority: int = 0) -> int:
        if self._max_depth is not None:  # levels go strictly one after another
            return parent.depth + 1 if parent else 0
        return (parent.rank + 1 if parent else 0) - max(
            -_MOST_PRIORITY, min(priority, _MOST_PRIORITY)
        )

    def too_deep(self, entry: Entry) -> Reason:
        is_beyond = self._max_depth is not None and entry.depth > self._max_depth
        return Reason.MAX_DEPTH if is_beyond else Reason.NONE


def linked_from(page: Entry, entry_id: str, url: str) -> Entry:
    """Return a new entry for a URL that the page links to."""
    entry = Entry(entry_id, url, depth=page.depth + 1, referrer=page.url, linked=True)
    if policy := page.facts.get("referrer_policy"):
        entry.facts["linked_under"] = policy
    return entry


def _add_links_in_headers(page: Page) -> None:
    document, headers = page.document, page.response.headers
    # An immediate refresh was a redirect. A delayed one is a link, as it is in a meta tag.
    if refresh := headers.getlist("Refresh"):
        href = parse_refresh(escape_bytes(refresh[-1])).href
        if href and (later := resolve(page.entry.url, href)):
            document.links.setdefault(later, "")
    for href in translations_in(header(headers, "Link")):
        if translation := resolve(page.entry.url, href):
            document.links.setdefault(translation, "")
            document.translations.add(translation)
