"""Intercepts one page's requests, and refuses each or serves it from Scrapy's downloader."""

import asyncio
import base64
import time
from collections import Counter
from collections.abc import Collection, Mapping
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address
from typing import Any, NamedTuple

from playwright.async_api import CDPSession
from scrapy.http import Headers, Response

from sitecrawler.core.gate import Gate
from sitecrawler.features.render.downloads import Download, Downloads
from sitecrawler.features.render.press_guard import PressGuard
from sitecrawler.features.render.resources import Resource
from sitecrawler.features.render.snapshot import FailedRequest
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.addresses import Realm, limit_for, realm_of_url
from sitecrawler.net.failures import TOO_PRIVATE, StoppingError, status_failure
from sitecrawler.net.retry import Failure
from sitecrawler.page.risks.unlabelled import surely_acts
from sitecrawler.utils.errors import CrawlError
from sitecrawler.utils.headers import header
from sitecrawler.utils.urls import parse_url

_MAX_REQUESTS = 1000
_MAX_POLLS = 20  # repeats of one request, while its responses differ only in digits
# How long the page may take to report a response as read. It never does if no script wants the
# body.
_SECONDS_TO_READ = 1.0
# How long an announced request may take to be intercepted, which is slow on a busy machine.
_SECONDS_TO_ARRIVE = 5.0
_NOT_FOR_THE_BROWSER = (b"Content-Length", b"Transfer-Encoding", b"Content-Disposition", b"Refresh")
_DIGITS = b"0123456789"
_ONLY_FOR_PAGES = (Reason.OFF_SITE, Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER)
_FORBIDDEN = {
    Reason.ROBOTS: Failure(Reason.ROBOTS, "robots.txt forbids it", False),
    Reason.EXCLUDED: Failure(Reason.EXCLUDED, "it matches exclude", False),
}
_MAY_WRITE = Failure(
    Reason.ACTION,
    "a signed-in page's request may write, and SITECRAWLER_FOLLOW_ACTIONS does not match it",
    False,
)
_TOO_MANY = Failure(Reason.TOO_LARGE, f"the page made over {_MAX_REQUESTS:,} requests", False)


class FetchedPage(NamedTuple):
    """The page to render, as the crawler fetched it."""

    url: str
    response: Response
    address: IPv4Address | IPv6Address | None  # if it is known
    meta: Mapping[str, Any]  # what its requests inherit
    is_signed_in: bool
    links: Collection[str]  # of its HTML, if the crawl follows links
    layout: str


