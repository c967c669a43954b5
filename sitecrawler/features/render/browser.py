"""Gives each page a profile of its own, in a Chromium that is replaced when it is dead or old."""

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

# Chromium and Playwright both keep a little of every page.
_TABS_A_LIFE = 500
_SECONDS_TO_ANSWER = 30.0
_SECONDS_TO_CLOSE = 10.0
_COMPLAINT = re.compile(r"\[err\]\s*(?:\[[^\]]*\]\s*)?(.+)")


class Browser:
    def __init__(self, path: str, config: RenderConfig) -> None:
        self._path = path
        self._config = config
        self._room = asyncio.Semaphore(config.render_concurrency)
        self._door = asyncio.Lock()
        self._starting = asyncio.Lock()
        self._runs: list[Chromium] = []  # the last takes the new pages

    async def start(self) -> None:
        """Before any request, so that a browser that cannot run is refused like a missing one."""
        try:
            await self._running()
        except RenderError as error:
            raise RefusedError(
                f"--render cannot start {self._path}: {error}. Mend that, or name another "
                "Chromium or Chrome with -s SITECRAWLER_BROWSER=PATH"
            ) from None

    async def close(self) -> None:
        while self._runs:
            await self._runs.pop().close()

    @asynccontextmanager
    async def profile(self, is_alone: bool) -> AsyncIterator[BrowserContext]:
        """Whatever goes wrong in it is a `RenderError`."""
        async with AsyncExitStack() as places:
            async with self._door:  # or two that each had half of the room would wait for ever
                for _ in range(self._config.render_concurrency if is_alone else 1):
                    await places.enter_async_context(self._room)
            run, context = await self._running(), None
            assert run.browser
            run.tabs, run.open_tabs, overweight = run.tabs + 1, run.open_tabs + 1, run.overweight
            try:
                async with asyncio.timeout(_SECONDS_TO_ANSWER):
                    context = await run.browser.new_context(
                        user_agent=self._config.user_agent,
                        viewport={"width": 1280, "height": 900},
                        service_workers="block",
                        accept_downloads=False,
                    )
                yield context
            except (RenderError, CrawlError, StoppingError):
                raise
            except Exception as error:  # a lost driver raises a bare Exception
                if run.overweight > overweight:
                    megabytes = self._config.render_memory // 2**20
                    raise RenderError(f"it took over {megabytes:,} MB of memory", True) from None
                raise RenderError(f"the browser failed: {_first_line(error)}") from None
            finally:
                await asyncio.shield(self._leave(run, context))

    async def _leave(self, run: Chromium, context: BrowserContext | None) -> None:
        try:
            if context:
                await asyncio.wait_for(context.close(), _SECONDS_TO_CLOSE)
            else:
                run.kill()
        except Exception:
            run.kill()
        run.open_tabs -= 1
        if not run.open_tabs and run in self._runs[:-1]:
            self._runs.remove(run)
            await run.close()

    async def _running(self) -> Chromium:
        async with self._starting:
            last = self._runs[-1] if self._runs else None
            if last and last.is_alive and last.tabs < _TABS_A_LIFE:
                return last
            if last and not last.open_tabs:
                await self._runs.pop().close()
            self._runs.append(run := Chromium(self._path, self._config.render_memory))
            try:
                await run.start()
            except Exception as error:
                raise RenderError(_why_no_start(error)) from None
            return run


def _first_line(error: Exception) -> str:
    text = str(error).partition("\n")[0]
    return re.sub(r"^\w+\.\w+: ", "", text)[:200] or "it did not answer"


def _why_no_start(error: Exception) -> str:
    if "sandbox" in str(error).lower().replace("--no-sandbox", ""):
        return (
            "it has no usable sandbox, which needs user namespaces or the package chromium-sandbox"
        )
    complaints = _COMPLAINT.findall(str(error))
    return complaints[-1][:200].rstrip(".") if complaints else _first_line(error)
