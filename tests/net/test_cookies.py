"""A link's cookie does not change the pages after it, unless the site insists on it."""

import asyncio
import random
from dataclasses import replace

import pytest

from fixtures.pages import anchors, page
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation
from sitecrawler.ledger.sqlite.ledger import SqliteLedger

ENGLISH = sorted(f"English {n}" for n in range(31))


def cookies(hit):
    return hit.headers.get("Cookie", "")


def number(hit):
    name = hit.path.partition("?")[0].removeprefix("/p").strip("/") or "0"
    return int(name) if name.isdigit() else None


def children(n):
    return [f"/p/{child}" for child in (2 * n + 1, 2 * n + 2) if child < 31]


def switched(link, cookie, redirects):
    def site(hit):
        if hit.path == link:
            headers = {"Set-Cookie": cookie + "; Path=/"}
            if redirects:
                return Reply(status=302, headers={"Location": "/p/30", **headers})
            return Reply(page("Deutsch 0"), headers=headers)
        if (n := number(hit)) is None:
            return None
        language = "Deutsch" if cookie in cookies(hit) else "English"
        return page(f"{language} {n}", link, *children(n))

    return site


def english(rows):
    return sorted(row["title"] for row in rows if row["title"] != "Deutsch 0")


def test_a_language_link_changes_no_later_page_even_after_a_kill(serve, crawl):
    server = serve(switched("/de", "lang=de", redirects=False))
    crawl.kill_after(server, 20)
    crawl.run(server.url)
    assert "/de" in server.paths and english(crawl.feed()) == ENGLISH


def test_nor_in_a_fleet(serve, shared):
    server = serve(switched("/?lang=de", "lang=de", redirects=True))
    shared.run(server.url)
    assert "/?lang=de" in server.paths and english(shared.feed()) == ENGLISH


@pytest.mark.parametrize("order", range(2))
@pytest.mark.parametrize("redirects", [False, True])
@pytest.mark.parametrize(
    ("link", "cookie"),
    [
        ("/?lang=de", "lang=de"),
        ("/region/at", "store=2"),
        ("/x7", "k=1"),
        ("/other", "ui=9f3ac2e19f3ac2e19f3ac2e1"),
        ("/switch?to=de", "session_language=de"),
        ("/mine", "author_filter=1"),
    ],
)
def test_whatever_the_cookie_is_called(link, cookie, redirects, order):
    simulation = Simulation(switched(link, cookie, redirects), order)
    assert english(simulation.crawl()) == ENGLISH
    assert link in simulation.paths


@pytest.mark.parametrize(
    "other",
    [lambda hit: redirect(f"/p/{25 + int(hit.path[-1])}"), lambda hit: Reply(status=403)],
    ids=["redirects", "forbidden"],
)
@pytest.mark.parametrize("order", range(2))
def test_a_trial_that_opens_nothing_lets_no_cookie_in(other, order):
    plain = switched("/x7", "k=1", redirects=False)

    def site(hit):
        if hit.path.startswith("/old"):
            return other(hit)
        return (
            plain(hit) + anchors(["/old1", "/old2", "/old3"]) if hit.path == "/p/2" else plain(hit)
        )

    assert english(Simulation(site, order).crawl()) == ENGLISH


def test_nor_does_one_that_only_translates_a_page_that_many_urls_give():
    plain = switched("/x7", "k=1", redirects=False)

    def site(hit):
        if hit.path.startswith("/old"):
            return page("Nicht gefunden" if "k=1" in cookies(hit) else "Not found")
        old = anchors(f"/old{n}" for n in range(9))
        return plain(hit) + old if hit.path == "/p/2" else plain(hit)

    titles = english(Simulation(site, 0).crawl())
    assert titles[:31] == ENGLISH and set(titles[31:]) <= {"Nicht gefunden", "Not found"}


def gated(refusal, opening):
    """Every page but the first needs the cookie that /enter sets."""

    def site(hit):
        if hit.path == "/enter":
            return opening
        if hit.path.startswith("/gate"):
            return page("Gate", ("/enter", "Enter"))
        if (n := number(hit)) is None:
            return None
        if n and "k=1" not in cookies(hit):
            return refusal
        return page(f"English {n}", "/enter", *(["/hall"] * (not n)), *children(n) * bool(n))

    def with_hall(hit):
        # Its links come after /enter has responded, as a crawl of one request at a time finds them.
        return page("Hall", *children(0)) if hit.path == "/hall" else site(hit)

    return with_hall


