"""Our findings against lychee's on real documentation, and the report of a large crawl."""

import argparse
import json
import random
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from urllib.parse import unquote

import sitecrawler
from benchmarks import measure
from benchmarks.site import GeneratedSite
from fixtures.browser import chromium
from fixtures.services import DOCUMENTATION, Nginx


def damage(root):
    """Deletes 10 files, and renames 3 ids in each of 20 pages."""
    rng = random.Random(0)
    files = sorted(path for path in root.rglob("*") if path.suffix in (".png", ".svg", ".js"))
    pages = sorted(path for path in root.rglob("*.html") if path.name != "index.html")
    for path in rng.sample(files, min(7, len(files))) + rng.sample(pages, 3):
        path.unlink()
    for path in rng.sample([each for each in pages if each.exists()], 20):
        html = path.read_text()
        ids = sorted(set(re.findall(r' id="([^"]+)"', html)))
        for name in rng.sample(ids, min(3, len(ids))):
            html = html.replace(f' id="{name}"', f' id="was-{name}"')
        path.write_text(html)


def lychees_findings(root):
    lychee = Path(sys.executable).with_name("lychee")
    options = ["--offline", "--include-fragments", "--no-progress", "--format", "json"]
    options.append("--include-verbatim")  # or it leaves scripts out
    inputs = [f"{root}/**/*.html", f"{root}/**/*.css"]
    done = subprocess.run([lychee, *options, "--root-dir", root, *inputs], capture_output=True)
    return {
        (source.removeprefix(f"{root}/"), unquote(error["url"]).removeprefix(f"file://{root}/"))
        for source, errors in json.loads(done.stdout)["error_map"].items()
        for error in errors
    }


def compare(name, is_damaged, folder):
    root = shutil.copytree(DOCUMENTATION[name], folder / "site")
    if is_damaged:
        damage(root)
    with Nginx(folder, root) as server:
        for job, more in (("plain", []), ("job", ["--check", "assets,fragments"])):
            command = measure.sitecrawler(server.url, "--job", job, *more)
            print(f"  {' '.join(more) or 'no checks':25}", measure.measure(command, folder))

    def path_of(url):
        path = unquote(url).removeprefix(server.url)
        return re.sub(r"^(?=#|$)", "index.html", re.sub(r"\?[^#]*", "", path))

    crawl = sitecrawler.open_crawl(folder / "job")
    ours = {(path_of(row["source"]), path_of(row["url"])) for row in crawl.table("broken")}
    met = {path_of(row["url"]) for row in crawl.table("urls")}
    theirs = {(source, re.sub(r"\?[^#]*", "", url)) for source, url in lychees_findings(root)}
    unreached = {each for each in theirs if each[0] not in met}
    print(
        f"  both {len(ours & theirs):,}, lychee's in files that nothing links to {len(unreached)}"
    )
    for who, found in (("ours", ours - theirs), ("lychee's", theirs - ours - unreached)):
        print(f"  {who} alone {len(found):,}", *sorted(found)[:10], sep="\n    ")


def large_report(pages, folder):
    with GeneratedSite(pages, for_audit=True) as site:
        measure.measure(measure.crawl_command(site.url, "-a", "max_pages=0"), folder)
    print("  written:", measure.measure(measure.sitecrawler("report", "job"), folder))
    for name, *words in (
        ("table", "export", "job", "findings", "-O", "findings.csv"),
        ("workbook", "report", "job", "-O", "report.xlsx"),
    ):
        print(f"  {name}:", measure.measure(measure.sitecrawler(*words), folder))
    report = folder / "report.html"
    with chromium() as page:
        began = time.perf_counter()
        page.goto(report.as_uri())
        page.evaluate("new Promise(done => requestAnimationFrame(() => setTimeout(done)))")
        opened = time.perf_counter()
        page.fill("#query", f"/p/{pages - 1}")
        page.wait_for_selector("#answer .sources")
        print(
            f"  {report.stat().st_size / 1e6:.1f} MB, opens in {opened - began:.2f} s, "
            f"first lookup {time.perf_counter() - opened:.2f} s"
        )
        print(*page.locator(".shortened").all_inner_texts(), sep="\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=100_000, help="of the report; 0 for none")
    size = parser.parse_args().pages
    for package in DOCUMENTATION:
        for damaged in (False, True):
            print(package, "damaged" * damaged)
            with tempfile.TemporaryDirectory() as temporary:
                compare(package, damaged, Path(temporary))
    if size:
        print(f"A report of {size:,} pages")
        with tempfile.TemporaryDirectory() as temporary:
            large_report(size, Path(temporary))
