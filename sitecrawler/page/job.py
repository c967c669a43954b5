"""All pure work on a page. The pool's processes import this, so it must not import Scrapy."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, NamedTuple

from sitecrawler.ledger.compression import Menus, html_record
from sitecrawler.page.directives import Declared
from sitecrawler.page.document import Document, parse_document
from sitecrawler.page.fields import FieldSet

_menus = Menus()  # each process has its own


@dataclass(slots=True)
class Extraction:
    """What a job has made of a page."""

    document: Document
    results: dict[str, Any]  # of the page tasks, by name
    packed_html: bytes = b""  # as the ledger keeps it, if it does
    # These are made ahead only in the pool. Otherwise they are made when they are needed.
    fields: dict[str, Any] | None = None


# A plug-in's work on a parsed page. It has to be a function that can be pickled, as its result has.
PageTask = Callable[["Job", Document], Any]


class Job(NamedTuple):
    body: bytes
    url: str
    content_type: str
    max_nesting: int
    next_selector: str | None
    keeps_routes: bool
    was_parsed: bool = False
    packs_html: bool = False
    declared: Declared | None = None
    tasks: Sequence[tuple[str, PageTask]] = ()
    fields: FieldSet | None = None

    def run(self) -> Extraction:
        document = parse_document(*self[:7])
        done = Extraction(document, {name: task(self, document) for name, task in self.tasks})
        if self.packs_html:
            record = html_record(document.base, document.html)
            done.packed_html = _menus.compress(record, document.links)
        return done

    def run_in_pool(self) -> Extraction:
        done = self.run()
        document = done.document
        if self.fields:
            # It comes again if the row is asked for, and is then the callback's error.
            with suppress(Exception):
                done.fields = self.fields.extract(document.html, document.base, self.declared)
        document.html = ""  # decoding it again is quicker than sending it back
        return done
