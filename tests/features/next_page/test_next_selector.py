import pytest

from fixtures.pages import page
from fixtures.server import redirect


def article(urls, last=None):
    def view(number, to):
        button = f'<button class=next href="{to}">Next</button>' if to else ""
        return page(f"part {number}", "/elsewhere", urls[-1], body=button)

    return {
        url: view(n, to) for n, (url, to) in enumerate(zip(urls, [*urls[1:], last], strict=True))
    }


def test_fifty_pages_whose_last_button_leads_back(serve, either):
    urls = ["/a", *(f"/a?page={n}" for n in range(2, 51))]
    server = serve(article(urls, "/a?page=1"))
    log = either.run(server.url + "/a", next_selector="button.next").log
    assert server.paths == urls and len(either.feed()) == 50
    assert f"Page 7: next is {server.url}/a?page=8: follow" in log
    assert f"Page 50: next is {server.url}/a?page=1: stop (not_forward)" in log
    verdicts = either.verdicts(server.url)
    assert [verdicts["/a?page=1"][1], verdicts["/elsewhere"][1]] == ["not_forward", "not_next"]


@pytest.mark.parametrize(
    ("urls", "last", "reason"),
    [
        (["/", "/?after=f9a", "/?after=0c1", "/?after=zz"], "/?after=f9a", "url_seen"),
        (["/", "/post/881", "/post/17", "/post/9000", "/post/40"], None, "no_next"),
        (["/", "/page/9", "/page/8", "/page/7"], "/page/10", "not_forward"),
        (["/", "/2", "/3"], "/4", "duplicate_content"),
    ],
)
def test_why_a_chain_stops(serve, crawl, urls, last, reason):
    site = article(urls, last)
    server = serve({**site, "/4": redirect("/5"), "/5": site["/"]})
    log = crawl.run(server.url, next_selector=".next").log
    assert len(crawl.feed()) == len(urls)
    assert f"stop ({reason})" in log


def test_the_cap_stops_a_chain(serve, crawl):
    server = serve(article(["/", "/2", "/3", "/4"]))
    assert "stop (page_cap)" in crawl.run(server.url, next_selector=".next", max_pages=2).log
    crawl.run(server.url, next_selector=".next")
    assert server.paths == ["/", "/2", "/3", "/4"]
