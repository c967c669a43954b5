"""What `benchmarks.features` runs, and how it tells that each run did its work."""

import gzip
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from benchmarks.measure import CONCURRENCY, sitecrawler
from sitecrawler.output.tables import TABLES

STORED, STORED_AGAIN = "../stored/job", "../stored again/job"
_MARKDOWN = ("--content", "markdown")
_FIELDS = ("--fields", "all")
_SELECTOR = ("--css-heading", "h1::text, h2::text")
_CHECKS = ("--check", "assets,fragments")  # `external` would leave this machine
_WARC = ("--warc", "site.warc.gz")
_FORMATS = ("csv", "json", "xml", "parquet", "xlsx")
_SIGN_IN = ("--login-url", "/login", "--login-user", "ann")
# A site with no faults leaves the other tables empty.
_NEVER_EMPTY = ("pages", "sections", "urls", "links", "sites")


class Run(NamedTuple):
    """What a case has left behind."""

    folder: Path
    served: int  # the number of pages that the servers gave
    pages: int  # the number that a plain crawl is given

    def rows(self):
        return [json.loads(line) for line in (self.folder / "pages.jsonl").open()]

    def has_all(self, count):
        """A feature may find a few more or fewer duplicates than a plain crawl."""
        return count >= 0.9 * self.pages


class Case(NamedTuple):
    name: str
    command: list[str]
    did_its_work: Callable[[Run], object] = lambda run: True
    says: str = ""  # a pattern for what it prints
    sites: int = 1  # it is compared with so many plain crawls
    is_crawl: bool = False


def _has_column(*names):
    def is_filled(run):
        rows = run.rows()
        filled = (sum(bool(row[name]) for row in rows) for name in names)
        return run.has_all(len(rows)) and min(filled) > len(rows) / 2

    return is_filled


def _has_file(name):
    return lambda run: run.has_all(run.served) and (run.folder / name).stat().st_size > run.pages


def _has_warc(run):
    archive = gzip.decompress((run.folder / _WARC[1]).read_bytes())
    return run.has_all(archive.count(b"WARC-Type: response"))


def _has_markdown_files(run):
    return run.has_all(len(list(run.folder.rglob("*.md"))))


def _has_documents(run):
    return _has_rows(run) and any(row["content_type"] == "application/pdf" for row in run.rows())


def _has_everything(run):
    return _has_column("content", "headings", "heading")(run) and _has_warc(run)


def _asks_for_no_page(run):
    return _has_rows(run) and not run.has_all(run.served)


_has_rows = _has_column("title")


def crawl(name, words, did_its_work=_has_rows, says="", sites=1, feed="pages.jsonl"):
    command = sitecrawler(*words, "-O", feed, "--job", "job", "--concurrency", CONCURRENCY)
    return Case(name, command, did_its_work, says, sites, is_crawl=True)


def crawls(stage):
    url, members = stage.site.url, stage.members.url
    everything = (*_MARKDOWN, *_FIELDS, *_SELECTOR, *_CHECKS, *_WARC)
    yield crawl("header", [members, "-H", f"Authorization: Bearer {stage.secret}"])
    yield crawl("cookies", [members, "--cookies", stage.cookies])
    yield crawl("login", [members, *_SIGN_IN])
    yield crawl("proxy", [stage.behind_proxy, "--proxy", stage.proxy.url])
    for form in ("text", "markdown", "html"):
        yield crawl(f"content {form}", [url, "--content", form], _has_column("content"))
    selected = [url, *_MARKDOWN, "--select", "body", "--remove", "table"]
    yield crawl("select, remove", selected, _has_column("content"))
    yield crawl("markdown-dir", [url, "--markdown-dir", "pages"], _has_markdown_files)
    yield crawl("fields", [url, *_FIELDS], _has_column("headings"))
    yield crawl("selector", [url, *_SELECTOR], _has_column("heading"))
    yield crawl("checks", [url, *_CHECKS], says="Checking assets")
    yield crawl("WARC", [url, *_WARC], _has_warc)
    yield crawl("together", [url, *everything], _has_everything, "Checking assets")
    yield crawl("documents", [url, stage.documents, "--documents", "all"], _has_documents)
    yield crawl("refresh", [url, "--since", STORED], _has_column("change"))
    yield crawl("replay", ["--replay", STORED], _asks_for_no_page)
    both = [url, stage.other.url]
    yield crawl("two sites", both, lambda run: run.has_all(len(run.rows()) / 2), sites=2)
    yield crawl("Redis", [url, "--redis", stage.redis.url, "--fresh"], says="--redis")
    if stage.may_render:
        yield crawl("render", [url, "--render"], says="(?i)rendered|browser")
    yield crawl("include, exclude", [url, "--include", "html|/$", "--exclude", r"\.txt$"])
    yield crawl("max-depth", [url, "--max-depth", "50"])
    yield crawl("url-list", ["--url-list", stage.url_list, "--no-follow"])
    for form in _FORMATS:
        yield crawl(f"feed {form}", [url], _has_file(f"pages.{form}"), feed=f"pages.{form}")
    yield crawl("feed sitemap", [url], _has_file("map.xml"), feed="map.xml:sitemap")
    yield crawl("feed llms", [url], _has_file("llms.txt"), feed="llms.txt")


