"""A worker's share of a shared crawl: the rows that its feeds have been given, in any run.

A record names the run that stored it, and each run notes which feeds it writes. A later run with
the same feeds takes over, and writes those rows again.
"""

import asyncio
import json
import os
import socket
import time
from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, Literal, TypedDict

from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.records import PENDING
from sitecrawler.ledger.redis.clients import REDIS_ERRORS
from sitecrawler.ledger.redis.ledger import LEFT, RedisLedger
from sitecrawler.output.tables import stored_items
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.replacing import has_content, partials_of
from sitecrawler.utils.scratch import Scratch

_NOTE = "share "
_NO_RUN = ""  # stands for the rows of an earlier release, and of workers that have no feed

# A share is "held" if the run did not succeed and its rows are not under the feeds' own names.
# It is "outdated" if a correction has since changed which rows the crawl has.
State = Literal["open", "held", "unfinished", "whole", "outdated"]


class _Note(TypedDict):
    """What one run has noted about its feeds."""

    runs: list[str]  # the run that wrote the note comes last
    hosts: list[str]
    process: int
    tags: dict[str, str]  # by the feed's key
    state: State


class Share:
    """The runs whose rows this worker's feeds hold. A feed is known by a hash of its name."""

    def __init__(self, ledger: RedisLedger, notes: Notes) -> None:
        self._ledger = ledger
        self._began: float = notes["began"]
        self._host = socket.gethostname()
        self._latest = _latest(notes)
        self._taken: dict[str, _Note] = {}
        self._tags: dict[str, str] = {}

    @property
    def runs(self) -> list[str]:
        earlier = {run for note in self._taken.values() for run in note["runs"]}
        return [*sorted(earlier if self._latest else [_NO_RUN]), self._ledger.run]

    @property
    def was_whole(self) -> bool:
        """Whether the last run had the same feeds, and closed them after a success."""
        last = [(note["state"], note["tags"]) for note in self._taken.values()]
        return last == [("whole", self._tags)]

    @property
    def was_outdated(self) -> bool:
        return any(note["state"] == "outdated" for note in self._taken.values())

    def tags_of(self, key: str) -> list[str]:
        """Return the tags that runs have added to a feed's name, with unfinished files first."""
        notes = [note for note in self._latest.values() if key in note["tags"]]
        notes.sort(key=lambda note: (note["state"] == "whole", note["tags"][key]))
        return [note["tags"][key] for note in notes]

    def take_file(self, key: str, tag: str, path: Path) -> None:
        """Take over the rows of the runs that wrote this file.

        This worker holds the file's lock, so those runs have ended.
        """
        self._tags[key] = tag
        writers = {run: note for run, note in self._latest.items() if note["tags"].get(key) == tag}
        here = {run: note for run, note in writers.items() if self._host in note["hosts"]}
        # A container has another host name each time. A file that the crawl has written is proof.
        files = filter(has_content, (path, *partials_of([path])))
        is_written = any(each.stat().st_mtime >= self._began for each in files)
        self._taken |= here or (writers if is_written else {})

    def take_stream(self, key: str) -> None:
        """Take over from one ended worker of this host, for a feed that has no lock."""
        self._tags[key] = ""
        for run, note in self._latest.items():
            is_ours = key in note["tags"] and self._host in note["hosts"]
            if is_ours and not self._taken and not _is_running(note["process"]):
                self._taken[run] = note

    async def tag_for_upload(self, key: str) -> str:
        """Return the tag for an upload's name. Only one worker may upload with no tag."""
        earlier = [note["tags"][key] for note in self._taken.values() if key in note["tags"]]
        is_first = await self._ledger.claim(key, self._ledger.run) == self._ledger.run
        self._tags[key] = earlier[0] if earlier else f"-{self._ledger.run}" * (not is_first)
        return self._tags[key]

    async def open(self) -> None:
        await self._ledger.note(_NOTE + self._ledger.run, self._note("open"))
        self._ledger.has_feed = True

    def items(self, archive: Archive, keeps_variants: bool) -> Iterator[Any]:
        """Yield the items of the earlier runs that this one has taken over."""
        if not (runs := set(self.runs[:-1])):
            return
        with closing(Scratch()) as ids:
            for entry in archive.entries():
                if entry.outcome not in PENDING and entry.facts.get("run", _NO_RUN) in runs:
                    ids[entry.id] = True
            for entry_id, _, items, _ in stored_items(archive, keeps_variants) if ids else ():
                if entry_id in ids:
                    yield from items

    def close(self, state: State) -> None:
        """Note the share's final state, after the ledger has closed.

        If the note is lost, the next run writes the feeds again.
        """
        server, notes = self._ledger.server, self._ledger.keys.common["notes"]
        name = _NOTE + self._ledger.run
        with suppress(CrawlError, *REDIS_ERRORS), closing(server):
            if server.hexists(notes, name):
                server.hset(notes, name, json.dumps(self._note(state)))

    async def others_left_open(self, archive: Archive, patience: float) -> list[str]:
        """Return the hosts of the workers that were stopped before their feeds were whole.

        A worker that was killed a moment ago looks alive, so this waits for the others to leave.
        """
        deadline = time.monotonic() + patience
        while True:
            live = {name.rpartition(":")[2] for name in archive.workers()}
            notes, hosts, is_in_doubt = archive.notes(), [], False
            for run, note in _latest(notes).items():
                is_open, host = (
                    note["state"] == "open" and LEFT + run not in notes,
                    note["hosts"][-1],
                )
                is_dead = run not in live or (
                    host == self._host and not _is_running(note["process"])
                )
                hosts += [host] * (note["state"] == "held" or (is_open and is_dead))
                is_in_doubt |= is_open and not is_dead
            if not is_in_doubt or time.monotonic() >= deadline:
                return hosts
            await asyncio.sleep(0.1)

    def _note(self, state: State) -> _Note:
        hosts = {host for note in self._taken.values() for host in note["hosts"]} - {self._host}
        return {
            "runs": self.runs,
            "hosts": [*sorted(hosts), self._host],
            "process": os.getpid(),
            "tags": self._tags,
            "state": state,
        }


def outdated_shares(notes: Notes) -> Notes:
    """Return the notes that make each worker write its feeds again in its next run."""
    return {_NOTE + run: {**note, "state": "outdated"} for run, note in _latest(notes).items()}


def _latest(notes: Mapping[str, Any]) -> dict[str, _Note]:
    """Return the notes of the runs that no other run has taken over."""
    found = {note["runs"][-1]: note for name, note in notes.items() if name.startswith(_NOTE)}
    earlier = {run for note in found.values() for run in note["runs"][:-1]}
    return {run: note for run, note in found.items() if run not in earlier}


def _is_running(process: int) -> bool:
    if os.name == "nt" or process == os.getpid():  # on Windows, the signal would end it
        return process != os.getpid()
    try:
        os.kill(process, 0)
    except OSError as error:
        return isinstance(error, PermissionError)
    return True
