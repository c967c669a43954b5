"""The page tasks of a crawl that has checks. The pool's processes import this."""

from sitecrawler.page.directives import Declared
from sitecrawler.page.job import ParsedPage
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.references import page_references


def note_references(page: ParsedPage) -> None:
    """Give a fetched page its references and anchors, which are stored with its links."""
    tree, document, job = page.tree, page.document, page.job
    if not job.was_parsed:
        declared = job.declared or {}
        document.references = page_references(tree, document.base, declared, document.codec)


def is_indexable(declared: Declared, page: ParsedPage) -> bool:
    return Metadata(page.tree, page.document.base, declared).indexable
