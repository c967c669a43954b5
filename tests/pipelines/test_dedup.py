"""Duplicates are dropped by their content's hash, in our crawls and in any Scrapy project."""

import pytest

from fixtures.pages import page, tree
from fixtures.plain_spider import titles_of


def test_duplicates_are_dropped_and_their_links_followed(serve, either):
    index = page("index", "child")
    server = serve(
        {
            "/": page("home", "/a/", "/b/", "/cheap", "/dear", "/cat", "/dog"),
            "/a/": index + "<script>1</script>",
            "/b/": index.replace("<p>", "\n <p> ") + "<input type=hidden value=9>",
            "/a/child": page("a child"),
            "/b/child": page("b child"),
            "/cheap": page("item", body="9.99"),
            "/dear": page("item", body="99.9"),
            "/cat": page("photo", body="<img src=cat.jpg>"),
            "/dog": page("photo", body="<img src=dog.jpg>"),
        }
    )
    either.run(server.url)
    expected = ["a child", "b child", "home", "index", "item", "item", "photo", "photo"]
    assert either.titles() == expected
    [exact] = [row for row in either.table("duplicates") if row["kind"] == "exact"]
    assert {exact["url"], exact["original"]} == {server.url + "/a/", server.url + "/b/"}


@pytest.mark.parametrize(("value", "rows"), [("'same'", 1), ("None", 3)])
def test_pages_are_compared_by_the_items_hash(serve, crawl, value, rows):
    (crawl.folder / "mine.py").write_text(
        "class Mine:\n"
        "    def process_item(self, item):\n"
        f"        return item | dict(content_hash={value})\n"
    )
    crawl.run(serve(tree(3)).url, ITEM_PIPELINES='{"mine.Mine": 15}')
    assert len(crawl.feed()) == rows


def test_the_dedup_pipeline_drops_only_repeated_hashes(serve, crawl, run_scrapy):
    hashes = {"/a": "<b>1</b>", "/b": "<b>1</b>", "/c": "<b>2</b>", "/d": "", "/e": ""}
    server = serve({path: page(body or "none", body=body) for path, body in hashes.items()})
    titles = titles_of(" ".join(hashes), server, crawl, run_scrapy)
    assert titles == ["<b>1</b> 0 GET", "<b>2</b> 0 GET", "none 0 GET", "none 0 GET"]
