"""A page, a server or a browser that fails costs attempts, and never the crawl."""

import os
import signal
import tempfile
from contextlib import suppress

import psutil
import pytest

from fixtures.apps import data, script, shell
from fixtures.commands import checked
from fixtures.marks import exhaustive
from fixtures.pages import page, prose
from fixtures.server import Reply, redirect
from fixtures.waiting import wait_until

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01, "RETRY_TIMES": 2}


def app(size, respond=lambda hit, text: data(text)):
    """A chain of shells, /0 onwards, whose text comes from /api/0 onwards."""

    def site(hit):
        number = hit.path.rpartition("/")[2] or "0"
        if not number.isdigit():
            return None
        if not hit.path.startswith("/api/"):
            return shell(f"get('/api/{number}').then(show)")
        onward = f"<a href=/{int(number) + 1}>on</a>" * (int(number) + 1 < size)
        return respond(hit, prose(number) + onward)

    return site


def has_all(crawl, server, size):
    pages = crawl.contents(server.url)
    return len(pages) == size and all(prose(path[1:] or "0") in pages[path] for path in pages)


def descendants(process):
    return psutil.Process(process.pid).children(recursive=True)


def are_gone(processes):
    def runs(process):
        with suppress(psutil.NoSuchProcess):
            return process.is_running() and process.status() != psutil.STATUS_ZOMBIE

    return not any(map(runs, processes))


def held_at(path, gate):
    """Return an API whose response at `path` waits for as long as `gate` is not empty."""
    return lambda hit, text: data(text, until=lambda: hit.path != path or not gate)


def test_a_script_that_spins(serve, crawl, browser):
    site = {
        "/": page("Home", "/spin", "/article"),
        "/spin": shell("while (true) alert(1)"),
        "/article": page("Article", body="<script>for (;;);</script>"),
    }
    server, limits = serve(site), {"SITECRAWLER_RENDER_TIMEOUT": 2, "RETRY_TIMES": 0}
    log = crawl.run(server.url, **browser | limits, code=5).log
    verdicts = crawl.verdicts(server.url)
    assert crawl.titles() == ["Article", "Home"] and "not complete" in log
    assert verdicts["/spin"] == ("dead", "render_failed")
    assert verdicts["/article"] == ("page", "render_incomplete")


def test_a_page_that_keeps_changing_its_route_harms_no_other(serve, crawl, browser):
    code = "(onhashchange = () => location.replace(location.hash == '#/a' ? '#/b' : '#/a'))()"
    site = {f"/{n}": shell(f"show('{prose(str(n))}')") for n in range(3)}
    server = serve({**site, "/": page("Home", "/restless", *site), "/restless": shell(code)})
    crawl.run(server.url, **browser, RETRY_TIMES=0)
    assert crawl.contents(server.url).keys() >= site.keys()
    assert [server.counts[path] for path in site] == [1] * 3


def test_a_page_that_eats_memory(serve, crawl, browser):
    eats = "const all = []; for (;;) all.push(new Uint8Array(1 << 24).fill(1))"
    server = serve({"/": page("Home", "/eats"), "/eats": shell(eats)})
    crawl.run(server.url, **browser, **QUICK, SITECRAWLER_RENDER_MEMORY_MB=500, code=5)
    [dead] = crawl.table("dead")
    assert (dead["reason"], dead["error"]) == ("render_failed", "it took over 500 MB of memory")
    assert server.counts["/eats"] == 3 and crawl.titles() == ["Home"]


