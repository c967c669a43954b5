"""Finds the user's Scrapy project, as Scrapy finds it, and loads its settings."""

import configparser
import os
import sys
import traceback
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from importlib import import_module
from typing import TYPE_CHECKING, Any, TypeAlias

from sitecrawler import settings as ours
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.scrapy_cfg import ENVVAR, project_folder, read_config

if TYPE_CHECKING:
    from scrapy.settings import BaseSettings, Settings

AnySettings: TypeAlias = "BaseSettings | PlainSettings"

# The priority of our defaults: above Scrapy's, and below anything that a project or an add-on sets.
DEFAULTS = 5
PROJECT, CMDLINE = 20, 40  # Scrapy's priorities of those names
_OF_OUR_PROJECT = ("BOT_NAME", "SPIDER_MODULES", "COMMANDS_MODULE", "LOG_LEVEL")
# The project's settings that change a crawl most, whose values may hold secrets.
_WEIGHTY = (
    *("AUTOTHROTTLE_ENABLED", "HTTPCACHE_ENABLED", "ITEM_PIPELINES", "FEEDS", "FEED_EXPORT_FIELDS"),
    *("JOBDIR", "REDIS_URL", "REDIS_HOST"),
)


class PlainSettings(ChainMap[str, Any]):
    """The settings that were given, over the project's. They suffice to find and read a crawl.

    Any import from Scrapy loads Twisted and lxml, which takes longer than most readings do.
    """

    def __missing__(self, name: str) -> None:
        return None

    def getpriority(self, name: str) -> int:
        return CMDLINE if name in self.maps[0] else PROJECT

    def for_scrapy(self) -> "Settings":
        """Return them as Scrapy's `Settings`, over our defaults and its own."""
        from scrapy.settings import Settings

        given, project = self.maps
        with importing(f"the settings {self['SETTINGS_MODULE']}"):
            settings = Settings(project)
        add_defaults(settings)
        settings.set("LOG_LEVEL", ours.LOG_LEVEL, DEFAULTS)
        try:
            settings.setdict(given, CMDLINE)
        except (ValueError, TypeError) as error:
            raise RefusedError(f"A setting has a wrong value: {error}.") from None
        return settings


def project_settings(given: Mapping[str, Any] | None = None) -> PlainSettings:
    """Return the given settings over those of the user's project, or ours where there is none.

    The environment is left as it is. The project's folder stays at the end of `sys.path`, as under
    Scrapy, since the components that the settings name are imported later.
    """
    name = settings_module()
    if (folder := project_folder()) and str(folder) not in sys.path:
        sys.path.append(str(folder))
    with importing(f"the settings {name}"):
        module = import_module(name)
        project = {each: getattr(module, each) for each in dir(module) if each.isupper()}
    return PlainSettings(dict(given or {}), project | {"SETTINGS_MODULE": name})


def settings_module() -> str:
    """Return the name of the settings module that applies here, which may be ours."""
    if ENVVAR in os.environ:
        return os.environ[ENVVAR] or ours.__name__
    try:
        config = read_config()
        projects = dict(config["settings"]) if config.has_section("settings") else {}
    except (configparser.Error, UnicodeError) as error:
        raise RefusedError(f"Cannot read scrapy.cfg: {' '.join(str(error).split())}.") from None
    name = os.environ.get("SCRAPY_PROJECT", "default").lower()
    if projects and name not in projects and "SCRAPY_PROJECT" in os.environ:
        raise RefusedError(f"SCRAPY_PROJECT is {name}, and scrapy.cfg has {', '.join(projects)}.")
    return projects.get(name) or ours.__name__


def add_defaults(settings: "BaseSettings") -> None:
    """Set our defaults, below whatever else is set."""
    for name, value in vars(ours).items():
        if name.isupper() and name not in _OF_OUR_PROJECT:
            settings.set(name, value, DEFAULTS)


def remove_defaults(settings: "BaseSettings") -> None:
    """Put Scrapy's defaults back in the place of ours, for a spider that is no `SiteSpider`."""
    from scrapy.settings import Settings

    scrapys = Settings()
    for name in [name for name in settings if settings.getpriority(name) == DEFAULTS]:
        del settings[name]
        if name in scrapys:
            settings.set(name, scrapys[name], "default")


def describe_project(settings: "BaseSettings") -> str:
    """Return a line that names the project, and those of its settings that change a crawl most."""

    def is_set(name: str) -> bool:
        is_the_projects = settings.getpriority(name) == PROJECT
        return is_the_projects and bool(settings[name])

    pace = ("DOWNLOAD_DELAY", "CONCURRENT_REQUESTS_PER_DOMAIN")
    named = [f"{name} = {settings[name]}" for name in pace if is_set(name)]
    named += filter(is_set, _WEIGHTY)
    line = f"Using the project's settings, {settings['SETTINGS_MODULE']}"
    return f"{line}, with {', '.join(named)}" if named else line


@contextmanager
def importing(what: str) -> Iterator[None]:
    """Turn whatever the user's code raises while it is imported into a refusal of one line."""
    try:
        yield
    except Exception as error:
        frames = traceback.extract_tb(error.__traceback__)
        places = [f" ({at.filename}, line {at.lineno})" for at in frames if at.name == "<module>"]
        place = places[-1] if places and not isinstance(error, SyntaxError) else ""
        raise RefusedError(f"Cannot load {what}: {type(error).__name__}: {error}{place}.") from None
