"""What the machine may do to a crawl: few files, signals, a lost terminal, a read-only disk."""

import json
import os
import signal
import subprocess
import sys
from importlib.util import find_spec

import pytest

from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.services import Redis, Service, free_port, program

pytestmark = pytest.mark.process


def test_many_hosts_fit_in_few_open_files(serve, crawl):
    server = serve({})
    hosts = [f"h{n}.site.test:{server.port}" for n in range(100)]

    def site(hit):
        host = hit.headers["Host"]
        if host not in hosts:
            return page("home", *(f"http://{each}/" for each in hosts)) if hit.path == "/" else None
        return page(host + hit.path, "/1", "/2", "/3") if len(hit.path) < 3 else None

    server.site = site
    # No resolver is asked: every name is this machine.
    crawl.use_spider("""
        import socket

        lookup = socket.getaddrinfo
        socket.getaddrinfo = lambda host, *more, **named: lookup("127.0.0.1", *more, **named)

        class Mine(SiteSpider):
            name = "mine"
    """)
    crawl.run(f"http://site.test:{server.port}", subdomains=True, limits={"NOFILE": 128})
    assert len(crawl.feed()) == 401 and set(server.counts.values()) <= {100, 101}


def test_many_feed_batches_are_replayed_with_few_open_files(serve, crawl):
    server = serve(tree(310))
    options = {"feed": "b/%(batch_id)d.jsonl", "FEED_EXPORT_BATCH_ITEM_COUNT": 1}
    crawl.run(server.url, max_pages=300, **options)
    crawl.run(server.url, limits={"NOFILE": 256}, **options)
    rows = [row for file in (crawl.folder / "b").iterdir() for row in crawl.feed(file.as_posix())]
    assert len(rows) == len({row["url"] for row in rows}) == 310


def test_a_resume_does_not_double_a_feed_named_the_old_way(serve, crawl):
    server = serve(tree(20))
    for cap in (10, 0):
        crawl.run(server.url, feed=None, FEED_URI="pages.jsonl", max_pages=cap)
    assert crawl.titles() == sorted(f"Page {n}" for n in range(20))


@pytest.mark.parametrize(("scheme", "library"), [("s3", "boto3"), ("gs", "google")])
def test_a_feed_whose_library_is_missing_is_refused(serve, crawl, scheme, library):
    if find_spec(library):
        pytest.skip(f"{library} is installed")
    server = serve(tree(3))
    assert library in crawl.run(server.url, "-O", f"{scheme}://bucket/pages.csv", code=2).log
    assert not server.hits


def test_a_feed_in_a_folder_that_takes_no_file_is_refused_even_for_root(serve, crawl):
    server = serve(tree(3))
    result = crawl.run(server.url, "-O", "/proc/feeds/pages.csv", code=1)
    assert "Cannot write /proc/feeds/pages.csv" in result.log and not server.hits


def test_a_hangup_closes_the_feed(serve, crawl):
    server = serve(tree(300), stall_after=100)
    process = crawl.start(server.url, feed="pages.json")
    with server.stalled():
        process.send_signal(signal.SIGHUP)
    checked(process.result(), 3)
    assert crawl.feed("pages.json") == crawl.table("pages") != []


@pytest.mark.parametrize("redirection", ["2>&-", "2>/dev/full", "2>&1 | true"])
def test_a_standard_error_that_cannot_be_written_is_no_matter(serve, crawl, redirection):
    command = f'set -o pipefail; "$0" -m sitecrawler "$1" -O pages.json {redirection}'
    arguments = ["bash", "-c", command, sys.executable, serve(tree(20)).url]
    assert subprocess.run(arguments, cwd=crawl.folder).returncode == 0
    assert len(crawl.feed("pages.json")) == 20


def test_a_read_only_copy_of_a_killed_crawl_opens_whole(serve, crawl):
    crawl.kill_after(serve(tree(600)), 500)
    folder = crawl.folder / crawl.name
    subprocess.run(["cp", "-r", folder, crawl.folder / "copy"], check=True)
    (crawl.folder / "copy/ledger.sqlite-shm").unlink()
    subprocess.run(["chmod", "-R", "a-w", crawl.folder / "copy"], check=True)
    # Root may write anywhere, until it gives that right up.
    plain = ["setpriv", "--bounding-set", "-dac_override"] * (os.getuid() == 0)
    export = [
        *plain,
        sys.executable,
        "-m",
        "sitecrawler",
        "export",
        "copy",
        "pages",
        "-O",
        "-:json",
    ]
    done = subprocess.run(export, cwd=crawl.folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert not (crawl.folder / "copy/ledger.sqlite-shm").exists()
    assert json.loads(done.stdout) == crawl.table("pages") != []


def test_an_emptied_ledger_is_refused(serve, crawl):
    server = serve(tree(3))
    crawl.run(server.url)
    (crawl.folder / crawl.name / "ledger.sqlite").write_bytes(b"")
    assert "empty" in crawl.run(server.url, code=2).log
    assert len(crawl.feed()) == 3


def test_a_redis_user_needs_no_dangerous_command(serve, crawl, tmp_path):
    with Redis(tmp_path / "redis") as redis:
        rules = ("on", ">pw", "~*", "&*", "+@all", "-@dangerous")
        redis.client.execute_command("ACL", "SETUSER", "ann", *rules)
        crawl.redis_url = redis.url.replace("//", "//ann:pw@")
        crawl.run(serve(tree(20)).url)
        assert len(crawl.table("pages")) == 20 and "finished" in crawl.command("status").out
        crawl.command("delete")
        assert not redis.client.keys()


def test_a_sentinel_is_refused_by_name(serve, crawl, tmp_path):
    port, config, server = free_port(), tmp_path / "sentinel.conf", serve(tree(3))
    config.write_text(f"bind 127.0.0.1\nport {port}\ndir {tmp_path}\n")
    with Service([program("redis-server"), config, "--sentinel"], port):
        crawl.redis_url = f"redis://127.0.0.1:{port}"
        assert "is a Redis Sentinel" in crawl.run(server.url, code=2).log
    assert not server.hits


def test_settings_that_have_no_effect_are_named(serve, crawl):
    server = serve(tree(3))
    ignored = {
        "METAREFRESH_MAXDELAY": 5,
        "RETRY_EXCEPTIONS": "builtins.OSError",
        "ROBOTSTXT_PARSER": "scrapy.robotstxt.PythonRobotParser",
        "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
    }
    assert "is ignored" not in crawl.run(server.url).log
    log = crawl.run(server.url, **ignored).log
    assert [name for name in ignored if f"{name} is ignored" not in log] == []
