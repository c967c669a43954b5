"""One host's circuit breaker.

Failures alone never open it, since they may be one section's own. They call for a probe of a
URL that has worked, and only a failed probe opens it.
"""

from enum import StrEnum


class State(StrEnum):
    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"


_FIRST_THRESHOLD = 5
_LAST_THRESHOLD = 20
_LONGEST_COOLDOWN = 30.0
_OUTAGES_KEPT = 20


class Breaker:
    def __init__(self, cooldown: float) -> None:
        self.state = State.CLOSED
        self.cooldown = self._first_cooldown = cooldown
        self.last_success = 0.0
        self.failing_since: float | None = None
        self.outages: list[list[float]] = []  # [from, to]
        self._failures = 0
        self._threshold = _FIRST_THRESHOLD

    def succeeded(self, sent_at: float) -> None:
        """An answer to a request from before the failures says nothing about them."""
        self.last_success = max(self.last_success, sent_at)
        if self.state is State.CLOSED and sent_at >= (self.failing_since or 0):
            self._failures, self.failing_since = 0, None

    def failed(self, now: float) -> bool:
        """Count a failure, and say whether a probe is due."""
        self.failing_since = self.failing_since or now
        self._failures += 1
        return self._failures >= self._threshold

    def probe_failed(self, now: float) -> None:
        if self.state is State.CLOSED:
            self.failing_since = self.failing_since or now
            self.cooldown = self._first_cooldown
            self.outages = [*self.outages[-_OUTAGES_KEPT:], [self.failing_since, now]]
        else:
            self.cooldown = min(2 * self.cooldown, max(_LONGEST_COOLDOWN, self._first_cooldown))
        self.outages[-1][1] = now
        self.state = State.OPEN

    def cooled(self) -> None:
        self.state = State.HALF_OPEN

    def probe_succeeded(self, now: float) -> None:
        if self.state is State.CLOSED:
            self._threshold = min(2 * self._threshold, _LAST_THRESHOLD)
        else:
            self._threshold = _FIRST_THRESHOLD
            self.outages[-1][1] = now
        self.state = State.CLOSED
        self.succeeded(now)

    def excuses(self, failed_at: float) -> bool:
        """Whether a failure at that time was the host's, and so cost its URL no attempt."""
        if self.state is not State.CLOSED and failed_at >= self.outages[-1][0]:
            return True
        return any(start <= failed_at <= end for start, end in self.outages)
