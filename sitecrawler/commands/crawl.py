"""The command `crawl`."""

import argparse

from scrapy.commands import ScrapyCommand, crawl
from scrapy.exceptions import UsageError
from scrapy.settings import SETTINGS_PRIORITIES

from sitecrawler.cli import crawling, looks_like_url
from sitecrawler.cli.plain import PlainCommand
from sitecrawler.config.feeds import IS_DEFAULT
from sitecrawler.spiders.site import SiteSpider
from sitecrawler.utils.suggestions import did_you_mean

_DEFAULT_FEED = "pages.jsonl"

# Scrapy takes only its own subclasses for commands, and imports this module before the others here.
ScrapyCommand.register(PlainCommand)


class Command(crawling.CrawlingCommand, crawl.Command):
    """The command `crawl`, to crawl the given URLs, or run a spider of the project by its name."""

    def syntax(self) -> str:
        return "[SPIDER] [URL ...] [options]"

    def long_desc(self) -> str:
        return (
            "Crawl a whole site: crawl site -a start_url=URL -O pages.csv. Most flags are also "
            "arguments, so --max-pages 10 is -a max_pages=10. These stand for settings: --job, "
            "--concurrency, --delay, --user-agent, --redis and --exempt."
        )

    @crawling.one_line_errors()
    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        assert process
        settings, names = process.settings, sorted({*process.spider_loader.list(), SiteSpider.name})
        if args and args[0] in names:
            is_listed = args[0] in process.spider_loader.list()
            spider = process.spider_loader.load(args[0]) if is_listed else SiteSpider
            if issubclass(spider, SiteSpider):
                self.crawl_with(spider, args[1:], opts)
            else:
                self.leave_to_scrapy(spider, args[1:], opts)
                super().run(args, opts)
        elif args and not looks_like_url(args[0]):
            guess = did_you_mean(args[0], names)
            raise UsageError(
                f"No spider is named {args[0]}. {guess}Give a URL, or one of: {', '.join(names)}"
            )
        else:
            is_given = settings.getpriority("FEEDS") == SETTINGS_PRIORITIES["cmdline"]
            if not (is_given or settings["FEEDS"] or settings["FEED_URI"]):
                feed = {"format": "jsonl", "overwrite": True, IS_DEFAULT: True}
                settings.set("FEEDS", {_DEFAULT_FEED: feed}, "cmdline")
            self.crawl_with(SiteSpider, args, opts)
