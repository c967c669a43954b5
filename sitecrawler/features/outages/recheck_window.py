"""The errors and redirects around a spell, which were believed before it was known or after it."""

from collections import deque

from sitecrawler.page.summary import ResponseSummary, is_ban

_SECONDS = 15.0
_MOST_REMEMBERED = 200
_RECHECKS = 2
_RECHECKS_WITH_A_LIMITER = 5
_LIFTED_BANS = 3
# A limiter's 403s may have good pages between them, so the third is asked for again.
_SAMPLED_BAN = 3


class RecheckWindow:
    def __init__(self) -> None:
        self._accepted: deque[tuple[str, ResponseSummary, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._rechecked: dict[str, ResponseSummary] = {}  # by URL
        self._outage_responses: deque[ResponseSummary] = deque(maxlen=4)  # of the last spells
        self._until = 0.0
        self._bans = self._lifted_bans = 0

    def accepts(
        self,
        entry_id: str,
        summary: ResponseSummary,
        rechecks: int,
        now: float,
        limits_by_banning: bool,
    ) -> bool:
        """`rechecks` is how often the URL has been asked for again already."""
        may_be_limit = limits_by_banning and is_ban(summary)
        if rechecks >= (_RECHECKS_WITH_A_LIMITER if may_be_limit else _RECHECKS):
            return True
        if self._matches_outage(summary, now) or (may_be_limit and rechecks < _RECHECKS):
            return False
        if is_ban(summary) and not rechecks:
            self._bans += 1
            if self._bans == _SAMPLED_BAN:
                return False
        self._accepted.append((entry_id, summary, now))
        return True

    def record_recheck(self, summary: ResponseSummary) -> None:
        self._rechecked[summary.url] = summary
        if len(self._rechecked) > _MOST_REMEMBERED:
            del self._rechecked[next(iter(self._rechecked))]

    def disproved_by(self, summary: ResponseSummary) -> ResponseSummary | None:
        """The URL's earlier answer, if it was doubted and this one is a page."""
        earlier = self._rechecked.pop(summary.url, None)
        return earlier if summary.is_page and not summary.notice else None

    def bans_come_and_go(self, disproved: ResponseSummary) -> bool:
        """Whether so many URLs were served after a 403 that it is a limiter's answer."""
        self._lifted_bans += is_ban(disproved)
        return is_ban(disproved) and self._lifted_bans >= _LIFTED_BANS

    def ban_is_back(self, summary: ResponseSummary, now: float) -> bool:
        """Whether a probe has met a 403 again, soon after a spell of them."""
        return is_ban(summary) and self._matches_outage(summary, now)

    def close(self) -> None:
        """The page that was probed has gone for good, and the answers were its section's own."""
        self._until = 0.0

    def record_outage(self, summaries: list[ResponseSummary], now: float) -> list[str]:
        """These have proved to be a spell's. Returns the ids of the URLs that gave the same."""
        for summary in summaries:
            if not summary.is_page and not any(map(summary.is_like, self._outage_responses)):
                self._outage_responses.append(summary)
        self._until = now + _SECONDS
        recent = [each for each in self._accepted if each[2] > now - _SECONDS]
        alike = [each for each in recent if self._matches_outage(each[1], now)]
        self._accepted = deque((each for each in recent if each not in alike), _MOST_REMEMBERED)
        for _, summary, _ in alike:
            self.record_recheck(summary)
        return [entry_id for entry_id, *_ in alike]

    def _matches_outage(self, summary: ResponseSummary, now: float) -> bool:
        return now < self._until and any(map(summary.is_like, self._outage_responses))
