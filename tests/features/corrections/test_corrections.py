"""A resume with other patterns, more start URLs or a longer list."""

import signal
from collections import Counter

import pytest

from fixtures import released
from fixtures.commands import checked
from fixtures.pages import page, prose, urlset
from fixtures.server import Reply, redirect
from fixtures.services import Redis
from fixtures.waiting import wait_until
from sitecrawler.ledger.sqlite.ledger import SqliteLedger

TAGS = [f"/tag/{number}" for number in range(3)]
ARTICLES = [f"/article/{number}" for number in range(3)]
CANONICAL = '<link rel="canonical" href="/guide">'


def blog(**more):
    pages = {path: page(path, "/") for path in (*TAGS, *ARTICLES)}
    return {"/": page("Home", *TAGS, *ARTICLES, *more.values()), **pages}


def paths(crawl, server):
    return sorted(row["url"].removeprefix(server.url) for row in crawl.feed())


def test_rows_leave_and_return_without_a_request(serve, either):
    server = serve(blog() | {"/tag/0": page("/tag/0", "/missing")})
    either.run(server.url, markdown_dir="md")
    rows, asked = either.feed(), len(server.hits)

    log = either.run(server.url, exclude="/tag/", markdown_dir="md").log
    assert "exclude=/tag/ added" in log and "Removed: 3 rows, 0 queued URLs" in log
    assert "3 URLs matching your exclude" in log and "never matched" not in log
    assert (
        paths(either, server) == ["/", *ARTICLES]
        and len(either.table("pages", "-a", "keep=all")) == 4
    )
    assert len(list(either.folder.glob("md/**/*.md"))) == 4
    assert not [row for row in either.table("links") if "/tag/" in row["source"]]
    assert either.table("broken") == []
    assert "skipped (excluded)" in either.command("explain", "/tag/1").out
    assert "(excluded)" in either.command("explain", "/tag/unknown").out
    either.command("report", "-O", "report.html")

    assert "Brought back: 3 rows" in either.run(server.url, markdown_dir="md").log
    assert sorted(either.feed(), key=str) == sorted(rows, key=str) and len(server.hits) == asked
    assert len(list(either.folder.glob("md/**/*.md"))) == 7 and len(either.table("broken")) == 1


def test_what_is_excluded_gives_its_room_back_and_leaves_the_queue(serve, crawl):
    server = serve(blog())
    crawl.run(server.url, max_pages=3)
    assert paths(crawl, server) == ["/", *TAGS[:2]]
    log = crawl.run(server.url, "--exclude=/tag/", "--exclude=/tgs/", max_pages=3).log
    assert "Removed: 2 rows, 1 queued URL" in log and log.count("never matched") == 1
    for _ in range(2):
        assert paths(crawl, server) == ["/", *ARTICLES[:2]] and not server.counts[TAGS[2]]
        crawl.run(server.url, "--exclude=/tag/", "--exclude=/tgs/", max_pages=3)


@pytest.mark.parametrize("reply", [Reply(status=500), Reply("Slow down", 429), Reply("No", 403)])
def test_excluded_failures_do_not_count_against_the_verdict(serve, crawl, reply):
    failing = [f"/admin/{number}" for number in range(12)]
    server = serve(blog(**{each: each for each in failing}) | dict.fromkeys(failing, reply))
    options = {"RETRY_TIMES": 1, "SITECRAWLER_OUTAGE_TIMEOUT": 5}
    assert "not complete" in crawl._finish(server.url, **options).log
    asked = len(server.hits)
    assert "The crawl is complete" in crawl.run(server.url, exclude="/admin/", **options).log
    assert not [hit for hit in server.hits[asked:] if hit.path in failing]
    assert len(crawl.feed()) == 7 and crawl.table("dead") == crawl.table("broken") == []


