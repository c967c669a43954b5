"""Scrapy's signals, with a handler's panic logged like any other of its errors.

Scrapy catches only an `Exception`. Any other skips the remaining handlers and escapes into the
downloader or the engine, which then wait for ever.
"""

from typing import Any

from scrapy.exceptions import StopDownload
from scrapy.signalmanager import SignalManager
from twisted.python.failure import Failure

from sitecrawler.utils.log import logger
from sitecrawler.utils.signals import has_handlers

_Results = list[tuple[Any, Any]]


class GuardedSignals(SignalManager):
    """What `dont_log` names is caught for each handler, so it names everything, and we log."""

    def send_catch_log(self, signal: Any, dont_log: Any = (), **kwargs: Any) -> _Results:
        if not has_handlers(self.sender, signal):
            return []
        results = super().send_catch_log(signal, dont_log=(BaseException,), **kwargs)
        for handler, result in results:
            if isinstance(result, Failure):
                _report(handler, result.value, dont_log)
        return results

    async def send_catch_log_async(
        self, signal: Any, dont_log: Any = (), **kwargs: Any
    ) -> _Results:
        results = await super().send_catch_log_async(signal, dont_log=(BaseException,), **kwargs)
        for handler, result in results:
            if isinstance(result, BaseException):
                _report(handler, result, dont_log)
        return results


def _report(handler: object, error: Any, expected: Any) -> None:
    if isinstance(error, KeyboardInterrupt):  # a real cancellation passes by itself
        raise error
    expected = expected if isinstance(expected, type) else tuple(expected)
    if not isinstance(error, (StopDownload, expected)):
        logger.error("Error caught on signal handler: %s", handler, exc_info=error)
