"""Checks resume, work in a fleet, and keep to the crawl's limits."""

import signal

import sitecrawler
from fixtures import released
from fixtures.audit import PICTURE
from fixtures.commands import checked
from fixtures.pages import page
from fixtures.server import Reply, redirect

FILES = [f"/{n}.png" for n in range(150)]


def gallery():
    """Each of 10 pages has 15 pictures and a missing one."""
    pages = {
        f"/p/{n}": page(
            f"Page {n}", body="".join(f"<img src={f}>" for f in [*FILES[n::10], "/gone"])
        )
        for n in range(10)
    }
    return {"/": page("home", *pages)} | pages | dict.fromkeys(FILES, PICTURE)


def broken(crawl, server):
    rows = crawl.table("broken")
    return sorted(
        tuple(row[name].removeprefix(server.url) for name in ("url", "source")) for row in rows
    )


GONE = [("/gone", f"/p/{n}") for n in range(10)]


def test_a_kill_and_an_interrupt_lose_no_check(serve, either):
    server = serve(gallery())
    options = {"check": "assets", "SITECRAWLER_LEASE_TIMEOUT": 2}
    either.kill_after(server, 60, **options)
    server.stall_after = len(server.hits) + 30
    process = either.start(server.url, **options)
    with server.stalled():
        process.send_signal(signal.SIGINT)
    checked(process.result(), 3)
    assert "not complete" in either.command("status").out
    either.run(server.url, SITECRAWLER_LEASE_TIMEOUT=2)  # the crawl has kept its check
    assert set(FILES) <= set(server.paths) and broken(either, server) == GONE
    assert len(server.paths) < 11 + len(FILES) + 80


def test_a_fleet_asks_for_each_file_once(serve, shared):
    server = serve(gallery(), stall_after=0)
    checks = [{"check": "assets"}, {"check": "assets", "fail_on": "broken"}, {}]
    workers = [shared.start(server.url, feed=None, **each) for each in checks]
    with server.stalled():
        pass
    assert [worker.result().code for worker in workers] == [0, 4, 0]
    assert {server.counts[path] for path in FILES} == {1} and broken(shared, server) == GONE


def test_checks_do_not_count_against_the_cap(serve, either):
    server = serve(gallery())
    either.run(server.url, check="assets", max_pages=3, fail_on="broken", code=4)
    assert len(either.feed()) == 3 and sum(path in FILES for path in server.paths) == 30
    either.run(server.url, max_pages=11)
    assert {server.counts[path] for path in FILES} == {1} and broken(either, server) == GONE


def test_exclude_holds_for_checks_and_folder_does_not(serve, crawl):
    other = serve({})
    body = "<img src=/static/gone.png><img src=/static/skip.png>"
    server = serve(
        {
            "/docs/": page("docs", "/blog", "/gone", other.url + "/skip", body=body),
            "/blog": page("blog", "/more"),
        }
    )
    crawl.run(server.url + "/docs/", check="all", folder="true", exclude="skip")
    assert broken(crawl, server) == [("/gone", "/docs/"), ("/static/gone.png", "/docs/")]
    assert set(server.paths) == {"/docs/", "/blog", "/gone", "/static/gone.png"} and not other.hits
    assert "excluded" in crawl.command("explain", "/static/skip.png").out


def test_a_later_check_reads_a_page_in_its_own_encoding(serve, crawl):
    home = page("home", body="<img src='/a?n=é'><link rel=stylesheet href=/s>").encode("latin-1")
    latin = "; charset=iso-8859-1"
    css = Reply("a{b:url(/é)}".encode("latin-1"), headers={"Content-Type": "text/css" + latin})
    site = {"/": Reply(home, headers={"Content-Type": "text/html" + latin}), "/s": css}
    server = serve(site | {"/a?n=%E9": PICTURE, "/%C3%A9": PICTURE})
    crawl.run(server.url)
    crawl.run(server.url, check="assets", fail_on="broken")
    assert sorted(server.paths) == sorted(server.site)


def test_retry_dead_looks_again_at_what_was_not_sound(serve, either):
    site = {"/": page("home", body="<img src=/a><img src=/b><img src=/c>"), "/c": PICTURE}
    server = serve(site)
    site["/b"] = Reply(status=401)
    either.run(server.url, check="assets", fail_on="broken", code=4)
    site["/a"] = site["/b"] = PICTURE
    either.run(server.url, fail_on="broken", retry_dead="true")
    assert not either.table("unverified") and server.counts["/c"] == 1


def test_with_no_stored_html(serve, crawl):
    server = serve({"/": page("home", "#nowhere", body="<img src=/gone>")})
    crawl.run(server.url, check="assets,fragments", SITECRAWLER_STORE_HTML=False)
    assert broken(crawl, server) == [("/#nowhere", "/"), ("/gone", "/")]
    crawl.name += "-later"
    crawl.run(server.url, SITECRAWLER_STORE_HTML=False)
    assert "did not store" in crawl.run(server.url, check="assets", code=2).log
    assert "State:    finished" in crawl.command("status").out and len(crawl.feed()) == 1


def test_fail_on_needs_no_check_and_prints_at_any_log_level(serve, crawl):
    site = {"/": page("home", "/old", "/a"), "/a": page("a", ("/old", "\x1b[31mOld"))}
    server = serve(site | {"/old": redirect("/gone")})
    log = crawl.run(server.url, "--fail-on", "broken", "--nolog", code=4).log
    assert f"Broken link: {server.url}/old" in log and f"in {server.url}/a" in log
    assert "\x1b" not in log and len(crawl.feed()) == 2
    job = {"JOBDIR": str(crawl.folder / "api")}
    opened = sitecrawler.crawl(server.url, check=["assets"], fail_on="broken", settings=job)
    assert len(list(opened.table("broken"))) == 2


def test_a_crawl_of_the_first_release_takes_checks(serve, crawl, monkeypatch):
    proxy = serve(released.site())
    monkeypatch.setenv("http_proxy", proxy.url)
    tables = released.restore("format-1", "finished", crawl, None)
    crawl.run(released.ORIGIN, **released.ARGUMENTS, check="assets,fragments")
    assert {row["url"] for row in tables["pages"]}.isdisjoint(proxy.paths)
    found = {(row["url"], row["source"]) for row in crawl.table("broken")}
    assert found == {(row["url"], row["source"]) for row in tables["broken"]}
    assert "X-Robots-Tag" in crawl.command("export", "pages", "--fields", "all", "-O", "a.csv").log
