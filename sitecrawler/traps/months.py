"""Finds the days worth fetching in a month that has nothing new of its own.

Spares the days of a month that says "1 event" where most months say nothing, and the few days
that a month links. Leaves the thirty day links of an ordinary month doubted.
"""

import re
from collections.abc import Container, Mapping

from sitecrawler.extract.document import Document
from sitecrawler.traps.accounts import Accounts, Event, Events
from sitecrawler.traps.memory import sign
from sitecrawler.traps.shapes import Shape

_FEW_DAYS = 3
_FEWEST_MONTHS = 3
_CLASS = re.compile(r"""\sclass=["']?([^"'<>]{1,200})""")
_DIGITS = re.compile(r"\d+")


def marked_days(
    shape: Shape,
    page: Document,
    links: Mapping[str, Shape],
    new_signs: Container[int],
    accounts: Accounts,
) -> tuple[set[str], Events]:
    """The links to trust, and what this month teaches about the usual form of one."""
    days = {url: link.date.day for url, link in links.items() if link.date and _is_in(link, shape)}
    # A month may be named by its first day.
    later_days = {url for url, day in days.items() if day > 1}
    if len(later_days) <= _FEW_DAYS:
        return later_days, []
    events: Events = []
    is_unusual = False
    for aspect, form in _forms(page, new_signs).items():
        name = f"usual {aspect} {shape.family}"
        months, alike = accounts[name], accounts[f"{name} {sign(form)}"].hits
        is_usual = 2 * alike >= months.tries
        # Where no form is the usual one, as with a random sidebar, none is a mark.
        is_unusual |= not is_usual and months.hits >= max(_FEWEST_MONTHS, 2 * months.spent)
        events += [
            (name, Event.HIT if is_usual else Event.MISS),
            (f"{name} {sign(form)}", Event.HIT),
        ]
    labelled = {url for url in days if not page.links.get(url, "").isdigit()}
    if 0 < len(labelled) <= len(days) // 2:
        return labelled, events
    return set(days) if is_unusual else set(), events


def _is_in(day: Shape, month: Shape) -> bool:
    if not (day.date and day.date.day and month.date):
        return False
    # In ?a=2031&b=3&c=4, either number may be the month.
    swapped = day.date.month // 12 * 12 + day.date.day - 1
    is_guess = len(day.pairs) > 2 and day.date.day <= 12
    return day.date.month == month.date.month or (is_guess and swapped == month.date.month)


def _forms(page: Document, new_signs: Container[int]) -> dict[str, str]:
    """Without what differs in every month: its name, its links, clocks and request ids."""
    link_texts = set(page.links.values())
    blocks = [
        block
        for block in page.blocks - link_texts
        if not block.isdigit() and block not in page.title
    ]
    texts = {
        _DIGITS.sub("", block).strip()
        for block in blocks
        if sign(block) not in new_signs and sum(map(str.isdigit, block)) <= 2
    }
    classes = {_DIGITS.sub("", name) for each in _CLASS.findall(page.html) for name in each.split()}
    return {
        "size": str(len(blocks)),
        "text": " ".join(sorted(texts)),
        "classes": " ".join(sorted(classes)),
    }
