"""Each site has its own cap, or a fair share of the whole one."""

import random
from collections import Counter

import pytest

from fixtures.many_sites import ManySites
from fixtures.marks import exhaustive
from fixtures.pages import page, sitemap_index, tree, urlset
from fixtures.server import Reply, redirect
from sitecrawler.features.sites.shares import fair_share


def rounds(cap, sizes):
    """Return what each site takes, when the share is raised until nothing more can go."""
    taken, share = dict.fromkeys(sizes, 0), max(1, cap // len(sizes))
    while True:
        for site, size in sizes.items():
            taken[site] += min(min(size, share) - taken[site], cap - sum(taken.values()))
        wanting = [site for site, size in sizes.items() if taken[site] < size]
        if (raised := fair_share(cap, taken, wanting)) <= share:
            return taken
        share = raised


def test_the_shares_use_the_whole_cap_and_leave_no_site_short():
    for seed in range(500):
        rng = random.Random(seed)
        sizes = {
            site: rng.choice([1, 3, rng.randint(1, 400)]) for site in range(rng.randint(1, 30))
        }
        taken = rounds(cap := rng.randint(1, 1500), sizes)
        assert sum(taken.values()) == min(cap, sum(sizes.values()))
        assert all(
            taken[site] >= min(size, max(taken.values()) - 1) for site, size in sizes.items()
        )


@pytest.mark.parametrize("order", [1, *exhaustive(range(2, 8))])
def test_thirty_sites_share_the_cap(tmp_path, order):
    sites = {
        "quick.test": tree(400, fan=100),
        "big.test": tree(400),
        "slow.test": tree(400, 1, delay=1),
    }
    sites |= {f"small{number}.test": tree(6) for number in range(27)}
    server = ManySites(sites, tmp_path, order)
    assert len(server.crawl(max_pages=300)) == 300
    assert len({(hit.headers["Host"], hit.path) for hit in server.page_hits}) == 300
    assert Counter(server.pages.values()) == {6: 27, 46: 3}
    assert server.incomplete.keys() == {"quick.test", "big.test", "slow.test"}
    assert "still to fetch" in server.incomplete["big.test"]
    assert server.verdicts["big.test"]["left_out"] > 0 == server.verdicts["small3.test"]["left_out"]


def test_a_cap_below_the_number_of_sites_gives_none_two_pages(tmp_path):
    server = ManySites({f"site{number}.test": tree(9) for number in range(5)}, tmp_path, 2)
    assert len(server.crawl(max_pages=3)) == 3
    assert Counter(server.pages.values()) == {1: 3, 0: 2} and len(server.incomplete) == 5
    server.crawl(max_pages=20)
    assert set(server.pages.values()) == {4} and len(server.page_hits) == 20


@pytest.mark.parametrize("order", [None, 3])
def test_the_cap_for_each_site_is_exact_and_can_be_raised(tmp_path, order):
    listing = Reply(
        urlset(f"http://map.test/p/{n}" for n in range(30)), headers={"Content-Type": "text/xml"}
    )
    mapped = {"/": page("Home"), "/sitemap.xml": listing} | {f"/p/{n}": page(n) for n in range(30)}
    sites = {"big.test": tree(40), "ten.test": tree(10), "few.test": tree(3), "map.test": mapped}
    server = ManySites(sites, tmp_path, order)
    server.crawl(max_pages_per_site=10)
    assert list(server.pages.values()) == [10, 10, 3, 10] and len(server.page_hits) == 33
    assert server.incomplete.keys() == {"big.test", "map.test"}
    server.crawl(max_pages_per_site=35)
    assert list(server.pages.values()) == [35, 10, 3, 31] and len(server.page_hits) == 79
    server.crawl()
    assert server.pages["big.test"] == 40 and server.stored.complete and not server.incomplete


def test_both_caps_hold_and_the_message_names_the_one_that_was_met(serve, crawl):
    urls = "\n".join(serve(tree(size)).url for size in (30, 30, 2))
    log = crawl.run(urls, max_pages_per_site=8, max_pages=12).log
    assert [row["pages"] for row in crawl.table("sites")] == [5, 5, 2] and "max_pages=12" in log
    log = crawl.run(urls, max_pages_per_site=8, max_pages=100).log
    assert [row["pages"] for row in crawl.table("sites")] == [8, 8, 2]
    assert "at your limit, max_pages_per_site=8." in log and "1 complete, 2 at the cap" in log


def test_a_cap_for_each_site_takes_the_place_of_the_default_cap(serve, crawl, monkeypatch):
    monkeypatch.setattr("sitecrawler.config.arguments.DEFAULT_MAX_PAGES", 4)
    crawl.run("\n".join(serve(tree(9)).url for _ in range(2)), max_pages_per_site=6)
    assert [row["pages"] for row in crawl.table("sites")] == [6, 6]


def test_a_lone_site_has_the_cap_too(serve, crawl):
    server = serve(tree(30))
    assert "max_pages_per_site=7" in crawl.run(server.url, max_pages_per_site=7).log
    [site] = crawl.table("sites")
    assert (site["pages"], site["complete"], len(server.paths)) == (7, False, 7)


@pytest.mark.parametrize("order", [1, 2])
def test_depths_stay_exact_when_a_share_is_raised(tmp_path, order):
    def shortcut(hit):
        """The last link of the front page leads straight to what the first reaches in two steps."""
        front = ["/long", *(f"/filler/{n}" for n in range(12)), "/short"]
        links = {"/": front, "/long": ["/mid"], "/mid": ["/x"], "/short": ["/x"], "/x": ["/y"]}
        is_page = not hit.path.endswith((".txt", ".xml"))
        return page(hit.path, *links.get(hit.path, ())) if is_page else None

    server = ManySites(
        {"a.test": shortcut, "b.test": tree(4, fan=1), "c.test": tree(1)}, tmp_path, order
    )
    depths = {row["url"]: row["depth"] for row in server.crawl(max_pages=24, max_depth=3)}
    assert (depths["http://a.test/x"], depths["http://a.test/y"], len(depths)) == (2, 3, 23)


@pytest.mark.process
def test_the_cap_is_exact_after_a_kill(serve, crawl):
    servers = [serve(tree(80)) for _ in range(3)]
    urls = "\n".join(each.url for each in servers)
    servers[0].stall_after = 15
    process = crawl.start(urls, max_pages_per_site=30)
    with servers[0].stalled():
        process.kill()
    crawl.run(urls, max_pages_per_site=30)
    assert [row["pages"] for row in crawl.table("sites")] == [30, 30, 30]


@pytest.mark.parametrize("store", ["redis_server", *exhaustive(["cluster"])])
def test_a_fleet_shares_the_cap_and_names_a_site_that_failed(serve, crawl, request, store):
    crawl.redis_url = request.getfixturevalue(store).url
    servers = [serve(tree(size)) for size in (200, 200, 4, 4)] + [serve(lambda _: Reply("No", 403))]
    urls = "\n".join(each.url for each in servers)
    workers = [crawl.start(urls, feed=None, max_pages=99) for _ in range(2)]
    assert [worker.result().code for worker in workers] == [0, 0]
    assert [len(set(each.paths)) for each in servers] == [45, 45, 4, 4, 1]
    sites = crawl.table("sites")
    assert [row["pages"] for row in sites] == [45, 45, 4, 4, 0]
    assert [row["complete"] for row in sites] == [False, False, True, True, False]
    assert f"127.0.0.1:{servers[-1].port}: The start URL" in crawl.command("status").out
    workers = [crawl.start(urls, feed=None, max_pages_per_site=60) for _ in range(2)]
    assert [worker.result().code for worker in workers] == [0, 0]
    assert [row["pages"] for row in crawl.table("sites")] == [60, 60, 4, 4, 0]


@pytest.mark.parametrize("order", [None, 2])
def test_redirects_from_another_site_count_against_the_cap(tmp_path, order):
    moved = {f"/r/{n}": redirect(f"http://b.test/p/{n + 20}", 301) for n in range(20)}
    moved["/r/0"] = redirect("http://b.test/orphan", 301)
    sites = {
        "a.test": {"/": page("A", *moved)} | moved,
        "b.test": lambda hit: page("Orphan") if hit.path == "/orphan" else tree(60)(hit),
    }
    server = ManySites(sites, tmp_path, order)
    for cap in (2, 10):
        server.crawl(max_pages_per_site=cap)
        assert server.pages["b.test"] == len(server.hits_at("b.test")) == cap
    server.crawl()
    assert server.stored.complete and server.pages["b.test"] == len(server.hits_at("b.test")) == 61


def test_sitemaps_on_a_cdn_belong_to_the_site_that_names_them(serve, crawl):
    first, second, cdn = serve(tree(50)), serve({}), serve({})
    pages = {f"/p/{n}": page(n) for n in range(5)}
    second.site = {"/": page("Home"), "/robots.txt": f"Sitemap: {cdn.url}/index.xml"} | pages
    cdn.site = {
        "/index.xml": sitemap_index([cdn.url + "/inner.xml"]),
        "/inner.xml": sitemap_index([cdn.url + "/pages.xml"]),
        "/pages.xml": urlset(second.url + path for path in pages),
    }
    crawl.run(f"{first.url}\n{second.url}", max_pages_per_site=6)
    assert [(row["pages"], row["complete"]) for row in crawl.table("sites")] == [
        (6, False),
        (6, True),
    ]
    # An added site has the indexes read again, and they are still the second site's.
    crawl.run(f"{first.url}\n{second.url}\n{serve(tree(1)).url}")
    assert [hit.path for hit in cdn.hits].count("/pages.xml") == 1


def test_a_sitemap_that_two_sites_name_is_read_though_its_own_is_at_the_cap(tmp_path):
    pages = {f"/p/{n}": page(n) for n in range(5)}
    shared = {
        "/robots.txt": "Sitemap: http://big.test/index.xml",
        "/index.xml": sitemap_index(["http://big.test/pages.xml"]),
        "/pages.xml": urlset(f"http://small.test{path}" for path in pages),
    }

    def big(hit):
        return shared.get(hit.path) or tree(50)(hit)

    home = Reply(page("Home"), delay=1)
    sites = {"big.test": big, "small.test": {"/": home} | shared | pages}
    server = ManySites(sites, tmp_path)
    server.crawl(max_pages_per_site=6)
    assert server.pages["small.test"] == 6 and "small.test" not in server.incomplete


def test_a_site_is_crawled_though_a_spiders_own_start_has_filled_anothers_cap(serve, crawl):
    first, second = serve(lambda hit: page(hit.path)), serve(tree(30))
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            async def start(self):
                for number in range(8):
                    yield scrapy.Request("{first.url}/api/%d" % number, self.parse_api)

            def parse_api(self, response):
                yield dict(url=response.url)
    """)
    crawl.run(f"{first.url}\n{second.url}", max_pages_per_site=5)
    assert len(second.paths) == 5
    assert [row["complete"] for row in crawl.table("sites")] == [False, False]


def test_a_shared_crawl_with_a_feed_resumes_after_its_cap_was_divided_again(serve, shared):
    urls = "\n".join(serve(tree(size)).url for size in (30, 3))
    for cap, pages in ((20, [17, 3]), (40, [30, 3])):
        assert "Traceback" not in shared.run(urls, max_pages=cap).log
        assert [row["pages"] for row in shared.table("sites")] == pages
