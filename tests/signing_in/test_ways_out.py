"""A link that signs out with nothing to show it costs one session."""

import sqlite3
from contextlib import closing

import pytest

from fixtures.pages import page
from fixtures.server import redirect
from fixtures.signed_in import FORM
from fixtures.simulation import Simulation
from sitecrawler.store.sqlite import queries
from sitecrawler.store.sqlite.folder import DATABASE

MENU = [("/tietoa", "Tietoa"), ("/kijelentkezes", "Kijelentkezés"), ("/ohjeet", "Ohjeet")]


class Members:
    """Every page has the menu, and each cookie is good until it is used to sign out."""

    def __init__(self, farewell):
        self.farewell, self.ended = farewell, set()

    def __call__(self, hit):
        cookie = hit.headers.get("Cookie")
        if hit.path == "/login":
            return page("Sign in", body=FORM.format("/login"))
        if hit.path == "/kijelentkezes":
            self.ended.add(cookie)
            return self.farewell
        if not cookie or cookie in self.ended:
            return redirect("/login")
        links = [f"/p/{n}" for n in range(12)]
        return page(hit.path, *MENU, *links) if hit.path in {"/", *links, *dict(MENU)} else None


@pytest.mark.parametrize("order", [None, 2])
@pytest.mark.parametrize(
    "farewell", [redirect("/login"), redirect("/"), page("Viszlát")], ids=["login", "home", "page"]
)
def test_the_link_that_ended_it_is_named_and_not_requested_again(tmp_path, farewell, order):
    site = Members(farewell)
    Simulation(site, order).crawl(header="Cookie: sid=1", JOBDIR=str(tmp_path))
    with closing(sqlite3.connect(tmp_path / DATABASE)) as database:
        message = queries.read_notes(database)["ended"]["message"]
    assert "Requesting http://site.test/kijelentkezes seems" in message
    server = Simulation(site, order)
    rows = server.crawl(header="Cookie: sid=2", JOBDIR=str(tmp_path))
    assert "/kijelentkezes" not in server.paths and server.stats["finish_reason"] == "finished"
    assert len([row for row in rows if row["title"] != "Viszlát"]) == 15


def test_a_pattern_overrules_the_blame(tmp_path):
    site = Members(redirect("/login"))
    Simulation(site).crawl(header="Cookie: sid=1", JOBDIR=str(tmp_path))
    server = Simulation(site)
    server.crawl(header="Cookie: sid=2", JOBDIR=str(tmp_path), SITECRAWLER_FOLLOW_ACTIONS="kije")
    assert "/kijelentkezes" in server.paths
