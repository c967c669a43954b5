"""A command imports no heavy package that it does not use."""

import subprocess
import sys
from pathlib import Path

import pytest
from scrapy.settings import SETTINGS_PRIORITIES, default_settings
from scrapy.utils.conf import get_sources

from fixtures.commands import Crawl
from fixtures.pages import page
from fixtures.server import Server
from fixtures.services import ROOT
from sitecrawler import settings
from sitecrawler.config.project import CMDLINE, PROJECT
from sitecrawler.utils.scrapy_cfg import config_files

HEAVY = {"scrapy", "twisted", "aiohttp", "asyncio", "lxml", "cryptography", "jinja2", "redis"}
READING = "crawl = sitecrawler.open_crawl('job'); crawl.verdict, crawl.explain('/a')"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    crawl = Crawl(tmp_path_factory.mktemp("imports"))
    with Server({"/": page("Home", "/a", "/missing"), "/a": page("A")}) as server:
        crawl.run(server.url, JOBDIR="job")
    return crawl.folder


def heavy_imports(folder, script, *words):
    listing = "atexit.register(lambda: print(*sys.modules))"
    code = f"import atexit, sys; sys.path.insert(0, {str(ROOT)!r}); {listing}; {script}"
    command = [sys.executable, "-c", code, *words]
    printed = subprocess.check_output(command, cwd=folder, text=True)
    return HEAVY.intersection(printed.splitlines()[-1].split())


@pytest.mark.parametrize(
    ("words", "used"),
    [
        ("--help", set()),
        ("status", set()),
        ("explain job /missing", set()),
        ("report job", {"jinja2"}),
        ("diff job job -O diff.html", {"jinja2"}),
    ],
)
def test_of_a_command(folder, words, used):
    assert heavy_imports(folder, "from sitecrawler.cli import main; main()", *words.split()) == used


def test_of_reading_from_python(folder):
    tables = "[list(crawl.table(name)) for name in ('pages', 'links', 'findings', 'sections')]"
    assert heavy_imports(folder, f"import sitecrawler; {READING}, {tables}") == set()


def test_what_stands_in_for_scrapy_agrees_with_it(monkeypatch):
    monkeypatch.chdir(ROOT / "tests")
    assert config_files() == [Path(each) for each in get_sources() if "\\" not in each]
    assert (SETTINGS_PRIORITIES["project"], SETTINGS_PRIORITIES["cmdline"]) == (PROJECT, CMDLINE)
    ours, stock = settings.FEED_EXPORTERS_BASE, default_settings.FEED_EXPORTERS_BASE
    assert {name for name in stock if ours[name] != stock[name]} == {"csv", "xml"}
