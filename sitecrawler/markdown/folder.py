"""Which file is whose. There is no list of them, so a folder may be copied, synced or committed."""

import os
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

from sitecrawler.markdown.front_matter import Head, head_of
from sitecrawler.markdown.paths import SUFFIX, folded, paths_for
from sitecrawler.policy.urls import url_key
from sitecrawler.utils.scratch import Scratch

_UNFINISHED = re.compile(r"\.sitecrawler-\d+\.part")
_PATHS_SEARCHED = 5


class Folder:
    def __init__(self, root: Path, home: str) -> None:
        self._root = root
        self._home = home
        self._names = Scratch()  # each path as it is spelt, by its folded form

    def open(self, is_alone: bool) -> None:
        """`is_alone` unless another worker may be writing here."""
        self._root.mkdir(parents=True, exist_ok=True)
        for name in self._walk():
            if is_alone and _UNFINISHED.fullmatch(name):
                (self._root / name).unlink()
            else:
                self._names[folded(name)] = name

    def close(self) -> None:
        self._names.close()

    def find(self, url: str) -> tuple[str, Head] | None:
        for name in islice(paths_for(url, self._home), _PATHS_SEARCHED):
            name = self._as_spelt(name)
            head = head_of(self._root / name) if self._is_inside(name) else None
            if head and url_key(head.url) == url_key(url):
                return name, head
        return None

    def write(self, url: str, text: str) -> None:
        """A reader or a kill never meets half a file."""
        unfinished = self._root / f".sitecrawler-{os.getpid()}.part"
        try:
            unfinished.write_bytes(text.encode(errors="replace"))
            if found := self.find(url):
                unfinished.replace(self._root / found[0])
                return
            for name in paths_for(url, self._home):
                if self._is_free(name) and _take(unfinished, self._root / name):
                    self._names[folded(name)] = name
                    return
        finally:
            unfinished.unlink(missing_ok=True)

    def files(self) -> Iterator[tuple[str, Head]]:
        """The files that we wrote. A copy that someone has made of one is theirs."""
        for name in self._walk():
            head = head_of(self._root / name) if name.endswith(SUFFIX) else None
            if head and head.url.count("/") > 2 and self.find(head.url) == (name, head):
                yield name, head

    def has(self, name: str, text: str) -> bool:
        return (self._root / name).read_bytes() == text.encode(errors="replace")

    def settle(self, name: str, url: str) -> None:
        """Gives a file its plain name, if that has become free."""
        plain = next(paths_for(url, self._home))
        if self._is_free(plain) and _take(self._root / name, self._root / plain):
            self._names[folded(plain)] = plain
            self.remove(name)

    def remove(self, name: str) -> None:
        (self._root / name).unlink(missing_ok=True)
        if self._names.get(folded(name)) == name:
            del self._names[folded(name)]
        with suppress(OSError):  # the first folder that has something else in it
            for folder in Path(name).parents[:-1]:
                (self._root / folder).rmdir()

    def _as_spelt(self, name: str) -> str:
        """Only on a case-blind disk is another spelling the same file."""
        spelt: str = self._names.get(folded(name), name)  # another worker's is not among them
        with suppress(OSError):
            if spelt != name and (self._root / spelt).samefile(self._root / name):
                return spelt
        return name

    def _is_free(self, name: str) -> bool:
        return folded(name) not in self._names and self._is_inside(name)

    def _walk(self) -> Iterator[str]:
        for place, folders, files in os.walk(self._root):
            folders[:] = [each for each in folders if not each.startswith(".")]
            within = Path(place).relative_to(self._root)
            yield from ((within / each).as_posix() for each in (*folders, *files))

    def _is_inside(self, name: str) -> bool:
        """A link among its folders could lead anywhere."""
        folders = (self._root / each for each in Path(name).parents[:-1])
        return not any(each.is_symlink() or each.is_file() for each in folders)


def _take(unfinished: Path, path: Path) -> bool:
    """False if something has that name, as another worker's file may by now."""
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        os.link(unfinished, path)
    except FileExistsError:
        return False
    except OSError:  # a disk with no hard links
        if os.path.lexists(path):
            return False
        unfinished.replace(path)
    return True
