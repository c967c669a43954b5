"""Which of one host's answers to believe, and when to ask whether it is in a bad spell.

A row cannot be taken out of a feed, so an answer that might be a spell's is held until there is
a witness: a good page that was asked for after it came. A healthy site supplies those by itself.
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
# Pages that pay for the probe of a lone suspect, doubled likewise.
_FIRST_INTERVAL = 10
_LONGEST_INTERVAL = 320
MOST_NOTICE_LINKS = 3
_PAGES_FOR_A_MENU = 5
_SLOW_STREAK_SECONDS = 1.0
_PAGE_SECONDS = 2.0
_SUSPECT_SECONDS = 10.0


class Decision(Enum):
    ACCEPT = auto()
    RECHECK = auto()  # the host is up, but may not have been: it is asked for once more
    DISCARD = auto()  # it was the spell's answer, and not the URL's
    FAIL = auto()  # a notice that many URLs go on giving while the host is up


@dataclass(eq=False)
class HeldResponse:
    summary: ResponseSummary
    sent_at: float
    received_at: float
    size: int = 0
    is_suspect: bool = False
    is_notice_like: bool = False  # it has the marks of a notice, so that a witness is not enough
    is_later_hop: bool = False
    needs_probe: bool = False  # on a probe, if no witness comes
    decision: Decision | None = None


class HostHistory:
    def __init__(self) -> None:
        self.known_good = KnownGoodPages()
        self.held: list[HeldResponse] = []
        self.notices: deque[ResponseSummary] = deque(maxlen=4)  # what it answered in past spells
        self._recent: deque[ResponseSummary] = deque(maxlen=4)
        self._usual: deque[ResponseSummary] = deque(
            maxlen=8
        )  # what it answers to many URLs while it is up
        self._recent_notices: deque[ResponseSummary] = deque(maxlen=16)
        self._last_good: HeldResponse | None = None
        self._menu: frozenset[str] = frozenset()
        self._with_menu = 0
        self.good_pages = 0
        self._streak = 0
        self._threshold = float(_FIRST_THRESHOLD)
        self._probe_interval = self._probe_allowed_at = _FIRST_INTERVAL

    @property
    def suspects(self) -> list[HeldResponse]:
        return [response for response in self.held if response.is_suspect]

    @property
    def is_first_alarm(self) -> bool:
        return self._threshold <= _FIRST_THRESHOLD

    def is_placeholder(self, page: ResponseSummary) -> bool:
        """Whether it is what the last URLs were given too."""
        similar = sum(other.url != page.url and page.is_same(other) for other in self._recent)
        return similar >= (1 if page.is_bare else 2)

    def add(self, response: HeldResponse, may_be_known_good: bool) -> None:
        """Hold an answer, and rule on those for which it is a witness."""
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
        """`is_idle` if no witness is on its way. What is not worth a probe is ruled on."""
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
        if any(
            is_allowed or is_streak or response.needs_probe or response.is_notice_like
            for response in suspects
        ):
            return True
        self._release(self.held)
        return False

    def was_up(self, at: float, pages: int) -> None:
        """A probe that was sent at that time found a landmark as it was."""
        released = [response for response in self.held if response.received_at <= at]
        for response in released:
            response.is_notice_like &= bool(response.summary.notice) or not any(
                map(response.summary.is_like, self._usual)
            )
            if response.is_suspect and response.summary.is_page and not response.is_notice_like:
                self.mark_usual(response.summary)
        self._release(released)
        self._streak = 0
        self._threshold = min(2 * self._threshold, _HIGHEST_THRESHOLD)
        self._probe_interval = min(2 * self._probe_interval, _LONGEST_INTERVAL)
        self._probe_allowed_at = max(pages, self.good_pages) + self._probe_interval

    def was_down(self) -> None:
        for response in self.suspects:
            if (
                response.summary.is_page
                and response.is_notice_like
                and not self._is_known_notice(response.summary)
            ):
                self.notices.append(response.summary)
        self.decide(
            [c for c in self.held if c.is_suspect or not c.summary.is_page], Decision.DISCARD
        )
        self._streak, self._threshold = 0, _FIRST_THRESHOLD
        self._probe_interval, self._probe_allowed_at = _FIRST_INTERVAL, 0

    def is_widespread(self, summary: ResponseSummary) -> bool:
        """Whether it is a notice that another URL has given too, and so no page of its own."""
        others = (each for each in self._recent_notices if each.url != summary.url)
        return bool(summary.notice) and any(map(summary.is_like, others))

    def mark_usual(self, summary: ResponseSummary) -> None:
        if not any(map(summary.is_like, self._usual)):
            self._usual.append(summary)

    def decide(self, responses: list[HeldResponse], decision: Decision) -> None:
        for response in responses:
            response.decision = decision
        self.held = [response for response in self.held if not response.decision]

    def _classify(self, response: HeldResponse) -> None:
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
            is_usual = any(map(summary.is_like, self._usual))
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
                if not (
                    other.is_suspect and other.is_notice_like >= response.is_notice_like
                ) and summary.is_like(other.summary):
                    other.is_suspect, other.is_notice_like = True, response.is_notice_like

    def _saw_good_page(self, response: HeldResponse, may_be_known_good: bool) -> None:
        self._release([other for other in self.held[:-1] if other.received_at <= response.sent_at])
        self._streak, self.good_pages = 0, self.good_pages + 1
        self._threshold = max(self._threshold - 0.1, _FIRST_THRESHOLD)
        if menu := self._menu & response.summary.links:
            self._menu, self._with_menu = menu, self._with_menu + 1
        else:
            self._menu, self._with_menu = response.summary.links, 1
        # One page late, since the first answer of a spell may pass for a good page.
        if self._last_good and not self._last_good.is_suspect:
            self.known_good.add(self._last_good.summary)
        self._last_good = response if may_be_known_good else None

    def _release(self, responses: list[HeldResponse]) -> None:
        for response in responses:
            if not response.is_notice_like:
                response.decision = Decision.ACCEPT
            else:
                response.decision = (
                    Decision.DISCARD
                    if self._is_known_notice(response.summary)
                    else Decision.RECHECK
                )
        if responses:
            self.held = [response for response in self.held if not response.decision]

    def _is_known_notice(self, summary: ResponseSummary) -> bool:
        return any(map(summary.is_like, self.notices))
