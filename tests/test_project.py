"""Holds the layers apart, and the docs to the code."""

import ast
import re

import pytest

from fixtures.services import ROOT
from sitecrawler import settings
from sitecrawler.cli import expand
from sitecrawler.config.arguments import ARGUMENTS, Arguments
from sitecrawler.items import FIELDS
from sitecrawler.model.ending import at_cap
from sitecrawler.model.reasons import Reason
from sitecrawler.reports.tables import TABLES

IO = {"asyncio", "sqlite3", "socket", "os", "pathlib", "time", "scrapy", "twisted", "redis"}
ABOVE = {"middlewares", "pipelines", "extensions", "commands", "spiders", "scheduler"}
FORBIDDEN = {
    "extract": IO | ABOVE | {"policy", "store", "frontier", "reports"},
    "policy": IO | ABOVE | {"store", "frontier", "reports"},
    "store": ABOVE | {"frontier", "reports", "pickle"},
    "frontier": ABOVE | {"reports", "sqlite3", "redis", "store.sqlite", "store.redis"},
    "reports": ABOVE | {"frontier", "scrapy", "sqlite3", "redis", "store.sqlite", "store.redis"},
}


def imports_of(path):
    for node in ast.walk(ast.parse(path.read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_layers(layer):
    paths = list((ROOT / "sitecrawler" / layer).rglob("*.py"))
    breaches = [
        (path.name, name)
        for path in paths
        for name in imports_of(path)
        for other in FORBIDDEN[layer]
        if (name.removeprefix("sitecrawler.") + ".").startswith(other + ".")
    ]
    assert paths and not breaches


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text()
    names = {*ARGUMENTS, *FIELDS, *TABLES, *filter(None, Reason)}
    names |= {column for table in TABLES.values() for column in table.columns}
    ours = {name for name in vars(settings) if name.startswith("SITECRAWLER_")}
    assert {name for name in names | ours if f"`{name}`" not in reference} == set()
    assert set(re.findall(r"SITECRAWLER_[A-Z_]+", reference)) == ours


def test_every_reason_of_a_url_has_a_meaning():
    assert [reason for reason in Reason if not reason.meaning] == [Reason.NONE]


def test_only_the_default_cap_leaves_a_crawl_unfinished():
    given = [Arguments.parse({"start_url": "site.test", "max_pages": n}) for n in (None, 100_000)]
    assert [at_cap(each.max_pages, each.cap_is_default).code for each in given] == [3, 0]


def test_a_bare_url_is_a_crawl():
    assert expand(["site.test"]) == [
        "crawl",
        "site",
        "-a",
        "start_url=site.test",
        "-O",
        "pages.jsonl",
    ]
    assert "pages.jsonl" not in expand(["site.test", "-O", "mine.csv"])
    assert expand(["status", "a/b"]) == ["status", "a/b"]
