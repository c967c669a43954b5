import json
import shutil
import subprocess
import sys
import sysconfig
import urllib.parse
import urllib.request
import venv
from pathlib import Path

import pytest

from fixtures.apps import shell
from fixtures.commands import Crawl
from fixtures.marks import exhaustive
from fixtures.pages import tree
from fixtures.services import ROOT, Service, free_port
from fixtures.waiting import wait_until

BIN = Path(sys.executable).parent


def run(*command, cwd):
    done = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def environment_without_the_project(folder):
    """Make an environment that sees this one's packages, but not the editable install."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/python*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    python = folder / "bin/python"
    assert subprocess.run(
        [python, "-c", "import sitecrawler"], cwd=folder, capture_output=True
    ).returncode
    return python


@pytest.fixture
def clone(tmp_path):
    """A repository of the files as they are now, committed or not."""
    folder = tmp_path / "clone"
    for name in run("git", "ls-files", "-co", "--exclude-standard", cwd=ROOT).splitlines():
        if (ROOT / name).exists():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    run("git", "init", "-q", cwd=folder)
    run("git", "add", ".", cwd=folder)
    run(
        "git",
        "-c",
        "user.name=test",
        "-c",
        "user.email=test@site.test",
        "commit",
        "-qm",
        ".",
        cwd=folder,
    )
    return folder


@pytest.mark.parametrize("source", ["wheel", *exhaustive(["git"])])
def test_installed_it_works_in_any_folder(serve, clone, tmp_path, source):
    python = environment_without_the_project(tmp_path / "env")
    target = f"git+{clone.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--wheel", cwd=clone)
        [target] = clone.glob("dist/*.whl")
    run(
        python,
        "-m",
        "pip",
        "install",
        "-q",
        "--no-deps",
        "--ignore-installed",
        target,
        cwd=tmp_path,
    )
    elsewhere = tmp_path / "elsewhere"
    elsewhere.mkdir()
    run(python.with_name("sitecrawler"), serve(tree(12)).url, cwd=elsewhere)
    assert len(Crawl(elsewhere).feed()) == 12
    run(python.with_name("sitecrawler"), "report", *elsewhere.glob("crawls/*"), cwd=elsewhere)
    assert "The crawl is complete" in (elsewhere / "report.html").read_text()


def test_scrapyd(serve, clone, tmp_path, redis_server, browser):
    python, port = environment_without_the_project(tmp_path / "env"), free_port()
    home = tmp_path / "scrapyd"
    home.mkdir()
    (home / "scrapyd.conf").write_text(
        f"[scrapyd]\nbind_address=127.0.0.1\nhttp_port={port}\n"
        "items_dir=items\njobs_dir=jobs\npoll_interval=0.1\n"
    )

    def call(endpoint, **form):
        url = f"http://127.0.0.1:{port}/{endpoint}"
        data = urllib.parse.urlencode({"project": "sitecrawler", **form}).encode() if form else None
        with urllib.request.urlopen(url, data) as response:
            result = json.load(response)
        assert result["status"] == "ok", result
        return result

    def rows_of(*jobs):
        wait_until(
            lambda: not any(call("daemonstatus.json")[state] for state in ("pending", "running"))
        )
        return [row for job in jobs for row in Crawl(home).feed(f"items/sitecrawler/site/{job}.jl")]

    with Service([python, "-m", "scrapyd", "--pidfile="], port, cwd=home):
        config = clone / "scrapy.cfg"
        config.write_text(config.read_text().replace("localhost:6800", f"127.0.0.1:{port}"))
        run(BIN / "scrapyd-deploy", cwd=clone)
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
        [log] = home.glob("logs/sitecrawler/site/one.log")
        printed = log.read_text().rpartition("Next:")[2].splitlines()[0]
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
