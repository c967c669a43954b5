"""Scrapy builds components itself, so each one's `from_crawler` asks here for what it uses."""

from typing import Any, TypeVar

from scrapy.crawler import Crawler

_Part = TypeVar("_Part")


class Parts:
    """The base of the add-on that makes them."""

    def __init__(self) -> None:
        self.by_type: dict[type, Any] = {}


def optional_part(crawler: Crawler, kind: type[_Part]) -> _Part | None:
    """None under a spider that is no `SiteSpider`."""
    parts = crawler.get_addon(Parts)
    return parts.by_type.get(kind) if parts else None


def part(crawler: Crawler, kind: type[_Part]) -> _Part:
    found = optional_part(crawler, kind)
    if found is None:
        raise RuntimeError(f"This component needs a SiteSpider, which has a {kind.__name__}.")
    return found
