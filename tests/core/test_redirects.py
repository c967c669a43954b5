import re

import pytest

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect


def chain(name, hops):
    """Every kind of hop in turn."""
    site = {f"/{name}{hops}": page(name)}
    for number in range(hops):
        to, kind = f"/{name}{number + 1}", [301, 302, 303, 307, 308, None][number % 6]
        refresh = f"<META HTTP-EQUIV=Refresh content='0; URL={to}'>"
        site[f"/{name}{number}"] = redirect(to, kind) if kind else refresh
    return site


def test_ten_hops_are_followed_and_the_eleventh_is_not(serve, either):
    server = serve({"/": page("home", "/a0", "/b0"), **chain("a", 10), **chain("b", 11)})
    log = either.run(server.url).log
    assert {row["title"]: row["redirects"] for row in either.feed()} == {"home": 0, "a": 10}
    assert "/b11" not in server.paths and max(server.counts.values()) == 1
    assert "21 redirects" in log and "Redirect " not in log
    assert re.findall(r"WARNING: Gave up on (\S+) \((\w+)", log) == [
        (server.url + "/b0", "redirect_limit")
    ]
    rows = {row["url"][-2:]: row for row in either.table("redirects")}
    assert rows.keys() == {"a0", "b0"}
    assert rows["a0"]["statuses"] == [301, 302, 303, 307, 308, 200, 301, 302, 303, 307]
    assert (rows["b0"]["reason"], rows["b0"]["hops"]) == ("redirect_limit", 11)
    either.run(server.url, REDIRECT_MAX_TIMES=11)
    assert server.paths[-1] == "/b11" and not either.table("broken")


def test_a_later_way_into_a_long_chain_loses_nothing(serve, either):
    late = Reply(page("late", "/a5"), delay=0.5)
    server = serve({"/": page("home", "/a0", "/late"), "/late": late, **chain("a", 13)})
    either.run(server.url)
    assert either.titles() == ["a", "home", "late"]
    assert max(server.counts.values()) == 1


def test_loops_are_named_as_soon_as_they_close(serve, either):
    server = serve(
        {
            "/": page("home", "/self", "/a", "/x", "/y", "/counter"),
            "/self": redirect("/self"),
            "/a": redirect("/b"),
            "/b": redirect("/c"),
            "/c": redirect("/a"),
            "/x": redirect("/y"),
            "/y": redirect("/x"),
            "/counter": lambda hit: redirect("/counter", Set_Cookie=f"n={hit.nth}; Path=/counter"),
        }
    )
    either.run(server.url)
    verdicts = either.verdicts(server.url)
    for path in ("/self", "/a", "/b", "/c", "/x", "/y", "/counter"):
        assert verdicts[path] == ("broken", "redirect_loop")
        assert server.counts[path] == (2 if path == "/counter" else 1)
    chains = [
        [url.removeprefix(server.url) for url in row["chain"]] for row in either.table("redirects")
    ]
    assert ["/a", "/b", "/c", "/a"] in chains and ["/x", "/y", "/x"] in chains


def test_bounces_and_other_spellings_are_no_loops(serve, either):
    def guarded(hit):
        return page("guarded") if "ok=1" in hit.headers.get("Cookie", "") else redirect("/set")

    server = serve(
        {
            "/": page("home", "/guarded", "/dir", "/q?b=1&a=2", "/t", "/reload", "/noscript"),
            "/guarded": guarded,
            "/set": redirect("/guarded", Set_Cookie="ok=1"),
            "/dir": redirect("/dir/", 301),
            "/dir/": page("dir"),
            "/q?b=1&a=2": redirect("/q?a=2&b=1"),
            "/q?a=2&b=1": page("query"),
            "/t": redirect("/t?utm_source=x"),
            "/t?utm_source=x": page("tracked"),
            "/reload": page("reload", head="<meta http-equiv=refresh content='0;url=/reload'>"),
            "/noscript": page(
                "noscript", head="<noscript><meta http-equiv=refresh content='0;/js'></noscript>"
            ),
        }
    )
    either.run(server.url)
    assert either.titles() == ["dir", "guarded", "home", "noscript", "query", "reload", "tracked"]
    assert not either.table("broken")


def test_pages_that_bounce_through_one_url_at_once_all_arrive(serve, either):
    def site(hit):
        if hit.path == "/":
            return page("home", *(f"/p/{n}" for n in range(6)))
        if hit.path == "/set":
            return Reply(status=302, headers={"Location": "/", "Set-Cookie": "ok=1"}, delay=0.2)
        if hit.path.startswith("/p/"):
            return page(hit.path) if "Cookie" in hit.headers else redirect("/set")
        return None

    either.run(serve(site).url)
    assert len(either.feed()) == 7


