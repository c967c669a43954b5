"""A link that signs out with nothing to show it costs at most one session."""

import sqlite3
from contextlib import closing

import pytest

import sitecrawler
from fixtures.pages import anchors, page
from fixtures.server import Reply, redirect
from fixtures.signed_in import FORM, SECRET, SESSION, with_session
from fixtures.simulation import Simulation
from sitecrawler.ledger.sqlite import queries
from sitecrawler.ledger.sqlite.folder import DATABASE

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


CLEARS = {"Set_Cookie": "sid=; Max-Age=0"}


class Portal:
    """`last` ends its menu, and `guests` has the unusual responses to a guest."""

    def __init__(self, last="/keluar", way_out="/keluar", guests=None, usual=None):
        self.way_out, self.guests, self.usual, self.has_ended = way_out, guests or {}, usual, False
        links = {"/dasbor", "/laporan", way_out} - {last, None}
        menu = anchors((link, "Tautan") for link in [*sorted(links), last])
        below = {"/": [], "/dasbor": ["/p/1"], "/p/1": ["/p/2"], "/laporan": ["/p/3"]}
        self.pages = {
            path: page(path, *below.get(path, ()), body=f"<header><nav>{menu}</nav></header>")
            for path in {*below, "/p/2", "/p/3", last} - {way_out}
        }

    def __call__(self, hit):
        if hit.path.startswith("/login"):
            return page("Sign in", body=FORM.format("/login"))
        if self.has_ended or SECRET not in str(hit.headers):
            return self.guests.get(hit.path, self.usual or redirect(f"/login?next={hit.path}"))
        self.has_ended = hit.path == self.way_out
        return redirect("/") if self.has_ended else self.pages.get(hit.path)


@pytest.mark.parametrize(
    ("last", "reply"),
    [
        ("/keluar", redirect("/")),
        ("/keluar", redirect("/login")),
        ("/laporan", redirect("/login?next=/keluar", **CLEARS)),
    ],
    ids=["home", "no way back", "cookie"],
)
def test_a_guests_response_shows_the_logout_link(last, reply):
    server = Simulation(site := Portal(last, guests={"/keluar": reply}), order=2)
    server.crawl(**SESSION)
    assert with_session(server) == set(site.pages) and server.stats["finish_reason"] == "finished"


def test_the_menu_of_a_very_large_page_is_read_too():
    site = Portal(guests={"/keluar": redirect("/")})
    padding = "</header>" + f"<i class={'x' * 60}></i>" * 8000
    site.pages = {path: html.replace("</header>", padding) for path, html in site.pages.items()}
    (server := Simulation(site)).crawl(**SESSION)
    assert with_session(server) == set(site.pages) and not site.has_ended


def test_where_the_start_page_is_public_a_later_page_shows_what_is_usual():
    site = Portal(guests={"/": page("Welcome"), "/keluar": redirect("/")})
    (server := Simulation(site)).crawl(**SESSION)
    assert with_session(server) == set(site.pages)


@pytest.mark.parametrize(
    ("order", "rules"),
    [
        (None, {}),
        (3, {"last": "/index.php?m=kilepes", "way_out": "/index.php?m=kilepes"}),
        (2, {"last": "/laporan", "guests": {"/keluar": redirect("/")}}),
    ],
    ids=["alike", "script", "amid the menu"],
)
def test_an_uncertain_logout_link_goes_last(order, rules):
    server = Simulation(site := Portal(**rules), order)
    rows = server.crawl(**SESSION)
    assert {row["title"] for row in rows} == set(site.pages)
    assert server.stats["finish_reason"] == "finished"


@pytest.mark.parametrize(
    "rules",
    [
        {},
        {"usual": redirect("/")},
        {"usual": redirect("/login", **CLEARS)},
        {"guests": {"/laporan": Reply("No", 403), "/dasbor": redirect("/")}},
        {"guests": {"/laporan": redirect("/laporan/login")}},
        {"guests": {"/": page("Welcome"), "/laporan": page("Teaser")}},
    ],
    ids=["alike", "all go home", "all clear it", "roles", "own form", "public"],
)
def test_a_menus_pages_still_get_the_session(rules):
    server = Simulation(site := Portal("/laporan", None, **rules))
    assert {row["title"] for row in server.crawl(**SESSION)} == set(site.pages)


def test_with_a_depth_limit_no_link_is_put_off():
    server = Simulation(Portal("/laporan", None))
    server.crawl(max_depth=2, **SESSION)
    paths = [hit.path for hit in server.page_hits if SECRET in str(hit.headers)]
    assert paths.index("/laporan") < paths.index("/p/1")


def test_a_page_taken_for_a_logout_link_is_reported_and_can_be_fetched(tmp_path):
    site, job = Portal("/laporan", None, {"/laporan": redirect("/")}), {"JOBDIR": str(tmp_path)}
    Simulation(site).crawl(**job, **SESSION)
    assert "Links such as http://site.test/laporan" in sitecrawler.open_crawl(tmp_path).warnings[0]
    rows = Simulation(site).crawl(SITECRAWLER_FOLLOW_ACTIONS="laporan", **job, **SESSION)
    assert {row["title"] for row in rows} == set(site.pages)
