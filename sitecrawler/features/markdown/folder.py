"""Finds, writes and removes pages' files. With no index, the folder may be copied or synced."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from sitecrawler.features.markdown.front_matter import Head, head_of
from sitecrawler.features.markdown.paths import SUFFIX, case_folded, paths_for
from sitecrawler.utils.replacing import PARTIAL, Replacement, remove_abandoned
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.url_keys import url_key

_NUMBERED_PARTIAL = re.compile(r"\.sitecrawler-\d+\.part")
_PATHS_SEARCHED = 5


class File(NamedTuple):
    """A file that we wrote, though its user may have edited it since."""

    name: str
    head: Head


class Folder:
    """The folder of Markdown files, which other workers and the user may also write to."""

    def __init__(self, root: Path, home: str) -> None:
        self._root = root
        self._home = home
        self._names = Scratch()  # each path's spelling on disk, by its case-folded form
        self._verified = Scratch()  # by name, the checksums of unedited files that state none
        self._promised = Scratch()  # by URL, the names that other files link to

    def open(self, is_alone: bool) -> None:
        """List the folder, and remove partial files if no other worker may be writing them."""
        self._root.mkdir(parents=True, exist_ok=True)
        for name in self._walk():
            if PARTIAL.fullmatch(name) or _NUMBERED_PARTIAL.fullmatch(name):
                remove_abandoned([self._root / name] * is_alone)
            else:
                self._names[case_folded(name)] = name

    def close(self) -> None:
        self._names.close()
        self._verified.close()
        self._promised.close()

    def files_of(self, url: str) -> list[File]:
        """Return a page's files. It has several if one was edited before the page changed."""
        found = []
        for name in islice(paths_for(url, self._home), _PATHS_SEARCHED):
            if not os.path.lexists(os.path.join(self._root, name)):
                continue
            name = self._as_spelt(name)
            head = head_of(self._root / name) if self._is_inside(name) else None
            if head and url_key(head.url) == url_key(url):
                found.append(File(name, head))
        return found

    def files(self) -> Iterator[File]:
        """Yield the files that we wrote. A copy under another name belongs to the user."""
        for name in self._walk():
            head = head_of(self._root / name) if name.endswith(SUFFIX) else None
            if head and head.url.count("/") > 2:
                names = islice(paths_for(head.url, self._home), _PATHS_SEARCHED)
                if name in map(self._as_spelt, names):
                    yield File(name, head)

    def mark_unedited(self, file: File) -> None:
        """Record that a file with no stated checksum is known to be as we wrote it."""
        self._verified[file.name] = file.head.actual_checksum

    def is_unedited(self, file: File) -> bool:
        return file.head.is_unedited or self._verified.get(file.name) == file.head.actual_checksum

    def name_for(self, url: str) -> str:
        """Return the name that `write` will give a page's file, and keep it for that."""
        if url not in self._promised:
            files = self.files_of(url)
            own = next(filter(self.is_unedited, files), None)
            name = own.name if own else next(filter(self._is_free, paths_for(url, self._home)))
            self._promised[url] = self._names[case_folded(name)] = name
        return str(self._promised[url])

    def write(self, url: str, text: str) -> None:
        """Replace the page's unedited file, or else write under a free name."""
        promised = [self._promised[url]] if url in self._promised else []
        free = chain(promised, filter(self._is_free, paths_for(url, self._home)))
        while True:
            own = next(filter(self.is_unedited, self.files_of(url)), None)
            name = own.name if own else next(free)
            replacement = Replacement(self._root / name)
            try:
                if own or not os.path.lexists(self._root / name):
                    with replacement.open() as file:
                        file.write(text.encode(errors="replace"))
                    (replacement.commit if own else replacement.commit_as_new)()
                    self._names[case_folded(name)] = name
                    return
            except FileExistsError:
                pass  # another worker has just taken the name, perhaps for this page
            finally:
                replacement.discard()

    def remove(self, name: str) -> None:
        if self._names.get(case_folded(name)) == name:
            del self._names[case_folded(name)]
        with suppress(FileNotFoundError):  # another worker was first
            (self._root / name).unlink()
            with suppress(OSError):  # the first folder that has something else in it
                for folder in Path(name).parents[:-1]:
                    (self._root / folder).rmdir()

    def _as_spelt(self, name: str) -> str:
        """Return a name as it is spelt on disk, which differs only on a case-insensitive disk."""
        spelt: str = self._names.get(case_folded(name), name)  # lacks other workers' files
        with suppress(OSError):
            if spelt != name and (self._root / spelt).samefile(self._root / name):
                return spelt
        return name

    def _is_free(self, name: str) -> bool:
        return case_folded(name) not in self._names and self._is_inside(name)

    def _walk(self) -> Iterator[str]:
        for place, folders, files in os.walk(self._root):
            folders[:] = [each for each in folders if not each.startswith(".")]
            within = Path(place).relative_to(self._root)
            yield from ((within / each).as_posix() for each in (*folders, *files))

    def _is_inside(self, name: str) -> bool:
        """Return whether a path stays in the folder. A symbolic link could lead anywhere."""
        folders = (self._root / each for each in Path(name).parents[:-1])
        return not any(each.is_symlink() or each.is_file() for each in folders)
