"""Finds the parts of a URL that do not select the page, such as a session id under any name.

Stops /about?s=9f3ac2e1 once three different pages have each come twice under different values
of s. Spares /story?sid=9f3ac2e1, whose values give different pages.
"""

from collections import Counter
from collections.abc import Mapping

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets
from sitecrawler.features.traps.shapes import Shape, shape_of
from sitecrawler.utils.urls import parse_url

# A part is "?name", or "/N" for a path segment. True if the page stamped it on its links: most of
# them carry one value, and not the page's own.
Parts = dict[str, bool]


def suspect_parts(page: Shape, own_parts: Parts, links: Mapping[str, Shape]) -> dict[str, Parts]:
    """Return, by link, the parts that may be a session id."""
    if not (own_parts or any(link.opaque for link in links.values())):
        return {}
    # Where this page's own URL had a stamp, a value as long is a token whatever it looks like.
    own = page.values
    if lengths := {(part, len(value)) for part, value in own if own_parts.get(part)}:
        values = {
            url: tuple(
                each
                for each in link.values
                if each in link.opaque or (each[0], len(each[1])) in lengths
            )
            for url, link in links.items()
        }
    else:
        values = {url: link.opaque for url, link in links.items() if link.opaque}
    counts = Counter(value for found in values.values() for value in found)
    most = max(2, len(links) / 2)
    return {
        url: {each[0]: counts[each] >= most and each not in own for each in found}
        for url, found in values.items()
        if found
    }


def without_session_ids(shape: Shape, parts: Parts, budgets: Budgets) -> Shape:
    """Drop the ignorable parts, and any stamped part, which would make every link look new."""
    gone = {*ignorable_parts(shape, parts, budgets), *(part for part in parts if parts[part])}
    return shape_of(without(shape, list(gone))) if gone else shape


def without(shape: Shape, parts: list[str]) -> str:
    segments = [text for place, text in enumerate(shape.segments) if f"/{place}" not in parts]
    pairs = [pair for pair in shape.pairs if "?" + pair.partition("=")[0] not in parts]
    origin = parse_url(shape.address).origin
    slash = "/" if segments and shape.address.endswith("/") else ""
    return f"{origin}/{'/'.join(segments)}{slash}?{'&'.join(pairs)}"


def pattern_of(shape: Shape, part: str) -> str:
    if part[0] == "?":
        return part + "={id}"
    before = shape.path_pattern.split("/")[1 : int(part[1:]) + 1]
    return "/".join(["", *before, "{id}", "{...}"])


def counters(shape: Shape, part: str) -> tuple[str, str]:
    """Name two counters of whether a part leaves pages unchanged: the site's and the family's."""
    pattern = pattern_of(shape, part)
    return f"agreed {pattern}", f"agreed {pattern} {shape_of(without(shape, [part])).family}"


def ignorable_parts(shape: Shape, parts: Parts, budgets: Budgets) -> list[str]:
    """Return the parts that have been shown not to change the page."""
    ignorable = []
    for part, stamped in parts.items():
        site, family = (budgets[name] for name in counters(shape, part))
        # A revision's id leaves most files unchanged, and yet selects other pages.
        is_sure = stamped or (family.yes >= tuning.RECURS and site.no < site.yes)
        if site.yes >= tuning.RECURS and is_sure and tuning.GAPS * family.no <= family.yes:
            ignorable.append(part)
    return ignorable
