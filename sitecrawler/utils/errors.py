"""Failures that end a command with a short message and an exit code."""

from enum import IntEnum
from importlib import import_module

from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable, without_passwords

# Each extra's library, as a refusal names it, and the modules that must be there.
_EXTRAS = {
    "redis": ("scrapy-redis", ["scrapy_redis"]),
    "pdf": ("pypdfium2", ["pypdfium2"]),
    "office": ("mammoth, python-pptx and openpyxl", ["mammoth", "pptx", "openpyxl"]),
    "warc": ("warcio", ["warcio"]),
    "parquet": ("pyarrow", ["pyarrow"]),
    "xlsx": ("xlsxwriter", ["xlsxwriter"]),
    "render": ("Playwright", ["playwright.async_api", "psutil"]),
}


class ExitCode(IntEnum):
    """The exit codes of the commands."""

    OK = 0
    FAILED = 1
    USAGE = 2
    UNFINISHED = 3
    FINDINGS = 4
    UNREAD = 5


class CrawlError(Exception):
    """A failure whose message tells the user the cause and what to do."""

    exit_code = ExitCode.FAILED

    def __str__(self) -> str:
        return spelt(without_passwords(super().__str__()))


class RefusedError(CrawlError):
    """A refusal of wrong arguments or settings, before anything is fetched or overwritten."""

    exit_code = ExitCode.USAGE


class StateError(CrawlError):
    """A failure to read or write the ledger."""


class StateUnreachableError(StateError):
    """A failure to reach the ledger, which is presumed to be intact."""

    exit_code = ExitCode.UNFINISHED


class CrawlWarning(UserWarning):
    """What a command would print as a warning, for a user of the Python API."""

    def __str__(self) -> str:
        return printable(super().__str__())


def require_extra(extra: str, wanted_by: str) -> None:
    """Raise `RefusedError` if the extra's libraries are not installed."""
    library, modules = _EXTRAS[extra]
    try:
        for name in modules:
            import_module(name)
    except ImportError:
        raise RefusedError(
            f"{wanted_by} needs the {extra} extra, sitecrawler[{extra}], which brings "
            f"{library}. In the project's folder, run: pip install '.[{extra}]'"
        ) from None
