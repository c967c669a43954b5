"""A host's known-good pages, which are probed to tell a soft outage from a few bad URLs."""

from collections.abc import Sequence
from typing import Any

from sitecrawler.page.summary import ResponseSummary
from sitecrawler.utils.urls import parse_url

_SECTIONS = 4
_IN_A_SECTION = 3
# A section may be down alone, so its own pages are probed first, for a few seconds.
_PROBES_IN_THE_SECTION = 3
# A cache may go on serving the start page, so it is not probed if there are this many others.
_ENOUGH_INNER = 3


class KnownGoodPages:
    """A host's first good page, and the latest good pages of its latest few sections."""

    def __init__(self) -> None:
        self._start_page: ResponseSummary | None = None
        self._sections: dict[str, list[ResponseSummary]] = {}  # the latest last
        self._are_from_earlier_run = False

    def __bool__(self) -> bool:
        return self._start_page is not None

    def add(self, page: ResponseSummary) -> None:
        page = page.served or page
        if self._start_page is None or page.url == self._start_page.url:
            self._start_page = page
            return
        name = parse_url(page.url).section
        others = [each for each in self._sections.pop(name, ()) if each.url != page.url]
        self._sections[name] = [*others, page][-_IN_A_SECTION:]
        if len(self._sections) > _SECTIONS:
            del self._sections[next(iter(self._sections))]

    def forget(self, page: ResponseSummary) -> None:
        """Forget the section of a page that has gone while the host is up."""
        self._sections.pop(parse_url(page.url).section, None)

    def to_probe(self, suspects: Sequence[ResponseSummary], failed_probes: int) -> ResponseSummary:
        """Return the page to probe next: one in the suspects' sections, then the others in turn."""
        assert self._start_page
        inner = [
            page
            for section in reversed(self._sections.values())
            for page in reversed(section)
            if not any(map(page.is_like, suspects[-2:]))
        ]
        sections = {parse_url(each.url).section for each in suspects}
        near = [page for page in inner if parse_url(page.url).section in sections]
        if near and failed_probes < _PROBES_IN_THE_SECTION:
            return near[failed_probes % len(near)]
        # After a resume, the pages of the last run may all be gone for good.
        includes_start_page = (
            len(inner) < _ENOUGH_INNER or self._are_from_earlier_run or not suspects
        )
        by_section = {parse_url(page.url).section: page for page in inner if page not in near}
        rotation = [*by_section.values(), *[self._start_page] * includes_start_page, *near[:1]]
        return rotation[(failed_probes - _PROBES_IN_THE_SECTION * bool(near)) % len(rotation)]

    def dump(self) -> list[Any]:
        pages = [self._start_page, *(page for each in self._sections.values() for page in each)]
        return [page.dump() for page in pages if page]

    def restore(self, pages: Sequence[ResponseSummary], are_from_earlier_run: bool) -> None:
        self._are_from_earlier_run = are_from_earlier_run
        for page in pages:
            self.add(page)


def is_unchanged(
    before: ResponseSummary, now: ResponseSummary, suspects: Sequence[ResponseSummary]
) -> bool:
    """Return whether a known-good page is still the page that it was, allowing for an edit."""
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
