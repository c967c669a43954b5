"""What a user's pipeline does to the items is no change to the page."""

import pytest

from fixtures.pages import page, prose
from fixtures.server import Reply

PIPELINE = """
    import uuid

    class Mine:
        def process_item(self, item):
            if item["title"] == "dropped":
                raise DropItem("no")
            item["title"] += "!"
            item["run"] = uuid.uuid4().hex
            del item["content_hash"]
            return item
"""
PIPED = {"ITEM_PIPELINES": '{"mine.Mine": 300}'}
VARIANT = "/guide?a=1&b=2"


def site():
    return {
        "/": page("home", "/a", "/dropped", "/guide"),
        "/a": page("a", head="<link rel=canonical href=/one>"),
        "/dropped": page("dropped"),
        "/guide": page("guide", (VARIANT, "Print"), body=prose("guide", 80)),
        VARIANT: page("guide", body=prose("guide", 80)),
    }


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep": "all"},
        {"SITECRAWLER_STORE_HTML": False},
        {"ITEM_PIPELINES": '{"mine.Mine": 9}'},
    ],
)
def test_only_the_sites_own_edit_is_a_change(serve, nights, options):
    server, options = serve(pages := site()), PIPED | options
    nights.next().write(PIPELINE)
    nights.crawl(server.url, **options)
    assert {row["change"] for row in nights.refresh(server.url, **options).feed()} == {"unchanged"}
    assert nights.changes() == {}
    plain = nights.crawl(server.url, **options)
    assert nights.changes() == {} and plain.table("pages") == plain.feed()

    pages["/a"] = pages["/a"].replace("/one", "/two")
    assert nights.refresh(server.url, **options).rows["/a"]["change"] == "changed"
    assert {path: row["what"] for path, row in nights.diff().items()} == {"/a": ["canonical"]}


def test_after_a_304_a_pipeline_gets_the_row_as_the_spider_gave_it(serve, either_nights):
    nights, pages = either_nights, site()

    def with_tags(hit):
        if "If-None-Match" in hit.headers:
            return Reply(status=304)
        return Reply(pages[hit.path], headers={"ETag": '"1"'}) if hit.path in pages else None

    server = serve(with_tags)
    nights.next().write(PIPELINE)
    nights.crawl(server.url, **PIPED)
    for _ in range(2):
        server.hits.clear()
        new = nights.refresh(server.url, **PIPED)
        assert "/a" in {hit.path for hit in server.hits if "If-None-Match" in hit.headers}
        assert new.titles() == ["a!", "guide!", "home!"] and nights.changes() == {}
    assert nights.refresh(server.url).rows["/a"]["title"] == "a"


def test_a_variant_that_becomes_a_page_keeps_what_the_spider_gave(serve, nights):
    server, options = serve(site()), PIPED | {"keep": "all"}
    nights.next().write(PIPELINE)
    first = nights.crawl(server.url, **options)
    assert first.rows[VARIANT]["variant"]
    options["SITECRAWLER_TRAP_EXEMPT"] = "guide"
    first.run(server.url, **options)
    assert first.verdicts(server.url)[VARIANT][0] == "page"
    assert first.titles() == ["a!", "guide!", "guide!", "home!"]
    assert {row["change"] for row in nights.refresh(server.url, **options).feed()} == {"unchanged"}
