"""Finds the name that a mistyped one stands for, for the "Did you mean" of a refusal."""

from collections.abc import Iterable

_SHORTEST = 3  # in a shorter word, one edit leaves too little to go by
_LONG = 8  # from this length on, a word may have two slips


def closest(word: str, names: Iterable[str], most_edits: int = 2) -> str | None:
    """Return the name that is fewest edits from the word, or None if no name is close.

    A name is close at one edit, or at two if the word is long. Case, leading dashes and the choice
    between a dash and an underscore do not count. Of equally close names, the first is taken.
    """
    typed = _plain(word)
    allowed = min(most_edits, (len(typed) >= _SHORTEST) + (len(typed) >= _LONG))
    edits = {
        name: edit_distance(typed, plain)
        for name in names
        if abs(len(plain := _plain(name)) - len(typed)) <= allowed
    }
    return min(
        (name for name in edits if edits[name] <= allowed), key=edits.__getitem__, default=None
    )


def did_you_mean(word: str, names: Iterable[str]) -> str:
    """Return the question with a space after it, or nothing if no name is close."""
    name = closest(word, names)
    return f"Did you mean {name}? " if name else ""


def edit_distance(one: str, other: str) -> int:
    """Count the insertions, deletions, substitutions and swaps of neighbours between two words.

    This is the optimal string alignment distance.
    """
    rows = [list(range(len(other) + 1))]
    for i, letter in enumerate(one, 1):
        above, row = rows[-1], [i]
        for j, facing in enumerate(other, 1):
            cost = min(above[j] + 1, row[-1] + 1, above[j - 1] + (letter != facing))
            if i > 1 and j > 1 and (letter, one[i - 2]) == (other[j - 2], facing):
                cost = min(cost, rows[-2][j - 2] + 1)
            row.append(cost)
        rows.append(row)
    return rows[-1][-1]


def _plain(name: str) -> str:
    return name.strip().lstrip("-").lower().replace("-", "_")
