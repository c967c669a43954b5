"""Launches a Chromium that has no network access, and that ends when its pipe to us closes."""

import asyncio
import os
import uuid
from contextlib import suppress

import psutil
from playwright.async_api import Browser, Playwright, async_playwright

from sitecrawler.config.credentials import PASSWORD

_FLAGS = (
    # The crawler serves a page's requests. Any that it cannot intercept, such as a WebSocket's or
    # the browser's own, find no host, no address and no proxy. With the usual ~NOTFOUND, Chromium
    # would still open a socket to see whether IPv6 works.
    "--host-resolver-rules=MAP * ^NOTFOUND",
    "--proxy-server=http://none.invalid:1",
    "--proxy-bypass-list=<-loopback>",
    "--force-webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--webrtc-ip-handling-policy=disable_non_proxied_udp",
    "--disable-quic",
    "--block-new-web-contents",
    "--blink-settings=imagesEnabled=false",
    "--disable-remote-fonts",
    "--disable-gpu",
    # The first four would search the local network or call home, and the rest only cost time. This
    # list replaces Playwright's own.
    "--disable-features=MediaRouter,DialMediaRouteProvider,OptimizationHints,"
    "NetworkTimeServiceQuerying,HttpsUpgrades,HttpsFirstBalancedModeAutoEnable,PaintHolding,"
    "Prerender2,WebUIOmniboxPopup,WebUIOmniboxAimPopup,SpareRendererForSitePerProcess",
)
_SECONDS_TO_START = 60.0
_SECONDS_TO_CLOSE = 5.0
_MEMORY_CHECK_SECONDS = 0.2


class Chromium:
    """One Chromium instance, with its Playwright driver and a limit on each process's memory."""

    def __init__(self, path: str, max_bytes: int) -> None:
        self._path = path
        self._max_bytes = max_bytes
        self._marker = f"--sitecrawler={uuid.uuid4().hex}"  # identifies its main process
        self._driver: Playwright | None = None
        self._root: psutil.Process | None = None
        self._memory_watch: asyncio.Task[None] | None = None
        self.browser: Browser | None = None
        self.open_tabs = self.tabs = self.memory_kills = 0

    @property
    def is_alive(self) -> bool:
        return bool(self._root and self.browser and self.browser.is_connected())

    async def start(self) -> None:
        async with asyncio.timeout(_SECONDS_TO_START):
            self._driver = await async_playwright().start()
            self.browser = await self._driver.chromium.launch(
                executable_path=self._path,
                args=[*_FLAGS, self._marker],
                # Without that protection, a script that keeps changing its route stalls every other
                # page.
                ignore_default_args=["--disable-ipc-flooding-protection"],
                env={name: value for name, value in os.environ.items() if name != PASSWORD},
                chromium_sandbox=os.geteuid() != 0,  # as root, it cannot start with a sandbox
                handle_sigint=False,
            )
        self._root = next(filter(self._is_ours, psutil.Process().children(True)), psutil.Process())
        self._memory_watch = asyncio.create_task(self._watch_memory())

    def kill(self) -> None:
        for process in self._processes():
            with suppress(psutil.Error):
                process.kill()
        self._root = None

    async def close(self) -> None:
        if self._memory_watch:
            self._memory_watch.cancel()
        if self.browser and self.is_alive:  # a kill would leave its temporary files
            with suppress(Exception):
                await asyncio.wait_for(self.browser.close(), _SECONDS_TO_CLOSE)
        self.kill()
        if self._driver:  # stopping it deletes the profile
            with suppress(Exception):
                await asyncio.wait_for(self._driver.stop(), _SECONDS_TO_CLOSE)

    def _is_ours(self, process: psutil.Process) -> bool:
        with suppress(psutil.Error):
            return self._marker in " ".join(process.cmdline())
        return False

    def _processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            if self._root and self._root.pid != os.getpid():
                return [self._root, *self._root.children(recursive=True)]
        return []

    async def _watch_memory(self) -> None:
        """Kill any process that uses too much memory. V8's own limit omits buffers and the DOM."""
        while True:
            await asyncio.sleep(_MEMORY_CHECK_SECONDS)
            for process in self._processes() if self.open_tabs else ():
                with suppress(psutil.Error):
                    if process.memory_info().rss > self._max_bytes:
                        self.memory_kills += 1
                        process.kill()
