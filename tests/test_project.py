"""Holds the layers apart, and the docs to the code."""

import ast
import inspect
import re
import textwrap
from functools import cache

import pytest

import sitecrawler
from fixtures.services import ROOT
from sitecrawler import settings
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.credentials import PASSWORD
from sitecrawler.config.registry import ARGUMENTS, FEATURES, OPTIONS
from sitecrawler.core.plugin import Plugin
from sitecrawler.core.visit import Visitor
from sitecrawler.features import ORDER
from sitecrawler.features.diff.changes import PageChange
from sitecrawler.items import FIELDS
from sitecrawler.ledger.ending import at_cap
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Outcome
from sitecrawler.output.counts import as_shown
from sitecrawler.output.tables import TABLES
from sitecrawler.page.fields import METADATA

SOURCE = ROOT / "sitecrawler"
DIFF_COMMAND = SOURCE / "commands/diff.py"
IO = {"asyncio", "sqlite3", "socket", "os", "pathlib", "time", "scrapy", "twisted", "redis"}
STORES = {"sqlite3", "redis", "ledger.sqlite", "ledger.redis"}
COMPONENTS = {"middlewares", "pipelines", "commands", "spiders", "cli"}
RUNNING = COMPONENTS | {"core", "net.handler", "net.pacing"}
FORBIDDEN = {
    "utils": RUNNING | {"redis", "config", "net", "ledger", "output"},
    "ledger": RUNNING | {"output", "pickle"},
    "page": RUNNING | STORES | {"output", "scrapy", "twisted"},
    "config/inputs": RUNNING | STORES | {"output", "scrapy"},
    "net": COMPONENTS | STORES | {"core", "output"},
    "core": COMPONENTS | {"sqlite3", "ledger.sqlite"},
    "features": COMPONENTS | {"sqlite3", "redis", "ledger.redis"},
    "output/report": RUNNING | STORES | {"scrapy"},
}
# These hold rules and parsing, so they have no Scrapy, I/O or clock.
PURE = [
    "core/gate.py",
    "ledger/lifecycle.py",
    "ledger/reasons.py",
    "ledger/records.py",
    "ledger/results.py",
    "net/breaker.py",
    "net/redirects.py",
    "net/retry.py",
    "net/throttle.py",
    "page/content/*.py",
    "page/document.py",
    "page/job.py",
    "features/traps/rules/*.py",
    "features/traps/learner.py",
    "features/traps/judgement.py",
    "utils/url*.py",
]


@cache
def nodes_in(path):
    return list(ast.walk(ast.parse(path.read_text())))


def imports_of(path):
    """Yield what a module imports when it runs, and so not what it imports only for its types."""
    checks = [node for node in nodes_in(path) if isinstance(node, ast.If)]
    only_typed = [each for x in checks if ast.unparse(x.test) == "TYPE_CHECKING" for each in x.body]
    for node in nodes_in(path):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and node not in only_typed:
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def breaches(paths, forbidden):
    assert paths
    return [
        (path.name, name)
        for path in paths
        for name in imports_of(path)
        for other in forbidden
        if (name.removeprefix("sitecrawler.") + ".").startswith(other + ".")
    ]


@pytest.mark.parametrize("layer", FORBIDDEN)
def test_layers(layer):
    assert breaches(list((SOURCE / layer).rglob("*.py")), FORBIDDEN[layer]) == []


@pytest.mark.parametrize("pattern", PURE)
def test_rules_and_parsing_have_no_scrapy_io_or_clock(pattern):
    assert breaches(list(SOURCE.glob(pattern)), IO | RUNNING - {"core"}) == []


def test_a_feature_is_imported_only_by_those_that_declare_that_they_need_it():
    for path in SOURCE.rglob("*.py"):
        package, *rest = path.relative_to(SOURCE).parts
        own = rest[0] if package == "features" and rest[0] in FEATURES else None
        allowed = (
            {own, *FEATURES[own].needs} if own else {"diff"} if path == DIFF_COMMAND else set()
        )
        assert breaches([path], {f"features.{name}" for name in FEATURES.keys() - allowed}) == []


def test_each_folder_of_features_is_in_the_list():
    assert sorted(path.parent.name for path in SOURCE.glob("features/*/__init__.py")) == sorted(
        ORDER
    )


def test_each_package_and_class_has_a_docstring():
    documented = ast.Module | ast.ClassDef
    assert [
        (path, getattr(node, "name", ""))
        for path, node in nodes()
        if isinstance(node, documented) and not ast.get_docstring(node)
    ] == []


def test_the_architecture_shows_the_real_visit_and_every_hook():
    page = (ROOT / "docs/architecture.md").read_text()
    hooks = {name for name in vars(Plugin) if not name.startswith("_")}
    assert textwrap.dedent(inspect.getsource(Visitor.visit)) in page
    assert {name for name in hooks if f"`{name}`" not in page} == set()
    assert {name for name in ORDER if f"`{name}/`" not in page} == set()


@pytest.mark.parametrize("name", ["architecture.md", "development.md"])
def test_the_files_that_the_docs_name_exist(name):
    page = re.sub(r"```.*?```", "", (ROOT / "docs" / name).read_text(), flags=re.DOTALL)
    paths = set(re.findall(r"`([a-z_]+/[a-z_/]*(?:\.py|\.sql)?)`", page))
    homes = (ROOT, SOURCE, SOURCE / "features")
    assert paths and {x for x in paths if not any((home / x).exists() for home in homes)} == set()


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
    assert (writers, movers) == ({"ledger/lifecycle.py"}, {"core/frontier.py"})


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
    packages = (ast.get_docstring(ast.parse(x.read_text())) for x in SOURCE.glob("*/__init__.py"))
    listed = "".join(text.partition("Private parts of libraries")[2] for text in packages)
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
    assert set(re.findall(r"SITECRAWLER_[A-Z0-9_]+", reference)) == ours


def test_every_reason_of_a_url_has_a_meaning():
    assert [reason for reason in Reason if not reason.meaning] == [Reason.NONE]


def test_only_the_default_cap_leaves_a_crawl_unfinished():
    given = [Arguments.parse({"start_url": "site.test", "max_pages": n}) for n in (None, 100_000)]
    assert [at_cap(each.max_pages, each.cap_is_default).code for each in given] == [3, 0]
