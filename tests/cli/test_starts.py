import gzip

import pytest

import sitecrawler
from fixtures.commands import checked
from fixtures.pages import page, sitemap_index, tree, urlset
from fixtures.server import Reply, redirect
from fixtures.services import free_port
from sitecrawler.net.addresses import is_private

XML = {"Content-Type": "application/xml"}


def pages(*paths, links=()):
    return {path: page(path, *links) for path in paths}


def test_several_sites_and_a_password_for_only_one(serve, either):
    third = serve(tree(1))
    first = serve({"/": page("first", "/a", third.url)} | pages("/a"))
    second = serve({"/b": page("second", first.url + "/c"), "/sitemap.xml": None})
    first.site |= pages("/c")
    second.site |= {"/sitemap.xml": urlset([second.url + "/d"])} | pages("/d")
    either.run(first.url.replace("//", "//ann:secret@"), second.url + "/b")
    assert sorted(row["title"] for row in either.table("pages")) == [
        *("/a", "/c", "/d", "first", "second")
    ]
    assert not third.hits
    assert all(
        "Authorization" in hit.headers for hit in first.hits[2:]
    )  # the first two look for Digest
    assert not any("Authorization" in hit.headers for hit in second.hits)


@pytest.mark.parametrize("failure", ["404", "down"])
def test_a_start_url_that_fails_beside_another_is_named_and_tried_again(serve, crawl, failure):
    good, port = serve(tree(3)), free_port()
    bad = serve({}, port=port) if failure == "404" else None
    words = f"http://127.0.0.1:{port}/", good.url, "--job", "j", "-s", "SITECRAWLER_RETRY_DELAY=0"
    log = crawl.typed(*words, code=0 if bad else 5).log
    assert "1 start URL gave no page" in log and f"The start URL {words[0]} gave no page" in log
    (bad or serve({}, port=port)).site = {"/": page("back")}
    assert "The crawl is complete" in crawl.typed(*words).log
    assert len(crawl.feed()) == 4


def test_a_folder_follows_its_start_url(serve, either):
    inside, outside = ["/manual/v2/a", "/manual/v2/b/c"], ["/manual/v1/a", "/manual/v22/", "/"]
    site = pages("/manual/v2/", *inside, "/manual/v2/alone", *outside, links=inside + outside)
    server = serve(site | {"/manual/v2": redirect("/manual/v2/", 301)})
    server.site["/sitemap.xml"] = urlset(server.url + path for path in site)
    either.run(server.url + "/manual/v2", "--folder")
    assert sorted(server.paths) == sorted(
        ["/manual/v2", "/manual/v2/", "/manual/v2/alone", *inside]
    )
    verdicts = either.verdicts(server.url)
    assert {verdicts[path] for path in outside} == {("skipped", "outside_folder")}
    assert "(outside_folder)" in either.command("explain", "/manual/v1/never").out


def listings(url):
    a, b = url + "/a", url + "/b"
    items = "".join(f"<item><title>t</title><link>{each}</link></item>" for each in (a, b))
    entries = "".join(f'<entry><link href="{each}"/></entry>' for each in (a, b))
    channel = f"<channel><title>t</title><link>{url}/</link>"
    return {
        "/map.xml": Reply(urlset([a, b]), headers=XML),
        "/as-html": urlset([a, b]),
        "/index.xml": Reply(sitemap_index([url + "/map.xml"]), headers=XML),
        "/map.gz": Reply(
            gzip.compress(urlset([a, b]).encode()), headers={"Content-Type": "application/gzip"}
        ),
        "/map.txt": Reply(f"{a}\n{b}\n", headers={"Content-Type": "text/plain"}),
        "/moved": redirect("/map.xml", 301),
        "/rss": Reply(f"<rss>{channel}{items}</channel></rss>", headers=XML),
        "/rdf": Reply(f"<rdf:RDF>{channel}</channel>{items}</rdf:RDF>", headers=XML),
        "/atom": Reply(f'<feed><link href="{url}/"/>{entries}</feed>', headers=XML),
    }


