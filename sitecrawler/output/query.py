"""A table with the options of `export`, which the command and `Crawl.table` both read through."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING

from sitecrawler.config.arguments import read_values
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.output.counts import Counts
from sitecrawler.output.tables import NO_ROBOTS_TAGS, TABLES, Row, pages, sections, table_named
from sitecrawler.output.verdict import held_pages, pattern_never_matched
from sitecrawler.page.content_rules import SELECTING, ContentRules
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.page.fields import FieldSet, never_matched
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.patterns import UrlFilter

if TYPE_CHECKING:
    from sitecrawler.output.contents import Contents

_FILTERS = ("include", "exclude")
_OF_BOTH = ("keep", *SELECTING)  # the options of the pages and of the sections


class Query:
    """One reading of a table: its checked options, its rows, and then its warnings."""

    def __init__(self, table: str, options: Mapping[str, object]) -> None:
        self._table = table_named(table)
        self.is_pages = self._table is TABLES["pages"]
        self._is_sections = self._table is TABLES["sections"]
        known = "content", "fields", "max_words", *_OF_BOTH, *_FILTERS
        self._given = given = read_values(options, known)
        self._filters = {name: [*filter(None, given.pop(name, ()))] for name in _FILTERS}
        if "max_words" in given and not self._is_sections:
            raise RefusedError("Only the sections table takes max_words.")
        self._max_words = given.pop("max_words", 0)
        if not self.is_pages and given.keys() - (_OF_BOTH if self._is_sections else ()):
            raise RefusedError(
                "Only the pages table takes more columns, and only it and the sections table take "
                "keep, select and remove."
            )
        self.page_options = list(given)
        self._fields = FieldSet(given)
        self._keeps_variants = given["keep"] == "all" if "keep" in given else None
        self.filter = UrlFilter(**self._filters)
        self._has_rows = False
        self._filled: set[str] = set()  # the columns that have had a value
        self._contents: Contents | None = None

    def header(self, archive: Archive) -> list[str]:
        """Return the columns of a standard row."""
        self._imply_content(archive)
        header, keeps_variants = [*self._table.columns, *self._fields.names], self._keeps_variants
        if keeps_variants is None:
            keeps_variants = archive.notes().get("keeps_variants")
        if keeps_variants and self.is_pages and "variant" not in header:
            header.append("variant")
        return header

    def item_columns(self, archive: Archive) -> list[str]:
        """Return all columns of a subclass's items, which may differ from row to row."""
        if not (self.is_pages and "subclass" in archive.notes()):
            return []
        rows = pages(archive, None, self._keeps_variants, self.filter.passes)
        return [*{name: None for row in rows for name in row} | dict.fromkeys(self._fields.names)]

    def rows(self, archive: Archive) -> Iterator[Row]:
        keep, passes = self._keeps_variants, self.filter.passes
        self._imply_content(archive)
        if self._is_sections or self._fields.content:
            from sitecrawler.output.contents import Contents  # only paid for when asked

            self._contents = Contents(archive, self._given)
        if self._is_sections and self._contents:
            rows = sections(archive, self._contents, keep, passes, self._max_words)
        elif self.is_pages:
            rows = pages(archive, self._fields, keep, passes, self._contents)
        else:
            rows = (row for row in self._table.rows(archive) if self.filter.passes(*_urls_of(row)))
        for row in rows:
            self._has_rows = True
            self._filled.update(name for name in self._fields.xpaths if row[name] is not None)
            yield row

    def warnings(self, archive: Archive) -> list[str]:
        """Return the warnings. Call it after all rows have been read."""
        warnings = [
            pattern_never_matched(name, pattern)
            for name, patterns in self._filters.items()
            for pattern in dict.fromkeys(patterns)
            if pattern in self.filter.unmatched
        ]
        has_pages = self.is_pages or self._is_sections
        if has_pages and (held := Counts(archive.tally()).reasons[Reason.UNDECIDED]):
            warnings.append(f"The crawl has not reached its end. It has {held_pages(held)}.")
        if self._has_rows:
            matched = self._filled.union(self._contents.matched if self._contents else ())
            rules = self._contents.rules if self._contents else ContentRules()
            warnings += never_matched(self._fields.arguments, rules, matched)
            needs_headers = {"robots", "indexable"}.intersection(self._fields.metadata)
            if needs_headers and KEEPS_HEADERS not in archive.notes():
                warnings.append(NO_ROBOTS_TAGS)
        return warnings

    def _imply_content(self, archive: Archive) -> None:
        """Let a selector with no `content` stand for the crawl's own form of it, or for text."""
        if self.is_pages and not self._given.keys().isdisjoint(SELECTING):
            self._given.setdefault("content", archive.notes()["identity"].get("content", "text"))
            self._fields = FieldSet(self._given)


def _urls_of(row: Row) -> list[str]:
    """Return what the patterns are matched against, in a row of any table but the pages."""
    if "url" in row:
        return [row["url"]]
    if "site" in row:  # so that a pattern for a site's URLs also finds its row
        return [row["site"], f"http://{row['site']}/", f"https://{row['site']}/"]
    return [row["pattern"], *row["examples"]]
