"""When a validator may be sent, and when a 304 is believed."""

import base64

import pytest
from scrapy import Request
from scrapy.settings import Settings

from fixtures.editable import DATE
from fixtures.pages import page
from fixtures.server import Reply
from sitecrawler.config.credentials import Credentials, Login
from sitecrawler.config.secrets import UrlTokens
from sitecrawler.net.requesters import Requesters

SHOWN = ("Authorization", "Cookie", "Accept-Language", "User-Agent", "X-Region")


def by_date(**headers):
    """Return a site whose pages depend on who asks, and whose 304 depends only on the date."""

    def site(hit):
        if hit.path not in ("/", "/a"):
            return None
        if hit.headers.get("If-Modified-Since") == DATE:
            return Reply(status=304)
        asker = hash(tuple(hit.headers.get(name) for name in SHOWN))
        body = page(hit.path, "/a", head=f"<meta name=description content={asker}>")
        return Reply(body, headers={"Last-Modified": DATE, **headers})

    return site


def conditional(server):
    return {hit.path for hit in server.hits if "If-Modified-Since" in hit.headers}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"user": "ann:hunter2@"}),
        ({"user": "ann:hunter2@"}, {"user": "bob:hunter2@"}),
        ({}, {"header": "Accept-Language: de"}),
        ({"header": "X-Region: north"}, {"header": "X-Region: south"}),
        ({"header": "Authorization: Bearer abc"}, {"header": "Authorization: Bearer hunter2"}),
        ({"header": "Cookie: who=ann"}, {"header": "Cookie: who=hunter2"}),
        ({}, {"USER_AGENT": "Phone/1.0"}),
    ],
)
def test_validators_are_only_for_the_same_user_and_headers(serve, nights, before, after):
    server = serve(by_date())

    def run(step, user="", **options):
        server.hits.clear()
        return step(server.url.replace("//", "//" + user), **options)

    run(nights.crawl, **before)
    new = run(nights.refresh, **after)
    assert not conditional(server) and {row["change"] for row in new.feed()} == {"changed"}
    last = run(nights.refresh, **after)
    assert conditional(server) == {"/", "/a"}
    assert "2 unchanged by the server's word alone (304)" in last.log
    if "Cookie" not in after.get("header", ""):  # which the jar keeps for a resume
        stored = (new.folder / new.name / "ledger.sqlite").read_bytes()
        assert b"hunter2" not in stored and base64.b64encode(b"ann:hunter2") not in stored


@pytest.mark.parametrize(
    ("vary", "wanted"), [("*", set()), ("Accept-Encoding", {"/", "/a"}), ("cookie", {"/"})]
)
def test_what_vary_names_has_to_be_the_same(serve, nights, vary, wanted):
    server = serve(by_date(Vary=vary, **{"Set-Cookie": "visit=1"}))
    nights.crawl(server.url)
    site = by_date(Vary=vary)
    server.site = lambda hit: (
        Reply(status=304, headers={"Set-Cookie": "visit=2"})
        if hit.path == "/" and "If-Modified-Since" in hit.headers
        else site(hit)
    )
    nights.refresh(server.url)
    assert conditional(server) == wanted


def test_another_login_user_is_another_requester_and_a_secret_is_salted():
    def requesters(user):
        login = Login("http://site.test/login", user, "hunter2")
        return Requesters(Credentials({}, {}, [], login, UrlTokens([]), audience=None), Settings())

    request = Request("http://site.test/")
    digest = requesters("ann").digest(request, "")
    assert requesters("ann").is_the_same(request, "", digest)
    assert not requesters("bob").is_the_same(request, "", digest)
    assert requesters("ann").digest(request, "").split()[1] != digest.split()[1]


def test_a_304_about_another_version_is_not_believed(serve, nights):
    def site(version):
        def respond(hit):
            headers = {"ETag": f'"{version}"', "Last-Modified": DATE}
            if "If-Modified-Since" in hit.headers:
                return Reply(status=304, headers=headers)
            return Reply(page(f"Issue {version}"), headers=headers) if hit.path == "/" else None

        return respond

    server = serve(site(1))
    nights.crawl(server.url)
    server.site = site(2)
    row = nights.refresh(server.url).rows["/"]
    assert (row["title"], row["change"]) == ("Issue 2", "changed")
