"""What rendering costs: python -m benchmarks.render [mixed|docs|memory ...]"""

import json
import re
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.measure import crawl_command, measure
from fixtures.apps import data, script, shell
from fixtures.pages import anchors, page, prose
from fixtures.server import Server
from fixtures.services import CHROMIUM, DOCUMENTATION, ROOT, Nginx, program

STATIC, SCRIPTED, MANY = 1000, 50, 600
SECTIONS = ("news", "guides", "people", "help")
RENDER = ("--render", "--content", "text", "-O", "pages.json")
# Every page has it, so the server sees each render, and no crawler can go by <script> alone.
_SITE_JS = """fetch('/ran', {cache: 'no-store'});
    const slot = document.querySelector('#app, #reviews');
    if (slot) fetch('/api' + location.pathname).then(a => a.json()).then(t => slot.innerHTML = t)"""
_TAG = "<script src=/site.js></script>"


def mixed_site():
    """Half of the scripted pages are shells, and half have reviews that only a script brings."""
    paths = ["/", *(f"/{SECTIONS[n % 4]}/{n}" for n in range(1, STATIC))]
    scripted = [f"/{'app' if n % 2 else 'shop'}/{n}" for n in range(SCRIPTED)]
    site = {"/site.js": script(_SITE_JS), "/ran": data(None)}
    for n, path in enumerate(paths):
        links = paths[5 * n + 1 : 5 * n + 6] + scripted[n // 20 :][:1] * (n % 20 == 19)
        site[path] = page(path, "/", *links, body=_TAG)
    for path in scripted:
        site["/api" + path] = data(f"<p>{prose('late' + path)}</p>")
        site[path] = page(path, "/", body="<div id=reviews></div>" + _TAG)
        if "app" in path:
            site[path] = f"<!doctype html><title>App</title><div id=app></div>{_TAG}"
    texts = {path: prose(path) for path in paths} | {
        path: prose("late" + path) for path in scripted
    }
    return site, texts


def rows_of(command):
    with tempfile.TemporaryDirectory() as folder:
        cost = measure(command, folder)
        return cost.wall, json.loads(Path(folder, "pages.json").read_text())


def mixed():
    site, texts = mixed_site()
    crawlee = [ROOT / ".venv/crawlee/bin/python", ROOT / "benchmarks/rivals/crawlee_adaptive.py"]
    browser = program(*CHROMIUM)
    contenders = {
        "--render": lambda url: crawl_command(url, *RENDER),
        "--render always": lambda url: crawl_command(url, *RENDER[1:], "--render=always"),
        "no browser": lambda url: crawl_command(url, *RENDER[1:]),
        "Crawlee, adaptive": lambda url: [*crawlee, url + "/", 6, browser],
    }
    print(f"{STATIC:,} static pages and {SCRIPTED} scripted ones")
    for name, command in contenders.items():
        with Server(site) as server:
            wall, rows = rows_of(command(server.url))
        found = {row["url"].removeprefix(server.url): row["content"] for row in rows}
        right = sum(text in found.get(path, "") for path, text in texts.items())
        renders = server.counts["/ran"]
        print(f"  {name:18}{wall:7.1f} s {len(rows):6,} rows {right:6,} right {renders:6,} renders")


def docs():
    for name, root in DOCUMENTATION.items():
        with tempfile.TemporaryDirectory() as folder, Nginx(folder, root) as nginx:
            plain_wall, plain = rows_of(crawl_command(nginx.url, *RENDER[1:]))
            began = time.perf_counter()
            command = crawl_command(nginx.url, *RENDER)
            log = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
            wall = time.perf_counter() - began
            rows = json.loads(Path(folder, "pages.json").read_text())
        same = {(each["url"], each["content_hash"]) for each in plain}.intersection(
            (each["url"], each["content_hash"]) for each in rows
        )
        print(f"{name}: {len(plain):,} rows in {plain_wall:.1f} s. With --render {len(rows):,}")
        print(
            f"  in {wall:.1f} s, {len(same):,} the same. {re.search('Rendered.*', log.stderr)[0]}"
        )


def memory():
    def site(hit):
        number = hit.path.rpartition("/")[2] or "0"
        if not number.isdigit():
            return None
        children = range(5 * int(number) + 1, min(MANY, 5 * int(number) + 6))
        text = prose(number, 200) + anchors(f"/p/{child}" for child in children)
        return data(text) if "api" in hit.path else shell(f"get('/api/{number}').then(show)")

    print(f"{MANY:,} shells. The peak of all processes together (PSS), and of the crawler's own:")
    peaks = [[0, 0] for _ in range(6)]
    with tempfile.TemporaryDirectory() as folder, Server(site) as server:
        command, began = crawl_command(server.url, *RENDER, "-L", "WARNING"), time.perf_counter()
        process = psutil.Popen(command, cwd=folder)
        while process.poll() is None:
            time.sleep(2)
            with suppress(psutil.Error):
                sizes = [process.memory_full_info().pss]
                for each in process.children(recursive=True):
                    with suppress(psutil.Error):
                        sizes.append(each.memory_full_info().pss)
                peak = peaks[min(5, len(server.hits) * 3 // MANY)]
                peak[:] = max(peak[0], sum(sizes)), max(peak[1], sizes[0])
        rows = len(json.loads(Path(folder, "pages.json").read_text()))
    for number, (whole, own) in enumerate(peaks, 1):
        print(
            f"  up to page {number * MANY // 6:5,}: {whole / 2**20:5.0f} MB {own / 2**20:5.0f} MB"
        )
    print(f"  {rows:,} rows in {time.perf_counter() - began:.0f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ("mixed", "docs", "memory"):
        {"mixed": mixed, "docs": docs, "memory": memory}[part]()
