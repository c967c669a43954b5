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
from sitecrawler.features.actions.link_address import address_of, is_a_pager
from sitecrawler.features.actions.link_words import may_act, words_in
from sitecrawler.features.actions.screen import Risk
from sitecrawler.features.actions.unlabelled import LEAST_DATA, risk_of_target
from sitecrawler.features.render.resources import Resource
from sitecrawler.page.actions import acts
from sitecrawler.utils.urls import is_http, parse_url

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
    posts: bool  # it submits a form by POST


class Danger(Enum):
    """Why a request was not sent."""

    WRITES = auto()
    UNKNOWN = auto()  # it is a GET, and nothing shows that it only reads
    LINKED = auto()  # it is for a page that the crawl gets by a link


class Refusal(NamedTuple):
    """A request that was not sent."""

    resource: Resource
    danger: Danger
    is_background: bool  # it goes to another site, or to where the page sent one before any press


class PressGuard:
    """Learns from a page's requests until the first press, and screens them from then on."""

    def __init__(self, gate: Gate, is_signed_in: bool, links: Collection[str]) -> None:
        self._gate = gate
        self._is_signed_in = is_signed_in
        self._links = links
        self._endpoints: set[str] = set()  # of all requests before the first press
        self.loaded: list[tuple[Resource, int]] = []  # those that got data, and its size
        self.control: Control | None = None
        self.has_paid = False  # the control has brought rows
        self.refusals: list[Refusal] = []

    def refuses(self, resource: Resource) -> bool:
        if not self.control:
            self._endpoints.add(resource.endpoint)
        elif danger := self._danger_of(resource, self.control):
            is_background = resource.url not in self._gate.scope or (
                resource.endpoint in self._endpoints and not asks_for_a_page(resource)
            )
            self.refusals.append(Refusal(resource, danger, is_background))
            return True
        return False

    def may_follow(self, url: str) -> bool:
        """Return True if a URL that a press has led to is as safe as any link of the page."""
        if not is_http(url) or self._gate.allows_action(url):
            return is_http(url)
        address = address_of(url)
        if risk_of_target(url) or _has_a_verb(url):
            return False
        is_plain = not (address.ids or address.choices) or address.is_an_entry(())
        is_a_page = is_plain or address.is_a_view() or asks_for_a_page(Resource("", "GET", url, {}))
        return is_a_page or not self._is_signed_in

    def _danger_of(self, resource: Resource, control: Control) -> Danger | None:
        url = resource.url
        if resource.writes:
            return Danger.WRITES
        is_file = resource.is_code and parse_url(url).extension in (".js", ".mjs", ".css")
        if is_file or self._gate.allows_action(url):
            return None
        if resource.method == "GET" and not resource.may_bring_content:
            return None  # a picture or a font, which is never sent
        if not resource.may_bring_content or acts(url) or address_of(url).names_an_act():
            return Danger.WRITES
        if any(_turns_the_page(resource, *each) for each in self.loaded):
            return None
        if resource.method == "POST":
            return None if resource.only_reads else Danger.WRITES
        if url in self._links:
            return Danger.LINKED
        return None if self._seems_to_read(resource, control) else Danger.UNKNOWN

    def _seems_to_read(self, resource: Resource, control: Control) -> bool:
        address, risk = address_of(resource.url), risk_of_target(resource.url)
        is_paging, is_trusted = asks_for_a_page(resource), control.is_hinted or control.is_number
        if self.has_paid:
            return is_paging or risk is not Risk.NEVER
        if _has_a_verb(resource.url):
            return False
        if self._is_signed_in and resource.url in self._gate.scope:
            if is_trusted:
                return risk is not Risk.NEVER and (is_paging or address.is_a_view())
            return is_paging and not (risk or address.choices)
        if is_paging or risk is Risk.NEVER:
            return is_paging
        # A list's first press asks for its second part, or for what follows its rows.
        onwards = {str(number) for number in (0, 1, 2, control.rows, control.rows + 1)}
        values = [value for _, value in address.choices]
        names_an_item = any(name.endswith("id") for name, _ in address.choices)
        return control.is_hinted or (not names_an_item and onwards >= {*address.ids, *values})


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
    return is_a_pager(name) or bool(_SKIPS.fullmatch(name))


def _turns_the_page(resource: Resource, earlier: Resource, size: int) -> bool:
    """Return True if a request repeats an earlier one for data, or asks for another page of it."""
    if resource.poll_key == earlier.poll_key and resource.method == "GET":
        return True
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
