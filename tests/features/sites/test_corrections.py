"""A resume that adds a site or a pattern keeps each site's count and verdict."""

from fixtures.many_sites import SHELL
from fixtures.marks import redis_is_exhaustive
from fixtures.pages import tree


def pages_of(crawl):
    return [row["pages"] for row in crawl.table("sites")]


@redis_is_exhaustive
def test_an_added_site_gets_its_share_and_an_exclusion_gives_room_back(serve, either):
    first, second = serve(tree(60)), serve(tree(60))
    either.run(first.url, max_pages=10)
    urls = f"{second.url}\n{first.url}"
    either.run(urls, max_pages=30)
    assert pages_of(either) == [15, 15]
    either.run(urls, max_pages_per_site=15, exclude=f"{first.port}/p/[1-4]$")
    assert pages_of(either) == [15, 15]
    assert [len(set(each.paths)) for each in (first, second)] == [19, 15]


def test_the_first_site_still_needs_a_browser_when_another_is_added(serve, crawl):
    first, second = serve(SHELL), serve(tree(9))
    crawl.run(first.url)
    crawl.run(f"{first.url}\n{second.url}")
    assert [row["complete"] for row in crawl.table("sites")] == [False, True]
    assert "1 in need of a browser" in crawl.command("status").out
