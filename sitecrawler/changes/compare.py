"""What has changed in a page's own content, between two of its versions."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

from sitecrawler.changes.layout import Layout, Line
from sitecrawler.changes.noise import is_clock, skeleton, steady, steady_address
from sitecrawler.changes.ownership import Hearing, Witnesses, own_lines
from sitecrawler.changes.regions import Regions
from sitecrawler.extract.links import Resolver
from sitecrawler.policy.urls import digest

_LONGEST_EXCERPT = 1000
_CONTEXT = 60
_MOST_CLOCKS = 2


class Version:
    """`local` takes the site's own host out of a URL or a text, so that two hosts compare."""

    def __init__(
        self, url: str, base: str, html: str, at: float, local: Callable[[str], str]
    ) -> None:
        self.url, self.base, self.html, self.at, self.local = url, base, html, at, local

    @cached_property
    def regions(self) -> Regions:
        absolute = Resolver(self.base, "utf-8")
        return Regions(Layout(self.html, lambda href: self.local(absolute(href) or href)))

    @property
    def fingerprint(self) -> str:
        """By which a page is known again at another URL. Empty if it has too little to tell by."""
        lines = own_lines(self.regions)
        texts = [skeleton(steady(line.text)) for line in lines if not line.links]
        return digest("\n".join([self.regions.layout.title, *texts])) if any(texts) else ""


class Difference(NamedTuple):
    what: list[str]  # of title, description, text, pictures and links. Empty if nothing
    before: str = ""  # the text that has gone
    after: str = ""


def compare(old: Version, new: Version, witnesses: Witnesses) -> Difference:
    if old.html == new.html:
        return Difference([])
    was, now = old.regions.layout, new.regions.layout
    hearing = Hearing(witnesses, old.local(old.url))
    old_lines = own_lines(old.regions, now, hearing)
    new_lines = own_lines(new.regions, was, hearing)
    texts = {
        "title": ([was.title], [now.title]),
        "description": ([was.description], [now.description]),
        "text": (_texts(old_lines), _texts(new_lines)),
    }
    what, gone, come = [], list[str](), list[str]()
    code = {line.text for line in (*old_lines, *new_lines) if _is_code(line)}
    for name, (before, after) in texts.items():
        lost, gained = _differing(old, before, new, after, code)
        what += [name] * bool(lost or gained)
        gone, come = gone + lost, come + gained
    for name in ("pictures", "links"):
        if _addresses(old_lines, name) != _addresses(new_lines, name):
            what.append(name)
    return Difference(what, *_excerpts("\n".join(gone), "\n".join(come)))


def _texts(lines: Sequence[Line]) -> list[str]:
    return [line.text for line in lines if line.text]


def _is_code(line: Line) -> bool:
    return line.block.parent is not None and line.block.parent.tag == "pre"


def _addresses(lines: Sequence[Line], name: str) -> list[str]:
    return [
        steady_address(url, name == "pictures") for line in lines for url in getattr(line, name)
    ]


def _differing(
    old: Version, before: list[str], new: Version, after: list[str], code: set[str]
) -> tuple[list[str], list[str]]:
    """The lines that only one side has or, if there are none, those that have changed places."""
    if before == after:
        return [], []
    shared = set(before) & set(after)

    def forms(version: Version, texts: list[str]) -> list[str]:
        return [
            text if text in shared or text in code else steady(version.local(text))
            for text in texts
        ]

    was, now = forms(old, before), forms(new, after)
    earlier: defaultdict[str, list[int]] = defaultdict(list)
    for place in reversed(_surplus(was, now)):
        earlier[skeleton(was[place])].append(place)
    later = [(place, skeleton(now[place])) for place in _surplus(now, was)]
    alike = Counter(map(skeleton, now)) if any(form in earlier for _, form in later) else Counter()
    for place, form in later:
        if earlier[form] and now[place] not in code:
            then = was[earlier[form].pop()]
            if is_clock(then, now[place], old.at, new.at, alike[form] <= _MOST_CLOCKS):
                now[place] = then
    lost, gained = _surplus(was, now), _surplus(now, was)
    if not (lost or gained):
        lost = gained = [place for place, text in enumerate(was) if text != now[place]]
    return [before[place] for place in lost], [after[place] for place in gained]


def _surplus(texts: list[str], others: list[str]) -> list[int]:
    """The places of those that the others lack."""
    left, places = Counter(others), []
    for place, text in enumerate(texts):
        left[text] -= 1
        if left[text] < 0:
            places.append(place)
    return places


def _excerpts(before: str, after: str) -> tuple[str, str]:
    """From shortly before the first character that differs."""
    pairs = enumerate(zip(before, after, strict=False))
    first = next((place for place, (a, b) in pairs if a != b), min(len(before), len(after)))
    start = before.rfind(" ", 0, max(0, first - _CONTEXT)) + 1 if first > 3 * _CONTEXT else 0
    start = max(start, first - 3 * _CONTEXT)
    end = start + _LONGEST_EXCERPT
    old, new = (
        "…" * bool(start) + each[start:end] + "…" * (len(each) > end) for each in (before, after)
    )
    return old, new
