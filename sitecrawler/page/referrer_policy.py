"""Reads the referrer policy that a page declares, in its headers and in a meta tag."""

import re
from collections.abc import Iterable

_HEAD_CHARACTERS = 20_000
_META = re.compile(
    r"""<meta(?=[^<>]*\sname\s*=\s*["']?referrer["'\s/>])[^<>]*\scontent\s*=\s*["']?\s*([a-z-]+)""",
    re.IGNORECASE,
)
# HTML still accepts these older names in a meta tag.
_LEGACY = {"never": "no-referrer", "origin-when-crossorigin": "origin-when-cross-origin"}
_LONGEST = 200


def referrer_policy(header_lines: Iterable[bytes], html: str = "") -> str:
    """Its names, separated by commas, with the one that overrides the others last."""
    names = [line.decode("latin-1").lower().replace(" ", "") for line in header_lines]
    if "referrer" in (head := html[:_HEAD_CHARACTERS].lower()):
        names += [_LEGACY.get(name, name) for name in _META.findall(head)]
    return ",".join(names)[-_LONGEST:]
