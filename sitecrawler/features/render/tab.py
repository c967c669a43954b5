"""Loads one page in the browser, scrolls it, presses its controls and takes a snapshot."""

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
from sitecrawler.features.render.presses import ControlKinds, Presser
from sitecrawler.features.render.snapshot import Navigation, Pressed, RenderError, Snapshot
from sitecrawler.features.render.traffic import Traffic

_T = TypeVar("_T")
# The timeout is multiplied by this for an empty page with slow data, and for all scrolling.
_TIMEOUT_FACTOR = 3
_SECONDS_TO_OPEN = 30.0
_SCRIPTS = ("page", "lists", "scrolling", "controls", "snapshot")


@cache
def _script() -> str:
    folder = resources.files(__package__)
    code = "".join(folder.joinpath(f"{name}.js").read_text() for name in _SCRIPTS)
    return f"(() => {{\n{code}}})();"


class Tab:
    """One page in the browser, which is driven through the functions that `snapshot.js` lists."""

    _page: Page

    def __init__(self, context: BrowserContext, traffic: Traffic, config: RenderConfig) -> None:
        self._context = context
        self._traffic = traffic
        self._config = config
        self._state: dict[str, Any] = {}
        self._spent = 0.0  # seconds, not counting waits for the crawl's own rate limit
        self._is_settled = self._still_grows = False
        self._virtual_rows = 0

    async def render(
        self, url: str, cookies: list[Any], kinds: ControlKinds, layout: str
    ) -> Snapshot:
        traffic, limit = self._traffic, self._config.render_timeout
        try:
            async with asyncio.timeout(_SECONDS_TO_OPEN):
                await self._open(cookies)
            await self._with_timeout(self._page.goto(url, wait_until="commit", timeout=0))
            self._is_settled = await self._settle(limit)
            if not self._is_settled and self._state["isThin"] and traffic.pending:
                self._is_settled = await self._settle(limit * (_TIMEOUT_FACTOR - 1))
            address, pressed = str(self._state["url"]), Pressed()
            if not self._state["leaves"]:
                await self.scroll()
                presser = Presser(self, traffic, kinds, layout, self._config.render_presses)
                pressed = await presser.run()
            pending = traffic.pending
            found = json.loads(await self.call("snapshot", self._config.max_size or 2**30))
        finally:
            traffic.close()
        html, navigation = found["html"], found["navigation"]
        return Snapshot(
            html and str(html),
            address,
            {str(link): " ".join(str(text).split()) for link, text in found["links"]}
            | pressed.links,
            navigation
            and Navigation(
                str(navigation["url"]), navigation["isLate"], [*map(str, navigation["cookies"])]
            ),
            self._is_settled and not pending,
            self._still_grows,
            traffic.failed_requests,
            traffic.http_errors,
            pending,
            pressed,
            [each for each in traffic.data if each.url in found["read"]],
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
            self._state = await self.call("settle")
            if traffic.end_of_run:
                raise traffic.end_of_run
            if not (was_throttled or traffic.is_throttled):
                self._spent += time.time() - began
            if self._state["isSettled"] and traffic.is_idle and events == traffic.events:
                return True
        return False

    async def settle(self) -> None:
        """Wait for what a press or a scroll has begun, but not long if the page never settles."""
        seconds = self._config.render_timeout
        is_brief = not (self._is_settled or self._traffic.pending)
        self._is_settled &= await self._settle(1.0 if is_brief else seconds)

    async def scroll(self) -> None:
        """Scroll to the end, and note if the page still grows at the limit."""
        config = self._config
        until = self._spent + _TIMEOUT_FACTOR * config.render_timeout
        for _ in range(config.render_scrolls):
            before = self._state
            if (is_at_end := await self._timed("scroll")) is None:
                return
            await self.settle()
            await self.walk()
            # A page that never settles always has new text, so only its length shows growth.
            measure = "progress" if self._is_settled else "length"
            if is_at_end and self._state[measure] <= before[measure]:
                return
            if self._spent > until:
                break
        self._still_grows |= config.render_scrolls > 0

    async def walk(self) -> bool:
        """Scroll through the page's virtual lists. Return True if they have shown further rows."""
        until = self._spent + _TIMEOUT_FACTOR * self._config.render_timeout
        while not (state := await self._timed("walk"))["isRead"]:
            self._still_grows |= self._spent > until
            if self._still_grows:
                break
            await self.settle()
        before, self._virtual_rows = self._virtual_rows, int(state["rows"])
        return self._virtual_rows > before

    async def _timed(self, name: str) -> Any:
        began = time.time()
        result = await self.call(name)
        self._spent += time.time() - began
        return result

    async def call(self, name: str, value: object = None) -> Any:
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
