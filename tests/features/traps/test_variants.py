"""Fetched pages that stay out of the feed, and what the crawl says of them and of its traps."""

import subprocess

import pytest
from lxml import html

from fixtures.marks import redis_is_exhaustive
from fixtures.pages import numbered_tree, page
from fixtures.traps.small import blog, wiki
from sitecrawler import open_crawl


def urls(rows):
    return sorted(row["url"] for row in rows)


def test_a_variant_is_stored_explained_and_exported_on_request(serve, either):
    server = serve(blog)
    log = either.run(server.url).log
    variants = {row["url"]: row for row in either.table("urls") if row["outcome"] == "variant"}
    copy = next(url for url in variants if "replytocom" in url)
    assert variants[copy]["original"] == copy.partition("?")[0]
    assert variants[server.url + "/sale/item3"]["original"] == server.url + "/all/item3"
    assert len(either.feed()) == 31 and f"{len(variants)} variant" in log

    told = either.command("explain", copy).out
    assert (
        variants[copy]["reason"] in told
        and ("-a keep=all" if either.redis_url else "--keep all") in told
    )

    asked, everything = len(server.hits), either.table("pages", "-a", "keep=all")
    assert urls(everything) == sorted([*urls(either.feed()), *variants])
    forms = either.table("pages", "-a", "keep=all", "-a", "css_form=p:last-of-type::text")
    assert sum("Reply to" in row["form"] for row in forms) == len(variants) - 20
    assert len(server.hits) == asked


@redis_is_exhaustive
def test_keep_all_puts_variants_in_the_feed(serve, either):
    server = serve(blog)
    either.run(server.url, keep="all")
    fetched = {url for url, (outcome, _) in either.verdicts("").items() if outcome != "skipped"}
    assert urls(either.feed()) == sorted(fetched) and len(fetched) > 31 + 20
    assert urls(either.table("pages")) == urls(either.feed())
    assert len(either.table("pages", "-a", "keep=real")) == 31


def test_a_wrong_keep_is_refused(serve, crawl):
    server = serve(blog)
    assert "real or all" in crawl.run(server.url, keep="some", code=2).log and not server.hits


@pytest.mark.parametrize("keep", ["real", "all"])
def test_after_a_kill_the_feed_and_the_export_agree(serve, either, keep):
    server = serve(blog)
    either.kill_after(server, 62, keep=keep, SITECRAWLER_LEASE_TIMEOUT=2)
    either.run(server.url, keep=keep, SITECRAWLER_LEASE_TIMEOUT=2)
    rows = either.table("pages")
    assert len(either.table("pages", "-a", "keep=real")) == 31 and len(rows) == len(set(urls(rows)))
    if not either.redis_url:  # a worker's feed has only what that worker stored
        assert either.feed() == rows
        either.run(server.url, keep=keep)
        assert either.feed() == rows
    assert {outcome for outcome, _ in either.verdicts("").values()} <= {
        "page",
        "variant",
        "skipped",
    }


def test_pages_that_wait_for_a_verdict_get_it_at_the_cap(serve, either):
    either.run(serve(blog).url, max_pages=51)
    assert len(either.feed()) == 31


