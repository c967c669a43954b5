"""Keeps the Cookie header within what servers take, on sites that name a new cookie each time."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from http.cookiejar import Cookie

# Many servers answer 400 to 8 kB of headers.
_LONGEST_HEADER = 6500
_NAME_STEM = 6


def surplus(cookies: Iterable[Cookie]) -> Iterator[Cookie]:
    """The oldest of the namesakes that take most room, so that a session's one cookie stays."""
    places: defaultdict[tuple[str, str], list[Cookie]] = defaultdict(list)
    for cookie in cookies:
        places[cookie.domain.lstrip("."), cookie.path].append(cookie)
    for held in places.values():
        while _size(held) > _LONGEST_HEADER:
            namesakes: defaultdict[str, list[Cookie]] = defaultdict(list)
            for cookie in held:
                namesakes[cookie.name[:_NAME_STEM]].append(cookie)
            largest = max(namesakes.values(), key=lambda group: (len(group) > 1, _size(group)))
            held.remove(largest[0])
            yield largest[0]


def _size(cookies: list[Cookie]) -> int:
    return sum(len(f"{cookie.name}={cookie.value}; ") for cookie in cookies)
