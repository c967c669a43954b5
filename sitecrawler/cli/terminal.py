"""A crawl outlives its terminal for long enough to close its feeds."""

import os
import signal
import sys


def stop_at_hangup() -> None:
    """As at SIGTERM, unless nohup has said otherwise."""
    if hasattr(signal, "SIGHUP") and signal.getsignal(signal.SIGHUP) is signal.SIG_DFL:
        signal.signal(signal.SIGHUP, _hung_up)


def mend_closed_stderr() -> None:
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w")  # noqa: SIM115


def tell(text: str) -> None:
    try:
        print(text, file=sys.stderr, flush=True)
    except OSError:
        _silence()


def flush_stderr() -> None:
    """What cannot be written by the end would change the exit code."""
    try:
        sys.stderr.flush()
    except OSError:
        _silence()


def _hung_up(*_: object) -> None:
    # A closing terminal and its shell may each send one, and a second SIGTERM stops by force.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    try:
        os.write(sys.stderr.fileno(), b"")
    except OSError:
        _silence()
    signal.raise_signal(signal.SIGTERM)


def _silence() -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stderr.fileno())
