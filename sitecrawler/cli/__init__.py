"""The `sitecrawler` command: Scrapy's command line with this project's settings, in any folder.

`main` picks the command, which is `crawl` unless another is named, and hands over to Scrapy. The
commands are in `sitecrawler.commands`, and their base classes are here: `crawling` for those that
run the spider, and `reading` for those that read a stored crawl. `flags` turns the options table
into argparse arguments. `child` runs a crawl in a subprocess for the Python API.
"""

import gc
import os
import pkgutil
import re
import sys

from sitecrawler import __version__
from sitecrawler.utils.errors import ExitCode
from sitecrawler.utils.suggestions import did_you_mean

_LOOKS_LIKE_URL = re.compile(r"[.:/]|^localhost$", re.IGNORECASE)


def looks_like_url(word: str) -> bool:
    return bool(_LOOKS_LIKE_URL.search(word))


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "sitecrawler.settings"
    sys.path.append(os.getcwd())  # for the user's own components, after all that is installed
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:  # outside a running crawl, which handles its own
        print("Interrupted. Run the same command again.", file=sys.stderr)
        sys.exit(ExitCode.UNFINISHED.value)


def _run(words: list[str]) -> None:
    from sitecrawler.cli import flags, usage

    words = flags.attach_dashed_values(words)
    place, command, rest = flags.first_operand(words), "crawl", words
    if place is not None and not looks_like_url(words[place]):
        command, rest = words[place], words[:place] + words[place + 1 :]
    if command == "help" and rest:
        command, rest = rest[0], ["--help"]
    is_ours = command in ("crawl", "help") or command not in _commands()
    if is_ours and {"--version", "-V"}.intersection(rest):
        print(f"sitecrawler {__version__}")
    elif is_ours and (not words or command == "help" or {"--help", "-h"}.intersection(rest)):
        print(usage.help_text())
    elif command == "crawl" or not is_ours:
        _execute(command, rest)
    elif place and words[place - 1].startswith("-"):  # `command` is a mistyped flag's value
        _execute("crawl", words)
    else:
        flags.refuse(
            f"{command} is neither a URL nor a command. {did_you_mean(command, _commands())}"
            f"--help lists the commands. For a host of that name, write http://{command}"
        )


def _execute(command: str, words: list[str]) -> None:
    from scrapy.cmdline import execute

    sys.argv[1:] = [command, *words]  # the commands read it, as they do under `scrapy`
    execute()


def _commands() -> list[str]:
    from importlib.metadata import entry_points

    import scrapy.commands

    import sitecrawler.commands

    modules = pkgutil.iter_modules([*scrapy.commands.__path__, *sitecrawler.commands.__path__])
    return [each.name for each in (*modules, *entry_points(group="scrapy.commands"))]
