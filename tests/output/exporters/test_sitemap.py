"""The feed format `sitemap`."""

import io

import pytest
from lxml import etree

from fixtures.pages import page, tree
from fixtures.server import Reply
from sitecrawler.items import FIELDS
from sitecrawler.output.exporters import sitemap
from sitecrawler.utils.errors import CrawlError

NAMESPACE = "{http://www.sitemaps.org/schemas/sitemap/0.9}"


def modified(date):
    return f'<meta property="article:modified_time" content="{date}">'


def canonical(href):
    return f'<link rel=canonical href="{href}">'


PAGES = {
    "/a?x=1&y='2'": page("A", head=modified("2024-05-06T07:08:09+02:00")),
    "/day": page("Day", head=modified("2024-05-06 07:08") + canonical("/day")),
    "/vague": page("Vague", head=modified("last week")),
    "/future": page("Future", head=modified("2999-01-01")),
    "/tracked?utm_source=x": page("Tracked"),
    "/private?access_token=s3cret": page("Private"),
    "/hidden": page("Hidden", head="<meta name=robots content=noindex>"),
    "/hidden-from-one": page("One", head="<meta name=googlebot content=noindex>"),
    "/header": Reply(page("Header"), headers={"X-Robots-Tag": "noindex"}),
    "/other": page("Other", head=canonical("/day")),
    "/linked": Reply(page("Linked"), headers={"Link": "</day>; rel=canonical"}),
    "/print": page("Story", "/story", head=canonical("/story")),
    "/" + "long" * 520: page("Long"),
}
SITE = {"/": page("Home", *PAGES, "/gone"), **PAGES, "/story": PAGES["/print"]}
SITE["/a?x=1&y=%272%27"] = SITE["/a?x=1&y='2'"]
LISTED = {
    **dict.fromkeys(("/", "/vague", "/future", "/tracked", "/story")),
    "/a?x=1&y=%272%27": "2024-05-06T05:08:09+00:00",
    "/day": "2024-05-06",
}


def read(path, origin="", root="urlset"):
    """Return each URL's lastmod."""
    top = etree.parse(path).getroot()
    found = [[each.findtext(NAMESPACE + name) for name in ("loc", "lastmod")] for each in top]
    listed = {url.removeprefix(origin): date for url, date in found}
    assert top.tag == NAMESPACE + root and len(listed) == len(found)
    return listed


def write(path, urls):
    with path.open("wb") as file:
        exporter = sitemap.SitemapExporter(file)
        exporter.path = path
        exporter.start_exporting()
        for url in urls:
            exporter.export_item({"url": url})
        exporter.finish_exporting()


def test_only_indexable_pages_are_listed(serve, either):
    server = serve(SITE)
    log = either.run(server.url, "-O", "map.xml:sitemap", keep="all").log
    assert read(either.folder / "map.xml", server.url) == LISTED
    assert "3 pages with noindex" in log and "1 URL of 2,048 characters" in log
    assert {tuple(row) for row in either.feed()} == {(*FIELDS, "variant")}
    assert "Wrote 7 URLs" in either.command("export", "pages", "-O", "out.xml:sitemap").log
    assert read(either.folder / "out.xml", server.url) == LISTED


def test_a_spiders_items_have_no_say(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield {"size": len(response.body)}
    """)
    server = serve(SITE)
    crawl.run(server.url, feed="map.xml:sitemap", FEED_EXPORT_BATCH_ITEM_COUNT=2)
    assert read(crawl.folder / "map.xml", server.url) == LISTED


def test_without_html_the_rows_and_headers_decide(serve, crawl):
    server = serve(SITE)
    log = crawl.run(
        server.url, feed="map.xml:sitemap", fields="all", SITECRAWLER_STORE_HTML=False
    ).log
    assert read(crawl.folder / "map.xml", server.url) == LISTED and "HTML" in log


def test_another_table_is_refused(crawl):
    log = crawl.command("export", "urls", "-O", "map.xml:sitemap", code=2).log
    assert "A sitemap lists pages" in log and not list(crawl.folder.iterdir())


def test_a_failed_crawl_leaves_the_last_sitemap(serve, crawl):
    (crawl.folder / "map.xml").write_text("last night's")
    crawl.run(serve({}).url, feed="map.xml:sitemap", code=1)
    assert (crawl.folder / "map.xml").read_text() == "last night's"


def test_it_is_split_at_50000_urls(tmp_path):
    urls, path = [f"https://a.test/{n}" for n in range(50_001)], tmp_path / "map.xml"
    write(path, urls)
    parts = list(read(path, "https://a.test/", "sitemapindex"))
    assert parts == ["map-part1.xml", "map-part2.xml"]
    assert [list(read(tmp_path / part)) for part in parts] == [urls[:-1], urls[-1:]]
    (tmp_path / "map-part3.xml").write_text("someone's own")
    write(path, urls[:-1])
    assert len(read(path)) == 50_000
    assert sorted(each.name for each in tmp_path.iterdir()) == ["map-part3.xml", "map.xml"]


def test_it_is_split_at_50_mb(tmp_path):
    write(tmp_path / "map.xml", (f"https://a.test/{n}?{'&' * 2000}" for n in range(5100)))
    sizes = [path.stat().st_size for path in sorted(tmp_path.glob("map-part*"))]
    assert len(sizes) == 2 and 49_900_000 < sizes[0] <= 50_000_000


def test_a_url_is_spelt_by_rfc_3986(tmp_path):
    write(tmp_path / "map.xml", ["http://[::1]:8/a|b[1]/100%/%C3%A9?q={é}&r='<"])
    expected = "http://[::1]:8/a%7Cb%5B1%5D/100%25/%C3%A9?q=%7B%C3%A9%7D&r='%3C"
    assert list(read(tmp_path / "map.xml")) == [expected]


def test_parts_need_a_folder(monkeypatch):
    monkeypatch.setattr(sitemap, "_MOST_URLS", 1)
    exporter = sitemap.SitemapExporter(stream := io.BytesIO())
    exporter.start_exporting()
    exporter.export_item({"url": "https://a.test/1"})
    with pytest.raises(CrawlError, match="several files"):
        exporter.export_item({"url": "https://a.test/2"})
    assert not stream.getvalue()


def test_the_crawler_reads_a_split_feed_back(serve, crawl):
    crawl.use_spider("""
        from sitecrawler.output.exporters import sitemap
        sitemap._MOST_URLS = 4
        class Mine(SiteSpider):
            name = "mine"
    """)
    pages = tree(10)

    def site(hit):
        if hit.path.startswith("/map"):
            return Reply(
                (crawl.folder / hit.path[1:]).read_bytes(), 200, {"Content-Type": "text/xml"}
            )
        return pages(hit)

    server = serve(site)
    assert "index of 3 sitemaps" in crawl.run(server.url, feed="map.xml:sitemap").log
    crawl.run(server.url + "/map.xml", follow="false", JOBDIR="again")
    assert crawl.titles() == [f"Page {n}" for n in range(10)]
    piped = crawl.run(server.url, feed="-:sitemap", code=1)
    assert "several files" in piped.log and not piped.out
