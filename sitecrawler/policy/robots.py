"""robots.txt by RFC 9309."""

import re

from protego import Protego

# The RFC asks crawlers to read at least 500 KiB.
MAX_ROBOTS_SIZE = 2 * 1024 * 1024
_GROUP = re.compile(r"user-agent[ \t]*:[ \t]*([\w-]+)(?![\w*-])", re.IGNORECASE)


class RobotRules:
    """An empty text allows everything."""

    def __init__(self, text: str, user_agent: str) -> None:
        self._agent = _product_token(user_agent)
        self._rules = Protego.parse(_GROUP.sub(self._without_namesake, text))
        self.crawl_delay = self._rules.crawl_delay(self._agent) or 0.0
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        return self._rules.can_fetch(url, self._agent)

    def _without_namesake(self, group: re.Match[str]) -> str:
        """Protego would apply a group for "site" to "sitecrawler"."""
        name, agent = group[1].lower(), self._agent.lower()
        return group[0] + "-other" if agent.startswith(name) and agent != name else group[0]


def robots_text(body: bytes) -> str:
    if len(body) > MAX_ROBOTS_SIZE:
        body = body[:MAX_ROBOTS_SIZE].rpartition(b"\n")[0]
    utf16 = body.startswith((b"\xff\xfe", b"\xfe\xff"))
    return body.decode("utf-16" if utf16 else "utf-8-sig", "replace")


def _product_token(user_agent: str) -> str:
    """Groups are matched against the crawler's name, not against the comment after it."""
    compatible = re.search(r"compatible;\s*([\w-]+)", user_agent)
    return compatible[1] if compatible else re.split(r"[/\s(]", user_agent.strip())[0]
