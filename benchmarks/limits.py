"""Hostile and huge input, under a cap on memory and time: python -m benchmarks.limits"""

import itertools
import json
import tempfile
import zlib
from pathlib import Path

from benchmarks.measure import crawl_command, measure, sitecrawler
from fixtures.pages import page, sitemap_index, tree, urlset
from fixtures.server import Reply, Server
from sitecrawler.utils.text import counted

MEGABYTE = 1024 * 1024


def run(label, site, *arguments):
    with Server(site) as server, tempfile.TemporaryDirectory() as folder:
        cost = measure(crawl_command(server.url, *arguments), folder, memory_cap=2048 * MEGABYTE)
        measure(sitecrawler("export", "job", "urls", "-O", "urls.json"), folder)
        urls = json.loads(Path(folder, "urls.json").read_text())
    print(f"{label:42}{cost}  {len(urls):,} URLs", flush=True)
    return urls


def hostile():
    packer = zlib.compressobj(wbits=31)
    bomb = b"".join([*(packer.compress(b" " * MEGABYTE) for _ in range(1024)), packer.flush()])
    site = {
        "/gzip": Reply(bomb, headers={"Content-Encoding": "gzip"}),
        "/stream": Reply(itertools.repeat(b"<p>x" * (MEGABYTE // 4), 1024)),
        "/nested": "<div>" * 300_000,
    }
    urls = run("1 GB gzip, 1 GB stream, 300,000 nested", {"/": page("home", *site), **site})
    print("  reasons:", [row["reason"] for row in urls[1:4]])


def costly():
    fonts = "".join(f"<p><font color=#{n:06x}>x" for n in range(10_000))
    urls = run("240 kB of unclosed <font>", {"/": page("home", "/fonts"), "/fonts": fonts})
    print("  reason:", urls[1]["reason"])


def long_lists():
    with Server(tree(20)) as server, tempfile.TemporaryDirectory() as folder:
        for count in (100_000, 1_000_000):
            with Path(folder, "list.csv").open("w") as file:
                file.write("Page;Views\n")
                file.writelines(f"{server.url}/p/{n};{n}\n" for n in range(1, count + 1))
            words = f"--url-list list.csv --no-follow --max-pages 10 --job {count}".split()
            cost = measure(sitecrawler(*words), folder, memory_cap=2048 * MEGABYTE)
            print(f"{f'a list of {count:,} URLs, 10 fetched':42}{cost}", flush=True)


def main():
    long_lists()
    hostile()
    costly()
    for count in (1, 12_500, 25_000, 50_000):
        links = ((f"/p/{n}", f"Page {n}") for n in range(count))
        run(
            f"a page with {counted(count, 'link')}",
            {"/": page("home", *links)},
            "-a",
            "max_pages=1",
        )
    for count in (1, 2, 4):
        maps = {f"/{m}.xml": urlset(f"/p/{m}/{n}" for n in range(50_000)) for m in range(count)}
        site = {"/": page("home"), "/sitemap.xml": sitemap_index(maps), **maps}
        # Excluded, so that every sitemap is read and none of its pages is fetched.
        run(f"{counted(count, 'sitemap')} of 50,000 URLs", site, "-a", "exclude=/p/")


if __name__ == "__main__":
    main()
