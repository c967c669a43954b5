import pytest

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation

SIGNED_IN = {"DEFAULT_REQUEST_HEADERS": '{"Cookie": "sid=1"}'}


class MembersArea:
    """30 pages. One request for `way_out` ends the session on the server."""

    def __init__(self, way_out, link, linked_from=range(30)):
        self.way_out, self.link, self.linked_from = way_out, link, linked_from
        self.is_signed_in = True

    def __call__(self, hit):
        self.is_signed_in &= hit.path != self.way_out
        name = "0" if hit.path == "/" else hit.path.removeprefix("/m/")
        if hit.path == "/login":
            return page("Sign in", body="<form><input type=password></form>")
        if not self.is_signed_in:
            return redirect("/login")
        if not name.isdigit():
            return None
        link = self.link * (int(name) in self.linked_from)
        return page(f"Member page {name}", f"/m/{min(int(name) + 1, 29)}", body=link)


@pytest.mark.parametrize(
    ("way_out", "link", "linked_from"),
    [
        ("/logout", '<a href="/logout"><img src=door.png></a>', range(30)),
        ("/konto/ende", '<a href="/konto/ende">Abmelden</a>', [21]),
        ("/session", '<a href="/session" data-turbo-method="delete">Bye</a>', range(30)),
    ],
)
def test_a_members_area_is_not_signed_out_of(serve, crawl, way_out, link, linked_from):
    server = serve(MembersArea(way_out, link, linked_from))
    result = crawl.run(server.url, **SIGNED_IN)
    assert len(crawl.feed()) == 30 and way_out not in server.paths
    assert crawl.verdicts(server.url)[way_out] == ("skipped", "action")
    assert "Left out: 1 URL that may sign out, delete or buy (action)" in result.log


def shop():
    acting = {
        "/items/7": '<a href="/items/7" data-method="delete">x</a>',
        "/items/8/archive": '<a href="/items/8/archive" data-confirm="Sure?">x</a>',
        "/items/9/hide": """<a href="/items/9/hide" onclick="return confirm('Sure?')">x</a>""",
        "/items/10/like": '<a href="/items/10/like" hx-post="/items/10/like">x</a>',
        "/?add-to-cart=7": '<a href="/?add-to-cart=7">Buy</a>',
        "/n?t=abc": '<a href="/n?t=abc">Unsubscribe</a>',
    }
    harmless = {
        "/items/1": '<a href="/items/1">Show</a><a href="/items/1" data-method="delete">x</a>',
        "/items/2": '<a href="/items/2" data-method="get">Show</a>',
        "/help/logout": '<a href="/help/logout">Log out</a>',
        "/how-to-log-out": '<a href="/how-to-log-out">How to log out</a>',
        "/sql-delete.html": '<a href="/sql-delete.html">DELETE</a>',
        "/go": '<a href="/go">Go on</a>',
    }
    site = {path: page(path) for path in acting | harmless}
    site["/"] = page("home", body="".join((acting | harmless).values()))
    site["/go"] = redirect("/account/signout?token=9f3a")
    site["/sitemap.xml"] = Reply(urlset(["/users/7/logout"]), headers={"Content-Type": "text/xml"})
    return site, set(acting), set(harmless)


def test_links_that_act_are_skipped_and_their_look_alikes_are_pages(serve, either):
    site, acting, harmless = shop()
    server = serve(site)
    either.run(server.url)
    assert set(server.paths) == {"/", *harmless}
    verdicts = either.verdicts(server.url)
    assert {verdicts[path] for path in [*acting, "/users/7/logout"]} == {("skipped", "action")}
    assert verdicts["/go"] == ("redirect", "action")
    assert "SITECRAWLER_FOLLOW_ACTIONS" in either.command("explain", "/items/7").out


ONLY_WORDS = ["/cli/logout", "/icons/logout", "/1.0/cli/delete", "/docs/1.0/delete"]
ONLY_WORDS += ["/python/list/remove", "/billing/unsubscribe"]


@pytest.mark.parametrize(
    "credentials",
    [
        {"header": ["Cookie: sid=secret", "X-Key: secret"]},
        {"DEFAULT_REQUEST_HEADERS": {"Cookie": "sid=secret", "X-Key": "secret"}},
        {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": "secret", "HTTPAUTH_DOMAIN": "site.test"},
    ],
)
def test_a_link_that_only_reads_like_an_action_is_a_page_that_a_guest_fetches(credentials):
    links = [(path, path.rpartition("/")[2]) for path in ONLY_WORDS[1:]]
    site = {path: Reply(page(path), headers={"Set-Cookie": "sid=guest"}) for path in ONLY_WORDS}
    site["/"] = Reply(page("home", *links, "/a"), headers={"Set-Cookie": "jar=secret"})
    site |= {"/a": page("a", "/b"), "/b": page("b")}
    site["/sitemap.xml"] = Reply(urlset(ONLY_WORDS[:1]), headers={"Content-Type": "text/xml"})
    server = Simulation(site)
    assert {row["title"] for row in server.crawl(**credentials)} == {"home", "a", "b", *ONLY_WORDS}
    sent = {
        hit.path: hit.headers.keys() & {"Cookie", "X-Key", "Authorization"} for hit in server.hits
    }
    assert not any(sent[path] for path in ONLY_WORDS) and sent["/b"]
    assert not any("guest" in hit.headers.get("Cookie", "") for hit in server.hits)


@pytest.mark.parametrize("reply", [redirect("/done"), Reply(status=401), Reply(status=405)])
def test_one_that_sends_a_guest_on_or_refuses_it_is_an_action(serve, crawl, reply):
    server = serve({"/": page("home", "/app/logout"), "/app/logout": reply, "/done": page("done")})
    crawl.run(server.url)
    assert server.paths == ["/", "/app/logout"]
    assert crawl.verdicts(server.url)["/app/logout"] == ("skipped", "action")


def test_one_that_has_moved_for_good_is_followed_as_a_guest():
    site = {"/cli/logout": redirect("/cli/sign-off/", 301), "/cli/sign-off/": page("docs")}
    site["/"] = Reply(page("home", "/cli/logout"), headers={"Set-Cookie": "sid=1"})
    server = Simulation(site)
    assert len(server.crawl()) == 2
    assert not any("Cookie" in hit.headers for hit in server.hits if "cli" in hit.path)


def test_one_setting_overrules_it_for_some_or_all(serve, either):
    site, acting, _ = shop()
    server = serve(site)
    either.run(server.url)
    either.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/items/[78]")
    assert acting & set(server.paths) == {"/items/7", "/items/8/archive"}
    either.run(server.url, SITECRAWLER_FOLLOW_ACTIONS=True)
    assert acting <= set(server.paths)
    assert "It would be allowed" in either.command("explain", "/7/signout").out
    result = either.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="(", code=2)
    assert "regular expression" in result.log


def test_what_the_user_asks_for_is_requested(serve, crawl):
    server = serve({"/unsubscribe": page("start"), "/logout": page("bye")})
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"

            async def parse(self, response):
                yield response.follow("/logout", self.left)

            def left(self, response):
                yield {"title": "left"}
    """)
    crawl.run(server.url + "/unsubscribe")
    assert server.paths == ["/unsubscribe", "/logout"]
