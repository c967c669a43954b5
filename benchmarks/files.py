"""Memory of the WARC and of the file formats, by size: python -m benchmarks.files [PAGES ...]"""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import crawl_command, measure, sitecrawler
from benchmarks.site import GeneratedSite

EXPORTS = (
    ("pages", "pages.parquet", "--content", "html"),
    ("pages", "pages.xlsx", "--content", "html"),
    ("pages", "map.xml:sitemap"),
    ("links", "links.parquet"),
    ("links", "links.xlsx"),
)


def show(pages, name, cost, path=None):
    size = f"{path.stat().st_size / 1e6:7.1f} MB on disk" if path else ""
    print(f"{pages:9,} pages  {name:15} {cost} {size}", flush=True)


def run(pages):
    with GeneratedSite(pages) as site, tempfile.TemporaryDirectory() as folder:
        with tempfile.TemporaryDirectory() as other:
            show(pages, "plain crawl", measure(crawl_command(site.url), other))
        cost = measure(crawl_command(site.url, "--warc", "site.warc.gz"), folder)
        show(pages, "--warc", cost, Path(folder, "site.warc.gz"))
        for table, output, *more in EXPORTS:
            cost = measure(sitecrawler("export", "job", table, "-O", output, *more), folder)
            name = output.partition(":")[0]
            show(pages, name, cost, Path(folder, name))


if __name__ == "__main__":
    for pages in map(int, sys.argv[1:] or (2_000, 20_000)):
        run(pages)
