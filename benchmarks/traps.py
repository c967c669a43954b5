"""Pages found and requests spent on generated sites.

python -m benchmarks.traps [SEED]                  real crawls, beside other crawlers
python -m benchmarks.traps --offline FIRST COUNT   many seeds, with no sockets
"""

import logging
import subprocess
import sys
import tempfile
import time

from benchmarks.measure import crawl_command, measure
from benchmarks.speed import STOCK, contenders
from fixtures.server import Server
from fixtures.simulation import Simulation
from fixtures.traps import NAMES, generate

MAZE_BUDGET = 4000
RIVALS = (STOCK, "Crawlee")  # wget2 leaves &amp; in links, which the generated sites cannot answer


def budget_of(name, site):
    return MAZE_BUDGET if name == "maze" else site.budget


def spent(name, site):
    return (site.complete_at or site.requests) if name == "maze" else site.requests


def stopped_at(requests, command, site, folder):
    """Run a rival until it ends or has made so many requests. Return "+" if it was stopped."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(list(map(str, command)), cwd=folder, **quiet) as process:
        while process.poll() is None and site.requests < requests:
            time.sleep(0.01)
        mark = "+" if process.poll() is None else " "
        process.kill()
    return mark


def beside_rivals(seed=5000):
    print(f"{'':24} real budget | found requests |", " | ".join(f"{each:15}" for each in RIVALS))
    for name in NAMES:
        ours = generate(name, seed)
        budget = budget_of(name, ours)
        with Server(ours) as server, tempfile.TemporaryDirectory() as folder:
            cap = ["-a", f"max_pages={MAZE_BUDGET}"] * (name == "maze")
            measure(crawl_command(server.url, *cap, concurrency=8), folder)
        results = [f"{len(ours.found):5} {spent(name, ours):8}"]
        for rival in RIVALS:
            site = generate(name, seed)
            with Server(site) as server, tempfile.TemporaryDirectory() as folder:
                command = contenders(server.url, None, RIVALS)[rival]
                mark = stopped_at(2 * budget, command, site, folder)
            results.append(f"{len(site.found):5} {spent(name, site):8}{mark}")
        print(f"{name:24}{len(ours.real):5} {budget:6} |", " | ".join(results), flush=True)


def offline(first, count):
    logging.disable()
    for name in NAMES:
        lost, shares = 0, []
        for seed in range(first, first + count):
            site = generate(name, seed)
            budget = budget_of(name, site)
            Simulation(site, seed).crawl(max_pages=budget if name == "maze" else 3 * budget)
            lost += len(site.missing)
            shares.append(spent(name, site) / budget)
        over = sum(share > 1 for share in shares)
        print(
            f"{name:24}{lost} pages lost, {over} of {count} over budget, worst {max(shares):.0%}",
            flush=True,
        )


if __name__ == "__main__":
    if sys.argv[1:2] == ["--offline"]:
        offline(*map(int, sys.argv[2:]))
    else:
        beside_rivals(*map(int, sys.argv[1:]))
