"""One worker against four, and what a page costs Redis: python -m benchmarks.fleet"""

import tempfile

from benchmarks.site import GeneratedSite
from fixtures.commands import Crawl, checked
from fixtures.services import Redis
from sitecrawler.utils.text import counted

LATENCY, PAGES_A_WORKER = 0.2, 800


def run(workers, pages, latency, **settings):
    with (
        tempfile.TemporaryDirectory() as folder,
        Redis(folder, "--appendonly", "yes") as redis,
        GeneratedSite(pages, latency) as site,
    ):
        crawl, before = Crawl(folder, redis.url), redis.client.info()
        for worker in [crawl.start(site.url, feed=f"{n}.jl", **settings) for n in range(workers)]:
            checked(worker.result(600))
        times, after = site.take_times(), redis.client.info("everything")
        if not len(times) == len(crawl.table("pages")) == pages:
            raise SystemExit(f"{len(times)} requests for {pages} pages")
        memory = redis.client.memory_usage
        sizes = {key: memory(key, samples=0) for key in redis.client.scan_iter()}

    def each(*names):
        return sum(after[name] - before[name] for name in names) / pages

    rate = pages / (times[-1] - times[0] + latency)
    learned = sum(size for key, size in sizes.items() if b":all}" in key)
    print(
        f"{counted(workers, 'worker')}, {pages:,} pages, {latency} s {settings or ''}: "
        f"{rate:.1f} pages/s\n"
        f"  a page: {after['cmdstat_evalsha']['calls'] / pages:.1f} scripts, "
        f"{each('total_commands_processed'):.0f} commands with those inside them, "
        f"{1000 * each('used_cpu_user', 'used_cpu_sys'):.2f} ms of Redis CPU, "
        f"{(sum(sizes.values()) - learned) / pages:,.0f} bytes; "
        f"{learned / 1e6:.1f} MB in all for what is learned",
        flush=True,
    )
    return rate


if __name__ == "__main__":
    one, four = (run(workers, workers * PAGES_A_WORKER, LATENCY) for workers in (1, 4))
    print(f"Four workers: {four / one:.2f} times one worker's rate")
    run(1, 10_000, 0, SITECRAWLER_STORE_HTML=False)
