"""All pure work on a page. The pool's processes import this, so it must not import Scrapy."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from sitecrawler.features.traps.runs import Runs
from sitecrawler.ledger.compression import Menus, html_record
from sitecrawler.page.directives import Declared
from sitecrawler.page.document import Document, parse_document
from sitecrawler.page.fields import FieldSet

_menus = Menus()  # each process has its own


@dataclass(slots=True)
class Extraction:
    document: Document
    packed_html: bytes = b""  # as the ledger keeps it, if it does
    # These two are made ahead only in the pool. Otherwise they are made when they are needed.
    runs: Runs | None = None
    fields: dict[str, Any] | None = None


class Job(NamedTuple):
    body: bytes
    url: str
    content_type: str
    max_nesting: int
    next_selector: str | None
    keeps_routes: bool
    was_parsed: bool = False
    is_dated: bool = False  # by its URL
    packs_html: bool = False
    declared: Declared | None = None
    has_checks: bool = False
    fields: FieldSet | None = None

    def run(self) -> Extraction:
        document = parse_document(*self[:7])
        html, base = document.html, document.base
        if self.has_checks:
            from sitecrawler.page.references import page_references

            document.references = page_references(html, base, self.declared or {}, document.codec)
        if not self.packs_html:
            return Extraction(document)
        return Extraction(document, _menus.compress(html_record(base, html), document.links))

    def run_in_pool(self) -> Extraction:
        done = self.run()
        document = done.document
        done.runs = Runs.ahead(self.url, self.is_dated, document)
        if self.fields:
            # It comes again if the row is asked for, and is then the callback's error.
            with suppress(Exception):
                done.fields = self.fields.extract(document.html, document.base, self.declared)
        document.html = ""  # decoding it again is quicker than sending it back
        return done
