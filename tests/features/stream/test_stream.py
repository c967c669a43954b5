import itertools
import os
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

import sitecrawler
from fixtures.demo import demo_site
from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.waiting import wait_until
from sitecrawler import CrawlError, CrawlWarning

pytestmark = pytest.mark.filterwarnings("error::sitecrawler.CrawlWarning")
JOB = {"JOBDIR": "job"}


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def crawlers():
    """Return the running processes that crawl in the current folder."""
    here, processes = os.getcwd(), psutil.process_iter(["cwd", "cmdline"])
    return [
        each
        for each in processes
        if each.info["cwd"] == here and "cli.child" in " ".join(each.info["cmdline"] or ())
    ]


def by_url(rows):
    return sorted(rows, key=lambda row: row["url"])


def test_leaving_the_loop_stops_the_crawl_and_a_resume_gives_every_row(serve, capfd):
    gate = serve(tree(60), stall_after=20)
    rows = sitecrawler.stream(gate.url, JOB, fields=["headings"])
    for row in rows:
        assert crawlers() and row in list(rows.crawl.table("pages"))
        break
    assert not crawlers() and not rows.crawl.complete
    assert "interrupted" not in capfd.readouterr().err
    gate.stall_after = None
    resumed = sitecrawler.stream(gate.url, JOB, fields=["headings"])
    got = list(resumed)
    assert len(got) == 60 and got == list(resumed.crawl.table("pages")) and resumed.crawl.complete
    assert list(resumed) == [] and not crawlers()


def test_a_shared_crawl_gives_the_rows_of_other_workers_too(serve, shared):
    server = serve(tree(40), stall_after=8)
    settings = {"REDIS_URL": shared.redis_url, "CONCURRENT_REQUESTS_PER_DOMAIN": 1}
    rows = sitecrawler.stream(server.url, settings, crawl_id=shared.name)
    got, other = [next(rows)], shared.start(server.url)
    wait_until(lambda: "Workers:  2" in shared.command("status").out)
    server.stall_after = None
    got += rows
    assert other.result().code == 0 and rows.crawl.name == shared.name
    assert len(got) == 40 and by_url(got) == by_url(rows.crawl.table("pages"))


def test_a_failure_raises_and_an_incomplete_crawl_warns(serve):
    with pytest.raises(CrawlError, match="404"):
        list(sitecrawler.stream(serve({}).url))
    site = {"/": page("Home", "/down"), "/down": Reply(status=500)}
    with pytest.warns(CrawlWarning, match="not complete.*1 URL could not be read") as caught:
        assert len(list(sitecrawler.stream(serve(site).url, {"RETRY_ENABLED": False}))) == 1
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "number", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.exhaustive)]
)
def test_the_crawl_stops_with_the_script_and_leaves_no_rows_behind(serve, tmp_path, number):
    server, temporary = serve(tree(100), stall_after=20), tmp_path / "temporary"
    temporary.mkdir()
    script = (
        f"import sitecrawler, signal\nrows = sitecrawler.stream({server.url!r})\n"
        "print(next(rows)['title'], flush=True)\nsignal.pause()"
    )
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"TMPDIR": str(temporary)}
    process = subprocess.Popen([sys.executable, "-c", script], env=environment, **pipes)
    assert process.stdout.readline() == b"Page 0\n" and crawlers()
    process.send_signal(number)
    assert b"interrupted with work left" in process.communicate(timeout=150)[1]
    assert not crawlers() and not list(temporary.iterdir())


@pytest.mark.exhaustive
@pytest.mark.parametrize("is_shared", [False, True])
def test_a_stalled_consumer_pauses_the_crawl_and_harms_no_request(serve, redis_server, is_shared):
    server, settings = serve(tree(900)), {"DOWNLOAD_TIMEOUT": 4, "SITECRAWLER_LEASE_TIMEOUT": 4}
    settings |= {"REDIS_URL": redis_server.url} if is_shared else {}
    rows = sitecrawler.stream(server.url, settings)
    got = [next(rows)]
    time.sleep(10)
    assert len(server.paths) < 500
    got += rows
    assert len(got) == len(server.paths) == 900 and rows.crawl.complete


@pytest.mark.exhaustive
def test_a_stream_that_is_asked_for_more_resumes_its_crawl(serve):
    rows, got = sitecrawler.stream(serve(tree(30)).url), []
    while batch := list(itertools.islice(rows, 12)):
        got += batch
        os.chdir("/")
    assert len(got) == 30 and got == list(rows.crawl.table("pages"))


@pytest.mark.exhaustive
def test_dropping_or_closing_a_stream_stops_the_crawl_from_any_thread(serve):
    server = serve(tree(100), stall_after=20)
    rows = sitecrawler.stream(server.url, JOB)
    assert next(rows) and crawlers()
    del rows
    assert not crawlers()
    with sitecrawler.stream(server.url, JOB) as rows, ThreadPoolExecutor(1) as thread:
        assert thread.submit(next, rows).result() and crawlers()
    assert not crawlers() and list(rows) == []


@pytest.mark.exhaustive
@pytest.mark.parametrize("keep", ["real", "all"])
def test_rows_that_were_held_back_come_too(serve, keep):
    rows = sitecrawler.stream(serve(demo_site()).url, {"RETRY_ENABLED": False}, keep=keep)
    with pytest.warns(CrawlWarning):
        assert list(rows) == list(rows.crawl.table("pages"))
    assert list(rows.crawl.table("variants"))