def test_a_copy_is_the_row_only_while_its_original_is_excluded(serve, crawl):
    site = {
        "/": page("Home", "/a", "/guide", "/more"),
        "/more": page("More", "/old/copy", "/last", "/guide?a=1&b=2"),
        "/last": page("Last", "/older/late/copy"),
        **dict.fromkeys(["/a", "/old/copy", "/older/late/copy"], page("A")),
        "/guide": page("Guide", "/", body=prose("guide", 80)),
        "/guide?a=1&b=2": page("Guide", body=prose("guide", 80), head=CANONICAL),
    }
    server = serve(site)
    crawl.run(server.url, exclude="late")
    assert crawl.verdicts(server.url)["/guide?a=1&b=2"][0] == "variant"
    first, others = paths(crawl, server), ["/", "/last", "/more"]
    crawl.run(server.url, exclude="late|/a$|/guide$")
    assert paths(crawl, server) == sorted([*others, "/guide?a=1&b=2", "/old/copy"])
    crawl.run(server.url, exclude="/old/|/a$|/guide$")
    assert paths(crawl, server) == sorted([*others, "/guide?a=1&b=2", "/older/late/copy"])
    crawl.run(server.url)
    assert paths(crawl, server) == first == sorted([*others, "/a", "/guide"])


def articles_with_print_views(count):
    site = {"/": page("Home", *(f"/article/{number}" for number in range(count)))}
    for number in range(count):
        view, body = f"/article/{number}?print=1", prose(number, 80)
        site[f"/article/{number}"] = page(f"Article {number}", (view, "Print"), body=body)
        site[view] = page(f"Article {number}", body=body)
    return site


def test_links_that_are_let_in_later_are_judged_as_in_a_new_crawl(serve, crawl):
    server = serve(articles_with_print_views(60))
    crawl.run(server.url, exclude="print")
    crawl.run(server.url)
    assert len(crawl.feed()) == 61 and 0 < sum("print" in each for each in server.paths) < 60


@pytest.mark.exhaustive
def test_a_trap_opens_once_the_pages_that_it_repeated_have_left(serve, crawl):
    server = serve(site := articles_with_print_views(60))
    site["/views"] = page("Views", *(each for each in site if "print" in each))
    crawl.run(server.url)
    assert len(crawl.feed()) == 61 and len(server.paths) < 121
    crawl.run(None, server.url, server.url + "/views", exclude=r"\d$(?<!print=1)")
    assert sum("print" in each for each in paths(crawl, server)) == 60


@pytest.mark.parametrize("stores_html", [True, False])
def test_a_link_that_acts_stays_out_when_its_pattern_is_dropped(serve, crawl, stores_html):
    acting = '<a href="/x/1" data-method="delete">Go</a><a href="/x/2">Log out</a>'
    server = serve({"/": page("Home", "/x/3", body=acting), "/x/3": page("Three")})
    new = crawl.another()
    new.run(server.url)
    server.hits.clear()
    crawl.run(server.url, exclude="/x/", SITECRAWLER_STORE_HTML=stores_html)
    crawl.run(server.url, SITECRAWLER_STORE_HTML=stores_html)
    assert crawl.verdicts(server.url) == new.verdicts(server.url) and "/x/1" not in server.paths


def test_a_page_that_was_met_in_an_excluded_spelling_is_fetched_in_another(serve, crawl):
    tagged = "/a?utm_source=x"
    site = {"/": page("Home", tagged, "/b"), "/b": page("B", "/c"), "/c": page("C", "/a")}
    server = serve(site | dict.fromkeys(["/a", tagged], page("A")))
    crawl.run(server.url)
    crawl.run(server.url, exclude="utm_")
    assert paths(crawl, server) == ["/", "/a", "/b", "/c"]


def test_a_chain_of_next_pages_goes_on(serve, crawl):
    site = {
        f"/p/{n}": page(n, "/about", body=f'<a class=n href="/p/{n + 1}">Next</a>')
        for n in range(5)
    }
    server = serve(site)
    crawl.run(server.url + "/p/1", next_selector="a.n", exclude="/3|about")
    crawl.run(server.url + "/p/1", next_selector="a.n")
    assert server.paths == [f"/p/{number}" for number in range(1, 6)]


