"""The installed wheel in a project that `scrapy startproject` made, and that project on scrapyd."""

import sys
from pathlib import Path

import pytest

from fixtures.installed import Scrapyd
from fixtures.pages import tree
from fixtures.server import Reply

ROWS = [{"title": f"PAGE {number}"} for number in range(3)]


@pytest.fixture
def shop(project, serve):
    """The project with a spider and a pipeline. Returns the site that the spider crawls."""
    server = serve(tree(3))
    project.write(f"""
        class Shop(SiteSpider):
            name = "shop"
            start_urls = ["{server.url}"]

            def parse(self, response):
                yield {{"title": response.css("title::text").get()}}

        class Upper:
            def process_item(self, item):
                return {{"title": item["title"].upper()}}
    """)
    project.set(DOWNLOAD_DELAY=0.01, ITEM_PIPELINES={"shop.spiders.mine.Upper": 300})
    return server


def by_title(rows):
    return sorted(rows, key=lambda row: row["title"])


def test_our_commands_use_the_project(installed, project, shop):
    log = installed.sitecrawler("crawl", "shop", "--job", "job", "-O", "a.jsonl").log
    assert "shop.settings, with DOWNLOAD_DELAY = 0.01, CONCURRENT_REQUESTS_PER_DOMAIN = 1" in log
    assert log.count("Verdict:") == 1 and max(hit.open_requests for hit in shop.hits) == 1
    installed.sitecrawler("runspider", "shop/spiders/mine.py", "-O", "b.jsonl")
    project.set(FEED_EXPORTERS={"mine": "scrapy.exporters.JsonLinesItemExporter"})
    installed.sitecrawler("export", "job", "pages", "-O", "c.jsonl:mine")
    assert [by_title(installed.feed(f"{name}.jsonl")) for name in "abc"] == [ROWS] * 3


def test_scrapy_logs_a_failure_and_with_our_commands_exits_with_it(installed, project, shop):
    shop.site = lambda hit: Reply(status=403)
    [error, verdict] = installed.scrapy("crawl", "shop", "-L", "WARNING").log.splitlines()
    assert "ERROR: The start URL" in error and "403" in error and "not complete" in verdict

    project.set(COMMANDS_MODULE="sitecrawler.commands")
    log = installed.scrapy("crawl", "site", shop.url, "--job", "job", code=1).log
    assert log.count("403 Forbidden") == 1
    installed.scrapy("export", "job", "urls", "-O", "urls.xlsx")


def test_the_projects_egg_on_scrapyd(installed, project, shop, serve, tmp_path_factory):
    with Scrapyd(installed.executable, tmp_path_factory.mktemp("scrapyd"), "shop") as scrapyd:
        with open(project.folder / "scrapy.cfg", "a") as config:
            config.write(f"url = http://127.0.0.1:{scrapyd.port}/\n")
        installed.run(Path(sys.executable).with_name("scrapyd-deploy"))
        closed = serve(lambda hit: Reply(status=403))
        scrapyd.call("schedule.json", spider="shop", jobid="good")
        scrapyd.call("schedule.json", spider="shop", jobid="bad", start_url=closed.url)

        assert by_title(scrapyd.rows_of("shop", "good")) == ROWS
        good, bad = (scrapyd.log_of("shop", job) for job in ("good", "bad"))
        assert good.count("Verdict:  The crawl is complete.") == 1 and "ERROR" not in good
        assert "'sitecrawler/complete': True" in good and "'sitecrawler/exit_code': 0" in good
        assert "ERROR: The start URL" in bad and "'log_count/ERROR': 1" in bad
        assert "'sitecrawler/complete': False" in bad and "'sitecrawler/exit_code': 1" in bad
