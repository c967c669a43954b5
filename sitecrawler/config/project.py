"""Finds the user's Scrapy project, as Scrapy finds it, and loads its settings."""

import configparser
import os
import sys
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings, Settings
from scrapy.utils.conf import closest_scrapy_cfg, get_config
from scrapy.utils.project import ENVVAR

from sitecrawler import settings as ours
from sitecrawler.utils.errors import RefusedError

# The priority of our defaults: above Scrapy's, and below anything that a project or an add-on sets.
DEFAULTS = 5
_OF_OUR_PROJECT = ("BOT_NAME", "SPIDER_MODULES", "COMMANDS_MODULE", "LOG_LEVEL")
# The project's settings that change a crawl most, whose values may hold secrets.
_WEIGHTY = (
    *("AUTOTHROTTLE_ENABLED", "HTTPCACHE_ENABLED", "ITEM_PIPELINES", "FEEDS", "FEED_EXPORT_FIELDS"),
    *("JOBDIR", "REDIS_URL", "REDIS_HOST"),
)


def project_settings() -> Settings:
    """Return the settings of the user's project over our defaults, or ours where there is none.

    The environment is left as it is. The project's folder stays at the end of `sys.path`, as under
    Scrapy, since the components that the settings name are imported later.
    """
    module = settings_module()
    settings = load_settings(module)
    add_defaults(settings)
    settings.set("LOG_LEVEL", ours.LOG_LEVEL, DEFAULTS)
    return settings


def settings_module() -> str:
    """Return the name of the settings module that applies here, which may be ours."""
    if ENVVAR in os.environ:
        return os.environ[ENVVAR] or ours.__name__
    try:
        config = get_config()
        projects = dict(config["settings"]) if config.has_section("settings") else {}
    except (configparser.Error, UnicodeError) as error:
        raise RefusedError(f"Cannot read scrapy.cfg: {' '.join(str(error).split())}.") from None
    name = os.environ.get("SCRAPY_PROJECT", "default").lower()
    if projects and name not in projects and "SCRAPY_PROJECT" in os.environ:
        raise RefusedError(f"SCRAPY_PROJECT is {name}, and scrapy.cfg has {', '.join(projects)}.")
    return projects.get(name) or ours.__name__


def load_settings(module: str) -> Settings:
    """Return the settings that Scrapy would, with none of our defaults unless `module` is ours."""
    if (config := closest_scrapy_cfg()) and (folder := str(Path(config).parent)) not in sys.path:
        sys.path.append(folder)
    settings = Settings()
    with importing(f"the settings {module}"):
        settings.setmodule(module)
    settings.set("SETTINGS_MODULE", module)
    return settings


def add_defaults(settings: BaseSettings) -> None:
    """Set our defaults, below whatever else is set."""
    for name, value in vars(ours).items():
        if name.isupper() and name not in _OF_OUR_PROJECT:
            settings.set(name, value, DEFAULTS)


def remove_defaults(settings: BaseSettings) -> None:
    """Put Scrapy's defaults back in the place of ours, for a spider that is no `SiteSpider`."""
    scrapys = Settings()
    for name in [name for name in settings if settings.getpriority(name) == DEFAULTS]:
        del settings[name]
        if name in scrapys:
            settings.set(name, scrapys[name], "default")


def describe_project(settings: BaseSettings) -> str:
    """Return a line that names the project, and those of its settings that change a crawl most."""

    def is_set(name: str) -> bool:
        is_the_projects = settings.getpriority(name) == SETTINGS_PRIORITIES["project"]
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
