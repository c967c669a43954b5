"""One worker against four, and what a page costs Redis: python -m benchmarks.fleet [cluster]"""

import sys
import tempfile
from collections import Counter

from benchmarks.site import GeneratedSite
from fixtures.commands import Crawl, checked
from fixtures.services import Cluster, Redis
from sitecrawler.utils.text import counted

LATENCY, PAGES_A_WORKER = 0.2, 800


def usage(clients):
    """Summed over a cluster's nodes."""
    sums = Counter()
    for info in (client.info("everything") for client in clients):
        sums["scripts"] += info.get("cmdstat_evalsha", {"calls": 0})["calls"]
        sums["commands"] += info["total_commands_processed"]
        sums["cpu"] += info["used_cpu_user"] + info["used_cpu_sys"]
    return sums


def run(workers, pages, latency, **settings):
    is_cluster = "cluster" in sys.argv[1:]
    with (
        tempfile.TemporaryDirectory() as folder,
        Cluster(folder) if is_cluster else Redis(folder, "--appendonly", "yes") as redis,
        GeneratedSite(pages, latency) as site,
    ):
        clients = [node.client for node in (redis.nodes if is_cluster else [redis])]
        crawl, before = Crawl(folder, redis.url), usage(clients)
        for worker in [crawl.start(site.url, feed=f"{n}.jl", **settings) for n in range(workers)]:
            checked(worker.result(600))
        times, after = site.take_times(), usage(clients)
        if not len(times) == len(crawl.table("pages")) == pages:
            raise SystemExit(f"{len(times)} requests for {pages} pages")
        sizes = {
            key: client.memory_usage(key, samples=0)
            for client in clients
            for key in client.scan_iter()
        }

    def each(name):
        return (after[name] - before[name]) / pages

    rate = pages / (times[-1] - times[0] + latency)
    learned = sum(size for key, size in sizes.items() if b":all}" in key)
    print(
        f"{counted(workers, 'worker')}, {pages:,} pages, {latency} s {settings or ''}: "
        f"{rate:.1f} pages/s\n"
        f"  a page: {each('scripts'):.1f} scripts, "
        f"{each('commands'):.0f} commands with those inside them, "
        f"{1000 * each('cpu'):.2f} ms of Redis CPU, "
        f"{(sum(sizes.values()) - learned) / pages:,.0f} bytes; "
        f"{learned / 1e6:.1f} MB in all for what is learned",
        flush=True,
    )
    return rate


if __name__ == "__main__":
    one, four = (run(workers, workers * PAGES_A_WORKER, LATENCY) for workers in (1, 4))
    print(f"Four workers: {four / one:.2f} times one worker's rate")
    run(1, 10_000, 0, SITECRAWLER_STORE_HTML=False)
