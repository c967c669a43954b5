"""Finds the two columns of a redirect map: the old URLs, and the new ones that they should reach.

A map that is read backwards can pass, as when the new domain still forwards to the old one. So the
order of the columns alone is never taken for their direction.
"""

import re
from collections.abc import Collection, Sequence

# A header's words. One of `_OLD` outweighs one of `_NEW`, as in "Redirect from".
_OLD = re.compile(
    r"old|from|source|src|original|legacy|previous|current|existing|before"
    r"|alt(?:e[rs]?)?|von|quelle?|ancien(?:ne)?"
)
_NEW = re.compile(
    r"new|to|target|dest(?:ination)?|redirect(?:s|ed|ion)?|expected|after"
    r"|neu(?:e[rs]?)?|nach|ziel|weiterleitung|nouve(?:au|lle)"
)
_NEUTRAL = re.compile(r"ur[il]s?|address|adresse|link|location|page|path|pfad|seite|site|30[1278]")
_WORD = re.compile(r"URLs?|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+")
_JOINED = re.compile(r"(?<=[a-z])(?=urls?\b)")
_REDIRECT_STATUS = re.compile(r"30[12378]!?")


def names_a_map(header: Sequence[str]) -> bool:
    """Return whether the row has one cell that names the old URLs, and one that names the new."""
    return all(any(_is_only(name, side) for name in header) for side in (_OLD, _NEW))


def without_loose_words(header: Sequence[str]) -> list[str]:
    """Return a header that was split at spaces as a cell for each column: Old URL is one name."""
    return [word for word in header if not _NEUTRAL.fullmatch(word.lower())]


def columns_by_header(
    header: Sequence[str], with_urls: Collection[int], listed: Sequence[int]
) -> tuple[int, int] | None:
    """Return the old and the new column, if the header names them.

    `listed` has the columns that a plain list could be taken from. Beside a column such as url,
    only a name that says nothing else makes a map, and so "Link to image" does not.
    """
    is_pair = names_a_map(header)
    old = _named(header, _OLD, with_urls)
    new = _named(header, _NEW, with_urls) or _named(header, _NEW, range(len(header))) * is_pair
    if len(new) != 1:
        return None
    if len(listed) == 1 and listed[0] not in (*old, *new):
        is_map = not old and _is_only(header[new[0]], _NEW)
        return (listed[0], new[0]) if is_map else None
    if list(listed) == new and not is_pair:
        return None
    others = [place for place in listed if place not in new]
    if not old and _is_only(header[new[0]], _NEW):
        old = [place for place in others if place < len(header) and _is_neutral(header[place])]
    return (old[0], new[0]) if len(old) == 1 else None


def leads_rightwards(rows: Sequence[Sequence[str]], left: int, right: int) -> bool:
    """Return whether the rows of a table with no header show that its left column is the old one.

    Each row may have a redirect's status, or a path that leads to a whole URL. Or else several
    URLs may lead to one, which can only be the new one.
    """
    pairs = {(row[left], row[right]) for row in rows if len(row) > right and row[right]}
    olds, news = {old for old, _ in pairs}, {new for _, new in pairs}
    has_statuses = 2 * sum(any(map(_REDIRECT_STATUS.fullmatch, row)) for row in rows) > len(rows)
    leaves_paths = all(old.startswith("/") and not new.startswith("/") for old, new in pairs)
    return has_statuses or leaves_paths or len(news) < len(olds) == len(pairs)


def _named(header: Sequence[str], side: re.Pattern[str], among: Collection[int]) -> list[int]:
    """Return the columns that are named for a side. A name with no other words goes first."""
    places = [at for at, name in enumerate(header) if at in among and _side_of(name) is side]
    return [place for place in places if _is_only(header[place], side)] or places


def _side_of(name: str) -> re.Pattern[str] | None:
    return next((side for side in (_OLD, _NEW) if any(map(side.fullmatch, _words(name)))), None)


def _is_only(name: str, side: re.Pattern[str]) -> bool:
    known = (_OLD, _NEW, _NEUTRAL)
    is_plain = all(any(each.fullmatch(word) for each in known) for word in _words(name))
    return is_plain and _side_of(name) is side and "/" not in name


def _is_neutral(name: str) -> bool:
    return all(map(_NEUTRAL.fullmatch, _words(name)))


def _words(name: str) -> list[str]:
    return [part for word in _WORD.findall(name) for part in _JOINED.split(word.lower())]
