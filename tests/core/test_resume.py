import signal
import sqlite3
from contextlib import closing
from xml.etree import ElementTree

import pytest

from fixtures.commands import checked, crawl_with_kills
from fixtures.marks import exhaustive
from fixtures.pages import anchors, page, tree
from fixtures.server import Reply, redirect
from fixtures.waiting import wait_until


@pytest.mark.parametrize("size", [1000, *exhaustive([3000])])
def test_five_kills_lose_nothing(serve, tmp_path, size):
    rows, most_repeats = crawl_with_kills(tmp_path, serve(tree(size)), seed=0, pages=size)
    assert len(rows) == len({row["url"] for row in rows}) == size
    assert most_repeats <= 100


@pytest.mark.process
def test_ctrl_c_then_the_whole_crawl_in_every_format(serve, crawl):
    server = serve(tree(300), stall_after=50)
    process = crawl.start(server.url)
    with server.stalled():
        process.send_signal(signal.SIGINT)
        assert "to resume" in checked(process.result(), 3).log
    stalled = len(server.hits) - 50
    assert 0 < len(crawl.feed()) < 300
    for _ in ("resumed", "already finished"):
        crawl.run(server.url, "-O", "pages.csv", "-O", "pages.json", "-O", "pages.xml")
        assert len(crawl.feed()) == len(crawl.feed("pages.csv")) == 300
        assert len(crawl.feed("pages.json")) == 300
        assert len(ElementTree.parse(crawl.folder / "pages.xml").getroot()) == 300
    assert len(server.paths) == 300 + stalled


def test_the_cap_survives_a_kill(serve, crawl):
    server = serve(tree(1000))
    crawl.kill_after(server, 200, max_pages=400)
    crawl.run(server.url, max_pages=400)
    assert len(crawl.feed()) == 400


def test_attempts_chains_and_cookies_survive_a_kill(serve, crawl):
    def end(hit):
        return Reply(page(hit.headers.get("Cookie", "no cookie")), until=lambda: hit.nth > 1)

    server = serve(
        {
            "/": Reply(page("home", "/a", "/bad"), headers={"Set-Cookie": "who=me"}),
            "/a": redirect("/b"),
            "/b": redirect("/end"),
            "/end": end,
            "/bad": lambda hit: Reply(status=500, until=lambda: hit.nth != 3),
        }
    )
    process = crawl.start(server.url)
    wait_until(lambda: server.counts["/bad"] == 3 and server.counts["/end"])
    wait_until(lambda: "Hop 2" in crawl.command("explain", "/end").out)
    wait_until(lambda: "Attempt 2" in crawl.command("explain", "/bad").out)
    process.kill()
    process.result()
    crawl.run(server.url, SITECRAWLER_RETRY_DELAY=0.01, code=5)
    assert {row["title"]: row["redirects"] for row in crawl.feed()} == {"home": 0, "who=me": 2}
    assert (server.counts["/a"], server.counts["/bad"]) == (1, 7)


def test_appending_to_a_feed_is_refused(serve, crawl):
    server = serve(tree(3))
    crawl.run(server.url, "-o", "%(name)s.json", feed=None)
    assert "Use -O" in crawl.run(server.url, "-o", "%(name)s.json", feed=None, code=2).log
    assert len(crawl.feed("site.json")) == 3
    assert "Two feeds" in crawl.run(server.url, "-o", "x.jl", "-o", "./x.jl", feed=None, code=2).log


def test_a_second_process_is_refused_while_readers_are_welcome(serve, crawl):
    server = serve({"/": page("home", "/slow"), "/slow": Reply(until=lambda: False)})
    process = crawl.start(server.url)
    wait_until(lambda: server.counts["/slow"])
    assert "Another process" in crawl.run(server.url, code=2).log
    assert "running" in crawl.command("status").out
    wait_until(lambda: len(crawl.table("pages")) == 1)
    process.send_signal(signal.SIGTERM)
    checked(process.result(), 3)
    assert "stopped" in crawl.command("status").out


def newer(path):
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 99")


def scribbled(path):
    with path.open("r+b") as file:
        file.seek(8192)
        file.write(b"\xff" * 20_000)


