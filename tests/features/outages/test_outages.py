import math
import os
import random

import pytest

from fixtures.marks import exhaustive, redis_is_exhaustive
from fixtures.outages import OUTAGES, SoftOutage
from fixtures.pages import page, prose, tree
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation

QUICK = {"SITECRAWLER_BREAKER_COOLDOWN": 0.1}


def titles_of(size):
    return sorted(f"Page {n}" for n in range(size))


def titles(rows):
    return sorted(row["title"] for row in rows)


def chain(hit):
    name = "0" if hit.path == "/" else hit.path.removeprefix("/p/")
    if not name.isdigit():
        return None
    return page(f"Page {name}", "/", f"/p/{min(int(name) + 1, 39)}")


@pytest.mark.parametrize("seed", range(int(os.environ.get("OUTAGE_SEEDS", 1))))
@pytest.mark.exhaustive
def test_a_random_soft_outage_at_a_random_moment_loses_nothing(either, serve, seed):
    rng = random.Random(f"spell {seed}")
    outage = SoftOutage(tree(1000), rng.choice(sorted(OUTAGES)), rng.randrange(2, 1000), seconds=5)
    either.run(serve(outage).url)
    assert either.titles() == titles_of(1000)
    assert 0 < outage.struck < 60


@pytest.mark.parametrize("kind", OUTAGES)
@pytest.mark.parametrize(("order", "after"), [(0, 2), *exhaustive([(1, 60), (2, 148)])])
def test_every_kind_of_spell_is_waited_out(kind, order, after):
    outage = SoftOutage(tree(150), kind, after, seconds=40)
    assert titles(Simulation(outage, order).crawl()) == titles_of(150)
    assert 0 < outage.struck < 60


@pytest.mark.parametrize("kind", OUTAGES)
def test_a_spell_does_not_cut_a_chain_of_single_pages(kind):
    assert titles(Simulation(SoftOutage(chain, kind, 20, seconds=5), 0).crawl()) == titles_of(40)


@pytest.mark.parametrize("kind", ["maintenance", "redirect", "empty", "challenge"])
def test_a_spell_at_the_very_start_is_waited_out(kind):
    def site(hit):
        return Reply("User-agent: *\nDisallow: /p/19") if "robots" in hit.path else tree(20)(hit)

    assert titles(Simulation(SoftOutage(site, kind, 0, seconds=5), 0).crawl()) == titles_of(19)


@pytest.mark.parametrize("kind", ["maintenance", "unknown words", "redirect", "empty"])
def test_a_notice_that_only_a_few_requests_meet_is_no_row(kind):
    def site(hit):
        is_struck = hit.path == "/sorry" or (hit.path in ("/p/30", "/p/31") and hit.nth == 1)
        return OUTAGES[kind](hit) if is_struck else tree(100)(hit)

    assert titles(Simulation(site).crawl()) == titles_of(100)


def test_a_notice_that_keeps_the_link_to_the_next_page_is_no_row():
    def site(hit):
        is_struck = hit.path == "/p/20" and hit.nth == 1
        return page("Down for maintenance", "/", "/p/21") if is_struck else chain(hit)

    assert titles(Simulation(site).crawl()) == titles_of(40)


def test_a_cached_front_page_does_not_vouch_for_the_rest():
    outage = SoftOutage(tree(100), "404", 40, seconds=120)
    site = Simulation(lambda hit: tree(100)(hit) if hit.path == "/" else outage(hit), 0)
    assert titles(site.crawl()) == titles_of(100)


@pytest.mark.parametrize(
    ("kind", "said"),
    [("maintenance", "'Maintenance'"), ("403", "HTTP 403 Forbidden"), ("redirect", "Maintenance")],
)
@redis_is_exhaustive
def test_a_lasting_soft_outage_is_named_and_a_resume_finishes(either, serve, kind, said):
    outage = SoftOutage(tree(120), kind, 50, seconds=math.inf)
    server = serve(outage)
    for _ in range(2):
        result = either.run(server.url, code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.5, **QUICK)
        assert said in result.log.rpartition("stayed down")[2]
        assert set(titles(either.table("pages"))) < set(titles_of(120))
    assert said in either.command("status").out
    outage.seconds = 0
    either.run(server.url)
    assert titles(either.table("pages")) == titles_of(120)


def test_a_site_that_is_down_for_maintenance_from_the_start_is_no_success(crawl, serve):
    outage = SoftOutage(tree(10), "redirect", 0, seconds=math.inf)
    server = serve(outage)
    result = crawl.run(server.url, code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.5, **QUICK)
    assert "'Maintenance'" in result.log and not crawl.feed()
    outage.seconds = 0
    crawl.run(server.url)
    assert crawl.titles() == titles_of(10)


@pytest.mark.parametrize("kind", ["challenge", *exhaustive(["404"])])
def test_a_fleet_waits_together(shared, serve, kind):
    outage = SoftOutage(tree(400, delay=0.02), kind, 200, seconds=2)
    server = serve(outage)
    workers = [shared.start(server.url, feed=None) for _ in range(3)]
    assert [worker.result().code for worker in workers] == [0, 0, 0]
    assert titles(shared.table("pages")) == titles_of(400)


def test_one_bad_response_is_taken_back_when_another_worker_finds_the_outage(
    shared, serve, redis_server
):
    def site(hit):
        if (hit.path, hit.nth) != ("/p/20", 1):
            return chain(hit)
        [paces] = redis_server.client.keys(f"*{shared.name}*paces")
        redis_server.client.hset(paces, f"probe {server.url}", hit.at + 0.5)  # as its report does
        return None

    server = serve(site)
    shared.run(server.url)
    assert shared.titles() == titles_of(40)


