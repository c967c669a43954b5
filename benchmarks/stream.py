"""The time and memory of `sitecrawler.stream`, against `sitecrawler.crawl`."""

import sys
import tempfile
from pathlib import Path

from benchmarks.measure import measure
from benchmarks.site import GeneratedSite

_CALLS = {
    "crawl": "sitecrawler.crawl(url, content='html')",
    "stream": "assert sum(1 for _ in sitecrawler.stream(url, content='html')) == pages",
    "stream, stalled for 20 s": (
        "rows = sitecrawler.stream(url, content='html'); next(rows); time.sleep(20);"
        "assert 1 + sum(1 for _ in rows) == pages"
    ),
}
# The peak memory of the calling process, and that of the largest process that it started.
_PEAKS = (
    "from resource import *; open('peaks', 'w').write(' '.join("
    "str(getrusage(who).ru_maxrss // 1024) for who in (RUSAGE_SELF, RUSAGE_CHILDREN)))"
)


def main(sizes):
    for pages in sizes:
        with GeneratedSite(pages) as site:
            for name, call in _CALLS.items():
                script = f"import sitecrawler, time; url, pages = {site.url!r}, {pages}; {call}"
                with tempfile.TemporaryDirectory() as folder:
                    cost = measure([sys.executable, "-c", f"{script}; {_PEAKS}"], folder)
                    caller, crawler = Path(folder, "peaks").read_text().split()
                peaks = f"caller {caller} MB, crawler {crawler} MB"
                print(f"{pages:>7,} pages  {name:<25}{cost}, {peaks}", flush=True)


if __name__ == "__main__":
    main(list(map(int, sys.argv[1:])) or [1000, 20_000])
