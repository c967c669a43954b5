"""The rules for which of one host's responses to accept, and for when to probe it. There is no I/O.

A row cannot be taken out of a feed, so a response that may be an outage's is held until the host is
known to have been up after it. The usual proof is a good page that was requested after the response
came, which a healthy site supplies by itself. `add` classifies each response:

- An ordinary response is accepted on that proof, or without it after a short wait. A long page, or
  one of a numbered series, is accepted at once.
- A suspect is an error, a temporary redirect, a response like a recent one, or a short page without
  the site's menu. It is accepted on that proof, and counts towards a probe until then.
- A notice-like suspect reads like a notice, or is a repeated page without the menu. That proof is
  not enough for it: it is fetched again, or discarded if it matches a past outage's notice.

`calls_for_probe` asks for a probe once the streak of suspects reaches a threshold. Fewer suspects
get one only when no good page is coming, and as a rule only once in an interval of so many pages.
The probe ends in `was_up`, which releases the responses and doubles both the threshold and the
interval, or in `was_down`, which discards the suspects and resets both. So a site with many broken
links costs few probes. A page that many URLs give while the host is up is remembered as usual, and
is then a suspect only as an exact copy of a recent page.
"""

from collections import deque
from dataclasses import dataclass
from enum import Enum, auto

from sitecrawler.net.known_good import KnownGoodPages
from sitecrawler.page.summary import Form, Notice, ResponseSummary

# Suspects in a row that call for a probe. Each false alarm doubles it, and good pages lower it.
_FIRST_THRESHOLD = 5
_HIGHEST_THRESHOLD = 100
_THRESHOLD_WHEN_IDLE = 3
# Pages to fetch between probes for a lone suspect. Each false alarm doubles it.
_FIRST_INTERVAL = 10
_LONGEST_INTERVAL = 320
MOST_NOTICE_LINKS = 3
_PAGES_FOR_A_MENU = 5
_SLOW_STREAK_SECONDS = 1.0
# How long an ordinary response, and a suspect, wait for a good page.
_PAGE_SECONDS = 2.0
_SUSPECT_SECONDS = 10.0


class Decision(Enum):
    """What becomes of a held response."""

    ACCEPT = auto()
    RECHECK = auto()  # the host is up, but may have been down, so the URL is fetched again
    DISCARD = auto()  # the response was the outage's, so the attempt has failed
    FAIL = auto()  # the response is a notice that many URLs keep giving while the host is up


@dataclass(eq=False)
class HeldResponse:
    """A response that waits for a decision."""

    summary: ResponseSummary
    sent_at: float
    received_at: float
    size: int = 0
    is_suspect: bool = False
    is_notice_like: bool = False  # if so, a later good page is not enough to accept it
    is_later_hop: bool = False
    needs_probe: bool = False  # whatever the interval, if no good page comes
    decision: Decision | None = None


