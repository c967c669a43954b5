"""The options of `export`, which `Crawl.table` takes too."""

import re

import pytest

import sitecrawler
from fixtures.pages import page
from sitecrawler import CrawlError, CrawlWarning
from sitecrawler.output.tables import TABLES

SITE = {
    "/": page("Home", "/docs/a", "/docs/old/b", "/caf%C3%A9/menu"),
    "/docs/a": page("A"),
    "/docs/old/b": page("B"),
    "/caf%C3%A9/menu": page("Menu"),
}


@pytest.fixture
def stored(crawled):
    return sitecrawler.open_crawl(crawled.folder / crawled.name)


@pytest.mark.parametrize("name", [name for name in TABLES if "url" in TABLES[name].columns])
def test_include_and_exclude_split_any_table_by_its_url(crawled, stored, name):
    rows = crawled.table(name)
    pattern = f"^{re.escape(url := rows[-1]['url'])}$"
    assert crawled.table(name, "--include", pattern) == [x for x in rows if x["url"] == url]
    assert list(stored.table(name, exclude=pattern)) == [x for x in rows if x["url"] != url]


def test_a_trap_goes_by_its_pattern_and_its_examples(stored):
    trap = next(stored.table("traps"))
    for text in (trap["pattern"], trap["examples"][0]):
        assert trap in stored.table("traps", include=re.escape(text))
        assert trap not in stored.table("traps", exclude=re.escape(text))


def test_patterns_repeat_and_reach_the_sitemap(serve, crawl):
    crawl.run(url := serve(SITE).url)
    flags = ["--include", "/docs/", "--include", "/café/", "--exclude", "/old/", "--exclude", "/x"]
    assert sorted(row["title"] for row in crawl.table("pages", *flags)) == ["A", "Menu"]
    done = crawl.command("export", "pages", "-O", "-:sitemap", *flags)
    assert sorted(re.findall("<loc>(.*?)<", done.out)) == [f"{url}/caf%C3%A9/menu", f"{url}/docs/a"]
    assert re.findall("Warning: (.*)", done.log) == ["--exclude /x never matched."]
    done = crawl.command("export", "links", "-O", "none.csv", "--include", "/blog/*")
    assert "0 rows" in done.log and "never matched. It is a regular expression" in done.log
    done = crawl.command("export", "urls", "-O", "x.csv", "--exclude", "*.pdf", code=2)
    assert "is not a regular expression" in done.log


def test_an_item_goes_by_its_own_url_or_else_by_its_pages(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"

            def parse(self, response):
                title = response.css("h1::text").get()
                yield {title: 1}
                yield {"url": f"https://shop.example/{title}"}
    """)
    crawl.run(serve(SITE).url)
    rows = crawl.table("pages", "--include", "/docs/a|example/Menu")
    assert sorted(rows, key=str) == [{"A": 1}, {"url": "https://shop.example/Menu"}]
    crawl.command("export", "pages", "-O", "a.csv", "--include", "/docs/a")
    assert crawl.feed("a.csv") == [{"A": "1"}]


def test_table_takes_what_export_takes(crawled, stored):
    flags = ["--content", "markdown", "--fields", "h1", "--fields", "og", "--keep", "all"]
    options = {"content": "markdown", "fields": ["h1", "og"], "keep": "all"}
    rows = list(stored.table("pages", **options, css_name="h1::text", exclude=["/hostile"]))
    assert rows[0]["name"] and "variant" in rows[0]
    assert rows == crawled.table("pages", *flags, "--css-name", "h1::text", "--exclude", "/hostile")
    with pytest.warns(CrawlWarning, match="css_x=blink never matched") as caught:
        list(stored.table("pages", css_x="blink"))
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pages", {"contnet": "text"}, "Did you mean content"),
        ("pages", {"content": "pdf"}, "must be text"),
        ("pages", {"css_x": "a["}, "not a valid selector"),
        ("links", {"include": ["ok", "("]}, "not a regular expression"),
        ("links", {"content": "text"}, "Only the pages table"),
    ],
)
def test_a_bad_option_raises_at_the_call(stored, name, options, message):
    with pytest.raises(CrawlError, match=message):
        stored.table(name, **options)
