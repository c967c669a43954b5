"""Decides which requests a page may make once one of its controls has been pressed.

A button is not meant for crawlers, so its GET may act as well as its POST. A request therefore
needs evidence that it reads. The best is that it only turns the page of a request that the page
made while it loaded. A session makes more evidence necessary, and so does a control with no hint.
"""

import json
import re
from collections.abc import Collection, Iterator
from enum import Enum, auto
from typing import NamedTuple
from urllib.parse import parse_qsl

from sitecrawler.core.gate import Gate
from sitecrawler.features.render.resources import Resource
from sitecrawler.page.actions import acts
from sitecrawler.page.risks.link_address import address_of, is_a_pager
from sitecrawler.page.risks.link_words import may_act, words_in
from sitecrawler.page.risks.screen import Risk
from sitecrawler.page.risks.unlabelled import LEAST_DATA, is_safe_to_repeat, risk_of_target
from sitecrawler.utils.urls import parse_url

_LONGEST_COMMAND = 2  # in words
_SKIPS = re.compile(r"skip|from|first|pg")
_NUMBERED_PAGE = re.compile(r"([a-z]+)[/_-]?(\d+)")


class Control(NamedTuple):
    """An element that a script handles, as `controls.js` describes it."""

    kind: str  # the same for this control on other pages
    label: str
    is_number: bool  # it is one of a pager's numbers
    is_hinted: bool  # its words or its name say "more" or "next"
    rows: int  # of the list beside it
    obstacle: str  # "form" if it submits one by POST, or "row" if each row of a list has one

    @property
    def is_a_guess(self) -> bool:
        return not (self.is_hinted or self.is_number)


class Danger(Enum):
    """Why a request was not sent."""

    WRITES = auto()
    UNKNOWN = auto()  # it is a GET, and nothing shows that it only reads
    LINKED = auto()  # it is for a page that the crawl gets by a link


class Refusal(NamedTuple):
    """A request that was not sent."""

    resource: Resource
    danger: Danger
    is_background: bool  # it seems to be a counter's, and not what the control is for


class PressGuard:
    """Learns from a page's requests until the first press, and screens them from then on."""

    def __init__(self, gate: Gate, is_signed_in: bool, links: Collection[str]) -> None:
        self._gate = gate
        self._is_signed_in = is_signed_in
        self._links = links
        self._earlier: set[object] = set()  # the keys and endpoints of requests before any press
        self.loaded: list[tuple[Resource, int]] = []  # those that got data, and its size
        self.control: Control | None = None
        self.has_paid = False  # the control has brought rows
        self.has_paged = False  # it has asked for a page, even if that was empty
        self.refusals: list[Refusal] = []

    def refuses(self, resource: Resource) -> bool:
        if not self.control:
            self._earlier |= {resource.poll_key, resource.endpoint}
        elif danger := self._danger_of(resource, self.control):
            is_background = self._is_background(resource, self.control)
            self.refusals.append(Refusal(resource, danger, is_background))
            return True
        elif resource.may_bring_content and not resource.is_code:
            self.has_paged |= asks_for_a_page(resource)
        return False

    def may_follow(self, url: str, is_shown: bool) -> bool:
        """Return True if a link that a press has shown, or a URL that it has opened, is safe."""
        if self._gate.allows_action(url) or url not in self._gate.scope:
            return True
        if risk_of_target(url) or _has_a_verb(url):
            return False
        address = address_of(url)
        if address.is_a_view() or address.is_an_entry(()) or address.is_file:
            return True
        is_a_link = is_shown or not (self.control and self.control.is_a_guess)
        is_plain = not (address.ids or address.choices)
        return (is_a_link and is_plain) if self._is_signed_in else (is_a_link or is_plain)

    def _is_background(self, resource: Resource, control: Control) -> bool:
        if resource.writes:
            return False
        if resource.url not in self._gate.scope or resource.poll_key in self._earlier:
            return True
        is_known = resource.endpoint in self._earlier and not asks_for_a_page(resource)
        return is_known and not control.is_a_guess

    def _danger_of(self, resource: Resource, control: Control) -> Danger | None:
        url = resource.url
        if resource.writes:
            return Danger.WRITES
        is_file = resource.is_code and parse_url(url).extension in (".js", ".mjs", ".css")
        if is_file or self._gate.allows_action(url):
            return None
        is_never_sent = resource.method == "GET" and not resource.may_bring_content
        if is_never_sent or resource.method == "OPTIONS":
            return None
        if not resource.may_bring_content or acts(url) or address_of(url).names_an_act():
            return Danger.WRITES
        if any(_turns_the_page(resource, *each) for each in self.loaded):
            return None
        if resource.method == "POST":
            return None if resource.only_reads else Danger.WRITES
        if url in self._links and not self._gate.refusal(url):
            return Danger.LINKED
        return None if self._seems_to_read(resource, control) else Danger.UNKNOWN

    def _seems_to_read(self, resource: Resource, control: Control) -> bool:
        address, risk = address_of(resource.url), risk_of_target(resource.url)
        is_paging = asks_for_a_page(resource)
        if self.has_paid:
            return is_paging or risk is not Risk.NEVER
        names_an_item = any(name == "id" for name, _ in address.choices)
        if _has_a_verb(resource.url) or (names_an_item and not control.is_hinted):
            return False
        if self._is_signed_in and resource.url in self._gate.scope:
            if control.is_a_guess:
                return is_paging and not (risk or address.choices)
            return risk is not Risk.NEVER and (is_paging or address.is_a_view())
        if is_paging or risk is Risk.NEVER:
            return is_paging
        if control.is_a_guess and control.rows < 2:  # one row hardly shows that there is a list
            return address.is_a_view() and not address.choices
        # A list's first press asks for its second part, or for what follows its rows.
        onwards = {"2", str(control.rows), str(control.rows + 1)}
        return control.is_hinted or (
            onwards >= address.ids.intersection(address.segments)
            and all(x in {*onwards, "1"} and not name.endswith("id") for name, x in address.choices)
        )


