"""Opens the store that the settings choose."""

import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from sitecrawler.config.project import CMDLINE, AnySettings, PlainSettings
from sitecrawler.ledger.protocols import Archive, Ledger
from sitecrawler.ledger.sqlite.archive import SqliteArchive
from sitecrawler.ledger.sqlite.folder import DATABASE, choose_folder, damaged
from sitecrawler.utils.errors import StateError, StateUnreachableError, require_extra

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings

    from sitecrawler.config.arguments import Arguments
    from sitecrawler.config.values import Config

# A folder with this file is for a crawl that is not shared, even if the settings name a Redis.
NEVER_SHARED = "never-shared"
# By a crawl's name, the folder or the generation of the draft that this process is writing to
# replace it. The run's own components read the draft, and all other processes the old crawl.
DRAFTS: dict[str, str] = {}


def is_shared(settings: AnySettings, folder: str | None = None) -> bool:
    """Whether the crawl is in Redis. `folder` is where to look for a local one, if not JOBDIR."""
    folder = folder or settings["JOBDIR"]
    if folder and (Path(folder).expanduser() / NEVER_SHARED).exists():
        return False
    is_given = settings.getpriority("REDIS_URL") == CMDLINE
    if is_given and settings["REDIS_URL"]:
        return True
    # A project may name a Redis only for a pipeline, beside a crawl begun in a folder.
    is_local = bool(folder) and (Path(folder).expanduser() / DATABASE).is_file()
    names = ("URL", "HOST", "PORT", "PARAMS")
    return not is_local and any(settings[f"REDIS_{name}"] for name in names)


def open_ledger(settings: "BaseSettings", arguments: "Arguments", config: "Config") -> Ledger:
    if not is_shared(settings):
        folder = choose_folder(settings["JOBDIR"], arguments.start_url)
        if arguments.get("fresh") and (folder / DATABASE).exists():
            from sitecrawler.ledger.sqlite.draft import SqliteDraft

            return SqliteDraft(folder, arguments.identity(), DRAFTS)
        from sitecrawler.ledger.sqlite.ledger import SqliteLedger

        return SqliteLedger(folder, arguments.identity())
    require_redis()
    if arguments.get("fresh"):
        from sitecrawler.ledger.redis.draft import RedisDraft

        return RedisDraft(settings, arguments, config, DRAFTS)
    from sitecrawler.ledger.redis.ledger import RedisLedger

    return RedisLedger(settings, arguments, config)


def open_archive(settings: AnySettings, crawl: str) -> Archive:
    if not is_shared(settings, crawl):
        return SqliteArchive(DRAFTS.get(crawl, crawl))
    require_redis()
    from sitecrawler.ledger.redis.archive import RedisArchive

    if isinstance(settings, PlainSettings):
        settings = settings.for_scrapy()
    return RedisArchive(settings, crawl, DRAFTS.get(crawl))


def open_untouched(settings: AnySettings, crawl: str) -> Archive:
    """Open another crawl for a run to read, and write nothing to its folder."""
    if is_folder(settings, crawl):
        return SqliteArchive(crawl, untouched=True)
    return open_archive(settings, crawl)


def is_folder(settings: AnySettings, crawl: str) -> bool:
    """Whether the crawl is in a folder. Of two crawls in one command, one may be in Redis."""
    return (Path(crawl).expanduser() / DATABASE).is_file() or not is_shared(settings, crawl)


@contextmanager
def reading(settings: AnySettings, crawl: str) -> Iterator[Archive]:
    with store_errors(crawl), closing(open_archive(settings, crawl)) as archive:
        yield archive


def reading_either(settings: AnySettings, crawl: str) -> AbstractContextManager[Archive]:
    """Open a crawl that may be in a folder even though the settings name a Redis."""
    return reading(PlainSettings() if is_folder(settings, crawl) else settings, crawl)


@contextmanager
def store_errors(crawl: str) -> Iterator[None]:
    """Turn the errors of SQLite and Redis into a `CrawlError`."""
    try:
        yield
    except sqlite3.OperationalError as error:
        raise StateError(f"Cannot read the crawl in {crawl}: {error}.") from None
    except sqlite3.Error as error:
        raise damaged(Path(crawl), str(error)) from None
    except Exception as error:
        if type(error).__module__.startswith("redis."):
            raise StateUnreachableError(f"Lost Redis while reading: {error}") from None
        raise


def require_redis() -> None:
    require_extra("redis", "A shared crawl")
