import signal
import subprocess
import sys

import pytest

from fixtures.commands import checked
from fixtures.marks import exhaustive
from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.services import Redis, free_port
from fixtures.waiting import wait_until


def start(shared, server, count, **options):
    return [shared.start(server.url, feed=f"{n}.jsonl", **options) for n in range(count)]


def finish(workers):
    return [checked(worker.result()) for worker in workers]


@pytest.mark.parametrize("size", [1000, *exhaustive([3000])])
def test_a_worker_and_redis_are_killed_and_nothing_is_lost(serve, crawl, tmp_path, size):
    server = serve(tree(size), stall_after=size // 4)
    with Redis(tmp_path / "redis", "--appendonly", "yes") as redis:
        crawl.redis_url = redis.url
        victim, *others = start(crawl, server, 3, SITECRAWLER_LEASE_TIMEOUT=5)
        with server.stalled():
            victim.kill()
        server.stall_after = size // 2
        with server.stalled():
            redis.kill()
        redis.start()
        finish(others)
        rows = crawl.table("pages")
    assert len(rows) == len({row["url"] for row in rows}) == size


def test_a_cluster_spreads_one_crawl_over_its_nodes(serve, crawl, cluster):
    server = serve(tree(400, fan=400), stall_after=10)
    crawl.redis_url = cluster.url
    workers = start(crawl, server, 2)
    with server.stalled():
        wait_until(lambda: server.counts["/robots.txt"] == 2)  # both have a URL
    finish(workers)
    shares = [{row["url"] for row in crawl.feed(f"{n}.jsonl")} for n in range(2)]
    assert all(shares) and len(shares[0]) + len(shares[1]) == len(server.paths) == 400
    assert {row["url"] for row in crawl.table("pages")} == shares[0] | shares[1]

    def nodes_in_use():
        return sum(bool(node.client.keys(f"*{crawl.name}*")) for node in cluster.nodes)

    assert nodes_in_use() >= 2
    assert "finished" in crawl.command("status").out
    crawl.command("report")
    crawl.command("delete")
    assert nodes_in_use() == 0
    assert "has no crawl" in crawl.command("status", code=2).log


def test_the_cap_is_exact_for_the_fleet(serve, shared):
    server = serve(tree(500, fan=100, delay=0.1))
    finish(start(shared, server, 3, max_pages=150))
    assert len(server.paths) == len(shared.table("pages")) == 150


def test_workers_obey_one_crawl_delay(serve, shared):
    healthy = tree(16, fan=16)
    server = serve(
        lambda hit: "User-agent: *\nCrawl-delay: 0.3" if "robots" in hit.path else healthy(hit)
    )
    finish(start(shared, server, 3))
    # A bound that no delay can break: the spacing began after robots.txt was asked for.
    assert server.page_hits[-1].at >= server.hits[0].at + 0.3 * 16


def test_fleet_concurrency_holds_for_all(serve, shared):
    server = serve(tree(100, fan=100, delay=0.02), stall_after=10)
    workers = start(shared, server, 3, SITECRAWLER_FLEET_CONCURRENCY=5)
    with server.stalled():
        wait_until(lambda: server.hits[-1].open_requests >= 5)
        wait_until(lambda: "Workers:  3" in shared.command("status").out)
    finish(workers)
    assert max(hit.open_requests for hit in server.hits) == 5


def test_retry_after_holds_for_workers_that_never_saw_it(serve, shared):
    busy = Reply(status=429, headers={"Retry-After": 6})
    server = serve({"/": lambda hit: busy if hit.nth == 1 else page("home")})
    workers = [shared.start(server.url, feed=None)]
    wait_until(lambda: server.counts["/"])
    wait_until(lambda: "Attempt 1" in shared.command("explain", "/").out)
    workers[0].send_signal(signal.SIGINT)
    workers[0].result()
    shared.run(server.url)
    assert server.hits[2].at >= server.hits[1].at + 6 and len(shared.table("pages")) == 1


def test_one_breaker_for_the_fleet(serve, shared, redis_server):
    healthy = tree(100, fan=100)

    def site(hit):
        is_up = hit.path == "/robots.txt" or (hit.path, hit.nth) == ("/", 1)
        return healthy(hit) if is_up else Reply(status=503)

    server = serve(site)
    options = {"feed": None, "RETRY_TIMES": 1, "SITECRAWLER_BREAKER_COOLDOWN": 0.1}
    first = shared.start(server.url, CONCURRENT_REQUESTS_PER_DOMAIN=1, **options)
    paces = f"sitecrawler:{{{shared.name}:all}}:paces"
    wait_until(lambda: redis_server.client.hexists(paces, f"probe {server.url}"))
    seen = len(server.paths)
    # A new worker's robots.txt takes a probe's turn, which goes to whichever worker asks first.
    # So the others are suspended while it joins, or it could lose every turn for minutes.
    workers = [first]
    for _ in range(2):
        workers[-1].send_signal(signal.SIGSTOP)
        workers.append(shared.start(server.url, **options))
        wait_until(lambda: server.counts["/robots.txt"] == len(workers))
    for worker in workers:
        worker.send_signal(signal.SIGCONT)
    joined = len(server.paths)
    wait_until(lambda: len(server.paths) >= joined + 3)
    assert set(server.paths[seen:]) == {"/"}, "only probes are sent"
    server.site = healthy
    finish(workers)
    assert len(shared.table("pages")) == 100


def test_workers_join_leave_and_wait_for_each_other(serve, shared):
    held = Reply(page("home", "/more"), until=lambda: False)
    server = serve({"/": lambda hit: held if hit.nth == 1 else held.body, "/more": page("more")})
    first = shared.start(server.url, feed=None, DOWNLOAD_TIMEOUT=600)
    wait_until(lambda: server.counts["/"])
    second = shared.start(server.url)
    wait_until(lambda: "Workers:  2" in shared.command("status").out)
    assert "Give the same include" in shared.run(server.url, include="x", feed=None, code=2).log
    assert "max_pages=5" in shared.run(server.url, max_pages=5, feed=None, code=2).log
    assert "still has workers" in shared.command("delete", code=2).log
    assert second.poll() is None and server.counts["/"] == 1
    first.send_signal(signal.SIGINT)
    checked(first.result(), 3)
    checked(second.result())
    assert shared.titles() == ["home", "more"]


def test_redis_that_stays_down_or_forgets(serve, crawl, tmp_path):
    server = serve(tree(500), stall_after=50)
    with Redis(tmp_path / "redis") as redis:
        crawl.redis_url = redis.url
        worker = crawl.start(server.url)
        with server.stalled():
            redis.client.flushall()
        assert "vanished" in checked(worker.result(), 1).log
        server.stall_after = 150
        worker = crawl.start(server.url, SITECRAWLER_REDIS_TIMEOUT=1)
        with server.stalled():
            redis.kill()
        assert "stayed down" in checked(worker.result(), 3).log


def test_passwords_work_and_reach_no_log(serve, crawl, tmp_path):
    server = serve(tree(3))
    with Redis(tmp_path / "redis", "--requirepass", "hunter2") as redis:
        attempts = [
            (f"redis://:hunter3@127.0.0.1:{redis.port}", 2, "password"),
            (f"redis://:hunter2@127.0.0.1:{free_port()}", 2, "Cannot use Redis"),
            (f"redis://:hunter2/x@127.0.0.1:{redis.port}", 2, "percent-encoded"),
            (f"redis://:hunter2@127.0.0.1:{redis.port}/1", 0, "reached its end"),
        ]
        for crawl.redis_url, code, message in attempts:
            log = crawl.run(server.url, "-L", "DEBUG", code=code).log
            assert message in log and "hunter" not in log


def test_html_need_not_be_stored(serve, shared, redis_server):
    shared.run(serve(tree(3)).url, SITECRAWLER_STORE_HTML=False)
    assert not redis_server.client.keys(f"*{shared.name}*:html")
    log = shared.command("export", "pages", "-O", "x.csv", "-a", "content=text", code=2).log
    assert "SITECRAWLER_STORE_HTML" in log and not (shared.folder / "x.csv").exists()


def test_without_the_extra_only_redis_url_is_refused(serve, tmp_path):
    script = (
        "import sys; sys.modules.update(redis=None, scrapy_redis=None);"
        "from sitecrawler.cli import main; main()"
    )
    command = [sys.executable, "-c", script, serve(tree(3)).url]
    assert subprocess.run(command, cwd=tmp_path).returncode == 0
    command += ["-s", "REDIS_URL=redis://127.0.0.1:1"]
    refused = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert refused.returncode == 2 and "pip install '.[redis]'" in refused.stderr


def test_a_worker_that_never_got_a_response_waits_out_an_outage(serve, shared):
    server = serve(tree(40, fan=40))
    shared.run(server.url, max_pages=1)
    healthy, server.site = server.site, lambda hit: Reply(reset=True)
    worker = shared.start(server.url, SITECRAWLER_RETRY_DELAY=0.001)
    wait_until(lambda: server.counts["/robots.txt"] > 8)
    server.site = healthy
    checked(worker.result())
    assert len(shared.table("pages")) == 40


@pytest.mark.parametrize("name", ["urls", "queued", "item", "claims", "notes"])
def test_one_evicted_key_is_noticed(serve, shared, redis_server, name):
    server = serve(tree(400, fan=400), stall_after=60)
    worker = shared.start(server.url)
    with server.stalled():
        assert redis_server.client.delete(redis_server.client.keys(f"*{shared.name}*:{name}")[0])
    log = checked(worker.result(), 1).log
    assert "vanished" in log and "to resume" not in log
    assert "vanished" in shared.command("status", code=1).log


def test_an_interrupt_does_not_wait_for_redis(serve, crawl, tmp_path):
    server = serve(tree(500), stall_after=50)
    with Redis(tmp_path / "redis") as redis:
        crawl.redis_url = redis.url
        worker = crawl.start(server.url, SITECRAWLER_REDIS_TIMEOUT=600)
        with server.stalled():
            redis.kill()
        worker.send_signal(signal.SIGINT)
        assert "interrupted while Redis" in checked(worker.result(), 3).log


def test_nor_does_an_interrupt_with_no_request_open(serve, crawl, tmp_path):
    server = serve({"/": Reply(status=500)})
    with Redis(tmp_path / "redis") as redis:
        crawl.redis_url = redis.url
        waits = {"SITECRAWLER_REDIS_TIMEOUT": 600, "SITECRAWLER_RETRY_DELAY": 1200}
        worker = crawl.start(server.url, **waits)
        wait_until(lambda: server.counts["/"])
        wait_until(lambda: "Attempt 1" in crawl.command("explain", "/").out)
        redis.kill()
        worker.send_signal(signal.SIGINT)
        assert "interrupted while Redis" in checked(worker.result(), 3).log


def test_workers_in_one_folder_keep_their_feeds_apart(serve, shared):
    server = serve(tree(200, fan=200), stall_after=10)
    first = shared.start(server.url)
    with server.stalled():
        second = shared.start(server.url)
        wait_until(lambda: server.counts["/robots.txt"] == 2)
    checked(first.result())
    own = f"pages-{second.pid}.jsonl"
    assert own in checked(second.result()).log
    urls = [row["url"] for name in ("pages.jsonl", own) for row in shared.feed(name)]
    assert len(urls) == len(set(urls)) == 200
    (shared.folder / "pages.jsonl").write_text("earlier")
    assert "left as it was" in shared.run(server.url).log
    assert (shared.folder / "pages.jsonl").read_text() == "earlier"


def test_the_shares_of_an_earlier_crawls_workers_are_named_and_kept(serve, shared):
    for name in ("pages-4711.jsonl", "pages-4712-2.jsonl", "pages-old.jsonl"):
        (shared.folder / name).write_text("earlier")
    log = shared.run(serve(tree(3)).url).log
    assert "2 files named like a worker's share, such as pages-4711.jsonl" in log
    assert (shared.folder / "pages-4711.jsonl").read_text() == "earlier"


def urls_in(shared, *names):
    return sorted(row["url"] for name in names for row in shared.feed(name))


@pytest.mark.parametrize(
    ("number", "feed"), [(signal.SIGINT, "p.jsonl"), (signal.SIGKILL, "p.json")]
)
def test_a_lone_worker_is_resumed_with_its_whole_share(serve, shared, number, feed):
    server, options = serve(tree(100)), {"feed": feed, "SITECRAWLER_LEASE_TIMEOUT": 2}
    for requests in (30, 70):
        server.stall_after = requests
        worker = shared.start(server.url, **options)
        with server.stalled():
            worker.send_signal(number)
            worker.result()
    assert "lack rows" not in shared.run(server.url, **options).log
    assert urls_in(shared, feed) == sorted(row["url"] for row in shared.table("pages"))
    assert len(shared.feed(feed)) == 100 and [each.name for each in shared.folder.iterdir()] == [
        feed
    ]


def test_a_killed_workers_file_is_named_and_can_be_made_whole_after_the_end(serve, shared):
    server = serve(tree(120, fan=120), stall_after=10)
    options = {"feed": "p.json", "SITECRAWLER_LEASE_TIMEOUT": 2}
    first = shared.start(server.url, **options)
    with server.stalled():
        second = shared.start(server.url, **options)
        wait_until(lambda: server.counts["/robots.txt"] == 2)  # it has a URL
        second.kill()
    own = f"p-{second.pid}.json"
    assert "The feeds of 1 stopped worker" in checked(first.result()).log
    assert f"Feed:     {own}" in shared.run(server.url, **options).log
    assert urls_in(shared, "p.json", own) == sorted(row["url"] for row in shared.table("pages"))


def test_a_worker_keeps_its_share_under_another_host_name(serve, shared):
    server = serve(tree(30))
    for host, cap in (("one", 10), ("two", 20), ("one", 0)):
        shared.use_spider(f"""
            import socket
            socket.gethostname = lambda: "{host}"
            class Mine(SiteSpider):
                name = "mine"
        """)
        shared.run(server.url, max_pages=cap)
        assert len(set(urls_in(shared, "pages.jsonl"))) == len(shared.feed()) == (cap or 30)


def test_rows_that_no_feed_has_had_go_to_the_first_worker_with_one(serve, shared):
    server = serve(tree(30))
    shared.run(server.url, feed=None, max_pages=10)
    shared.run(server.url)
    assert len(set(urls_in(shared, "pages.jsonl"))) == len(shared.feed()) == 30


def test_workers_replace_last_nights_files_together_and_upload_apart(serve, shared):
    shared.use_spider("""
        from scrapy.extensions.feedexport import FileFeedStorage
        class Bucket(FileFeedStorage):
            def __init__(self, uri, *, feed_options=None):
                super().__init__(uri.removeprefix("bucket://"), feed_options=feed_options)
        class Mine(SiteSpider):
            name = "mine"
            custom_settings = {"FEED_STORAGES": {"bucket": Bucket}}
    """)
    options = {"feed": "bucket://up.jsonl", "markdown_dir": "out", "warc": "site.warc.gz"}
    server = serve({"/": page("Old")})
    shared.run(server.url, crawl_id=shared.name + "-old", **options)
    old = {name: (shared.folder / name).read_bytes() for name in ("up.jsonl", "site.warc.gz")}
    server.site, server.stall_after = tree(60, fan=60), 15
    first = shared.start(server.url, **options)
    with server.stalled():
        second = shared.start(server.url, **options)
        wait_until(lambda: server.counts["/robots.txt"] == 3)
        assert all((shared.folder / name).read_bytes() == old[name] for name in old)
    finish([first, second])
    urls = urls_in(shared, *(each.name for each in shared.folder.glob("up*.jsonl")))
    assert urls == sorted(row["url"] for row in shared.table("pages")) and len(urls) == 60
    assert len(list(shared.folder.glob("out/**/*.md"))) == 60
    assert (shared.folder / "site.warc.gz").read_bytes() != old["site.warc.gz"]
    assert not list(shared.folder.rglob("*.partial"))
