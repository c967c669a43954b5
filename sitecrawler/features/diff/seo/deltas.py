"""One difference at one URL, and all the differences that a URL has."""

from typing import Any, NamedTuple, Self

from sitecrawler.features.diff.changes import PageChange
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import parse_url


class Delta(NamedTuple):
    """One difference at one URL."""

    kind: Kind
    before: str = ""
    after: str = ""
    # Two pages have the same change if their deltas share a key. With none, it is the page's own.
    keys: tuple[str, ...] = ()


def key_of(kind: Kind, *parts: object) -> str:
    return digest(ascii([kind.name, *parts]))


def keys_of_address(kind: Kind, address: str, page: str, *more: object) -> tuple[str, ...]:
    """Return keys that pages share if they all name this address, or each its own in this form."""
    name = parse_url(page).target.strip("/")
    before, found, after = address.rpartition("/" + name)
    forms = [address]
    if found and name:
        forms.append(f"{before}/{{page}}{after}")
    elif found and not after:  # the front page has no name, and may stand for either form
        forms += [f"{before}/{{page}}", f"{before}/{{page}}/"]
    return tuple({key_of(kind, each, *more) for each in forms})


class Changed(NamedTuple):
    """All that differs at one URL or, with a URL that ends in /*, in one way on every page."""

    page: PageChange  # its `what`, `before` and `after` are filled only if no delta has them
    deltas: list[Delta]
    pages: int = 1  # the number of pages that it bears on

    @property
    def severity(self) -> Severity:
        return min((each.kind.severity for each in self.deltas), key=list(Severity).index)

    def dump(self) -> list[Any]:
        return [self.page, [(each.kind.name, *each[1:]) for each in self.deltas], self.pages]

    @classmethod
    def load(cls, dumped: list[Any]) -> Self:
        deltas = [Delta(Kind[name], was, now, tuple(keys)) for name, was, now, keys in dumped[1]]
        return cls(PageChange.load(dumped[0]), deltas, dumped[2])
