"""What a retry is decided on: the failure, the backoff and Retry-After."""

from dataclasses import dataclass
from datetime import UTC
from email.utils import parsedate_to_datetime

from sitecrawler.ledger.reasons import Reason

_LONGEST_WAIT = 3600.0


@dataclass(frozen=True)
class Failure:
    """What went wrong with one attempt, and whether it may go away."""

    reason: Reason
    detail: str
    transient: bool
    status: int | None = None
    is_last: bool = False  # another attempt in this run would not help

    @property
    def may_be_limiter(self) -> bool:
        is_cut = self.reason in (Reason.CONNECTION_ERROR, Reason.PROXY_ERROR)
        return self.status in (403, 429, 503) or is_cut

    @property
    def is_retryable(self) -> bool:
        return self.transient and not self.is_last


@dataclass(frozen=True)
class Backoff:
    """An exponential backoff with jitter, and the most attempts that a URL gets."""

    attempts: int
    delay: float
    factor: float
    jitter: float

    def wait(self, failures: int, chance: float) -> float:
        """Return the seconds to wait after so many failures. `chance` is uniform in 0 to 1."""
        spread = max(0.0, 1 + self.jitter * (2 * chance - 1))
        return min(self.delay * self.factor ** min(failures - 1, 40) * spread, _LONGEST_WAIT)


def retry_after(value: str, server_date: str, now: float) -> float | None:
    """Return the seconds that Retry-After asks for. A date is measured on the server's clock."""
    value = value.strip()
    if value.isascii() and value.replace(".", "", 1).isdigit():
        return float(value)
    until = _timestamp(value)
    return None if until is None else max(0.0, until - (_timestamp(server_date) or now))


def _timestamp(text: str) -> float | None:
    try:
        moment = parsedate_to_datetime(text)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (ValueError, OverflowError):
        return None
