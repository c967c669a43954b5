"""A generated site of any size, from a server fast enough not to be what is measured.

By default a page has 3 kB, with 300 words and 22 links: 10 children, 10 in a menu, 2 across.
With `for_audit` it also has a description, Open Graph tags and a picture, and sitemaps list it.
"""

import asyncio
import json
import random
import sys
import time
import urllib.request

from fixtures.pages import sitemap_index, urlset, word
from fixtures.services import ROOT, Service, free_port

SITEMAP_URLS = 50_000


class GeneratedSite(Service):
    def __init__(self, pages, latency=0.0, menu=10, fan=10, for_audit=False):
        port = free_port()
        command = [sys.executable, "-m", "benchmarks.site", port, pages, latency, menu, fan]
        super().__init__([*command, int(for_audit)], port, cwd=ROOT)
        self.url = f"http://127.0.0.1:{port}/"

    def take_times(self):
        """When each page was asked for, since the last call."""
        with urllib.request.urlopen(self.url + "times") as response:
            return json.load(response)


async def serve(port, pages, latency, menu_links, fan, for_audit=False):
    rng, times, home = random.Random(0), [], f"http://127.0.0.1:{port}"
    words = [word(rng) for _ in range(20_000)]
    menu = "".join(f'<li><a href="/p/{n}">{words[n]}</a>' for n in range(1, menu_links + 1))

    def render(number):
        rng.seed(number)
        text = rng.choices(words, k=303)
        paragraphs = "".join(f"<p>{' '.join(text[at : at + 30])}.</p>" for at in range(3, 303, 30))
        targets = [
            *range(number * fan + 1, number * fan + fan + 1),
            *rng.choices(range(1, pages), k=2),
        ]
        links = "".join(f'<a href="/p/{n}">{words[n % 20_000]}</a>' for n in targets if n < pages)
        title = " ".join(text[:3])
        head = f"<!doctype html><title>{title}</title>"
        if for_audit:
            head += f'<meta name=description content="{" ".join(text[3:23])}">'
            head += f'<meta property=og:image content="{home}/{number}.png">'
            paragraphs += f"<img src=/{number}.png{' alt=Photo' * bool(number % 10)}>"
        return f"{head}<ul>{menu}</ul><h1>{title}</h1>{paragraphs}{links}"

    def sitemap(name):
        if name == "sitemap":
            return sitemap_index(f"{home}/{first}.xml" for first in range(1, pages, SITEMAP_URLS))
        numbers = range(int(name), min(int(name) + SITEMAP_URLS, pages))
        return urlset(f"{home}/p/{number}" for number in numbers)

    class Connection(asyncio.Protocol):
        def connection_made(self, transport):
            self.transport, self.received = transport, b""

        def data_received(self, data):
            self.received += data
            if not self.received.endswith(b"\r\n\r\n"):
                return
            path, self.received = self.received.split(b" ", 2)[1].decode(), b""
            status, body = 404, ""
            if path == "/times":
                status, body = 200, json.dumps(times)
                times.clear()
            elif for_audit and path.endswith(".xml"):
                status, body = 200, sitemap(path[1:-4])
            elif path == "/" or path.startswith("/p/"):
                times.append(time.time())
                status, body = 200, render(int(path[3:] or 0))
            head = f"HTTP/1.1 {status} X\r\nContent-Type: text/html\r\nContent-Length: {len(body)}"
            reply = f"{head}\r\n\r\n{body}".encode()
            if latency:
                loop.call_later(latency, self.transport.write, reply)
            else:
                self.transport.write(reply)

    loop = asyncio.get_running_loop()
    await (await loop.create_server(Connection, "127.0.0.1", port)).serve_forever()


if __name__ == "__main__":
    asyncio.run(serve(*map(json.loads, sys.argv[1:])))