def one_row_garbled(path):
    with closing(sqlite3.connect(path)) as database, database:
        [item] = database.execute("SELECT item FROM answers WHERE rowid = 2").fetchone()
        garbled = item[:-20] + bytes([item[-20] ^ 1]) + item[-19:]
        database.execute("UPDATE answers SET item = ? WHERE rowid = 2", [garbled])


@pytest.mark.parametrize(
    ("harm", "options", "message"),
    [
        (None, {"start_url": "http://127.0.0.1:1"}, "Give the same start_url"),
        (None, {"max_depth": 1}, "Give the same max_depth"),
        (None, {"css_name": "h1::text"}, "Give the same css_name"),
        (newer, {}, "format version 99"),
        (scribbled, {}, "is damaged"),
        (one_row_garbled, {}, "is damaged"),
        (None, {"feed": "any/ledger.sqlite:json"}, "is a crawl's ledger"),
        (lambda path: path.write_bytes(path.read_bytes()[:30_000]), {}, "is damaged"),
        (lambda path: path.write_text("not a database " * 99), {}, "is damaged"),
    ],
)
def test_a_crawl_that_cannot_go_on_is_left_alone(serve, crawl, harm, options, message):
    server = serve(tree(3))
    crawl.run(server.url)
    ledger = crawl.folder / crawl.name / "ledger.sqlite"
    if harm:
        harm(ledger)
    before, requests = ledger.read_bytes(), len(server.hits)
    assert message in crawl.run(server.url, code=2, **options).log
    assert (ledger.read_bytes(), len(server.hits), len(crawl.feed())) == (before, requests, 3)


def test_a_full_disk_keeps_what_was_committed(serve, crawl):
    server = serve(tree(1000))
    log = crawl.run(server.url, feed=None, limits={"FSIZE": 1_000_000}, code=1).log
    assert "Cannot write the ledger" in log
    assert 0 < len(crawl.table("pages")) < 1000
    crawl.run(server.url)
    assert len({row["url"] for row in crawl.feed()}) == len(crawl.feed()) == 1000


def test_columns_keep_their_order_and_their_matches(serve, either):
    server = serve({"/": page("home", "/a", body="<b>5</b>"), "/a": page("a")})
    either.run(server.url, css_p="b::text", css_h="h1::text", max_pages=1)
    log = either.run(server.url, css_h="h1::text", css_p="b::text").log
    rows = [*either.table("pages"), either.feed()[-1]]
    assert [list(row)[-2:] for row in rows] == [["p", "h"]] * 3
    assert "never matched" not in log


def test_advice_and_warnings_follow_a_resume(serve, crawl):
    def blocking(hit):
        return page(hit.path) if "Cookie" in hit.headers else Reply(status=403)

    site = dict.fromkeys(["/a", "/b", "/c"], blocking)
    server = serve({"/": page("home", *site), "/robots.txt": "User-agent: *\nDisallow: /no"} | site)
    crawl.run(server.url, code=5)
    assert "--retry-dead" in crawl.command("explain", "/a").out
    assert "bot wall" in crawl.command("status").out
    assert "not be allowed" in crawl.command("explain", "/no").out
    cookie = '{"Cookie": "a=b"}'
    crawl.run(server.url, retry_dead=True, DEFAULT_REQUEST_HEADERS=cookie, ROBOTSTXT_OBEY=False)
    assert len(crawl.feed()) == 4 and "bot wall" not in crawl.command("status").out
    assert "It would be allowed." in crawl.command("explain", "/no").out


def test_a_limit_that_held_rows_reach_ends_the_run_and_loses_none(serve, crawl):
    site = {f"/p{number}.html": page(f"Item {number}") for number in range(120)}
    site["/"] = page("Home", body=anchors((path, "Read") for path in site))
    server = serve(site)
    crawl.run(server.url, CLOSESPIDER_ITEMCOUNT=10)
    assert 10 <= len(crawl.feed()) < len(site)
    crawl.run(server.url)
    assert sorted(row["url"] for row in crawl.feed()) == sorted(server.url + path for path in site)
