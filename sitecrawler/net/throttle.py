"""Finds the rate that a site accepts, and slows down for a site that struggles.

The throttle has two controls.

The concurrency limit follows latency. After every 12 responses it is halved if their median is well
above the usual latency, and otherwise grows back towards the configured maximum.

The spacing between requests follows refusals, and is 0 until there are some. It also bounds the
requests in flight, so it suits a limit on the rate as well as one on connections.

- Slowing down. A refusal doubles the spacing, or adds a quarter if the pace was nearly right.
  Refusals of requests that were sent before the last cut do not count again.
- Speeding up. Every 8 successes the spacing shrinks, to just above the one last refused. It goes
  below that only after a streak of `_patience` successes, and each such trial that is refused
  doubles the patience. A spacing under 5 ms is dropped.
- Starting over. If the site refuses single requests at half a rate that it has served, going slower
  is futile. The throttle then returns to a faster pace.

A 429 is always taken for rate limiting. A 503 or a connection error may just be a broken page, so
it takes 3 among the last 10 results to begin, and the spacing stops doubling at 0.1 s until a retry
has been served. If a probe succeeds before that, or slowing down proves futile, such errors are
ignored until a retry is served or a probe fails.

A rate limiter may guard one section only. While all recent refusals are from one section, successes
in other sections count only once there are more than 10 in a row.
"""

import math
from collections import deque

_WINDOW = 12
_FIRST_SPACING = 0.025
_LEAST_SPACING = 0.005
_LONGEST_SPACING = 5.0
# Until a refused URL has been served, the refusals may be those of broken pages.
_LONGEST_UNPROVEN = 0.1
_RECENT = 10
_REFUSALS_TO_ENGAGE = 3
# Successes before a faster pace is tried. Each failed trial doubles the number.
_FIRST_PATIENCE = 8
_LAST_PATIENCE = 128
_RESPONSES_FOR_PROOF = 4
_MARGIN = 1.25


