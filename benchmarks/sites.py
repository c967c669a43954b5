"""Many small sites, against the same pages on one: python -m benchmarks.sites [SITES PAGES LATENCY]

A tenth of the sites fail, in six ways. Both crawls may have 64 requests open at once, and 1,024
open files.
"""

import asyncio
import json
import random
import resource
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import median

import sitecrawler as api
from benchmarks.measure import measure, sitecrawler
from fixtures.pages import word
from fixtures.services import ROOT, Service, free_port

FAULTS = ("refused", "robots 503", "403", "503", "reset", "silent")
PAIRS = 3


def fault_of(site):
    return FAULTS[site // 10 % len(FAULTS)] if site % 10 == 9 else ""


def address_of(site):
    return f"127.1.{site // 250}.{site % 250 + 1}"


async def serve(port, sites, pages, latency):
    """Serve each site at an address of its own, and all of them in folders at 127.0.0.1."""
    rng = random.Random(0)
    words = [word(rng) for _ in range(20_000)]

    def render(site, number, folder):
        rng.seed(site)
        labels = rng.choices(words, k=pages)
        rng.seed(f"{site} {number}")
        text = rng.choices(words, k=303)
        paragraphs = "".join(f"<p>{' '.join(text[at : at + 30])}.</p>" for at in range(3, 303, 30))
        targets = [*range(1, 6), *range(5 * number + 1, 5 * number + 6)]
        links = "".join(f'<a href="{folder}/p/{n}">{labels[n]}</a>' for n in targets if n < pages)
        title = " ".join(text[:3])
        return f"<!doctype html><title>{title}</title><h1>{title}</h1>{paragraphs}{links}"

    def respond(site, path):
        fault, folder = "" if site is None else fault_of(site), ""
        if site is None and path.startswith("/s/"):
            _, _, number, rest = path.split("/", 3)
            site, folder, path = int(number), f"/s/{number}", "/" + rest
        if fault in ("403", "503") or (fault == "robots 503" and path == "/robots.txt"):
            return int(fault[-3:]), ""
        if site is not None and (path == "/" or path.startswith("/p/")):
            return 200, render(site, int(path[3:] or 0), folder)
        return 404, ""

    class Connection(asyncio.Protocol):
        def __init__(self, site):
            self.site, self.received = site, b""

        def connection_made(self, transport):
            self.transport = transport

        def data_received(self, data):
            self.received += data
            fault = self.site is not None and fault_of(self.site)
            if fault == "reset":
                self.transport.abort()
            elif fault != "silent" and self.received.endswith(b"\r\n\r\n"):
                path, self.received = self.received.split(b" ", 2)[1].decode(), b""
                status, body = respond(self.site, path)
                head = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: "
                reply = f"{head}{len(body)}\r\n\r\n{body}".encode()
                loop.call_later(latency, self.transport.write, reply)

    loop, (_, most_files) = asyncio.get_running_loop(), resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most_files, most_files))
    for site in range(sites):
        if fault_of(site) != "refused":
            await loop.create_server(partial(Connection, site), address_of(site), port)
    await (await loop.create_server(partial(Connection, None), "127.0.0.1", port)).serve_forever()


def crawl(urls, pages, *more):
    """Return the crawl's cost, and the number of its sites that are not complete."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "list.txt").write_text("\n".join(urls))
        command = sitecrawler("--url-list", "list.txt", "--job", "job", *more)
        cost = measure(["prlimit", "--nofile=1024", *command], folder)
        sites = list(api.open_crawl(Path(folder, "job")).table("sites"))
        if (rows := sum(site["pages"] for site in sites)) != pages:
            raise SystemExit(f"{rows:,} rows for {pages:,} pages")
        return cost, sum(not site["complete"] for site in sites)


def main(sites=1000, pages=20, latency=0):
    port, sound = free_port(), [site for site in range(sites) if not fault_of(site)]
    server = [sys.executable, "-m", "benchmarks.sites", "serve", port, sites, pages, latency]
    apart = [f"http://{address_of(site)}:{port}/" for site in range(sites)]
    together = [f"http://127.0.0.1:{port}/s/{site}/" for site in sound]
    ratios = []
    with Service(server, port, cwd=ROOT):
        for _ in range(PAIRS):
            many, failed = crawl(apart, len(sound) * pages)
            print(f"{sites:,} sites {many}, {failed} not complete", flush=True)
            one, _ = crawl(together, len(sound) * pages, "--concurrency", "64")
            print(f"   one site {one}", flush=True)
            ratios.append(many.wall / one.wall)
    print(f"{median(ratios):.2f} times as long")


if __name__ == "__main__":
    if sys.argv[1:2] == ["serve"]:
        asyncio.run(serve(*map(json.loads, sys.argv[2:])))
    else:
        main(*map(json.loads, sys.argv[1:]))
