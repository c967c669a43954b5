"""Opens the store that the settings choose."""

import importlib
from types import ModuleType

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.config.values import Config
from sitecrawler.model.errors import RefusedError
from sitecrawler.store.protocols import Archive, Ledger
from sitecrawler.store.sqlite.archive import SqliteArchive
from sitecrawler.store.sqlite.folder import choose_folder
from sitecrawler.store.sqlite.ledger import SqliteLedger


def is_shared(settings: BaseSettings) -> bool:
    return bool(settings["REDIS_URL"])


def open_ledger(settings: BaseSettings, arguments: Arguments, config: Config) -> Ledger:
    if not is_shared(settings):
        folder = choose_folder(settings["JOBDIR"], arguments.start_url)
        return SqliteLedger(folder, arguments.identity())
    require_redis()
    from sitecrawler.store.redis.ledger import RedisLedger

    return RedisLedger(settings, arguments, config)


def open_archive(settings: BaseSettings, crawl: str) -> Archive:
    if not is_shared(settings):
        return SqliteArchive(crawl)
    require_redis()
    from sitecrawler.store.redis.archive import RedisArchive

    return RedisArchive(settings, crawl)


def require_redis() -> ModuleType:
    try:
        return importlib.import_module("scrapy_redis")
    except ImportError:
        raise RefusedError(
            "REDIS_URL needs the redis extra, sitecrawler[redis], which brings scrapy-redis. "
            "In the project's folder, run: pip install '.[redis]'"
        ) from None
