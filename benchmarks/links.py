"""A long menu, and millions of known URLs: python -m benchmarks.links [menu|known] [MILLIONS]"""

import statistics
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from benchmarks.measure import crawl_command, measure
from benchmarks.site import GeneratedSite
from sitecrawler.ledger.sqlite.archive import SqliteArchive

LINKS, MENU_PAGES, PAGES_A_RESUME = 2000, 1000, 50


def ledger_bytes(folder):
    return sum(path.stat().st_size for path in Path(folder, "job").iterdir())


def menu(rounds=3):
    runs = []
    with GeneratedSite(LINKS + 1, menu=LINKS) as site:
        for _ in range(rounds):
            with tempfile.TemporaryDirectory() as folder:
                capped = "-O", "pages.jsonl", "-a", f"max_pages={MENU_PAGES}"
                cost = measure(crawl_command(site.url, *capped), folder)
                runs.append((1000 * cost.wall, 1000 * cost.cpu, ledger_bytes(folder) / 1000))
    wall, cpu, size = (statistics.median(each) / MENU_PAGES for each in zip(*runs, strict=True))
    print(f"A menu of {LINKS:,} links: {wall:.1f} ms, {cpu:.1f} ms of CPU and {size:.1f} kB a page")


def known(millions=10):
    """Each page links as many new URLs as the menu has."""
    pages = int(float(millions) * 10**6) // LINKS
    with GeneratedSite(10**9, fan=LINKS) as site, tempfile.TemporaryDirectory() as folder:
        cost = measure(crawl_command(site.url, "-a", f"max_pages={pages}"), folder)
        with closing(SqliteArchive(f"{folder}/job")) as archive:
            urls = sum(each.urls for each in archive.tally())
        print(f"{urls:,} URLs known {cost}  {ledger_bytes(folder) / urls:.0f} bytes of disk a URL")
        for number, feed in enumerate([(), ("-O", "pages.jsonl")], 1):
            site.take_times()
            began, cap = time.time(), f"max_pages={pages + PAGES_A_RESUME * number}"
            cost = measure(crawl_command(site.url, "-a", cap, *feed), folder)
            times = site.take_times()
            if len(times) != PAGES_A_RESUME:
                raise SystemExit(f"A resume made {len(times)} requests for {PAGES_A_RESUME} pages")
            first = times[0] - began
            print(f"  resumed {feed}: first request after {first:.2f} s; {cost}")


if __name__ == "__main__":
    for part in sys.argv[1:2] or ("menu", "known"):
        menu() if part == "menu" else known(*sys.argv[2:])