@pytest.mark.parametrize(
    "reply",
    [None, Reply("No", 403), redirect("/", 301), redirect("/"), page("Same")],
    ids=["gone", "forbidden", "moved", "sent home", "duplicated"],
)
def test_a_section_that_really_is_so_costs_a_few_requests(reply):
    def site(hit):
        if hit.path == "/p/7":
            return page("Page 7", "/", *(f"/old/{n}" for n in range(300)))
        return reply if hit.path.startswith("/old/") else tree(30)(hit)

    simulation = Simulation(site, 0)
    rows = simulation.crawl(SITECRAWLER_TRAPS_ENABLED=False)
    assert [title for title in titles(rows) if title != "Same"] == titles_of(30)
    assert len(set(simulation.paths)) == 330 and len(simulation.paths) <= 330 + 10


def test_a_section_that_goes_during_the_crawl_ends_as_gone():
    def site(hit):
        if hit.path == "/":
            return page("Home", *(f"/{part}/{n}" for part in ("a", "b") for n in range(60)))
        is_gone = hit.path.startswith("/b/") and len(simulation.hits) > 80
        return page(hit.path, "/") if hit.path[:3] in ("/a/", "/b/") and not is_gone else None

    simulation = Simulation(site, 0)
    assert {f"/a/{n}" for n in range(60)} < set(titles(simulation.crawl()))
    assert simulation.stats["finish_reason"] == "finished" and len(simulation.paths) < 160


def test_a_real_page_about_maintenance_is_kept():
    site = {
        "/": page("Home", "/a", "/b"),
        "/a": page("Scheduled maintenance", "/"),
        "/b": page("B"),
    }
    assert titles(Simulation(site).crawl()) == ["B", "Home", "Scheduled maintenance"]


def test_a_healthy_site_is_asked_for_nothing_twice():
    simulation = Simulation(tree(300), 1)
    simulation.crawl()
    assert set(simulation.counts.values()) == {1}


MENU = [f"/p/{n}" for n in range(1, 9)]


@pytest.mark.parametrize(
    ("notice", "said"),
    [
        (page("Maintenance | Shop", *MENU, body=prose("footer", 900)), "'Maintenance | Shop'"),
        ("<title>Just a moment...</title>", "bot wall"),
    ],
    ids=["in the site's template", "challenge"],
)
def test_a_notice_that_every_url_gives_from_the_start_is_no_success(crawl, serve, notice, said):
    is_down = True
    server = serve(lambda hit: notice if is_down else tree(10)(hit))
    result = crawl.run(server.url, code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.5, **QUICK)
    assert said in result.log and not crawl.feed()
    is_down = False
    crawl.run(server.url)
    assert crawl.titles() == titles_of(10)


def test_the_front_page_of_a_maintenance_firm_is_kept():
    home = page("Site maintenance", *MENU)
    rows = Simulation(lambda hit: home if hit.path == "/" else tree(9)(hit)).crawl()
    assert titles(rows) == [*titles_of(9)[1:], "Site maintenance"]


@pytest.mark.parametrize(
    "reply",
    [
        lambda hit: redirect(f"http://status.other.test{hit.path}"),
        lambda hit: page("Maintenance", "/", body=f"{prose('footer', 900)} Id {hash(hit.at):x}"),
    ],
    ids=["same path on another host", "long notice with an id"],
)
@pytest.mark.parametrize("order", [0, 1])
def test_answers_that_differ_for_each_url_are_still_a_spell(monkeypatch, reply, order):
    monkeypatch.setitem(OUTAGES, "other", reply)
    outage = SoftOutage(tree(150), "other", 20, seconds=20)
    assert titles(Simulation(outage, order).crawl()) == titles_of(150)


def test_a_permanent_redirect_off_the_site_does_not_cut_a_chain(monkeypatch):
    monkeypatch.setitem(OUTAGES, "moved", lambda hit: redirect("http://status.other.test/", 301))
    assert titles(Simulation(SoftOutage(chain, "moved", 20, seconds=5), 0).crawl()) == titles_of(40)


@pytest.mark.parametrize("length", [10, 12])
@pytest.mark.parametrize("order", [0, 1, 2])
def test_errors_that_pass_before_the_probe_are_taken_back(length, order):
    def site(hit):
        return None if 30 <= len(simulation.hits) < 30 + length else tree(200)(hit)

    simulation = Simulation(site, order)
    assert titles(simulation.crawl()) == titles_of(200)


@pytest.mark.parametrize("order", [0, 1, 2])
def test_a_deploy_that_breaks_one_of_two_servers_loses_nothing(monkeypatch, order):
    rng, site = random.Random(order), tree(400, delay=0.05)
    monkeypatch.setitem(OUTAGES, "half", lambda hit: None if rng.random() < 0.5 else site(hit))
    outage = SoftOutage(site, "half", 30, seconds=3)
    assert titles(Simulation(outage, order).crawl()) == titles_of(400)


@pytest.mark.parametrize("kind", ["maintenance", "challenge"])
def test_a_section_that_keeps_giving_a_notice_makes_dead_letters(crawl, serve, kind):
    is_down, paths = True, [f"/shop/{n}" for n in range(12)]

    def site(hit):
        if hit.path in paths:
            return OUTAGES[kind](hit) if is_down else page(hit.path, "/")
        return page("Page 7", "/", *paths) if hit.path == "/p/7" else tree(30)(hit)

    server = serve(site)
    assert "12 URLs that kept giving a notice" in crawl.run(server.url, **QUICK, code=5).log
    assert crawl.titles() == titles_of(30)
    is_down = False
    crawl.run(server.url, retry_dead=1)
    assert titles(crawl.table("pages")) == sorted(titles_of(30) + paths)
