"""The programs and the manuals, by name."""

from benchmarks.software import programs
from benchmarks.software.manuals import MANUALS, ONLY_WHEN_NAMED

NAMES = [*programs.NAMES, *MANUALS]
GROUPS = {
    "programs": programs.NAMES,
    "manuals": [name for name in MANUALS if name not in ONLY_WHEN_NAMED],
}
HELP = f"{', '.join([*NAMES, *GROUPS])} (default: {' and '.join(GROUPS)})"


def load(name):
    return MANUALS.get(name) or programs.load(name)


def chosen(parser, words):
    """The sites that the command line names, singly or by group."""
    names = [name for word in words or GROUPS for name in GROUPS.get(word, [word])]
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no site is named {unknown[0]}: choose from {HELP}")
    return list(dict.fromkeys(names))
