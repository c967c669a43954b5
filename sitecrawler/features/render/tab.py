"""Loads one page in the browser, waits for it to settle, scrolls it and takes a snapshot."""

import asyncio
import json
import time
from collections.abc import Awaitable
from contextlib import suppress
from functools import cache
from importlib import resources
from typing import Any, TypeVar

from playwright.async_api import BrowserContext, Error, Page

from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.snapshot import Navigation, RenderError, Snapshot
from sitecrawler.features.render.traffic import Traffic

_T = TypeVar("_T")
# The timeout is multiplied by this for an empty page with slow data, and for all scrolling.
_TIMEOUT_FACTOR = 3
_SECONDS_TO_OPEN = 30.0


@cache
def _script() -> str:
    return resources.files(__package__).joinpath("page.js").read_text()


class Tab:
    """One page in the browser, which is driven through the functions in `page.js`."""

    _page: Page

    def __init__(self, context: BrowserContext, traffic: Traffic, config: RenderConfig) -> None:
        self._context = context
        self._traffic = traffic
        self._config = config
        self._state: dict[str, Any] = {}
        self._spent = 0.0  # seconds, not counting waits for the crawl's own rate limit

    async def render(self, url: str, cookies: list[Any]) -> Snapshot:
        traffic, limit = self._traffic, self._config.render_timeout
        try:
            async with asyncio.timeout(_SECONDS_TO_OPEN):
                await self._open(cookies)
            await self._with_timeout(self._page.goto(url, wait_until="commit", timeout=0))
            is_settled = await self._settle(limit)
            if not is_settled and self._state["isThin"] and traffic.pending:
                is_settled = await self._settle(limit * (_TIMEOUT_FACTOR - 1))
            address, still_grows = str(self._state["url"]), False
            if not self._state["leaves"]:
                is_settled, still_grows = await self._scroll(is_settled)
            pending = traffic.pending
            found = json.loads(await self._call("snapshot", self._config.max_size or 2**30))
        finally:
            traffic.close()
        html, navigation = found["html"], found["navigation"]
        return Snapshot(
            html and str(html),
            address,
            {str(link): " ".join(str(text).split()) for link, text in found["links"]},
            navigation
            and Navigation(
                str(navigation["url"]), navigation["isLate"], [*map(str, navigation["cookies"])]
            ),
            is_settled and not pending,
            still_grows,
            traffic.failed_requests,
            traffic.http_errors,
            pending,
        )

    async def _open(self, cookies: list[Any]) -> None:
        context = self._context
        await context.add_init_script(_script())
        if cookies:
            await self._add_cookies(cookies)
        self._page = await context.new_page()  # with no listener, Playwright dismisses dialogs
        await self._traffic.attach(await context.new_cdp_session(self._page))

    async def _add_cookies(self, cookies: list[Any]) -> None:
        """Add the cookies, one by one if need be, since one invalid cookie fails the whole call."""
        try:
            await self._context.add_cookies(cookies)
        except Error:
            for cookie in cookies:
                with suppress(Error):  # a lost browser fails the next call too
                    await self._context.add_cookies([cookie])

    async def _settle(self, seconds: float) -> bool:
        traffic, until = self._traffic, self._spent + seconds
        while self._spent < until:
            began, events, was_throttled = time.time(), traffic.events, traffic.is_throttled
            self._state = await self._call("settle")
            if traffic.end_of_run:
                raise traffic.end_of_run
            if self._state["isSettled"] and traffic.is_idle and events == traffic.events:
                return True
            if not (was_throttled or traffic.is_throttled):
                self._spent += time.time() - began
        return False

    async def _scroll(self, is_settled: bool) -> tuple[bool, bool]:
        """Scroll to the end. Return whether the page is settled, and whether it still grows."""
        config = self._config
        until = self._spent + _TIMEOUT_FACTOR * config.render_timeout
        for _ in range(config.render_scrolls):
            before, began = self._state, time.time()
            is_at_end = await self._call("scroll")
            self._spent += time.time() - began
            if is_at_end is None:
                return is_settled, False
            is_settled &= await self._settle(config.render_timeout if is_settled else 1.0)
            # A page that never settles always has new text, so only its length shows growth.
            measure = "progress" if is_settled else "length"
            if is_at_end and self._state[measure] <= before[measure]:
                return is_settled, False
            if self._spent > until:
                break
        return is_settled, config.render_scrolls > 0

    async def _call(self, name: str, value: object = None) -> Any:
        return await self._with_timeout(
            self._page.evaluate(f"value => __sitecrawler.{name}(value)", value)
        )

    async def _with_timeout(self, call: Awaitable[_T]) -> _T:
        seconds = self._config.render_timeout
        try:
            return await asyncio.wait_for(call, seconds)
        except TimeoutError:
            raise RenderError(
                f"its scripts kept the browser busy for {seconds:g} s", True
            ) from None
