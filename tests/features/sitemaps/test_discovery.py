"""Which sitemaps a crawl finds, and when it reads them."""

import gzip

import pytest

from fixtures.pages import page, sitemap_index, urlset
from fixtures.server import Reply, redirect


def test_sitemaps_of_every_kind(serve, either):
    site = {"/": page("home", "/index.xml"), **{f"/{name}": page(name) for name in "abcd"}}
    server, elsewhere = serve(site), serve({})
    url = server.url
    elsewhere.site["/more.xml"] = urlset([f"{url}/d", f"{elsewhere.url}/page"])
    site["/robots.txt"] = f"Sitemap: {url}/index.xml\nSitemap: {elsewhere.url}/more.xml"
    index = sitemap_index([f"{url}/index.xml", f"{url}/1.xml.gz", f"{url}/2.txt"])
    site["/index.xml"] = Reply(index, headers={"Content-Type": "text/xml"})
    site["/1.xml.gz"] = Reply(gzip.compress(("\n " + urlset([f"\n {url}/a \n"])).encode()))
    site["/2.txt"] = f"\ufeff{url}/b\r\n\r\n  {url}/c"
    either.run(url)
    assert either.titles() == ["a", "b", "c", "d", "home"]
    assert elsewhere.paths == ["/more.xml"]


def test_sitemaps_are_read_only_as_the_queue_needs_them(serve, crawl):
    def site(hit):
        if hit.path == "/sitemap.xml":
            return sitemap_index(f"/map/{n}" for n in range(50))
        if hit.path.startswith("/map/"):
            return urlset(f"{hit.path[4:]}/{n}" for n in range(100))
        return page(hit.path)

    server = serve(site)
    crawl.run(server.url, max_pages=30)
    assert len(crawl.feed()) == 30
    assert sum(path.startswith("/map/") for path in server.paths) == 1


@pytest.mark.parametrize(
    "named", [page("Not found"), redirect("/"), redirect("/named"), "<rss><link>/</link></rss>"]
)
def test_the_usual_sitemap_is_tried_when_the_named_one_is_of_no_use(serve, crawl, named):
    site = {"/": page("home"), "/robots.txt": "Sitemap: /named", "/named": named}
    crawl.run(serve(site | {"/sitemap.xml": urlset(["/orphan"]), "/orphan": page("orphan")}).url)
    assert crawl.titles() == ["home", "orphan"]


def test_each_subdomains_sitemap_is_read(serve, crawl, monkeypatch):
    site = {
        "http://site.test/": page("home", "http://blog.site.test/"),
        "http://blog.site.test/": page("blog"),
        "http://blog.site.test/robots.txt": "Sitemap: /posts.xml",
        "http://blog.site.test/posts.xml": urlset(["/orphan"]),
        "http://blog.site.test/orphan": page("orphan"),
    }
    monkeypatch.setenv("http_proxy", serve(site).url)
    crawl.run("http://site.test", subdomains=True)
    assert crawl.titles() == ["blog", "home", "orphan"]


LISTED = urlset(["/docs/orphan"])
FEED = "<!-- generator -->\n<rss><channel><item><link>/docs/orphan</link></item></channel></rss>"


@pytest.mark.parametrize(
    "files",
    [
        {"/docs/sitemap.xml": LISTED},
        {"/sitemap_index.xml": sitemap_index(["/s.xml"]), "/s.xml": LISTED},
        {"/sitemap.xml": urlset(["/post-sitemap.xml"]), "/post-sitemap.xml": LISTED},
        {"/robots.txt": "Sitemap: /feed", "/feed": FEED},
        {"/sitemap.xml": redirect("/docs/"), "/sitemap_index.xml": LISTED},
        {"/docs/": page("home", head="<link rel=sitemap href=/s.xml>"), "/s.xml": LISTED},
    ],
    ids=["in the folder", "unannounced index", "in a urlset", "feed", "after a redirect", "linked"],
)
def test_sitemaps_are_found_where_sites_put_them(serve, crawl, files):
    server = serve({"/docs/": page("home"), "/docs/orphan": page("orphan")} | files)
    crawl.run(server.url + "/docs/")
    assert crawl.titles() == ["home", "orphan"] and not crawl.table("broken")


def test_an_error_at_a_rarer_place_for_sitemaps_is_no_finding(serve, crawl):
    server = serve({"/item/1": page("item"), "/item/sitemap.xml": Reply(status=500)})
    result = crawl.run(server.url + "/item/1", SITECRAWLER_RETRY_DELAY=0.01)
    assert server.counts["/item/sitemap.xml"] and "The crawl is complete." in result.log
