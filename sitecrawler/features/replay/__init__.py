"""Runs the spider over the pages of a stored crawl, with `replay`, and sends no request.

A replay is a crawl of its own, in a folder that each run starts afresh (`folder.py`). It takes its
start URLs and its columns from the stored crawl (`arguments.py`). `plugin.py` queues the stored
pages in place of following links, and the core visits them as it visits any page. Scrapy's
downloader is replaced with one that has no download handler (`downloader.py`), and answers from the
stored crawl (`source.py`) or from Scrapy's HTTP cache. `report.py` says what had no answer.
"""

from typing import TYPE_CHECKING, Any

from sitecrawler.config.feature import Feature, when_given, when_in_identity
from sitecrawler.config.options import START, Option, line_of_text

if TYPE_CHECKING:
    from scrapy.crawler import Crawler

OPTION = Option("replay", "CRAWL", "parse a stored crawl again, with no request", line_of_text)


def _prepare(given: dict[str, object], crawler: "Crawler") -> None:
    if given.get("replay") is not None:
        from sitecrawler.features.replay.arguments import prepare

        prepare(given, crawler)


def _configure(values: dict[str, Any]) -> None:
    if "replay" in values:
        values.pop("render", None)  # it has made each hash route a page, and has no other effect


FEATURE = Feature(
    plugin=f"{__name__}.plugin.ReplayPlugin",
    is_on=when_given("replay"),
    options={START: [OPTION]},
    prepare=_prepare,
    configure=_configure,
    identity=lambda arguments: {"replay": name} if (name := arguments.get("replay")) else {},
    reporter=f"{__name__}.report.ReplayReporter",
    was_on=when_in_identity("replay"),
    runs_only_with=("boilerplate", "markdown", "stream"),
)
