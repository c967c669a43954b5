"""Fits a `SiteSpider`'s crawl into the project and the Scrapy command that run it."""

import logging

from scrapy.settings import BaseSettings
from scrapy.settings import default_settings as stock
from scrapy.utils.reactor import is_asyncio_reactor_installed, is_reactor_installed

from sitecrawler import settings as ours
from sitecrawler.cli.conclusion import OF_OUR_COMMANDS
from sitecrawler.cli.crawling import hide_password
from sitecrawler.config.arguments import Arguments
from sitecrawler.config.attributes import apply_attributes, compare_with_scope
from sitecrawler.config.project import describe_project
from sitecrawler.core.crawl import SiteCrawlAddon
from sitecrawler.utils.errors import CrawlError, RefusedError
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import printable

_IS_LOGGED = "The log has this error too."


class ProjectAddon(SiteCrawlAddon):
    """The add-on that builds the crawl, and says which of the user's wishes it cannot meet."""

    def update_settings(self, settings: BaseSettings) -> None:
        spider = self._crawler.spider
        assert spider
        logging.getLogger("scrapy.crawler").addFilter(hide_password)
        logging.getLogger("asyncio").addFilter(_without_traceback)
        if settings["SETTINGS_MODULE"] not in (None, "", ours.__name__):
            logger.info("%s", describe_project(settings))
        try:
            _check_reactor(settings)
            apply_attributes(spider, settings)
            super().update_settings(settings)
        except CrawlError as error:
            if self._crawler not in OF_OUR_COMMANDS:
                logger.error("%s", error)
                error.add_note(_IS_LOGGED)
            raise  # Scrapy's command then exits with code 1
        assert self.crawl
        compare_with_scope(spider, self.crawl.arguments)
        self._warn(settings, self.crawl.arguments, self.crawl.ledger.fleet is not None)

    def _warn(self, settings: BaseSettings, arguments: Arguments, is_shared: bool) -> None:
        if arguments.get("fail_on") and self._crawler not in OF_OUR_COMMANDS:
            logger.warning(
                "fail_on shows only in the log and in the stat sitecrawler/exit_code. For the "
                'exit code itself, set COMMANDS_MODULE = "sitecrawler.commands".'
            )
        # scrapyd gives each job a JOBDIR, whether it is needed or not.
        if is_shared and settings["JOBDIR"] and not arguments.get("_job"):
            logger.warning("JOBDIR is ignored: the settings name a Redis, so the crawl is there.")
        is_blind = settings["HTTPCACHE_POLICY"] == stock.HTTPCACHE_POLICY
        if arguments.get("since") and settings.getbool("HTTPCACHE_ENABLED") and is_blind:
            logger.warning(
                "A page that the HTTP cache has is not requested, so since sees no change in it. "
                "Turn the cache off with -s HTTPCACHE_ENABLED=False"
            )
        for name in ("HTTPERROR_ALLOWED_CODES", "HTTPERROR_ALLOW_ALL"):
            if str(settings[name]) not in ("", "[]", "0", "False", "false"):
                logger.warning(
                    "%s holds only for requests with a callback of their own. To get the site's "
                    "error pages in parse, give the spider a handle_httpstatus_list.",
                    name,
                )


def _check_reactor(settings: BaseSettings) -> None:
    if is_reactor_installed():
        has_asyncio = is_asyncio_reactor_installed()
    else:
        has_asyncio = settings["TWISTED_REACTOR"] == stock.TWISTED_REACTOR
    if settings.getbool("TWISTED_REACTOR_ENABLED") and not has_asyncio:
        raise RefusedError(
            "This spider needs the asyncio reactor. Leave TWISTED_REACTOR unset, or set it to "
            f"{stock.TWISTED_REACTOR} with -s or in the spider's custom_settings."
        )


def _without_traceback(record: logging.LogRecord) -> bool:
    """Make one line of the traceback that asyncio logs for a refusal, or none if it was logged."""
    error = record.exc_info[1] if record.exc_info else None
    if isinstance(error, CrawlError):
        record.msg, record.args, record.exc_info = printable(str(error)), (), None
    return _IS_LOGGED not in getattr(error, "__notes__", ())
