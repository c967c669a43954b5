"""The file that a command's -O names, which is replaced whole or not at all."""

import argparse
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from sitecrawler.config.writable import cannot_write, check_writable
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.files import is_device, open_device
from sitecrawler.utils.replacing import Replacements, is_being_written
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import printable


def add_output_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-O",
        "--overwrite-output",
        metavar="FILE",
        help="the file, in the format of its extension or of FILE:FORMAT; "
        "-:jsonl is standard output",
    )
    parser.add_argument("-o", "--output", help=argparse.SUPPRESS)


def refuse_to_append(opts: argparse.Namespace, target: str, command: str) -> None:
    if not opts.overwrite_output and Path(target).exists():
        raise RefusedError(f"{target} exists, and {command} never appends. Use -O to replace it.")


@contextmanager
def replacing(name: str, files: Replacements | None = None) -> Iterator[IO[bytes]]:
    """Yield a file that replaces `name` once it is complete, together with any other `files`.

    The name "-" is standard output.
    """
    if name == "-":
        yield sys.stdout.buffer
        return
    path, files = Path(name).expanduser(), files or Replacements()
    check_writable(path)
    try:
        if is_device(path):
            with open_device(path) as file:
                yield file
            return
        _refuse_if_busy(path)
        with files.open(path) as file:
            yield file
        _refuse_if_busy(path)
        files.commit()
    except BrokenPipeError:
        raise
    except OSError as error:
        raise CrawlError(cannot_write(name, error.strerror)) from None
    finally:
        files.discard()


def _refuse_if_busy(path: Path) -> None:
    if is_being_written(path):
        raise RefusedError(f"A crawl is writing {path}. Name another file with -O.")


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        print(printable(f"Warning: {spelt(warning)}"), file=sys.stderr)
