"""Spells this program's name and options, for commands that are printed for the user to run."""

import os
import shlex
import shutil
import sys
import sysconfig
from pathlib import Path

from scrapy.settings import BaseSettings

from sitecrawler.utils.text import without_passwords

_NAME = "sitecrawler"


def program() -> str:
    started = Path(sys.argv[0] if sys.argv else "")
    is_script = started.stem == _NAME and started.is_file()
    script = str(started) if is_script else shutil.which(_NAME, path=sysconfig.get_path("scripts"))
    if script is None:  # not installed: it runs from a clone, or from scrapyd's egg
        home = shlex.quote(str(Path(__file__).parents[2]))
        return f"PYTHONPATH={home} {shlex.quote(sys.executable)} -m {_NAME}"
    on_path = shutil.which(_NAME)
    is_on_path = on_path and os.path.samefile(on_path, script)
    return _NAME if is_on_path else shlex.quote(os.path.abspath(script))


def redis_options(settings: BaseSettings) -> str | None:
    """Return the options that name the same Redis, or None if they would show a password."""
    if url := settings["REDIS_URL"]:
        is_secret = without_passwords(url) != url or "password" in url
        return None if is_secret or settings["REDIS_PARAMS"] else f" --redis {shlex.quote(url)}"
    if settings["REDIS_PARAMS"]:
        return None
    names = ("REDIS_HOST", "REDIS_PORT", "REDIS_DB")
    return "".join(f" -s {shlex.quote(f'{n}={settings[n]}')}" for n in names if settings[n])
