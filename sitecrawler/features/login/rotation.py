"""Handles sites that rotate the session's cookie, and reject the old value at once.

Requests that are already in flight then look signed out, so such a site gets one at a time.
"""

import asyncio
import time
from contextlib import suppress
from weakref import WeakSet

from scrapy import Request

from sitecrawler.features.login.session_checks import SessionChecker
from sitecrawler.features.login.suspects import SuspectResponse
from sitecrawler.net.cookies import Jar
from sitecrawler.net.meta import ROLE
from sitecrawler.utils.log import logger

# The request whose turn it is may itself be waiting for a probe.
_PROBE_TIMEOUT = 5.0


class CookieRotation:
    """The test for strict cookie rotation, and the turns that requests take once it is found."""

    def __init__(self, jar: Jar, checker: SessionChecker, timeout: float) -> None:
        self._jar = jar
        self._checker = checker
        self._timeout = timeout
        self._tried: set[str] = set()  # the cookies whose old values have been tried
        self._trying = asyncio.Lock()
        self._turn = asyncio.Lock()
        self._holder: Request | None = None
        self._taken_at = 0.0
        self._in_flight: WeakSet[Request] = WeakSet()
        self._response_came = asyncio.Event()
        self.is_strict = False

    async def may_explain(self, suspect: SuspectResponse) -> bool:
        """Return whether the suspect was sent with an old cookie to a site that rejects those."""
        changed = self._jar.changed_since(suspect.cookies)
        async with self._trying:
            if not self.is_strict and changed - self._tried:
                self._tried |= changed
                self.is_strict = await self._checker.rejects_cookies(
                    suspect.url, suspect.cookie_header
                )
                if self.is_strict:
                    logger.info("The site keeps renewing its cookie: sending one request at a time")
        return self.is_strict and bool(changed)

    async def take_turn(self, request: Request) -> None:
        patience = _PROBE_TIMEOUT if ROLE in request.meta else self._timeout
        while self.is_strict and self._holder is not request:
            if self._holder and time.time() >= self._taken_at + patience:
                self.end_turn(self._holder)  # another middleware may have swallowed its error
            with suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self._turn.acquire()
                    self._holder, self._taken_at = request, time.time()
        self._in_flight.add(request)

    def end_turn(self, request: Request) -> None:
        self._in_flight.discard(request)
        self._response_came.set()
        if self._holder is request:
            self._holder = None
            self._turn.release()

    async def wait_for_responses(self) -> None:
        """Wait for the requests in flight, as one of them may bring the new cookie."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_PROBE_TIMEOUT):
                while self._in_flight:
                    self._response_came.clear()
                    await self._response_came.wait()
