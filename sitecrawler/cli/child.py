"""A crawl in a process of its own, for `sitecrawler.crawl` and `sitecrawler.stream`.

Twisted's reactor runs once in a process and wants its own loop, and Scrapy takes over logging and
signals. In a child, none of that touches a script or a notebook.

The child reads its job from standard input. One more byte there stops it, and so does the end of
the input, which means that the parent has died. All that it sends back goes to a temporary folder.
"""

import gc
import json
import os
import pickle
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import weakref
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from sitecrawler.utils.errors import CrawlError, ExitCode, RefusedError
from sitecrawler.utils.process import GC_THRESHOLD_AT_START
from sitecrawler.utils.spool import SPOOL

if TYPE_CHECKING:
    from sitecrawler.cli.conclusion import Exit
    from sitecrawler.cli.job import Job

_MAIN = (
    "import json, sys; sys.path = json.loads(sys.argv[1]);"
    f"from {__name__} import serve; serve(sys.argv[2], int(sys.argv[3]))"
)
_RESULT = "result.json"
_STOP, _STOP_QUIETLY = b".", b"q"


class Child:
    """The parent's handle on a running crawl. Closing it stops the crawl, and so does an exit."""

    def __init__(self, job: "Job", streams: bool = False) -> None:
        self._job = job
        self.folder = tempfile.mkdtemp(prefix="sitecrawler-")
        pickled = job.pickled({SPOOL: self.folder} if streams else {})
        path = json.dumps([*map(os.path.abspath, sys.path), job.directory])
        self._process = subprocess.Popen(
            [sys.executable, "-c", _MAIN, path, self.folder, str(len(pickled))],
            stdin=subprocess.PIPE,
            start_new_session=True,  # which keeps Ctrl-C from it, so that it is stopped only once
            cwd=job.directory,
            env=os.environ | job.environment,
        )
        self._stop = weakref.finalize(self, _stop, self._process, self.folder, os.getpid())
        assert self._process.stdin
        with suppress(BrokenPipeError):
            self._process.stdin.write(pickled)
            self._process.stdin.flush()

    def wait(self, seconds: float) -> bool:
        """Wait at most so long, and return whether the process has ended."""
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(seconds)
        return self._process.returncode is not None

    def finish(self) -> str:
        """Wait for the end, and return the crawl's name. Raise `CrawlError` if it has failed."""
        self._process.wait()
        if not (result := Path(self.folder, _RESULT)).exists():
            raise CrawlError(f"The crawl's process ended with code {self._process.returncode}.")
        code, message, name = json.loads(result.read_text())
        if code == ExitCode.USAGE:
            raise RefusedError(message)
        if code == ExitCode.FAILED or not name:
            raise CrawlError(message)
        return self._job.full_name(name)

    def close(self) -> None:
        self._stop()

    def close_quietly(self) -> None:
        """Stop a crawl that its caller is done with, so that it reports no interruption."""
        if pending := self._stop.detach():
            process, folder, parent = pending[2]
            _stop(process, folder, parent, _STOP_QUIETLY)


def _stop(
    process: "subprocess.Popen[bytes]", folder: str, parent: int, word: bytes = _STOP
) -> None:
    if os.getpid() != parent:  # a fork of the parent is exiting
        return
    try:
        process.communicate(word if process.poll() is None else None)
    finally:
        process.kill()  # at a second Ctrl-C
        process.wait()
        shutil.rmtree(folder, ignore_errors=True)


def serve(folder: str, size: int) -> None:
    """Run the job of `size` bytes on standard input, and write its outcome to the folder."""
    gc.set_threshold(GC_THRESHOLD_AT_START)
    job = b""
    while len(job) < size and (part := os.read(0, size - len(job))):
        job += part
    is_orphan, is_quiet = threading.Event(), threading.Event()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a notebook's kernel ignores it
    with suppress(KeyboardInterrupt):  # it was stopped before the crawl began
        threading.Thread(target=_stop_when_told, args=[is_orphan, is_quiet], daemon=True).start()
        ending = _run(job, is_quiet)
        with suppress(FileNotFoundError):  # the folder has been cleaned away
            Path(folder, _RESULT).write_text(json.dumps(ending))
    if is_orphan.is_set():
        shutil.rmtree(folder, ignore_errors=True)


def _run(job: bytes, is_quiet: threading.Event) -> "Exit":
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.exceptions import UsageError

    from sitecrawler import settings as ours
    from sitecrawler.cli import crawling
    from sitecrawler.cli.advice import Advice
    from sitecrawler.cli.conclusion import Exit
    from sitecrawler.config.project import DEFAULTS, importing, project_settings
    from sitecrawler.spiders.site import SiteSpider

    def is_printed(code: ExitCode) -> bool:
        """A lower code is raised in the parent."""
        return not is_quiet.is_set() if code == ExitCode.UNFINISHED else code > ExitCode.UNFINISHED

    try:
        project = project_settings()
        with importing("the spider and its settings"):
            spider, arguments, given = pickle.loads(job)
        project.update(given)
        settings = project.for_scrapy()
        is_ours = settings["SETTINGS_MODULE"] == ours.__name__
        settings.set("LOG_LEVEL", "WARNING", "project" if is_ours else DEFAULTS)
        crawling.hide_banner(settings)
        with importing("the project"):
            process = AsyncCrawlerProcess(settings)
        spider = spider or SiteSpider
        return crawling.run_spider(process, spider, arguments, Advice(), is_printed)
    except (UsageError, RefusedError) as error:
        return Exit(ExitCode.USAGE, str(error))


def _stop_when_told(is_orphan: threading.Event, is_quiet: threading.Event) -> None:
    if not (word := os.read(0, 1)):
        is_orphan.set()
    elif word == _STOP_QUIETLY:
        is_quiet.set()
    signal.raise_signal(signal.SIGINT)
