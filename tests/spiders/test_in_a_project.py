"""In a user's project, its settings and spiders apply, and whatever cannot is named."""

import itertools
import json
import re

import pytest

from fixtures.commands import checked
from fixtures.in_process import run_in_process
from fixtures.pages import page, tree
from fixtures.processes import Process
from fixtures.projects import Project
from fixtures.server import redirect

SHOP = """
class Shop(SiteSpider):
    name = "shop"
"""
PLAIN = """
class Plain(scrapy.Spider):
    name = "plain"

    async def start(self):
        names = "RETRY_TIMES", "LOG_LEVEL", "SITECRAWLER_RETRY_DELAY", "DOWNLOAD_DELAY"
        yield {name: self.settings[name] for name in names} | {"own": self.max_pages}
"""
UPPER = """
class Upper:
    def process_item(self, item):
        if item["title"] == "Page 1":
            raise DropItem("unwanted")
        return {"title": item["title"].upper()}
"""


@pytest.fixture
def project(crawl):
    project = Project.from_template(crawl.folder)
    project.set(DOWNLOAD_DELAY=0)
    project.write(SHOP)
    return project


@pytest.fixture
def run(crawl, project):
    """`sitecrawler` in the project, where the command `stock` is Scrapy's own `crawl`."""

    def run(*words, code=0, folder=crawl.folder):
        if crawl.network:
            return checked(run_in_process(words, folder, crawl.network), code)
        return checked(Process(words, folder).result(), code)

    return run


def gaps(server):
    return [after.at - before.at for before, after in itertools.pairwise(server.page_hits)]


def test_it_is_found_from_a_folder_within_and_by_scrapys_variables(
    serve, run, project, monkeypatch
):
    server = serve(tree(1))
    project.set(USER_AGENT="first")
    (project.folder / "second.py").write_text("USER_AGENT = 'second'")
    config = project.folder / "scrapy.cfg"
    config.write_text("[settings]\ndefault = shop.settings\nother = second")

    def agent(**options):
        log = run(server.url, "-s", "FEEDS={}", **options).log
        return server.hits[-1].headers["User-Agent"][:11], log.count("Using the project's")

    assert agent() == ("first", 1)
    within = Process([server.url], project.folder / "shop/spiders")
    assert "shop.settings" in checked(within.result()).log
    monkeypatch.setenv("SCRAPY_PROJECT", "other")
    assert agent() == ("second", 1)
    monkeypatch.setenv("SCRAPY_PROJECT", "third")
    assert "scrapy.cfg has default, other" in run(server.url, code=2).log
    monkeypatch.setenv("SCRAPY_SETTINGS_MODULE", "sitecrawler.settings")
    assert agent() == ("sitecrawler", 0)


@pytest.mark.parametrize(
    ("name", "source", "named"),
    [
        (
            "settings.py",
            "import nowhere",
            r"settings shop.settings: .*'nowhere'.*settings.py, line",
        ),
        ("settings.py", "A = (", r"settings shop.settings: SyntaxError.*settings.py, line"),
        ("spiders/bad.py", "1 / 0", r"spiders: ZeroDivisionError.*bad.py, line"),
        ("../scrapy.cfg", "", "Cannot read scrapy.cfg"),
    ],
)
def test_a_project_that_does_not_load_is_refused_in_a_line(run, project, name, source, named):
    project.write(source, name)
    [line] = run("crawl", "shop", "site.test", code=2).log.splitlines()
    assert re.search(named, line)
    assert "--max-pages" in run("--help").out


def test_a_plain_spider_gets_none_of_our_defaults_and_none_of_our_flags(run, project, crawl):
    project.write(PLAIN)
    log = run("crawl", "plain", "-a", "max_pages=1", "--delay", "2", "-O", "pages.jsonl").log
    assert "Scrapy 2." in log and "Dumping Scrapy stats" in log
    [row] = crawl.feed()
    assert list(row.values()) == [2, "DEBUG", None, "2.0", "1"]
    for command in (["crawl", "plain"], ["runspider", "shop/spiders/mine.py"]):
        for given, named in [
            ("--max-pages 1", "--max-pages"),
            ("--exempt x", "--exempt"),
            ("site.test", "A URL"),
            ("-O a.xlsx", "format 'xlsx'"),
        ]:
            assert named in run(*command, *given.split(), code=2).log


def test_the_untouched_templates_pace_holds_and_is_named(serve, crawl):
    Project.from_template(crawl.folder)
    server = serve(tree(2))
    log = crawl.run(server.url, DOWNLOAD_DELAY_JITTER=0, sitemaps=False).log
    assert "with DOWNLOAD_DELAY = 1, CONCURRENT_REQUESTS_PER_DOMAIN = 1" in log
    assert min(gaps(server)) > 0.9


