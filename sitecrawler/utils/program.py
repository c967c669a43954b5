"""Spells this program's name and options, for commands that are printed for the user to run."""

import configparser
import os
import shlex
import shutil
import sys
import sysconfig
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from sitecrawler.utils.scrapy_cfg import ENVVAR, read_config
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.started import SCRAPY, SITECRAWLER, main_module, script_name, started_as
from sitecrawler.utils.text import without_passwords


def program() -> str:
    """Return the words that start the program as the user did, or else that start ours."""
    name, module = started_as(), main_module()
    if script_name():
        start = _script(name, sys.argv[0] if Path(sys.argv[0]).is_file() else None)
    elif name and module.startswith(name + "."):  # which leaves out scrapyd's runner
        start = _module(name)
    else:
        return our_program()
    return _settings_variable(name) + start


def our_program() -> str:
    """Return the words that start `sitecrawler`, which has the commands that stock Scrapy lacks."""
    return _script(SITECRAWLER)


def _script(name: str, path: str | None = None) -> str:
    if not (script := path or _installed(name)):
        return _module(name)
    on_path = shutil.which(name)
    is_on_path = on_path and os.path.samefile(on_path, script)
    return name if is_on_path else shlex.quote(os.path.abspath(script))


def _module(name: str) -> str:
    typed = sys.orig_argv[0]
    is_found = os.path.basename(typed) == typed and shutil.which(typed) == sys.executable
    start = f"{shlex.quote(typed if is_found else sys.executable)} -m {name}"
    if name == SCRAPY or _installed(name):
        return start
    # It runs from a clone, or from scrapyd's egg.
    return f"PYTHONPATH={shlex.quote(str(Path(__file__).parents[2]))} {start}"


def _installed(name: str) -> str | None:
    return shutil.which(name, path=sysconfig.get_path("scripts"))


def _settings_variable(name: str) -> str:
    """Return the assignment that names the settings, unless the program finds them by itself."""
    found = "sitecrawler.settings" if name == SITECRAWLER else None
    with suppress(configparser.Error, UnicodeError):
        found = read_config().get("settings", "default", fallback=found)
    module = os.environ.get(ENVVAR)
    return f"{ENVVAR}={shlex.quote(module)} " if module and module != found else ""


def redis_options(settings: Mapping[Any, Any]) -> str | None:
    """Return the options that name the same Redis, or None if they would show a password."""
    if url := settings["REDIS_URL"]:
        is_secret = without_passwords(url) != url or "password" in url
        return (
            None if is_secret or settings["REDIS_PARAMS"] else spelt(f" --redis {shlex.quote(url)}")
        )
    if settings["REDIS_PARAMS"]:
        return None
    names = ("REDIS_HOST", "REDIS_PORT", "REDIS_DB")
    return "".join(f" -s {shlex.quote(f'{n}={settings[n]}')}" for n in names if settings[n])
