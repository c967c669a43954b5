"""Runs the examples of the manual as they are written."""

import os
import re
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

from fixtures.pages import page
from fixtures.projects import Project
from fixtures.server import Reply, redirect
from fixtures.services import ROOT

MANUAL = "".join(
    (ROOT / f"docs/{name}.md").read_text() for name in ("extending", "python", "content")
)
FOUND = re.findall(r"```python\n# ([\w/]+)\.py\n(.*?)```\n\n```sh\n(.*?)```", MANUAL, re.DOTALL)
EXAMPLES = {name: (source, command) for name, source, command in FOUND}
SITE = {
    "/": page("Home", "/pen", "/draft"),
    "/pen": page("Pen", body="<b class=price>2</b><i class=sku>p1</i>"),
    "/draft": page("Draft"),
    "/old": redirect("/pen"),
    "/api/stock": lambda hit: Reply(
        {b"p1": "7"}[hit.body], headers={"Content-Type": "application/json"}
    ),
}


@pytest.fixture
def run(serve, crawl):
    def example(name, server=None):
        server, (source, command) = server or serve(SITE), EXAMPLES[name]
        source, command = (x.replace("https://example.com", server.url) for x in (source, command))
        (crawl.folder / f"{name}.py").write_text(source)
        if command.startswith("scrapy"):
            command = command.strip() + " -s TELNETCONSOLE_ENABLED=0 -s REMOTE_CONTROL_ENABLED=0"
        path = {"PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
        options = {"cwd": crawl.folder, "env": os.environ | path, "timeout": 180}
        server.out = subprocess.check_output(command, shell=True, text=True, **options)
        return server

    return example


def test_each_example_has_a_test():
    assert len(EXAMPLES) == MANUAL.count("```python")
    assert [name for name in EXAMPLES if f"test_{name.replace('/', '_')}" not in globals()] == []


def test_products(run, crawl):
    url = run("products").url
    assert crawl.feed("products.jsonl") == [{"url": url + "/pen", "price": "2", "currency": "USD"}]


def test_stock(run, crawl):
    run("stock")
    stock = {row["title"]: row.get("stock") for row in crawl.feed("stock.jsonl")}
    assert stock == {"Home": None, "Pen": 7, "Draft": None}


def test_mine(run, crawl):
    assert {hit.headers["X-Environment"] for hit in run("mine").hits} == {"staging"}
    assert sorted(row["title"] for row in crawl.feed("mine.jsonl")) == ["Home", "Pen"]


def test_script(run):
    out = run("script").out
    assert out.startswith("True ['Home', ") and "never met" in out and "\n2 # Pen" in out


def test_rows(run):
    *rows, last = run("rows").out.splitlines()
    assert sorted(row.split()[0] for row in rows) == ["Draft", "Home", "Pen"]
    assert last.endswith("job The crawl is complete.")


def test_index(run, serve, crawl):
    def guide(tool):
        return page("Handbook", body=f"<h2 id=s-1>Setting up</h2><p>To install it, use {tool}.")

    def search(word):
        query = re.search("```sql\n(.*)", MANUAL)[1].replace("install", word)
        with closing(sqlite3.connect(crawl.folder / "index.db")) as index:
            rowids = dict(index.execute("SELECT url, rowid FROM sections"))
            return [(url, rowids[url]) for url, _ in index.execute(query)]

    site = {"/": page("Home", "/guide", "/old"), "/guide": guide("pip"), "/old": page("Obsolete")}
    server = run("index", serve(site))
    assert [url for url, _ in search("pip")] == [server.url + "/guide#s-1"]
    untouched = search("handbook")
    assert len(untouched) == len(search("obsolete")) == 1
    site |= {"/": page("Home", "/guide"), "/guide": guide("conda"), "/old": Reply("", status=404)}
    run("index", server)
    assert search("pip") == search("obsolete") == [] and search("handbook") == untouched
    assert [url for url, _ in search("conda")] == [server.url + "/guide#s-1"]
    assert EXAMPLES["index"][0].count("\n") <= 12


def test_plain(run, crawl):
    url = run("plain").url
    assert crawl.feed("plain.jsonl") == [{"url": url + "/pen", "content_hash": "Pen"}]


def test_shop_spiders_products(run, crawl):
    Project.from_template(crawl.folder)
    row = {"url": run("shop/spiders/products").url + "/pen", "price": "2"}
    assert crawl.feed("products.jsonl") == crawl.feed("products.csv") == [row]


def test_shop_proxies(run, serve, crawl, monkeypatch):
    Project.from_template(crawl.folder).set(DOWNLOAD_DELAY=0)
    proxy = serve(lambda hit: page("Through") if hit.path.endswith("/") else None)
    monkeypatch.setenv("SHOP_PROXY", proxy.url)
    server = run("shop/proxies")
    assert crawl.titles() == ["Through"] and not server.hits
    assert server.url + "/robots.txt" in proxy.counts