def test_its_feeds_jobdir_log_and_addons_apply(serve, run, project, crawl):
    project.write(
        """
        class Addon:
            def update_settings(self, settings):
                settings.set("USER_AGENT", "addon", "addon")
        """,
        "addon.py",
    )
    project.set(FEEDS={"own.jsonl": {"format": "jsonl"}}, JOBDIR="job", LOG_FILE="own.log")
    project.set(LOG_LEVEL="WARNING", ADDONS={"shop.addon.Addon": 1})
    server = serve(tree(3))
    assert run(server.url, "--max-pages", "2").log == ""
    [first, *_] = (crawl.folder / "own.log").read_text().splitlines()
    assert "WARNING: The crawl stopped at your limit" in first
    assert '"overwrite": True' in run(server.url, code=2).log
    run(server.url, "-O", "own.jsonl")
    assert len(crawl.feed("own.jsonl")) == len(server.paths) == 3
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"addon"}
    assert not (crawl.folder / "pages.jsonl").exists()


def test_export_takes_its_columns_only_for_its_items(serve, run, project, crawl):
    run(serve(tree(1)).url, "--job", "job")
    project.set(FEED_EXPORT_FIELDS=["title"], REDIS_URL="unix:///no/such/redis")
    assert run("export", "job", "pages", "-O", "-:jsonl").out == '{"title": "Page 0"}\n'
    assert "outcome" in run("export", "job", "urls", "-O", "-:jsonl").out


def test_its_redis_is_used_for_crawling_and_reading(serve, project, crawl, redis_server):
    project.set(REDIS_URL=redis_server.url)
    log = crawl.typed(serve(tree(3)).url, "--crawl-id", crawl.name, "--job", "job").log
    assert "JOBDIR is ignored" in log and len(crawl.table("pages")) == 3


def test_a_resume_and_an_export_give_items_as_its_pipelines_left_them(serve, project, either):
    project.write(UPPER, "pipelines.py")
    project.set(ITEM_PIPELINES={"shop.pipelines.Upper": 300})
    server = serve(tree(5))
    either.run(server.url, max_pages=3)
    either.run(server.url)
    rows = [{"title": f"PAGE {number}"} for number in (0, 2, 3, 4)]
    assert sorted(either.feed(), key=str) == sorted(either.table("pages"), key=str) == rows
    assert either.verdicts(server.url)["/p/1"] == ("page", "no_item")


def test_a_pipeline_that_writes_items_away_misses_none(serve, project, either):
    project.write(
        """
        import os

        class Sink:
            def process_item(self, item):
                assert item["title"] != "Page 3" or os.path.exists("mended")
                with open("sink", "a") as file:
                    print(item["title"], file=file)
        """,
        "pipelines.py",
    )
    project.set(ITEM_PIPELINES={"shop.pipelines.Sink": 300})
    server, titles = serve(tree(30)), {f"Page {number}" for number in range(30)}
    either.kill_after(server, 12, SITECRAWLER_LEASE_TIMEOUT=1)
    log = either.run_with_errors(server.url, SITECRAWLER_LEASE_TIMEOUT=1).log
    assert "1 URL could not be read" in log
    (either.folder / "mended").touch()
    either.run(server.url, retry_dead=True)
    assert set((either.folder / "sink").read_text().splitlines()) == titles
    assert sorted(row["title"] for row in either.table("pages")) == sorted(titles)


def test_all_start_urls_count_and_allowed_domains_is_compared(serve, run, project, crawl):
    one, two = (serve({"/": page(name, "/a"), "/a": page(name + "/a")}) for name in "12")
    project.write(
        f"{SHOP}    start_urls = ['{one.url}', '{two.url}']\n"
        "    allowed_domains = ['127.0.0.1', 'more.test']"
    )
    log = run("crawl", "shop", "-O", "pages.jsonl").log
    assert crawl.titles() == ["1", "1/a", "2", "2/a"]
    assert re.search(r"WARNING: allowed_domains .* To crawl more.test too", log)
    log = run("crawl", "shop", one.url, "-a", "allowed_domains=127.0.0.1").log
    assert f"{two.port} is out of scope" in log and "allowed_domains" not in log


@pytest.mark.filterwarnings("ignore::scrapy.exceptions.ScrapyDeprecationWarning")
def test_the_spiders_attributes_hold_or_are_named(serve, run, project):
    project.write("""
        from scrapy.spiders import Rule

        class Shop(SiteSpider):
            name = "shop"
            download_delay, user_agent = 0.2, "shopper"
            http_user, http_pass, http_auth_domain = "ann", "hunter2", None
            rules = [Rule()]

            def start_requests(self):
                yield from ()
    """)
    server = serve({"/robots.txt": "User-agent: shopper\nDisallow: /b"})
    server.site |= {"/": page("home", "/a", "/b"), "/a": page("a")}
    arguments = "-a", f"start_url={server.url}", "-a", "sitemaps=false"
    log = run("stock", "shop", *arguments, "-s", "DOWNLOAD_DELAY_JITTER=0").log
    assert server.paths == ["/", "/", "/a"] and min(gaps(server)) > 0.15
    assert "Authorization" in server.hits[-1].headers and "hunter2" not in log
    assert re.findall(r"spider's (\w+) is ignored", log) == ["start_requests", "rules"]
    run("crawl", "shop", server.url, "--user-agent", "typed", "--delay", "0")
    assert server.hits[-1].headers["User-Agent"] == "typed"


