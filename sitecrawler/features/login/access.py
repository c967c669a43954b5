"""The page task that reads what a page shows of the session. The pool imports this."""

from collections.abc import Container
from dataclasses import replace

from sitecrawler.page.access import Access, page_access
from sitecrawler.page.document import Document
from sitecrawler.page.job import ParsedPage
from sitecrawler.utils.urls import parse_url


def access_of(sign_in_places: Container[str], page: ParsedPage) -> Access | None:
    """Return None for a stored page, which says nothing of the session."""
    if page.job.was_parsed:
        return None
    return page_access(page.job.entry_url, without_routes(page.document), sign_in_places)


def without_routes(page: Document) -> Document:
    """Return the page without its app's routes, such as #/logout, which a guest's shell has too."""
    links: dict[str, str] = {}
    for link, text in page.links.items():
        if (plain := parse_url(link).without_fragment) == link or plain != page.base:
            links[plain] = links.get(plain) or text
    return replace(page, links=links)
