"""Turns our flags into the -a and -s that they stand for, before Scrapy's parser sees them."""

import argparse
import difflib
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NoReturn

from sitecrawler import settings
from sitecrawler.cli.usage import flags_text
from sitecrawler.config.options import SELECTORS, TRUTHS, Option
from sitecrawler.config.registry import OPTIONS
from sitecrawler.utils.errors import ExitCode, RefusedError
from sitecrawler.utils.text import printable, without_passwords

_SCRAPYS_SWITCHES = ("--nolog", "--pdb", "--help", "-h", "--version", "-V", "--")
_SCRAPYS_WITH_A_VALUE = (
    *("--output", "--overwrite-output", "--set", "--loglevel", "--logfile", "--pidfile"),
    *("--profile", "-o", "-O", "-s", "-a", "-L"),
)
# What other tools call them.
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
    "--render": "js javascript browser headless playwright chromium spa dynamic",
    "--check": "checks audit assets fragments external check-links",
    "--fail-on": "fail strict",
    "--job": "resume jobdir dir",
    "--content": "markdown text",
    "--exclude": "ignore skip reject deny",
    "--include": "only match accept allow",
    "-O": "out format csv json",
    "-s DOWNLOAD_TIMEOUT=SECONDS": "timeout max-time",
    "-s DOWNLOAD_VERIFY_CERTIFICATES=False": "insecure no-check-certificate k",
    "-s ROBOTSTXT_OBEY=False": "no-robots ignore-robots robots",
    "-s RETRY_TIMES=N": "retries retry tries",
    "--loglevel": "verbose debug quiet v q",
}
_PASSWORD = (
    "No flag takes the password, as other users could see it. Set the environment variable "
    "SITECRAWLER_LOGIN_PASSWORD, or let a terminal ask for it."
)


def accept(parser: argparse.ArgumentParser, names: Collection[str]) -> None:
    """Make a command's parser take these options' flags, and refuse in one line."""
    parse, format_help = parser.parse_known_args, parser.format_help

    def parse_flags(args: Sequence[str] = ()) -> Any:
        try:
            opts, rest = parse(list(translated(args, names)))
            for word in rest:
                if word.startswith("-") and word.strip("-"):
                    raise _unknown(word, names, re.findall(r"--\w[\w-]+", format_help()))
        except RefusedError as error:
            refuse(str(error))
        opts.words = list(args)
        return opts, [word for word in rest if word != "--"]

    def help_with_flags() -> str:
        text = format_help()
        if "sitecrawler" in Path(sys.argv[0]).parts[-2:]:
            text = text.replace("  scrapy ", "  sitecrawler ", 1)
        return f"{text}\n{flags_text(OPTIONS[name] for name in names)}\n"

    vars(parser).update(parse_known_args=parse_flags, format_help=help_with_flags, error=refuse)


def refuse(message: str) -> NoReturn:
    print(printable(without_passwords(message)), file=sys.stderr)
    sys.exit(ExitCode.USAGE.value)


def translated(words: Sequence[str], names: Collection[str] = OPTIONS) -> Iterator[str]:
    listed: dict[str, list[str]] = {}  # the values of a setting whose flag may be repeated
    for flag, value in _parted(words):
        found = _option_for(flag, names)
        if not found:
            yield from [flag] if value is None else _glued(flag, value)
            continue
        option, name, is_negated = found
        if option.value and value is None:
            raise RefusedError(f"{flag} needs a value: {flag} {option.value}")
        value = "true" if value is None else value
        read = option.read(value, flag)
        if option.name == "start_url":
            yield value
        elif option.setting and option.repeats:
            listed.setdefault(option.setting, []).append(read)
            yield f"--set={option.setting}={' '.join(listed[option.setting])}"
        elif option.setting:
            yield f"--set={option.setting}={read}"
            if option.name == "concurrency" and read > settings.CONCURRENT_REQUESTS:
                yield f"--set=CONCURRENT_REQUESTS={read}"
        else:
            yield "-a"
            is_word = option.value or (value.lower() in option.words and not is_negated)
            yield f"{name}={value if is_word else str(bool(read) != is_negated).lower()}"


