"""A refresh, judged by what the server saw."""

import shutil

import pytest

from fixtures import released
from fixtures.editable import DATE, Shop
from fixtures.pages import page, prose, tree
from fixtures.server import Reply


def changes_in(crawl):
    return {path: row["change"] for path, row in crawl.rows.items()}


def without_times(crawl):
    return {
        path: {name: each for name, each in row.items() if name not in ("fetched_at", "change")}
        for path, row in crawl.rows.items()
    }


def files_of(crawl):
    return {path.name: path.read_bytes() for path in (crawl.folder / crawl.name).iterdir()}


def validating(pages, **headers):
    """Return a site that validates only by date, as many servers do."""

    def site(hit):
        if hit.path in pages and hit.headers.get("If-Modified-Since") == DATE:
            return Reply(status=304, headers={"Content-Type": None})
        if isinstance(body := pages.get(hit.path), str | bytes):
            return Reply(body, headers={"Last-Modified": DATE, **headers})
        return body

    return site


def test_an_unchanged_site_sends_no_page_and_gives_the_same_crawl(serve, either_nights):
    server, options = serve(Shop()), {"content": "markdown", "fields": "all"}
    first = either_nights.crawl(server.url, **options)
    for _ in range(2):  # a 304 need not repeat the validators, and they are kept
        server.hits.clear()
        new = either_nights.refresh(server.url, **options)
        assert sorted(server.paths) == sorted(first.rows)
        for hit in server.page_hits:
            assert hit.headers["If-Modified-Since"] == DATE and hit.headers["If-None-Match"]
    assert without_times(new) == without_times(first)
    assert set(changes_in(new).values()) == {"unchanged"} and "10 unchanged" in new.log
    assert list(new.rows["/"])[-1] == "change" and "change" not in first.rows["/"]
    assert sorted(map(str, new.table("links"))) == sorted(map(str, first.table("links")))
    assert new.table("pages", "--content", "html")[-1]["content"].startswith("<title>")


@pytest.mark.parametrize("is_live", [False, True])
def test_each_kind_of_change(serve, either_nights, is_live):
    shop = Shop(is_live=is_live)
    server = serve(shop)
    old = either_nights.crawl(server.url)
    wanted = shop.edit()
    shop.listed.remove("/item/5")  # and it is still there
    new = either_nights.refresh(server.url, code=5)
    assert changes_in(new) == {
        **dict.fromkeys(["/about", "/item/5", "/item/6", "/item/7"], "unchanged"),
        **dict.fromkeys(["/", "/item/0"], "changed"),
        **dict.fromkeys(["/news", "/goods/2", "/goods/3"], "added"),
    }
    assert new.rows["/about"]["content_hash"] != old.rows["/about"]["content_hash"]
    rows = either_nights.diff()
    assert {path: row["change"] for path, row in rows.items()} == wanted
    price = rows["/item/0"]
    assert (price["what"], price["before"], price["after"]) == (
        ["text"],
        "Price: $10.00",
        "Price: $12.00",
    )
    assert [rows[f"/item/{n}"]["new_url"] for n in (2, 3)] == [
        f"{server.url}/goods/{n}" for n in (2, 3)
    ]
    assert "1 added, 2 changed, 2 moved, 1 removed, 1 unchecked, 4 unchanged" in new.log
    # No visitor meets a page that has gone with its links.
    assert new.verdicts(server.url)["/item/1"] == ("skipped", "gone")
    assert [row["url"] for row in new.table("broken")] == [server.url + "/item/4"]
    assert "a page of the earlier crawl" in new.command("explain", "/item/5").out


def test_a_page_that_could_not_be_checked_is_asked_for_again_the_next_night(serve, nights):
    shop = Shop()
    server = serve(shop)
    nights.crawl(server.url)
    shop.listed = shop.listed[2:]
    shop.pages["/item/0"] = shop.pages["/item/1"] = Reply(status=500)
    nights.refresh(server.url, code=5)
    shop.pages |= {"/item/0": None, "/item/1": shop.item(1)}
    nights.refresh(server.url)
    assert nights.changes() == {"/item/0": "removed", "/item/1": "changed"}


