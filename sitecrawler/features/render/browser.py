"""Gives each page its own browser context, in a Chromium that is replaced when dead or old."""

import asyncio
import re
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from playwright.async_api import BrowserContext

from sitecrawler.features.render.chromium import Chromium
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.snapshot import RenderError
from sitecrawler.net.failures import StoppingError
from sitecrawler.utils.errors import CrawlError, RefusedError

# Chromium and Playwright both leak a little memory with every page.
_TABS_BEFORE_RESTART = 500
_SECONDS_TO_RESPOND = 30.0
_SECONDS_TO_CLOSE = 10.0
_STDERR_LINE = re.compile(r"\[err\]\s*(?:\[[^\]]*\]\s*)?(.+)")


class Browser:
    """Hands out a limited number of browser contexts, and restarts Chromium as needed."""

    def __init__(self, path: str, config: RenderConfig) -> None:
        self._path = path
        self._config = config
        self._slots = asyncio.Semaphore(config.render_concurrency)
        self._taking_slots = asyncio.Lock()
        self._starting = asyncio.Lock()
        self._instances: list[Chromium] = []  # the last one gets the new pages

    async def start(self) -> None:
        """Start Chromium before any request, so that a broken one is refused like a missing one."""
        try:
            await self._running()
        except RenderError as error:
            raise RefusedError(
                f"--render cannot start {self._path}: {error}. Fix that, or name another "
                "Chromium or Chrome with -s SITECRAWLER_BROWSER=PATH"
            ) from None

    async def close(self) -> None:
        while self._instances:
            await self._instances.pop().close()

    @asynccontextmanager
    async def context(self, is_alone: bool) -> AsyncIterator[BrowserContext]:
        """Yield a fresh context, and turn any failure of the browser into a `RenderError`.

        With `is_alone`, wait until no other page is open and keep the others out.
        """
        async with AsyncExitStack() as slots:
            async with self._taking_slots:  # two pages with half of the slots each would deadlock
                for _ in range(self._config.render_concurrency if is_alone else 1):
                    await slots.enter_async_context(self._slots)
            chromium, context = await self._running(), None
            assert chromium.browser
            chromium.tabs, chromium.open_tabs, memory_kills = (
                chromium.tabs + 1,
                chromium.open_tabs + 1,
                chromium.memory_kills,
            )
            try:
                async with asyncio.timeout(_SECONDS_TO_RESPOND):
                    context = await chromium.browser.new_context(
                        user_agent=self._config.user_agent,
                        viewport={"width": 1280, "height": 900},
                        service_workers="block",
                        accept_downloads=False,
                    )
                yield context
            except (RenderError, CrawlError, StoppingError):
                raise
            except Exception as error:  # a lost driver raises a bare Exception
                if chromium.memory_kills > memory_kills:
                    megabytes = self._config.render_memory // 2**20
                    raise RenderError(f"it took over {megabytes:,} MB of memory", True) from None
                raise RenderError(f"the browser failed: {_first_line(error)}") from None
            finally:
                await asyncio.shield(self._close_context(chromium, context))

    async def _close_context(self, chromium: Chromium, context: BrowserContext | None) -> None:
        try:
            if context:
                await asyncio.wait_for(context.close(), _SECONDS_TO_CLOSE)
            else:
                chromium.kill()
        except Exception:
            chromium.kill()
        chromium.open_tabs -= 1
        if not chromium.open_tabs and chromium in self._instances[:-1]:
            self._instances.remove(chromium)
            await chromium.close()

    async def _running(self) -> Chromium:
        async with self._starting:
            last = self._instances[-1] if self._instances else None
            if last and last.is_alive and last.tabs < _TABS_BEFORE_RESTART:
                return last
            if last and not last.open_tabs:
                await self._instances.pop().close()
            self._instances.append(chromium := Chromium(self._path, self._config.render_memory))
            try:
                await chromium.start()
            except Exception as error:
                raise RenderError(_why_no_start(error)) from None
            return chromium


def _first_line(error: Exception) -> str:
    text = str(error).partition("\n")[0]
    return re.sub(r"^\w+\.\w+: ", "", text)[:200] or "it did not answer"


def _why_no_start(error: Exception) -> str:
    if "sandbox" in str(error).lower().replace("--no-sandbox", ""):
        return (
            "it has no usable sandbox, which needs user namespaces or the package chromium-sandbox"
        )
    stderr_lines = _STDERR_LINE.findall(str(error))
    return stderr_lines[-1][:200].rstrip(".") if stderr_lines else _first_line(error)
