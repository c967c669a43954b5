"""A site's recorded responses. What is missing is asked of the live site, and recorded.

python -m benchmarks.corpus.recording NAME TARGET prints one: its head on stderr, and its body on
stdout.
"""

import argparse
import contextlib
import json
import sqlite3
import sys
import time
import zlib
from typing import NamedTuple

from benchmarks.software import manuals, serving, sites

_SENT = {
    "User-Agent": "sitecrawler (a whole-site crawler built on Scrapy)",
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8",
    "Accept-Language": "en",
}
_OF_THE_CONNECTION = {"connection", "keep-alive", "transfer-encoding"}
_SCHEMA = """create table if not exists responses (
    target text, nth integer, status integer, headers text, body blob, primary key (target, nth))"""


class Recorded(NamedTuple):
    status: int
    headers: list[list[str]]
    body: bytes

    @property
    def text(self):
        return self.body.decode(errors="replace")


class RebuiltError(Exception):
    """The build was replaced, so the responses read so far belong to another site."""


class Recording:
    """Close it, or use it in a `with` block, so that the servers that a miss started are ended."""

    def __init__(self, name):
        self.name, self.misses = name, 0
        app = serving.app_of(name)
        self.origin, self.start_url = app.origin, app.start_url
        self._live, self._stack = None, contextlib.ExitStack()
        while not serving.last_build(name):
            self._try_to_serve()
        self._open()

    def _open(self):
        self._build = serving.last_build(self.name)
        self.real = json.loads(self._build.read_text())
        self.built_at = self._build.stat().st_mtime
        # It lies in the build's folder, so that a new build begins with none.
        path = self._build.with_name("recording.sqlite")
        self._database = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        self._database.execute("pragma synchronous = off")
        self._database.execute(_SCHEMA)

    def get(self, target, nth=1):
        """The response to a crawl's nth request for a path and query, or for a whole URL."""
        target = target.removeprefix(self.origin) or "/"
        # A second response shows what changes by itself, and in a manual nothing does.
        nth = 1 if self.name in manuals.MANUALS else min(nth, 2)
        query = "select status, headers, body from responses where target = ? and nth = ?"
        # While another process has the servers, it may well record what we are waiting for.
        while not (rows := self._database.execute(query, (target, nth)).fetchall()):
            if self._live:
                self._record(target, nth)
            elif self._try_to_serve() and self._is_replaced():
                self._database.close()
                self._open()
                raise RebuiltError(f"{self.name} was built again")
        [(status, headers, body)] = rows
        return Recorded(status, json.loads(headers), zlib.decompress(body))

    def _try_to_serve(self):
        try:
            self._live, _ = self._stack.enter_context(serving.serving(self.name))
        except serving.InUseError:
            time.sleep(0.2)
        return self._live

    def _is_replaced(self):
        return not self._build.exists() or self._build.stat().st_mtime != self.built_at

    def _record(self, target, nth):
        status, headers, body = self._live.get(target, _SENT)
        if not self._live.is_running():
            raise RuntimeError(f"a server of {self.name} has died: see {self._live.home}")
        headers = [pair for pair in headers if pair[0].lower() not in _OF_THE_CONNECTION]
        row = target, nth, status, json.dumps(headers), zlib.compress(body, 3)
        self._database.execute("insert or ignore into responses values (?, ?, ?, ?, ?)", row)
        self.misses += 1

    def stop_servers(self):
        self._live = None
        self._stack.close()

    def close(self):
        self.stop_servers()
        self._database.close()

    __del__ = stop_servers

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()


def main():
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks.corpus.recording", description=__doc__
    )
    parser.add_argument("name", choices=sites.NAMES, metavar="NAME")
    parser.add_argument("target", metavar="TARGET", help="a path and query, or a whole URL")
    parser.add_argument("--second", action="store_true", help="the response to a second fetch")
    args = parser.parse_args()
    with Recording(args.name) as recording:
        try:
            response = recording.get(args.target, 1 + args.second)
        except RebuiltError:
            response = recording.get(args.target, 1 + args.second)
    head = [f"{name}: {value}" for name, value in response.headers]
    print(response.status, *head, "", sep="\n", file=sys.stderr)
    sys.stdout.buffer.write(response.body)


if __name__ == "__main__":
    main()
