"""The checks that start URLs, links, sitemap entries and redirect targets all pass."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, field

from sitecrawler.config.scope import Scope
from sitecrawler.ledger.reasons import Reason
from sitecrawler.net.robots_rules import RobotRules
from sitecrawler.page.actions import acts
from sitecrawler.utils.patterns import found
from sitecrawler.utils.url_keys import without_idle_parts
from sitecrawler.utils.urls import is_http, parse_url

# Cloudflare's script turns these into mailto: links. Requested, they are a 404.
_HIDDEN_EMAIL = "/cdn-cgi/l/email-protection"


@dataclass(frozen=True)
class Gate:
    """Decides whether a URL may be fetched, by scope, patterns, robots.txt and its words."""

    scope: Scope
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    max_url_length: int = 0
    # The rules by origin. Where they are not known yet, the robots middleware applies them.
    robots: Mapping[str, RobotRules] = field(default_factory=dict)
    followed_actions: str | None = None  # a pattern
    unmatched: set[str] = field(default_factory=set)  # of include and exclude, so far

    def spelling(self, url: str) -> str:
        """Return the URL to request. Sites forbid /*;jsessionid to keep crawlers to plain URLs."""
        if "=" not in url or not is_http(url) or (plain := without_idle_parts(url)) == url:
            return url
        rules = self.robots.get(parse_url(url).origin)
        return plain if rules and not rules.allows(url) and rules.allows(plain) else url

    def refusal(
        self,
        url: str,
        *,
        is_start: bool = False,
        does_act: bool | None = None,
        waived: Container[Reason] = (),
    ) -> Reason:
        """Return why the URL may not be fetched, or the false `Reason.NONE`.

        `does_act` is for a caller that knows more than the address tells.
        """
        if not is_http(url):
            return Reason.NOT_HTTP
        if self.unmatched:
            self.unmatched.difference_update([each for each in self.unmatched if found(each, url)])
        if url not in self.scope and Reason.OFF_SITE not in waived:
            return Reason.OFF_SITE
        if 0 < self.max_url_length < len(url):
            return Reason.URL_TOO_LONG
        if not is_start:
            if self.exclude and any(found(each, url) for each in self.exclude):
                return Reason.EXCLUDED
            is_included = not self.include or any(found(each, url) for each in self.include)
            if not is_included and Reason.NOT_INCLUDED not in waived:
                return Reason.NOT_INCLUDED
            if self.scope.is_outside_folders(url) and Reason.OUTSIDE_FOLDER not in waived:
                return Reason.OUTSIDE_FOLDER
        rules = self.robots.get(parse_url(url).origin)
        if rules and not rules.allows(url) and Reason.ROBOTS not in waived:
            return Reason.ROBOTS
        if is_start:
            return Reason.NONE
        if url.endswith(_HIDDEN_EMAIL):
            return Reason.EMAIL_LINK
        if not (acts(url) if does_act is None else does_act):
            return Reason.NONE
        return Reason.NONE if self.allows_action(url) else Reason.ACTION

    def is_ruled_out(self, url: str) -> bool:
        """Return whether the user's patterns, which a resume may have changed, keep a URL out."""
        return self.refusal(url) in (Reason.EXCLUDED, Reason.NOT_INCLUDED)

    def allows_action(self, url: str) -> bool:
        return self.followed_actions is not None and found(self.followed_actions, url)
