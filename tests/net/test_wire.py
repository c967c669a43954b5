import random
import socket
import threading

import pytest

from fixtures.pages import page
from sitecrawler.net.wire import tidy

pytestmark = pytest.mark.process

SLOPPY = [
    "Cache Control: none",
    "no colon here",
    ": no name",
    "X-Late : 1",
    "X-Nul: a\0b",
    "X-Folded: a\r\n b",
    "Ünïcode: 1",
    "Location: /a\r\nLocation: /b",
    "Content-Length: {}",
    "Content-Length: {}, {}",
    "Content-Length: many",
    "Transfer-Encoding: none",
]


def test_tidying_keeps_the_sound_fields_in_order():
    rng = random.Random(1)
    for _ in range(300):
        sound = [f"X-{n}: {rng.random()}; é" for n in range(rng.randrange(5))]
        lines = list(sound)
        for line in rng.sample(SLOPPY, 3):
            lines.insert(rng.randint(0, len(lines)), line.format(5, 5))
        head = rng.choice(["\n", "\r\n"]).join(["HTTP/1.1 200 OK", *lines])
        kept = tidy(head.encode()).decode().split("\r\n")
        assert [line for line in kept if line in sound] == sound
        assert kept.count("Content-Length: 5") <= 1 and kept[-2:] == ["", ""]


def test_no_sloppy_head_costs_a_page_however_its_bytes_arrive(crawl):
    asked = []

    def respond(connection, rng):
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with connection, connection.makefile("rb") as lines:
            while first := lines.readline():
                while lines.readline().strip():
                    pass
                asked.append(name := first.split()[1].decode()[1:])
                body = page(name or "home", *(f"/{n}" for n in range(len(SLOPPY))))
                sloppy = SLOPPY[int(name) if name.isdigit() else 0].format(len(body), len(body))
                interim = "HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" * rng.randrange(2)
                head = f"HTTP/1.1 200 OK\r\n{sloppy}\r\nContent-Length: {len(body)}\r\n\r\n"
                data = (interim + head + body).encode()
                while data:
                    data = data[connection.send(data[: rng.choice([1, 7, 900])]) :]

    def accept(listener):
        for seed in range(100):
            try:
                connection = listener.accept()[0]
            except OSError:
                return
            arguments = (connection, random.Random(seed))
            threading.Thread(target=respond, args=arguments, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, args=(listener,), daemon=True).start()
        crawl.run(f"http://127.0.0.1:{listener.getsockname()[1]}", sitemaps=False)
    assert len(crawl.feed()) == len(SLOPPY) + 1 and len(asked) == len(set(asked))
