"""A user's item pipelines beside ours."""

from fixtures.pages import page, tree


def test_a_users_own_pipelines_add_to_ours(serve, crawl):
    (crawl.folder / "mine.py").write_text(
        "import datetime\n"
        "from scrapy.exceptions import DropItem\n"
        "class Mine:\n"
        "    def process_item(self, item):\n"
        "        if item['title'] == 'Page 1':\n"
        "            raise DropItem('no')\n"
        "        return {**item, 'day': datetime.date(2026, 1, 2)}\n"
    )
    server = serve(tree(8))
    crawl.run(server.url, ITEM_PIPELINES='{"mine.Mine": 15}', DEPTH_LIMIT=1)
    assert [row["day"] for row in crawl.feed()] == ["2026-01-02"] * 5
    assert crawl.verdicts(server.url)["/p/1"] == ("skipped", "dropped")


def test_a_users_pipeline_may_rewrite_urls_and_drop_an_original(serve, crawl):
    (crawl.folder / "mine.py").write_text(
        "from scrapy.exceptions import DropItem\n"
        "class Mine:\n"
        "    def process_item(self, item):\n"
        "        if item['url'].endswith('/print'):\n"
        "            raise DropItem('no')\n"
        "        return {'url': item['url'].rpartition('/')[2]}\n"
    )
    site = {"/": page("home", "/print", "/a", "/copy")}
    server = serve(site | dict.fromkeys(["/print", "/a", "/copy"], page("a")))
    crawl.run(server.url, ITEM_PIPELINES='{"mine.Mine": 15}', CONCURRENT_REQUESTS=1)
    assert crawl.feed() == [{"url": ""}, {"url": "a"}]


def test_an_exception_in_a_users_pipeline_is_a_dead_letter(serve, either):
    (either.folder / "mine.py").write_text(
        "class Flaky:\n"
        "    def process_item(self, item):\n"
        "        assert item['title'] != 'Page 1'\n"
        "        return item\n"
    )
    server = serve(tree(3))
    assert either.start(server.url, ITEM_PIPELINES='{"mine.Flaky": 15}').result().code == 5
    assert [row["url"] for row in either.table("dead")] == [server.url + "/p/1"]
    either.run(server.url, retry_dead=True)
    assert len(either.table("pages")) == 3
