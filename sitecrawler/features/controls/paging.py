"""Follows an ASP.NET pager, one page after the other, as each page's state leads to the next.

Such a page has no address of its own. Its record and its row get a hash route, such as
/list.aspx#!?grid-page=2, which no server sees.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.controls.facts import Position, facts_of, leave_unused
from sitecrawler.features.controls.postbacks import STATE
from sitecrawler.features.controls.scan import Controls
from sitecrawler.items import Page
from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.url_keys import digest, url_id
from sitecrawler.utils.urls import parse_url

_HEADERS = {"Content-Type": ["application/x-www-form-urlencoded"]}
_REMEDY = "so crawl again, or give the list's pages in a list of URLs"


class _Step(NamedTuple):
    """The postback for a list's next page."""

    url: str
    position: Position
    body: str


class Paging:
    """Queues each pager's next page, and checks that the site gave the page that was asked for."""

    def __init__(self, crawl: SiteCrawl) -> None:
        self._ledger = crawl.ledger
        self._scope = crawl.arguments.scope

    async def go_on(self, page: Page, found: Controls) -> results.Result | None:
        """Add the next pages to the page's links, or return a result if it is the wrong page."""
        entry, document = page.entry, page.document
        position, steps = facts_of(entry).get("position_in_list"), list(_steps(entry, found))
        if position:
            pager, number = found.pagers.get(position["pager"]), position["number"]
            is_repeat = await self._is_repeat(page, position)
            is_repeat &= not (pager and number in pager.shown)  # two empty pages look alike
            is_other = pager and pager.shown and number in pager.numbers.keys() - pager.shown
            if is_other or (is_repeat and number <= max(2, position["last"])):
                return _refused(entry, "the site answered with another page of the list")
            if is_repeat:  # its "next" leads from the last page to itself, or to the first
                return None
            has_lost_state = (
                STATE in entry.facts["request"].get("body", "") and STATE not in document.html
            )
            if not steps and (number < position["last"] or has_lost_state):
                leave_unused(entry, "Next", True, f"the pager ends too soon, {_REMEDY}")
        for step in (each for each in steps if each.url in self._scope):
            if not position and step.position["number"] > 1:
                await self._is_repeat(page, step.position)
            document.links[step.url] = str(step.position["number"])
            document.guessed.add(step.url)
        return None

    def add_requests(self, page: Page, found: Controls, linked: Iterable[Entry]) -> None:
        steps = {url_id(step.url): step for step in _steps(page.entry, found)}
        for entry in linked if steps else ():
            if step := steps.get(entry.id):
                facts_of(entry)["position_in_list"] = step.position
                entry.facts["request"] = {"method": "POST", "headers": _HEADERS, "body": step.body}

    def on_redirect(self, entry: Entry, target: Entry) -> results.Result | None:
        """Refuse a postback's redirect, unless it leads to the list under another query."""
        if "position_in_list" not in entry.facts:
            return None
        own, other = parse_url(parse_url(entry.url).without_fragment), parse_url(target.url)
        is_a_page = own.without_query == other.without_query and own.query != other.query
        return None if is_a_page else _refused(entry, f"the site redirected it to {target.url}")

    def on_result(self, entry: Entry, result: results.Result) -> results.Result:
        """Return a visit's result. A postback that failed is no wrong guess, as the page exists."""
        if result.reason is Reason.WRONG_GUESS and "position_in_list" in entry.facts:
            return _refused(entry, f"the site answered {entry.facts['detail']}")
        return result

    def forget_state(self, entry: Entry) -> None:
        """Drop the state from the record of a page that is stored, as it may be large."""
        if "position_in_list" in entry.facts:
            entry.facts["request"] = {"method": "POST"}

    async def _is_repeat(self, page: Page, position: Position) -> bool:
        content = digest(f"{position['start']} {position['pager']} {page.document.content_hash}")
        return await self._ledger.claim(content, page.entry.id) != page.entry.id


def _steps(entry: Entry, found: Controls) -> Iterator[_Step]:
    """Yield the next page of the pager that led here or, on a list's own page, of each pager."""
    position = facts_of(entry).get("position_in_list")
    for name, pager in found.pagers.items():
        if position and position["pager"] != name:
            continue
        start = position["start"] if position else entry.url
        is_past_the_first = min(pager.shown, default=1) > 1 and pager.way_to(1)
        number = position["number"] + 1 if position else 1 if is_past_the_first else 2
        if way := pager.way_to(number):
            # Lists under several rewritten URLs may all post to one script.
            own = "" if url_id(start) == url_id(found.action) else digest(start)[:6]
            key = "-".join(re.findall("[A-Za-z0-9]+", f"{own} {name} page"))
            last = max([position["last"] if position else 0, *pager.numbers])
            onward = Position(start=start, pager=name, number=number, last=last)
            yield _Step(f"{found.action}#!?{key}={number}", onward, f"{way}&{found.state}")


def _refused(entry: Entry, what: str) -> results.Result:
    entry.facts["detail"], entry.penalty = f"a pager's postback failed: {what}, {_REMEDY}", 0
    return results.Skipped(Reason.HIDDEN_LIST)