def test_a_killed_refresh_resumes_and_leaves_the_earlier_crawl_as_it_was(serve, nights):
    shop = Shop(60)
    server = serve(shop)
    old = nights.crawl(server.url)
    before, shop.listed = files_of(old), shop.listed[:40]
    new = nights.next()
    new.kill_after(server, len(server.hits) + 30, since=old.name)
    assert files_of(old) == before
    assert "removed" not in nights.changes().values()
    assert "no since" in new.run(server.url, code=2).log
    shutil.move(old.folder / old.name, old.folder / "renamed")
    other, old.name = nights.crawl(server.url, max_pages=1), "renamed"
    assert "is another" in new.run(server.url, since=other.name, code=2).log
    new.run(server.url, since="renamed")
    assert sorted(row["change"] for row in new.feed()) == ["changed"] + ["unchanged"] * 61
    assert files_of(old) == before


@pytest.mark.parametrize("store", ["sqlite", "redis"])
def test_a_crawl_in_format_1_is_refreshed(serve, nights, monkeypatch, request, store):
    site, client = released.site(), None
    monkeypatch.setenv("http_proxy", (proxy := serve(site)).url)
    if store == "redis":
        redis = request.getfixturevalue("redis_server")
        nights.redis_url, client = redis.url, redis.client
    pages = released.restore("format-1", "finished", nights.next(), client)["pages"]
    edited = released.ORIGIN + "/article/3"
    proxy.site = lambda hit: site(hit) + "<p>A new end." if hit.path == edited else site(hit)
    new = nights.refresh(released.ORIGIN)
    assert not any("If-None-Match" in hit.headers for hit in proxy.hits)
    found = {row["url"]: row["change"] for row in new.feed()}
    real = [row["url"] for row in pages if "/list" not in row["url"]]
    assert {url: found[url] for url in real} == dict.fromkeys(real, "unchanged") | {
        edited: "changed"
    }


def test_a_stored_page_keeps_its_encoding_its_headers_and_what_its_markup_forbids(serve, nights):
    links = "<a href='/find?q=é'>é</a><a href=/erase data-method=delete>x</a><a href=http://[>y</a>"
    pages = {
        "/": page("Home", "/caf%C3%A9", "/plain"),
        "/caf%C3%A9": page("Café", body=links).encode("cp1252"),
        "/plain": page("Plain", "http://[", "mailto:a@site.test").replace(" lang=en", "").encode(),
        "/find?q=%E9": page("Found").encode(),
    }
    headers = {"Content-Type": "text/html; charset=iso-8859-1", "Content-Language": "fr"}
    server = serve(validating(pages, **headers, **{"X-Robots-Tag": "noindex"}))
    old = nights.crawl(server.url, fields="robots")
    new = nights.refresh(server.url, fields="robots")
    assert without_times(new) == without_times(old) and len(new.rows) == 4
    assert (new.rows["/plain"]["language"], new.rows["/plain"]["robots"]) == ("fr", "noindex")
    assert new.verdicts(server.url) == old.verdicts(server.url) and "/erase" not in server.paths


def test_a_refresh_holds_the_same_traps_back(serve, nights):
    def site(hit):
        if "If-None-Match" in hit.headers:
            return Reply(status=304)
        path, _, number = hit.path.partition("?page=")
        if path == "/list":
            body = f"<title>List</title><p>Nothing here.<a href='?page={int(number) + 1}'>next</a>"
        elif reply := tree(20)(hit):
            body = reply.body + "<a href='/list?page=1'>list</a>"
        else:
            return None
        return Reply(body, headers={"ETag": '"1"'})

    server = serve(site)
    old = nights.crawl(server.url)
    first = len(server.hits)
    nights.refresh(server.url)
    server.hits.clear()
    new = nights.refresh(server.url)
    assert new.rows.keys() == old.rows.keys() and len(server.hits) < first + 20
    assert len(new.table("traps")) == len(old.table("traps")) == 1


def test_of_two_copies_the_same_one_stays_the_row(serve, nights):
    pages = {"/": page("Home", "/a"), "/a": page("A", "/b"), "/b": page("A", "/b")}
    server = serve(pages)
    nights.crawl(server.url)
    pages["/"] = page("Home", "/b")
    assert changes_in(nights.refresh(server.url)) == {"/": "changed", "/a": "unchanged"}


