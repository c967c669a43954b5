"""sitecrawler beside Scrapy's floor and other crawlers: python -m benchmarks.speed [PART ...]"""

import argparse
import re
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.measure import CONCURRENCY, Cost, crawl_command, measure
from benchmarks.site import GeneratedSite
from fixtures.services import DOCUMENTATION, ROOT, Nginx, program

LATENCY, LATENCY_PAGES = 0.05, 5000
RIVALS = Path(__file__).parent / "rivals"
SITES = {**DOCUMENTATION, "openjdk-17-doc": Path("/usr/share/doc/openjdk-17-jre-headless/api")}
OURS, MARKDOWN, STOCK = "sitecrawler", "with Markdown", "stock Scrapy"
OTHERS = ("floor", "Crawl4AI", "Crawlee", "wget2")


def contenders(url, listed, rivals):
    """`listed` is the file of URLs that the floor is given. Stock Scrapy always runs to fill it."""
    wget2 = ["-q", "-r", "-l", "0", f"--max-threads={CONCURRENCY}", "--follow-tags=a/href"]

    def apart(venv, script):
        return [ROOT / ".venv" / venv / "bin/python", RIVALS / script, url, CONCURRENCY]

    # Those that are compared with each other run next to each other.
    commands = {
        STOCK: [sys.executable, RIVALS / "stock_scrapy.py", url, CONCURRENCY],
        "floor": [sys.executable, RIVALS / "floor.py", listed, CONCURRENCY],
        OURS: crawl_command(url, "-O", "pages.jsonl"),
        MARKDOWN: crawl_command(url, "-O", "pages.jsonl", "-a", "content=markdown"),
        "Crawl4AI": apart("crawl4ai", "crawl4ai_http.py"),
        "Crawlee": apart("crawlee", "crawlee_parsel.py"),
        "wget2": [program("wget2"), *wget2, "--ignore-tags=img,script,link", url],
    }
    return {name: each for name, each in commands.items() if name in rivals or name not in OTHERS}


def run(name, command):
    with tempfile.TemporaryDirectory() as folder:
        # wget2 exits with 8 after a broken link.
        return measure(command, folder, codes=(0, 8) if name == "wget2" else (0,))


def against_ours(costs, name):
    """Crawl4AI always writes Markdown, so it is compared with our run that does."""
    pairs = zip(costs[name], costs[MARKDOWN if name == "Crawl4AI" else OURS], strict=True)
    return statistics.median(theirs.wall / ours.wall for theirs, ours in pairs)


def median_of(runs):
    return Cost(*map(statistics.median, zip(*runs, strict=True)))


def compare(site, folder, rounds, rivals):
    """Print the medians, and return how many times as fast as stock Scrapy we are."""
    with Nginx(folder, SITES[site]) as nginx:
        commands = contenders(nginx.url, listed := Path(folder, "urls"), rivals)
        costs, missed = {name: [] for name in commands}, dict.fromkeys(commands, 0)
        for _ in range(rounds):
            for name, command in commands.items():
                costs[name].append(run(name, command))
                pages = {re.sub("/index.html$", "/", path) for path in nginx.take_pages()}
                if name == STOCK:
                    expected = pages
                    listed.write_text("\n".join(nginx.url + path[1:] for path in sorted(pages)))
                missed[name] = max(missed[name], len(expected - pages))
    print(f"{site}, {len(expected):,} pages")
    for name, runs in costs.items():
        print(f"  {name:14}{median_of(runs)}  {against_ours(costs, name):5.2f} x our time", end="")
        print(f" {MARKDOWN}" * (name == "Crawl4AI"), end="")
        print(f", at most {missed[name]} pages not fetched", [round(each.wall, 1) for each in runs])
    return against_ours(costs, STOCK)


def with_latency(folder, rounds, rivals):
    limit = CONCURRENCY / LATENCY
    print(f"{LATENCY_PAGES:,} pages at {LATENCY} s latency: the limit is {limit:.0f} pages/s")
    with GeneratedSite(LATENCY_PAGES, LATENCY) as site:
        listed = Path(folder, "urls")
        listed.write_text("\n".join(f"{site.url}p/{n}" for n in range(LATENCY_PAGES)))
        commands = contenders(site.url, listed, rivals)
        figures = {name: [] for name in (STOCK, "floor", OURS, "wget2") if name in commands}
        for _ in range(rounds):
            for name, runs in figures.items():
                cost, times = run(name, commands[name]), site.take_times()
                rate = len(times) / (times[-1] - times[0])
                runs.append((rate / limit, cost.cpu / cost.wall))
    for name, runs in figures.items():
        share, cores = map(statistics.median, zip(*runs, strict=True))
        print(f"  {name:14}{share:4.0%} of the limit, on {cores:.2f} cores")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*SITES, "latency"])
    parser.add_argument("--rounds", type=int, default=3)
    about = "those to run beside stock Scrapy (default: all)"
    parser.add_argument("--rivals", nargs="*", choices=OTHERS, default=OTHERS, help=about)
    options, speedups = parser.parse_args(), []
    for part in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            if part == "latency":
                with_latency(folder, options.rounds, options.rivals)
            else:
                speedups.append(compare(part, folder, options.rounds, options.rivals))
    if len(speedups) > 1:
        print(f"Geometric mean against stock Scrapy: {statistics.geometric_mean(speedups):.2f} x")


if __name__ == "__main__":
    main()
