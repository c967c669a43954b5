"""One host's circuit breaker. It holds the state, and `host_probes` drives it.

Failures alone never open the breaker, since they may come from one broken section. They only call
for a probe of a known-good page, and the probe decides:

    state       event                 next state
    closed      threshold reached     closed, and a probe is sent
    closed      the probe succeeds    closed, with the threshold doubled (up to 20)
    closed      the probe fails       open, with the first cooldown
    open        the cooldown ends     half-open, and a probe is sent
    half-open   the probe fails       open, with the cooldown doubled (up to 30 s)
    half-open   the probe succeeds    closed, with the threshold back at 5

The threshold counts failures in a row. It doubles after a false alarm, so that a broken section
costs fewer probes. A first cooldown of over 30 s stays as it is.

The breaker also records each outage, from the first failure of the streak to the last probe. A URL
that failed within an outage is not charged for that attempt.
"""

from enum import StrEnum


class State(StrEnum):
    """The state of a circuit breaker."""

    CLOSED = "closed"
    OPEN = "open"
    HALF_OPEN = "half-open"


_FIRST_THRESHOLD = 5
_LAST_THRESHOLD = 20
_LONGEST_COOLDOWN = 30.0
_OUTAGES_KEPT = 20


class Breaker:
    """A host's circuit breaker, with its streak of failures and its recent outages."""

    def __init__(self, cooldown: float) -> None:
        self.state = State.CLOSED
        self.cooldown = self._first_cooldown = cooldown
        self.last_success = 0.0
        self.failing_since: float | None = None
        self.outages: list[list[float]] = []  # [from, to]
        self._failures = 0
        self._threshold = _FIRST_THRESHOLD

    def succeeded(self, sent_at: float) -> None:
        """Count a success. It ends a streak of failures only if it was sent after they began."""
        self.last_success = max(self.last_success, sent_at)
        if self.state is State.CLOSED and sent_at >= (self.failing_since or 0):
            self._failures, self.failing_since = 0, None

    def failed(self, now: float) -> bool:
        """Count a failure, and return whether a probe is due."""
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
        """Return whether a failure at that time fell in an outage, and so costs no attempt."""
        if self.state is not State.CLOSED and failed_at >= self.outages[-1][0]:
            return True
        return any(start <= failed_at <= end for start, end in self.outages)
