"""What a render returns or raises. These types can be imported without Playwright."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from sitecrawler.features.render.resources import Resource
from sitecrawler.net.retry import Failure


class RenderError(Exception):
    """A failed render. `is_stuck` means that the page used up all its time or memory."""

    def __init__(self, message: str, is_stuck: bool = False) -> None:
        super().__init__(message)
        self.is_stuck = is_stuck


class FailedRequest(NamedTuple):
    """A request for a script or data that the page did not get."""

    resource: Resource
    failure: Failure
    is_not_found: bool = False  # which is how many lists say that they have ended


class Navigation(NamedTuple):
    """A script's attempt to send the reader to another URL."""

    url: str
    is_late: bool  # it came after a long timer, or during scrolling
    cookies: Sequence[str]  # name=value of each cookie that scripts had set by then


class Unused(NamedTuple):
    """A control that was not pressed, or not to its end."""

    label: str
    hides_more: bool  # it plainly hides more of a list
    why: str  # with the remedy


@dataclass
class Pressed:
    """What pressing a page's controls has given."""

    has_rows: bool = False  # that the page did not even have hidden
    has_paged: bool = False  # a press has asked for another page of a list, even if that was empty
    is_spoilt: bool = False  # a dropped press changed a list before other controls had their turns
    links: dict[str, str] = field(default_factory=dict)  # the text of each, by URL
    unused: list[Unused] = field(default_factory=list)


class Snapshot(NamedTuple):
    """A page's HTML once its scripts have run, and what happened on the way."""

    html: str | None  # None if it is too large
    url: str  # in the address bar, before any scrolling
    links: dict[str, str]  # the text of each link that was seen while scrolling or pressing, by URL
    navigation: Navigation | None
    is_settled: bool
    still_grows: bool  # when the limit on scrolling was reached
    failed_requests: list[FailedRequest]
    http_errors: list[FailedRequest]
    pending: list[Resource]  # the requests that had no response by the end
    pressed: Pressed
    data: list[Resource]  # the requests to the crawl's sites whose responses a script has read
