"""The text of --help."""

import textwrap
from collections.abc import Iterable

from sitecrawler.config.options import Option
from sitecrawler.config.registry import GROUPS

_WIDTH = 80
_INDENT = 26

_HEAD = """\
Crawl a whole site, and get every real page once.

  sitecrawler https://example.com                      into pages.jsonl
  sitecrawler https://example.com -O pages.csv --content markdown --job job
  sitecrawler https://example.com/docs/ --folder --max-pages 100
  sitecrawler https://example.com --since job --job new --markdown-dir pages
  sitecrawler report job                               what to fix first

Usage: sitecrawler URL [URL ...] [options]"""

_SCRAPYS = {
    "What to write and check": [
        ("-O FILE", ".csv .jsonl .json .xml .parquet .xlsx, or FILE:sitemap")
    ],
    "Running": [
        ("-L LEVEL", "log less or more: WARNING, INFO or DEBUG"),
        ("-s NAME=VALUE", "set any Scrapy setting"),
        ("-h, --help, --version", "show this help, or the version"),
    ],
}
_COMMANDS = [
    ("report CRAWL", "write the findings as one HTML file"),
    ("export CRAWL TABLE", "write pages, broken, redirects or another table"),
    ("diff OLD NEW", "write the pages that were added, changed or removed"),
    ("explain CRAWL URL", "say why a URL is in the crawl, or is not"),
    ("status CRAWL", "show where it stands"),
    ("delete CRAWL", "delete a shared crawl from Redis"),
    ("runspider FILE", "crawl with your subclass of the spider"),
]
_FOOT = """\
Exit codes: 0 done, 1 failed, 2 refused, 3 stopped, 4 broken, 5 largely unread.
--max-pages 10 is also -a max_pages=10, and Scrapy's own commands work too."""


def help_text() -> str:
    parts = [_HEAD]
    for title, options in GROUPS.items():
        rows = [*map(_row, options)]
        others = _SCRAPYS.get(title, [])
        parts.append(_section(title, rows + others if title == "Running" else others + rows))
    title = "Commands, each with its own --help (CRAWL is the folder of --job)"
    return "\n\n".join([*parts, _section(title, _COMMANDS), _FOOT])


def flags_text(options: Iterable[Option]) -> str:
    """For a command whose help is Scrapy's."""
    return _section("Flags", list(map(_row, options)))


def _row(option: Option) -> tuple[str, str]:
    flag = option.negated_flag if option.is_on else option.flag
    return (
        f"{option.short + ', ' if option.short else ''}{flag} {option.value}".strip(),
        option.help,
    )


def _section(title: str, rows: list[tuple[str, str]]) -> str:
    lines = [f"{title}:"]
    for name, text in rows:
        first = f"  {name}  ".ljust(_INDENT)
        lines += textwrap.wrap(text, _WIDTH, initial_indent=first, subsequent_indent=" " * _INDENT)
    return "\n".join(lines)
