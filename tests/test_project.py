"""Holds the layers apart, and the docs to the code."""

import ast
import re
from functools import cache

import pytest

import sitecrawler
from fixtures.services import ROOT
from sitecrawler import settings
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.credentials import PASSWORD
from sitecrawler.config.registry import ARGUMENTS, OPTIONS
from sitecrawler.items import FIELDS
from sitecrawler.ledger.changes import PageChange
from sitecrawler.ledger.ending import at_cap
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Outcome
from sitecrawler.output.counts import as_shown
from sitecrawler.output.tables import TABLES
from sitecrawler.page.fields import METADATA

SOURCE = ROOT / "sitecrawler"
IO = {"asyncio", "sqlite3", "socket", "os", "pathlib", "time", "scrapy", "twisted", "redis"}
STORES = {"sqlite3", "redis", "store.sqlite", "store.redis"}
HOOKS = {"engine", "middlewares", "pipelines", "extensions", "commands", "spiders", "cli"}
RUNNING = HOOKS | {"stages", "frontier", "fetch", "session", "render", "checks", "refresh"}
FORBIDDEN = {
    "extract": IO | RUNNING | {"policy", "traps", "store", "reports"},
    "policy": IO | RUNNING | {"traps", "store", "reports"},
    "traps": IO | RUNNING | {"store", "reports"},
    "model": IO | RUNNING | {"store", "reports", "pickle"},
    "store": RUNNING | {"reports", "pickle"},
    "fetch": HOOKS | STORES | {"stages", "frontier", "reports"},
    "inputs": RUNNING | STORES | {"reports", "scrapy"},
    "session": HOOKS | STORES | {"stages", "frontier", "reports"},
    "render": HOOKS | STORES | {"stages", "frontier", "reports"},
    "frontier": HOOKS | STORES | {"stages", "checks", "reports", "scrapy"},
    "checks": HOOKS | STORES | {"reports"},
    "changes": RUNNING | STORES | {"scrapy"},
    "refresh": HOOKS | {"reports"},
    "markdown": HOOKS | STORES | {"stages", "frontier", "scrapy"},
    "warc": HOOKS - {"engine"} | STORES | {"stages", "reports"},
    "stages": HOOKS | STORES | {"reports"},
    "reports": RUNNING | STORES | {"scrapy"},
}


@cache
def nodes_in(path):
    return list(ast.walk(ast.parse(path.read_text())))


def imports_of(path):
    for node in nodes_in(path):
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


def nodes():
    for path in SOURCE.rglob("*.py"):
        for node in nodes_in(path):
            yield path.relative_to(SOURCE).as_posix(), node


def test_only_the_frontier_changes_a_urls_state():
    writers = {
        path
        for path, node in nodes()
        if isinstance(node, ast.Attribute) and isinstance(node.ctx, ast.Store)
        if node.attr in ("outcome", "group")
    }
    movers = {
        path.relative_to(SOURCE).as_posix()
        for path in SOURCE.rglob("*.py")
        if "sitecrawler.ledger.lifecycle.advance" in imports_of(path)
    }
    assert (writers, movers) == ({"model/lifecycle.py"}, {"frontier/frontier.py"})


def test_every_private_part_of_a_library_that_we_touch_is_listed():
    ours = {getattr(node, "name", None) for _, node in nodes()}
    touched = {
        node.attr
        for _, node in nodes()
        if isinstance(node, ast.Attribute) and re.fullmatch("_[a-z][a-z_]*[a-z]", node.attr)
        if getattr(node.value, "id", "") not in ("self", "cls") and node.attr not in ours
    } - {"_make", "_fields", "_replace", "_asdict", "_exit"}  # public, in the standard library
    imported = {
        name
        for path in SOURCE.rglob("*.py")
        for name in imports_of(path)
        if "._" in name and not name.startswith("sitecrawler")
    }
    listed = (ROOT / "docs/architecture.md").read_text()
    assert touched and {name for name in touched | imported if name not in listed} == set()


def test_the_reference_names_everything_public():
    reference = (ROOT / "docs/reference.md").read_text()
    names = {*ARGUMENTS, *FIELDS, *METADATA, *TABLES, *filter(None, Reason), *sitecrawler.__all__}
    names |= set(PageChange._fields)
    names |= {as_shown(outcome, "", False)[0] for outcome in Outcome}
    names |= {column for table in TABLES.values() for column in table.columns}
    names |= {option.flag for option in OPTIONS.values() if option.setting}
    ours = {name for name in vars(settings) if name.startswith("SITECRAWLER_")} | {PASSWORD}
    assert {name for name in names | ours if not re.search(rf"[`.]{name}[`(]", reference)} == set()
    assert set(re.findall(r"SITECRAWLER_[A-Z_]+", reference)) == ours


def test_every_reason_of_a_url_has_a_meaning():
    assert [reason for reason in Reason if not reason.meaning] == [Reason.NONE]


def test_only_the_default_cap_leaves_a_crawl_unfinished():
    given = [Arguments.parse({"start_url": "site.test", "max_pages": n}) for n in (None, 100_000)]
    assert [at_cap(each.max_pages, each.cap_is_default).code for each in given] == [3, 0]
