"""Splits the changes to a page's content into lines, so that those on every page can be found."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sitecrawler.features.diff.compare import Parts, Version, differing_parts
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.noise import Noise
from sitecrawler.features.diff.seo.deltas import Delta, key_of, keys_of_address
from sitecrawler.features.diff.seo.kinds import Kind

_KINDS = {"text": Kind.TEXT, "pictures": Kind.PICTURES, "links": Kind.LINKS}
_MOST_LINES = 200  # of each part and side. The rest is one delta, which is the page's own.
_SHORTEST_TEXT = 200  # characters. A page with fewer has too little to lose.


def content_deltas(parts: Parts, old: Version, new: Version, h1: Delta | None) -> Iterator[Delta]:
    """Yield a delta for each line or address. A heading's line is the same change as its `h1`."""
    headings = f"{h1.before}\n{h1.after}".split("\n") if h1 else []
    for name, kind in _KINDS.items():
        if name not in parts:
            continue
        if not any(parts[name]):  # only the order differs
            yield Delta(kind)
        if kind is Kind.TEXT and (loss := loss_of_text(old, new)):
            before, after = ("\n".join(each[:_MOST_LINES]) for each in parts[name])
            yield loss._replace(before=before, after=after)
            continue
        for is_new, lines in enumerate(parts[name]):
            for line in lines[:_MOST_LINES]:
                keys = keys_of_address(kind, line, (new if is_new else old).url, is_new)
                keys += h1.keys if h1 and line in headings else ()
                yield Delta(kind, line * (not is_new), line * is_new, keys)
            if len(lines) > _MOST_LINES:
                yield Delta(kind)


def loss_of_text(old: Version, new: Version) -> Delta | None:
    """Return a delta if the page has lost half of its text, or four fifths."""
    was, now = _size(old), _size(new)
    if was < _SHORTEST_TEXT or 2 * now >= was:
        return None
    kind = Kind.EMPTIED if 5 * now < was else Kind.TEXT_LOST
    return Delta(kind, keys=(key_of(kind),))


def is_successor(old: Version, new: Version) -> bool:
    """Return whether a page has half of another's text, or was rewritten under its heading."""
    was, now = (
        {line.text for line in page.layout.lines if not page.is_outside_content(line)}
        for page in (old.regions, new.regions)
    )
    if 2 * sum(map(len, was & now)) >= sum(map(len, was)):
        return True
    return bool(_heading(old)) and _heading(old) == _heading(new)


def _heading(version: Version) -> str:
    """Return the page's own h1, unless that is the site's name in its header."""
    page = version.regions
    line = page.layout.lines[page.heading.start] if page.heading else None
    return (
        line.text.casefold() if line and not (page.is_outside_content(line) or line.links) else ""
    )


def boilerplate_deltas(diff: Diff) -> Iterator[Delta]:
    """Yield what changed in the menus and footers of most pages, which `diff` takes for noise."""
    noise = diff.noise
    clocks = {place: how for place, how in noise.sitewide.items() if not (how and any(how))}
    if len(clocks) == len(noise.sitewide):
        return
    counts, sample = Counter[Delta](), list(diff.sample())
    for old, new in sample:
        own = _lines(differing_parts(old, new, noise))
        found = _lines(differing_parts(old, new, Noise(sitewide=clocks)))
        counts.update(each for each in dict.fromkeys(found) if each not in own)
    yield from (each for each, pages in counts.items() if 2 * pages > len(sample))


def _lines(parts: Parts) -> Sequence[Delta]:
    return [
        Delta(kind, line * (not is_new), line * is_new)
        for name, kind in _KINDS.items()
        for is_new, lines in enumerate(parts.get(name, ()))
        for line in lines
    ]


def _size(page: Version) -> int:
    """Return the number of characters in a page's content, without its links."""
    return page.regions.prose(page.regions.content)
