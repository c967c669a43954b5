"""Sign-in forms as other programs write them, and where the password may go."""

import json
import secrets
from urllib.parse import parse_qsl

import pytest

from fixtures.members import PASSWORD
from fixtures.pages import page, tree, urlset
from fixtures.server import Reply, redirect
from sitecrawler.features.login.logout_urls import LogoutUrls
from sitecrawler.page.access import is_for_signing_in, page_access
from sitecrawler.page.document import parse_document
from sitecrawler.page.forms import sign_in_form

URL = "https://site.test/login?next=/a"
LOGIN = "--login-url", "/enter", "--login-user", "ann"
FIELDS = "<input name=u><input type=password name=p>"
QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01}


def parsed(html):
    return parse_document(html.encode(), URL, "text/html; charset=utf-8", 1000)


@pytest.mark.parametrize(
    ("html", "action", "sent"),
    [
        (f"<form method=post>{FIELDS}</form>", URL, "u=ann&p=pw"),
        (
            "<form method=post action=/join><input name=e><input type=password name=q>"
            f"<button>Sign up</button></form><form method=POST action=in>{FIELDS}</form>",
            "https://site.test/in",
            "u=ann&p=pw",
        ),
        (
            "<base href=/app/><form method=post action=in><input type=hidden name=t value='a b'>"
            "<input name=company value=acme><input type=email name=m><input type=password name=p>"
            "<input name=trap style='display:none'><input type=checkbox name=stay>"
            "<input name=off value=1 disabled><button name=do value=reset>Forgot it</button>"
            "<button name=do value=in>Log in</button></form>",
            "https://site.test/app/in",
            "t=a b&company=acme&trap=&do=in&m=ann&p=pw",
        ),
        ("<form method=post><input type=PASSWORD name=p></form>", URL, "p=pw"),
        (f"<form>{FIELDS}</form>", None, "u=ann&p=pw"),
    ],
)
def test_the_form_is_filled_in_as_a_browser_would(html, action, sent):
    form = sign_in_form(parsed(html), URL)
    body = form.filled("ann", "pw", "utf-8").decode()
    assert form.action == action
    assert dict(parse_qsl(body, True)) == dict(parse_qsl(sent, True))


def test_a_page_in_latin_1_gets_the_password_in_latin_1():
    form = sign_in_form(parsed(f"<form method=post>{FIELDS}</form>"), URL)
    assert form.filled("ann", "é", "cp1252") == b"u=ann&p=%E9"


@pytest.mark.parametrize(
    ("address", "expected"),
    [
        *((each, True) for each in ("a.test/users/sign_in", "a.test/wp-login.php?x=1")),
        *((each, True) for each in ("login.a.test/x", "a.test/i.php?title=Special:UserLogin")),
        *((each, True) for each in ("a.test/oauth2/authorize", "a.test/session/new")),
        *((each, False) for each in ("a.test/author/ann", "a.test/lesson", "a.test/design-in")),
        *(
            (each, False)
            for each in (
                "a.test/?q=login",
                "a.test/admin/auth/user/",
                "a.test/how-to-log-in",
                "login.test/",
            )
        ),
    ],
)
def test_addresses_for_signing_in(address, expected):
    assert is_for_signing_in("https://" + address, ()) is expected


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("<a href=/logout>Bye</a>", True),
        ("<a href=/x?do=leave>Abmelden</a>", True),
        ("<form method=post action=/x><button>Log out</button></form>", True),
        ("<form method=post action=/logout><input type=submit></form>", True),
        ("<a href=/docs/logout>How to log out</a><script>logout()</script>", False),
    ],
)
def test_what_offers_to_sign_out(body, expected):
    assert page_access(URL, parsed(page("a", body=body)), ()).signs_out is expected


def test_two_links_that_end_the_session_speak_only_for_their_like():
    logout_urls = LogoutUrls()
    site = "https://site.test/"
    logout_urls.saw_page(site + "p?id=9")
    for path in ("bye?to=/p/1", "bye?to=%2Fp", "p/1/out", "p/2/out", "p?id=1", "p?id=2", "one/1"):
        logout_urls.confirm(site + path, logout_urls.pattern_to_skip(site + path))
    like, unlike = ["bye?to=/p/3", "p/3/out", "p?id=2"], ["p?id=3", "bye", "p/3", "one/2"]
    assert [each for each in like + unlike if logout_urls.is_confirmed(site + each)] == like


class Members:
    """A site with no menu, which keeps one cookie for a visitor before and after signing in."""

    def __init__(self, size=20, form=None, on_post=None):
        self.pages, self.sessions = tree(size), set()
        self.form = form or f"<title>Welcome</title><form method=post>{FIELDS}</form>"
        self.on_post = on_post

    def __call__(self, hit):
        visitor = hit.headers.get("Cookie", "").partition("sid=")[2][:8]
        if hit.method == "POST":
            if self.on_post:
                return self.on_post
            assert dict(parse_qsl(hit.body.decode())) == {"u": "ann", "p": PASSWORD}
            self.sessions.add(visitor)
            return redirect("/", 303)
        if hit.path.startswith("/enter"):
            return Reply(
                self.form, headers={"Set-Cookie": f"sid={visitor or secrets.token_hex(4)}"}
            )
        if hit.path == "/robots.txt":
            return "User-agent: *\nDisallow: /enter"
        return self.pages(hit) if visitor in self.sessions else redirect("/enter?to=" + hit.path)