def test_a_new_site_brings_its_seen_links_its_robots_txt_and_its_sitemaps(serve, crawl):
    other = serve({path: page("Other " + path) for path in ("/", "/seen", "/to", "/map", "/no")})
    other.site["/robots.txt"] = "User-agent: *\nDisallow: /no"
    other.site["/sitemap.xml"] = urlset([other.url + "/map"])
    home = page("Home", other.url + "/seen", other.url + "/no", "/away")
    server = serve({"/": home, "/away": redirect(other.url + "/to")})
    crawl.run(server.url)
    crawl.run(None, other.url, server.url)
    assert sorted(other.paths) == ["/", "/map", "/seen", "/to"] and len(crawl.feed()) == 5
    assert (
        server.paths == ["/", "/away"] and f"Site:     {server.url}" in crawl.command("status").out
    )
    assert "already reached its end" in crawl.run(None, server.url, other.url).log


@pytest.mark.parametrize("added", ["/", "/to"])
def test_a_start_url_that_led_off_the_site_is_mended_by_adding_that_site(serve, crawl, added):
    other = serve({"/": page("Other"), "/to": page("To", "/")})
    server = serve({"/": redirect(other.url + "/to")})
    crawl.run(server.url, code=1)
    assert "The crawl is complete" in crawl.run(None, server.url, other.url + added).log
    assert crawl.titles() == ["Other", "To"]


@pytest.mark.exhaustive
def test_excluded_shells_do_not_count_against_the_verdict(serve, crawl):
    shells = {f"/app/{n}": f"<title>{n}</title><script src=/a.js></script>" for n in range(12)}
    server = serve(blog(**{each: each for each in shells}) | shells)
    assert "-a render=true" in crawl.run(server.url).log
    assert "-a render=true" in crawl.run(server.url, exclude="/tag/").log
    assert "The crawl is complete" in crawl.run(server.url, exclude="/app/").log


@pytest.mark.exhaustive
def test_checks_follow_the_patterns(serve, crawl):
    server = serve(
        {
            "/": page("Home", "/a", body="<img src=/img/1.png>"),
            "/a": page("A", body="<img src=/2.png>"),
        }
    )
    crawl.run(server.url, check="assets")
    asked = len(server.hits)
    for exclude, broken in (("img", 1), ("/a$", 1), ("png", 0), ("", 2)):
        crawl.run(server.url, check="assets", exclude=exclude)
        assert len(crawl.table("broken")) == broken
    assert len(server.hits) == asked


def test_a_known_page_becomes_a_start_url_with_depth_0(serve, crawl):
    server = serve({f"/{number or ''}": page(number, f"/{number + 1}") for number in range(9)})
    crawl.run(server.url, max_depth=2)
    crawl.run(None, server.url, server.url + "/1", max_depth=2, exclude="/1$")
    assert {row["title"]: row["depth"] for row in crawl.feed()} == {"0": 0, "1": 0, "2": 1, "3": 2}
    assert set(Counter(server.paths).values()) == {1}


@pytest.mark.exhaustive
def test_a_start_url_adds_its_folder(serve, crawl):
    site = {"/a/": page("A", "/b/x", "/c/x"), "/b": redirect("/b/", 301)}
    server = serve(site | {path: page(path) for path in ("/b/", "/b/x", "/c/x")})
    crawl.run(server.url + "/a/", folder="true")
    crawl.run(None, server.url + "/a/", server.url + "/b", folder="true")
    assert paths(crawl, server) == ["/a/", "/b/", "/b/x"]