@pytest.mark.parametrize("path", listings(""))
def test_a_sitemap_or_a_feed_gives_its_urls(serve, crawl, path):
    server = serve(pages("/", "/a", "/b", "/c", links=["/c"]))
    server.site |= listings(server.url)
    assert "The crawl is complete" in crawl.run(server.url + path, "--no-follow").log
    assert crawl.titles() == ["/a", "/b"]
    assert set(server.counts.values()) == {1} and not {"/", "/c"} & set(server.counts)


def test_the_pages_of_a_sitemap_are_where_depth_counts_from(serve, crawl):
    server = serve(pages("/a", "/b", links=["/c"]) | pages("/c", links=["/d"]) | pages("/d"))
    server.site |= listings(server.url)
    crawl.run(server.url + "/index.xml", "--max-depth", "1")
    assert {row["title"]: row["depth"] for row in crawl.feed()} == {"/a": 0, "/b": 0, "/c": 1}


def test_a_sitemap_does_not_widen_the_scope(serve, crawl):
    other = serve(pages("/a"))
    server = serve({"/map.xml": Reply(urlset([other.url + "/a"]), headers=XML)})
    assert "give it as a URL too" in crawl.run(server.url + "/map.xml", code=1).log
    assert not other.hits


def test_a_migrations_map_has_a_row_for_every_listed_url(serve, either):
    new = serve(pages("/", "/one", "/two", links=["/never"]))
    old = serve(
        {
            "/1": redirect(new.url + "/one", 301),
            "/2": redirect("/2b", 302),
            "/2b": redirect(new.url + "/two", 301),
            "/3": redirect(new.url + "/one", 301),
            "/4": redirect(new.url + "/lost", 301),
            "/5": page("stayed", "/never"),
            "/5?utm_source=x": redirect("/5", 301),
            "/7": redirect("/7"),
            "/8.pdf": Reply(b"%PDF", headers={"Content-Type": "application/pdf"}),
            "/robots.txt": "User-agent: *\nDisallow: /9",
        }
    )
    paths = [
        "/1",
        "/2",
        "/2b",
        "/3",
        "/4",
        "/5",
        "/6",
        "/7",
        "/8.pdf",
        "/9",
        "/1?utm_source=x",
        "/5?utm_source=x",
        "/1",
    ]
    rows = [f"{old.url}{path};12" for path in paths]
    (either.folder / "old.csv").write_text("\n".join(["Page;Views", *rows, "oops;1"]), "utf-8-sig")
    log = either.run(None, "--url-list", "old.csv", "--no-follow", "-H", "X-Key: k").log
    assert "Line 15 of old.csv is no URL: oops" in log and "held no URL: line 15" in log
    table = {
        row["url"].removeprefix(old.url): (
            row["final_url"].replace(new.url, "new").replace(old.url, "old"),
            row["final_status"],
            row["hops"],
            row["reason"],
        )
        for row in either.table("redirects")
    }
    assert table == {
        "/1": ("new/one", 200, 1, ""),
        "/1?utm_source=x": ("old/1?utm_source=x", 404, 0, "http_error"),
        "/5?utm_source=x": ("old/5", 200, 1, ""),
        "/2": ("new/two", 200, 2, ""),
        "/2b": ("new/two", 200, 1, ""),
        "/3": ("new/one", 200, 1, ""),
        "/4": ("new/lost", 404, 1, "http_error"),
        "/5": ("old/5", 200, 0, ""),
        "/6": ("old/6", 404, 0, "http_error"),
        "/7": ("", None, 1, "redirect_loop"),
        "/8.pdf": ("old/8.pdf", 200, 0, "not_html"),
        "/9": ("old/9", None, 0, "robots"),
        "oops": ("oops", None, 0, "invalid_url"),
    }
    assert "/never" not in old.counts + new.counts and "/sitemap.xml" not in old.counts
    assert not any("X-Key" in hit.headers for hit in new.hits)
    assert {old.url + "/4", old.url + "/6"} <= {row["url"] for row in either.table("broken")}
    assert "line 7 of the URL list" in either.command("explain", "/5").out
    either.command("report")


def test_a_list_of_only_broken_urls_is_a_result(serve, crawl):
    (crawl.folder / "urls").write_text(serve({}).url + "/gone")
    assert "1 broken URL" in crawl.typed("--url-list", "-", stdin=crawl.folder / "urls").log
    (crawl.folder / "urls").write_text(f"http://127.0.0.1:{free_port()}/")
    crawl.typed("--url-list", "urls", "-s", "SITECRAWLER_RETRY_DELAY=0", code=1)


