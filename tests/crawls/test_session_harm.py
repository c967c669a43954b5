"""A crawl with the user's session changes nothing, and its secrets go only where they belong."""

import gzip
import json

import pytest

import sitecrawler
from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation

SECRET = "s3cr3t-9f3ac2e17b"
SESSION = {"header": f"Cookie: sid={SECRET}"}
FORM = "<form method=post action={}><input name=user><input type=password name=p></form>"
NAMES = ["Apple", "Birch", "Cedar", "Dune"]


def members(pages):
    """A site that sends every guest to its sign-in page, and has no page but these."""

    def site(hit):
        if hit.path == "/login":
            return page("Sign in", body=FORM.format("/login"))
        return pages.get(hit.path) if SECRET in str(hit.headers) else redirect("/login")

    return site


def with_session(server):
    return {hit.path for hit in server.page_hits if SECRET in str(hit.headers)}


@pytest.mark.parametrize("order", [0, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("place", ["list", "item", "lone"])
@pytest.mark.parametrize(
    ("href", "label", "is_plain_alone"),
    [
        ("/orders/{id}/cancel", "more", True),
        ("/orders/{id}/peruuta", "Peruuta tilaus {id}", True),
        ("/orders/{id}/torles", "Törlés", True),
        ("/users/{id}/ban.html", "Ban {name}", True),
        ("/help/tickets/delete/{id}", "x", True),
        ("/w?title={name}&action=rollback&token=9f3a%2B%5C", "Undo the edits by {name} now", True),
        ("/vote?id={id}&auth=ab12", "", True),
        ("/p.php?o={id}&do=stornieren", "取消", True),
        ("/s?o={id}&h=9f3ac2e17b5d", "▲", True),
        ("/u/{id}", "Abmelden", True),
        ("/x/{id}", "Hyväksy", False),
        ("/orders/{id}?z=1", "承認", False),
    ],
)
def test_a_link_that_acts_never_gets_the_session(href, label, is_plain_alone, place, order):
    if place == "lone" and not is_plain_alone:
        place = "list"
    items = dict(enumerate(NAMES[:1] if place == "lone" else NAMES, 7))
    acts = {n: tuple(t.format(id=n, name=name) for t in (href, label)) for n, name in items.items()}
    pages = {f"/orders/{n}": page(items[n], *[acts[n]] * (place == "item")) for n in items}
    rows = [[(f"/orders/{n}", items[n]), *[acts[n]] * (place != "item")] for n in items]
    pages["/"] = page("home", *(link for row in rows for link in row))
    server = Simulation(members(pages), order)
    assert {row["title"] for row in server.crawl(**SESSION)} == {"home", *items.values()}
    assert with_session(server) == set(pages)
    assert not any("token" in path or "auth" in path for path in server.paths)


def test_an_action_below_an_items_name_never_gets_the_session():
    pages = {f"/blog/{n}": page(n, (f"/blog/{n}/piilota", "Piilota")) for n in NAMES}
    pages["/"] = page("home", *((path, path[6:]) for path in pages))
    server = Simulation(members(pages))
    assert len(server.crawl(**SESSION)) == 5 and with_session(server) == set(pages)


@pytest.mark.parametrize(
    ("href", "label"),
    [
        ("/t/{id}/{name}", "{name}"),
        ("/admin/notes/{id}/change/", "Note {id}"),
        ("/projects/{id}/issues", "Issues"),
        ("/orders/{id}", "Anzeigen"),
        ("/m/{id}", "Read more"),
        ("/index.php?action=topic&id={id}", "{name}"),
        ("/2024/05/{name}/", "{name}"),
        ("/list?page={id}&pageToken=9f3ac2e17b5d{id}", "Next"),
        ("/commit?h=9f3ac2e17b5d{id}a", "{name}"),
    ],
)
def test_a_members_pages_still_get_it(href, label):
    links = [[t.format(id=n, name=name) for t in (href, label)] for n, name in enumerate(NAMES, 7)]
    pages = {path: page(path, "/") for path, _ in links} | {"/": page("home", *links)}
    assert len(Simulation(members(pages)).crawl(**SESSION)) == 5


def test_a_token_that_every_link_has_is_the_session():
    links = [(f"/{name}?user_token=9f3ac2e1", name) for name in [*NAMES, "Elm", "Fir"]]
    pages = {path: page(path, *links) for path, _ in links} | {"/": page("home", *links)}
    assert len(Simulation(members(pages)).crawl(**SESSION)) == 7


def test_a_link_in_doubt_is_tried_as_a_guest_or_reported(serve, crawl):
    pages = {"/": page("home", "/p/7/kuvaus", "/p/7/lasku"), "/p/7/lasku": page("private")}
    server = serve(lambda hit: page("public") if "kuvaus" in hit.path else members(pages)(hit))
    assert "were requested without your session" in crawl.run(server.url, **SESSION).log
    assert crawl.titles() == ["home", "public"] and with_session(server) == {"/"}
    assert crawl.verdicts(server.url)["/p/7/lasku"] == ("skipped", "action")
    crawl.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/lasku", **SESSION)
    assert crawl.titles() == ["home", "private", "public"]


def test_a_signed_in_pages_scripts_only_read(serve, crawl, browser):
    bodies = {
        "/api/orders/7/confirm": {},
        "/search": {"query": "shoes"},
        "/mutation": {"query": "# hi\nfragment F on A { b } mutation { pay { ...F } }"},
        "/graphql": {"query": 'query { note(text: "} mutation") { id } }'},
    }
    script = "".join(
        f"fetch('{path}', {{method: 'POST', body: {json.dumps(json.dumps(body))}}});"
        for path, body in bodies.items()
    )
    server = serve({"/": page("home", body=f"<script>{script}</script>")})
    options = browser | SESSION | {"render": "always"}
    log = crawl.run(server.url, **options).log
    assert {hit.path for hit in server.hits if hit.method == "POST"} == {"/graphql"}
    assert "not allowed to POST" in log and "not complete" in log
    crawl.name += "-allowed"
    crawl.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/search", **options)
    assert {hit.path for hit in server.hits if hit.method == "POST"} == {"/graphql", "/search"}


class BothSchemes(Simulation):
    """Serves http and https, and notes the scheme of each request among its headers."""

    def crawl(self, **options):
        handlers = dict.fromkeys(("http", "https"), self._handler())
        return super().crawl(DOWNLOAD_HANDLERS=handlers, **options)

    async def _download(self, request):
        sent = request.replace()
        sent.headers["Scheme"] = request.url.partition(":")[0]
        return await super()._download(sent)

    def sent(self, **headers):
        return [hit for hit in self.hits if hit.headers.items() >= headers.items()]


@pytest.mark.parametrize(
    "given",
    [
        {"start_url": f"https://ann:{SECRET}@site.test/"},
        {"start_url": f"https://site.test/?access_token={SECRET}"},
        {"header": [f"Cookie: sid={SECRET}", f"X-Custom: {SECRET}"]},
        {"DEFAULT_REQUEST_HEADERS": {"Cookie": f"sid={SECRET}", "Authorization": SECRET}},
        {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": SECRET, "HTTPAUTH_DOMAIN": "site.test"},
    ],
)
def test_what_was_given_for_https_never_goes_over_http(given):
    def site(hit):
        links = ["/a", "/away", "http://site.test/plain" + "".join(hit.path.partition("?")[1:])]
        if hit.path == "/away":
            return redirect("http://site.test/moved")
        return Reply(page(hit.path, *links), headers={"Set-Cookie": f"session={SECRET}"})

    server = BothSchemes(site, origin="https://site.test")
    server.crawl(**given)
    plain = server.sent(Scheme="http")
    assert {hit.path.partition("?")[0] for hit in plain} >= {"/plain", "/moved"}
    for hit in plain:
        assert SECRET not in f"{hit.path} {hit.headers}" and "Authorization" not in hit.headers
    assert any(SECRET in str(hit.headers) for hit in server.sent(Scheme="https"))


@pytest.mark.parametrize("start", ["http", "https"])
def test_a_password_is_not_posted_in_clear_from_an_https_form(monkeypatch, start):
    def site(hit):
        if hit.path == "/login" and hit.headers["Scheme"] == "http" and start == "http":
            return redirect("https://site.test/login")
        return page("Sign in", body=FORM.format("http://site.test/session"))

    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", SECRET)
    server = BothSchemes(site, origin=f"{start}://site.test")
    with pytest.raises(FileNotFoundError):  # it fails, and so writes no feed
        server.crawl(login_url="http://site.test/login", login_user="ann")
    assert "/login" in server.paths and not any(hit.body for hit in server.hits)


def test_a_host_only_cookie_stays_on_its_host():
    cookies = {"/": "sid=own", "/a": "token=wide; Domain=site.test"}
    site = {
        path: Reply(page(path, "/a"), headers={"Set-Cookie": cookies[path]}) for path in cookies
    }
    site["/robots.txt"] = "Sitemap: http://cdn.site.test/map.xml"
    site["/map.xml"] = Reply(urlset(["http://site.test/b"]), headers={"Content-Type": "text/xml"})
    server = Simulation(site)
    server.crawl(max_pages=100)
    sent = {hit.path: hit.headers.get("Cookie", "") for hit in server.hits}
    assert sent["/map.xml"] == "token=wide" and "sid=own" in sent["/b"]


def test_a_secret_header_does_not_go_to_a_site_that_a_list_names(serve, crawl):
    own, other = serve({"/": page("own")}), serve({"/": page("other")})
    (crawl.folder / "list.txt").write_text(f"{own.url}/\n{other.url}/\n")
    header = ("-H", f"Authorization: {SECRET}", "-H", "Accept-Language: de")
    log = crawl.run("", *header, url_list="list.txt", code=2).log
    assert "each would get your Authorization" in log and not own.hits + other.hits
    crawl.run(own.url, *header, url_list="list.txt")
    assert crawl.titles() == ["other", "own"] and with_session(own) and not with_session(other)
    assert {hit.headers["Accept-Language"] for hit in other.hits} == {"de"}


@pytest.mark.parametrize("name", ["access_token", "token", "api_key"])
def test_a_start_urls_token_reaches_the_site_and_no_output(serve, either, name):
    def site(hit):
        path, _, query = hit.path.partition("?")
        if query != f"{name}={SECRET}":
            return Reply(status=404)
        head = f"<link rel=canonical href='{hit.path}'>"
        links = [f"{each}?{query}" for each in ("/a", "/old", "/gone")]
        body = page(path, *links, head=head, body=f"<p>Your key is {SECRET}.</p>")
        packed = Reply(gzip.compress(body.encode()), headers={"Content-Encoding": "gzip"})
        return {"/old": redirect(f"/b?{query}"), "/gone": None}.get(path, packed)

    server = serve(site)
    url, options = f"{server.url}/?{name}={SECRET}", {"markdown_dir": "pages", "content": "html"}
    options["SITECRAWLER_LEASE_TIMEOUT"] = 1
    texts = [either.kill_after(server, 2, start_url=url, **options).log]
    texts += [either.run(url, "-L", "DEBUG", **options).log, either.command("explain", url).out]
    assert "Verdict:  page" in texts[-1] and len(either.table("pages")) == 3
    either.command("report", "-O", "report.html")
    texts += [json.dumps(either.table(table)) for table in ("urls", "links", "pages", "broken")]
    for file in either.folder.rglob("*"):
        texts += [file.name, file.read_bytes().decode("latin-1") if file.is_file() else ""]
    assert SECRET not in "\n".join(texts)


def test_a_timeout_does_not_name_the_token(serve, crawl):
    server = serve(lambda hit: Reply(until=lambda: False) if "?" in hit.path else None)
    url = f"{server.url}/?access_token={SECRET}"
    log = crawl.run(url, "-L", "DEBUG", code=1, DOWNLOAD_TIMEOUT=0.5, RETRY_TIMES=0).log
    assert SECRET not in log + sitecrawler.open_crawl(crawl.folder / crawl.name).explain(url)
