"""Pages found and requests spent on generated sites.

python -m benchmarks.traps [SEED]                  real crawls, beside stock Scrapy
python -m benchmarks.traps --offline FIRST COUNT   many seeds, with no sockets
"""

import logging
import sys
import tempfile

from benchmarks.measure import crawl_command, measure
from benchmarks.speed import RIVALS
from fixtures.server import Server
from fixtures.simulation import Simulation
from fixtures.traps import NAMES, generate

MAZE_BUDGET = 4000


def budget_of(name, site):
    return MAZE_BUDGET if name == "maze" else site.budget


def spent(name, site):
    return (site.complete_at or site.requests) if name == "maze" else site.requests


def beside_stock(seed=5000):
    print(f"{'':24} real budget | found requests | stock Scrapy, stopped at twice the budget")
    for name in NAMES:
        ours, stock = generate(name, seed), generate(name, seed)
        budget = budget_of(name, ours)
        with Server(ours) as server, tempfile.TemporaryDirectory() as folder:
            cap = ["-a", f"max_pages={MAZE_BUDGET}"] * (name == "maze")
            measure(crawl_command(server.url, *cap, concurrency=8), folder)
        with Server(stock) as server, tempfile.TemporaryDirectory() as folder:
            measure([sys.executable, RIVALS / "stock_scrapy.py", server.url, 8, 2 * budget], folder)
        results = " | ".join(f"{len(site.found):5} {spent(name, site):8}" for site in (ours, stock))
        print(f"{name:24}{len(ours.real):5} {budget:6} | {results}", flush=True)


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
        beside_stock(*map(int, sys.argv[1:]))
