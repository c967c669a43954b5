"""Names what went wrong with a request, and whether trying again could help."""

import os
import socket
import ssl
import zlib
from collections.abc import Collection, Iterator
from gzip import BadGzipFile
from http import HTTPStatus

from scrapy import exceptions

from sitecrawler.extract.compression import TooLargeError
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.retry import Failure


class StoppingError(exceptions.IgnoreRequest):
    """The run is ending. The request's entry goes back to the queue."""


class RepeatError(Exception):
    """The download handler has to ask again in another way, which takes a turn of its own."""


class HostFailedError(exceptions.IgnoreRequest):
    """The host has had all its chances, so the request is not sent."""

    def __init__(self, failure: Failure) -> None:
        super().__init__(failure.detail)
        self.failure = failure


def status_failure(status: int, retried: Collection[int]) -> Failure:
    try:
        detail = f"HTTP {status} {HTTPStatus(status).phrase}"
    except ValueError:
        detail = f"HTTP {status}"
    return Failure(Reason.HTTP_ERROR, detail, status in retried, status)


def classify(error: BaseException, host_has_answered: bool) -> Failure:
    causes = list(_causes(error))
    detail = _describe(causes)
    for cause in causes:
        if isinstance(cause, socket.gaierror):
            # A name that worked a moment ago is the network's fault, whatever the resolver says.
            transient = host_has_answered or cause.errno == socket.EAI_AGAIN
            return Failure(Reason.DNS_ERROR, detail, transient)
        if isinstance(cause, ssl.SSLCertVerificationError):
            return Failure(Reason.TLS_ERROR, getattr(causes[-1], "verify_message", detail), False)
    cut_tls = ssl.SSLEOFError | ssl.SSLZeroReturnError | ssl.SSLSyscallError
    if isinstance(causes[-1], ssl.SSLError) and not isinstance(causes[-1], cut_tls):
        return Failure(Reason.TLS_ERROR, detail, host_has_answered)
    if isinstance(error, exceptions.DownloadTimeoutError | TimeoutError):
        return Failure(Reason.TIMEOUT, str(error) or "timed out", True)
    if (
        isinstance(error, exceptions.DownloadCancelledError | TooLargeError)
        or "MaxSize" in type(causes[-1]).__name__
    ):
        return Failure(Reason.TOO_LARGE, detail, False)
    if isinstance(error, exceptions.UnsupportedURLSchemeError):
        return Failure(Reason.INVALID_URL, detail, False)
    if isinstance(error, exceptions.IgnoreRequest):
        return Failure(Reason.DROPPED, detail, False)
    if isinstance(error, exceptions.ResponseDataLossError | zlib.error | BadGzipFile | EOFError):
        return Failure(Reason.CUT_OFF, detail, True)
    return Failure(Reason.CONNECTION_ERROR, detail, True)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__


def _describe(causes: list[BaseException]) -> str:
    root = causes[-1]
    if isinstance(root, ConnectionError) and root.errno:
        return os.strerror(root.errno)
    return " ".join(str(root).split())[:300] or type(root).__name__
