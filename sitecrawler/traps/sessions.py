"""Parts of a URL that do not choose the page, such as a session id under any name.

Stops /about?s=9f3ac2e1 once three different pages have each come twice under different values
of s. Spares /story?sid=9f3ac2e1, whose values give different pages.
"""

from collections import Counter
from collections.abc import Mapping

from sitecrawler.traps.accounts import Accounts
from sitecrawler.traps.shapes import Shape, is_opaque, shape_of

# A part is "?name", "?name&other" or "/N" for a path segment. True if the page stamped it on
# its links: most of them carry one value, and not the page's own.
Parts = dict[str, bool]

_PAGES_TO_AGREE = 3
_MOST_PARTS = 4


def suspect_parts(page: Shape, own_parts: Parts, links: Mapping[str, Shape]) -> dict[str, Parts]:
    # Where this page's own URL had a stamp, a segment as long is a token whatever it looks like.
    lengths = {
        (place, len(text)) for place, text in enumerate(page.segments) if own_parts.get(f"/{place}")
    }
    values = {
        url: _values(link, lengths)
        for url, link in links.items()
        if link.pairs or link.tokens or lengths
    }
    if not values:
        return {}
    counts = Counter(value for found in values.values() for value in found)
    own = _values(page, lengths)
    carriers = sum(bool(found) for found in values.values())
    stamps = {
        value
        for value, count in counts.items()
        if count >= max(2, carriers / 2) and value not in own
    }
    suspects = {}
    for url, found in values.items():
        parts = {
            part: (part, value) in stamps
            for part, value in found
            if (part, value) in stamps or is_opaque(value)
        }
        names = sorted(part[1:] for part in parts if part[0] == "?")
        if len(names) > 1:
            parts["?" + "&".join(names)] = all(parts["?" + name] for name in names)
        if parts:
            suspects[url] = dict(list(parts.items())[-_MOST_PARTS:])
    return suspects


def without(shape: Shape, parts: list[str]) -> str:
    names = {name for part in parts if part[0] == "?" for name in part[1:].split("&")}
    segments = ["*" if f"/{place}" in parts else text for place, text in enumerate(shape.segments)]
    pairs = [pair for pair in shape.pairs if pair.partition("=")[0] not in names]
    origin = shape.address[: shape.address.index("/", 8)]
    slash = "/" if segments and shape.address.endswith("/") else ""
    return f"{origin}/{'/'.join(segments)}{slash}?{'&'.join(pairs)}"


def without_session(shape: Shape, parts: Parts) -> Shape:
    """Without the tokens that its page stamped on most links, proved idle or not."""
    tokens = {part for part, value in _values(shape, set()) if is_opaque(value)} if parts else ()
    stamps = [part for part, stamped in parts.items() if stamped and part in tokens]
    return shape_of(without(shape, stamps)) if stamps else shape


def pattern_of(shape: Shape, part: str) -> str:
    if part[0] == "?":
        return "?" + "&".join(f"{name}={{id}}" for name in part[1:].split("&"))
    before = shape.path_pattern.split("/")[1 : int(part[1:]) + 1]
    return "/".join(["", *before, "{id}", "{...}"])


def account_names(shape: Shape, part: str) -> tuple[str, str, str]:
    """Distinct pages that agreed; and variants that did (miss) or not (hit), site and family."""
    pattern = pattern_of(shape, part)
    return f"agreed {pattern}", f"variants {pattern}", f"variants {pattern} {shape.family}"


def idle_parts(shape: Shape, parts: Parts, accounts: Accounts) -> list[str]:
    idle = []
    for part, stamped in parts.items():
        agreed, site, family = (accounts[name] for name in account_names(shape, part))
        if agreed.hits < _PAGES_TO_AGREE or 4 * family.hits > family.spent:
            continue
        if stamped or (family.spent and 4 * site.hits <= site.spent):
            idle.append(part)
    return idle


def _values(shape: Shape, lengths: set[tuple[int, int]]) -> list[tuple[str, str]]:
    found = [
        (f"/{place}", text)
        for place, text in enumerate(shape.segments[:4])
        if place in shape.tokens or (place, len(text)) in lengths
    ]
    for pair in shape.pairs:
        name, _, value = pair.partition("=")
        if value:
            found.append(("?" + name, value))
    return found
