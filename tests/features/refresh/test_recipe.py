"""The manual's nightly script, as it is written, on the Python tutorial from nginx."""

import os
import re
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

from fixtures.pages import page, tree
from fixtures.server import Reply, redirect
from fixtures.services import DOCUMENTATION, ROOT, Nginx
from fixtures.shell import forked_command

MANUAL = (ROOT / "docs/refresh.md").read_text()
SCRIPT = re.search(r"```sh\n(#!/bin/sh.*?)```", MANUAL, re.DOTALL)[1]
PATH = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}


@pytest.fixture
def forked():
    """The environment of a script whose commands are forked. `PATH` has the installed command."""
    with forked_command() as folder:
        yield os.environ | {"PATH": f"{folder}{os.pathsep}{os.environ['PATH']}"}


def edit(path, old, new):
    html, then = path.read_text(), path.stat().st_mtime
    assert old in html
    path.write_text(html.replace(old, new))
    os.utime(path, (then + 60, then + 60))


def test_three_nights(tmp_path):
    source, root = DOCUMENTATION["python3.11-doc"], tmp_path / "site"
    tutorial = shutil.copytree(source / "tutorial", root / "tutorial")
    shutil.copy(source / "index.html", root)
    (work := tmp_path / "work").mkdir()

    def night():
        """The index as the manual says to keep it, and the files that were written."""
        before = {each: each.stat().st_mtime_ns for each in work.glob("pages/**/*.md")}
        script = SCRIPT.replace("https://example.com/docs/", home)
        subprocess.run(
            ["sh", "-c", script], cwd=work, env=os.environ | PATH, check=True, timeout=180
        )
        rows = duckdb.sql(f"FROM '{work}/pages.parquet'").df().to_dict("records")
        index.update({r["url"]: r["content"] for r in rows if r.get("change") != "unchanged"})
        changes = (
            duckdb.sql(f"SELECT url, change FROM '{work}/changes.csv'").fetchall() if before else []
        )
        for url in (url for url, change in changes if change in ("removed", "moved")):
            del index[url]
        assert index == {row["url"]: row["content"] for row in rows}
        files = list(work.glob("pages/**/*.md"))
        assert len(files) == len(rows)
        written = {each.stem for each in files if each.stat().st_mtime_ns != before.get(each)}
        return {url.removeprefix(home): change for url, change in changes}, written

    with Nginx(tmp_path, root) as server:
        home, index = server.url + "tutorial/", {}
        assert len(night()[1]) == len(server.take_pages()) - 1 > 15  # index.html is a duplicate
        assert night() == ({}, set()) and server.take_pages() == []

        for file in tutorial.iterdir():  # a new build, with a new menu entry on every page
            edit(file, "<h3>This Page</h3>", '<h3>This Page</h3><a href="news.html">News</a>')
            edit(file, "Last updated on", "Last updated on Friday,")
        edit(tutorial / "errors.html", "Until now error messages", "So far, error messages")
        shutil.copy(source / "about.html", tutorial / "news.html")
        (tutorial / "venv.html").unlink()
        assert night() == (
            {"errors.html": "changed", "news.html": "added", "venv.html": "removed"},
            {"errors", "news"},
        )
    assert "So far, error messages" in (work / "report.html").read_text()


SIGN_IN = page("Sign in", body="<form><input name=user><input type=password name=p></form>")
BAD_NIGHTS = {
    "outage": (lambda _: Reply(status=503), 3),
    "placeholder": ({"/": "<title>Welcome to nginx!</title>It works."}, 5),
    "sign-in redirect": (lambda hit: SIGN_IN if "?" in hit.path else redirect("/login?next=/"), 5),
    "sign-in page": (lambda _: SIGN_IN, 5),
    "kill": (lambda hit: page("Half", *(f"/p/{n}" for n in range(30)), body=hit.path), -9),
}


@pytest.mark.parametrize("trouble", BAD_NIGHTS)
def test_a_bad_night_leaves_all_files_and_the_next_night_goes_on(serve, tmp_path, forked, trouble):
    server = serve(tree(30))
    script = SCRIPT.replace(
        "https://example.com/docs/", f"{server.url}/ -s SITECRAWLER_OUTAGE_TIMEOUT=1"
    )

    def start():
        command = ["sh", "-c", script]
        return subprocess.Popen(command, cwd=tmp_path, env=forked, process_group=0)

    def files():
        kept = [*tmp_path.glob("last/ledger.sqlite"), *tmp_path.glob("pages/**/*.md")]
        kept += [tmp_path / "pages.parquet", tmp_path / "report.html"]
        return {each: each.read_bytes() for each in kept}

    assert start().wait(120) == 0
    before, (server.site, code) = files(), BAD_NIGHTS[trouble]
    server.stall_after = len(server.hits) + 3 if trouble == "kill" else None
    night = start()
    if trouble == "kill":
        with server.stalled():
            os.killpg(night.pid, signal.SIGKILL)
            night.wait()
    assert night.wait(120) == code
    assert files() == before and len(before) == 33

    server.site = tree(30)
    assert start().wait(120) == 0
    titles = duckdb.sql(f"SELECT title FROM '{tmp_path}/pages.parquet'").fetchall()
    assert len(titles) == len(list(tmp_path.glob("pages/**/*.md"))) == 30
    assert trouble == "kill" or sorted(titles) == sorted((f"Page {n}",) for n in range(30))
    assert not list(tmp_path.rglob("*.partial")) and not (tmp_path / "next").exists()


def test_a_kill_between_the_two_renames_loses_no_change(serve, tmp_path, forked):
    server = serve({"/": page("Home", "/a"), "/a": page("A")})
    script = SCRIPT.replace("https://example.com/docs/", server.url + "/")

    def night(before=""):
        command = ["sh", "-c", before + script]
        return subprocess.run(command, cwd=tmp_path, env=forked, timeout=120).returncode

    assert night() == 0
    server.site = {"/": page("Home", "/a"), "/a": page("A", body="<p>It is new.</p>")}
    assert night('mv() { command mv "$@"; kill -9 $$; }\n') == -9
    assert not (tmp_path / "last").exists()
    assert night() == 0
    changes = duckdb.sql(f"SELECT url, change FROM '{tmp_path}/changes.csv'").fetchall()
    assert changes == [(server.url + "/a", "changed")]
    assert {each.name for each in tmp_path.iterdir() if each.is_dir()} == {"last", "pages"}
