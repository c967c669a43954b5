"""Lets any component end the run."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from sitecrawler.ledger import ending
from sitecrawler.net.failures import StoppingError, is_interruption
from sitecrawler.utils.errors import CrawlError, ExitCode
from sitecrawler.utils.log import logger


class Closer:
    """Holds the reason for which the run ends, which any component may give."""

    def __init__(self) -> None:
        self.ending: ending.Ending | None = None
        self.stopped = asyncio.Event()

    @property
    def has_succeeded(self) -> bool:
        """Whether the run has ended well, and so may replace files."""
        return self.ending is not None and self.ending.code is ExitCode.OK

    def stop(self, cause: ending.Ending) -> None:
        """End the run. The first cause stands, but a failure overrides an end or an interrupt."""
        yields = self.ending and (self.ending.is_at_its_end or self.ending.reason == "shutdown")
        if self.ending is None or (cause.code and yields):
            self.ending = cause
        self.stopped.set()

    def if_succeeded(self, replace_files: Callable[[], None]) -> None:
        """Replace files only if the run has succeeded. Call it once the feeds have closed."""
        if self.has_succeeded:
            with self.on_error():
                replace_files()

    @contextmanager
    def on_error(self) -> Iterator[None]:
        """End the run on whatever the block raises. The run then gives back its leases."""
        try:
            yield
        except StoppingError:
            pass
        except CrawlError as error:
            self.stop(ending.from_error(error))
        except BaseException as error:
            if is_interruption(error):
                raise
            logger.exception("Internal error")
            message = f"Internal error: {error!r}"
            self.stop(ending.Ending("internal_error", ExitCode.FAILED, message))
