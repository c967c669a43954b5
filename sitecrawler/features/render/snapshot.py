"""What a render returns or raises. These types can be imported without Playwright."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.features.render.resources import Resource
from sitecrawler.net.retry import Failure


class RenderError(Exception):
    """`is_stuck` if the page has used up all its time or memory, and would again."""

    def __init__(self, message: str, is_stuck: bool = False) -> None:
        super().__init__(message)
        self.is_stuck = is_stuck


class FailedRequest(NamedTuple):
    """A script or data that the page did not get."""

    resource: Resource
    failure: Failure


class Navigation(NamedTuple):
    """Where a script tried to send the reader."""

    url: str
    is_late: bool
    cookies: Sequence[str]  # name=value, of those that scripts had set by then


class Snapshot(NamedTuple):
    html: str | None  # None if it is too large
    url: str  # in the address bar, before any scrolling
    links: dict[str, str]  # that were seen while scrolling
    navigation: Navigation | None
    is_settled: bool
    still_grows: bool  # at the limit of scrolling
    failed_requests: list[FailedRequest]
    http_errors: list[FailedRequest]
    pending: list[Resource]  # the requests still unanswered at the end
