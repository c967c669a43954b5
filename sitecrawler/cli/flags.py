"""The options table as argparse arguments.

Each flag stands for a spider argument (-a) or a setting (-s), which its action adds to the parsed
options. This module also reads the command line's words, to make up for three limits of argparse:

- It has no wildcard, so `add_flags` adds each --css-NAME and --xpath-NAME that was typed.
- It gives a switch the next word, as in `--render URL`, so `operands` puts that word back.
- It takes the value in `--exclude -old` for a flag, so `sitecrawler` passes on `--exclude=-old`.
"""

import argparse
import re
import sys
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from typing import Any, NoReturn

from sitecrawler import settings
from sitecrawler.config.options import SELECTORS, TRUTHS, Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.utils.errors import ExitCode, RefusedError
from sitecrawler.utils.suggestions import closest
from sitecrawler.utils.text import printable, without_passwords

_SCRAPY_SWITCHES = ("--nolog", "--pdb", "--help", "-h", "--version", "-V", "--")
_SCRAPY_VALUE_FLAGS = (
    *("--output", "--overwrite-output", "--set", "--loglevel", "--logfile", "--pidfile"),
    *("--profile", "-o", "-O", "-s", "-a", "-L"),
)
_START_URL_FLAG = re.compile(r"^--start[-_]url(?:=|$)")
# Each of our flags, with the names that other tools give it.
_KNOWN_AS = {
    "--max-pages": "limit pages max page-limit max-urls n",
    "--max-depth": "depth level d l",
    "--concurrency": "threads workers parallel jobs c j",
    "--delay": "wait sleep throttle rate",
    "--folder": "no-parent prefix",
    "--url-list": "input input-file urls file list from-file i",
    "--start-url": "url sitemap site",
    "--login-user": "user username email u",
    "--login-url": "login",
    "--cookies": "load-cookies cookie-jar b",
    "--user-agent": "ua agent A U",
    "--proxy": "x socks5 socks5-hostname proxy-server",
    "--render": "js javascript browser headless playwright chromium spa dynamic",
    "--check": "checks audit assets fragments external check-links",
    "--fail-on": "fail strict",
    "--job": "resume jobdir dir",
    "--content": "markdown text",
    "--documents": "pdf pdfs",
    "--exclude": "ignore skip reject deny",
    "--include": "only match accept allow",
    "-O": "out format csv json",
    "-s DOWNLOAD_TIMEOUT=SECONDS": "timeout max-time",
    "-s DOWNLOAD_VERIFY_CERTIFICATES=False": "insecure no-check-certificate k",
    "-s SITECRAWLER_CLIENT_CERT=FILE": "cert certificate client-cert",
    "-s ROBOTSTXT_OBEY=False": "no-robots ignore-robots robots",
    "-s RETRY_TIMES=N": "retries retry tries",
    "--loglevel": "verbose debug quiet v q",
}
_PASSWORD = (
    "No flag takes the password, as other users could see it. Set the environment variable "
    "SITECRAWLER_LOGIN_PASSWORD, or let a terminal ask for it."
)


class Flag(argparse.Action):
    """The action of an option's flag: check the value, and add the -a or -s that it stands for."""

    def __init__(self, option: Option, words: Sequence[str], **kwargs: Any) -> None:
        # A switch may have a value. For any other flag, `__call__` reports a missing one.
        super().__init__(nargs="?", default=argparse.SUPPRESS, **kwargs)
        self.option = option
        self._words = words

    def __call__(
        self,
        parser: argparse.ArgumentParser,
        namespace: argparse.Namespace,
        value: Any,
        flag: str | None = None,
    ) -> None:
        assert flag
        option = self.option
        if value is None and f"{flag}=--" in self._words:  # argparse drops this value
            value = "--"
        if option.value and value is None:
            refuse(f"{flag} needs a value: {flag} {option.value}")
        if value is not None and not self._is_own_value(flag, value):
            namespace.operands.append(value)
            value = None
        try:
            self._store(namespace, flag, "true" if value is None else value)
        except RefusedError as error:
            refuse(str(error))

    def _is_own_value(self, flag: str, value: str) -> bool:
        return _accepts(self.option, value) or f"{flag}={value}" in self._words

    def _store(self, opts: argparse.Namespace, flag: str, text: str) -> None:
        option, value = self.option, self.option.read(text, flag)
        if option.name == "start_url":
            opts.operands.append(text)
        elif option.setting:
            if option.repeats:
                opts.repeated.setdefault(option.setting, []).append(value)
                value = " ".join(opts.repeated[option.setting])
            opts.set.append(f"{option.setting}={value}")
            if option.name == "concurrency" and value > settings.CONCURRENT_REQUESTS:
                opts.set.append(f"CONCURRENT_REQUESTS={value}")
        elif option.name.startswith(SELECTORS):
            opts.spargs.append(f"{_name_of(flag)}={text}")
        else:
            is_negated = _name_of(flag) == f"no_{option.name}"
            if not option.value and (is_negated or text.lower() not in option.words):
                text = str(bool(value) != is_negated).lower()
            opts.spargs.append(f"{option.name}={text}")