def test_near_duplicates_are_still_listed(serve, nights):
    text = f"<h1>Tea</h1><p>{prose('tea', 300)}</p>"
    pages = {
        f"/{name}": f"<title>{name}</title>{text}<p>{name}</p>"
        for name in ("red", "green", "black")
    }
    server = serve({"/": page("Home", *pages), **pages})
    first = nights.crawl(server.url, CONCURRENT_REQUESTS=1).table("duplicates")
    assert first and nights.refresh(server.url, CONCURRENT_REQUESTS=1).table("duplicates") == first


def test_a_new_copy_does_not_take_a_pages_place(serve, nights):
    pages = {"/": page("Home", "/a"), "/a": page("A", "/")}
    server = serve(pages)
    nights.crawl(server.url)
    pages |= {"/": page("Home", "/copy"), "/copy": pages["/a"]}
    assert changes_in(nights.refresh(server.url)) == {"/": "changed", "/a": "unchanged"}


def test_a_notice_does_not_take_a_pages_place(serve, nights):
    shop = Shop(60)
    server = serve(shop)
    nights.crawl(server.url, markdown_dir="out")
    files = {path: path.read_bytes() for path in (nights.folder / "out").rglob("*.md")}
    shop.pages |= {"/item/0": Reply(""), "/item/1": Reply("")}
    shop.pages["/item/2"] = Reply("<title>Just a moment...</title>Checking your browser")
    shop.pages["/item/3"] += "<p>Sold out. Try again later.</p>"
    rows = nights.refresh(server.url, markdown_dir="out").rows
    unchecked = ["/item/0", "/item/1", "/item/2"]
    assert nights.changes() == dict.fromkeys(unchecked, "unchecked") | {"/item/3": "changed"}
    assert rows.keys().isdisjoint(unchecked)
    assert [path.name for path, was in files.items() if path.read_bytes() != was] == ["3.md"]


def test_a_page_that_was_always_blank_stays_a_row(serve, nights):
    shop = Shop(2)
    shell = Reply("<title>App</title><script src=/app.js></script>", headers={"ETag": '"1"'})
    server = serve(shop)
    for reply in (shell, Reply(status=304), shell):
        shop.pages["/item/0"] = reply
        rows = (nights.refresh if nights.crawls else nights.crawl)(server.url).rows
    assert rows["/item/0"]["change"] == "unchanged" and nights.changes() == {}


def test_other_columns_and_a_subclass_get_the_stored_page(serve, nights):
    server = serve(Shop())
    nights.crawl(server.url, content="text")
    new = nights.refresh(server.url, content="markdown", css_price="p:last-child::text")
    row = new.rows["/item/7"]
    assert row["content"].startswith("# Item 7") and row["price"] == "Price: $10.00"
    mine = nights.next()
    mine.use_spider("""
        class Mine(SiteSpider):
            async def parse(self, response):
                yield {**await super().parse(response), "h1": response.css("h1::text").get()}
    """)
    server.hits.clear()
    mine.run(server.url, since=new.name)
    assert all("If-None-Match" in hit.headers for hit in server.page_hits)
    assert {(row["h1"] == row["title"], row["change"]) for row in mine.feed()} == {
        (True, "unchanged")
    }


def test_a_guests_page_does_not_stand_for_a_members(serve, nights):
    server = serve(Shop(2))
    nights.crawl(server.url)
    nights.refresh(server.url, header="Authorization: Bearer abc")
    assert not any("If-Modified-Since" in hit.headers for hit in server.hits)


def test_with_no_stored_html_the_whole_page_is_compared(serve, nights):
    shop = Shop(2)
    server = serve(shop)
    nights.crawl(server.url, SITECRAWLER_STORE_HTML=False)
    shop.pages["/about"] += prose("more")
    new = nights.refresh(server.url)
    assert [path for path, change in changes_in(new).items() if change != "unchanged"] == ["/about"]
    assert "has no stored HTML" in new.log


def test_refusals(serve, nights):
    server, other = serve(Shop(1)), serve(Shop(1))
    old = nights.crawl(server.url)
    server.hits.clear()
    new = nights.next()
    assert "no crawl in nowhere" in new.run(server.url, since="nowhere", code=2).log
    assert "use the command diff" in new.run(other.url, since=old.name, code=2).log
    assert "names this crawl itself" in old.run(server.url, since=f"./{old.name}/", code=2).log
    assert "another name" in new.run(server.url, since=old.name, css_change="p", code=2).log
    assert not server.hits + other.hits and not (new.folder / new.name).exists()
