"""Parses robots.txt by RFC 9309, with workarounds where Protego departs from it."""

import re

from protego import Protego

from sitecrawler.utils.url_keys import escape_bytes

# The RFC asks crawlers to read at least 500 KiB.
MAX_ROBOTS_SIZE = 2 * 1024 * 1024
_GROUP = re.compile(
    r"(user-agent[ \t]*:[ \t]*([\w-]+))(?:(?:/|[ \t]+v?\d)[^\r\n]*)?(?![\w*-])", re.IGNORECASE
)
_RULE = re.compile(r"^([ \t]*(?:dis)?allow[ \t]*:)([^\r\n]*)", re.IGNORECASE | re.MULTILINE)
# Protego's spellings of the fields that the crawl obeys.
_KNOWN_LINE = re.compile(
    r"(?:user[- ]?agent|allow|di[as]+l+[ao]w|site-?maps?|crawl[- ]delay)\b|$", re.IGNORECASE
)
# Other records end no group (2.2.4). Only with an empty line after it does a Crawl-delay do so,
# since its owner then means the agents above it to have no other rule.
_DELAY_AMONG_AGENTS = re.compile(
    r"^crawl[- ]delay.*\n(?=user[- ]?agent|crawl[- ]delay)", re.IGNORECASE | re.MULTILINE
)
# Protego decodes these, and then takes %3F for "?", and any byte that is not UTF-8 for another.
_KEPT_ESCAPE = re.compile(r"%(?=3f|26|3b|3d|[89a-f][0-9a-f])", re.IGNORECASE)
_STRAY_BYTE = re.compile("[\udc80-\udcff]")
_PRODUCT = re.compile(r"(?<![^\s(;])([\w-]+)/v?\d")
_BROWSER = re.compile(r"mozilla|applewebkit|chrome|safari|gecko|firefox|version|mobile|edg")


class RobotRules:
    """The rules of one robots.txt for one user agent. An empty text allows everything."""

    def __init__(self, text: str, user_agent: str) -> None:
        groups = {name.lower() for _, name in _GROUP.findall(text)}
        names = [
            name for name in _PRODUCT.findall(user_agent) if not _BROWSER.fullmatch(name.lower())
        ]
        named = (name for name in names if name.lower() in groups)
        self._agent = next(named, None) or _product_token(user_agent)
        text = _RULE.sub(lambda rule: rule[1] + _guarded(rule[2]), known_lines(text))
        text = _GROUP.sub(self._plain_name, text)
        self._rules = Protego.parse(text)
        self.crawl_delay = self._rules.crawl_delay(self._agent) or 0.0
        if (joined := _DELAY_AMONG_AGENTS.sub("", text)) != text:
            self._rules = Protego.parse(joined)
        self.sitemaps = list(self._rules.sitemaps)

    def allows(self, url: str) -> bool:
        requested = url.partition("#")[0]  # quicker than `parse_url`, and every link passes here
        return self._rules.can_fetch(_guarded(requested), self._agent)

    def _plain_name(self, group: re.Match[str]) -> str:
        """Return a User-agent line without its version.

        A name that is only a prefix of ours gets a suffix, as Protego would apply a group for
        "site" to "sitecrawler".
        """
        name, agent = group[2].lower(), self._agent.lower()
        return group[1] + "-other" if agent.startswith(name) and agent != name else group[1]


def robots_text(body: bytes) -> str:
    if len(body) > MAX_ROBOTS_SIZE:
        body = body[:MAX_ROBOTS_SIZE].rpartition(b"\n")[0]
    if body.startswith((b"\xff\xfe", b"\xfe\xff")):
        return body.decode("utf-16", "replace")
    # Rules are compared byte by byte, whatever their encoding.
    text = body.decode("utf-8-sig", "surrogateescape")
    return _STRAY_BYTE.sub(lambda byte: f"%{ord(byte[0]) - 0xDC00:X}", text)


def known_lines(text: str) -> str:
    """Return the text without comments and unknown lines, at which Protego would end a group."""
    lines = (line.strip() for line in re.split(r"\r\n?|\n", text))
    return "\n".join(line.partition("#")[0] for line in lines if _KNOWN_LINE.match(line))


def _guarded(path: str) -> str:
    """Return the path with the escapes that Protego would misread escaped once more."""
    if not path.isascii():
        path = escape_bytes(path.strip().encode("utf-8", "replace"))
    if "%" not in path:
        return path
    return _KEPT_ESCAPE.sub("%25", re.sub(r"%[0-9a-fA-F]{2}", lambda each: each[0].upper(), path))


def _product_token(user_agent: str) -> str:
    """Return the crawler's own name in a User-Agent, skipping comments and browser names."""
    if compatible := re.search(r"compatible;\s*([\w-]+)", user_agent):
        return compatible[1]
    names = [word.partition("/")[0] for word in re.sub(r"\([^)]*\)?", " ", user_agent).split()]
    return next(
        (name for name in names if not _BROWSER.fullmatch(name.lower())), "".join(names[:1])
    )
