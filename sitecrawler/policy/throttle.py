"""Slows down with a site that struggles, and speeds up again."""

_WINDOW = 12
_FIRST_SPACING = 0.05
_LONGEST_SPACING = 5.0


class Throttle:
    def __init__(self, concurrency: int) -> None:
        self._most = concurrency
        self._limit = float(concurrency)
        self._latencies: list[float] = []
        self._usual_latency: float | None = None
        self._last_cut = 0.0
        self.spacing = 0.0

    @property
    def limit(self) -> int:
        return int(self._limit)

    @property
    def slowed(self) -> bool:
        return self.limit < self._most or self.spacing > 0

    def refused(self, sent_at: float, now: float) -> None:
        """A 429. Those that were already on their way count as the same one."""
        if sent_at >= self._last_cut:
            self._cut(now)
            self.spacing = min(max(2 * self.spacing, _FIRST_SPACING), _LONGEST_SPACING)

    def answered(self, latency: float, now: float) -> None:
        self.spacing = self.spacing * 0.9 if self.spacing > _FIRST_SPACING / 10 else 0.0
        self._latencies.append(latency)
        if len(self._latencies) < _WINDOW:
            return
        median = sorted(self._latencies)[_WINDOW // 2]
        self._latencies.clear()
        usual = median if self._usual_latency is None else self._usual_latency
        # The fixed margin keeps our own busy moments from passing for the site's.
        if median > 2 * usual + 0.15:
            self._cut(now)
        else:
            self._limit = min(self._limit + max(1, self._limit / 2), self._most)
        # A site that is slow at any load becomes the usual one in time.
        self._usual_latency = min(median, usual + (median - usual) / 8)

    def _cut(self, now: float) -> None:
        self._limit = max(1.0, self._limit / 2)
        self._last_cut = now
