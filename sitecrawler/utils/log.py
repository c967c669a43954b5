"""The project's logger. Arguments may be a site's text, so they are made printable."""

import logging

from sitecrawler.utils.text import printable, without_passwords


def _make_printable(record: logging.LogRecord) -> bool:
    if isinstance(record.args, tuple):
        record.args = tuple(
            printable(without_passwords(str(value)))
            if isinstance(value, str | Exception)
            else value
            for value in record.args
        )
    return True


logger = logging.getLogger("sitecrawler")
logger.addFilter(_make_printable)
logging.getLogger("scrapy.extensions.feedexport").addFilter(_make_printable)
