"""What goes into a page's file. The pool's processes import this."""

from typing import NamedTuple

from sitecrawler.page.content import main_content
from sitecrawler.page.metadata import Metadata


class Article(NamedTuple):
    title: str
    published: str
    modified: str
    markdown: str  # empty if it was not asked for


def article_of(html: str, base: str, with_markdown: bool) -> Article:
    page = Metadata(html, base, {})
    markdown = main_content(html, base, markdown=True) if with_markdown else ""
    return Article(page.title, page.published, page.modified, markdown)
