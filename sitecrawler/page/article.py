"""Extracts what goes into a page's Markdown file. The pool's processes import this module."""

from typing import NamedTuple

from sitecrawler.page.content import MainContent
from sitecrawler.page.metadata import Metadata


class Article(NamedTuple):
    """A page's title, dates and main content."""

    title: str
    published: str
    modified: str
    markdown: str  # empty if it was not asked for


def article_of(content: MainContent, with_markdown: bool = True) -> Article:
    markdown = content.written("markdown") if with_markdown else ""
    stated = Metadata(content.page, content.base, {})
    return Article(stated.title, stated.published, stated.modified, markdown)
