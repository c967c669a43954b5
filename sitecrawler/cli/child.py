"""A crawl in a process of its own, for `sitecrawler.crawl`.

Twisted's reactor runs once in a process and wants its own loop, and Scrapy takes over logging and
signals. In a child, none of that touches a script or a notebook.
"""

import io
import json
import os
import pickle
import signal
import subprocess
import sys
import tempfile
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

from sitecrawler.config.credentials import PASSWORD, password_for
from sitecrawler.utils.errors import ExitCode, RefusedError

_MAIN = (
    "import json, sys; sys.path = json.loads(sys.argv[1]);"
    f"from {__name__} import serve; serve(sys.argv[2])"
)


def run_in_child(arguments: dict[str, Any], settings: dict[str, Any]) -> tuple[int, str, str]:
    """Run the crawl, and return its exit code, its message and its name."""
    if "-" in (arguments.get("url_list"), arguments.get("cookies")):
        raise RefusedError("From Python, give a file's path and not -, or the URLs as a list.")
    job = io.BytesIO()
    try:
        _Pickler(job).dump((arguments, settings))
    except (pickle.PicklingError, TypeError, AttributeError) as error:
        raise RefusedError(
            f"The crawl runs in another process, which cannot be given this: {error}. "
            "Put your classes and functions in a module that can be imported."
        ) from None
    path = [*map(os.path.abspath, sys.path), os.getcwd()]
    # Ask for the password here, since the child has no terminal.
    asked = {PASSWORD: password_for(user)} if (user := arguments.get("login_user")) else {}
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")
        command = [sys.executable, "-c", _MAIN, json.dumps(path), str(result)]
        # Its own session keeps Ctrl-C from the child. We stop it once, by closing its input.
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, start_new_session=True, env=os.environ | asked
        )
        assert child.stdin
        try:
            with suppress(BrokenPipeError):
                child.stdin.write(job.getvalue())
                child.stdin.flush()
            child.wait()
        finally:
            with suppress(BrokenPipeError):
                child.stdin.close()
            child.wait()
        if not result.exists():
            return ExitCode.FAILED, f"The crawl's process ended with code {child.returncode}.", ""
        code, message, name = json.loads(result.read_text())
        return code, message, name


class _Pickler(pickle.Pickler):
    """A pickler that refuses what `__main__` defines, since the child cannot import it."""

    def reducer_override(self, value: Any) -> Any:
        if getattr(value, "__module__", "") == "__main__":
            raise pickle.PicklingError(f"{value!r} is defined in a script or a notebook")
        return NotImplemented


def serve(result: str) -> None:
    """Run the crawl that is pickled on standard input, and write its outcome to `result`."""
    from scrapy.crawler import AsyncCrawlerProcess
    from scrapy.exceptions import UsageError
    from scrapy.settings import Settings

    from sitecrawler.cli import crawling
    from sitecrawler.cli.advice import Advice
    from sitecrawler.cli.conclusion import Exit
    from sitecrawler.spiders.site import SiteSpider

    arguments, given = pickle.load(sys.stdin.buffer)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a notebook's kernel ignores it
    threading.Thread(target=_stop_with_parent, daemon=True).start()
    settings = Settings()
    settings.setmodule("sitecrawler.settings")
    settings.setdict({"LOG_LEVEL": "WARNING", **given}, "cmdline")
    try:
        crawling.hide_banner(settings)
        process = AsyncCrawlerProcess(settings)
        ending = crawling.run_spider(process, SiteSpider, arguments, Advice(), prints_errors=False)
    except UsageError as error:
        ending = Exit(ExitCode.USAGE, str(error))
    with suppress(FileNotFoundError):  # the parent has exited and removed the folder
        Path(result).write_text(json.dumps(ending))


def _stop_with_parent() -> None:
    os.read(0, 1)
    signal.raise_signal(signal.SIGINT)