def posts(server):
    return [hit for hit in server.hits if hit.method == "POST"]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        (Reply(json.dumps({"error": "Nope"}), 401, {"Content-Type": "application/json"}), "Nope"),
        (f"<p>Hm, {PASSWORD} is not it.</p><form method=post>{FIELDS}</form>", "Hm, *** is not it"),
        (page("Home", body="<div class=flash>Account \x1b[2Jlocked</div>"), "\\x1b[2Jlocked"),
        ("<form method=post><input name=otp_token></form>", "one-time code"),
        (redirect("/"), "Check the user and the password"),
        (Reply(status=500), "HTTP 500"),
    ],
    ids=["json", "echo", "flash", "code", "silent", "error"],
)
def test_a_refusal_of_any_kind_ends_the_run_after_one_try(serve, crawl, reply, message):
    server = serve(Members(on_post=reply))
    log = crawl.run(server.url, *LOGIN, code=1, **QUICK).log
    assert message in log and PASSWORD not in log and len(posts(server)) == 1


@pytest.mark.parametrize("way", ["action", "307", "get", "none"])
def test_the_password_goes_nowhere_else(serve, crawl, way):
    other = serve(tree(1))
    rules = {
        "action": {"form": f"<form method=post action={other.url}>{FIELDS}</form>"},
        "307": {"on_post": redirect(other.url, 307)},
        "get": {"form": f"<form>{FIELDS}</form>"},
        "none": {"form": page("An app", body="<div id=app></div>")},
    }
    server = serve(Members(**rules[way]))
    assert "--cookies" in crawl.run(server.url, *LOGIN, code=1).log
    assert not other.hits and not any("rrect" in hit.path for hit in server.hits)


def test_a_page_for_a_code_that_all_leads_to_is_no_success(serve, crawl):
    step = page("Verify", "/logout", body="Enter the code.<form><input name=c></form>")
    members = Members(on_post=redirect("/next", Set_Cookie="half=1"))

    def site(hit):
        if "half" in hit.headers.get("Cookie", ""):
            return step if hit.path == "/next" else redirect("/next")
        return members(hit)

    assert "one-time code" in crawl.run(serve(site).url, *LOGIN, code=1).log


def test_a_refusal_that_shows_only_later_is_not_tried_again(serve, crawl):
    members = Members(on_post=redirect("/", Set_Cookie="flash=1"))
    home = page("home", "/p/1", ("/enter", "Log in"))
    server = serve(lambda hit: home if hit.path == "/" else members(hit))
    assert "does not seem to have worked" in crawl.run(server.url, *LOGIN, code=1).log
    assert len(posts(server)) == 1


def test_an_outage_of_the_form_is_waited_out(serve, crawl):
    members = Members(size=40)

    def site(hit):
        if len(server.hits) == 15:
            members.sessions.clear()
        is_down = hit.path == "/enter" and hit.method == "GET" and hit.nth in (3, 4)
        return Reply(status=503) if is_down else members(hit)

    server = serve(site)
    assert "Signed in again" in crawl.run(server.url, *LOGIN, **QUICK).log
    assert len(crawl.feed()) == 40


def test_a_session_that_the_site_renews_by_redirects_goes_on(serve, crawl):
    state = {"token": "first"}

    def site(hit):
        if hit.path.startswith("/login"):
            back = hit.path.partition("=")[2]
            return redirect(back, Set_Cookie=f"session={state['token']}; Path=/")
        if len(server.hits) == 15:
            state["token"] = "second"
        is_in = f"session={state['token']}" in hit.headers.get("Cookie", "")
        return tree(40)(hit) if is_in else redirect("/login?next=" + hit.path)

    server = serve(site)
    crawl.run(server.url, "-H", "Cookie: session=first; remember=me")
    assert len(crawl.feed()) == 40


def test_headers_and_cookies_stay_on_the_site(serve, crawl):
    other = serve({"/map.xml": urlset([])})
    server = serve({"/": page("home", "/gone"), "/robots.txt": f"Sitemap: {other.url}/map.xml"})
    saved = [{"name": "sid", "value": "s3cret", "domain": "localhost", "secure": True}]
    saved += [{"name": "bank", "value": "pr1vate", "domain": ".bank.test"}]
    (crawl.folder / "state.json").write_text(json.dumps({"cookies": saved}))
    url = f"http://localhost:{server.port}"
    crawl.run(url, "--cookies", "state.json", "-H", "Authorization: Bearer t0ken", "-H", "X-A: b")
    sent = {tuple(map(hit.headers.get, ("Cookie", "Authorization", "X-A"))) for hit in server.hits}
    assert sent == {("sid=s3cret", "Bearer t0ken", "b")}
    assert other.hits and not {"Cookie", "Authorization", "X-A"} & other.hits[0].headers.keys()
    stored = b"".join(path.read_bytes() for path in (crawl.folder / crawl.name).iterdir())
    assert b"pr1vate" not in stored and b"t0ken" not in stored


def test_a_crawl_that_got_only_a_guests_pages_says_so(serve, crawl):
    server = serve({"/": page("home", ("/login", "Log in"))})
    assert "only what a guest gets" in crawl.run(server.url, "-H", "Cookie: sid=old").log
