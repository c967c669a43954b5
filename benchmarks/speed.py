"""sitecrawler beside stock Scrapy, Crawlee and wget2: python -m benchmarks.speed [ROUNDS]"""

import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import Cost, crawl_command, measure
from benchmarks.site import GeneratedSite
from fixtures.services import DOCUMENTATION, ROOT, Nginx, program

CONCURRENCY, LATENCY, LATENCY_PAGES = 16, 0.05, 5000
RIVALS = Path(__file__).parent / "rivals"


def contenders(url):
    wget2 = ["-q", "-r", "-l", "0", f"--max-threads={CONCURRENCY}", "--follow-tags=a/href"]
    return {
        "sitecrawler": crawl_command(url, "-O", "pages.jsonl"),
        "stock Scrapy": [sys.executable, RIVALS / "stock_scrapy.py", url, CONCURRENCY],
        "Crawlee": [
            ROOT / ".venv/crawlee/bin/python",
            RIVALS / "crawlee_parsel.py",
            url,
            CONCURRENCY,
        ],
        "wget2": [program("wget2"), *wget2, "--ignore-tags=img,script,link", url],
    }


def run(name, command):
    with tempfile.TemporaryDirectory() as folder:
        # wget2 exits with 8 after a broken link.
        return measure(command, folder, codes=(0, 8) if name == "wget2" else (0,))


def compare(nginx, rounds):
    """Print the medians, and return how many times as fast as stock Scrapy we are."""
    costs, expected = {name: [] for name in contenders("")}, None
    for _ in range(rounds):
        for name, command in contenders(nginx.url).items():
            costs[name].append(run(name, command))
            pages = {path.removesuffix("index.html") for path in nginx.take_pages()}
            expected = expected or pages
            if pages != expected:
                raise SystemExit(f"{name} fetched other pages: {sorted(pages ^ expected)[:5]}")
    ratios = {}
    for name, runs in costs.items():
        pairs = zip(runs, costs["sitecrawler"], strict=True)
        ratios[name] = statistics.median(theirs.wall / ours.wall for theirs, ours in pairs)
        median = Cost(*map(statistics.median, zip(*runs, strict=True)))
        print(f"  {name:13}{median}  {ratios[name]:5.2f} x our time", flush=True)
    print(f"  all fetched the same {len(expected):,} pages")
    return ratios["stock Scrapy"]


def main(rounds=3):
    speedups = []
    for name, root in DOCUMENTATION.items():
        print(name)
        with tempfile.TemporaryDirectory() as folder, Nginx(folder, root) as nginx:
            speedups.append(compare(nginx, rounds))
    print(f"Geometric mean against stock Scrapy: {statistics.geometric_mean(speedups):.2f} x")

    limit = CONCURRENCY / LATENCY
    print(f"{LATENCY_PAGES:,} pages at {LATENCY} s latency: the limit is {limit:.0f} pages/s")
    with GeneratedSite(LATENCY_PAGES, LATENCY) as site:
        for name, command in contenders(site.url).items():
            cost, times = run(name, command), site.take_times()
            steady, whole = (
                LATENCY_PAGES / each / limit for each in (times[-1] - times[0], cost.wall)
            )
            print(f"  {name:13}{cost}  {len(times):,} requests, {steady:.0%} of the limit", end="")
            print(f", {whole:.0%} with start-up", flush=True)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
