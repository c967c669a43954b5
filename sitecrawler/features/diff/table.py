"""The table that the command `diff` writes, with a row for each URL that differs."""

from collections.abc import Sequence
from typing import Any

from sitecrawler.features.diff.changes import PageChange
from sitecrawler.features.diff.compare import LONGEST_EXCERPT, PART_NAMES, Difference, Parts
from sitecrawler.features.diff.seo.deltas import Changed, Delta
from sitecrawler.utils.text import shortened

COLUMNS = (*PageChange._fields, "severity", "pages")


def row_of(changed: Changed) -> dict[str, Any]:
    page = changed.page
    what, before, after = difference_of(page, changed.deltas)
    told = page._replace(what=what, before=before, after=after)._asdict()
    return told | {
        "change": page.change.value,
        "severity": changed.severity.value,
        "pages": changed.pages,
    }


def difference_of(page: PageChange, deltas: Sequence[Delta]) -> Difference:
    """Return the names and the texts of the deltas, with those that the row has already.

    The content's lines come last. Each other line begins with its name if there are several.
    """
    parts: Parts = {}
    for kind, *texts, _ in deltas:
        if kind.what and kind.what not in page.what:
            for lines, text in zip(parts.setdefault(kind.what, ([], [])), texts, strict=True):
                lines += [text] * (bool(text) and text not in lines)
    content = Difference.of_parts({name: parts.pop(name) for name in PART_NAMES if name in parts})
    what = [*parts, *page.what, *content.what]
    sides = []
    for side in (0, 1):
        lines = [
            f"{name}: {line}" if len(what) > 1 else line
            for name, texts in parts.items()
            for line in texts[side]
        ]
        own = (page.before, content.before) if side == 0 else (page.after, content.after)
        sides.append("\n".join(filter(None, [shortened("\n".join(lines), LONGEST_EXCERPT), *own])))
    return Difference(what, *sides)
