"""Gets the crawl a new session. A fleet shares one, since many sites allow a user only one."""

import time
import uuid
from itertools import count
from typing import Any

from sitecrawler.core.crawl import SiteCrawl
from sitecrawler.features.login.form import FormSignIn, UnavailableError
from sitecrawler.features.login.requests import SessionResponse
from sitecrawler.ledger.protocols import Notes
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.log import logger
from sitecrawler.utils.url_keys import digest

_NOTE = "session"
# A worker that joins borrows a session of at most this age in seconds, and otherwise signs in.
_FRESH_FOR = 60.0
_POLL_INTERVAL = 0.1
_LONGEST_WAIT = 30.0


class Authenticator:
    """The source of new sessions. In a fleet, one worker signs in and the others borrow from it."""

    def __init__(self, crawl: SiteCrawl, form: FormSignIn) -> None:
        self._form = form
        self._credentials = crawl.arguments.credentials
        self._config = crawl.config
        self._jar = crawl.jar
        self._ledger = crawl.ledger
        self._pacer = crawl.pacer
        self._name = uuid.uuid4().hex
        self._number = 0  # of the session, counted over all runs and workers
        self._cookie_names: set[str] = set()  # the cookies that signing in has set

    def restore(self, notes: Notes) -> None:
        if noted := notes.get(_NOTE):
            is_fresh = self._ledger.fleet and time.time() - noted["at"] < _FRESH_FOR
            self._number = noted["number"] - bool(is_fresh)
            self._cookie_names = set(noted["names"])
            self._form.has_worked = noted["mark"] == self._credentials.mark

    async def take_turn(self, may_borrow: bool) -> bool:
        """Return True if this worker is to sign in, or False if it has borrowed a session."""
        if not self._ledger.fleet:
            self._number += 1
            return True
        patience = 0.0
        while True:
            noted = (await self._ledger.notes()).get(_NOTE)
            if noted and noted["number"] > self._number:
                self._number, patience = noted["number"], 0.0
                if may_borrow and await self._borrow(noted):
                    return False
            if time.time() > patience:  # or the worker whose turn it was has died
                self._number += bool(patience)
                turn = digest(f"sign-in {self._number + 1}")
                if await self._ledger.claim(turn, self._name) == self._name:
                    self._number += 1
                    return True
                patience = time.time() + self._config.lease_timeout
            await self._pacer.sleep(_POLL_INTERVAL)

    async def sign_in(self) -> SessionResponse:
        """Sign in and return the landing page. Wait for a site that is down, as in an outage."""
        config, began = self._config, time.time()
        for failures in count(1):
            await self._jar.forget(self._cookie_names)
            before = self._jar.cookies
            try:
                landing = await self._form()
            except UnavailableError as error:
                left = began + config.outage_timeout - time.time()
                if not self._form.has_worked:
                    if error.has_posted or failures >= config.backoff.attempts:
                        raise
                elif left <= 0:
                    error.exit_code = ExitCode.UNFINISHED
                    raise
                logger.warning("%s Trying again.", error)
                wait = max(config.backoff.wait(failures, 0.5), _POLL_INTERVAL)
                await self._pacer.sleep(min(wait, _LONGEST_WAIT))
            else:
                break
            finally:
                self._cookie_names |= {c["name"] for c in self._jar.cookies if c not in before}
        await self._jar.trust(self._cookie_names)
        return landing

    async def end_turn(self, has_failed: bool) -> None:
        """Hand the session to the other workers or, after a failure, only the turn."""
        noted = {
            "number": self._number,
            "at": time.time(),
            "mark": self._credentials.mark * self._form.has_worked,
            "names": sorted(self._cookie_names),
            "cookies": None if has_failed or not self._ledger.fleet else self._jar.cookies,
        }
        await self._ledger.note(_NOTE, noted)

    async def _borrow(self, noted: dict[str, Any]) -> bool:
        if not noted["cookies"] or noted["mark"] != self._credentials.mark:
            return False
        self._cookie_names.update(noted["names"])
        await self._jar.forget(self._cookie_names)
        self._jar.load([*self._jar.cookies, *noted["cookies"]])
        await self._jar.trust(self._cookie_names)
        self._form.has_worked = True
        return True
