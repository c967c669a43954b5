"""The manual's nightly script, as it is written, on the Python tutorial from nginx."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb

from fixtures.services import DOCUMENTATION, ROOT, Nginx

MANUAL = (ROOT / "docs/refresh.md").read_text()
SCRIPT = re.search(r"```sh\n(#!/bin/sh.*?)```", MANUAL, re.DOTALL)[1]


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
    path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}

    def night():
        """The index as the manual says to keep it, and the files that were written."""
        before = {each: each.stat().st_mtime_ns for each in work.glob("pages/**/*.md")}
        script = SCRIPT.replace("https://example.com/docs/", home)
        subprocess.run(
            ["sh", "-c", script], cwd=work, env=os.environ | path, check=True, timeout=180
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

        for page in tutorial.iterdir():  # a new build, with a new menu entry on every page
            edit(page, "<h3>This Page</h3>", '<h3>This Page</h3><a href="news.html">News</a>')
            edit(page, "Last updated on", "Last updated on Friday,")
        edit(tutorial / "errors.html", "Until now error messages", "So far, error messages")
        shutil.copy(source / "about.html", tutorial / "news.html")
        (tutorial / "venv.html").unlink()
        assert night() == (
            {"errors.html": "changed", "news.html": "added", "venv.html": "removed"},
            {"errors", "news"},
        )
    assert "So far, error messages" in (work / "report.html").read_text()
