"""Crawling and reading a crawl from Python.

Every process imports this module, so it imports Scrapy and the stores only when they are used.
"""

import os
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing
from typing import TYPE_CHECKING, Any

from sitecrawler.utils.errors import CrawlWarning

if TYPE_CHECKING:
    from sitecrawler.ledger.protocols import Archive
    from sitecrawler.output.verdict import Verdict
    from sitecrawler.spiders.site import SiteSpider


class Crawl:
    """A stored crawl. Each call reads it as it is at that moment, so it may still be running."""

    def __init__(self, name: str, settings: Mapping[Any, Any]) -> None:
        from sitecrawler.config.project import PlainSettings
        from sitecrawler.ledger.stores import is_shared

        self._settings = PlainSettings({}, dict(settings))
        is_local = not is_shared(self._settings, name)
        self.name = os.path.abspath(os.path.expanduser(name)) if is_local else name
        with self._archive():
            pass

    def __repr__(self) -> str:
        return f"<Crawl {self.name}>"

    @property
    def complete(self) -> bool:
        """Whether the crawl reached its end, with no URL unread and no page blocked."""
        return self._verdict().is_complete

    @property
    def verdict(self) -> str:
        """A sentence that says whether the crawl is complete and, if it is not, why."""
        return self._verdict().text

    @property
    def left_out(self) -> dict[str, int]:
        """The number of the site's URLs that are unread or left out as variants, by reason."""
        return self._verdict().left_out

    @property
    def warnings(self) -> list[str]:
        return self._verdict().warnings

    def explain(self, url: str) -> str:
        """Return how a URL or a path was reached, and what became of it."""
        from sitecrawler.output.explain import explain
        from sitecrawler.utils.text import printable

        with self._archive() as archive:
            return "\n".join(map(printable, explain(archive, url)))

    def table(self, name: str, /, **options: Any) -> Iterator[dict[str, Any]]:
        """Stream the rows of one of the tables that the `export` command writes.

        `options` are the flags of `export`, with a list for one that repeats. Its warnings come as
        a `CrawlWarning` after the last row.
        """
        from sitecrawler.output.query import Query

        query = Query(name, options)

        def rows() -> Iterator[dict[str, Any]]:
            with self._archive() as archive:
                yield from query.rows(archive)
                for warning in query.warnings(archive):
                    warnings.warn(CrawlWarning(warning), stacklevel=2)

        return rows()

    def _verdict(self) -> "Verdict":
        from sitecrawler.output.status import status_of

        with self._archive() as archive:
            return status_of(archive).verdict

    def _archive(self) -> AbstractContextManager["Archive"]:
        from sitecrawler.ledger.stores import reading

        return reading(self._settings, self.name)


def open_crawl(crawl: str | os.PathLike[str], settings: Mapping[str, Any] | None = None) -> Crawl:
    """Open a stored crawl by its folder or, with `REDIS_URL`, by its `crawl_id`.

    `settings` go over those of the Scrapy project, if there is one.
    """
    from sitecrawler.cli.job import settings_with
    from sitecrawler.ledger.stores import is_folder

    name, given = os.fspath(crawl), settings or {}
    merged = settings_with(given)
    if given:
        merged.for_scrapy()  # which refuses a wrong value
    is_local = not given.get("REDIS_URL") and is_folder(merged, name)
    return Crawl(name, {} if is_local else merged)


def crawl(
    start_url: str | Sequence[str] | None = None,
    settings: Mapping[str, Any] | None = None,
    *,
    spider: "str | type[SiteSpider] | None" = None,
    **arguments: Any,
) -> Crawl:
    """Crawl a site, or resume its crawl.

    `arguments` are spider arguments, and `settings` go over those of the Scrapy project, if there
    is one. `spider` is a subclass of `SiteSpider`, or its name in the project. Raises `CrawlError`
    where the command would exit with code 1 or 2.
    """
    from sitecrawler.cli.child import Child
    from sitecrawler.cli.job import Job

    job = Job(spider, {"start_url": start_url, **arguments}, settings or {})
    with closing(Child(job)) as child:
        return Crawl(child.finish(), job.store)
