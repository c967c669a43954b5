"""The layout of every command's --help, and the text of `sitecrawler --help`."""

import argparse

from sitecrawler.cli.flags import Flag, add_flags
from sitecrawler.config.registry import GROUPS

WIDTH = 80

_HEAD = """\
Crawl a whole site, each real page once: sitecrawler URL [URL ...] [options]

  sitecrawler https://example.com                      into pages.jsonl
  sitecrawler https://example.com -O pages.csv --content markdown --job job
  sitecrawler https://example.com/docs/ --folder --max-pages 100
  sitecrawler https://example.com --since job --job new --markdown-dir pages
  sitecrawler report                                   what to fix first"""

_FOOT = """\
Commands, each with --help (CRAWL is a --job folder, by default the latest):
  report [CRAWL]          write the findings as one HTML file
  export [CRAWL] TABLE    write pages, broken, redirects or another table
  diff OLD NEW            write the pages that were added, changed or removed
  explain [CRAWL] URL     say why a URL is in the crawl, or is not
  status [CRAWL]          show where it stands
  delete CRAWL_ID         delete a shared crawl from Redis
  runspider FILE          crawl with your subclass of the spider

Exit codes: 0 done, 1 failed, 2 refused, 3 stopped, 4 broken, 5 largely unread.
--max-pages 10 is also -a max_pages=10. Also: --version, and Scrapy's commands."""


class HelpFormatter(argparse.RawDescriptionHelpFormatter):
    """A formatter that lists each of our flags in its one useful spelling."""

    def __init__(self, prog: str) -> None:
        super().__init__(prog, max_help_position=26, width=WIDTH)

    def add_argument(self, action: argparse.Action) -> None:
        if isinstance(action, Flag):
            option = action.option
            flag = option.negated_flag if option.is_on else option.flag
            shown = f"{flag} {option.value}".strip()
            text = f"{action.help}; also {option.short}" if option.short else action.help
            action = argparse.Action([shown], action.dest, nargs=0, help=text)
        super().add_argument(action)


def help_text() -> str:
    """Return the help of `crawl` with examples, and with only the commonest of Scrapy's options."""
    parser = argparse.ArgumentParser(
        usage=argparse.SUPPRESS,
        description=_HEAD,
        epilog=_FOOT,
        formatter_class=HelpFormatter,
        add_help=False,
    )
    groups = {title: parser.add_argument_group(title) for title in GROUPS}
    groups["What to write and check"].add_argument(
        "-O", metavar="FILE", help=".csv .jsonl .json .xml .parquet .xlsx, or FILE:sitemap"
    )
    for title, options in GROUPS.items():
        add_flags(groups[title], options)
    running = groups["Running"]
    running.add_argument("-L", metavar="LEVEL", help="log less or more: WARNING, INFO or DEBUG")
    running.add_argument("-s", metavar="NAME=VALUE", help="set any Scrapy setting")
    return parser.format_help().rstrip()
