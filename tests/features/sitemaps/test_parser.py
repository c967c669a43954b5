import gzip
import random
from xml.sax.saxutils import escape

import pytest

from fixtures.pages import urlset
from sitecrawler.features.sitemaps.parser import parse_sitemap
from sitecrawler.utils.compression import TooLargeError


def parse(body, limit=10**6):
    return parse_sitemap(body, "http://site.test/sitemap.xml", limit)


def test_every_way_of_saving_a_sitemap_gives_its_urls():
    rng = random.Random(1)
    for _ in range(300):
        urls = [f"http://site.test/é{rng.random()}?a=1&copy=2" for _ in range(rng.randint(1, 5))]
        write = rng.choice([escape, str, "<![CDATA[{}]]>".format])
        space = rng.choice(["", " ", "\r\n\t"])
        text = rng.choice(
            [urlset(space + write(url) + space for url in urls), f"{space}\n".join(urls)]
        )
        body = (space + text).encode(rng.choice(["utf-8", "utf-8-sig", "utf-16"]))
        assert parse(rng.choice([bytes, gzip.compress])(body)).pages == urls


def test_images_and_comments_are_no_pages():
    body = b"<s:urlset><s:loc>/a</s:loc><image:loc>/i</image:loc><!-- <s:loc>/old</s:loc> -->"
    assert parse(body).pages == ["/a"]
    assert parse(b"<html><body>\nhttp://site.test/a\n") is None


def test_the_limit_holds_after_unpacking():
    with pytest.raises(TooLargeError):
        parse(gzip.compress(b" " * 600) * 2, limit=1000)


def test_a_sitemap_cut_anywhere_says_so_and_gives_only_whole_urls():
    urls = [f"http://site.test/page-{n}.html" for n in range(3)]
    text = urlset([urls[0], f"<![CDATA[{urls[1]}]]>", urls[2]])
    for length in range(text.index("<url>"), text.index("</urlset")):
        sitemap = parse(text[:length].encode())
        assert sitemap.is_cut_off and sitemap.pages == urls[: len(sitemap.pages)]
        assert len(sitemap.pages) >= text[:length].count("</loc>")
    assert not parse(text.encode()).is_cut_off and not parse(b'<urlset xmlns="a/b" />').is_cut_off


@pytest.mark.parametrize(
    "text",
    [
        "<?xml version='1.0'?>\n<rss><item><link>http://site.test/?a&amp;b</link></item></rss>",
        "<feed><link rel='self' href='/feed'/><link href='http://site.test/?a&amp;b'/></feed>",
    ],
)
def test_a_news_feed_is_a_sitemap(text):
    sitemap = parse_sitemap(text.encode(), "http://site.test/feed", 1000)
    assert (sitemap.pages, sitemap.is_feed) == (["http://site.test/?a&b"], True)


def test_a_permalink_stands_for_an_items_missing_link():
    items = [
        "<guid>http://site.test/a</guid>",
        "<guid>http://site.test/?p=2</guid><link>http://site.test/b</link>",
        "<link>http://site.test/c</link><guid>http://site.test/?p=3</guid>",
        "<title>no address</title>",
        '<guid isPermaLink="false">http://site.test/?p=5</guid>',
        "<guid>post-6</guid>",
        '<link/><guid isPermaLink="true"><![CDATA[http://site.test/d]]></guid>',
    ]
    text = f"<rss><channel>{''.join(f'<item>{item}</item>' for item in items)}</channel></rss>"
    assert parse(text.encode()).pages == [f"http://site.test/{name}" for name in "abcd"]


@pytest.mark.parametrize(
    "damage",
    [
        *("</url>", "<br>", "\x01", "\0", "a < b", "a <b", "&nbsp;", "<url>" * 5000, "<div>"),
        *("<title>", "<SCRIPT>", '<a href="x>', "<!-- <![CDATA[ -->", "<loc><![CDATA[]]></loc>"),
    ],
    ids=lambda damage: ascii(damage[:20]),
)
def test_damage_costs_no_later_entry(damage):
    entries = [f"<url><loc>/{name}</loc></url>" for name in "ab"]
    sitemap = parse(f"<b>Warning</b>: x<urlset>{damage.join(entries)}</urlset>".encode())
    assert (sitemap.pages, sitemap.is_cut_off) == (["/a", "/b"], False)


def test_an_error_page_is_no_end_of_a_sitemap_and_no_feed():
    assert parse(b"<urlset><url><loc>/a</loc></url><b>Fatal error</b></body></html>").is_cut_off
    assert parse(b"<html><h1>Not found</h1><feed><link href=/a></feed>") is None
