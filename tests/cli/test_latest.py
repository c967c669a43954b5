"""A reading command with no CRAWL takes the latest one here."""

import os
import shutil

import pytest

from fixtures.pages import tree

# In the order in which they are crawled, each with one page more. None is a folder under crawls/.
JOBS = ["out/a", None, "job", "out/deep/b"]


def taken(result):
    return result.log.splitlines()[0].removeprefix("Reading the latest crawl here, ")


def test_each_command_takes_the_crawl_that_was_written_last(serve, crawl):
    server = serve(tree(9))
    for pages, job in enumerate(JOBS, 1):
        crawl.typed(server.url, "--max-pages", str(pages), *["--job", job] * bool(job))
        status = crawl.read("status")
        assert taken(status).startswith(job or "crawls/") and f"Pages:    {pages}" in status.out

    crawl.read("report", "job")
    shutil.copytree(crawl.folder / "out/a", crawl.folder / "copy", copy_function=shutil.copy)
    assert taken(crawl.read("export", "pages", "-O", "x.csv")) == JOBS[-1]
    assert len(crawl.feed("x.csv")) == len(JOBS)
    assert taken(crawl.read("report")) == JOBS[-1]
    explained = crawl.read("explain", "/p/1")
    assert taken(explained) == JOBS[-1] and explained.out.startswith(server.url + "/p/1")
    assert taken(crawl.read("status", "-s", "JOBDIR=job")) == "job"

    crawl.name = "out/a"
    crawl.kill_after(server, len(server.hits) + 4)
    for _ in range(2):
        assert taken(crawl.read("status")) == "out/a"
        crawl.read("status", "job")


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("status jbo", "There is no crawl in jbo"),
        ("export jbo pages -O x.csv", "There is no crawl in jbo"),
        ("export job -O x.csv", "'job' is no table. It is a crawl, so add the TABLE."),
        ("export borken -O x.csv", "Did you mean broken?"),
        ("export orphans -O x.csv", "'orphans' is no table. The tables are pages,"),
        ("explain job", "It is a crawl, so add the URL."),
        ("explain crawls/a.test-2027", "is no URL. A path begins with a slash."),
        ("explain", "Expected CRAWL URL"),
        ("diff job -O x.csv", "Expected OLD NEW"),
        ("delete --redis redis://127.0.0.1:1", "Expected CRAWL_ID"),
        ("status --redis redis://127.0.0.1:1", "give CRAWL"),
    ],
)
def test_it_never_guesses(crawl, typed, message):
    (crawl.folder / "job").mkdir()
    (crawl.folder / "job/ledger.sqlite").touch()
    log = crawl.read(*typed.split(), code=2).log
    assert message in log and log.count("\n") == 1 and os.listdir(crawl.folder) == ["job"]


def test_with_no_crawl_here_it_says_what_to_give(crawl):
    (crawl.folder / "loop").symlink_to(crawl.folder)
    assert "Give CRAWL" in crawl.read("status", code=2).log
