"""A crawl's secrets go only where they belong."""

import gzip
import json
from urllib.parse import quote, unquote

import pytest

import sitecrawler
from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect
from fixtures.signed_in import FORM, SECRET, with_session
from fixtures.simulation import Simulation
from sitecrawler.config.secrets import without_tokens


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


@pytest.mark.parametrize("starts_apart", [False, True])
def test_a_listed_token_reaches_its_own_site_and_no_output(serve, crawl, tmp_path, starts_apart):
    tokens = SECRET, SECRET[::-1]
    bait = "/b?access_token=redacted-token&too=2-redacted-token"
    servers = [serve({f"/a?access_token={each}": page(each[:4], bait)}) for each in tokens]
    urls = [f"{one.url}/a?access_token={each}" for one, each in zip(servers, tokens, strict=True)]
    (listed := tmp_path / "urls.txt").write_text("\n".join(urls[starts_apart:]))
    log = crawl.run(urls[0] if starts_apart else None, url_list=str(listed)).log
    assert len(crawl.feed()) == 2
    files = [each for each in crawl.folder.rglob("*") if each.is_file() and each != listed]
    written = log + "".join(each.read_bytes().decode("latin-1") for each in files)
    for token, other in zip(tokens, reversed(servers), strict=True):
        assert token not in written and not any(token in hit.path for hit in other.hits)


def test_a_list_of_signed_addresses_keeps_them(tmp_path):
    paths = [f"/{n}?signature={SECRET}{n:02}" for n in range(25)]
    (listed := tmp_path / "urls.txt").write_text("".join(f"http://site.test{x}\n" for x in paths))
    server = Simulation({path: page(path) for path in paths})
    rows = server.crawl(start_url=None, url_list=str(listed))
    assert {row["url"] for row in rows} == {server.url + path for path in paths}


def test_a_timeout_does_not_name_the_token(serve, crawl):
    server = serve(lambda hit: Reply(until=lambda: False) if "?" in hit.path else None)
    url = f"{server.url}/?access_token={SECRET}"
    log = crawl.run(url, "-L", "DEBUG", code=1, DOWNLOAD_TIMEOUT=0.5, RETRY_TIMES=0).log
    assert SECRET not in log + sitecrawler.open_crawl(crawl.folder / crawl.name).explain(url)


@pytest.mark.parametrize("given", [quote, lambda token, safe: token])
@pytest.mark.parametrize("name", ["token", "code", "x-vercel-protection-bypass", "PHPSESSID"])
def test_a_token_is_hidden_however_the_site_spells_it(name, given):
    token = "Zq8+fT3k/Wm91xLp0aQ7+r/Ub4=="
    once = quote(token, safe="")
    spellings = [token, once, quote(once), quote(token)]
    spellings += [quote(token.replace("+", " ")), once.replace("%2F", "%2f"), token.rstrip("=")]
    spellings += [token.replace("/", "\\/"), token.replace("+", "&#x2B;")]

    def site(hit):
        if not unquote(hit.path).endswith(f"?{name}={token}"):
            return None
        return page(hit.path[:2], f"/a?{name}={once}", body=f"<p>{' '.join(spellings)}</p>")

    start = f"http://site.test/?{name}={given(token, safe='')}"
    rows = Simulation(site).crawl(start_url=start, content="html")
    assert len(rows) == 2 and "Wm91xLp0aQ7" not in json.dumps(rows)


@pytest.mark.parametrize(
    ("query", "is_secret"),
    [
        ("?subscription-key=0f8fad5bd9cb469fa16570867728950e", True),
        ("?PHPSESSID=el4ukv0kqbvoirg7nkp4dncpk3", True),
        (";jsessionid=1A530637289A03B07199A44E8D531427", True),
        ("?t=eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiI3In0.c2lnbmF0dXJl", True),
        ("?next=%2Fa%3Faccess_token%3Dq81LmZ0p7Xc2", True),
        ("?next=%2Fa%3Fid%3Dq81LmZ0p7Xc2", False),
        ("?h=2fd4e1c67a2d28fced849ee1bb76e7391b93eb12", False),
        ("?at=2fd4e1c67a2d28fced849ee1bb76e7391b93eb12", False),
        ("?docId=1BxiMVs0XRA5nFMdKvBdBZjgmUUqptlbs74OgvE2upms", False),
        ("?report=0f8fad5b-d9cb-469f-a165-70867728950e", False),
        ("?topic=annual-report-2024-for-the-board", False),
        ("?code=DE-BY", False),
        ("?code=SUMMERSALE2026EU", False),
        ("?product=samsung-galaxy-s24-ultra-5g-256gb", False),
        ("?session=spring-2026-day1-room4b-plenary", False),
        ("?from=2026-05-01T00:00:00Z", False),
        ("?channel=UC_x5XG1OV2P6uZZ5FSM9Ttw", False),
        ("?keywords=TheQuickBrownFoxJumpsOver", False),
    ],
)
def test_a_value_that_selects_a_page_is_no_token(query, is_secret):
    url = "https://site.test/a" + query
    assert (without_tokens(url) != url) == is_secret
