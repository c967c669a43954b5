"""Turns a request's Basic password into Digest authentication, for a site that asks for that.

aiohttp's `DigestAuthMiddleware` does the arithmetic, when the download handler sends the request.
It is not left to repeat a request, which would be unpaced and mixed up with the first in a WARC.
"""

import asyncio
from base64 import b64decode
from contextlib import suppress
from types import SimpleNamespace
from typing import Any, Self, cast
from weakref import WeakValueDictionary

import aiohttp
import yarl
from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.config.scope import Site, site_of
from sitecrawler.core.lookup import crawl_of
from sitecrawler.net.challenges import Challenge, challenges_of
from sitecrawler.net.hops import find_hop
from sitecrawler.net.meta import ANONYMOUS, DIGEST, GUEST, PREFIX, ROLE, SESSION
from sitecrawler.net.probes import follow_redirects, probe, probe_request
from sitecrawler.net.retry import Failure
from sitecrawler.utils.urls import is_http

_Signer = aiohttp.DigestAuthMiddleware
_Account = tuple[Site, bytes]  # a site, and the Basic header that has its user and password

_IS_ANSWER = PREFIX + "is_answer"  # the request is being sent again, to answer a challenge
_ANSWERS = PREFIX + "answers"
_MOST_ANSWERS = 8  # to challenges that call the nonce stale
_MOST_HOPS = 5


class DigestMiddleware:
    """Answers Digest challenges, and looks for one before Basic goes over plain http."""

    def __init__(self, crawler: Crawler) -> None:
        self._crawler = crawler
        arguments = crawl_of(crawler).arguments
        self._starts = (*arguments.start_urls, arguments.start_url)
        self._probes: dict[Site, asyncio.Task[list[Challenge]]] = {}
        self._signers: dict[_Account, _Signer | None] = {}  # None stands for Basic
        self._accepted: set[_Account] = set()
        # A signer counts the uses of its nonce, so all that have one challenge share a signer.
        self._by_challenge = WeakValueDictionary[tuple[_Account, Challenge], _Signer]()

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(crawler)

    async def process_request(self, request: Request) -> None:
        meta = request.meta
        if meta.pop(_IS_ANSWER, False):
            return
        for key in (DIGEST, _ANSWERS):  # a redirect or a retry has copied them
            meta.pop(key, None)
        if not (account := _account_of(request)):
            return
        if account not in self._signers and request.url.startswith("http:"):
            if meta.get(ROLE) == "robots":  # no probe may go before it
                meta[DIGEST] = None
                return
            site = account[0]
            if site not in self._probes:
                self._probes[site] = asyncio.create_task(self._ask_as_a_guest(site))
            offered = await asyncio.shield(self._probes[site])
            signer = await self._signer_for(account, offered)
            if signer or not offered or "basic" in _schemes(offered):
                self._signers.setdefault(account, signer)
            else:  # the site wants the password in a way that we do not have
                meta[DIGEST] = None
        if signer := self._signers.get(account):
            meta[DIGEST] = signer

    async def process_response(self, request: Request, response: Response) -> Request | Response:
        meta = request.meta
        if not (account := _account_of(request)):
            return response
        is_robots, was_withheld = meta.get(ROLE) == "robots", meta.get(DIGEST, True) is None
        if response.status not in ((401, 403) if is_robots and was_withheld else (401,)):
            if meta.get(DIGEST) and _ANSWERS in meta:
                self._signers[account] = meta[DIGEST]
            if meta.get(DIGEST) and not is_robots and response.status < 300:
                self._accepted.add(account)
            return response
        offered, answers = challenges_of(response), meta.get(_ANSWERS, 0)
        signer = await self._signer_for(account, offered)
        is_stale = any("stale=true" in each.parameters.lower().replace('"', "") for each in offered)
        # Some servers refuse a nonce that requests have used out of order, and do not say so.
        if answers >= (_MOST_ANSWERS if is_stale else 1 + (account in self._accepted)):
            return response
        again = request.replace(dont_filter=True)
        again.meta.update({_IS_ANSWER: True, _ANSWERS: answers + 1})
        if signer:
            again.meta[DIGEST] = signer
            self._signers[account] = self._signers.get(account) or signer
        elif ("basic" in _schemes(offered) and DIGEST in meta) or (was_withheld and not offered):
            del again.meta[DIGEST]
        else:
            return response
        return again

    async def _ask_as_a_guest(self, site: Site) -> list[Challenge]:
        """Return the challenges with which the site's start URL answers a guest."""

        async def fetch(url: str) -> tuple[list[Challenge], str]:
            request = probe_request(url)
            request.meta.update({GUEST: True, SESSION: ANONYMOUS})
            request.meta.update(dont_retry=False, dont_obey_robotstxt=False)
            if isinstance(response := await probe(self._crawler, request), Failure):
                return [], ""
            hop = find_hop(request, response, 0)
            goes_on = hop and not hop[1] and site_of(hop[0]["to"]) == site
            return challenges_of(response), hop[0]["to"] if hop and goes_on else ""

        start = next((url for url in self._starts if site_of(url) == site), None)
        return (await follow_redirects(start, fetch, _MOST_HOPS))[-1] if start else []

    async def _signer_for(self, account: _Account, offered: list[Challenge]) -> _Signer | None:
        """Return a signer for the first Digest challenge that aiohttp can answer."""
        for challenge in offered:
            with suppress(aiohttp.ClientError, ValueError):
                await _new_signer(account, challenge)._encode("GET", yarl.URL("/"), b"")
                signer = _new_signer(account, challenge)  # the trial has counted as a use
                return self._by_challenge.setdefault((account, challenge), signer)
        return None


def _account_of(request: Request) -> _Account | None:
    sent = request.headers.get("Authorization") or b""
    return (site_of(request.url), sent) if sent[:6] == b"Basic " and is_http(request.url) else None


def _schemes(offered: list[Challenge]) -> set[str]:
    return {each.scheme.lower() for each in offered}


def _new_signer(account: _Account, challenge: Challenge) -> _Signer:
    """Return a signer that has taken the challenge. aiohttp reads only a response's first."""
    given = b64decode(account[1].removeprefix(b"Basic "))
    try:
        user, _, password = given.decode().partition(":")
    except UnicodeError:
        user, _, password = given.decode("latin-1").partition(":")
    signer, headers = _Signer(user, password), {"www-authenticate": " ".join(challenge)}
    response = SimpleNamespace(status=401, headers=headers, url=yarl.URL("http://site"))
    signer._authenticate(cast(Any, response))
    return signer
