"""The page task that makes a file's text. The pool's processes import this."""

from sitecrawler.page.article import Article, article_of
from sitecrawler.page.job import ParsedPage

ARTICLE = "article"  # the name of the page task


def make_article(page: ParsedPage, with_markdown: bool) -> Article | None:
    """Return the page's article, or None on an error. The plug-in then retries and reports it."""
    if page.job.is_for_row:
        try:
            return article_of(page.content, with_markdown)
        except KeyboardInterrupt:
            raise
        except BaseException:  # a native library's panic is not an Exception
            return None
    return None
