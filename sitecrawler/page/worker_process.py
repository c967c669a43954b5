"""The program of a worker process: it calls each function that it is sent, and replies in order.

A message is a `HEAD` and then a pickle. A call's pickle is the function. A reply's is a pair of the
result and the error, of which one is None. The process's first message only says that it is ready.
"""

import gc
import multiprocessing
import os
import pickle
import signal
import socket
import struct
import threading
import time
from contextlib import suppress
from importlib import import_module

from sitecrawler.utils.process import GC_THRESHOLDS

# The pickle's length, and the seconds of CPU that the call may take or has taken.
HEAD = struct.Struct("<Qd")


def message(value: object, seconds: float) -> bytes:
    pickled = pickle.dumps(value, pickle.HIGHEST_PROTOCOL)
    return HEAD.pack(len(pickled), seconds) + pickled


def serve(connection: socket.socket) -> None:
    """Answer calls until the crawl closes the connection. Ctrl-C is left to the crawl."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    gc.disable()  # importing makes many objects and no garbage
    import_module("sitecrawler.page.job")  # now, while the crawl still works for itself
    gc.freeze()
    gc.set_threshold(*GC_THRESHOLDS)
    gc.enable()
    with suppress(OSError, struct.error), connection.makefile("rb") as calls:
        connection.sendall(message(None, 0))
        while True:
            length, seconds = HEAD.unpack(calls.read(HEAD.size))
            connection.sendall(_reply_to(calls.read(length), seconds))


def _reply_to(call: bytes, seconds: float) -> bytes:
    began = time.process_time()
    _limit_cpu(seconds)
    try:
        return message((pickle.loads(call)(), None), time.process_time() - began)
    except BaseException as error:  # a native library's panic is no Exception
        try:
            return message((None, error), 0)
        except Exception:
            return message((None, RuntimeError(repr(error))), 0)
    finally:
        _limit_cpu(0)


def _limit_cpu(seconds: float) -> None:
    """Have SIGPROF end the process after so much CPU, since the parser cannot be interrupted."""
    if hasattr(signal, "setitimer"):
        signal.setitimer(signal.ITIMER_PROF, seconds)


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
