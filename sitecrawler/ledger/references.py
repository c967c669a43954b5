"""What a page, a stylesheet or a script refers to, as the checks need it."""

from collections.abc import Mapping
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

# This note holds the crawl's checks, and their limit on redirect hops.
CHECKS = "checks"


class Check(StrEnum):
    """A value of the argument `check`."""

    ASSETS = "assets"
    FRAGMENTS = "fragments"
    EXTERNAL = "external"


class Kind(StrEnum):
    """What a reference is used as."""

    LINK = "link"
    IMAGE = "image"
    SCRIPT = "script"
    MODULE = "module"  # shown as a script
    # A module that may never be loaded: a guess at an import, or an import map's entry, whose text
    # is its name. Only a WARC needs it, and it is never reported as broken.
    POSSIBLE_MODULE = "possible_module"
    STYLE = "style"
    FONT = "font"  # shown as a style
    MEDIA = "media"
    CANONICAL = "canonical"
    HREFLANG = "hreflang"
    FRAGMENT = "fragment"  # the fragment of a link whose page exists

    @property
    def is_file(self) -> bool:
        """Whether a browser can do nothing with an HTML page in its place."""
        return self.is_script or self in (Kind.IMAGE, Kind.STYLE, Kind.FONT)

    @property
    def is_script(self) -> bool:
        return self in (Kind.SCRIPT, Kind.MODULE, Kind.POSSIBLE_MODULE)

    @property
    def is_loaded(self) -> bool:
        """Whether every visitor's browser requests it."""
        return self.is_file or self is Kind.MEDIA


class Need(IntEnum):
    """How much of a response a check has to see. Each level includes the lower ones."""

    STATUS = 0
    TYPE = 1  # whether it is an HTML page
    PAGE = 2  # an HTML page's anchors and robots directives
    RULES = 3  # a stylesheet's references, or a script's imports


class Reference(NamedTuple):
    """One URL that a page, a stylesheet or a script refers to."""

    kind: Kind
    url: str  # absolute, and a link's with its fragment
    text: str = ""
    acts: bool = False  # its markup says that following it does something
    is_malformed: bool = False  # `url` is then as the page wrote it


class References(NamedTuple):
    """The references in one response, and the anchors that links to it may name."""

    found: list[Reference]
    anchors: list[str] | None = None  # None if the response is not an HTML page


def checks_in(notes: Mapping[str, Any]) -> list[Check]:
    return list(map(Check, notes[CHECKS]["of"])) if CHECKS in notes else []
