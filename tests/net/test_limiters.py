import random
import time

import pytest

from fixtures.limiters import limited_nginx
from fixtures.marks import exhaustive
from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.simulation import Simulation


class Bucket:
    """A site behind a token bucket."""

    def __init__(self, site, rate, burst, status):
        self._site, self._rate, self._burst, self._status = site, rate, burst, status
        self._tokens, self._at, self.refusals = burst, 0, 0

    def __call__(self, hit):
        self._tokens = min(self._burst, self._tokens + (time.time() - self._at) * self._rate)
        self._at = time.time()
        if self._tokens < 1:
            self.refusals += 1
            return Reply("Slow down", self._status)
        self._tokens -= 1
        return self._site(hit)


def seconds_of(simulation):
    return simulation.hits[-1].at - simulation.hits[0].at


@pytest.mark.process
@pytest.mark.parametrize("limiter", ["limit_conn", *exhaustive(["limit_req"])])
def test_every_page_arrives_through_nginx(crawl, tmp_path, limiter):
    with limited_nginx(tmp_path, limiter) as nginx:
        crawl.run(nginx.url)
        assert len(crawl.feed()) == 400
        assert 0 < nginx.statuses()["503"] < 60


@pytest.mark.parametrize(
    ("status", "rate", "burst", "order"),
    [
        *[(429, 1, 1, 0), (503, 10, 1, 2), (429, 10, 20, 1), (503, 50, 5, 4)],
        *exhaustive([(503, 1, 1, 0), (429, 10, 1, 2), (503, 10, 20, 1), (429, 50, 5, 4)]),
    ],
)
def test_the_pace_of_a_limiter_is_found_and_kept(status, rate, burst, order):
    bucket = Bucket(tree(400), rate, burst, status)
    simulation = Simulation(bucket, order)
    assert len(simulation.crawl()) == 400
    assert bucket.refusals < 60 and seconds_of(simulation) < 5 + 2 * 400 / rate


@pytest.mark.parametrize(("burst", "order"), [(5, 0), *exhaustive([(5, 1)]), (2, 1)])
def test_a_limiter_that_answers_403_loses_nothing(burst, order):
    bucket = Bucket(tree(400), 10, burst, 403)
    assert len(Simulation(bucket, order).crawl()) == 400 and bucket.refusals < 150


@pytest.mark.parametrize("order", [0, *exhaustive([1, 2])])
def test_a_forbidden_section_after_a_short_ban_is_no_limiter(order):
    def site(hit):
        if 30 <= len(simulation.hits) < 40 or hit.path.startswith("/old/"):
            return Reply("No", 403)
        if hit.path == "/p/99":
            return page("Page 99", "/", *(f"/old/{n}" for n in range(300)))
        return tree(200)(hit)

    simulation = Simulation(site, order)
    assert len(simulation.crawl(SITECRAWLER_TRAPS_ENABLED=False)) == 200
    assert seconds_of(simulation) < 120


@pytest.mark.parametrize("order", [0, *exhaustive([1, 2])])
def test_a_limiter_on_one_section_is_not_hidden_by_the_rest(order):
    bucket = Bucket(lambda hit: page(hit.path, "/"), 5, 1, 503)

    def site(hit):
        if hit.path == "/":
            return page("Home", *(f"/{part}/{n}" for n in range(200) for part in ("a", "b")))
        if hit.path.startswith("/b/"):
            return bucket(hit)
        return page(hit.path, "/") if hit.path.startswith("/a/") else None

    assert len(Simulation(site, order).crawl()) == 401 and bucket.refusals < 60


@pytest.mark.parametrize("most", [1, *exhaustive([2]), 5])
def test_a_limit_on_open_requests_is_kept(most):
    served = []

    def site(hit):
        if sum(hit.at < at + 0.3 for at in served[-most:]) >= most:
            return Reply("Busy", 503)
        served.append(hit.at)
        return tree(400, delay=0.3)(hit)

    simulation = Simulation(site, 0)
    assert len(simulation.crawl()) == 400
    assert len(simulation.hits) < 460 and seconds_of(simulation) < 2 * 400 * 0.3 / most


@pytest.mark.parametrize(("status", "share"), [(503, 0.05), (503, 0.3), (429, 0.05)])
def test_refusals_that_come_at_any_pace_do_not_slow_it_for_good(status, share):
    rng = random.Random(1)
    simulation = Simulation(
        lambda hit: Reply("", status) if rng.random() < share else tree(400)(hit), 0
    )
    assert len(simulation.crawl()) == 400 and seconds_of(simulation) < 40


def test_a_broken_section_is_no_limiter():
    def site(hit):
        if hit.path == "/p/3":
            return page("Page 3", *(f"/broken/{n}" for n in range(100)))
        return Reply("", 503) if hit.path.startswith("/broken") else tree(15)(hit)

    simulation = Simulation(site, 0)
    assert len(simulation.crawl()) == 15
    assert max(simulation.counts[f"/broken/{n}"] for n in range(100)) == 6
    assert seconds_of(simulation) < 20


@pytest.mark.process
def test_a_server_that_drops_connections_beyond_two(crawl, serve):
    server = serve(tree(400, delay=0.01))
    server.most_connections = 2
    crawl.run(server.url)
    assert len(crawl.feed()) == 400 and 0 < server.dropped < 60


@pytest.mark.process
def test_a_connection_that_turns_out_closed_costs_no_attempt(crawl, serve):
    server = serve(tree(200))
    server.requests_a_connection = 1
    crawl.run(server.url, RETRY_TIMES=0)
    assert len(crawl.feed()) == 200 and 0 < server.dropped < 20


def test_a_dead_letter_gets_one_more_try_at_the_end(either, serve):
    site = {
        "/": page("Home", "/late", "/never"),
        "/late": lambda hit: page("Late", "/behind") if hit.nth > 2 else Reply("", 500),
        "/never": Reply("", 500),
        "/behind": page("Behind"),
    }
    server = serve(site)
    log = either.run(server.url, RETRY_TIMES=1, code=5).log
    assert either.titles() == ["Behind", "Home", "Late"] and server.counts["/never"] == 3
    assert "pages may lie behind" in log
