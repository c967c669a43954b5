"""Failures that end a command with a short message and an exit code."""

from enum import IntEnum
from importlib import import_module

from sitecrawler.utils.text import without_passwords

# Each extra's library, as a refusal names it, and the modules that must be there.
_EXTRAS = {
    "redis": ("scrapy-redis", ["scrapy_redis"]),
    "pdf": ("pypdfium2", ["pypdfium2"]),
    "warc": ("warcio", ["warcio"]),
    "parquet": ("pyarrow", ["pyarrow"]),
    "xlsx": ("xlsxwriter", ["xlsxwriter"]),
    "render": ("Playwright", ["playwright.async_api", "psutil"]),
}


class ExitCode(IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    UNFINISHED = 3
    FINDINGS = 4
    UNREAD = 5


class CrawlError(Exception):
    """The message names the cause and the way out."""

    exit_code = ExitCode.FAILED

    def __str__(self) -> str:
        return without_passwords(super().__str__())


class RefusedError(CrawlError):
    """Wrong arguments or settings. Nothing was fetched or overwritten."""

    exit_code = ExitCode.USAGE


class StateError(CrawlError):
    """The ledger cannot be read or written."""


class StateUnreachableError(StateError):
    """The ledger stayed out of reach, but is presumed whole."""

    exit_code = ExitCode.UNFINISHED


def require_extra(extra: str, wanted_by: str) -> None:
    library, modules = _EXTRAS[extra]
    try:
        for name in modules:
            import_module(name)
    except ImportError:
        raise RefusedError(
            f"{wanted_by} needs the {extra} extra, sitecrawler[{extra}], which brings "
            f"{library}. In the project's folder, run: pip install '.[{extra}]'"
        ) from None
