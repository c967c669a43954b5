"""A host's pages that are known to be good, and what it means when one answers otherwise."""

from collections.abc import Sequence
from typing import Any

from sitecrawler.page.summary import ResponseSummary
from sitecrawler.utils.urls import parse_url

_SECTIONS = 4
_IN_A_SECTION = 3
# A section may be down alone, so its own pages are asked first, for a few seconds.
_ROUNDS_IN_THE_SECTION = 3
# A cache may go on serving the front page, so it cannot outvote so many others.
_ENOUGH_INNER = 3


class KnownGoodPages:
    def __init__(self) -> None:
        self._front: ResponseSummary | None = None
        self._sections: dict[str, list[ResponseSummary]] = {}  # the latest last
        self._are_old = False

    def __bool__(self) -> bool:
        return self._front is not None

    def add(self, page: ResponseSummary) -> None:
        page = page.served or page
        if self._front is None or page.url == self._front.url:
            self._front = page
            return
        name = parse_url(page.url).section
        others = [each for each in self._sections.pop(name, ()) if each.url != page.url]
        self._sections[name] = [*others, page][-_IN_A_SECTION:]
        if len(self._sections) > _SECTIONS:
            del self._sections[next(iter(self._sections))]

    def forget(self, page: ResponseSummary) -> None:
        """It has gone, while the host is up."""
        self._sections.pop(parse_url(page.url).section, None)

    def to_ask(self, suspects: Sequence[ResponseSummary], failed_probes: int) -> ResponseSummary:
        assert self._front
        inner = [
            page
            for section in reversed(self._sections.values())
            for page in reversed(section)
            if not any(map(page.is_like, suspects[-2:]))
        ]
        sections = {parse_url(each.url).section for each in suspects}
        near = [page for page in inner if parse_url(page.url).section in sections]
        if near and failed_probes < _ROUNDS_IN_THE_SECTION:
            return near[failed_probes % len(near)]
        # After a resume, the pages of the last run may all be gone for good.
        front_counts = len(inner) < _ENOUGH_INNER or self._are_old or not suspects
        by_section = {parse_url(page.url).section: page for page in inner if page not in near}
        turns = [*by_section.values(), *[self._front] * front_counts, *near[:1]]
        return turns[(failed_probes - _ROUNDS_IN_THE_SECTION * bool(near)) % len(turns)]

    def dump(self) -> list[Any]:
        pages = [self._front, *(page for each in self._sections.values() for page in each)]
        return [page.dump() for page in pages if page]

    def restore(self, dumped: list[Any], are_old: bool) -> None:
        self._are_old = are_old
        for page in dumped:
            self.add(ResponseSummary.load(page))


def is_unchanged(
    before: ResponseSummary, now: ResponseSummary, suspects: Sequence[ResponseSummary]
) -> bool:
    """Whether a landmark is still the page that it was, allowing for an edit."""
    if not now.is_page:
        return False
    if now.is_same(before):
        return True
    if any(map(now.is_same, suspects)):
        return False
    if now.is_like(before):
        return True
    if now.notice or any(map(now.is_like, suspects)):
        return False
    return now.kind == before.kind or bool(now.links)
