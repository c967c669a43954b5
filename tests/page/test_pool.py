"""The process pool saves time, and changes nothing else."""

import os
import re
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from fixtures.commands import Crawl
from fixtures.pages import anchors, prose, tree
from fixtures.waiting import wait_until

pytestmark = pytest.mark.process

needs_cores = pytest.mark.skipif(os.cpu_count() < 2, reason="the pool needs a second core")


def long_pages(size):
    def site(hit):
        if reply := tree(size)(hit):
            reply.body += f"<h2>Part *one*</h2><p class=lead>{prose(hit.path, 1600)} é"
        return reply

    return site


def pool_of(process):
    children = psutil.Process(process.pid).children()
    return [each for each in children if "spawn_main" in " ".join(each.cmdline())]


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


def test_a_tiny_crawl_starts_no_process(serve, crawl):
    server = serve(long_pages(15), stall_after=14)
    process = crawl.start(server.url, content="markdown")
    with server.stalled():
        assert psutil.Process(process.pid).children() == []
    assert process.result().code == 0 and len(crawl.feed()) == 15


@needs_cores
@pytest.mark.parametrize(
    ("victim", "blow"), [("pool", "SIGKILL"), ("pool", "SIGSTOP"), ("crawl", "SIGKILL")]
)
def test_the_pool_may_die_and_never_outlives_the_crawl(serve, crawl, victim, blow):
    server = serve(long_pages(200), stall_after=120)
    process = crawl.start(server.url, content="text")
    with server.stalled():
        pool = pool_of(process)
        os.kill(pool[0].pid if victim == "pool" else process.pid, signal.Signals[blow])
    assert process.result().code == (0 if victim == "pool" else -signal.SIGKILL)
    wait_until(lambda: all(map(has_ended, pool)))
    crawl.run(server.url, content="text")
    assert [row["content"][-1] for row in crawl.feed()] == ["é"] * 200
    assert crawl.table("pages", "-a", "content=text") == crawl.feed()


@needs_cores
def test_rows_and_files_from_the_pool_are_those_of_one_process(serve, crawl):
    server, alone = serve(long_pages(150)), Crawl(crawl.folder)
    options = {"content": "markdown", "fields": "all", "css_lead": ".lead::text"}
    cores = os.sched_getaffinity(0)

    def result(each, folder, on_cores):
        process = each.start(server.url, markdown_dir=folder, **options)
        psutil.Process(process.pid).cpu_affinity(list(on_cores))
        assert process.result().code == 0
        rows = {row["url"]: row | {"fetched_at": ""} for row in each.feed()}
        texts = (path.read_text() for path in sorted((each.folder / folder).rglob("*.md")))
        return rows, [text.rpartition("---")[2] for text in texts]

    rows, files = result(crawl, "pooled", cores)
    assert len(rows) == len(files) == 150
    assert (rows, files) == result(alone, "alone", [min(cores)])


def test_xhtml_is_the_same_after_the_pool(serve, crawl):
    def site(hit):
        if reply := long_pages(150)(hit):
            reply.body = reply.body.replace("<head>", '<head><script src="/a.js"/>')
            reply.headers = {"Content-Type": "application/xhtml+xml; charset=utf-8"}
        return reply

    crawl.run(serve(site).url, markdown_dir="out")
    texts = [path.read_text() for path in (crawl.folder / "out").rglob("*.md")]
    assert len(texts) == 150 and all("é" in text for text in texts)


@needs_cores
def test_ctrl_c_does_not_reach_a_process_that_is_starting(serve, crawl):
    server = serve(long_pages(150), stall_after=120)
    process = crawl.start(server.url, content="text")
    with server.stalled():
        statuses = [Path(f"/proc/{each.pid}/status").read_text() for each in pool_of(process)]
    blocked = [int(re.search(r"SigBlk:\s*(\w+)", each)[1], 16) for each in statuses]
    assert blocked and all(mask >> (signal.SIGINT - 1) & 1 for mask in blocked)
    assert process.result().code == 0


@needs_cores
def test_the_pool_imports_neither_scrapy_nor_the_http_client(serve, crawl):
    server = serve(long_pages(200), stall_after=190)
    process = crawl.start(server.url, content="markdown", check="fragments")
    with server.stalled():
        loaded = " ".join(file.path for each in pool_of(process) for file in each.memory_maps())
    assert "selectolax" in loaded and not re.search("aiohttp|zope|cryptography", loaded)
    assert process.result().code == 0


def test_a_selector_that_fails_in_the_pool_is_named(serve, crawl):
    def site(hit):
        reply = long_pages(100)(hit)
        return reply and reply.body + "<q>x</q>" * (hit.path == "/p/99")

    crawl.run(serve(site).url, xpath_q="//q[$unknown]")
    [dead] = crawl.table("dead")
    assert len(crawl.feed()) == 99 and dead["url"].endswith("/p/99") and "XPath" in str(dead)


def test_pages_that_share_a_long_menu_are_read_back_whole(serve, either):
    menu = [(f"http://elsewhere.test/{prose(n, 1)}{n}", prose(-n, 2)) for n in range(2000)]

    def site(hit):
        return (reply := tree(60)(hit)) and reply.body + anchors(menu)

    server = serve(site)
    either.run(server.url)
    rows = either.table("pages", "-a", "content=html")
    assert len(rows) == 60 and all(anchors(menu) in row["content"] for row in rows)
    last = [each for each in either.table("links") if each["source"].endswith("/p/59")]
    assert [(each["url"], each["text"]) for each in last[1:]] == menu


@needs_cores
def test_a_kill_leaves_no_warning_of_the_pools(serve, tmp_path):
    """From a fresh interpreter, since a forked one would share the tests' resource tracker."""
    server = serve(long_pages(200), stall_after=120)
    command = [sys.executable, "-m", "sitecrawler", server.url, "--content", "text"]
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True) as process:
        with server.stalled():
            pool = pool_of(process)
            process.kill()
        assert pool and "semaphore" not in process.stderr.read()
