"""Failures that end a command with a short message and an exit code."""

from enum import IntEnum

from sitecrawler.utils.text import without_passwords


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