def asks_for_a_page(resource: Resource) -> bool:
    """Return True if a request names a position in a list."""
    in_path = _NUMBERED_PAGE.findall(parse_url(resource.url).path.lower())
    named = [*_fields_of(resource).items(), *(each for each in in_path if len(each[0]) > 1)]
    return any(
        _is_a_position(name) and re.search(r"^[\w=+-]*\d|^\w{12}", value) for name, value in named
    )


def _has_a_verb(url: str) -> bool:
    """Return True if a part of an address is a word such as "like", which may be a noun too."""
    address = address_of(url)
    parts = [*address.segments[-2:], *address.verbs]
    return any(may_act(words) for words in map(words_in, parts) if len(words) <= _LONGEST_COMMAND)


def _is_a_position(name: str) -> bool:
    return (is_a_pager(name) and name != "v") or bool(_SKIPS.fullmatch(name))


def _turns_the_page(resource: Resource, earlier: Resource, size: int) -> bool:
    """Return True if a request repeats an earlier one for data, or asks for another page of it."""
    if resource.poll_key == earlier.poll_key and resource.method == "GET":
        return is_safe_to_repeat(resource.url, size)
    if resource.poll_key[1].partition("?")[0] != earlier.poll_key[1].partition("?")[0]:
        return False
    new, old = _fields_of(resource), _fields_of(earlier)
    changed = {name for name in new.keys() | old.keys() if new.get(name) != old.get(name)}
    # DataTables also numbers its requests.
    counters = {
        name
        for name in changed
        if new.get(name, "").isdigit() and old.get(name) == "1" and not name.endswith("id")
    }
    positions = set(filter(_is_a_position, changed))
    is_paging = (
        bool(positions) and len(changed - positions) <= 1 and changed <= positions | counters
    )
    return is_paging and resource.method == earlier.method and size >= LEAST_DATA


def _fields_of(resource: Resource) -> dict[str, str]:
    """Return the values in a request's query and body, without those that only defeat caches."""
    text = resource.body.decode(errors="replace")
    try:
        sent = list(_flattened("", json.loads(text)))
    except (ValueError, RecursionError):
        sent = parse_qsl(text, keep_blank_values=True)
    query = parse_qsl(resource.poll_key[1].partition("?")[2], keep_blank_values=True)
    return {name.lower(): value for name, value in (*query, *sent)}


def _flattened(name: str, value: object) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _flattened(f"{name}.{key}".lstrip("."), inner)
    else:
        yield name, str(value)