def add_flags(
    group: "argparse._ActionsContainer", options: Iterable[Option], words: Sequence[str] = ()
) -> None:
    """Add each option's flags to a parser, or to a group of one. `words` is the command line."""
    group.set_defaults(operands=[], repeated={})
    typed = [word.partition("=")[0] for word in words]
    for option in options:
        spellings = [option.flag, option.short, "" if option.value else option.negated_flag]
        # Such as --css-price, or --max_pages with an underscore.
        spellings += [flag for flag in typed if _option_for(flag) is option]
        group.add_argument(
            *dict.fromkeys(filter(None, spellings)),
            action=Flag,
            option=option,
            words=words,
            help=option.help.replace("%", "%%"),
        )


def operands(leftovers: Iterable[str], opts: argparse.Namespace, words: Sequence[str]) -> list[str]:
    """Return argparse's leftover words and the operands that flags took, in the typed order."""
    places: dict[str, int] = {}
    for place, (before, word) in enumerate(pairwise(["", *words])):
        if _START_URL_FLAG.fullmatch(before) or not _takes(before, word):
            places.setdefault(_START_URL_FLAG.sub("", word), place)
    found = [word for word in (*leftovers, *opts.operands) if word != "--"]
    return sorted(found, key=lambda word: places.get(word, 0))


def first_operand(words: Sequence[str]) -> int | None:
    """Return the index of the first word that is neither a flag nor a flag's value."""
    for place, (before, word) in enumerate(pairwise(["", *words])):
        if not word.startswith("-") and not _takes(before, word):
            return place
    return None


def attach_dashed_values(words: Iterable[str]) -> list[str]:
    """Return the words with `--exclude -old` as `--exclude=-old`, which argparse can read."""
    attached: list[str] = []
    for word in words:
        is_dashed = word.startswith("-") and word != "-"
        if is_dashed and attached and _option_for(attached[-1]) and _takes(attached[-1], word):
            attached[-1] += f"={word}"
        else:
            attached.append(word)
    return attached


def values_of(name: str, arguments: Iterable[str]) -> list[str]:
    """Return every value that -a NAME=VALUE gives for a name. Scrapy would keep only the last."""
    return [each.partition("=")[2] for each in arguments if each.startswith(name + "=")]


def refuse(message: str) -> NoReturn:
    """Print a usage error as one line with no password in it, and exit with code 2."""
    print(printable(without_passwords(message)), file=sys.stderr)
    sys.exit(ExitCode.USAGE.value)


def unknown_flag_message(word: str, names: Collection[str], scrapy_flags: Iterable[str]) -> str:
    """Name the flag, without its value, and the nearest one that the command has.

    `names` are the command's options, and `scrapy_flags` its other flags.
    """
    flag = word.partition("=")[0] if word.startswith("--") else word.split()[0][:20]
    if _option_for(flag[:2]):  # its value may be joined to it, as in -HX-Key:secret
        flag = flag[:2]
    bare = flag.lstrip("-")
    if "pass" in bare.lower() and "login_url" in names:
        return f"Unknown option {flag}. {_PASSWORD}"
    if _option_for(flag):
        return f"This command has no option {flag}. Its --help lists those it has."
    ours = [OPTIONS[name] for name in names]
    choices = [option.flag for option in ours] + list(scrapy_flags)
    choices += [option.negated_flag for option in ours if not option.value]
    meant = [each for each, others in _KNOWN_AS.items() if bare in others.split()]
    usable = (each for each in meant if each in choices or not each.startswith("--"))
    name = next(usable, None) or closest(flag, choices)
    guess = f"Did you mean {name}? " if name else ""
    return f"Unknown option {flag}. {guess}--help lists them all."


def _accepts(option: Option, word: str) -> bool:
    """Return whether the word can be the option's value. A switch takes only a few words."""
    return bool(option.value) or word.lower() in (*TRUTHS, *option.words)


def _takes(flag: str, word: str) -> bool:
    """Return whether `word` is the value of the flag before it."""
    if word in _SCRAPY_SWITCHES + _SCRAPY_VALUE_FLAGS or _option_for(word.partition("=")[0]):
        return False
    option = _option_for(flag)
    return _accepts(option, word) if option else flag in _SCRAPY_VALUE_FLAGS


def _name_of(flag: str) -> str:
    return flag.removeprefix("--").replace("-", "_")


def _option_for(flag: str) -> Option | None:
    """Return the option of a flag in any spelling, or None for any other word."""
    if not flag.startswith("--") or "=" in flag:
        return next((each for each in OPTIONS.values() if flag and each.short == flag), None)
    name = _name_of(flag)
    if name.startswith(SELECTORS):
        return OPTIONS[name.partition("_")[0] + "_NAME"]
    switch = OPTIONS.get(name.removeprefix("no_"))
    return switch if switch and not switch.value else OPTIONS.get(name)
