"""Where a feed's rows go while the run lasts, and how they get to their place if it succeeds."""

import asyncio
import itertools
import os
import re
import shutil
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from scrapy import Spider
from scrapy.extensions.feedexport import FeedSlot, FeedStorageProtocol, FTPFeedStorage
from scrapy.utils.defer import ensure_awaitable

from sitecrawler.config.feeds import IS_DEFAULT, local_path
from sitecrawler.items import FIELDS
from sitecrawler.utils.files import is_device, locked, open_device, with_tag
from sitecrawler.utils.log import logger
from sitecrawler.utils.replacing import (
    NEW_FILE,
    Replacements,
    has_content,
    partial_name,
    partials_of,
    remove_abandoned,
)
from sitecrawler.utils.text import counted


class Destination:
    """The place where one feed is written.

    This base class serves a feed that can replace nothing, such as standard output or a device.
    """

    def __init__(self) -> None:
        self.tag = ""  # what is added to the feed's name, if that is taken
        self.is_held = False  # whether the feed gets its rows only if the run succeeds
        self.is_own = False  # whether what it holds is only this crawl's earlier rows
        self.remarks: list[str] = []  # for the summary

    def open(self, uri: str, storage: FeedStorageProtocol, spider: Spider) -> IO[bytes]:
        """Open the feed, or one of its batches."""
        path = local_path(uri)
        return open_device(path) if path and is_device(path) else storage.open(spider)

    async def commit(self, slots: Sequence[FeedSlot]) -> None:
        """Put the rows in their place. `slots` are the feed slots that were held."""

    def release(self, keeps_rows: bool) -> None:
        """Free the destination, and remark on rows that were held and not committed."""


class LocalFiles(Destination):
    """A local file, or a series of batches. The lock on the first file covers all of them.

    `token` identifies the crawl, and `tags` are what its earlier runs added to this feed's name.
    """

    def __init__(
        self, path: Path, options: Mapping[str, Any], token: str, tags: Sequence[str]
    ) -> None:
        super().__init__()
        self.files = Replacements(token)
        self._named, self._options = path, options
        self._written: list[Path] = []
        self._is_committed = False
        is_taken = False
        for tag in self._free_tags(path, tags):
            self.tag, self.path = tag, Path(with_tag(str(path), tag))
            self._is_new = not os.path.lexists(self.path)
            if lock := locked(self.path):
                break
            is_taken = True
        assert lock
        self._lock = lock
        if os.name == "nt":  # it has no locks, and cannot replace a file that is open
            lock.close()
        self.is_held = has_content(self.path)
        if self.tag and self.tag not in tags:
            cause = "another crawl or worker is writing" if is_taken else "we did not write"
            self.remarks.append(f"{cause} {path}")
            logger.warning("The rows go to %s, as %s %s", self.path, cause, path)

    def remark_on_older_shares(self, began: float) -> None:
        """Remark on older files that a pattern such as pages*.jsonl would take for this crawl's."""
        before, _, after = with_tag(self._named.name, "\0").partition("\0")
        tagged = re.compile(rf"{re.escape(before)}(?:-\d+){{1,2}}{re.escape(after)}")
        with suppress(OSError):
            files = (each for each in self._named.parent.iterdir() if tagged.fullmatch(each.name))
            older = [each for each in files if each != self.path and each.stat().st_mtime < began]
            if older:
                self.remarks.append(
                    f"left from before this crawl: {counted(len(older), 'file')} named like a "
                    f"worker's share, such as {min(older)}"
                )

    def own_inodes(self) -> list[int]:
        """Return the files that hold only this crawl's rows, or will once they are committed."""
        paths = [each.partial for each in self.files.waiting[:1]]
        paths += [self.path] * (self.is_own or not self.is_held)
        return [path.stat().st_ino for path in paths]

    def _free_tags(self, path: Path, earlier: Sequence[str]) -> Iterator[str]:
        """Yield the tags to try. A default name is used only if its file is empty or ours."""

        def named(tag: str) -> Path:
            return Path(with_tag(str(path), tag))

        if self._options.get(IS_DEFAULT):
            columns = self._options["fields"] or FIELDS
            names = list(columns.values() if isinstance(columns, Mapping) else columns)
            yield from (tag for tag in earlier if _has_only_rows(named(tag), names))
            numbered = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
            yield next(tag for tag in numbered if _has_only_rows(named(tag), names))
        else:
            yield from (*earlier, "")
        own = (f"-{os.getpid()}" + f"-{number}" * (number > 1) for number in itertools.count(1))
        yield from (tag for tag in own if not os.path.lexists(named(tag)))

    def open(self, uri: str, storage: FeedStorageProtocol, spider: Spider) -> IO[bytes]:
        path = local_path(uri)
        assert path
        self._written.append(path)
        if self._options.get("overwrite"):
            self.is_held = self.is_held or has_content(path)
            if self.is_held:
                return self.files.open(path)
        return storage.open(spider)

    async def commit(self, slots: Sequence[FeedSlot]) -> None:
        self.files.commit()
        remove_abandoned(partials_of(self._written))
        self._is_committed = True

    def release(self, keeps_rows: bool) -> None:
        if not keeps_rows:
            self.files.discard()
        if self.is_held and not (self._is_committed and self._written):
            self.remarks.append("left as it was")
        if waiting := self.files.waiting:
            first = waiting[0].partial
            is_near = first.parent == self.path.parent.resolve()
            shown = self.path.with_name(first.name) if is_near else first
            self.remarks.append(f"this run's rows are in {shown}{' onwards' * (len(waiting) > 1)}")
        with suppress(OSError):
            if self._is_new and not self._written and not has_content(self.path):
                self.path.unlink()
                self.remarks.append("not written")
        self._lock.close()


