"""One crawl of one recording, as a process: python -m benchmarks.corpus.replay NAME ORDER FOLDER.

The folder becomes the job, and also gets the feed, requests.log, real.json and result.json.
"""

import json
import logging
import os
import signal
import sys
import time
import traceback
from collections import Counter
from pathlib import Path

from scrapy.http import Headers

import sitecrawler
from benchmarks.corpus import REBUILT
from benchmarks.corpus.recording import RebuiltError, Recording
from benchmarks.software.outcome import family, judge, key, most_requests, rows_in
from fixtures.server import Reply
from fixtures.simulation import Simulation
from sitecrawler.net.meta import BLOCK_PAGE_STATUSES, HTML_ONLY, OR_SITEMAP, STOPPED, response_class
from sitecrawler.page.media import HTML_TYPES, UNKNOWN_TYPES, may_be_sitemap, media_type

_SHOWN = 8


class Replay(Simulation):
    def __init__(self, recording, order, folder):
        super().__init__(self._answer, order, recording.origin)
        self._recording, self.folder, self.log = recording, folder, []
        # The crawler sees the date that the pages show.
        self.epoch = int(recording.built_at)
        # This leaves room for a Crawl-delay or a retry at every request.
        self.longest_crawl += 10 * most_requests(recording.real)

    def _answer(self, hit):
        if f"http://{hit.headers['Host']}" != self.url:
            self.log.append((404, f"http://{hit.headers['Host']}{hit.path}"))
            return Reply(status=404)
        target = hit.path.partition("#")[0]
        try:
            status, pairs, body = self._recording.get(target, hit.nth)
        except BaseException as error:
            # The crawler would take an exception for a failed download, and go on.
            traceback.print_exc()
            self.abandon(REBUILT if isinstance(error, RebuiltError) else 1)
        self.log.append((status, target))
        headers = {}
        for name, value in pairs:
            headers.setdefault(name, []).append(value.encode("latin-1"))
        return Reply(b"" if hit.method == "HEAD" else body, status, headers)

    def abandon(self, code):
        self._recording.stop_servers()
        os._exit(code)

    def response(self, request, reply):
        """Like the real handler, it leaves out a body that cannot be a page."""
        headers, status = Headers(reply.headers), reply.status
        media = media_type((headers.get("Content-Type") or b"").decode("latin-1"))
        is_wanted = (
            HTML_ONLY not in request.meta
            or (OR_SITEMAP in request.meta and status == 200 and may_be_sitemap(media))
            or (200 <= status < 300 and (media in HTML_TYPES or media in UNKNOWN_TYPES))
        )
        is_wall = status in BLOCK_PAGE_STATUSES and media in HTML_TYPES
        body, flags = reply.body if is_wanted or is_wall else b"", [STOPPED] * (not is_wanted)
        kind = response_class(request.url, headers, body)
        return kind(request.url, status=status, headers=headers, body=body, flags=flags)


def _fates(lost, folder, origin):
    """What the crawl says of each lost page, under the first of its targets that it met."""
    if not lost:
        return []
    urls = sitecrawler.open_crawl(folder).table("urls")
    met = {key(row["url"]): row for row in urls if row["url"].startswith(origin)}
    fates = []
    for targets in lost:
        rows = [met[key(target)] for target in targets if key(target) in met]
        if not rows:
            fates.append([targets[0], "never met", ""])
            continue
        # A redirect only leads to another of its targets.
        row = min(rows, key=lambda row: row["outcome"] == "redirect")
        more = f"original {row['original']}" if row["original"] else row["family"] or row["detail"]
        fate = "/".join(filter(None, (row["outcome"], row["reason"])))
        fates.append([row["url"].removeprefix(origin), fate, str(more or "").replace(origin, "")])
    return fates


def _extra(rows, real):
    """The rows that are left when each real page has taken one."""
    pages = {key(target): n for n, targets in enumerate(real) for target in targets}
    taken = {None}
    for row in rows:
        if (page := pages.get(key(row["url"]))) in taken:
            yield row["url"]
        taken.add(page)


def main(name, order, folder):
    folder = Path(folder)
    logging.basicConfig(level=logging.INFO, format="%(levelname)s %(name)s: %(message)s")
    with Recording(name) as recording:
        real, replay = recording.real, Replay(recording, int(order), folder)
        for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
            signal.signal(number, lambda received, _: replay.abandon(128 + received))
        began = time.monotonic()
        replay.crawl(start_url=recording.start_url, CLOSESPIDER_PAGECOUNT=most_requests(real))
        seconds = time.monotonic() - began
    reason = replay.stats["finish_reason"]
    cut_short = {"finished": "", "closespider_pagecount": "stopped"}.get(reason, reason)
    rows = rows_in(folder / "pages.jsonl")
    outcome = judge(real, rows, len(replay.log), seconds, cut_short)
    result = {
        "outcome": outcome,
        "misses": recording.misses,
        "fates": _fates(outcome.lost, folder, recording.origin),
        "urls": sorted(row["url"].removeprefix(recording.origin) for row in rows),
        "requests": Counter(family(target) for _, target in replay.log).most_common(_SHOWN),
        "extra rows": Counter(map(family, _extra(rows, real))).most_common(_SHOWN),
    }
    lines = (f"{status} {target}\n" for status, target in replay.log)
    (folder / "requests.log").write_text("".join(lines))
    (folder / "real.json").write_text(json.dumps(real, indent=0))
    (folder / "result.json").write_text(json.dumps(result, indent=0))


if __name__ == "__main__":
    main(*sys.argv[1:])
