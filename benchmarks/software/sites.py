"""The programs and the manuals, by name."""

from benchmarks.software import programs
from benchmarks.software.manuals import MANUALS, ONLY_WHEN_NAMED

NAMES = [*programs.NAMES, *MANUALS]
# These were set up after the rules, to try them on unseen sites. They do not count in the means.
_HELD_OUT_GROUPS = {
    "held-out": ["machina", "photologue", "devpi", "docbook", "texinfo", "haddock"],
    "spares": ["mezzanine", "roundup", "gitweb", "asciidoc", "ocamldoc", "erlang"],
    "more-spares": ["info2www", "postfix", "sqlite"],
}
HELD_OUT = {name for names in _HELD_OUT_GROUPS.values() for name in names}
_DEFAULT_GROUPS = {
    "programs": [name for name in programs.NAMES if name not in HELD_OUT],
    "manuals": [name for name in MANUALS if name not in ONLY_WHEN_NAMED | HELD_OUT],
}
GROUPS = _DEFAULT_GROUPS | _HELD_OUT_GROUPS
HELP = f"{', '.join([*NAMES, *GROUPS])} (default: {' and '.join(_DEFAULT_GROUPS)})"


def load(name):
    return MANUALS.get(name) or programs.load(name)


def chosen(parser, words):
    """The sites that the command line names, singly or by group."""
    names = [name for word in words or _DEFAULT_GROUPS for name in GROUPS.get(word, [word])]
    if unknown := [name for name in names if name not in NAMES]:
        parser.error(f"no site is named {unknown[0]}: choose from {HELP}")
    return list(dict.fromkeys(names))
