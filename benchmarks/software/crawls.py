"""Runs one crawler on one site. Each crawl gets fresh servers, so that its log is its own."""

import contextlib
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

from benchmarks.measure import sitecrawler
from benchmarks.software.outcome import judge, most_requests, rows_in
from benchmarks.software.serving import serving

STOCK = Path(__file__).parents[1] / "rivals/stock_scrapy.py"
STOCK_CONCURRENCY = 8  # Our default for one host.
FEED = "pages.jsonl"  # The name that the stock spider writes to.
MOST_SECONDS, STOP_SECONDS = 900, 30


def ours(name, folder):
    options = ["-O", FEED, "-s", "JOBDIR=job"]
    return _crawl(
        name, folder, lambda url: sitecrawler("crawl", "site", "-a", f"start_url={url}", *options)
    )


def stock(name, folder):
    # Its own cap leaves out redirects, so the server's log stops it, as it does ours.
    return _crawl(name, folder, lambda url: [sys.executable, STOCK, url, str(STOCK_CONCURRENCY)])


def _crawl(name, folder, command):
    # A job kept from an earlier run would be resumed.
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    with serving(name) as (app, real):
        began = time.monotonic()
        with _started(command(app.start_url), folder) as process:
            cut_short = _watch(process, app, most_requests(real))
        seconds, requests = time.monotonic() - began, app.requests()
        shutil.copy(app.access_log, folder)
    if process.returncode and not cut_short:
        cut_short = f"exit {process.returncode}"
        print((folder / "crawl.log").read_text(errors="replace")[-2000:], file=sys.stderr)
    return judge(real, rows_in(folder / FEED), requests, seconds, cut_short)


@contextlib.contextmanager
def _started(command, folder):
    with (folder / "crawl.log").open("wb") as log:
        process = subprocess.Popen(
            command, cwd=folder, stdout=log, stderr=log, start_new_session=True
        )
    try:
        yield process
    finally:
        # Gently first, so that it writes out its feed.
        process.send_signal(signal.SIGINT)
        try:
            with contextlib.suppress(subprocess.TimeoutExpired):
                process.wait(STOP_SECONDS)
        finally:
            process.kill()
            process.wait()


def _watch(process, app, cap):
    """Wait until the crawl ends, or return why it has to be stopped."""
    deadline = time.monotonic() + MOST_SECONDS
    while process.poll() is None:
        if app.requests() > cap:
            return "stopped"
        if time.monotonic() > deadline:
            return "timed out"
        time.sleep(0.1)
    return ""
