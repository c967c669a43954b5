import gzip
import itertools
import zlib

import brotli
import pytest

from fixtures.commands import checked
from fixtures.pages import page, tree, urlset
from fixtures.server import Reply, redirect
from fixtures.waiting import wait_until
from sitecrawler.utils.zstandard import zstd

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.02, "SITECRAWLER_BREAKER_COOLDOWN": 0.2}


@pytest.mark.process
def test_only_transient_failures_are_retried(serve, either):
    failures = {
        **{f"/{status}": Reply(status=status) for status in (408, 500, 502, 503, 504, 522)},
        "/reset": Reply(reset=True),
        "/cut": Reply("<p>half", headers={"Content-Length": 900}),
        "/corrupt": Reply("no gzip", headers={"Content-Encoding": "gzip"}),
        "/404": Reply(status=404),
        "/private": Reply(status=403),
    }

    def site(hit):
        if hit.path in failures:
            return failures[hit.path] if hit.nth == 1 else page(hit.path)
        return page("home", *failures) if hit.path == "/" else None

    server = serve(site)
    either.run(server.url, **QUICK)
    assert set(either.titles()) == {"home", *failures} - {"/404", "/private"}
    assert server.counts["/404"] == server.counts["/private"] == 1


def test_a_response_that_never_comes_is_retried(serve, crawl):
    def slow(hit):
        return Reply(page("slow"), until=lambda: hit.nth > 1)

    crawl.run(serve({"/": slow}).url, DOWNLOAD_TIMEOUT=1, RETRY_TIMES=50, **QUICK)
    assert crawl.titles() == ["slow"]
    assert "no full answer within 1 s" in crawl.command("explain", "/").out


def test_dead_letters_and_retry_dead(serve, either):
    site = {f"/p/{n}": page(f"Page {n}") for n in range(20)}
    server = serve(site | {"/": page("home", "/bad", *site), "/bad": Reply(status=500)})
    either.run(server.url)
    assert server.counts["/bad"] == 6  # five, and one more at the end
    [dead] = either.table("dead")
    assert (dead["attempts"], dead["status"], dead["referrer"]) == (6, 500, server.url + "/")
    assert dead["first_attempt_at"] < dead["last_attempt_at"]
    server.site["/bad"] = page("mended")
    either.run(server.url)
    assert server.counts["/bad"] == 6
    either.run(server.url, retry_dead="True")
    assert "mended" in either.titles() and not either.table("dead")


def test_an_exception_in_one_page_is_a_dead_letter(serve, crawl):
    server = serve(
        {"/": page("home", "/odd"), "/odd": page("odd", "/ok", body="<b>1</b>"), "/ok": page("ok")}
    )
    crawl.run(server.url, xpath_x="//b[count(1)]", code=5)
    assert crawl.titles() == ["home", "ok"]
    assert [row["reason"] for row in crawl.table("dead")] == ["parse_error"]


@pytest.mark.parametrize("fan", [1, 5])
def test_an_outage_costs_no_attempts(serve, either, fan):
    """The outage lasts until three probes, which are of URLs that have worked, have failed."""
    healthy, served, failed = tree(60, fan), set(), []

    def site(hit):
        if len(server.hits) > 20 and sum(each.path in served for each in failed) < 3:
            failed.append(hit)
            return Reply(status=503)
        served.add(hit.path)
        return healthy(hit)

    server = serve(site)
    log = either.run(server.url, RETRY_TIMES=1, **QUICK).log
    assert len(either.feed()) == 60
    for change in (
        "closed -> open",
        "open -> half-open",
        "half-open -> open",
        "half-open -> closed",
    ):
        assert change in log


def test_a_site_that_stays_down_can_be_resumed(serve, either):
    server = serve(tree(200), stall_after=40)
    process = either.start(server.url, SITECRAWLER_OUTAGE_TIMEOUT=1, **QUICK)
    with server.stalled():
        server.stop()
    assert "stayed down" in checked(process.result(), 3).log
    either.run(server.url, code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.5, **QUICK)
    server.start()
    either.run(server.url, **QUICK)
    assert len(either.table("pages")) == 200


def test_a_failing_robots_txt_is_waited_for(serve, crawl):
    def robots(hit):
        return Reply(status=503) if hit.nth < 8 else "User-agent: *\nDisallow: /no"

    server = serve({"/robots.txt": Reply(status=500), "/": page("home", "/no")})
    assert "robots.txt" in crawl.run(server.url, code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.2).log
    assert not server.paths
    server.site["/robots.txt"] = robots
    crawl.run(server.url, SITECRAWLER_RETRY_DELAY=0.001)
    assert server.paths == ["/"]


@pytest.mark.process
def test_limits_are_reasons_and_the_crawl_goes_on(serve, crawl):
    def endless(chunk, media):
        return lambda hit: Reply(itertools.repeat(chunk * 4096), headers={"Content-Type": media})

    site = {
        "/big": page("big", body="x" * 3_000_000),
        "/bomb": Reply(gzip.compress(b" " * 9_000_000), headers={"Content-Encoding": "gzip"}),
        "/stream": endless(b"<p>", "text/html"),
        "/radio": endless(b"\1\2", "audio/mpeg"),
        "/untyped": endless(b"\1\2", None),
        "/nested": "<div>" * 300_000,
        "/sloppy": page("sloppy", "/after", body="<div><font>" * 3000),
        "/links": page("links", *(f"http://other.test/{n}" for n in range(30))),
    }
    server = serve({"/": page("home", *site), "/after": page("after"), **site})
    crawl.run(server.url, DOWNLOAD_MAXSIZE=2_000_000, SITECRAWLER_MAX_LINKS=20, code=5)
    verdicts = crawl.verdicts(server.url)
    assert [verdicts[path][1] for path in site] == [
        *["too_large"] * 3,
        *["not_html"] * 2,
        "too_nested",
        "",
        "too_many_links",
    ]
    assert crawl.titles() == ["after", "home", "links", "sloppy"]
    assert max(server.counts.values()) == 1
    crawl.run(server.url, DOWNLOAD_MAXSIZE=4_000_000, code=5)
    assert "big" in crawl.titles()