class Traffic:
    """The network activity of one tab."""

    def __init__(self, source: FetchedPage, downloads: Downloads, gate: Gate) -> None:
        self._source = source
        self._downloads = downloads
        self._gate = gate
        self._has_page = False
        self._requests = 0
        self.repeats: Counter[object] = Counter()
        self._digests: dict[object, int] = {}
        self._open: dict[str, tuple[Resource, Download]] = {}
        self._unread: dict[str, float] = {}  # when each response was handed over
        self._announced: dict[str, float] = {}  # when, or 0 once it has arrived or ended
        self._tasks: set[asyncio.Task[None]] = set()
        self.guard = PressGuard(gate, source.is_signed_in, source.links)
        self.data: list[Resource] = []  # the requests to the crawl's sites that may have got some
        self.events = 0  # grows with any activity
        self.end_of_run: Exception | None = None
        self.failed_requests: list[FailedRequest] = []
        # An error status is not a failed request, as it may be all that the page wants to know.
        self.http_errors: list[FailedRequest] = []

    @property
    def pending(self) -> list[Resource]:
        return [each for each, _ in self._open.values() if not self._downloads.keeps_failing(each)]

    @property
    def is_idle(self) -> bool:
        is_reading = any(time.time() < at + _SECONDS_TO_READ for at in self._unread.values())
        is_coming = max(self._announced.values(), default=0) > time.time() - _SECONDS_TO_ARRIVE
        return not (is_reading or is_coming or self.pending)

    @property
    def is_throttled(self) -> bool:
        return any(download.is_throttled for _, download in self._open.values())

    def is_own_script(self, url: str) -> bool:
        return parse_url(url).without_query == parse_url(self._source.url).without_query

    async def attach(self, session: CDPSession) -> None:
        def paused(event: dict[str, Any]) -> None:
            self._announced[event.get("networkId", "")] = 0
            self._tasks.add(task := asyncio.create_task(self._respond(session, event)))
            task.add_done_callback(self._tasks.discard)

        # Playwright's own routes do not see the hops of a redirect.
        session.on("Fetch.requestPaused", paused)
        for name in ("loadingFinished", "loadingFailed", "requestWillBeSent"):
            session.on(f"Network.{name}", self._on_network_event)
        no_bodies = {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}
        await asyncio.gather(
            session.send("Network.enable", no_bodies), session.send("Fetch.enable")
        )

    def close(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _on_network_event(self, event: dict[str, Any]) -> None:
        request_id = event["requestId"]
        self.events += self._unread.pop(request_id, None) is not None
        if "request" in event and event.get("type") in ("XHR", "Fetch", "Script"):
            self._announced.setdefault(request_id, time.time())
        else:
            self._announced[request_id] = 0

    async def _respond(self, session: CDPSession, event: dict[str, Any]) -> None:
        resource, request_id = _resource_in(event), event["requestId"]
        if self.repeats[resource.poll_key] >= _MAX_POLLS:
            return  # only leaving it pending stops the page from polling again
        with suppress(Exception):  # the page may be gone, or the headers too odd for Chromium
            response = await self._response_for(request_id, resource)
            self._count_repeat(resource, response)
            if response:
                self._unread[event.get("networkId", request_id)] = time.time()
                await session.send(
                    "Fetch.fulfillRequest", {"requestId": request_id, **_for_cdp(response)}
                )
                return
        with suppress(Exception):
            await session.send(
                "Fetch.failRequest", {"requestId": request_id, "errorReason": "Aborted"}
            )

    def _count_repeat(self, resource: Resource, response: Response | None) -> None:
        """Count identical responses in a row, which tell polling from paging by a timestamp."""
        if resource.is_code or len(self._digests) > 2 * _MAX_REQUESTS:
            return
        poll_key = resource.poll_key
        digest = hash(response and response.body.translate(None, _DIGITS))
        is_same = self._digests.get(poll_key) == digest
        self.repeats[poll_key] = self.repeats[poll_key] + 1 if is_same else 1
        self._digests[poll_key] = digest

    async def _response_for(self, request_id: str, resource: Resource) -> Response | None:
        if resource.type == "Document":
            has_page, self._has_page = self._has_page, True
            return None if has_page else self._source.response
        if self.guard.refuses(resource) or not resource.may_bring_content or resource.writes:
            return None
        may_write = self._source.is_signed_in and self._may_write(resource)
        if may_write and not self._gate.allows_action(resource.url):
            self._note_failure(resource, _MAY_WRITE)
            return None
        realm = limit_for(self._source.url, self._source.address, resource.url)
        refusal = self._gate.refusal(resource.url, waived=_ONLY_FOR_PAGES, does_act=_acts(resource))
        failure = _FORBIDDEN.get(refusal) if resource.url in self._gate.scope else None
        if realm is not None and not realm.reaches(realm_of_url(resource.url)):
            failure = TOO_PRIVATE
        self._requests += 1
        if self._requests > _MAX_REQUESTS:
            failure = _TOO_MANY
        if failure:
            self._note_failure(resource, failure)
        if failure or refusal is Reason.ACTION:
            return None
        return await self._download(request_id, resource, realm)

    def _may_write(self, resource: Resource) -> bool:
        is_ours = not resource.is_code and resource.url in self._gate.scope
        return not resource.only_reads or (is_ours and surely_acts(resource.url))

    async def _download(
        self, request_id: str, resource: Resource, realm: Realm | None
    ) -> Response | None:
        download = self._downloads.start(resource, realm, self._source.meta)
        self._open[request_id] = resource, download
        self.events += 1
        try:
            response = await asyncio.shield(download.response)
        except (CrawlError, StoppingError) as error:
            self.end_of_run = error
            return None
        finally:
            download.leave()
            del self._open[request_id]
            self.events += 1
        if failure := self._downloads.failure_in(response):
            self._note_failure(resource, failure)
        else:
            self.failed_requests = [
                each for each in self.failed_requests if each.resource.url != resource.url
            ]
        if not isinstance(response, Response):
            return None
        if not (resource.is_code or self.guard.control):
            self.guard.loaded.append((resource, len(response.body)))
            is_json = "json" in header(response.headers, "Content-Type") and response.status == 200
            if resource.url in self._gate.scope and (resource.only_reads or is_json):
                self.data.append(resource)
        if response.status >= 400 and resource.type != "Stylesheet":
            failure = status_failure(response.status, ())
            self.http_errors.append(FailedRequest(resource, failure, response.status in (404, 410)))
        return response

    def _note_failure(self, resource: Resource, failure: Failure) -> None:
        if resource.type != "Stylesheet" and len(self.failed_requests) < _MAX_REQUESTS:
            self.failed_requests.append(FailedRequest(resource, failure))


def _acts(resource: Resource) -> bool | None:
    """Return False for code, even logout.js, or None to let the URL's words decide."""
    return False if resource.is_code else None


def _resource_in(event: dict[str, Any]) -> Resource:
    request = event["request"]
    parts = (base64.b64decode(each.get("bytes", "")) for each in request.get("postDataEntries", ()))
    headers = {name.lower(): value for name, value in request["headers"].items()}
    return Resource(
        event["resourceType"], request["method"], request["url"], headers, b"".join(parts)
    )


def _for_cdp(response: Response) -> dict[str, Any]:
    headers = Headers(response.headers)
    for name in _NOT_FOR_THE_BROWSER:
        headers.pop(name, None)
    lines = [name + b": " + value for name, values in headers.items() for value in values]
    return {
        "responseCode": response.status,
        "responsePhrase": "-",
        "binaryResponseHeaders": base64.b64encode(b"\0".join(lines)).decode(),
        "body": base64.b64encode(response.body).decode(),
    }