def first_operand(words: Sequence[str]) -> int | None:
    """The place of the first word that is neither a flag nor a flag's value."""
    place = 0
    for flag, value in _parted(words):
        if not flag.startswith("-"):
            return place
        place += 1 + (value is not None and words[place] == flag)
    return None


def values_of(name: str, arguments: Iterable[str]) -> list[str]:
    """All that the -a NAME=VALUE give for one name, where Scrapy would keep the last."""
    return [each.partition("=")[2] for each in arguments if each.startswith(name + "=")]


def as_flags(text: str) -> str:
    """Advice that names an -a or an -s, for someone who has typed flags."""

    def respelt(match: re.Match[str]) -> str:
        found = (each for each in OPTIONS.values() if match[1] == (each.setting or each.name))
        if (option := next(found, None)) is None:
            return match[0]
        if option.value:
            return option.flag + " " * bool(match[2]) + (match[3] or "")
        if match[3] in option.words:
            return f"{option.flag} {match[3]}"
        return option.flag if match[3] != "false" else option.negated_flag

    text = text.replace("another JOBDIR", "another --job")
    text = text.replace("-s 'SITECRAWLER_TRAP_EXEMPT=", "--exempt '")
    return re.sub(r"(?<!\S)-[as] (\w+)(=(true|false|always)?)?", respelt, text)


def _parted(words: Sequence[str]) -> Iterator[tuple[str, str | None]]:
    """Each flag with its value, if it has one, and each other word by itself."""
    left = list(words)[::-1]
    while left:
        word = left.pop()
        if word.startswith("--") and "=" in word:
            flag, _, value = word.partition("=")
            yield flag, value
        elif word.startswith("-H") and word != "-H":
            yield "-H", word[2:]
        elif left and _takes(word, left[-1]):
            yield word, left.pop()
        else:
            yield word, None


def _takes(flag: str, following: str) -> bool:
    found = _option_for(flag, OPTIONS)
    if found and not found[0].value:
        return following.lower() in (*TRUTHS, *found[0].words)
    is_flag = following in _SCRAPYS_SWITCHES + _SCRAPYS_WITH_A_VALUE
    is_flag |= _option_for(following.partition("=")[0], OPTIONS) is not None
    return not is_flag and (found is not None or flag in _SCRAPYS_WITH_A_VALUE)


def _glued(flag: str, value: str) -> list[str]:
    return [f"{flag}={value}"] if flag.startswith("--") else [flag, value]


def _option_for(flag: str, names: Collection[str]) -> tuple[Option, str, bool] | None:
    """The option, its argument's name, and whether the flag says no."""
    if not flag.startswith("--"):
        short = (OPTIONS[name] for name in names if flag and OPTIONS[name].short == flag)
        return next(((option, option.name, False) for option in short), None)
    name = flag[2:].replace("-", "_")
    kind, _, rest = name.partition("_")
    if name.startswith(SELECTORS) and f"{kind}_NAME" in names:
        return OPTIONS[f"{kind}_NAME"], name, False
    if kind == "no" and rest in names and not OPTIONS[rest].value:
        return OPTIONS[rest], rest, True
    return (OPTIONS[name], name, False) if name in names else None


def _unknown(word: str, names: Collection[str], scrapys: Iterable[str] = ()) -> RefusedError:
    flag = word.partition("=")[0] if word.startswith("--") else word.split()[0][:20]
    bare = flag.lstrip("-")
    if "pass" in bare.lower() and "login_url" in names:
        return RefusedError(f"Unknown option {flag}. {_PASSWORD}")
    if _option_for(flag, OPTIONS):
        return RefusedError(f"This command has no option {flag}. Its --help lists those it has.")
    ours = [OPTIONS[name] for name in names]
    choices = [option.flag for option in ours] + list(scrapys)
    choices += [option.negated_flag for option in ours if not option.value]
    meant = [each for each, others in _KNOWN_AS.items() if bare in others.split()]
    nearest = [each for each in meant if each in choices or not each.startswith("--")]
    nearest = nearest or difflib.get_close_matches(f"--{bare.lower()}", choices, n=1, cutoff=0.55)
    guess = "".join(f"Did you mean {each}? " for each in nearest[:1])
    return RefusedError(f"Unknown option {flag}. {guess}--help lists them all.")
