"""What decides a page's content, besides the page itself."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, Self

SELECTING = ("select", "remove")


class ContentRules(NamedTuple):
    """The user's CSS selectors, and what is known of the site."""

    select: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()
    boilerplate: frozenset[int] = frozenset()  # the keys of its paragraphs
    templates: frozenset[str] = frozenset()  # those of which nothing more is to be learned

    @classmethod
    def of(cls, arguments: Mapping[str, Any]) -> Self:
        """Read the selectors from a run's arguments, or from a stored crawl's identity."""
        select, remove = (sorted({*filter(None, arguments.get(name, ()))}) for name in SELECTING)
        return cls(tuple(select), tuple(remove))

    @property
    def arguments(self) -> dict[str, list[str]]:
        return {name: list(each) for name in SELECTING if (each := getattr(self, name))}

    @property
    def selectors(self) -> dict[str, tuple[str, str]]:
        """Each selector with its argument, by a name under which a match is noted."""
        return {f"{name} {css}": (name, css) for name in SELECTING for css in getattr(self, name)}

    def cutting(self, keys: Iterable[int]) -> Self:
        return self._replace(boilerplate=frozenset(keys))
