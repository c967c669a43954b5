"""Fetched pages that stay out of the feed, and what the crawl says of them and of its traps."""

import pytest

from fixtures.marks import redis_is_exhaustive
from fixtures.pages import numbered_tree, page
from fixtures.traps.small import blog, wiki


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
    assert variants[copy]["reason"] in told and "keep=all" in told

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
