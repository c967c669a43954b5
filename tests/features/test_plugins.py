"""A feature is added or deleted by its folder and one line, and is not imported while it is off."""

import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import sitecrawler
from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect
from fixtures.services import ROOT
from fixtures.simulation import Simulation
from sitecrawler.features import ORDER
from sitecrawler.features.sitemaps.plugin import SitemapsPlugin

PACKAGE = Path(sitecrawler.__file__).parent
ON_BY_DEFAULT = {
    "sitemaps",
    "outages",
    "blocks",
    "controls",
    "traps",
    "checks",
    "patterns",
    "soft_404",
}

# Runs several command lines in one process. Only the first may crawl, as a reactor starts once.
SCRIPT = """
import contextlib, io, json, sys
from sitecrawler.cli import main

results = {}
for name, words in json.loads(sys.argv[1]).items():
    sys.argv[1:], printed = words, io.StringIO()
    with contextlib.redirect_stdout(printed), contextlib.redirect_stderr(printed):
        try:
            main()
        except SystemExit as error:
            results[name] = [error.code, printed.getvalue()]
ours = {name: each for name, each in sys.modules.items() if name.startswith("sitecrawler")}
with open("results.json", "w") as file:
    json.dump([results, {name: each.__file__ for name, each in ours.items()}], file)
"""


@pytest.fixture
def server(serve):
    site = {
        "/": page("Home", "/a", "/old", "/missing", "/a-copy"),
        "/a": page("A", "/"),
        "/a-copy": page("A", "/"),
        "/old": redirect("/new", 301),
        "/new": page("New"),
        "/listed": page("Listed"),
    }
    server = serve(site)
    xml = {"Content-Type": "application/xml"}
    site["/sitemap.xml"] = Reply(urlset([server.url + "/listed"]), headers=xml)
    return server


def crawling(server, job, *more):
    return [server.url, "--job", job, "-O", f"{job}.jsonl", *more]


def reading(job):
    return {
        f"status {job}": ["status", job],
        f"explain {job}": ["explain", job, "/old"],
        f"export {job}": ["export", job, "broken", "-O", f"{job}-broken.jsonl"],
        f"report {job}": ["report", job, "-O", f"{job}.html"],
    }


def run(folder, package, commands):
    """Return each command's exit code and output, and the modules of ours that were imported."""
    process = subprocess.run(
        [sys.executable, "-c", SCRIPT, json.dumps(commands)],
        cwd=folder,
        env=os.environ | {"PYTHONPATH": str(package.parent)},
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert process.returncode == 0, process.stderr
    results, modules = json.loads((folder / "results.json").read_text())
    assert all(Path(file).is_relative_to(package) for file in modules.values())
    return results, set(modules)


def copy_without(feature, folder):
    package = Path(shutil.copytree(PACKAGE, folder / "copy" / "sitecrawler"))
    shutil.rmtree(package / "features" / feature)
    order = package / "features" / "__init__.py"
    text, count = re.subn(rf'^ +"{feature}",.*\n', "", order.read_text(), flags=re.MULTILINE)
    assert count == 1
    order.write_text(text)
    return package


def column(path, name):
    return sorted(json.loads(line)[name] for line in path.read_text().splitlines())


def assert_was_read(results, folder, server, job):
    for name in reading(job):
        assert results[name][0] == 0, results[name][1]
    assert "The crawl is complete." in results[f"status {job}"][1]
    assert f"It leads to {server.url}/new" in results[f"explain {job}"][1]
    assert column(folder / f"{job}-broken.jsonl", "url") == [server.url + "/missing"]
    assert "Broken links" in (folder / f"{job}.html").read_text()


@pytest.mark.parametrize("feature", ORDER)
def test_a_crawl_and_the_reading_commands_work_without_a_feature(feature, server, tmp_path):
    commands = {
        "crawl": crawling(server, "job"),
        **reading("job"),
        "diff": ["diff", "job", "job", "-O", "diff.csv"],
    }
    results, _ = run(tmp_path, copy_without(feature, tmp_path), commands)

    assert results["crawl"][0] == 0, results["crawl"][1]
    listed = [] if feature == "sitemaps" else ["Listed"]
    assert column(tmp_path / "job.jsonl", "title") == ["A", "Home", *listed, "New"]
    assert_was_read(results, tmp_path, server, "job")
    if feature in ("diff", "blocks"):  # diff needs blocks
        assert results["diff"] == [2, "This copy of sitecrawler lacks the feature diff.\n"]
    else:
        assert results["diff"][0] == 0, results["diff"][1]


def test_a_crawl_can_be_read_by_a_copy_with_other_features(server, tmp_path):
    copy = copy_without("sitemaps", tmp_path)

    run(tmp_path, PACKAGE, {"crawl": crawling(server, "with", "--no-sitemaps")})
    results, _ = run(tmp_path, copy, {"crawl": crawling(server, "without"), **reading("with")})
    assert_was_read(results, tmp_path, server, "with")

    results, _ = run(
        tmp_path, PACKAGE, {"resume": crawling(server, "without"), **reading("without")}
    )
    assert_was_read(results, tmp_path, server, "without")
    code, message = results["resume"]
    assert code == 2 and "was started with no sitemaps" in message


def test_a_plain_crawl_imports_only_the_declaration_of_a_feature_that_is_off(server, tmp_path):
    results, modules = run(tmp_path, PACKAGE, {"crawl": crawling(server, "job"), **reading("job")})

    assert results["crawl"][0] == 0, results["crawl"][1]
    assert_was_read(results, tmp_path, server, "job")
    inner = (re.match(r"sitecrawler\.features\.(\w+)\.", name) for name in modules)
    assert {found[1] for found in inner if found} == ON_BY_DEFAULT


def test_the_plug_in_of_the_architecture_page_works(serve, tmp_path):
    package = Path(shutil.copytree(PACKAGE, tmp_path / "copy" / "sitecrawler"))
    files = re.findall(
        r"```python\n# (\S+)\n(.*?)```", (ROOT / "docs/architecture.md").read_text(), re.DOTALL
    )
    for name, code in files:
        (package / name).parent.mkdir(exist_ok=True)
        (package / name).write_text(code)
    order = package / "features" / "__init__.py"
    order.write_text(order.read_text().replace('    "traps",', '    "leaves",\n    "traps",'))
    site = {
        "/": page("Home", "/old", "/new"),
        "/old": page("Archive", "/1"),
        "/new": page("News", "/2"),
    }
    server = serve(site | {"/1": page("One"), "/2": page("Two")})
    results, _ = run(
        tmp_path, package, {"crawl": crawling(server, "job", "--leaf-title", "Archive")}
    )
    assert results["crawl"][0] == 0 and sum(code.count("\n") for _, code in files) <= 20
    assert sorted(server.paths) == ["/", "/2", "/new", "/old"]
    assert sitecrawler.open_crawl(tmp_path / "job").left_out == {"excluded": 1}


@pytest.mark.parametrize("hook", ["on_links", "on_items"])
def test_a_plug_in_that_raises_at_a_redirect_strands_no_lease(monkeypatch, hook):
    real = getattr(SitemapsPlugin, hook)

    async def raising(self, visit):
        if visit.onward:
            raise ValueError("a fault in a plug-in")
        await real(self, visit)

    monkeypatch.setattr(SitemapsPlugin, hook, raising)
    server = Simulation({"/": page("Home", "/old"), "/old": redirect("/new"), "/new": page("New")})
    assert [row["title"] for row in server.crawl()] == ["Home", "New"]
    assert server.stats["sitecrawler/reason/parse_error"] == 1
