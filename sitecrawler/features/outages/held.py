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
_FIRST_RUN = 5
_LONGEST_RUN = 100
_RUN_WHEN_IDLE = 3
# Pages that pay for the probe of a lone suspect, doubled likewise.
_FIRST_PRICE = 10
_HIGHEST_PRICE = 320
MOST_NOTICE_LINKS = 3
_PAGES_FOR_A_MENU = 5
_SLOW_RUN_SECONDS = 1.0
_PAGE_SECONDS = 2.0
_SUSPECT_SECONDS = 10.0


class Ruling(Enum):
    STANDS = auto()
    DOUBTFUL = auto()  # the host is up, but may not have been: it is asked for once more
    VOID = auto()  # it was the spell's answer, and not the URL's
    LASTING = auto()  # a notice that many URLs go on giving while the host is up


@dataclass(eq=False)
class HeldResponse:
    look: ResponseSummary
    sent_at: float
    answered_at: float
    size: int = 0
    is_suspect: bool = False
    is_odd: bool = False  # it has the marks of a notice, so that a witness is not enough
    is_later_hop: bool = False
    insists: bool = False  # on a probe, if no witness comes
    ruling: Ruling | None = None


class HeldResponses:
    def __init__(self) -> None:
        self.landmarks = KnownGoodPages()
        self.held: list[HeldResponse] = []
        self.notices: deque[ResponseSummary] = deque(maxlen=4)  # what it answered in past spells
        self._recent: deque[ResponseSummary] = deque(maxlen=4)
        self._usual: deque[ResponseSummary] = deque(
            maxlen=8
        )  # what it answers to many URLs while it is up
        self._noticed: deque[ResponseSummary] = deque(maxlen=16)
        self._last_good: HeldResponse | None = None
        self._menu: frozenset[str] = frozenset()
        self._with_menu = 0
        self.good_pages = 0
        self._run = 0
        self._longest_run = float(_FIRST_RUN)
        self._price = self._affordable_at = _FIRST_PRICE

    @property
    def suspects(self) -> list[HeldResponse]:
        return [case for case in self.held if case.is_suspect]

    @property
    def is_first_alarm(self) -> bool:
        return self._longest_run <= _FIRST_RUN

    def is_stand_in(self, page: ResponseSummary) -> bool:
        """Whether it is what the last URLs were given too."""
        twins = sum(other.url != page.url and page.is_same(other) for other in self._recent)
        return twins >= (1 if page.is_bare else 2)

    def hear(self, case: HeldResponse, may_be_landmark: bool) -> None:
        """Hold an answer, and rule on those for which it is a witness."""
        self._examine(case)
        self.held.append(case)
        look = case.look
        if case.is_suspect:
            self._run += 1
        elif look.is_page:
            self._saw_good_page(case, may_be_landmark)
        if not case.is_suspect and look.needs_no_witness:
            self.rule([case], Ruling.STANDS)

    def calls_for_probe(self, now: float, is_idle: bool, pages: int, spacing: float) -> bool:
        """`is_idle` if no witness is on its way. What is not worth a probe is ruled on."""
        if not self.held:
            return False
        suspects, age = self.suspects, now - self.held[0].answered_at
        if suspects and self._run >= self._longest_run:
            return True
        if len(suspects) > 1 < self._run and self.is_first_alarm and age > _SLOW_RUN_SECONDS:
            return True
        if not is_idle and age < (_SUSPECT_SECONDS if suspects else _PAGE_SECONDS) + 2 * spacing:
            return False
        is_affordable = max(pages, self.good_pages) >= self._affordable_at
        is_run = self._run >= _RUN_WHEN_IDLE and self.is_first_alarm
        if any(is_affordable or is_run or case.insists or case.is_odd for case in suspects):
            return True
        self._clear(self.held)
        return False

    def was_up(self, at: float, pages: int) -> None:
        """A probe that was sent at that time found a landmark as it was."""
        cleared = [case for case in self.held if case.answered_at <= at]
        for case in cleared:
            case.is_odd &= bool(case.look.notice) or not any(map(case.look.is_like, self._usual))
            if case.is_suspect and case.look.is_page and not case.is_odd:
                self.mark_usual(case.look)
        self._clear(cleared)
        self._run = 0
        self._longest_run = min(2 * self._longest_run, _LONGEST_RUN)
        self._price = min(2 * self._price, _HIGHEST_PRICE)
        self._affordable_at = max(pages, self.good_pages) + self._price

    def was_down(self) -> None:
        for case in self.suspects:
            if case.look.is_page and case.is_odd and not self._is_known_notice(case.look):
                self.notices.append(case.look)
        self.rule([c for c in self.held if c.is_suspect or not c.look.is_page], Ruling.VOID)
        self._run, self._longest_run = 0, _FIRST_RUN
        self._price, self._affordable_at = _FIRST_PRICE, 0

    def is_widespread(self, look: ResponseSummary) -> bool:
        """Whether it is a notice that another URL has given too, and so no page of its own."""
        others = (each for each in self._noticed if each.url != look.url)
        return bool(look.notice) and any(map(look.is_like, others))

    def mark_usual(self, look: ResponseSummary) -> None:
        if not any(map(look.is_like, self._usual)):
            self._usual.append(look)

    def rule(self, cases: list[HeldResponse], ruling: Ruling) -> None:
        for case in cases:
            case.ruling = ruling
        self.held = [case for case in self.held if not case.ruling]

    def _examine(self, case: HeldResponse) -> None:
        look = case.look
        twins = [other for other in self._recent if other.url != look.url and look.is_like(other)]
        if twins or look.notice:
            # A notice leads nowhere new, though it may have a link or two of its own.
            own_links = look.own_links(self._recent)
            look.notice = look.notice if own_links <= MOST_NOTICE_LINKS else None
            twins = twins if look.notice or not own_links else []
        self._recent.append(look)
        if look.notice in (Notice.DOWNTIME, Notice.CHALLENGE):
            self._noticed.append(look)
        if not look.is_page:
            is_fresh_detour = look.form is Form.DETOUR and not case.is_later_hop
            case.is_suspect |= look.form is Form.REFUSAL or is_fresh_detour or bool(twins)
        else:
            is_usual = any(map(look.is_like, self._usual))
            is_bare = self._with_menu >= _PAGES_FOR_A_MENU and self._menu.isdisjoint(look.links)
            is_bare &= look.form is Form.SHORT_PAGE
            case.is_odd = not is_usual and bool(look.notice or (is_bare and twins))
            case.is_odd |= self._is_known_notice(look)
            case.is_suspect |= any(map(look.is_same, twins)) or case.is_odd
            case.is_suspect |= not is_usual and bool(twins or is_bare)
            if is_bare and not twins and not look.notice and self._run >= _RUN_WHEN_IDLE:
                self._with_menu = 0  # a part of the site that has no menu
        if case.is_suspect and twins:
            for other in self.held:
                if not (other.is_suspect and other.is_odd >= case.is_odd) and look.is_like(
                    other.look
                ):
                    other.is_suspect, other.is_odd = True, case.is_odd

    def _saw_good_page(self, case: HeldResponse, may_be_landmark: bool) -> None:
        self._clear([other for other in self.held[:-1] if other.answered_at <= case.sent_at])
        self._run, self.good_pages = 0, self.good_pages + 1
        self._longest_run = max(self._longest_run - 0.1, _FIRST_RUN)
        if menu := self._menu & case.look.links:
            self._menu, self._with_menu = menu, self._with_menu + 1
        else:
            self._menu, self._with_menu = case.look.links, 1
        # One page late, since the first answer of a spell may pass for a good page.
        if self._last_good and not self._last_good.is_suspect:
            self.landmarks.add(self._last_good.look)
        self._last_good = case if may_be_landmark else None

    def _clear(self, cases: list[HeldResponse]) -> None:
        for case in cases:
            if not case.is_odd:
                case.ruling = Ruling.STANDS
            else:
                case.ruling = Ruling.VOID if self._is_known_notice(case.look) else Ruling.DOUBTFUL
        if cases:
            self.held = [case for case in self.held if not case.ruling]

    def _is_known_notice(self, look: ResponseSummary) -> bool:
        return any(map(look.is_like, self.notices))
