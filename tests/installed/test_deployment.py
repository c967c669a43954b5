import json
import sys
from pathlib import Path

import pytest

from fixtures.apps import shell
from fixtures.installed import (
    Installed,
    Scrapyd,
    copy_repository,
    environment_without_the_project,
    own_environment,
    run,
)
from fixtures.marks import exhaustive
from fixtures.pages import tree
from fixtures.services import ROOT
from fixtures.waiting import wait_until

BIN = Path(sys.executable).parent


@pytest.mark.parametrize("source", ["wheel", *exhaustive(["git"])])
def test_installed_it_works_in_any_folder(serve, installed, tmp_path_factory, source):
    if source == "git":
        folder = tmp_path_factory.mktemp("git")
        installed = Installed(environment_without_the_project(folder / "env"), installed.folder)
        installed.install(f"git+{copy_repository(folder / 'clone').as_uri()}")
    installed.sitecrawler(serve(tree(12)).url)
    assert len(installed.feed()) == 12
    installed.sitecrawler("report", *installed.folder.glob("crawls/*"))
    assert "The crawl is complete" in (installed.folder / "report.html").read_text()


def test_scrapyd(serve, tmp_path, redis_server, browser):
    python = environment_without_the_project(tmp_path / "env")
    clone = copy_repository(tmp_path / "clone")

    def rows_of(*jobs):
        return [row for job in jobs for row in scrapyd.rows_of("site", job)]

    with Scrapyd(python, tmp_path / "scrapyd", "sitecrawler") as scrapyd:
        call, port = scrapyd.call, scrapyd.port
        config = clone / "scrapy.cfg"
        config.write_text(config.read_text().replace("localhost:6800", f"127.0.0.1:{port}"))
        run(BIN / "scrapyd-deploy", cwd=clone, env=own_environment())
        assert run("git", "status", "--porcelain", cwd=clone) == " M scrapy.cfg\n"

        server = serve(tree(300), stall_after=40)
        job = {"spider": "site", "start_url": server.url, "jobid": "one", "content": "markdown"}
        call("schedule.json", **job)
        with server.stalled():
            call("cancel.json", job="one")
            assert 0 < len(rows_of("one")) < 300
        del server.hits[40:]  # they got no response
        call("schedule.json", **job)
        wait_until(lambda: len(server.paths) >= 300)
        rows = rows_of("one")
        assert len(rows) == len({row["url"] for row in rows}) == len(server.paths) == 300
        printed = scrapyd.log_of("site", "one").rpartition("Next:")[2].splitlines()[0]
        run("sh", "-c", printed, cwd=tmp_path)
        assert (tmp_path / "report.html").exists()

        for name in ("a", "b"):
            call("schedule.json", **{**job, "jobid": name}, setting=f"REDIS_URL={redis_server.url}")
        wait_until(lambda: len(server.paths) >= 600)
        assert len({row["url"] for row in rows_of("a", "b")}) == 300 == len(server.paths) - 300

        app = serve({"/": shell("show('Shown by a script')")})
        call(
            "schedule.json",
            **{**job, "start_url": app.url, "jobid": "app"},
            render=browser["render"],
        )
        wait_until(lambda: app.paths)
        assert [row["content"] for row in rows_of("app")] == ["Shown by a script"]


def test_the_demo_needs_no_extra(tmp_path, monkeypatch):
    """`make crawl` installs none, and the tests run with all of them."""
    extras = "redis", "scrapy_redis", "scrapyd_client", "pandas", "playwright", "pytest", "trustme"
    for name in extras:
        (tmp_path / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    feed, job = tmp_path / "pages.jsonl", f"JOBDIR={tmp_path / 'job'}"
    options = "-O", feed, "-s", job, "-s", "SITECRAWLER_RETRY_DELAY=0.01"
    run(sys.executable, "-m", "fixtures.demo", *options, cwd=ROOT)
    assert "Prices" in {json.loads(line)["title"] for line in feed.read_text().splitlines()}
