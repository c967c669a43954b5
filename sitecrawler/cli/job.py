"""Checks what a call of the Python API asks for, in the user's Scrapy project if there is one."""

import io
import os
import pickle
import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from sitecrawler.config.credentials import PASSWORD, password_for
from sitecrawler.config.project import (
    AnySettings,
    PlainSettings,
    importing,
    project_settings,
    settings_module,
)
from sitecrawler.ledger.stores import is_shared
from sitecrawler.utils.errors import RefusedError

if TYPE_CHECKING:
    from scrapy.settings import Settings

    from sitecrawler.spiders.site import SiteSpider


def settings_with(given: Mapping[str, Any]) -> PlainSettings:
    """Return the project's settings beneath the given ones."""
    module = settings_module()
    was_imported = module in sys.modules
    settings = project_settings(given)
    if not was_imported:  # so that a notebook sees an edit, as the crawl's process does
        sys.modules.pop(module, None)
    return settings


class Job:
    """A crawl for a child process to run, with the settings by which this process can read it."""

    def __init__(
        self,
        spider: "str | type[SiteSpider] | None",
        arguments: Mapping[str, Any],
        settings: Mapping[str, Any],
    ) -> None:
        if "-" in (arguments.get("url_list"), arguments.get("cookies")):
            raise RefusedError("From Python, give a file's path and not -, or the URLs as a list.")
        self.directory = os.getcwd()
        plain = settings_with(settings)
        self.store: AnySettings = plain
        self._spider = None
        if spider is not None:
            self.store = plain.for_scrapy()
            self._spider = _spider_class(spider, self.store)
            self._spider.update_settings(self.store)
        self.is_shared = is_shared(self.store)
        self._arguments = {name: value for name, value in arguments.items() if value is not None}
        self._settings = dict(settings)
        self.pickled({})  # refuses now what the child could not be given
        # Ask for the password here, since the child has no terminal.
        user = arguments.get("login_user") or getattr(self._spider, "login_user", None)
        self.environment = {PASSWORD: password_for(user)} if user else {}

    def pickled(self, more_settings: Mapping[str, Any]) -> bytes:
        """Return the spider, or None for the standard one, its arguments and its settings."""
        file = io.BytesIO()
        try:
            _Pickler(file).dump(
                (self._spider, self._arguments, {**self._settings, **more_settings})
            )
        except (pickle.PicklingError, TypeError, AttributeError) as error:
            raise RefusedError(
                f"The crawl runs in another process, which cannot be given this: {error}. "
                "Put your classes and functions in a module that can be imported."
            ) from None
        return file.getvalue()

    def full_name(self, name: str) -> str:
        """Return the name that the child gave its crawl, as it holds in any working directory."""
        if self.is_shared:
            return name
        return os.path.abspath(os.path.join(self.directory, os.path.expanduser(name)))

    def resume(self, name: str) -> None:
        """Make any further run go on with this crawl."""
        self._arguments.pop("fresh", None)
        if not self.is_shared:
            self._settings["JOBDIR"] = name


def _spider_class(spider: object, settings: "Settings") -> "type[SiteSpider]":
    from scrapy.spiderloader import get_spider_loader

    from sitecrawler.spiders.site import SiteSpider

    if isinstance(spider, str):
        with importing("the project's spiders"):
            loader = get_spider_loader(settings)
        if spider not in (names := sorted({*loader.list(), SiteSpider.name})):
            raise RefusedError(f"No spider is named {spider!r}. There are: {', '.join(names)}.")
        spider = loader.load(spider) if spider in loader.list() else SiteSpider
    if not (isinstance(spider, type) and issubclass(spider, SiteSpider)):
        raise RefusedError(f"spider must be a subclass of SiteSpider or its name, not {spider!r}.")
    return spider


class _Pickler(pickle.Pickler):
    """A pickler that refuses what `__main__` defines, since the child cannot import it."""

    def reducer_override(self, value: Any) -> Any:
        if getattr(value, "__module__", "") == "__main__":
            raise pickle.PicklingError(f"{value!r} is defined in a script or a notebook")
        return NotImplemented