def python(name, script, says, is_crawl=False):
    command = [sys.executable, "-c", f"import sitecrawler; {script}"]
    return Case(f"Python: {name}", command, says=says, is_crawl=is_crawl)


def python_crawls(stage):
    given = f"{stage.site.url!r}, dict(CONCURRENT_REQUESTS_PER_DOMAIN={CONCURRENCY})"
    everything = (
        f"content='markdown', fields='all', css_heading={_SELECTOR[1]!r}, check={_CHECKS[1]!r}, "
        f"warc={_WARC[1]!r}"
    )
    for name, script in {
        "crawl": f"print(sitecrawler.crawl({given}).verdict)",
        "crawl, together": f"print(sitecrawler.crawl({given}, {everything}).verdict)",
        "stream": f"print(sum(1 for _ in sitecrawler.stream({given})), 'rows')",
    }.items():
        case = python(name, script, rf"The crawl is|(?m:^{stage.rows} rows)", is_crawl=True)
        yield case._replace(did_its_work=lambda run: run.has_all(run.served))


def _count_in(table, stage):
    """Return a pattern for a table's number of rows."""
    if table == "pages":
        return f"{stage.rows:,}"
    return r"[1-9][\d,]*" if table in _NEVER_EMPTY else r"[\d,]+"


def commands(stage):
    def command(name, *words, says):
        return Case(name, sitecrawler(*words), says=says)

    def export(table, feed, *more):
        name = " ".join(["export", table, *more] if feed.endswith("csv") else ["export", feed])
        count = _count_in(table, stage) if "sitemap" not in feed else r"[1-9][\d,]*"
        return command(name, "export", STORED, table, "-O", feed, *more, says=f"Wrote {count} ")

    ledger = f"import sqlite3; database = sqlite3.connect('{STORED}/ledger.sqlite');"
    ledger += "print(database.execute('SELECT url FROM urls').fetchone())"
    yield Case("start Python, open the ledger", [sys.executable, "-c", ledger], says="http://")
    yield command("--help", "--help", says="Exit codes")
    yield command("status", "status", STORED, says="State: +finished")
    yield command("explain", "explain", STORED, stage.deepest, says="200")
    for table in TABLES:
        yield export(table, "table.csv")
    for more in (_MARKDOWN, _FIELDS, ("--fields", "inlinks")):
        yield export("pages", "table.csv", *more)
    for feed in ("pages.parquet", "pages.xlsx", "pages.xml:sitemap"):
        yield export("pages", feed)
    for form in ("html", "xlsx"):
        yield command(f"report {form}", "report", STORED, "-O", f"report.{form}", says="Wrote")
    for form in ("csv", "html"):
        words = "diff", STORED, STORED_AGAIN, "-O", f"diff.{form}"
        yield command(f"diff {form}", *words, says="Wrote")


def python_commands(stage):
    opened = f"sitecrawler.open_crawl({STORED!r})"
    yield python("verdict", f"print({opened}.verdict)", "The crawl is")
    yield python("explain", f"print({opened}.explain({stage.deepest!r}))", "200")
    for table in TABLES:
        script = f"print(format(sum(1 for _ in {opened}.table({table!r})), ','), 'rows')"
        yield python(f"table {table}", script, f"(?m)^{_count_in(table, stage)} rows")


def all_cases(stage):
    return [*crawls(stage), *python_crawls(stage), *commands(stage), *python_commands(stage)]
