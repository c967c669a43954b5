"""Spells the options in a message as the user gives them.

A message may name an option as `--max-pages 10`, as `-a max_pages=10` or as `-s JOBDIR=job`. The
log, errors, the verdict and the reading commands pass their text through `spelt`.
"""

import re
import shlex
import sys
from collections.abc import Iterable
from enum import Enum, auto
from typing import TYPE_CHECKING, NamedTuple

from sitecrawler.utils.started import SITECRAWLER, started_as

if TYPE_CHECKING:
    from sitecrawler.config.options import Option

_OPTIONS: dict[str, "Option"] = {}  # by name, by setting and by short flag

_ANY_VALUE = "..."
_VALUE = r"(?:\.\.\.)?(?:'[^']*'|[.,;:]*[^\s.,;:])*"  # without the punctuation after it
_MENTION = re.compile(
    rf"""(?<!\S)(?:
        (?:-[as]\ )?(?P<name>\w+)=(?P<value>{_VALUE})                 # -a max_pages=10
      | -[as]\ '(?P<quoted>\w+)=(?P<rest>[^']*'{_VALUE})              # -s 'JOBDIR=my job'
      | (?:-[as]\ |(?:another|use|no|same|that)\ (?=\w+_|[A-Z]))      # -s JOBDIR, another JOBDIR
        (?P<bare>\w+)(?![\w=])
      | '--(?P<quoted_flag>[\w-]+)=(?P<flag_rest>[^']*'{_VALUE})      # '--job=my job'
      | (?P<flag>--[\w-]+|-[A-Z]\b)                                   # --job=job, --job DIR, -H
        (?:=(?P<joined>{_VALUE})|(?=\ (?P<next>{_VALUE})))?
    )""",
    re.VERBOSE,
)
_TYPED_NAME = re.compile(r"(?<!\S)(?:-[as] ?|--set[ =])?(\w+)=")


class Style(Enum):
    """A way to give options."""

    FLAGS = auto()  # --max-pages 10 --job job
    SCRAPY = auto()  # -a max_pages=10 -s JOBDIR=job
    PYTHON = auto()  # max_pages=10, settings={"JOBDIR": "job"}


class _Mention(NamedTuple):
    """An option or any other setting, as a message names it."""

    name: str  # of the spider argument or the setting
    value: str | None  # quoted for a shell
    option: "Option | None"


def add_options(options: Iterable["Option"]) -> None:
    """Make the options known. This package cannot import them, since they import it."""
    for option in options:
        for name in filter(None, (option.name, option.setting, option.short)):
            _OPTIONS[name] = option


def style() -> Style:
    """Return the style of this process's command line.

    Any flag of ours decides. Scrapy's stock commands refuse those, so they never get that style.
    """
    if not (program := started_as()):
        return Style.PYTHON
    words = sys.argv[1:]
    flags = (each.partition("=")[0] if each[1:2] == "-" else each[:2] for each in words)
    if any(_flag_mention(flag, None) for flag in flags if flag.startswith("-")):
        return Style.FLAGS
    has_arguments = any(word.startswith("-a") for word in words)
    has_settings = any(name in _OPTIONS for name in _typed_names())
    is_like_scrapy = program != SITECRAWLER or has_arguments or has_settings
    return Style.SCRAPY if is_like_scrapy else Style.FLAGS


def spelt(text: str) -> str:
    """Return the text with each option in the user's style. What the user typed stays as it is."""
    wanted, parts, end = style(), [], 0
    while match := _MENTION.search(text, end):
        read = _read_flag if match["flag"] or match["quoted_flag"] else _read_name
        mention, start, stop = read(match, wanted)
        parts += [text[end:start], _write(mention, wanted) if mention else text[start:stop]]
        end = stop
    return "".join([*parts, text[end:]])


def as_value(text: str) -> str:
    """Quote a value for a message, if it could not be told from the sentence around it."""
    return text if re.fullmatch(r"\S*[^\s.,;:]", text) else "'" + text.replace("'", "'\"'\"'") + "'"


def _read_flag(match: re.Match[str], wanted: Style) -> tuple[_Mention | None, int, int]:
    """Return the flag's option if it has to be spelt anew, and where its words begin and end."""
    flag = match["flag"] or "--" + match["quoted_flag"]
    if wanted is Style.FLAGS or (wanted is Style.SCRAPY and flag in " ".join(sys.argv).split()):
        return None, *match.span()
    mention = _flag_mention(flag, match["joined"] if match["flag"] else "'" + match["flag_rest"])
    if mention and mention.option and _is_value(mention.option, match["next"]):
        return mention._replace(value=match["next"]), match.start(), match.end("next")
    return mention, *match.span()


def _read_name(match: re.Match[str], wanted: Style) -> tuple[_Mention | None, int, int]:
    """Do the same for an argument or a setting, which may lack its -a or -s."""
    name = match["name"] or match["quoted"] or match["bare"]
    value = "'" + match["rest"] if match["quoted"] else match["value"]
    option, is_marked = _option(name), match[0].startswith("-")
    as_flag = wanted is Style.FLAGS and option and name not in _typed_names()
    if as_flag or (wanted is Style.PYTHON and is_marked):
        start = match.start("bare") if match["bare"] and not is_marked else match.start()
        return _Mention(name, value, option), start, match.end()
    return None, *match.span()


def _write(mention: _Mention, wanted: Style) -> str:
    name, value, option = mention
    is_setting = name.isupper()
    if wanted is Style.FLAGS:
        assert option
        flag = option.flag if is_setting else "--" + name.replace("_", "-")
        if not option.value and value in ("true", "True", "false", "False"):
            return flag if value.lower() == "true" else option.negated_flag
        return flag if value is None else f"{flag} {value}"
    if wanted is Style.SCRAPY:
        return f"-{'s' if is_setting else 'a'} {name}{'' if value is None else '=' + value}"
    if value is None:
        return name
    literal = _as_literal(value)
    return f"settings={{{name!r}: {literal}}}" if is_setting else f"{name}={literal}"


def _as_literal(value: str) -> str:
    if value.lower() in ("true", "false") or value.isdigit():
        return value.capitalize()
    try:
        return repr(" ".join(shlex.split(value)) if value.startswith("'") else value)
    except ValueError:
        return repr(value)


def _flag_mention(flag: str, value: str | None) -> _Mention | None:
    name = flag.removeprefix("--").replace("-", "_") if flag.startswith("--") else flag
    if option := _option(name):
        name = option.setting or (option.name if name == option.short else name)
        return _Mention(name, value if option.value else value or "true", option)
    switch = _OPTIONS.get(name.removeprefix("no_"))
    return _Mention(switch.name, "false", switch) if switch and not switch.value else None


def _is_value(option: "Option", word: str | None) -> bool:
    """Whether the word after a flag is its value, and not the sentence's next word."""
    if not word or not option.value:
        return word in option.words
    if word in (option.value, _ANY_VALUE) or word[0] in "'0123456789" or "/" in word:
        return True
    return _takes(option, word) and not _takes(option, "anything")


def _takes(option: "Option", word: str) -> bool:
    try:
        option.reader(word)
    except ValueError:
        return False
    return True


def _option(name: str) -> "Option | None":
    """Return the option of an argument or a setting. css_price belongs to css_NAME."""
    kind, _, column = name.partition("_")
    return _OPTIONS.get(name) or (_OPTIONS.get(f"{kind}_NAME") if column else None)


def _typed_names() -> list[str]:
    """Return the names that the command line gives as NAME=VALUE."""
    return _TYPED_NAME.findall(" ".join(sys.argv[1:]))
