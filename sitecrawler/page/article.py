"""Extracts what goes into a page's Markdown file. The pool's processes import this module."""

from typing import NamedTuple

from sitecrawler.page.content import main_content
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree


class Article(NamedTuple):
    """A page's title, dates and main content."""

    title: str
    published: str
    modified: str
    markdown: str  # empty if it was not asked for


def article_of(page: PageTree, base: str, with_markdown: bool) -> Article:
    stated = Metadata(page, base, {})
    head = stated.title, stated.published, stated.modified
    return Article(*head, main_content(page, base, markdown=True) if with_markdown else "")
