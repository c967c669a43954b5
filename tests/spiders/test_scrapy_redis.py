import inspect
import json

import pytest
from scrapy_redis import dupefilter, queue

from fixtures.commands import checked
from fixtures.pages import tree
from fixtures.processes import Process
from fixtures.services import Redis
from sitecrawler.core.redis_scheduler import FleetDupeFilter, FleetQueue


@pytest.mark.parametrize(
    ("ours", "base", "names"),
    [
        (FleetQueue, queue.Base, ["push", "pop", "clear", "__len__"]),
        (FleetDupeFilter, dupefilter.RFPDupeFilter, ["request_seen", "log", "clear", "close"]),
    ],
)
def test_the_bases_signatures_are_kept(ours, base, names):
    def parameters(kind, name):
        found = inspect.signature(getattr(kind, name)).parameters.values()
        return [(each.name, each.default) for each in found]

    assert [parameters(ours, name) for name in names] == [parameters(base, name) for name in names]


def test_every_request_passes_its_scheduler(serve, shared):
    shared.use_spider("""
        import json, sys
        from scrapy_redis.scheduler import Scheduler

        passed = {"enqueue_request": [], "next_request": []}

        def trace(frame, event, value):
            code = frame.f_code
            if event == "return" and value and code.co_name in passed:
                if code is getattr(Scheduler, code.co_name).__code__:
                    passed[code.co_name].append(frame.f_locals["request"].url)

        class Mine(SiteSpider):
            async def start(self):
                scheduler, url = self.crawler.engine.scheduler, self.start_url + "/new"
                assert [scheduler.df.request_seen(Request(url)) for _ in "12"] == [False, True]
                sys.setprofile(trace)
                yield Request(self.start_url)

            def closed(self, reason):
                sys.setprofile(None)
                scheduler = self.crawler.engine.scheduler
                assert len(scheduler) == 0 and scheduler.queue.pop() is None
                print(json.dumps(passed))
    """)
    server = serve(tree(30))
    result = shared.run(server.url, sitemaps=False)
    passed = json.loads(result.out)
    assert "Warning" not in result.log and len(server.paths) == 30
    assert sorted(passed["next_request"]) == sorted(server.url + path for path in server.paths)
    assert {server.url + path for path in server.paths[1:]} <= set(passed["enqueue_request"])


@pytest.mark.parametrize("way", ["REDIS_HOST", "REDIS_PARAMS", "both"])
def test_its_connection_settings_choose_a_shared_crawl(serve, tmp_path, way):
    server = serve(tree(5))
    with Redis(tmp_path / "redis", "--requirepass", "hunter2" * (way != "REDIS_HOST")) as redis:
        params = {"host": "127.0.0.1", "port": redis.port, "password": "hunter2"}
        settings = {"REDIS_HOST": "127.0.0.1", "REDIS_PORT": redis.port}
        if way == "both":
            settings["REDIS_PARAMS"] = '{"password": "hunter2"}'
        elif way == "REDIS_PARAMS":
            settings = {"REDIS_PARAMS": json.dumps(params)}
        options = [f"-s{name}={value}" for name, value in settings.items()]
        crawl = Process([server.url, "-a", "crawl_id=x", "-L", "DEBUG", *options], tmp_path)
        log = checked(crawl.result()).log
        assert "x in Redis" in log and "hunter2" not in log and not (tmp_path / "crawls").exists()
        assert "finished" in checked(Process(["status", "x", *options], tmp_path).result()).out


def test_a_host_and_port_may_name_a_cluster(serve, crawl, cluster):
    crawl.run(serve(tree(5)).url, REDIS_HOST="127.0.0.1", REDIS_PORT=cluster.nodes[0].port)
    assert len(crawl.feed()) == 5 and not (crawl.folder / crawl.name).exists()


def test_a_crawl_that_was_begun_in_a_folder_stays_there(serve, crawl, redis_server):
    server = serve(tree(5))
    crawl.run(server.url, max_pages=2)
    crawl.run(server.url, REDIS_HOST="127.0.0.1", REDIS_PORT=redis_server.port)
    assert len(crawl.feed()) == len(server.paths) == 5


def test_a_scrapy_redis_projects_settings_and_pipeline_work(serve, shared, redis_server):
    settings = {
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "ITEM_PIPELINES": '{"scrapy_redis.pipelines.RedisPipeline": 300}',
        "REDIS_ITEMS_KEY": shared.name,
    }
    server = serve(tree(60, fan=60))
    for worker in [shared.start(server.url, feed=None, **settings) for _ in range(2)]:
        checked(worker.result())
    urls = [json.loads(item)["url"] for item in redis_server.client.lrange(shared.name, 0, -1)]
    assert len(urls) == len(set(urls)) == 60
