"""The page task of a crawl that has checks. The pool's processes import this."""

from sitecrawler.page.document import Document
from sitecrawler.page.job import Job
from sitecrawler.page.references import page_references


def note_references(job: Job, document: Document) -> None:
    """Give a fetched page its references and anchors, which are stored with its links."""
    if not job.was_parsed:
        declared = job.declared or {}
        document.references = page_references(
            document.html, document.base, declared, document.codec
        )
