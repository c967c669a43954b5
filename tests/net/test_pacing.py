"""When requests are sent, and how many a failure costs. On a simulated clock."""

import itertools
from email.utils import formatdate

import pytest

from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.simulation import Simulation

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.02, "SITECRAWLER_BREAKER_COOLDOWN": 0.2}
in_several_orders = pytest.mark.parametrize("order", range(4))


def gaps(hits):
    return [later.at - earlier.at for earlier, later in itertools.pairwise(hits)]


def test_the_wait_doubles_with_each_attempt():
    server = Simulation({"/": page("home", "/bad"), "/bad": Reply(status=500)})
    server.crawl(SITECRAWLER_RETRY_JITTER=0)
    hits = [hit for hit in server.hits if hit.path == "/bad"]
    *waits, _to_the_last_try = gaps(hits)
    assert waits == pytest.approx([0.2, 0.4, 0.8, 1.6], abs=0.02)
    assert server.stats["retry/count"] == 4


def test_a_waiting_url_holds_no_slot():
    def site(hit):
        if hit.path == "/":
            return page("home", "/flaky", "/a", "/b", "/c")
        return Reply(status=500) if (hit.path, hit.nth) == ("/flaky", 1) else page(hit.path)

    server = Simulation(site)
    server.crawl(CONCURRENT_REQUESTS=1, SITECRAWLER_RETRY_DELAY=2)
    assert server.paths == ["/", "/flaky", "/a", "/b", "/c", "/flaky"]


@pytest.mark.parametrize("form", ["seconds", "date", "too long"])
def test_retry_after_pauses_requests_already_in_the_downloader(form):
    healthy = tree(30, fan=30)

    def site(hit):
        if (hit.path, hit.nth) != ("/p/3", 1):
            return healthy(hit)
        value = {"seconds": 2, "date": formatdate(hit.at + 3, usegmt=True), "too long": 9999}
        return Reply(status=429, headers={"Retry-After": value[form]})

    server = Simulation(site)
    rows = server.crawl(CONCURRENT_REQUESTS_PER_DOMAIN=1, SITECRAWLER_RETRY_AFTER_MAX=2)
    assert 2 <= gaps(server.page_hits)[server.paths.index("/p/3")] < 2.1
    assert len(rows) == 30


@pytest.mark.filterwarnings("ignore:The RANDOMIZE_DOWNLOAD_DELAY setting is deprecated")
@pytest.mark.parametrize("is_random", [False, True])
def test_randomize_download_delay_is_honoured(is_random):
    server = Simulation(tree(20))
    server.crawl(DOWNLOAD_DELAY=1, RANDOMIZE_DOWNLOAD_DELAY=is_random)
    assert (max(gaps(server.hits)) - min(gaps(server.hits)) > 0.3) == is_random


def test_crawl_delay():
    healthy = tree(6)
    server = Simulation(
        lambda hit: "User-agent: *\nCrawl-delay: 0.4" if "robots" in hit.path else healthy(hit)
    )
    server.crawl()
    assert gaps(server.hits) == pytest.approx([0.405] * 8, abs=0.005)


def test_slows_with_the_site_and_speeds_up_again():
    healthy = tree(300, fan=300)

    def site(hit):
        if reply := healthy(hit):
            reply.delay = 0.5 if 40 < len(server.hits) <= 75 else 0.04
        return reply

    server = Simulation(site)
    server.crawl()
    assert max(hit.open_requests for hit in server.hits[65:76]) <= 4
    assert max(hit.open_requests for hit in server.hits[200:]) == 8


@in_several_orders
def test_slows_for_a_rate_limit(order):
    healthy = tree(80, fan=80)

    def site(hit):
        recent = [other for other in server.hits if other.at > hit.at - 0.25]
        return Reply(status=429) if len(recent) > 8 else healthy(hit)

    server = Simulation(site, order)
    assert len(server.crawl()) == 80 and len(server.hits) < 140


@in_several_orders
@pytest.mark.parametrize("fan", [1, 5])
def test_an_outage_costs_few_requests_and_no_attempts(fan, order):
    healthy, failed = tree(60, fan), []

    def site(hit):
        # At least three, since one slow response may take all of the two seconds.
        if len(server.hits) > 20 and (len(failed) < 3 or hit.at < failed[0].at + 2):
            failed.append(hit)
            return Reply(status=503)
        return healthy(hit)

    server = Simulation(site, order)
    assert len(server.crawl(RETRY_TIMES=1, **QUICK)) == 60 and len(failed) <= 22
    assert failed[-1].nth > 1, "probes are of URLs that have worked"


@in_several_orders
def test_a_cached_front_page_does_not_hide_an_outage(order):
    healthy, failed = tree(200), []

    def site(hit):
        if hit.path != "/" and len(server.hits) > 40 and (not failed or hit.at < failed[0].at + 1):
            failed.append(hit)
            return Reply(status=502)
        return healthy(hit)

    server = Simulation(site, order)
    assert len(server.crawl(**QUICK)) == 200 and len(failed) <= 22


def sections(fails):
    def site(hit):
        if hit.path == "/":
            return page("home", *(f"/{kind}/{n}" for kind in ("bad", "good") for n in range(40)))
        return Reply(status=500) if "bad" in hit.path and fails() else page(hit.path)

    return site


@in_several_orders
def test_a_failing_section_does_not_hold_up_the_rest(order):
    server = Simulation(sections(lambda: True), order)
    assert len(server.crawl(**QUICK)) == 41 and "sitecrawler/breaker/open" not in server.stats
    assert {server.counts[f"/bad/{n}"] for n in range(40)} == {6}
    assert len(server.paths) < 281 + 20


@in_several_orders
def test_a_section_that_dies_does_not_stop_the_rest(order):
    server = Simulation(sections(lambda: len(server.paths) > 14), order)
    rows = server.crawl(SITECRAWLER_RETRY_DELAY=0.02, SITECRAWLER_BREAKER_COOLDOWN=0.05)
    assert sum("good" in row["title"] for row in rows) == 40 and len(server.hits) < 280
