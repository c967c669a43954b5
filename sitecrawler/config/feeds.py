"""Refuses a feed before anything is fetched or overwritten."""

import codecs
import tempfile
import time
from collections.abc import Mapping
from pathlib import Path, PureWindowsPath
from typing import Any
from urllib.parse import unquote, urlparse

from scrapy.extensions.feedexport import apply_uri_params
from scrapy.settings import BaseSettings
from scrapy.utils.conf import feed_complete_default_values_from_settings
from scrapy.utils.misc import load_object
from w3lib.url import file_uri_to_path

from sitecrawler.config.writable import cannot_write, check_writable
from sitecrawler.ledger.sqlite.folder import DATABASE
from sitecrawler.settings import FEED_EXPORTERS_BASE
from sitecrawler.utils.errors import CrawlError, RefusedError, require_extra
from sitecrawler.utils.replacing import has_content

# This feed option marks the default feed, whose name the user did not choose.
IS_DEFAULT = "is_default"
_GZIP = "scrapy.extensions.postprocessing.GzipPlugin"


def check_feeds(settings: BaseSettings, spider_attributes: Mapping[str, Any]) -> None:
    """Refuse a feed that cannot be written or would be corrupted. Changes no file."""
    try:
        feeds = _old_style_feed(settings) | settings.getdict("FEEDS")
        complete = {
            str(uri): feed_complete_default_values_from_settings(feed, settings, str(uri))
            for uri, feed in feeds.items()
        }
    except (ValueError, TypeError, AttributeError):
        raise RefusedError('FEEDS must be JSON such as {"pages.csv": {"format": "csv"}}.') from None
    files: set[Path] = set()
    for (uri, options), feed in zip(complete.items(), feeds.values(), strict=True):
        if is_index(options["format"], settings):  # only a sitemap is split, by its own limits
            feed["batch_item_count"] = options["batch_item_count"] = 0
        _check_options(uri, options, settings)
        if is_gzipped(uri, options["format"], settings):
            feed.setdefault("postprocessing", [_GZIP])
        path = local_path(uri if options["uri_params"] else _filled_in(uri, spider_attributes))
        if path is None:
            _check_ftp(uri, settings)
            continue
        check_writable(path)
        if path.resolve() in files:
            raise RefusedError(f"Two feeds would write to {path}. Give it once.")
        files.add(path.resolve())
        for name in ("url_list", "cookies"):
            given = spider_attributes.get(name)
            if (
                isinstance(given, str | Path)
                and Path(given).expanduser().resolve() == path.resolve()
            ):
                raise RefusedError(f"The feed would overwrite {given}. Name another with -O.")
        if "_job" in spider_attributes:
            feed["overwrite"] = True  # scrapyd names the file after the job
        elif not feed.get("overwrite") and has_content(path):
            raise RefusedError(
                f"{path} is not empty, and adding to it would double rows or break its format. "
                'Use -O to write it afresh, or "overwrite": True in FEEDS: after a resume it holds '
                "the whole crawl."
            )
    settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or "project")


def is_sitemap(form: str, settings: BaseSettings) -> bool:
    return _is_ours(form, "sitemap", settings)


def is_index(form: str, settings: BaseSettings) -> bool:
    """Return whether the format lists a stored crawl's pages, and takes no items."""
    return is_sitemap(form, settings) or _is_ours(form, "llms", settings)


def with_implied_format(output: str) -> str:
    """Return what -O names, with the format of a file whose extension does not tell it."""
    return f"{output}:llms" if Path(output).name == "llms.txt" else output


def is_gzipped(name: str, form: str, settings: BaseSettings) -> bool:
    """Return whether to gzip the feed. A project's own exporter may compress by itself."""
    return name.endswith(".gz") and form in FEED_EXPORTERS_BASE and _is_ours(form, form, settings)


def check_format(form: str, settings: BaseSettings) -> None:
    """Refuse a format that lacks its library, or a folder for its temporary file."""
    extras = [name for name in ("parquet", "xlsx") if _is_ours(form, name, settings)]
    for extra in extras:
        require_extra(extra, f"The format {form}")
    if (folder := settings["FEED_TEMPDIR"]) and (extras or is_index(form, settings)):
        try:
            tempfile.TemporaryFile(dir=folder).close()
        except OSError as error:
            raise RefusedError(f"Cannot use FEED_TEMPDIR {folder}: {error.strerror}.") from None


