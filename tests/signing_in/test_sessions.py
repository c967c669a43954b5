"""Seeded sites and orders of answers, on the simulated network."""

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
