"""A Redis that cannot serve just now is waited for."""

import socket
from contextlib import contextmanager

import pytest

from fixtures.commands import checked
from fixtures.marks import exhaustive
from fixtures.pages import tree
from fixtures.services import Redis, free_port
from fixtures.waiting import wait_until
from sitecrawler.ledger.redis.clients import is_transient


@contextmanager
def busy(redis):
    redis.client.config_set("lua-time-limit", 10)
    with socket.create_connection(("127.0.0.1", redis.port)) as other:
        other.sendall(b'EVAL "while true do end" 0\r\n')
        wait_until(lambda: _is_busy(redis))
        yield
        redis.client.script_kill()


def _is_busy(redis):
    with socket.create_connection(("127.0.0.1", redis.port)) as probe:
        probe.sendall(b"PING\r\n")
        return probe.recv(5) == b"-BUSY"


@contextmanager
def replica(redis):
    """Its master never answers, so it keeps its data."""
    redis.client.replicaof("127.0.0.1", free_port())
    yield
    redis.client.replicaof("NO", "ONE")


@contextmanager
def stale_replica(redis):
    redis.client.config_set("replica-serve-stale-data", "no")
    with replica(redis):
        yield


@contextmanager
def short_of_replicas(redis):
    redis.client.config_set("min-replicas-to-write", 1)
    yield
    redis.client.config_set("min-replicas-to-write", 0)


@pytest.fixture
def redis(crawl):
    with Redis(crawl.folder / "redis") as server:
        crawl.redis_url = server.url
        yield server


def wait_for_log(crawl, process, text):
    log = crawl.folder / "log"
    wait_until(lambda: process.poll() is not None or (log.exists() and text in log.read_text()))


@pytest.mark.parametrize("state", [busy, replica, short_of_replicas, *exhaustive([stale_replica])])
def test_a_worker_waits_at_its_start_and_in_mid_crawl(serve, crawl, redis, state):
    server = serve(tree(30), stall_after=10)
    with state(redis):
        worker = crawl.start(server.url, LOG_FILE="log")
        wait_for_log(crawl, worker, "Waiting for Redis")
    wait_until(lambda: len(server.hits) > 10 or worker.poll() is not None)
    with state(redis):
        server.stall_after = None
        wait_for_log(crawl, worker, "Lost Redis")
    checked(worker.result())
    assert len(crawl.table("pages")) == 30


def test_a_redis_that_stays_busy_is_named(serve, crawl, redis):
    with busy(redis):
        log = crawl.run(serve(tree(1)).url, SITECRAWLER_REDIS_TIMEOUT=0.3, code=3).log
    assert "BUSY" in log and "SITECRAWLER_REDIS_TIMEOUT" in log


@pytest.mark.parametrize("renamed", [["INFO"], ["INFO", "CLUSTER", "CONFIG", "CLIENT", "KEYS"]])
def test_commands_that_are_renamed_away_are_not_needed(serve, crawl, renamed):
    options = [word for name in renamed for word in ("--rename-command", name, "")]
    with Redis(crawl.folder / "redis", *options) as redis:
        crawl.redis_url = redis.url
        crawl.run(serve(tree(3)).url)
        assert len(crawl.table("pages")) == 3


def test_the_errors_that_redis_6_2_wraps_are_known():
    wrapped = "Error running script (call to f_1a): @user_script:17: @user_script: 17: -{} text"
    codes = ("READONLY", "NOREPLICAS", "OOM")
    assert [is_transient(Exception(wrapped.format(code))) for code in codes] == [True, True, False]