class Upload(Destination):
    """A remote storage, or a project's own. It is not opened unless the run succeeds."""

    def __init__(self, temporary: str | None, token: str, tag: str) -> None:
        super().__init__()
        self._token = token
        self.tag, self.is_held = tag, True
        self._temporary = temporary
        self._folder: tempfile.TemporaryDirectory[str] | None = None
        self._waiting: dict[str, tuple[Path, FeedStorageProtocol]] = {}
        self._is_committed = False

    def open(self, uri: str, storage: FeedStorageProtocol, spider: Spider) -> IO[bytes]:
        self._folder = self._folder or tempfile.TemporaryDirectory(dir=self._temporary)
        self._waiting[uri] = Path(self._folder.name, str(len(self._waiting))), storage
        # A file that is opened by its descriptor has no name for gzip to put into the feed.
        return os.fdopen(os.open(self._waiting[uri][0], NEW_FILE, 0o600), "wb")

    async def commit(self, slots: Sequence[FeedSlot]) -> None:
        from ftplib import error_perm

        for slot in slots:
            path, storage = self._waiting[slot.uri]
            if type(storage) is FTPFeedStorage and storage.overwrite:
                # Unlike an object store, an FTP server overwrites a file as the bytes come.
                final, storage.path = storage.path, partial_name(storage.path, self._token)
                with suppress(error_perm):  # the user may be allowed only the one name
                    await _upload(path, storage, slot.spider)
                    await asyncio.to_thread(_rename_on, storage, final)
                    continue
                storage.path = final
            await _upload(path, storage, slot.spider)
        self._is_committed = bool(slots)

    def release(self, keeps_rows: bool) -> None:
        if not self._is_committed:
            self.remarks.append("not uploaded" + "; the stored crawl has the rows" * keeps_rows)
        if self._folder:
            self._folder.cleanup()


async def _upload(path: Path, storage: FeedStorageProtocol, spider: Spider) -> None:
    with path.open("rb") as rows:
        shutil.copyfileobj(rows, file := storage.open(spider))
    await ensure_awaitable(storage.store(file))


def _rename_on(storage: FTPFeedStorage, final: str) -> None:
    """Rename an upload. If the server refuses, delete the upload and raise `error_perm`."""
    import ftplib
    import ssl

    server = ftplib.FTP_TLS(context=ssl.create_default_context()) if storage.tls else ftplib.FTP()
    with server:
        server.connect(storage.host, storage.port)
        server.login(storage.username, storage.password)
        try:
            server.rename(storage.path, final)
        except ftplib.error_perm:
            server.delete(storage.path)
            raise


def _has_only_rows(path: Path, columns: Sequence[str]) -> bool:
    """Return True if the file is missing or holds only our rows, of which a kill may cut one."""
    if not path.is_file():
        return not path.exists()
    keys = [f'"{name}": '.encode() for name in columns]
    start = b"{" + keys[0]
    with suppress(OSError), path.open("rb") as file:
        for line in file:
            is_torn = not line.endswith((b"\n", b"}"))
            is_row = is_torn or all(key in line for key in keys)
            if not (is_row and start.startswith(line[: len(start)])):
                return False
        return True
    return False
