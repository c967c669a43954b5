"""A table with the options of `export`, which the command and `Crawl.table` both read through."""

from collections.abc import Iterator, Mapping

from sitecrawler.config.arguments import read_values
from sitecrawler.ledger.protocols import Archive
from sitecrawler.output.tables import NO_ROBOTS_TAGS, TABLES, Row, pages, table_named
from sitecrawler.output.verdict import pattern_never_matched
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.page.fields import FieldSet, never_matched
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.patterns import UrlFilter

_FILTERS = ("include", "exclude")


class Query:
    """One reading of a table: its checked options, its rows, and then its warnings."""

    def __init__(self, table: str, options: Mapping[str, object]) -> None:
        self._table = table_named(table)
        self.is_pages = self._table is TABLES["pages"]
        given = read_values(options, ["content", "fields", "keep", *_FILTERS])
        self._filters = {name: [*filter(None, given.pop(name, ()))] for name in _FILTERS}
        if given and not self.is_pages:
            raise RefusedError("Only the pages table takes more columns, or keep.")
        self.page_options = list(given)
        self._fields = FieldSet(given)
        self._keeps_variants = given["keep"] == "all" if "keep" in given else None
        self.filter = UrlFilter(**self._filters)
        self._has_rows = False
        self._filled: set[str] = set()  # the columns that have had a value

    def header(self, archive: Archive) -> list[str]:
        """Return the columns of a standard row."""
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
        if self.is_pages:
            rows = pages(archive, self._fields, self._keeps_variants, self.filter.passes)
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
        if self._has_rows:
            warnings += never_matched(self._fields.arguments, self._filled)
            needs_headers = {"robots", "indexable"}.intersection(self._fields.metadata)
            if needs_headers and KEEPS_HEADERS not in archive.notes():
                warnings.append(NO_ROBOTS_TAGS)
        return warnings


def _urls_of(row: Row) -> list[str]:
    """Return what the patterns are matched against, in a row of any table but the pages."""
    if "url" in row:
        return [row["url"]]
    if "site" in row:  # so that a pattern for a site's URLs also finds its row
        return [row["site"], f"http://{row['site']}/", f"https://{row['site']}/"]
    return [row["pattern"], *row["examples"]]