class HostHistory:
    """One host's held responses, and what its earlier responses have shown."""

    def __init__(self) -> None:
        self.known_good = KnownGoodPages()
        self.held: list[HeldResponse] = []
        self.notices: deque[ResponseSummary] = deque(maxlen=4)  # the pages of past outages
        self._recent: deque[ResponseSummary] = deque(maxlen=4)
        # Pages that the host gives for many URLs while it is up.
        self._usual: deque[ResponseSummary] = deque(maxlen=8)
        self._recent_notices: deque[ResponseSummary] = deque(maxlen=16)
        self._last_good: HeldResponse | None = None
        self._menu: frozenset[str] = frozenset()  # the links that the latest good pages share
        self._with_menu = 0  # how many pages in a row share them
        self.good_pages = 0
        self._streak = 0  # suspects since the last good page
        self._threshold = float(_FIRST_THRESHOLD)
        self._probe_interval = self._probe_allowed_at = _FIRST_INTERVAL

    @property
    def suspects(self) -> list[HeldResponse]:
        return [each for each in self.held if each.is_suspect]

    @property
    def is_first_alarm(self) -> bool:
        """Whether no recent false alarm has raised the threshold."""
        return self._threshold <= _FIRST_THRESHOLD

    def is_placeholder(self, page: ResponseSummary) -> bool:
        """Return whether the latest other URLs gave the same page."""
        similar = sum(other.url != page.url and page.is_same(other) for other in self._recent)
        return similar >= (1 if page.is_bare else 2)

    def add(self, response: HeldResponse, may_be_known_good: bool) -> None:
        """Hold a response. If it is a good page, release those that came before its request."""
        self._classify(response)
        self.held.append(response)
        summary = response.summary
        if response.is_suspect:
            self._streak += 1
        elif summary.is_page:
            self._saw_good_page(response, may_be_known_good)
        if not response.is_suspect and summary.needs_no_confirmation:
            self.decide([response], Decision.ACCEPT)

    def calls_for_probe(self, now: float, is_idle: bool, pages: int, spacing: float) -> bool:
        """Return whether to probe, and release held responses that do not justify a probe.

        `is_idle` means that no good page is on its way.
        """
        if not self.held:
            return False
        suspects, age = self.suspects, now - self.held[0].received_at
        if suspects and self._streak >= self._threshold:
            return True
        if len(suspects) > 1 < self._streak and self.is_first_alarm and age > _SLOW_STREAK_SECONDS:
            return True
        if not is_idle and age < (_SUSPECT_SECONDS if suspects else _PAGE_SECONDS) + 2 * spacing:
            return False
        is_allowed = max(pages, self.good_pages) >= self._probe_allowed_at
        is_streak = self._streak >= _THRESHOLD_WHEN_IDLE and self.is_first_alarm
        is_urgent = any(each.needs_probe or each.is_notice_like for each in suspects)
        if suspects and (is_allowed or is_streak or is_urgent):
            return True
        self._release(self.held)
        return False

    def was_up(self, at: float, pages: int) -> None:
        """Release the responses that came before `at`, when a successful probe was sent."""
        released = [each for each in self.held if each.received_at <= at]
        for response in released:
            summary = response.summary
            response.is_notice_like &= bool(summary.notice) or not self._is_usual(summary)
            if response.is_suspect and summary.is_page and not response.is_notice_like:
                self.mark_usual(summary)
        self._release(released)
        self._streak = 0
        self._threshold = min(2 * self._threshold, _HIGHEST_THRESHOLD)
        self._probe_interval = min(2 * self._probe_interval, _LONGEST_INTERVAL)
        self._probe_allowed_at = max(pages, self.good_pages) + self._probe_interval

    def was_down(self) -> None:
        """Discard the suspects and all that are not pages, and remember the outage's notices."""
        for response in self.suspects:
            summary = response.summary
            if summary.is_page and response.is_notice_like and not self._is_known_notice(summary):
                self.notices.append(summary)
        self.decide(
            [each for each in self.held if each.is_suspect or not each.summary.is_page],
            Decision.DISCARD,
        )
        self._streak, self._threshold = 0, _FIRST_THRESHOLD
        self._probe_interval, self._probe_allowed_at = _FIRST_INTERVAL, 0

    def is_widespread(self, summary: ResponseSummary) -> bool:
        """Return whether another URL has given this notice too, so that it is no real page."""
        others = (each for each in self._recent_notices if each.url != summary.url)
        return bool(summary.notice) and any(map(summary.is_like, others))

    def mark_usual(self, summary: ResponseSummary) -> None:
        """Remember a page that the host really gives while it is up."""
        if not self._is_usual(summary):
            self._usual.append(summary)

    def decide(self, responses: list[HeldResponse], decision: Decision) -> None:
        for response in responses:
            response.decision = decision
        self.held = [each for each in self.held if not each.decision]

    def _classify(self, response: HeldResponse) -> None:
        """Mark a response as a suspect or as notice-like, along with the held ones like it."""
        summary = response.summary
        similar = [
            other for other in self._recent if other.url != summary.url and summary.is_like(other)
        ]
        if similar or summary.notice:
            # A notice leads nowhere new, though it may have a link or two of its own.
            own_links = summary.own_links(self._recent)
            summary.notice = summary.notice if own_links <= MOST_NOTICE_LINKS else None
            similar = similar if summary.notice or not own_links else []
        self._recent.append(summary)
        if summary.notice in (Notice.DOWNTIME, Notice.CHALLENGE):
            self._recent_notices.append(summary)
        if not summary.is_page:
            is_first_temporary = (
                summary.form is Form.TEMPORARY_REDIRECT and not response.is_later_hop
            )
            response.is_suspect |= summary.form is Form.ERROR or is_first_temporary or bool(similar)
        else:
            is_usual = self._is_usual(summary)
            is_bare = self._with_menu >= _PAGES_FOR_A_MENU and self._menu.isdisjoint(summary.links)
            is_bare &= summary.form is Form.SHORT_PAGE
            response.is_notice_like = not is_usual and bool(summary.notice or (is_bare and similar))
            response.is_notice_like |= self._is_known_notice(summary)
            response.is_suspect |= any(map(summary.is_same, similar)) or response.is_notice_like
            response.is_suspect |= not is_usual and bool(similar or is_bare)
            if (
                is_bare
                and not similar
                and not summary.notice
                and self._streak >= _THRESHOLD_WHEN_IDLE
            ):
                self._with_menu = 0  # a part of the site that has no menu
        if response.is_suspect and similar:
            for other in self.held:
                is_marked = other.is_suspect and other.is_notice_like >= response.is_notice_like
                if not is_marked and summary.is_like(other.summary):
                    other.is_suspect, other.is_notice_like = True, response.is_notice_like

    def _saw_good_page(self, response: HeldResponse, may_be_known_good: bool) -> None:
        self._release([other for other in self.held[:-1] if other.received_at <= response.sent_at])
        self._streak, self.good_pages = 0, self.good_pages + 1
        self._threshold = max(self._threshold - 0.1, _FIRST_THRESHOLD)
        if menu := self._menu & response.summary.links:
            self._menu, self._with_menu = menu, self._with_menu + 1
        else:
            self._menu, self._with_menu = response.summary.links, 1
        # One page late, since the first response of an outage may pass for a good page.
        if self._last_good and not self._last_good.is_suspect:
            self.known_good.add(self._last_good.summary)
        self._last_good = response if may_be_known_good else None

    def _release(self, responses: list[HeldResponse]) -> None:
        for response in responses:
            if not response.is_notice_like:
                response.decision = Decision.ACCEPT
            elif self._is_known_notice(response.summary):
                response.decision = Decision.DISCARD
            else:
                response.decision = Decision.RECHECK
        if responses:
            self.held = [each for each in self.held if not each.decision]

    def _is_usual(self, summary: ResponseSummary) -> bool:
        return any(map(summary.is_like, self._usual))

    def _is_known_notice(self, summary: ResponseSummary) -> bool:
        return any(map(summary.is_like, self.notices))
