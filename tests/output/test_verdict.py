"""The summary, status, the report and the API say the same."""

import re

import pytest
from lxml import html

import sitecrawler
from fixtures.pages import page, tree
from fixtures.server import Reply, redirect


def verdict_lines(text):
    return re.findall(r"^ *(?:Verdict:|Left out:|Warning:) +(.*)", text, re.MULTILINE)


def as_in_python(line):
    """Each of the four spells an option as its user would."""
    line = re.sub("(-a |--)cookies", "cookies", line).replace("--css-price ", "css_price=")
    return re.sub("-a render=true|--render", "render=True", line)


def agreed(crawl, summary):
    """The API's view of the crawl, once all four are known to agree."""
    settings = {"REDIS_URL": crawl.redis_url} if crawl.redis_url else {}
    opened = sitecrawler.open_crawl(crawl.name if settings else crawl.folder / crawl.name, settings)
    left_out = re.findall(r"Left out: ((\d+) URL.*\((\w+).*)", summary.log)
    assert {reason: int(count) for _, count, reason in left_out} == opened.left_out
    expected = [opened.verdict, *(line for line, *_ in left_out), *opened.warnings]
    shown = [verdict_lines(summary.log), verdict_lines(crawl.command("status").out)]
    crawl.command("report", "-O", "report.html")
    box = html.parse(crawl.folder / "report.html").getroot().get_element_by_id("verdict")
    shown.append([each.text_content().removeprefix("Left out: ") for each in box])
    for lines in shown:
        assert list(map(as_in_python, lines)) == expected
    assert opened.complete == (opened.verdict == "The crawl is complete.")
    return opened


def test_a_whole_crawl_is_complete_and_says_what_it_left_out(serve, either):
    site = {"/": page("home", "/a", "/no/1", "/no/2", "/7/delete", "/gone", "mailto:a@site.test")}
    server = serve(site | {"/a": page("a"), "/robots.txt": "User-agent: *\nDisallow: /no"})
    crawl = agreed(either, either.run(server.url))
    assert crawl.complete and not crawl.warnings
    assert crawl.left_out == {"robots": 2, "action": 1}


def test_a_dead_letter_may_hide_pages(serve, either):
    server = serve({"/": page("home", "/a", "/bad"), "/a": page("a"), "/bad": Reply(status=500)})
    crawl = agreed(either, either.run(server.url, SITECRAWLER_RETRY_DELAY=0.01, code=5))
    assert not crawl.complete and "pages may lie behind" in crawl.verdict
    assert crawl.left_out == {"http_error": 1}


def test_a_capped_crawl_is_complete_once_it_is_resumed(serve, either):
    server = serve(tree(6))
    crawl = agreed(either, either.run(server.url, max_pages=2))
    assert not crawl.complete and crawl.left_out == {"page_cap": 4 + 1}  # with the sitemap
    assert agreed(either, either.run(server.url)).complete


def test_a_warning_survives_a_resume(serve, either):
    paths = [f"/app/{n}" for n in range(8)]
    shells = {path: f"<title>{path}</title><div id=app></div><script></script>" for path in paths}
    server = serve({"/": page("home", *paths)} | shells)
    for options in ({"max_pages": 8}, {}, {}):
        crawl = agreed(either, either.run(server.url, css_price=".price", **options))
        assert "JavaScript" in crawl.warnings[0] and not crawl.complete
        assert crawl.warnings[1] == "css_price=.price never matched."


FORM = "<form method=post><input type=password name=p><button>Go</button></form>"


@pytest.mark.parametrize(
    ("path", "body", "named"),
    [
        ("/consent", page("Before you continue"), "the consent page"),
        ("/w", page("We use cookies"), "the consent page"),
        ("/accounts/login", page("Welcome", body=FORM), "the sign-in page"),
        ("/w", page("Welcome", body=FORM), "the sign-in page"),
    ],
)
def test_a_block_page_that_everything_redirects_to_is_named(serve, crawl, path, body, named):
    server = serve(lambda hit: body if "?" in hit.path else redirect(f"{path}?back={hit.path}"))
    opened = agreed(crawl, crawl.run(server.url, code=5))
    assert not opened.complete and f"{named} {server.url}{path}" in opened.warnings[0]


def test_a_sign_in_page_that_stands_in_for_every_page_is_named(serve, crawl):
    paths = [f"/p/{n}" for n in range(12)]
    server = serve({"/": page("home", *paths)} | dict.fromkeys(paths, page("Members", body=FORM)))
    opened = agreed(crawl, crawl.run(server.url, code=5))
    assert not opened.complete and "the sign-in page" in opened.warnings[0]


def test_a_block_page_on_another_host_is_named(serve, crawl):
    server = serve(lambda _: redirect("https://consent.other.test/?continue=1"))
    assert "consent page" in crawl.run(server.url, code=1, ROBOTSTXT_OBEY=False).log


def test_a_site_that_merely_has_a_sign_in_is_not_blocked(serve, crawl):
    site = {f"/p/{n}": page(f"Page {n}", "/login", "/cookies") for n in range(6)}
    site |= {"/login": page("Sign in", body=FORM), "/cookies": page("Cookie policy")}
    server = serve({"/": page("home", *site, "/account"), "/account": redirect("/login")} | site)
    opened = agreed(crawl, crawl.run(server.url))
    assert opened.complete and not opened.warnings


def test_forbidden_urls_count_as_left_out(serve, crawl):
    site = {f"/p/{n}": page(f"Page {n}") for n in range(6)}
    site |= {"/staff": Reply("No", 403), "/admin": Reply("Who?", 401)}
    server = serve({"/": page("home", *site)} | site)
    assert agreed(crawl, crawl.run(server.url)).left_out == {"forbidden": 2}


def test_a_site_that_gives_one_page_for_every_url_is_not_complete(serve, crawl):
    server = serve(lambda _: page("Huolto", *(f"/p/{n}" for n in range(12))))
    opened = agreed(crawl, crawl.run(server.url, code=5))
    assert not opened.complete and "one and the same page" in opened.warnings[0]