def test_chains_that_meet_fetch_their_target_once(serve, either):
    server = serve(
        {
            "/": page("home", "/a", "/b", "/end", "/back"),
            "/a": redirect("/middle"),
            "/b": redirect("/middle"),
            "/middle": redirect("/end"),
            "/back": redirect("/"),
            "/end": Reply(page("end"), delay=0.2),
        }
    )
    either.run(server.url)
    assert either.titles() == ["end", "home"] and max(server.counts.values()) == 1
    ends = {row["url"][-2:]: row["final_url"] for row in either.table("redirects")}
    assert ends["/a"] == ends["/b"] == server.url + "/end"


def test_locations_good_and_bad(serve, either):
    other = serve({})
    site = {
        "/none": redirect(None),
        "/bad": redirect("http://[x"),
        "/ftp": redirect("ftp://127.0.0.1/x"),
        "/away": lambda hit: redirect(other.url + "/x") if hit.nth > 1 else Reply(status=503),
        "/raw": redirect("/café menu".encode()),
        "/latin": redirect(b"/caf\xe9"),
    }
    site["/"] = page("home", *site)
    server = serve(site | {"/caf%C3%A9%20menu": page("raw"), "/caf%E9": page("latin")})
    either.run(server.url)
    verdicts = either.verdicts(server.url)
    reasons = [verdicts[path][1] for path in ("/none", "/bad", "/ftp", "/away")]
    assert reasons == ["missing_location", "invalid_location", "non_http_location", "off_site"]
    assert either.titles() == ["home", "latin", "raw"] and not other.hits


def test_a_broken_sitemap_entry_is_reported_though_a_redirect_reaches_it_first(serve, either):
    listed = ["/old", *(f"/{n}" for n in range(30)), "/gone"]
    site = {path: page(path) for path in ["/", *listed[1:-1]]}
    server = serve(site | {"/old": redirect("/gone"), "/sitemap.xml": urlset(listed)})
    either.run(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=1)
    rows = {(row["url"].rsplit("/")[-1], row["source"]) for row in either.table("broken")}
    sitemap = server.url.rstrip("/") + "/sitemap.xml"
    assert rows == {("old", sitemap), ("gone", sitemap)} and server.counts["/gone"] == 1


def test_a_click_through_gate_is_passed(serve, either):
    def gated(name):
        return lambda hit: page(name, "/a") if "Cookie" in hit.headers else redirect("/gate")

    site = {"/": gated("home"), "/a": gated("a"), "/gate": page("gate", "/accept")}
    either.run(serve(site | {"/accept": redirect("/", Set_Cookie="ok=1")}).url)
    assert either.titles() == ["a", "gate", "home"]


@pytest.mark.parametrize("stale", [redirect("/expired"), Reply(status=500)])
def test_a_stale_session_id_does_not_settle_the_plain_url(serve, crawl, stale):
    site = {"/": page("home", "/a;jsessionid=OLD"), "/a;jsessionid=OLD": stale, "/a": page("a")}
    crawl.run(serve(site).url, SITECRAWLER_RETRY_DELAY=0.01)
    assert crawl.titles() == ["a", "home"]


def test_forbidden_session_ids_are_left_out_of_links_and_locations(serve, crawl):
    server = serve(
        {
            "/robots.txt": "User-agent: *\nDisallow: /*;jsessionid=",
            "/": redirect("/home;jsessionid=AB12"),
            "/home": page("home", "/a;jsessionid=AB12"),
            "/a": page("a"),
        }
    )
    crawl.run(server.url)
    assert server.paths == ["/", "/home", "/a"]


def test_a_hop_to_another_spelling_passes_the_gate(serve, crawl):
    server = serve({"/": page("home", "/a"), "/a": redirect("/a?utm_source=x")})
    crawl.run(server.url, exclude="utm_")
    assert server.paths == ["/", "/a"]
    assert crawl.verdicts(server.url)["/a"] == ("skipped", "excluded")


def test_a_new_cookie_from_each_redirect_does_not_overfill_the_header(serve, crawl):
    def site(hit):
        cookies = hit.headers.get("Cookie", "")
        kind, _, number = hit.path[1:].partition("/")
        if hit.path == "/":
            return Reply(page("home", "/p/1"), headers={"Set-Cookie": "session=1"})
        if len(cookies) > 8000 or "session=1" not in cookies:
            return Reply(status=400)
        if kind == "edit":
            return redirect("/", Set_Cookie=f"nonce.{number}={'v' * 300}; Path=/")
        onward = [f"/p/{int(number) + 1}"] if kind == "p" and number != "60" else []
        return page(hit.path, f"/edit/{number}", *onward) if kind == "p" else None

    crawl.run(serve(site).url)
    assert len(crawl.feed()) == 61 and not crawl.table("broken")