def test_scrapys_components_that_ours_replace_are_named_and_do_not_run(serve, run, project, crawl):
    project.write(
        "from scrapy.downloadermiddlewares.retry import RetryMiddleware\n"
        "class Again(RetryMiddleware): pass",
        "middlewares.py",
    )
    project.set(
        DOWNLOADER_MIDDLEWARES={
            "scrapy.downloadermiddlewares.redirect.RedirectMiddleware": 610,
            "scrapy.downloadermiddlewares.robotstxt.RobotsTxtMiddleware": None,
            "shop.middlewares.Again": 560,
        },
        SPIDER_MIDDLEWARES={"scrapy.spidermiddlewares.depth.DepthMiddleware": None},
        EXTENSIONS={"scrapy.extensions.feedexport.FeedExporter": 1},
        HTTPERROR_ALLOWED_CODES=[404],
        SCHEDULER_FLUSH_ON_START=True,
    )
    other = serve({"/": page("other")})
    log = run(serve({"/": page("home", "/out"), "/out": redirect(other.url)}).url).log
    assert crawl.titles() == ["home"] and not other.hits
    assert re.findall(r"WARNING: (\S+)", log) == [
        *("SCHEDULER_FLUSH_ON_START", "RedirectMiddleware", "RobotsTxtMiddleware"),
        *("shop.middlewares.Again", "DepthMiddleware", "FeedExporter", "HTTPERROR_ALLOWED_CODES"),
    ]


@pytest.mark.parametrize(
    ("argument", "level", "complete", "code"),
    [
        ("max_pages=0", "INFO", True, 0),
        ("max_pages=1", "WARNING", False, 0),
        ("fail_on=broken", "ERROR", True, 4),
    ],
)
def test_scrapys_command_logs_the_verdict(serve, run, project, argument, level, complete, code):
    project.write(f"""{SHOP}
    def closed(self, reason):
        print(self.crawler.stats.get_value("sitecrawler/complete"))
""")
    server = serve({"/": page("home", "/a", "/gone"), "/a": page("a")})
    result = run("stock", "shop", "-a", f"start_url={server.url}", "-a", argument)
    assert re.findall(r"(\w+): The crawl (?:reached|stopped)", result.log) == [level]
    assert result.log.count("Verdict:") == 1 and result.out == f"{complete}\n"
    assert f"'sitecrawler/exit_code': {code}," in result.log
    assert ("COMMANDS_MODULE = " in result.log) == bool(code)


def test_the_stats_know_of_a_feed_that_fails_as_it_closes(serve, run, project):
    project.write(
        """
        from scrapy.exporters import JsonItemExporter

        class Failing(JsonItemExporter):
            def finish_exporting(self):
                raise OSError("full")
        """,
        "exporters.py",
    )
    project.set(FEED_EXPORTERS={"json": "shop.exporters.Failing"})
    log = run("stock", "shop", "-a", f"start_url={serve(tree(1)).url}", "-O", "a.json").log
    assert "'sitecrawler/exit_code': 1," in log and "ERROR: Cannot write the feed" in log


@pytest.mark.process
def test_scrapys_command_refuses_in_a_line(run):
    [line] = run("stock", "shop", "-a", "max_pages=x", "-L", "ERROR", code=1).log.splitlines()
    assert "ERROR: max_pages must be" in line


@pytest.mark.process
def test_it_runs_in_scrapys_older_process_but_only_on_asyncio(serve, run, project):
    project.set(TWISTED_REACTOR="twisted.internet.selectreactor.SelectReactor")
    server = serve(tree(2))
    assert "needs the asyncio reactor" in run(server.url, code=2).log and not server.hits
    reactor = {"TWISTED_REACTOR": "twisted.internet.asyncioreactor.AsyncioSelectorReactor"}
    project.write(f"{SHOP}    custom_settings = {json.dumps(reactor)}")
    assert "The crawl is complete" in run("crawl", "shop", server.url).log


def test_autothrottle_paces_and_reports(serve, run, project):
    project.set(AUTOTHROTTLE_ENABLED=True, AUTOTHROTTLE_START_DELAY=0.6, AUTOTHROTTLE_DEBUG=True)
    project.set(DOWNLOAD_DELAY_JITTER=0)
    server = serve(tree(2))
    assert "slot: 127.0.0.1" in run(server.url, "--no-sitemaps").log
    assert min(gaps(server)) > 0.25


def test_a_stop_does_not_wait_out_the_delay_of_each_queued_request(serve, run, project, crawl):
    if not crawl.network:
        pytest.skip("it reads the simulated clock")
    project.set(DOWNLOAD_DELAY=10, DOWNLOAD_DELAY_JITTER=0, CONCURRENT_REQUESTS_PER_DOMAIN=8)
    log = run(serve(tree(30, fan=30)).url, "-s", "CLOSESPIDER_TIMEOUT=35").log
    assert "the limit CLOSESPIDER_TIMEOUT" in log
    assert float(re.search(r"pages? in ([\d.]+) s", log)[1]) < 35 + 2 * 10
