"""The report's lists of traps and of kinds of variant, each with the command that overrules it."""

from dataclasses import dataclass

from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.output.overruling import Overruling, may_be_endless
from sitecrawler.output.report.listing import Listing
from sitecrawler.output.tables import TABLES, family_of
from sitecrawler.utils.url_families import url_family

_MOST_KINDS = 10_000


@dataclass(slots=True)
class _Kind:
    """The variants of one family and reason."""

    example: str
    count: int = 0


class Overrule:
    def __init__(self, archive: Archive, overruling: Overruling) -> None:
        self._archive = archive
        self._overruling = overruling
        self._kinds: dict[tuple[str, Reason], _Kind] = {}
        self._endless: set[str] = set()  # the patterns that cover URLs which may have no end

    def add(self, entry: Entry) -> None:
        if entry.outcome is Outcome.VARIANT:
            key = family_of(entry), entry.reason
            if key in self._kinds or len(self._kinds) < _MOST_KINDS:
                self._kinds.setdefault(key, _Kind(entry.url)).count += 1
        elif may_be_endless(entry):
            self._endless.add(entry.group)
            if len(self._endless) < _MOST_KINDS:
                self._endless.add(url_family(entry.url))

    def fill(self, traps: Listing, variants: Listing) -> None:
        for row in TABLES["traps"].rows(self._archive):
            told = (row[name] for name in ("linked_from", "evidence", "held_back", "pattern"))
            example = "".join(row["examples"][:1])
            traps.add(row["description"], example, *told, *self._advice(row["pattern"]))
        for (family, reason), kind in sorted(self._kinds.items(), key=lambda each: -each[1].count):
            meaning = reason.meaning[:1].upper() + reason.meaning[1:]
            variants.add(meaning, kind.example, kind.count, family, *self._advice(family))

    def _advice(self, pattern: str) -> tuple[str, str]:
        is_endless = pattern in self._endless
        return self._overruling.command(pattern, is_endless), self._overruling.warning(is_endless)
