"""The redirect middleware in a Scrapy project that has nothing else of ours."""

from fixtures.pages import page
from fixtures.plain_spider import titles_of
from fixtures.server import Reply, redirect


def test_the_redirect_middleware_counts_hops_and_names_loops(serve, crawl, run_scrapy):
    other = serve({"/": page("other")})
    site = {
        "/a": redirect("/b", 301),
        "/b": "<meta http-equiv=refresh content='0;url=/c'>",
        "/c": page("c"),
        "/loop": redirect("/back"),
        "/back": redirect("/loop"),
        "/x": redirect("/y"),
        "/y": redirect("/x"),
        **{f"/{n}": redirect(f"/{n + 1}") for n in range(9)},
        "/bounce": lambda hit: (
            page("in")
            if "ok=1" in hit.headers.get("Cookie", "")
            else redirect("/bounce", Set_Cookie="ok=1; Path=/bounce")
        ),
        "/post": redirect("/done", 303),
        "/done": page("done"),
        "/away": redirect(other.url),
        "/nowhere": Reply(status=302),
    }
    paths = "/a /loop /x /y /0 /bounce /post /away /nowhere"
    assert titles_of(paths, serve(site), crawl, run_scrapy) == [
        "c 2 GET",
        "done 1 GET",
        "in 1 GET",
        "missing_location 2",
        "other 1 GET",
        "redirect_limit 5",
        "redirect_loop 3",
        "redirect_loop 3",
    ]
    assert "Authorization" not in other.hits[0].headers
