"""The `sitecrawler` command: Scrapy's command line, with our commands, in any folder.

`main` picks the command, which is `crawl` unless another is named, and runs it with the settings of
the user's project, or with ours where there is none. The commands are in `sitecrawler.commands`,
and their base classes are here: `crawling` for those that Scrapy runs, and `reading` for those that
read a stored crawl and need no Scrapy. `flags` turns the options table into argparse arguments.
`child` runs a crawl in a subprocess for the Python API. Modules that a reading command imports must
not import Scrapy or itemadapter at their top, and a new reading command goes into `_READING`.

Private parts of libraries, and what each is for:

- `command.py`: the `error` of a command's parser, which is replaced, for refusals in one line with
  no password in them.
- `plain.py`: argparse's `_parse_optional`, which is overridden as Scrapy does, for `-O -:jsonl`.
"""

import gc
import os
import re
import sys
from importlib import import_module

from sitecrawler import __version__
from sitecrawler.utils.errors import ExitCode, RefusedError
from sitecrawler.utils.process import GC_THRESHOLD_AT_START
from sitecrawler.utils.suggestions import did_you_mean

_LOOKS_LIKE_URL = re.compile(r"[.:/]|^localhost$", re.IGNORECASE)
_OUR_COMMANDS = "sitecrawler.commands"
_CRAWLING = ("crawl", "runspider")
_READING = ("delete", "diff", "explain", "export", "report", "status")


def looks_like_url(word: str) -> bool:
    return bool(_LOOKS_LIKE_URL.search(word))


def main() -> None:
    sys.path.append(os.getcwd())  # for the user's own components, after all that is installed
    gc.set_threshold(GC_THRESHOLD_AT_START)
    try:
        _run(sys.argv[1:])
    except KeyboardInterrupt:  # outside a running crawl, which handles its own
        print("Interrupted. Run the same command again.", file=sys.stderr)
        sys.exit(ExitCode.UNFINISHED.value)
    except RefusedError as error:  # the project cannot be loaded
        from sitecrawler.cli import flags

        flags.refuse(f"{error} To do without it, set SCRAPY_SETTINGS_MODULE=sitecrawler.settings")


def _run(words: list[str]) -> None:
    from sitecrawler.cli import flags, usage

    words = flags.attach_dashed_values(words)
    place, command, rest = flags.first_operand(words), "crawl", words
    if place is not None and not looks_like_url(words[place]):
        command, rest = words[place], words[:place] + words[place + 1 :]
    if command == "help" and rest:
        command, rest = rest[0], ["--help"]
    is_ours = command in ("crawl", "help") or not (command in _READING or command in _commands())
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
    from sitecrawler.config.project import project_settings

    settings = project_settings()
    os.environ["SCRAPY_SETTINGS_MODULE"] = settings["SETTINGS_MODULE"]  # as Scrapy does
    if command in _READING:
        sys.argv[1:] = words  # the commands read it, as they do under `scrapy`
        import_module(f"{_OUR_COMMANDS}.{command}").Command().main(settings)

    from scrapy.cmdline import execute

    sys.argv[1:] = [command, *words]
    if command in _CRAWLING:
        settings["COMMANDS_MODULE"] = _OUR_COMMANDS
        execute(settings=settings.for_scrapy())
    else:
        execute()  # with the project's settings alone


def _commands() -> list[str]:
    from importlib.metadata import entry_points

    from sitecrawler.config.project import importing, project_settings

    names = [*_modules_of("scrapy.commands"), *_READING]
    if package := project_settings()["COMMANDS_MODULE"]:
        with importing(f"the project's commands, {package}"):
            names += _modules_of(package)
    return names + [each.name for each in entry_points(group="scrapy.commands")]


def _modules_of(package: str) -> list[str]:
    """Return the last names of a package's modules, or a lone module's own."""
    import pkgutil

    if folders := getattr(import_module(package), "__path__", None):
        return [each.name for each in pkgutil.iter_modules(folders)]
    return [package.rpartition(".")[2]]
