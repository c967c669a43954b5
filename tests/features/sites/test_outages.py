"""A site that is down or slow holds up neither the others nor the end."""

import time

import pytest

from fixtures.many_sites import ManySites
from fixtures.marks import exhaustive
from fixtures.outages import OUTAGES, SoftOutage
from fixtures.pages import tree
from fixtures.server import Reply

SOUND = tree(30)


def after(requests, reply, fan=50):
    """Return a site that gives only this reply, once it has served so many requests."""
    seen = []

    def site(hit):
        seen.append(hit)
        return reply if len(seen) > requests else tree(100, fan=fan)(hit)

    return site


# Each with the most seconds for which it may hold up the end.
DOWN = {
    "robots.txt": (lambda: lambda hit: Reply("", 503) if "robots" in hit.path else SOUND(hit), 15),
    "503": (lambda: after(0, Reply("", 503)), 15),
    "Retry-After": (lambda: after(0, Reply("", 503, {"Retry-After": "3600"})), 15),
    "silent": (lambda: after(0, Reply(delay=1000)), 25),
    "silent start page": (lambda: after(1, Reply(delay=1000)), 65),
    "silent in a chain": (lambda: after(6, Reply(delay=1000), fan=1), 95),
    "500 in mid-crawl": (lambda: after(20, Reply("", 500)), 35),
    "Retry-After in mid-crawl": (lambda: after(20, Reply("", 503, {"Retry-After": "300"})), 35),
    "maintenance in mid-crawl": (lambda: after(20, OUTAGES["maintenance"](None)), 45),
}


@pytest.mark.parametrize("order", [1, *exhaustive([None, 2, 3, 4])])
@pytest.mark.parametrize("kind", DOWN)
def test_a_site_that_stays_down_is_named_and_a_resume_gets_it(tmp_path, kind, order):
    site, seconds = DOWN[kind]
    server = ManySites({"down.test": site(), "a.test": SOUND, "b.test": SOUND}, tmp_path, order)
    server.crawl()
    assert server.seconds < seconds and server.incomplete.keys() == {"down.test"}
    assert (server.pages["a.test"], server.pages["b.test"]) == (30, 30)
    assert server.hits_at("b.test")[-1].at < server.epoch + 5
    assert any(
        each.startswith("down.test: ") and "stayed down" in each for each in server.stored.warnings
    )
    assert "1 of its 3 sites is not complete" in server.stored.verdict

    server.sites["down.test"] = tree(100, fan=1 if "chain" in kind else 50)
    server.epoch += 3600
    server.crawl()
    assert server.stored.complete and server.pages["down.test"] == 100
    assert len(server.hits_at("a.test")) == 30


def test_more_sites_are_down_than_requests_may_be_open(tmp_path):
    sites = {f"down{number}.test": after(0, Reply("", 503)) for number in range(20)}
    server = ManySites(
        sites | {"a.test": tree(60, delay=0.05), "b.test": tree(60, delay=0.05)}, tmp_path
    )
    server.crawl(CONCURRENT_REQUESTS=4)
    assert server.pages["b.test"] == 60 and server.hits_at("b.test")[-1].at < server.epoch + 5
    assert max(hit.open_requests for hit in server.hits) == 4
    assert "Also failed: down10.test, down11.test" in " ".join(server.stored.warnings)


def test_a_slow_site_keeps_its_pace_and_the_others_theirs(tmp_path):
    def polite(hit):
        return "User-agent: *\nCrawl-delay: 5" if "robots" in hit.path else tree(120, fan=200)(hit)

    server = ManySites({"polite.test": polite, "a.test": tree(200, delay=0.1)}, tmp_path, 2)
    server.crawl()
    assert server.stored.complete and server.pages == {"polite.test": 120, "a.test": 200}
    assert server.hits_at("a.test")[-1].at < server.epoch + 8 and server.seconds > 5 * 120


@pytest.mark.parametrize("kind", ["404", *exhaustive(sorted({*OUTAGES} - {"404"}))])
def test_an_outage_is_waited_out_while_other_sites_have_work(tmp_path, kind):
    sites = {"down.test": SoftOutage(tree(60), kind, 20, 70), "a.test": tree(110, fan=1, delay=1)}
    server = ManySites(sites, tmp_path, 2)
    server.crawl()
    assert server.pages == {"down.test": 60, "a.test": 110} and server.stored.complete


@pytest.mark.parametrize("options", [{}, {"SITECRAWLER_OUTAGE_TIMEOUT": 200}], ids=["all", "asked"])
def test_the_whole_timeout_holds_if_all_are_down_or_the_user_has_set_it(tmp_path, options):
    def late(hit):
        return Reply("", 503) if time.time() < ManySites.epoch + 100 else SOUND(hit)

    server = ManySites({"a.test": late, "b.test": SOUND if options else late}, tmp_path)
    assert len(server.crawl(**options)) == 60


def test_a_soft_outage_is_seen_on_a_site_whose_state_had_left_the_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("sitecrawler.features.outages.detector._HOSTS_IN_MEMORY", 1)
    sites = {"down.test": SoftOutage(tree(60), "maintenance", 20, 5), "a.test": tree(60)}
    server = ManySites(sites, tmp_path, 2)
    titles = {row["title"] for row in server.crawl()}
    assert sites["down.test"].struck and "Maintenance" not in titles
    assert server.pages == {"down.test": 60, "a.test": 60}


def test_sites_that_go_down_together_are_waited_for_though_another_has_finished(tmp_path):
    def cut_off(hit):
        is_down = 3 < time.time() - ManySites.epoch < 100
        return Reply("", 503) if is_down else tree(30, fan=1, delay=0.5)(hit)

    server = ManySites({"a.test": cut_off, "b.test": cut_off, "done.test": tree(1)}, tmp_path, 2)
    assert len(server.crawl()) == 61 and server.stored.complete


def test_the_wait_for_a_lists_last_site_passes_while_the_others_are_crawled(tmp_path):
    sites = {f"site{number}.test": tree(3, delay=1) for number in range(30)}
    server = ManySites(sites | {"last.test": after(0, Reply(delay=1000))}, tmp_path)
    assert len(server.crawl(CONCURRENT_REQUESTS=4)) == 90
    assert server.incomplete.keys() == {"last.test"}
    assert server.seconds < server.page_hits[-1].at - server.epoch + 5
    assert sum(hit.path == "/robots.txt" for hit in server.hits) == 31
