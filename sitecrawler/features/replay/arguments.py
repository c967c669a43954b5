"""Turns the arguments and settings of a crawl into those of its replay."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any

from scrapy.crawler import Crawler
from scrapy.settings import SETTINGS_PRIORITIES

from sitecrawler.config.arguments import read_values
from sitecrawler.config.inputs.loopback import url_as_meant
from sitecrawler.config.options import SELECTORS
from sitecrawler.config.registry import ARGUMENTS, OPTIONS
from sitecrawler.config.scope import site_of
from sitecrawler.features.replay import OPTION
from sitecrawler.features.replay.folder import choose_folder
from sitecrawler.features.replay.source import Source
from sitecrawler.ledger.formats import upgrade_identity
from sitecrawler.ledger.identity import starts_in
from sitecrawler.page.content_rules import SELECTING
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.log import logger

_COLUMNS = ("content", "fields", *SELECTORS)
# These mean in a replay what they mean in a crawl.
_USABLE = (
    *("replay", "include", "exclude", "max_pages", "max_depth"),
    *("content", "fields", "keep", "markdown_dir", "relative_links", *SELECTING),
)
_SIGNING_IN = ("login_url", "login_user", "cookies", "header")
_ON_BY_DEFAULT = ("follow", "sitemaps")


def prepare(given: dict[str, object], crawler: Crawler) -> None:
    """Complete the arguments from the stored crawl, and refuse those that need the site."""
    settings, name = crawler.settings, OPTION.read(str(given["replay"]))
    with closing(Source(settings, name)) as source:
        notes = source.notes
    identity = upgrade_identity(notes["identity"])
    crawl_id = read_values({"crawl_id": given.pop("crawl_id", None)}, ARGUMENTS).get("crawl_id")
    given.pop("fresh", None)  # as every replay is
    given.pop("proxy", None)  # it sends no request
    has_columns = any(each.startswith(_COLUMNS) for each in given)
    if "documents" in given:  # it has added this column to the crawl
        given.setdefault("content", identity.get("content"))

    for argument in [each for each in given if each in ARGUMENTS and each not in _USABLE]:
        value = read_values({argument: given[argument]}, ARGUMENTS).get(argument)
        if value is not None and not _is_met(argument, value, identity, notes):
            if argument in vars(crawler.spider):  # and not in its class, which is for crawls too
                raise RefusedError(_why_not(argument, name, identity))
            logger.warning("The spider's %s has no effect on a replay of %s.", argument, name)
        if argument != "fail_on":
            del given[argument]
    if (settings.getpriority("SITECRAWLER_TRAP_EXEMPT") or 0) >= SETTINGS_PRIORITIES["cmdline"]:
        raise RefusedError(
            "--exempt cannot go with --replay, which keeps the stored crawl's verdicts. "
            "For the variants' items, add --keep all."
        )

    if not has_columns:
        given |= {each: value for each, value in identity.items() if each.startswith(_COLUMNS)}
    if given.get("content") or given.get("markdown_dir"):
        given |= {each: identity.get(each) for each in SELECTING if each not in given}
    given |= {each: identity.get(each) for each in ("subdomains", "render")}
    given["start_url"] = starts_in(identity)
    given.setdefault("max_pages", 0)
    folder = choose_folder(settings, name, crawl_id, getattr(crawler.spider, "name", ""))
    # A second attempt would get the same answer, and robots.txt has had its say in the crawl.
    settings.setdict({"JOBDIR": folder, "RETRY_ENABLED": False, "ROBOTSTXT_OBEY": False}, "cmdline")


def _is_met(name: str, value: Any, identity: Mapping[str, Any], notes: Mapping[str, Any]) -> bool:
    """Return whether an argument asks for nothing, or for what the stored crawl has done.

    So the command that made a crawl also replays it.
    """
    if name == "start_url":
        urls = (url_as_meant(line, True, False) for text in value for line in text.splitlines())
        return {site_of(url) for url in urls if url} <= set(map(site_of, starts_in(identity)))
    if name == "fail_on":
        return not any("broken" in each for each in value)
    if name in _SIGNING_IN:
        return "credentials" in notes
    is_asked_for = any(value) if OPTIONS[name].repeats else value not in (False, "", "none")
    # `since` names another crawl than the stored one's did, and asks for a comparison with it.
    was_used = name != "since" and identity.get(name, name in _ON_BY_DEFAULT)
    return is_asked_for == bool(was_used)


def _why_not(argument: str, name: str, identity: Mapping[str, Any]) -> str:
    if argument == "start_url":
        return (
            f"replay={name} is a crawl of {identity['start_url']}, and start_url is on another "
            "site. Leave start_url out: a replay needs none."
        )
    option = OPTIONS[argument]
    flag = "--fail-on broken" if argument == "fail_on" else option.flag
    flag = option.negated_flag if option.is_on and identity.get(argument, True) else flag
    return (
        f"{flag} cannot go with --replay, which sends no request and "
        f"has only what {name} stored. Leave it out, or crawl the site with it."
    )
