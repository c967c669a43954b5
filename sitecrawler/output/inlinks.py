"""Counts the other pages that link to each page."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.records import Outcome
from sitecrawler.utils.url_keys import url_id

_LONGEST_CHAIN = 100


class Inlinks:
    """The number of other pages that link to a page, directly or by any URL that leads to it.

    The links of a duplicate or a variant count as its original's. So a page is not counted twice,
    and is not linked by its own print view.
    """

    def __init__(self, archive: Archive) -> None:
        self._leads_to: dict[str, str] = {}
        self._counts: Counter[str] = Counter()
        originals: dict[str, str] = {}
        for entry in archive.entries():
            if "target" in entry.facts:
                self._leads_to[entry.id] = entry.facts["target"]
            elif "original" in entry.facts and entry.outcome is not Outcome.PAGE:
                originals[entry.id] = entry.facts["original"]
                if entry.outcome is Outcome.DUPLICATE:
                    self._leads_to[entry.id] = entry.facts["original"]
            elif "verbatim" in entry.facts and archive.entry(url_id(entry.url)) is None:
                self._leads_to[url_id(entry.url)] = entry.id  # a list's own spelling
        copies = defaultdict[str, list[str]](list)
        for copy in originals:
            copies[_last_from(copy, originals)].append(copy)

        for entry_id, kept in archive.stored("links"):
            if entry_id not in originals and entry_id not in copies:
                self._count([entry_id], [kept.links])
        for original, others in copies.items():
            self._count([original, *others], map(archive.links, [original, *others]))

    def __getitem__(self, entry_id: str) -> int:
        return self._counts[entry_id]

    def page_at(self, entry_id: str) -> str:
        """Return the id of the record at which a link to this one ends."""
        return _last_from(entry_id, self._leads_to)

    def _count(self, own_ids: list[str], packed_links: Iterable[bytes]) -> None:
        links = (link for packed in packed_links if packed for link in unpack_links(packed)[1])
        targets = {self.page_at(link.id) for link in links if not link.is_guess}
        self._counts.update(targets.difference(own_ids))


def _last_from(first: str, following: dict[str, str]) -> str:
    for _ in range(_LONGEST_CHAIN):  # which ends a loop
        if first not in following:
            break
        first = following[first]
    return first
