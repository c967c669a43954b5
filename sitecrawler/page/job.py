"""All the work on a fetched page, on one tree. The pool imports this, so it has no Scrapy."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

from sitecrawler.ledger.compression import Menus, html_record
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.directives import Declared
from sitecrawler.page.document import Document, document_of, referrer_policies, refuse_if_too_nested
from sitecrawler.page.fields import FieldSet
from sitecrawler.page.tree import PageTree, html_of

if TYPE_CHECKING:
    from sitecrawler.page.content import MainContent

_menus = Menus()  # each process has its own


@dataclass
class ParsedPage:
    """The input of a page task. It stays in the process that parsed the page."""

    tree: PageTree
    document: Document
    job: "Job"

    @cached_property
    def content(self) -> "MainContent":
        from sitecrawler.page.content import MainContent  # only paid for when asked

        return MainContent(self.tree, self.document.base, self.job.rules)


# A plug-in's work on a parsed page. Both the function and its result must be picklable.
PageTask = Callable[[ParsedPage], Any]


def from_content(reader: "Callable[[MainContent], Any]", page: ParsedPage) -> Any:
    """Read the content of a page that may become a row. A `partial` of this is a page task.

    Return None on an error, which is reported by whatever then needs the content itself.
    """
    if page.job.is_for_row:
        try:
            return reader(page.content)
        except KeyboardInterrupt:
            raise
        except BaseException:  # a native library's panic is not an Exception
            return None
    return None


@dataclass(slots=True)
class Extraction:
    """The result of a `Job`."""

    document: Document
    results: dict[str, Any]  # of the page tasks, by name
    packed_html: bytes = b""  # as the ledger keeps it, if it does
    fields: dict[str, Any] | None = None  # None if they were not asked for, or one has failed


class Job(NamedTuple):
    """A page to parse, and what to make of it."""

    body: bytes
    url: str
    content_type: str
    max_nesting: int
    next_selector: str | None = None
    keeps_routes: bool = False
    was_parsed: bool = False  # the page is a stored one, so it is not too nested
    is_for_row: bool = False  # the page may become a row, as a probe's or a check's never does
    entry_url: str = ""  # as links name the page, which may differ from the response's URL
    packs_html: bool = False
    declared: Declared | None = None
    tasks: Sequence[tuple[str, PageTask]] = ()
    fields: FieldSet | None = None
    rules: ContentRules = ContentRules()

    def run(self) -> Extraction:
        html, codec = html_of(self.body, self.content_type, self.url)
        tree = PageTree(html, self.max_nesting)
        if not self.was_parsed:
            refuse_if_too_nested(tree, self.max_nesting)
        document = document_of(tree, self.url, codec, self.next_selector, self.keeps_routes)
        page = ParsedPage(tree, document, self)
        done = Extraction(document, {name: task(page) for name, task in self.tasks})
        if self.packs_html:
            done.packed_html = _menus.compress(html_record(document.base, html), document.links)
        if fields := self.fields:
            # The error comes again if the row is asked for, and is then the callback's.
            with suppress(Exception):
                content = page.content.written(fields.content) if fields.extracts_content else None
                done.fields = fields.extract(tree, document.base, self.declared, content)
        return done

    def run_in_pool(self) -> Extraction:
        done = self.run()
        referrer_policies(done.document)  # every page is asked for them
        done.document.html = ""  # decoding it again is quicker than sending it back
        return done
