"""Classifies what went wrong with a request, and whether a retry could help."""

import asyncio
import os
import re
import socket
import ssl
from collections.abc import Collection, Iterator
from http import HTTPStatus

from scrapy import Request, exceptions

from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.redirects import Hop
from sitecrawler.net.retry import Failure
from sitecrawler.utils.compression import TooLargeError
from sitecrawler.utils.errors import CrawlError

_NETWORK_ERRORS = (
    OSError,
    exceptions.CannotResolveHostError,
    exceptions.DownloadConnectionRefusedError,
    exceptions.DownloadFailedError,
)
_ABOUT_OUR_CERTIFICATE = re.compile(r"alert (unknown ca|\w+ certificate|certificate \w+)")

TOO_PRIVATE = Failure(Reason.OFF_SITE, "its address is more private than the page's", False)


class TooPrivateError(OSError):
    """A connection was to go to an address more private than the request's realm."""


class StoppingError(exceptions.IgnoreRequest):
    """The run is ending. The request's entry goes back to the queue."""


class StaleConnectionError(exceptions.DownloadFailedError):
    """A kept-alive connection turned out to be closed, which is no fault of the URL."""


class ProxyError(exceptions.DownloadFailedError):
    """A request got no answer through its proxy, which may or may not be the site's fault."""


class ProxyDownError(ProxyError):
    """A proxy cannot be reached or will not serve us, so the request has not gone to the site."""


class FailedError(exceptions.IgnoreRequest):
    """An error that carries an already classified `Failure`."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


class RedirectedError(exceptions.IgnoreRequest):
    """A leased request was redirected. `fault` is what is wrong with the Location, if anything."""

    def __init__(self, hop: Hop, fault: Reason, replacement: Request | None = None) -> None:
        super().__init__(f"{hop['url']} -> {hop['to']}")
        self.hop = hop
        self.fault = fault
        self.replacement = replacement  # what a user's middleware asked for instead


def is_interruption(error: BaseException) -> bool:
    """Return whether the error must be re-raised.

    Callers catch every other `BaseException`, as a native library's panic is no `Exception`.
    """
    if isinstance(error, asyncio.CancelledError):
        task = asyncio.current_task()
        return task is None or task.cancelling() > 0
    return isinstance(error, KeyboardInterrupt | GeneratorExit)


def ends_the_run(error: BaseException) -> bool:
    """Return whether the error concerns the whole run, rather than the URL that met it."""
    return isinstance(error, CrawlError | StoppingError) or is_interruption(error)


def exception_failure(error: BaseException, place: str = "") -> Failure:
    """Return a failure for a bug. A retry would fail alike, but a resume may follow a fix."""
    return Failure(Reason.PARSE_ERROR, f"{error!r}"[:300] + place, transient=True, is_last=True)


def status_failure(status: int, retried: Collection[int]) -> Failure:
    try:
        detail = f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        detail = f"HTTP {status}"
    return Failure(Reason.HTTP_ERROR, detail, status in retried, status)


def classify(error: BaseException, host_has_responded: bool) -> Failure:
    if isinstance(error, FailedError):
        return error.failure
    if isinstance(error, ProxyError):
        return Failure(Reason.PROXY_ERROR, str(error), True)
    causes, detail = list(_causes(error)), describe(error)
    for cause in causes:
        if isinstance(cause, TooPrivateError):
            return TOO_PRIVATE
        if isinstance(cause, socket.gaierror):
            # A name that worked a moment ago is the network's fault, whatever the resolver says.
            transient = host_has_responded or cause.errno == socket.EAI_AGAIN
            return Failure(Reason.DNS_ERROR, detail, transient)
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Failure(Reason.TLS_ERROR, getattr(causes[-1], "verify_message", detail), False)
    if is_tls_refusal(error):
        if alert := _ABOUT_OUR_CERTIFICATE.search(detail):
            return Failure(Reason.CLIENT_CERTIFICATE, f"TLS alert: {alert[1]}", False)
        return Failure(Reason.TLS_ERROR, detail, host_has_responded)
    if isinstance(error, exceptions.DownloadTimeoutError | TimeoutError):
        return Failure(Reason.TIMEOUT, str(error) or "timed out", True)
    if isinstance(error, exceptions.DownloadCancelledError | TooLargeError):
        return Failure(Reason.TOO_LARGE, detail, False)
    if isinstance(error, exceptions.UnsupportedURLSchemeError):
        return Failure(Reason.INVALID_URL, detail, False)
    if isinstance(error, exceptions.IgnoreRequest | exceptions.StopDownload):
        return Failure(Reason.DROPPED, detail, False)
    if isinstance(error, exceptions.ResponseDataLossError):
        return Failure(Reason.CUT_OFF, detail, True)
    if isinstance(error, _NETWORK_ERRORS):
        return Failure(Reason.CONNECTION_ERROR, detail, True)
    return Failure(Reason.PARSE_ERROR, f"{error!r}"[:300] + " while downloading", True)


def is_tls_refusal(error: BaseException) -> bool:
    """Return whether one side refused the other's TLS, and did not merely drop the connection."""
    *_, root = _causes(error)
    cut_tls = ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError
    return isinstance(root, ssl.SSLError) and not isinstance(root, cut_tls)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def describe(error: BaseException) -> str:
    *_, root = _causes(error)
    if isinstance(root, ConnectionError) and root.errno:
        return os.strerror(root.errno)
    return " ".join(str(root).split())[:300] or type(root).__name__
