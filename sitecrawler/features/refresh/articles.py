"""Compares what two versions of a page give as Markdown, whether or not the crawl keeps that."""

from functools import partial

from sitecrawler.features.diff.columns import Columns, Side
from sitecrawler.features.diff.compare import Difference, Version, noisy_text
from sitecrawler.features.diff.noise import Noise
from sitecrawler.net.failures import ends_the_run


def between_articles(old: Version, new: Version, noise: Noise, with_head: bool) -> Difference:
    """`with_head` adds what the front matter of a page's file states."""
    sides = (
        Side([_columns(each, with_head)], each.at, each.local, partial(noisy_text, each, noise))
        for each in (old, new)
    )
    return Columns({}, {}).compare(*sides)


def _columns(version: Version, with_head: bool) -> dict[str, str]:
    """A page that cannot be read is compared whole."""
    from sitecrawler.page.article import article_of

    try:
        head = article_of(version.html, version.base, with_markdown=True)._asdict()
    except BaseException as error:  # a native library's panic is no Exception
        if ends_the_run(error):
            raise
        return {"content": version.html}
    return {"content": head.pop("markdown")} | (head if with_head else {})
