"""Time and memory by size: python -m benchmarks.scale [PAGES ...]

The reading commands and a resume are measured on the last size.
"""

import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import crawl_command, measure, sitecrawler
from benchmarks.site import GeneratedSite

LEFT_FOR_THE_RESUME = 200


def crawl(site, pages, folder):
    cost = measure(crawl_command(site.url, "-O", "pages.jsonl", "-a", f"max_pages={pages}"), folder)
    times = site.take_times()
    with Path(folder, "pages.jsonl").open() as feed:
        rows = sum(1 for _ in feed)
    if not rows == len(times) == pages:
        raise SystemExit(f"{rows:,} rows and {len(times):,} requests for {pages:,} pages")
    tenth = pages // 10
    second, last = (tenth / (times[end - 1] - times[end - tenth]) for end in (2 * tenth, pages))
    disk = sum(path.stat().st_size for path in Path(folder, "job").iterdir())
    print(f"{pages:9,} pages {cost}  {disk / pages:,.0f} bytes of disk a page", end="")
    print(f"  second tenth {second:.0f}/s, last {last:.0f}/s ({last / second:.0%})", flush=True)


def read_and_resume(site, pages, folder):
    for arguments in (
        ["status", "job"],
        ["explain", "job", f"/p/{pages // 2}"],
        ["export", "job", "pages", "-O", "pages.csv"],
        ["report", "job", "-O", "report.html"],
    ):
        print(f"  {arguments[0]:8}{measure(sitecrawler(*arguments), folder)}", flush=True)
    print(f"  the report is {Path(folder, 'report.html').stat().st_size:,} bytes")
    began = time.time()
    measure(crawl_command(site.url, "-a", "max_pages=0"), folder)
    print(f"  a resume made its first request after {site.take_times()[0] - began:.2f} s")


def main(sizes):
    for pages in sizes:
        site = GeneratedSite(pages + LEFT_FOR_THE_RESUME)
        with site, tempfile.TemporaryDirectory() as folder:
            crawl(site, pages, folder)
            if pages == sizes[-1]:
                read_and_resume(site, pages, folder)


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [10_000, 100_000])