def test_scripts_and_data_that_fail(serve, crawl, browser):
    def fails_at_first(hit):
        return Reply(status=500) if hit.nth <= 4 else data(prose("flaky"))

    site = {
        "/": page("Home", "/flaky", "/broken", "/counted", "/forbidden", "/lost"),
        "/robots.txt": "User-agent: *\nDisallow: /private",
        "/flaky": shell("get('/api/flaky').then(show)"),
        "/api/flaky": fails_at_first,
        "/broken": shell("get('/api/broken').then(show)"),
        "/api/broken": Reply(status=500),
        "/counted": shell(f"show('{prose('counted')}'); fetch('/api/broken')"),
        "/forbidden": "<div id=app></div><script src=/private.js></script>",
        "/lost": "<div id=app></div><script src=/lost.js></script>",
        "/private.js": script("app.innerText = 'private'"),
    }
    server = serve(site)
    crawl.run(server.url, **browser, **QUICK, code=5)
    pages, verdicts = crawl.contents(server.url), crawl.verdicts(server.url)
    assert pages.keys() == {"/", "/flaky", "/counted"} and prose("flaky") in pages["/flaky"]
    assert verdicts["/broken"] == verdicts["/lost"] == ("dead", "render_failed")
    assert verdicts["/counted"] == ("page", "render_incomplete")
    assert verdicts["/forbidden"] == ("skipped", "robots") and "/private.js" not in server.counts
    assert "/private.js: robots.txt forbids it" in crawl.command("explain", "/forbidden").out


