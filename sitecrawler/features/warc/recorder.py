"""Writes each exchange to the crawl's WARC, in a thread, since compression can take long."""

import asyncio
import os
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from pathlib import Path

from scrapy import Request

from sitecrawler import __version__
from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.warc.capture import Capture
from sitecrawler.features.warc.claims import NOTE, Claim, repair_others
from sitecrawler.features.warc.files import keep_private, sync_folder
from sitecrawler.features.warc.records import Records, Sent
from sitecrawler.features.warc.secrets import Secrets
from sitecrawler.ledger.ending import Ending
from sitecrawler.net.failures import StoppingError
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.headers import with_bytes_restored
from sitecrawler.utils.replacing import PARTIAL
from sitecrawler.utils.urls import parse_url

_STANDARD = "https://iipc.github.io/warc-specifications/specifications/warc-format/warc-1.1/"


class Recorder:
    """Appends captures to the claimed file, without secrets, and syncs them to disk.

    `shared` is the path that all workers of a shared crawl were given.
    """

    def __init__(self, crawl: SiteCrawl, claim: Claim, shared: Path | None) -> None:
        settings = crawl.crawler.settings
        self._file, self._id = claim.file, claim.id
        self._secrets = Secrets(crawl.arguments, settings)
        self._ledger = crawl.ledger
        self._closer = crawl.closer
        self._shared = shared
        self._info = {
            "software": f"sitecrawler/{__version__}",
            "format": "WARC File Format 1.1",
            "conformsTo": _STANDARD,
            "robots": "obey" if settings.getbool("ROBOTSTXT_OBEY") else "ignore",
        }
        self._records = Records(self._file, self._id)
        self._thread = ThreadPoolExecutor(1)
        self._error: OSError | None = None
        self._is_closed = False
        self._is_synced = True
        self.path = Path(self._file.name)

    async def open(self) -> None:
        """Note the file's id before its first record, so that a resume recognizes the file."""
        if not self._closer.ending:
            if self._secrets.may_remain:
                keep_private(self._file)
            with self._closer.on_error():
                await self._ledger.note(NOTE + self._id, str(self.path))
                await self._ledger.flush()

    async def record(self, request: Request, capture: Capture) -> None:
        """Write a capture. If that fails, the run ends and the URL goes back to the queue."""
        if self._is_closed or not capture.line:
            capture.body.close()
            return
        loop = asyncio.get_running_loop()
        await asyncio.shield(loop.run_in_executor(self._thread, self._write, request, capture))
        # This waits behind the writes that are queued, so that they all share one sync.
        if not self._is_closed:
            await asyncio.shield(loop.run_in_executor(self._thread, self._sync))
        if self._error:
            self._fail(self._error)
            raise StoppingError

    def close(self) -> None:
        self._is_closed = True
        self._thread.shutdown()
        try:
            self._sync()
            if not self.path.stat().st_size and not self._shared:
                self.path.unlink()
            self._file.close()
        except OSError as error:
            self._error = self._error or error
        if self._error:
            self._fail(self._error)
        if self._shared:
            repair_others(self._shared)

    def _write(self, request: Request, capture: Capture) -> None:
        self._error = self._error or capture.error
        try:
            with closing(capture.body):
                if not self._error:
                    self._append(self._sent(request, capture), capture)
        except OSError as error:
            self._error = error

    def _sync(self) -> None:
        """Sync the file, so that after a power loss the ledger has no page that the WARC lacks."""
        if not (self._is_synced or self._error):
            try:
                self._file.flush()
                os.fsync(self._file.fileno())
            except OSError as error:
                self._error = error
            self._is_synced = True

    def _append(self, sent: Sent, capture: Capture) -> None:
        capture.head, size = self._secrets.head(capture.head), self._file.seek(0, os.SEEK_END)
        try:
            if not size:
                partial = PARTIAL.fullmatch(self.path.name)
                self._records.write_info(partial[1] if partial else self.path.name, self._info)
                sync_folder(self.path.parent)
            self._is_synced = False
            self._records.write(sent, capture)
        except OSError:
            with suppress(OSError):
                self._file.close()  # before truncating, as it may still buffer bytes
            os.truncate(self.path, size)
            raise

    def _sent(self, request: Request, capture: Capture) -> Sent:
        secrets = self._secrets
        method, _, rest = capture.line.partition(" ")
        target, _, version = rest.rpartition(" ")
        body = None if secrets.are_in_body(request) else request.body
        lines = [f"{method} {secrets.url(target)} {version}"] + [
            f"{name}: {value}"
            for name, value in secrets.headers(capture.headers)
            if body is not None or name.lower() != "content-length"
        ]
        head = with_bytes_restored("\r\n".join([*lines, "", ""]).encode(errors="replace"))
        return Sent(secrets.url(parse_url(request.url).without_fragment), head, body)

    def _fail(self, error: OSError) -> None:
        message = (
            f"Cannot write the WARC {self.path}: {error.strerror or error}. What it holds is "
            "whole. Make room, and run the command again to resume."
        )
        self._closer.stop(Ending("warc_error", ExitCode.FAILED, message))
