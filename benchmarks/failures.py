"""What limiters and soft outages cost: python -m benchmarks.failures"""

import tempfile
from pathlib import Path

from benchmarks.measure import crawl_command, measure
from fixtures.limiters import LIMITS, limited_nginx
from fixtures.outages import OUTAGES, SoftOutage
from fixtures.pages import tree
from fixtures.server import Server


def crawl(url, folder):
    cost = measure(crawl_command(url, "-O", "pages.jsonl", concurrency=8), folder)
    return f"{len(Path(folder, 'pages.jsonl').read_text().splitlines()):5} rows {cost.wall:5.1f} s"


def main():
    for limiter in LIMITS:
        with tempfile.TemporaryDirectory() as folder, limited_nginx(Path(folder), limiter) as nginx:
            result = crawl(nginx.url, folder)
            print(f"{limiter:32}{result} {nginx.statuses()['503']:4} refusals", flush=True)
    for kind in OUTAGES:
        outage = SoftOutage(tree(1000), kind, after=300, seconds=5)
        with tempfile.TemporaryDirectory() as folder, Server(outage) as server:
            result = crawl(server.url, folder)
            print(f"{kind:32}{result} {outage.struck:4} requests in the outage", flush=True)


if __name__ == "__main__":
    main()