def test_an_outage_of_the_twin_that_the_start_url_leads_to(serve, crawl, monkeypatch):
    healthy = tree(60)

    def site(hit):
        if hit.path.startswith("http://site.test"):
            return redirect(hit.path.replace("//", "//www."), 301)
        hit.path = hit.path.removeprefix("http://www.site.test")
        return healthy(hit) if len(proxy.hits) < 20 else Reply(status=503)

    proxy = serve(site)
    monkeypatch.setenv("http_proxy", proxy.url)
    crawl.run("http://site.test", code=3, SITECRAWLER_OUTAGE_TIMEOUT=0.5, **QUICK)
    assert not crawl.table("dead")


@pytest.mark.process
def test_sloppy_responses_cost_no_page(serve, crawl):
    packed = gzip.compress(page("cut", "/after").encode())
    mapped = gzip.compress(urlset(f"/listed/{n}" for n in range(3)).encode())
    site = {
        "/cut": lambda hit: Reply(
            [packed[: 99 if hit.nth == 1 else None]], headers={"Content-Encoding": "gzip"}
        ),
        "/twice": Reply(page("twice"), headers={"content-length": len(page("twice"))}),
        "/many": Reply(page("many"), headers={f"X-{n}": n for n in range(150)}),
        "/spaced": Reply(page("spaced"), headers={"Cache Control": "none", "X-Late ": "1"}),
    }
    site["/"] = Reply(page("home", *site), headers={"Set-Cookie": "a=b\x01c"})
    site["/robots.txt"] = "Sitemap: /gone.xml"
    site["/sitemap.xml"] = lambda hit: Reply(mapped[: -12 if hit.nth == 1 else None])
    crawl.run(serve(site | {"/after": page("after"), "/listed/2": page("last")}).url, **QUICK)
    assert crawl.titles() == ["after", "cut", "home", "last", "many", "spaced", "twice"]


def test_retry_dead_also_tries_what_was_blocked(serve, crawl):
    server = serve({"/": page("home", "/a"), "/a": Reply(status=403)})
    crawl.run(server.url)
    server.site["/a"] = page("a")
    crawl.run(server.url, retry_dead=True)
    assert crawl.titles() == ["a", "home"]


@pytest.mark.process
def test_no_cut_off_body_passes_for_a_whole_one(serve, crawl):
    packers = {
        "gzip": gzip.compress,
        "deflate": zlib.compress,
        "br": brotli.compress,
        "zstd": zstd.compress,
    }

    def site(hit):
        name, share = hit.path[1:], 2 if hit.nth == 1 else 1
        body = page(name, f"/{name}-child").encode()
        if name in packers:
            packed = packers[name](body)
            return Reply(packed[: len(packed) // share], headers={"Content-Encoding": name})
        if name == "reset":
            return Reply([body[: len(body) // share]], reset=hit.nth == 1)
        if name == "rude":
            return Reply([page(name).encode() + b"</html>"], reset=True)
        if name == "sitemap.xml":
            listing = urlset(f"/listed-{n}" for n in range(10)).encode()
            return Reply([listing[: len(listing) // share]])
        return page(name) if name else page("home", *packers, "reset", "rude")

    server = serve(site)
    crawl.run(server.url, **QUICK)
    cut = [*packers, "reset"]
    expected = {"home", "rude", *cut, *(f"{name}-child" for name in cut)}
    assert set(crawl.titles()) == expected | {f"listed-{n}" for n in range(10)}
    assert server.counts["/rude"] == 1


def test_a_resume_probes_with_pages_of_the_run_before(serve, crawl):
    site = {f"/{kind}/{n}": page(f"{kind} {n}") for kind in "abc" for n in range(10)}
    server = serve({"/": page("home", *site), **site})
    crawl.run(server.url, max_pages=11, DOWNLOAD_DELAY=0.2)
    server.site |= dict.fromkeys(["/", *(f"/b/{n}" for n in range(10))], Reply(status=500))
    crawl.run(server.url, CONCURRENT_REQUESTS=1, SITECRAWLER_OUTAGE_TIMEOUT=2, **QUICK, code=5)
    assert len(crawl.feed()) == 21


def test_retry_after_outlasts_a_kill(serve, crawl):
    busy = Reply(status=429, headers={"Retry-After": 6})
    server = serve({"/": page("home", "/a"), "/a": lambda hit: busy if hit.nth == 1 else page("a")})
    process = crawl.start(server.url)
    wait_until(lambda: server.counts["/a"])
    wait_until(lambda: ("queued", "http_error") in crawl.verdicts(server.url).values())
    process.kill()
    process.result()
    seen = len(server.hits)
    crawl.run(server.url)
    # A bound that no delay can break: the pause began after the server had seen the request.
    assert server.hits[seen].at >= server.page_hits[1].at + 6


@pytest.mark.process
def test_sloppy_headers_cost_no_second_request(serve, crawl):
    healthy = tree(12, headers={"Cache Control": "none"})
    server = serve(healthy)
    crawl.run(server.url, CONCURRENT_REQUESTS=1)
    assert len(crawl.feed()) == 12 and len(server.paths) == 12