@pytest.mark.parametrize("follow", ["true", "false"])
def test_a_list_may_gain_lines_anywhere_and_lose_none(serve, crawl, follow):
    server = serve({path: page(path) for path in ("/a", "/b", "/c")})
    other = serve({"/": page("Other")})

    def run(*urls, code=0):
        (crawl.folder / "urls.txt").write_text("\n".join(urls))
        return crawl.run(None, url_list="urls.txt", follow=follow, code=code).log

    a, b, c = (server.url + path for path in ("/a", "/b", "/c"))
    run(a, c)
    run(other.url, a, b, c)
    assert sorted(server.paths) == ["/a", "/b", "/c"] and len(crawl.feed()) == 4
    assert "line 4" in crawl.command("explain", c).out
    assert f"{b} in line 3" in run(other.url, a, c, code=2) and a in run(b, c, other.url, code=2)
    assert "already reached its end" in run(other.url, a, b, c)


def test_a_start_url_cannot_be_dropped(serve, crawl):
    server = serve(blog())
    crawl.run(None, server.url, server.url + TAGS[0])
    for starts in ([server.url], [server.url + TAGS[0]], [server.url + TAGS[1]]):
        log = crawl.run(None, *starts, code=2).log
        assert "not drop one" in log and "fresh" in log and "another" in log
    assert "max_depth" in crawl.run(server.url, max_depth=1, code=2).log
    assert len(crawl.table("pages")) == 7


def test_a_corrected_crawl_can_be_refreshed(serve, crawl):
    server = serve(blog())
    crawl.run(server.url)
    crawl.run(server.url, exclude="/tag/")
    crawl.another().run(server.url, since=crawl.name)
    assert Counter(row["change"] for row in crawl.feed()) == {"unchanged": 4, "added": 3}


@pytest.mark.parametrize("step", [17, pytest.param(1, marks=pytest.mark.exhaustive)])
def test_a_correction_survives_a_kill_after_any_write(serve, crawl, monkeypatch, step):
    """Each write is made durable at once, as in Redis, and from some write on none is."""
    site = blog(copy="/z/copy", more="/z/more") | {
        "/z/copy": page(TAGS[0], "/"),
        "/new": page("New"),
    }
    server = serve(site | {"/z/more": page("More")})
    left = [float("inf")]

    def counting(write):
        async def call(ledger, *arguments):
            result = await write(ledger, *arguments)
            left[0] -= 1
            if left[0] >= 0:
                await ledger.flush()
            if left[0] == 0:
                ledger._connections[-1].execute("PRAGMA query_only = ON")
            return result

        return call

    note = SqliteLedger.note
    for name in ("replace", "revise", "enqueue", "commit"):
        monkeypatch.setattr(SqliteLedger, name, counting(getattr(SqliteLedger, name)))
    monkeypatch.setattr(
        SqliteLedger, "note", lambda *call: (note if call[1] == "taken" else counting(note))(*call)
    )
    for writes in range(3, 1000, step):
        each, left[0] = crawl.another(), float("inf")
        each.run(server.url, exclude="more")
        words, left[0] = [server.url, server.url + "/new", "--exclude=/tag/"], writes
        each._finish(None, *words)
        was_killed, left[0] = left[0] <= 0, float("inf")
        each.run(None, *words)
        assert paths(each, server) == ["/", *ARTICLES, "/new", "/z/copy", "/z/more"], writes
        if not was_killed:
            break
    assert writes > 20


def test_live_workers_with_the_old_arguments_are_not_overruled(serve, shared):
    server = serve(blog(slow="/slow") | {"/slow": Reply(until=lambda: False)})
    worker = shared.start(server.url, SITECRAWLER_LEASE_TIMEOUT=5)
    wait_until(lambda: server.counts["/slow"])
    assert "stop them all" in shared.run(server.url, exclude="/tag/|slow", code=2).log
    worker.send_signal(signal.SIGTERM)
    checked(worker.result(), 3)
    for each in [shared.start(server.url, exclude="/tag/|slow", feed=None) for _ in range(2)]:
        checked(each.result())
    assert len(shared.table("pages")) == 4 and server.counts["/slow"] == 1