def test_a_spiders_items_of_a_variant_stay_out_too(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                for part in (1, 2):
                    yield {"url": response.url, "part": part}
    """)
    crawl.run(serve(blog).url, SITECRAWLER_STORE_HTML=False)
    assert len(crawl.feed()) == 2 * 31 and crawl.table("pages") == crawl.feed()


def test_without_trap_learning_there_are_no_variants(serve, crawl):
    crawl.run(serve(blog).url, SITECRAWLER_TRAPS_ENABLED=False)
    assert len(crawl.feed()) == 1 + 180 + 30


@redis_is_exhaustive
def test_a_trap_is_told_in_a_site_owners_words(serve, either):
    site = wiki(60, views=["history"])
    server = serve(site)
    either.run(server.url)
    [trap] = either.table("traps")
    assert "the 'History' link" in trap["description"]
    assert trap["linked_from"].removeprefix(server.url) in site.articles
    assert all(url.endswith("action=history") for url in trap["examples"])
    assert trap["description"] in either.command("explain", trap["examples"][0]).out


def test_a_cut_chain_is_not_counted_as_one_url(serve, crawl):
    def site(hit):
        number = int(hit.path.partition("=")[2] or 0)
        return page("List", f"/?page={number + 1}") if hit.path[:2] in ("/", "/?") else None

    assert "an unknown number of pages may lie behind" in crawl.run(serve(site).url).log


def test_the_collapse_warning_names_the_urls_at_fault(serve, crawl):
    def site(hit):
        if hit.path == "/":
            return page("Home", *(f"/tag/{number}" for number in range(200)))
        return "<title>Tag</title><p>Nothing" if hit.path.startswith("/tag/") else None

    [warning] = [line for line in crawl.run(serve(site).url).log.split("\n") if "collapsed" in line]
    assert "/tag/{n}" in warning


@redis_is_exhaustive
def test_a_request_that_was_made_up_is_in_the_ledger(serve, either):
    server = serve(numbered_tree(None))
    either.run(server.url + "/n/0")
    verdicts = either.verdicts(server.url)
    [probe] = {path for path in server.paths if int(path[3:]) >= 600}
    assert int(probe[3:]) > 10**9 and verdicts[probe][0] == "probe"
    assert set(server.paths) <= set(verdicts) and not either.table("broken")
    assert "made up" in either.command("explain", probe).out


@redis_is_exhaustive
def test_variants_are_left_out_in_every_view_of_the_crawl(serve, either):
    server = serve(blog)
    log = either.run(server.url).log
    variants = {row["url"]: row for row in either.table("variants")}
    assert variants[server.url + "/sale/item3"] == {
        "url": server.url + "/sale/item3",
        "title": "item3",
        "reason": "same_page",
        "original": server.url + "/all/item3",
        "family": "/sale/item{n}",
    }
    line = f"Left out: {len(variants)} variants of other pages"
    assert line in log and line in either.command("status").out
    settings = {"REDIS_URL": either.redis_url} if either.redis_url else {}
    crawl = open_crawl(either.name if settings else either.folder / either.name, settings)
    assert crawl.left_out["same_page"] == len(variants) and crawl.complete
    assert "Rule:     it has the same content, and its canonical" in crawl.explain("/sale/item3")
    report = report_of(either)
    assert "nothing was left out" not in report.text_content()
    assert line in " ".join(report.get_element_by_id("verdict").text_content().split())


def report_of(crawl):
    crawl.command("report", "-O", "report.html")
    return html.parse(crawl.folder / "report.html").getroot()


def test_the_report_does_not_say_that_nothing_was_left_out_of_duplicates(serve, crawl):
    crawl.run(serve({"/": page("home", "/a", "/b"), "/a": page("a"), "/b": page("a")}).url)
    assert "only 1 exact duplicate was left out" in report_of(crawl).text_content()


def test_keep_all_adds_the_reason_as_a_field(serve, crawl):
    server = serve(blog)
    crawl.run(server.url)
    reasons = {row["url"]: row["reason"] for row in crawl.table("variants")}
    assert "variant" not in crawl.feed()[0]
    exported = crawl.table("pages", "--keep", "all")
    assert {row["url"]: row["variant"] for row in exported if row["variant"]} == reasons
    log = crawl.run(server.url, keep="all").log
    assert crawl.feed() == exported and "variants of other pages" not in log
    crawl.name += "-own-column"
    crawl.run(server.url, keep="all", css_variant="h1::text")
    assert all(row["variant"] == row["title"] for row in crawl.feed())


@pytest.mark.parametrize("keep", ["real", "all"])
def test_exempt_brings_variants_back_with_no_request(serve, either, keep):
    server = serve(blog)
    either.run(server.url, keep=keep)
    asked, flags = len(server.hits), ["--exempt", "/sale/item{n}", "--exempt", r"new/item[12]$"]
    either.run(server.url, *flags, keep=keep)
    rows = urls(either.table("pages", "--keep", "real"))
    back = [f"/sale/item{n}" for n in range(10)] + ["/new/item1", "/new/item2"]
    assert len(rows) == len(set(rows)) == 31 + 12 and {server.url + p for p in back} < set(rows)
    assert len(server.hits) == asked
    assert not {row["url"] for row in either.table("variants")} & set(rows)
    if not either.redis_url:  # a worker's feed has only what that worker stored
        assert urls(either.feed()) == urls(either.table("pages"))


def commands_in(report, listing):
    """By pattern, each command and its warning."""
    rows = report.xpath(f"//*[@id='{listing}']//tbody/tr")
    cells = ([cell.text_content() for cell in row] for row in rows)
    return {pattern: (command, warning) for *_, pattern, command, warning in cells}


@redis_is_exhaustive
def test_the_reports_commands_run_as_printed(serve, either):
    articles = wiki(40, views=["history"])

    def site(hit):
        if hit.path == "/start":
            return page("Start", "/", "/it's?page=1")
        if not hit.path.startswith("/it's"):
            return articles(hit)
        number = int(hit.path.partition("=")[2])
        return f"<title>Page {number}</title><a href='?page={number + 1}'>next</a>"

    server = serve(site)
    either.run(server.url + "/start", exclude="^x'y z", content="text", ROBOTSTXT_OBEY=False)
    report = report_of(either)
    traps, kinds = commands_in(report, "traps"), commands_in(report, "variant-kinds")
    history = next(pattern for pattern in traps if "history" in pattern)
    assert not traps[history][1] and "endless" in traps["/it's?page"][1]
    assert kinds["/it's?page"] == traps["/it's?page"]
    for command, _ in (traps[history], traps["/it's?page"]):
        done = subprocess.run(
            command, shell=True, cwd=either.folder, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr
    rows = urls(either.table("pages"))
    assert sum("history" in row for row in rows) == 40
    assert 900 < sum("page=" in row for row in rows) < 1200