def test_a_list_leads_to_all_its_sites(serve, crawl):
    first, second = serve(tree(7)), serve(pages("/hub", links=["/p/x", "/q"]) | pages("/p/x", "/q"))
    (crawl.folder / "urls").write_text(f"{first.url}\n{second.url}/hub\n{second.url}/skip")
    crawl.run(None, "--url-list", "urls", "--include", "/p/", "--exclude", "skip")
    assert len(crawl.feed()) == 7 + 2 and sorted(second.paths) == ["/hub", "/p/x"]
    assert "would be allowed" in crawl.command("explain", second.url + "/p/never").out


def test_a_listed_sitemap_gives_its_urls(serve, crawl):
    server = serve(pages("/a", "/b"))
    server.site |= listings(server.url)
    (crawl.folder / "urls").write_text(server.url + "/index.xml")
    crawl.run(None, "--url-list", "urls", "--no-follow")
    assert crawl.titles() == ["/a", "/b"]


def test_a_list_is_neither_dropped_nor_overwritten(serve, crawl):
    (crawl.folder / "a.csv").write_text(url := serve(tree(1)).url)
    assert "give it once" in crawl.typed("--url-list=a.csv", "--url-list=a.csv", code=2).log
    assert "overwrite" in crawl.typed("--url-list", "a.csv", "-O", "./a.csv", code=2).log
    assert "--url-list" in crawl.typed("a.csv", code=2).log
    assert (crawl.folder / "a.csv").read_text() == url


def test_a_killed_list_resumes_and_a_changed_one_is_refused(serve, crawl):
    server, file = serve(tree(120), stall_after=30), crawl.folder / "urls.txt"
    file.write_text("".join(f"{server.url}/p/{number}\n" for number in range(1, 100)))
    process = crawl.start(None, url_list=file, follow="false")
    with server.stalled():
        process.kill()
    process.result()
    crawl.run(None, url_list=file, follow="false")
    assert crawl.titles() == sorted(f"Page {number}" for number in range(1, 100))
    file.write_text(server.url + "/p/1")
    assert "url_list" in crawl.run(None, url_list=file, follow="false", code=2).log


def test_workers_share_a_list(serve, shared):
    server, file = serve(tree(120)), shared.folder / "urls.txt"
    file.write_text("".join(f"/p/{number}\n" for number in range(1, 100)))
    for each in [shared.start(server.url, url_list=file, follow="no", feed=None) for _ in "ab"]:
        checked(each.result())
    assert len(shared.table("pages")) == len(server.paths) == 100


def test_a_subclass_takes_flags_and_sees_a_list_scheduled(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"

            @classmethod
            def from_crawler(cls, crawler, **arguments):
                crawler.signals.connect(cls.vet, signals.request_scheduled)
                return super().from_crawler(crawler, **arguments)

            def vet(request):
                if request.url.endswith("/2"):
                    raise IgnoreRequest
    """)
    server = serve(tree(9))
    (crawl.folder / "urls").write_text("/p/1\n/p/2")
    crawl.run(None, server.url, "--url-list", "urls", "--no-follow")
    assert crawl.titles() == ["Page 0", "Page 1"]


def test_lists_from_python(serve, tmp_path):
    server = serve(pages("/a", "/b", "/c", "/d", "/e", links=["/c", "/d", "/e"]))
    done = sitecrawler.crawl(
        [server.url + "/a", server.url + "/b"],
        exclude=["/c", "/d"],
        header={"X-Team": "data"},
        settings={"JOBDIR": str(tmp_path)},
    )
    assert sorted(row["title"] for row in done.table("pages")) == ["/a", "/b", "/e"]
    assert {hit.headers["X-Team"] for hit in server.hits} == {"data"}


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        *((host, True) for host in ("localhost", "a.localhost", "10.0.0.1", "169.254.0.1")),
        *((host, True) for host in ("[::1]", "[fd00::1]", "[::ffff:7f00:1]", "0.0.0.0:80")),
        *((host, False) for host in ("site.test", "8.8.8.8", "localhost.site.test")),
    ],
)
def test_the_addresses_that_a_public_sites_redirect_may_not_reach(host, expected):
    assert is_private(f"http://{host}/") is expected
