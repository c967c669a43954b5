"""Seeded sites and orders of responses, on the simulated network."""

import math
import os

import pytest

from fixtures.sessions import RandomMembers
from fixtures.simulation import Simulation

SEEDS = range(int(os.environ.get("SESSION_SEEDS", 10)))


def titles(rows):
    """A link that ends the session may have a page of its own."""
    return sorted(row["title"] for row in rows if row["title"] != "Goodbye")


@pytest.mark.parametrize("seed", SEEDS)
def test_a_form_gets_every_page(seed):
    site = RandomMembers(seed)
    server = Simulation(site, order=seed)
    rows = server.crawl(login_url="/login", login_user="ann")
    assert (titles(rows), server.stats["finish_reason"]) == (site.titles, "finished"), site
    assert site.sign_ins <= 6 + 2 * site.size / site.lasts, site


@pytest.mark.parametrize("seed", SEEDS)
def test_fresh_cookies_get_every_page_in_the_end(seed, tmp_path):
    site = RandomMembers(seed)
    site.lasts *= 2
    while True:
        server = Simulation(site, order=seed)
        rows = server.crawl(header="Cookie: " + site.sign_in(), JOBDIR=str(tmp_path))
        if server.stats["finish_reason"] != "signed_out":
            break
        assert site.sign_ins <= 3 + 2 * site.size / site.lasts, site
    assert (titles(rows), server.stats["finish_reason"]) == (site.titles, "finished"), site


def plain_site(**rules):
    site = RandomMembers(0, size=40)
    plain = {"guests": "login", "has_menu": True, "lasts": math.inf, "way_out": None, "hides": True}
    vars(site).update(plain | {"public": set()} | rules)
    return site


@pytest.mark.parametrize("has_form", [True, False])
@pytest.mark.parametrize("renews_after", [1, 10])
def test_a_cookie_that_keeps_changing(renews_after, has_form):
    site = plain_site(renews_after=renews_after)
    way = {"login_url": "/login", "login_user": "ann"} if has_form else {}
    rows = Simulation(site, order=3).crawl(**way or {"header": "Cookie: " + site.sign_in()})
    assert (titles(rows), site.sign_ins) == (site.titles, 1)


def test_a_guests_answer_that_is_not_known_for_one():
    site = plain_site(guests="plea", has_menu=False, lasts=25)
    rows = Simulation(site, order=2).crawl(login_url="/login", login_user="ann")
    assert titles(rows) == site.titles


def test_a_logout_link_on_every_page_costs_few_sessions(tmp_path):
    site = plain_site(way_out="home", ways_out=40)
    rows = Simulation(site, order=2).crawl(login_url="/login", login_user="ann")
    assert titles(rows) == site.titles and site.sign_ins <= 8
    for _ in range(3):
        server = Simulation(site, order=2)
        rows = server.crawl(header="Cookie: " + site.sign_in(), JOBDIR=str(tmp_path))
    assert (titles(rows), server.stats["finish_reason"]) == (site.titles, "finished")
