"""Which lines of robots.txt end a group (RFC 9309, 2.2.4), and where it redirects to."""

import pytest

from fixtures.pages import page
from fixtures.server import Reply
from sitecrawler.net.robots_rules import RobotRules

OTHER_LINES = [
    "Content-Signal: search=yes",
    "Noindex: /old\n",
    "Sitemap: http://site.test/map.xml",
    "Request-rate: 1/5",
    "Crawl-delay: 5",
    "Crawl-delay: 5\n# a comment\nCrawl-delay: 5",
    "<b>no field</b>",
    "# a comment\u2028Disallow: /other",
]


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("line", OTHER_LINES)
def test_other_lines_end_no_group(line, line_end):
    text = f"User-agent: first\n{line}\nUser-agent: second\n{line}\nDisallow: /no\n{line}\n"
    text += "User-agent: third\nDisallow: /yes"
    for agent in ("first/1", "second/1"):
        rules = RobotRules(text.replace("\n", line_end), agent)
        assert [rules.allows("http://site.test" + path) for path in ("/no", "/yes")] == [
            False,
            True,
        ]


def test_a_delay_is_for_the_agents_above_it():
    text = "User-agent: first\nCrawl-delay: 5\nUser-agent: second\nDisallow: /no"
    assert [RobotRules(text, agent).crawl_delay for agent in ("first", "second")] == [5, 0]


def test_a_paragraph_with_only_a_delay_is_a_group():
    rules = RobotRules("User-agent: *\nCrawl-delay: 5\n\nUser-agent: bad\nDisallow: /", "good")
    assert rules.allows("http://site.test/") and rules.crawl_delay == 5


def test_of_two_locations_the_first_is_taken_for_pages_and_robots_txt_alike(serve, crawl):
    def twice(first, second):
        return Reply(status=302, headers={"Location": first, "location": second})

    site = {"/robots.txt": twice("/rules.txt", "/other"), "/moved": twice("/a", "/other")}
    site |= {"/rules.txt": "User-agent: *\nDisallow: /no", "/a": page("a")}
    server = serve({"/": page("home", "/moved", "/no"), **site})
    crawl.run(server.url)
    assert sorted(server.paths) == ["/", "/a", "/moved", "/rules.txt"]
