"""Rechecks the errors and redirects that come just before or just after a soft outage.

An outage's edges are blurred: a good page from a cache or from a second server may get one of its
errors accepted. Unlike a row, an error or a redirect can be taken back. So:

1. `accepts` remembers each one that it lets through.
2. When a probe finds an outage, `record_outage` returns the URLs that gave a matching response in
   the last `_SECONDS`, to be requeued, and opens the window for as long again.
3. While the window is open, `accepts` refuses a matching response until its URL has been rechecked
   `_RECHECKS` times.
4. If a rechecked URL gives a page, `disproved_by` returns its earlier response. The detector
   records that as an outage's too, which opens the window again.

A rate limiter that responds with 403 looks like many short outages. Once 403s are seen to come and
go, the detector marks the host as `limits_by_banning`, and each 403 is rechecked even outside the
window.
"""

from collections import deque

from sitecrawler.page.summary import ResponseSummary, is_ban

_SECONDS = 15.0
_MOST_REMEMBERED = 200
_RECHECKS = 2
_RECHECKS_WITH_A_LIMITER = 5
_LIFTED_BANS = 3
# A limiter's 403s may have good pages between them, so the third is rechecked as a sample.
_SAMPLED_BAN = 3


class RecheckWindow:
    """One host's recently accepted errors and redirects, and those of its last outages."""

    def __init__(self) -> None:
        self._accepted: deque[tuple[str, ResponseSummary, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._rechecked: dict[str, ResponseSummary] = {}  # by URL
        self._outage_responses: deque[ResponseSummary] = deque(maxlen=4)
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
        """Return whether to accept a response whose URL has been rechecked `rechecks` times."""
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
        """Return the URL's earlier response, if it was rechecked and this one is a real page."""
        earlier = self._rechecked.pop(summary.url, None)
        return earlier if summary.is_page and not summary.notice else None

    def bans_come_and_go(self, disproved: ResponseSummary) -> bool:
        """Count a disproved 403, and return whether there are enough to show a rate limiter."""
        self._lifted_bans += is_ban(disproved)
        return is_ban(disproved) and self._lifted_bans >= _LIFTED_BANS

    def ban_is_back(self, summary: ResponseSummary, now: float) -> bool:
        """Return whether a probe has met a 403 again, soon after an outage of 403s."""
        return is_ban(summary) and self._matches_outage(summary, now)

    def close(self) -> None:
        """Close the window, because the supposed outage was only a section that has gone."""
        self._until = 0.0

    def record_outage(self, summaries: list[ResponseSummary], now: float) -> list[str]:
        """Open the window for these responses, and return the ids of the URLs to requeue."""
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
