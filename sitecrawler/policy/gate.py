"""The checks that start URLs, links, sitemap entries and redirect targets all pass."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import unquote

from sitecrawler.extract.links import is_http, origin_of
from sitecrawler.model.reasons import Reason
from sitecrawler.policy.robots import RobotRules
from sitecrawler.policy.scope import Scope
from sitecrawler.policy.urls import without_idle_parts


@dataclass(frozen=True)
class Gate:
    scope: Scope
    include: str | None = None
    exclude: str | None = None
    max_url_length: int = 0
    # By origin. A URL whose rules are not here yet meets them before it is sent.
    robots: Mapping[str, RobotRules] = field(default_factory=dict)

    def spelling(self, url: str) -> str:
        """The URL to ask for. Sites forbid /*;jsessionid to keep crawlers to the plain URL."""
        if "=" not in url or not is_http(url) or (plain := without_idle_parts(url)) == url:
            return url
        rules = self.robots.get(origin_of(url))
        return plain if rules and not rules.allows(url) and rules.allows(plain) else url

    def refusal(self, url: str, *, is_start: bool = False) -> Reason:
        """Why the URL may not be fetched, or the false `Reason.NONE`."""
        if not is_http(url):
            return Reason.NOT_HTTP
        if url not in self.scope:
            return Reason.OFF_SITE
        if 0 < self.max_url_length < len(url):
            return Reason.URL_TOO_LONG
        if not is_start:
            if self.exclude and _found(self.exclude, url):
                return Reason.EXCLUDED
            if self.include and not _found(self.include, url):
                return Reason.NOT_INCLUDED
        rules = self.robots.get(origin_of(url))
        return Reason.ROBOTS if rules and not rules.allows(url) else Reason.NONE


def _found(pattern: str, url: str) -> bool:
    """People write /café/ as they see it in the address bar."""
    return bool(re.search(pattern, url) or ("%" in url and re.search(pattern, unquote(url))))
