"""The project's logger, which keeps its lines printable, in the user's spelling, and few."""

import logging
from collections import Counter
from enum import Enum

from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable, without_passwords

MOST_OF_A_KIND = 10


class WarningLimit(logging.Filter):
    """A filter that lowers a warning to DEBUG once its kind has been logged ten times.

    Warnings are of one kind if they have the same format and the same reason among their arguments.
    """

    def __init__(self) -> None:
        super().__init__()
        self._logged: Counter[tuple[object, ...]] = Counter()
        self.lowered = 0

    def filter(self, record: logging.LogRecord) -> bool:
        if record.levelno != logging.WARNING or record.msg == "%s":  # that format has no one kind
            return True
        kind = (record.msg, *(each for each in record.args or () if isinstance(each, Enum)))
        self._logged[kind] += 1
        if self._logged[kind] == MOST_OF_A_KIND:
            record.msg = f"{record.msg} (more of this kind are logged only at DEBUG)"
        elif self._logged[kind] > MOST_OF_A_KIND:
            self.lowered += 1
            record.levelno, record.levelname = logging.DEBUG, "DEBUG"
        return logger.isEnabledFor(record.levelno)

    def install(self) -> None:
        logger.filters.insert(0, self)  # the other filters turn the arguments into text


def _make_printable(record: logging.LogRecord) -> bool:
    """Escape the arguments, which may be a site's text."""
    if isinstance(record.args, tuple):
        record.args = tuple(
            printable(without_passwords(str(value)))
            if isinstance(value, str | Exception)
            else value
            for value in record.args
        )
    return True


def _respell(record: logging.LogRecord) -> bool:
    if record.levelno > logging.DEBUG:
        record.msg, record.args = spelt(record.getMessage()), ()
    return True


logger = logging.getLogger("sitecrawler")
logger.addFilter(_make_printable)
logger.addFilter(_respell)
logging.getLogger("scrapy.extensions.feedexport").addFilter(_make_printable)
