import os
import signal
import subprocess
import sys

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f

import sitecrawler
from fixtures.pages import tree


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_crawl_twice_then_open(serve, tmp_path):
    server, settings = serve(tree(10)), {"JOBDIR": tmp_path / "job"}
    capped = sitecrawler.crawl(server.url, max_pages=4, css_h="h1::text", settings=settings)
    assert not capped.complete and len(list(capped.table("pages"))) == 4
    assert sitecrawler.crawl(server.url, css_h="h1::text", settings=settings).complete
    crawl = sitecrawler.open_crawl("job")
    os.chdir("/")
    assert sorted(row["h"] for row in crawl.table("pages")) == [f"Page {n}" for n in range(10)]
    assert "it is in the feed" in crawl.explain("/p/9") and len(server.paths) == 10


@deferred_f_from_coro_f
async def test_it_works_where_a_loop_is_running(serve):
    assert len(list(sitecrawler.crawl(serve(tree(3)).url).table("pages"))) == 3


def test_a_shared_crawl(serve, redis_server):
    settings = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": redis_server.port}
    assert sitecrawler.crawl(serve(tree(3)).url, crawl_id="api", settings=settings).name == "api"
    crawl = sitecrawler.open_crawl("api", {"REDIS_URL": redis_server.url})
    assert crawl.complete and len(list(crawl.table("pages"))) == 3


def test_failures_and_refusals_raise(serve):
    with pytest.raises(sitecrawler.CrawlError, match="404"):
        sitecrawler.crawl(serve({}).url, settings={"JOBDIR": "job"})
    with pytest.raises(sitecrawler.CrawlError, match="Did you mean max_pages"):
        sitecrawler.crawl("site.test", max_page=1)
    with pytest.raises(sitecrawler.CrawlError, match="module that can be imported"):
        sitecrawler.crawl("site.test", settings={"ITEM_PIPELINES": {lambda: None: 1}})
    with pytest.raises(sitecrawler.CrawlError, match="There is no crawl in"):
        sitecrawler.open_crawl("nowhere")
    with pytest.raises(sitecrawler.CrawlError, match="Did you mean pages"):
        sitecrawler.open_crawl("job").table("page")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_crawl_stops_with_the_script(serve, tmp_path, number):
    server = serve(tree(100), stall_after=20)
    script = f"import sitecrawler; sitecrawler.crawl({server.url!r}, settings={{'JOBDIR': 'job'}})"
    process = subprocess.Popen([sys.executable, "-c", script], stderr=subprocess.PIPE)
    with server.stalled():
        process.send_signal(number)
        assert b"interrupted with work left" in process.communicate(timeout=150)[1]
    assert not sitecrawler.open_crawl("job").complete
    assert sitecrawler.crawl(server.url, settings={"JOBDIR": "job"}).complete


def test_a_script_with_no_main_guard_runs_once_beside_the_pool(serve, tmp_path):
    healthy = tree(60)
    server = serve(lambda hit: (reply := healthy(hit)) and reply.body + " " * 30_000)
    (tmp_path / "script.py").write_text(
        "from scrapy.crawler import AsyncCrawlerProcess\n"
        "from sitecrawler.spiders.site import SiteSpider\n"
        "print('run', flush=True)\n"
        "process = AsyncCrawlerProcess()\n"
        f"process.crawl(SiteSpider, start_url={server.url!r})\n"
        "process.start()\n"
    )
    done = subprocess.run([sys.executable, "script.py"], capture_output=True, timeout=150)
    assert done.stdout == b"run\n" and len(server.paths) == 60
