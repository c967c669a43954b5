import random
import socket

import pytest
from scrapy.exceptions import DownloadFailedError

from sitecrawler.net.breaker import Breaker, State
from sitecrawler.net.failures import classify
from sitecrawler.net.retry import Backoff, retry_after
from sitecrawler.net.throttle import Throttle


def test_backoff_doubles_within_its_jitter():
    backoff = Backoff(attempts=5, delay=0.2, factor=2, jitter=0.5)
    assert [backoff.wait(n, 0.5) for n in (1, 2, 3, 4)] == [0.2, 0.4, 0.8, 1.6]
    assert (backoff.wait(1, 0), backoff.wait(1, 1)) == pytest.approx((0.1, 0.3))


@pytest.mark.parametrize(
    ("value", "seconds"),
    [
        (" 7 ", 7),
        ("Fri, 25 Dec 2026 10:00:30 GMT", 30),
        ("Fri, 25 Dec 2026 09:00:00 GMT", 0),
        ("-1", None),
        ("soon", None),
        ("²", None),
    ],
)
def test_retry_after_goes_by_the_servers_clock(value, seconds):
    assert retry_after(value, "Fri, 25 Dec 2026 10:00:00 GMT", now=0) == seconds


@pytest.mark.parametrize(
    ("code", "has_responded", "transient"),
    [
        (socket.EAI_AGAIN, False, True),
        (socket.EAI_NONAME, False, False),
        (socket.EAI_NONAME, True, True),
    ],
)
def test_only_temporary_dns_failures_are_retried(code, has_responded, transient):
    error = DownloadFailedError()
    error.__cause__ = socket.gaierror(code, "no address")
    failure = classify(error, has_responded)
    assert (failure.reason, failure.transient) == ("dns_error", transient)


def test_only_a_failed_probe_opens_the_breaker_and_excuses_attempts():
    breaker = Breaker(cooldown=1)
    assert [breaker.failed(now) for now in range(1, 6)] == [False] * 4 + [True]
    breaker.probe_succeeded(6)
    assert breaker.state is State.CLOSED and not breaker.excuses(3)
    breaker.failed(10)
    cooldowns = []
    for now in range(11, 18):
        breaker.probe_failed(now)
        cooldowns.append(breaker.cooldown)
        breaker.cooled()
    assert cooldowns == [1, 2, 4, 8, 16, 30, 30]
    breaker.probe_succeeded(20)
    assert [breaker.excuses(at) for at in (3, 10, 19, 21)] == [False, True, True, False]


def test_the_throttle_stays_in_bounds_and_always_recovers():
    rng = random.Random(1)
    for _ in range(50):
        throttle = Throttle(8)
        for now in range(200):
            if rng.random() < 0.2:
                throttle.refused(now, now)
            else:
                throttle.served(rng.choice([0.01, 3]), now)
            assert 1 <= throttle.limit <= 8 and throttle.spacing <= 5
        for now in range(200, 600):
            throttle.served(2, now)
        assert not throttle.slowed
