"""Opens the crawl that `since` names, or says why it cannot be refreshed."""

from pathlib import Path

from scrapy.settings import BaseSettings

from sitecrawler.config.arguments import Arguments
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.ledger.sqlite.archive import SqliteArchive
from sitecrawler.ledger.stores import is_folder, is_shared, open_archive, store_errors
from sitecrawler.utils.errors import RefusedError


def open_earlier(settings: BaseSettings, arguments: Arguments) -> StoredCrawl:
    name: str = arguments.get("since")
    if is_local := is_folder(settings, name):
        own = "" if is_shared(settings) else settings["JOBDIR"]
        is_own = bool(own) and _resolved(name) == _resolved(own)
    else:
        is_own = name == arguments.crawl_id
    if is_own:
        raise RefusedError(
            f"since={name} names this crawl itself. A refresh is a new crawl, so give it another "
            f"{'-a crawl_id' if is_shared(settings) else '-s JOBDIR'}."
        )
    with store_errors(name):
        earlier = StoredCrawl(
            SqliteArchive(name, untouched=True) if is_local else open_archive(settings, name)
        )
    start_url = earlier.notes["identity"]["start_url"]
    is_of_a_list = arguments.url_list and "url_list" in earlier.notes["identity"]
    if not (is_of_a_list or start_url in arguments.scope or earlier.home + "/" in arguments.scope):
        earlier.archive.close()
        raise RefusedError(
            f"since={name} is a crawl of {start_url}, and this one is of {arguments.start_url}. "
            "To compare two sites, crawl each and use the command diff."
        )
    return earlier


def _resolved(folder: str) -> Path:
    return Path(folder).expanduser().resolve()