def test_a_response_that_never_comes_holds_no_place_of_its_host(serve, crawl, browser):
    code = f"show('{prose('chat')} <a href=/next>on</a>'); fetch('/api/chat')"
    site = {"/": shell(code), "/api/chat": Reply(until=lambda: False), "/next": page("Next")}
    limits = {"SITECRAWLER_RENDER_TIMEOUT": 5, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    server = serve(site)
    crawl.run(server.url, **browser | limits, DOWNLOAD_TIMEOUT=1000)
    assert crawl.titles() == ["App", "Next"]
    assert crawl.verdicts(server.url)["/"] == ("page", "unsettled")


@pytest.mark.parametrize("victim", ["chrom", *exhaustive(["node"])])
def test_a_browser_that_is_killed_is_replaced(serve, crawl, browser, victim):
    gate = [True]
    server = serve(app(3, held_at("/api/1", gate)))
    process = crawl.start(server.url, **browser)
    wait_until(lambda: "/api/1" in server.counts)
    next(
        each
        for each in descendants(process)
        if each.name().lower().startswith(victim) or victim in each.exe()
    ).kill()
    gate.clear()
    result = process.result()
    assert result.code == 0 and "Traceback" not in result.log, result.log
    assert has_all(crawl, server, 3) and server.counts["/1"] == 2


@pytest.mark.parametrize("stop", [signal.SIGKILL, *exhaustive([signal.SIGINT])])
def test_no_browser_outlives_the_crawler_and_a_resume_has_every_page(serve, crawl, browser, stop):
    gate = [True]
    server = serve(app(3, held_at("/api/2", gate)))
    process = crawl.start(server.url, **browser)
    wait_until(lambda: "/api/2" in server.counts)
    children = descendants(process)
    words = next(each for each in children if "chrom" in each.name()).cmdline()
    assert ("--no-sandbox" in " ".join(words)) == (os.geteuid() == 0)
    process.send_signal(stop)
    result = process.result()
    assert result.code == (3 if stop == signal.SIGINT else -9) and "Traceback" not in result.log
    wait_until(lambda: are_gone(children))
    gate.clear()
    crawl.run(server.url, **browser)
    assert has_all(crawl, server, 3)


def test_the_browser_leaves_no_files(serve, crawl, browser):
    with tempfile.TemporaryDirectory() as folder:  # a short path, as a socket goes there
        server = serve(app(1, lambda hit, text: data(f"{len(os.listdir(folder))} files")))
        crawl.use_spider(f"""
            import os
            os.environ["TMPDIR"] = {folder!r}
            class Mine(SiteSpider):
                name = "mine"
        """)
        crawl.run(server.url, **browser)
        assert crawl.feed()[0]["content"] != "0 files" and not os.listdir(folder)


def test_a_worker_takes_over_the_page_that_a_killed_one_was_rendering(serve, shared, browser):
    gate, options = [True], {**browser, "SITECRAWLER_LEASE_TIMEOUT": 5}
    server = serve(app(3, held_at("/api/1", gate)))
    victim = shared.start(server.url, feed="victim.jsonl", **options)
    wait_until(lambda: "/api/1" in server.counts)
    other = shared.start(server.url, **options)
    victim.kill()
    gate.clear()
    checked(other.result())
    rows = shared.table("pages")
    assert sorted(row["content"].partition("\n")[0].removesuffix("on") for row in rows) == sorted(
        prose(str(n)) for n in range(3)
    )


def test_an_app_whose_session_ends_is_signed_in_again(serve, crawl, browser, monkeypatch):
    form = (
        "<title>Sign in</title><form method=post><input name=u><input type=password name=p></form>"
    )
    sessions = [0]

    def for_members(hit, text):
        sessions[0] += hit.path == "/api/2" and hit.nth == 1
        is_member = f"session={sessions[0]}" in hit.headers.get("Cookie", "")
        return data(text) if is_member else data("Please sign in", status=401)

    def site(hit):
        if hit.method == "POST":
            return redirect("/", Set_Cookie=f"session={sessions[0]}; HttpOnly")
        return form if hit.path == "/login" else app(4, for_members)(hit)

    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", "secret")
    server = serve(site)
    crawl.run(server.url, **browser, login_url="/login", login_user="ann")
    assert has_all(crawl, server, 4) and sum(hit.method == "POST" for hit in server.hits) == 2


def test_a_pages_requests_keep_to_the_pace_and_to_the_proxy(serve, crawl, browser, monkeypatch):
    code = "Promise.all([1, 2, 3, 4, 5].map(n => get('/api/' + n))).then(all => show(all.join()))"

    def through_the_proxy(hit):
        path = hit.path.removeprefix("http://site.test")
        return data(path, delay=0.05) if "/api/" in path else {"/": shell(code)}.get(path)

    proxy = serve(through_the_proxy)
    monkeypatch.setenv("http_proxy", proxy.url)
    crawl.run("http://site.test", **browser, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    assert crawl.feed()[0]["content"] == ",".join(f"/api/{n}" for n in range(1, 6))
    assert max(hit.open_requests for hit in proxy.hits) == 1
    assert all(hit.path.startswith("http://site.test/") for hit in proxy.hits)


@pytest.mark.process
@pytest.mark.parametrize("lacks", ["extra", "browser", "that browser", "a sound browser"])
def test_what_is_missing_is_named_before_any_request(serve, crawl, monkeypatch, lacks):
    server, options, bin_ = serve({}), {}, crawl.folder / "bin"
    bin_.mkdir()
    monkeypatch.setenv("PATH", str(bin_))
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", str(crawl.folder))
    if lacks == "extra":
        crawl.use_spider("""
            import sys
            sys.modules["playwright.async_api"] = None
            class Mine(SiteSpider):
                name = "mine"
        """)
    elif lacks == "that browser":
        options["SITECRAWLER_BROWSER"] = "nowhere"
    elif lacks == "a sound browser":  # found in Playwright's store
        program = crawl.folder / "chromium-1200/chrome-linux64/chrome"
        program.parent.mkdir(parents=True)
        program.write_text(
            "#!/bin/sh\necho 'libnss3.so: cannot open shared object file' >&2; exit 127"
        )
        program.chmod(0o755)
    (crawl.folder / "pages.jsonl").write_text("kept")
    log = crawl.run(server.url, render="true", code=2, **options).log
    assert {
        "extra": "pip install '.[render]'",
        "browser": "apt install chromium",
        "that browser": "SITECRAWLER_BROWSER=nowhere",
        "a sound browser": "libnss3.so",
    }[lacks] in log
    assert not server.hits and (crawl.folder / "pages.jsonl").read_text() == "kept"