class Throttle:
    """One site's adaptive concurrency limit and spacing between requests."""

    def __init__(self, concurrency: int) -> None:
        self._most = concurrency
        self._limit = float(concurrency)
        self._latencies: list[float] = []
        self._usual_latency: float | None = None
        self._duration = 0.0  # the moving average of a request's time in flight
        self._last_cut = 0.0
        self.spacing = 0.0
        self._too_fast = 0.0  # the spacing that was last refused
        self._speedups = 0  # trials of a faster pace since then
        self._patience = _FIRST_PATIENCE
        self._streak = 0  # successes since the last slowdown
        self._served_elsewhere = 0  # successes in a row from sections that have not refused
        self._recent: deque[bool] = deque(maxlen=_RECENT)  # True for a refusal
        self._refusing: deque[str] = deque(maxlen=_RECENT)  # the sections of the last refusals
        # The shortest interval at which the site has served us between two refusals.
        self._proven = math.inf
        self._counting_since = math.inf
        self._counted = 0
        self._has_served_a_retry = False
        self._ignores_unavailable = False

    @property
    def limit(self) -> int:
        needed = math.ceil(self._duration / self.spacing) if self.spacing else self._most
        return max(1, min(int(self._limit), needed))

    @property
    def slowed(self) -> bool:
        return self.limit < self._most or self.spacing > 0

    @property
    def blames_load(self) -> bool:
        """Whether refusals have come and gone with the pace, and so are no URL's fault."""
        return self._has_served_a_retry and self.spacing > 0

    def refused(self, sent_at: float, now: float, section: str = "") -> None:
        """Slow down for a 429. Requests that were already in flight count as the same one."""
        self._refusing.append(section)
        if sent_at < self._last_cut:
            return
        if self._is_futile(sent_at):
            self._start_over(self._proven / 2)
        else:
            self._slow_down(_LONGEST_SPACING)
        self._last_cut = now

    def banned(self, sent_at: float, now: float, section: str = "") -> bool:
        """Treat a 403 as a 429. Return False if even the slowest pace does not avoid it."""
        if self.spacing >= _LONGEST_SPACING and sent_at >= self._last_cut:
            self._start_over(0.0)
            return False
        self.refused(sent_at, now, section)
        return True

    def unavailable(self, sent_at: float, now: float, section: str = "") -> None:
        """Count a 503, a reset or a refused connection, which may or may not be rate limiting."""
        self._refusing.append(section)
        self._recent.append(True)
        is_stray = not self.spacing and sum(self._recent) < _REFUSALS_TO_ENGAGE
        if self._ignores_unavailable or is_stray or sent_at < self._last_cut:
            return
        if self._is_futile(sent_at):
            self._ignores_unavailable = True
            self._start_over(0.0)
        else:
            self._slow_down(_LONGEST_SPACING if self._has_served_a_retry else _LONGEST_UNPROVEN)
        self._last_cut = now

    def served(
        self,
        latency: float,
        now: float,
        reading: float = 0.0,
        was_refused: bool = False,
        section: str = "",
    ) -> None:
        """Count a success. `latency` is the time to the head, and `reading` that of the body."""
        # A limiter may guard one section, and then the others say nothing of it.
        is_guarded = section in self._refusing or len(set(self._refusing)) != 1
        self._recent += [False] * is_guarded
        took = latency + reading
        self._duration += (took - self._duration) / 4 if self._duration else took
        self._counted += is_guarded and now - took >= self._counting_since
        if was_refused and not self._has_served_a_retry:
            self._has_served_a_retry, self._ignores_unavailable = True, False
        self._served_elsewhere = 0 if is_guarded else self._served_elsewhere + 1
        if self.spacing and (is_guarded or self._served_elsewhere > _RECENT):
            self._speed_up()
        self._watch_latency(latency)

    def probed(self, was_served: bool) -> None:
        """Take the first probe's result, which tells whether recent failures were the URLs' own."""
        if not was_served:
            self._ignores_unavailable, self._proven = False, math.inf
        elif not self._has_served_a_retry and self.spacing <= _LONGEST_UNPROVEN:
            self._ignores_unavailable = True
            self._start_over(0.0)

    def _is_futile(self, sent_at: float) -> bool:
        """Update the proven pace, and return whether we are refused even at half of it."""
        if self._counted >= _RESPONSES_FOR_PROOF:
            self._proven = min(self._proven, (sent_at - self._counting_since) / self._counted)
        if self.spacing and (
            self._counted >= _RESPONSES_FOR_PROOF or sent_at < self._counting_since
        ):
            self._counting_since, self._counted = sent_at, 0
        return self.limit == 1 and self.spacing >= 2 * self._proven

    def _start_over(self, spacing: float) -> None:
        self.spacing, self._too_fast, self._patience = spacing, 0.0, _FIRST_PATIENCE
        self._proven = self._counting_since = math.inf
        self._counted = self._streak = self._speedups = 0

    def _slow_down(self, longest: float) -> None:
        if self._speedups:
            self._patience = min(2 * self._patience, _LAST_PATIENCE)
        is_near = self._speedups or self._streak >= _RESPONSES_FOR_PROOF
        slower = min(self.spacing * (_MARGIN if is_near else 2), longest)
        first = 0 if self.spacing else 2 * self._duration / self.limit
        self._too_fast, self._streak, self._speedups = self.spacing, 0, 0
        self.spacing = min(max(slower, self.spacing, first, _FIRST_SPACING), _LONGEST_SPACING)

    def _speed_up(self) -> None:
        """Speed up quickly to just short of the refused pace, and past it only after a while."""
        self._streak += 1
        if self._streak % _FIRST_PATIENCE:
            return
        if self.spacing > _MARGIN * self._too_fast > 0:
            self.spacing = max(0.8 * self.spacing, _MARGIN * self._too_fast)
        elif self._streak >= self._patience:
            # A limiter may allow a burst, so it takes several trials to believe that it has gone.
            self._speedups += 1
            self.spacing *= max(1 - self._speedups / 20, 0.5)
        if self.spacing < _LEAST_SPACING:
            self._start_over(0.0)

    def _watch_latency(self, latency: float) -> None:
        self._latencies.append(latency)
        if len(self._latencies) < _WINDOW:
            return
        median = sorted(self._latencies)[_WINDOW // 2]
        self._latencies.clear()
        usual = median if self._usual_latency is None else self._usual_latency
        # The fixed margin keeps our own busy moments from passing for the site's.
        if median > 2 * usual + 0.15:
            self._limit = max(1.0, self._limit / 2)
        else:
            self._limit = min(self._limit + max(1, self._limit / 2), self._most)
        # If the site is slow at any load, that latency in time becomes the usual one.
        self._usual_latency = min(median, usual + (median - usual) / 8)