@pytest.mark.parametrize(
    "refusal",
    [
        redirect("/gate"),
        redirect("/", 301),
        Reply("No entry", 403),
        None,
        Reply(status=500),
        page("Are you over 18?", "/enter"),
    ],
    ids=["302", "301", "403", "404", "500", "200"],
)
@pytest.mark.parametrize(
    "opening",
    [redirect("/", Set_Cookie="k=1"), Reply(page("Welcome"), headers={"Set-Cookie": "k=1"})],
    ids=["redirect", "page"],
)
def test_a_gate_that_a_link_opens_stays_open(serve, crawl, refusal, opening):
    crawl.run(serve(gated(refusal, opening)).url, CONCURRENT_REQUESTS=1)
    assert [title for title in crawl.titles() if "English" in title] == ENGLISH


@pytest.mark.parametrize("order", range(2))
def test_nor_if_the_choice_is_kept_in_the_sessions_own_cookie(order):
    assert english(Simulation(switched("/x7", f"session={1:032}", True), order).crawl()) == ENGLISH


@pytest.mark.parametrize("order", range(2))
def test_pages_that_need_a_region_get_it_and_no_language_with_it(order):
    translated = switched("/?lang=de", "lang=de", redirects=True)

    def site(hit):
        if hit.path == "/us":
            return redirect("/", Set_Cookie="country=us")
        if hit.path == "/":
            return Reply(translated(hit) + anchors(["/us"]), headers={"Set-Cookie": "country=none"})
        is_closed = (number(hit) or 0) > 14 and "country=us" not in cookies(hit)
        return redirect("/") if is_closed else translated(hit)

    assert english(Simulation(site, order).crawl()) == ENGLISH


@pytest.mark.parametrize("order", range(4))
def test_a_gate_in_unknown_words_is_known_by_its_copies(order):
    opening = Reply(page("Tervetuloa"), headers={"Set-Cookie": "k=1"})
    site = gated(page("Portti", "/enter"), opening)
    rows = Simulation(site, order).crawl()
    assert sorted(row["title"] for row in rows) == [*ENGLISH, "Hall", "Tervetuloa"]


@pytest.mark.parametrize("seed", range(4))
def test_refusals_that_arrive_while_a_cookie_is_saved_are_retried(serve, crawl, monkeypatch, seed):
    save, delays = SqliteLedger.note, random.Random(seed)
    paths = [f"/p/{n}" for n in range(12)]

    async def save_over_a_network(ledger, name, value):
        await asyncio.sleep(0.02)
        await save(ledger, name, value)

    def site(hit):
        if hit.path == "/set":
            return redirect("/", Set_Cookie="ok=1")
        if hit.path in paths:
            reply = Reply(page(hit.path)) if cookies(hit) else redirect("/set")
            return replace(reply, delay=delays.uniform(0, 0.05))
        return page("/", *paths) if hit.path == "/" else None

    monkeypatch.setattr(SqliteLedger, "note", save_over_a_network)
    crawl.run(serve(site).url)
    assert crawl.titles() == sorted(["/", *paths])


def test_a_session_that_each_page_renews_is_carried_on(serve, crawl):
    latest = []

    def site(hit):
        if (n := number(hit)) is None:
            return None
        if latest and latest[-1] not in cookies(hit):
            return Reply(status=403)
        latest.append(f"t={n:032x}")
        body = page(f"English {n}", f"/p/{min(n + 1, 30)}")
        return Reply(body, headers={"Set-Cookie": latest[-1] + "; Path=/"})

    crawl.run(serve(site).url)
    assert crawl.titles() == ENGLISH


@pytest.mark.process
def test_a_cookie_that_is_not_utf_8_comes_back_as_it_was(serve, crawl):
    def site(hit):
        if "name=Jürgen" in cookies(hit):  # the server reads headers as Latin-1
            return page("home") if hit.path == "/" else None
        return redirect(hit.path, Set_Cookie="name=Jürgen".encode("latin-1"))

    crawl.run(serve(site).url)
    assert crawl.titles() == ["home"]