@pytest.mark.exhaustive
def test_a_worker_that_was_taken_for_dead_stops_after_a_correction(serve, shared):
    server = serve(blog(slow="/slow") | {"/slow": Reply(until=lambda: False)})
    worker = shared.start(server.url, SITECRAWLER_LEASE_TIMEOUT=2, feed=None)
    wait_until(lambda: server.counts["/slow"])
    worker.send_signal(signal.SIGSTOP)
    shared.run(server.url, exclude="/tag/|slow")
    worker.send_signal(signal.SIGCONT)
    assert "out of touch" in checked(worker.result(), 2).log and len(shared.table("pages")) == 4


@pytest.mark.exhaustive
def test_a_cluster_takes_corrections_and_starts_afresh(serve, crawl, cluster):
    server, crawl.redis_url = serve(blog()), cluster.url
    for options, rows in (
        ({}, 7),
        ({"exclude": "tag"}, 4),
        ({"fresh": "true", "include": "tag/1"}, 2),
        ({}, 7),
    ):
        crawl.run(server.url, **options)
        assert len(crawl.feed()) == len(crawl.table("pages")) == rows


@pytest.mark.exhaustive
def test_a_name_that_comes_from_more_start_urls_is_not_taken_in_silence(serve, crawl, redis_server):
    server = serve(blog())
    words = [server.url, "--redis", redis_server.url]
    name = crawl.typed(*words).log.partition("Crawl:")[2].split()[0]
    assert f"add --crawl-id {name}" in crawl.typed(server.url + TAGS[0], *words).log


@pytest.mark.parametrize("store", ["sqlite", pytest.param("redis", marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize(
    "release",
    ["format-1", *(pytest.param(f"format-{n}", marks=pytest.mark.exhaustive) for n in (2, 3))],
)
def test_a_released_crawl_takes_corrections(serve, crawl, monkeypatch, request, release, store):
    monkeypatch.setenv("http_proxy", serve(released.site()).url)
    client = None
    if store == "redis":
        redis = Redis(crawl.folder / "redis").__enter__()
        request.addfinalizer(lambda: redis.__exit__(None, None, None))
        crawl.redis_url, client = redis.url, redis.client
    tables = released.restore(release, "killed", crawl, client)
    stored = {row["url"].removeprefix(released.ORIGIN) for row in tables["pages"]}

    def rows(**more):
        crawl.run(released.ORIGIN, **released.ARGUMENTS, exclude="failing", **more)
        return {row["url"].removeprefix(released.ORIGIN) for row in crawl.table("pages")}

    crawl.run(released.ORIGIN, **released.ARGUMENTS, exclude="article|failing")
    fewer = {row["url"].removeprefix(released.ORIGIN) for row in crawl.table("pages")}
    assert {"/copy", "/behind"} <= fewer and not any("article" in each for each in fewer)
    articles = {f"/article/{number}" for number in range(12)}
    duplicate = "/article/0" if "/copy" in stored else "/copy"
    assert rows() == (fewer | articles) - {duplicate}


@pytest.mark.exhaustive
def test_held_pages_leave_and_are_judged_when_they_return(serve, crawl, monkeypatch):
    site = serve(released.larger_site())
    monkeypatch.setenv("http_proxy", site.url)
    urls = released.restore("format-3", "stopped", crawl, None)["urls"]
    held = {row["url"] for row in urls if row["reason"] == "undecided"}
    crawl.run(released.ORIGIN, **released.ARGUMENTS, exclude="annex/guide.|failing", keep="all")
    assert held and held.isdisjoint(row["url"] for row in crawl.feed())
    crawl.run(released.ORIGIN, **released.ARGUMENTS, exclude="failing")
    outcomes = {row["outcome"] for row in crawl.table("urls") if row["url"] in held}
    assert outcomes <= {"page", "duplicate", "variant"} and held.isdisjoint(site.counts)
