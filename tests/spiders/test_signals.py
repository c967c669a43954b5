"""A user's signal handlers."""

import gzip

import pytest

from fixtures.pages import page, tree
from fixtures.server import Reply

SIGNALS = [
    *("spider_opened", "request_scheduled", "request_reached_downloader", "headers_received"),
    *("bytes_received", "response_downloaded", "request_left_downloader", "response_received"),
    *("item_scraped", "item_dropped", "spider_error", "scheduler_empty", "spider_idle"),
    "spider_closed",
]


@pytest.mark.parametrize("error", ["ValueError", "Panic", "SystemExit", "CancelledError"])
def test_whatever_a_handler_raises_is_logged_and_the_crawl_goes_on(serve, crawl, error):
    crawl.use_spider(f"""
        from asyncio import CancelledError

        def failing(name):
            def handler():
                raise {error}(f"from {{name}}.")
            return handler

        HANDLERS = {{name: failing(name) for name in {SIGNALS}}}

        class Mine(SiteSpider):
            @classmethod
            def from_crawler(cls, crawler, **arguments):
                for name, handler in HANDLERS.items():
                    crawler.signals.connect(handler, getattr(signals, name))
                return super().from_crawler(crawler, **arguments)

            def parse(self, response):
                title = response.css("title::text").get()
                if title == "Page 3":
                    raise KeyError(title)
                yield {{"content_hash": min(title, "Page 1")}}
    """)
    log = crawl.run_with_errors(serve(tree(4)).url, code=5).log
    assert [name for name in SIGNALS if f"{error}: from {name}." not in log] == []
    assert sorted(row["content_hash"] for row in crawl.feed()) == ["Page 0", "Page 1"]
    assert [row["error"] for row in crawl.table("dead")] == ["KeyError('Page 3')"]


@pytest.mark.process
@pytest.mark.parametrize("name", ["headers_received", "bytes_received"])
def test_a_handler_may_stop_a_download(serve, crawl, name):
    crawl.use_spider(f"""
        def stop(request):
            if request.url.endswith(("/refused", "/half")):
                raise StopDownload(fail=request.url.endswith("/refused"))

        class Mine(SiteSpider):
            @classmethod
            def from_crawler(cls, crawler, **arguments):
                crawler.signals.connect(stop, signals.{name})
                return super().from_crawler(crawler, **arguments)

            def parse(self, response):
                yield {{"url": response.url, "stopped": "download_stopped" in response.flags}}
    """)
    half = Reply(gzip.compress(page("half").encode())[:-30], headers={"Content-Encoding": "gzip"})
    server = serve({"/": page("home", "/refused", "/half"), "/refused": "x", "/half": half})
    crawl.run(server.url)
    stopped = {row["url"].removeprefix(server.url): row["stopped"] for row in crawl.feed()}
    assert stopped == {"/": False, "/half": True}
    assert crawl.verdicts(server.url)["/refused"] == ("skipped", "dropped")
    assert sorted(server.paths) == ["/", "/half", "/refused"]


def test_a_handler_of_request_scheduled_may_change_or_refuse_a_link(serve, either):
    either.write("""
        class Mine:
            @classmethod
            def from_crawler(cls, crawler):
                crawler.signals.connect(cls.scheduled, signals.request_scheduled)
                return cls()

            @staticmethod
            def scheduled(request):
                request.headers["X-Mine"] = "1"
                if request.url.endswith(("/b", "/target")):
                    raise IgnoreRequest
    """)
    via = Reply(status=302, headers={"Location": "/target"})
    server = serve({"/": page("home", "/a", "/b", "/via"), "/a": page("a"), "/via": via})
    either.run(server.url, EXTENSIONS='{"mine.Mine": 0}')
    assert sorted(server.paths) == ["/", "/a", "/via"]
    assert all(hit.headers["X-Mine"] == "1" for hit in server.page_hits)
    verdicts = either.verdicts(server.url)
    assert verdicts["/b"] == verdicts["/target"] == ("skipped", "dropped")
