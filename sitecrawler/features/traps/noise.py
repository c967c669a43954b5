"""Finds the regions of a page that change by themselves, by comparing two fetches of it.

"Trending: …", a random quote, a request id and random related links are then left out of every
page that has that region. "Price 12.50" is the same in both fetches, and stays.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from itertools import takewhile, zip_longest
from typing import NamedTuple

from sitecrawler.features.traps import tuning
from sitecrawler.page.document import Document
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.places import LINK, runs_by_place
from sitecrawler.page.tree import PageTree


class Region(NamedTuple):
    """A stretch that changes by itself, among the runs of text at one place in a page."""

    from_start: bool  # whether `offset` counts from the first run, or from the last
    offset: int
    runs: int
    head: int  # the words at the start of each run that do not change
    tail: int


Noise = Mapping[str, Region]


class Steady(NamedTuple):
    """A page without its noise."""

    blocks: list[str]
    pictures: list[str]
    link_texts: set[str]  # those that are noise


def find_noise(
    first: Document, second: Document, known: Noise, recurs: Callable[[str], bool]
) -> dict[str, Region]:
    """Return the regions in which two fetches differ, or none if they cannot be one page."""
    before, after = _places(first), _places(second)
    found, words = {}, 0
    for place, runs in before.items():
        old, new = set(runs), set(after.get(place, ()))
        gone = [run for run in runs if run not in new]
        come = [run for run in after.get(place, ()) if run not in old]
        words += sum(len(run.split()) for run in gone)
        changes: defaultdict[str, list[tuple[str, int, int]]] = defaultdict(list)
        for was, now in zip_longest(gone, come[: len(gone)], fillvalue=""):
            one, other = was.split(), [] if place.endswith(LINK) else now.split()
            head, tail = _agreeing(one, other), _agreeing(one[::-1], other[::-1])
            changes[one[0] if head else ""].append((was, head, tail))
        for label, changed in changes.items():
            name = f"{place}|{label}"
            region = _region(_labelled(runs, label), changed, recurs)
            found[name] = _widened(region, known[name]) if name in known else region
    return found if first.title == second.title and words < tuning.PLAINLY_NEW_WORDS else {}


def steady_part(page: Document, noise: Noise) -> Steady:
    if not noise:
        return Steady(page.blocks, [key for key in page.pictures if key not in page.beacons], set())
    places = _places(page)
    changed: dict[str, str] = {}
    link_texts = set()
    for name, (from_start, offset, count, head, tail) in noise.items():
        place, _, label = name.partition("|")
        runs = _labelled(places.get(place, []), label)
        for run in (runs if from_start else runs[::-1])[offset : offset + count]:
            words = run.split()
            if place.endswith(LINK):
                link_texts.add(run)
            elif len(words) < tuning.PLAINLY_NEW_WORDS:
                changed[run] = " ".join(words[:head] + words[max(head, len(words) - tail) :])
    blocks = [changed.get(block, block) for block in page.blocks]
    pictures = [key for key in page.pictures if key not in changed and key not in page.beacons]
    return Steady(list(filter(None, blocks)), pictures, link_texts)


def widget_labels(page: Document, noise: Noise) -> set[str]:
    """Return all link texts at the places whose links change by themselves.

    Call it after `steady_part`, which gives the page its places.
    """
    noisy = {name.partition("|")[0] for name in noise}
    runs = page.places or ()
    return {run for place, run in runs if place.endswith(LINK) and place.replace("|", "") in noisy}


def note_places(page: ParsedPage) -> None:
    """Give a page the places of its text, which `steady_part` needs. It is a page task."""
    page.document.places = runs_by_place(page.tree)


def _places(page: Document) -> dict[str, list[str]]:
    if page.places is None:  # the first noise was found while the page was being parsed
        page.places = runs_by_place(PageTree(page.html))
    shown = {*page.blocks, *page.links.values()} - {""}
    places = defaultdict(list)
    for place, run in page.places:
        if run in shown:
            places[place.replace("|", "")].append(run)
    for key in page.pictures:  # a picture's place is its script, or its folder
        folder = key.partition("?")[0] if "?" in key else key.rpartition("/")[0]
        places[f"{folder.replace('|', '')}/"].append(key)
    return places


def _labelled(runs: list[str], label: str) -> list[str]:
    return [run for run in runs if run.split()[0] == label] if label else runs


def _agreeing(one: list[str], other: list[str]) -> int:
    return sum(takewhile(bool, map(str.__eq__, one, other)))


def _region(
    runs: list[str], changed: list[tuple[str, int, int]], recurs: Callable[[str], bool]
) -> Region:
    texts, heads, tails = zip(*changed, strict=True)
    places = [place for place, run in enumerate(runs) if run in texts]
    first, end = places[0], places[-1] + 1
    # Pages differ in how much text of their own they have, so count from the side that has none.
    from_start = all(map(recurs, runs[:first])) and not all(map(recurs, runs[end:]))
    offset = first if from_start else len(runs) - end
    return Region(from_start, offset, end - first, min(heads), min(tails))


def _widened(new: Region, old: Region) -> Region:
    """Join a region with the known one, since part of it may have been the same twice by chance."""
    if new.from_start != old.from_start or abs(new.offset - old.offset) > new.runs + old.runs:
        return new
    offset, end = min(new.offset, old.offset), max(new.offset + new.runs, old.offset + old.runs)
    head, tail = min(new.head, old.head), min(new.tail, old.tail)
    return Region(new.from_start, offset, end - offset, head, tail)
