import argparse

from scrapy.commands import crawl
from scrapy.exceptions import UsageError

from sitecrawler.cli import crawling
from sitecrawler.spiders.site import SiteSpider


class Command(crawling.Crawling, crawl.Command):
    def long_desc(self) -> str:
        return (
            "Crawl a whole site: crawl site -a start_url=URL -O pages.csv. Other -a arguments: "
            "max_pages, max_depth, include, exclude, subdomains, sitemaps, next_selector, content, "
            "css_NAME, xpath_NAME, retry_dead, crawl_id. -s JOBDIR=DIR makes the same command "
            "resume, and -s REDIS_URL=URL shares the crawl between workers."
        )

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        process = self.crawler_process
        if len(args) != 1 or process is None:
            raise UsageError("Name one spider: crawl site -a start_url=URL")
        if args[0] not in process.spider_loader.list():
            raise UsageError(f"No spider is named {args[0]}. Use: crawl site -a start_url=URL")
        spider = process.spider_loader.load(args[0])
        if issubclass(spider, SiteSpider):
            self.exitcode = int(crawling.run_spider(process, spider, opts.spargs).code)
        else:
            super().run(args, opts)
