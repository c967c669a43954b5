"""Finds Chromium, or says what to install."""

import os
import shutil
import sys
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path

from sitecrawler.utils.errors import RefusedError, require_extra

_NAMES = (
    *("chromium", "chromium-browser", "chromium-headless-shell"),
    *("google-chrome", "google-chrome-stable", "chrome"),
)
_ON_MACOS = (
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
)
_IN_PLAYWRIGHT_CACHE = (
    *("chrome", "chrome-headless-shell", "headless_shell"),
    *("*.app/Contents/MacOS/*Chrom*",),
)


def find_browser(given: str | None) -> str:
    """Return the path of the browser, or raise `RefusedError` if it or Playwright is missing."""
    if sys.platform == "win32":
        raise RefusedError("--render does not work on Windows. Run the crawler under WSL.")
    require_extra("render", "--render")
    candidates = [os.path.expanduser(given)] if given else _candidates()
    if found := next(filter(None, map(shutil.which, candidates)), None):
        return found
    if given:
        raise RefusedError(
            f"SITECRAWLER_BROWSER={given} is not a program. Give the path of Chromium or Chrome."
        )
    raise RefusedError(
        "--render needs Chromium or Chrome, and found neither. Install one, as with "
        "'apt install chromium' or 'playwright install chromium', or give its path with "
        "-s SITECRAWLER_BROWSER=PATH"
    )


def _candidates() -> Iterator[str]:
    yield from _NAMES + _ON_MACOS
    builds = _playwright_cache().glob("chromium*-*")
    for build in sorted(builds, key=lambda each: each.name.rpartition("-")[2], reverse=True):
        yield from (str(path) for name in _IN_PLAYWRIGHT_CACHE for path in build.glob(f"*/{name}"))


def _playwright_cache() -> Path:
    """Return the folder of Playwright's browsers. Its API names only its own version's build."""
    given = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if given == "0":
        return Path(import_module("playwright").__path__[0], "driver/package/.local-browsers")
    cache = "~/Library/Caches" if sys.platform == "darwin" else os.environ.get("XDG_CACHE_HOME")
    return Path(given or os.path.expanduser(f"{cache or '~/.cache'}/ms-playwright"))