def _is_ours(form: str, name: str, settings: BaseSettings) -> bool:
    """Return whether the format uses our exporter `name`, and not one of the project's own."""
    return bool(settings.getwithbase("FEED_EXPORTERS").get(form) == FEED_EXPORTERS_BASE[name])


def _old_style_feed(settings: BaseSettings) -> dict[Any, Any]:
    """Return FEED_URI as an entry of FEEDS, which can say `overwrite`, as a resume needs."""
    if not (uri := settings["FEED_URI"]):
        return {}
    settings.set("FEED_URI", None, "cmdline")
    jobdir = settings["JOBDIR"]
    resumes = bool(jobdir) and (Path(jobdir).expanduser() / DATABASE).is_file()
    return {str(uri): {"format": settings["FEED_FORMAT"] or "jsonlines", "overwrite": resumes}}


def _check_ftp(uri: str, settings: BaseSettings) -> None:
    """Try an FTP feed's login now. Scrapy would not try it until the crawl is over."""
    parts = urlparse(uri)
    if parts.scheme != "ftp" or "ftp" in settings.getdict("FEED_STORAGES"):
        return
    import ftplib

    try:
        with ftplib.FTP(timeout=settings.getfloat("SITECRAWLER_CONNECT_TIMEOUT")) as server:
            server.connect(parts.hostname or "", parts.port or 21)
            server.login(parts.username or "", unquote(parts.password or ""))
    except (ftplib.Error, OSError, EOFError) as error:
        raise CrawlError(cannot_write(f"the feed {uri}", str(error) or "no response")) from None
    except ValueError:
        raise RefusedError(
            f"The feed {uri} has no valid port. In a password, write / as %2F and # as %23."
        ) from None


def _check_options(uri: str, options: Mapping[str, Any], settings: BaseSettings) -> None:
    formats = settings.getwithbase("FEED_EXPORTERS")
    if not formats.get(options["format"]):
        known = ", ".join(map(str, formats))
        raise RefusedError(f"The feed {uri} has no known format. Use one of: {known}.")
    check_format(options["format"], settings)
    if not local_path(uri) and urlparse(uri).scheme not in settings.getwithbase("FEED_STORAGES"):
        raise RefusedError(f"The feed {uri} names a storage that Scrapy does not have.")
    if urlparse(uri).scheme == "gs" and "gs" not in settings.getdict("FEED_STORAGES"):
        _check_import(uri, "google.cloud.storage.Client", "the package google-cloud-storage")
    for plugin in options.get("postprocessing", ()):
        _check_import(uri, plugin, f"its postprocessing {plugin}")
    if options["batch_item_count"] and "%(batch_" not in uri:
        raise RefusedError(f"A feed in batches needs %(batch_id)d in its name, which {uri} lacks.")
    try:
        codecs.lookup(options["encoding"] or "utf-8")
    except LookupError:
        raise RefusedError(f"The feed's encoding {options['encoding']!r} is unknown.") from None


def _check_import(uri: str, path: Any, what: str) -> None:
    """Refuse a feed whose dependency is missing, which Scrapy would notice only on writing."""
    try:
        load_object(path)
    except (ImportError, NameError, ValueError, TypeError):
        raise RefusedError(f"The feed {uri} cannot be written: {what} is missing.") from None


def _filled_in(uri: str, spider_attributes: Mapping[str, Any]) -> str:
    now = time.time()
    try:
        return apply_uri_params(
            uri, {**spider_attributes, "time": now, "batch_time": now, "batch_id": 1}
        )
    except (KeyError, TypeError, ValueError) as error:
        raise RefusedError(
            f"The feed's name {uri} has a parameter with no value: {error}."
        ) from None


def local_path(uri: str) -> Path | None:
    if uri.startswith("file:"):
        return Path(file_uri_to_path(uri))
    return Path(uri) if not urlparse(uri).scheme or PureWindowsPath(uri).drive else None
