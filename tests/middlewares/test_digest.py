"""Digest authentication, and what is said of the ways to sign in that a site asks for."""

import hashlib
from collections import Counter
from itertools import pairwise
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect

SECRET = "s3cr3t-ä"
PATHS = [f"/{letter}?q=a,b" for letter in "abcdefghijklmnopqrst"]
SITE = {"/": page("home", *PATHS, "/old"), "/old": redirect(PATHS[0])}
SITE |= {path: page(path) for path in PATHS}


class Guard:
    """A site behind Digest, whose nonces last for so many requests. No count may come twice."""

    def __init__(self, site, uses=1000, algorithm="MD5", before="", public=(), is_shared=False):
        self.site, self.uses, self.algorithm = site, uses, algorithm
        self.before, self.public, self.is_shared = before, public, is_shared
        self.nonce, self.used, self.counts = 0, Counter(), set()

    def __call__(self, hit):
        if hit.path in self.public:
            return self.site.get(hit.path)
        scheme, _, rest = hit.headers.get("Authorization", "").partition(" ")
        given = parse_keqv_list(parse_http_list(rest)) if scheme == "Digest" else None
        if not given or given["response"] != self._expected(hit, given):
            return self._challenge()
        nonce, count = use = given["nonce"], given["nc"]
        if self.used[nonce] >= self.uses or use in self.counts:
            self.nonce += nonce == f"n{self.nonce}"
            return self._challenge(", stale=TRUE")
        self.used[nonce] += 1
        self.counts.add((nonce, count))
        return self.site.get(hit.path)

    def _expected(self, hit, given):
        def digest(*parts):
            name = self.algorithm.replace("-", "")
            return hashlib.new(name, ":".join(parts).encode()).hexdigest()

        fields = (given[name] for name in ("nonce", "nc", "cnonce", "qop"))
        return digest(digest("ann", "a, b", SECRET), *fields, digest(hit.method, hit.path))

    def _challenge(self, more=""):
        self.nonce += not self.is_shared
        asked = (
            f'Digest realm="a, b", nonce="n{self.nonce}", qop="auth", algorithm={self.algorithm}'
        )
        return Reply("Who?", 401, {"WWW-Authenticate": self.before + asked + more})


def signed(server, password=SECRET):
    return server.url.replace("//", f"//ann:{password}@")


def schemes_sent_to(server):
    return {hit.headers.get("Authorization", "none").split()[0] for hit in server.hits}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"uses": 1},
        {"uses": 5, "is_shared": True},
        {"public": ["/robots.txt", "/sitemap.xml"]},
        {"algorithm": "SHA-256", "before": 'Negotiate, Basic realm="x", '},
        {"before": 'Digest realm="x", nonce="y", algorithm=SHA-512-256, '},
    ],
    ids=str,
)
def test_a_site_behind_digest_is_crawled_and_never_gets_the_password(serve, crawl, options):
    server = serve(Guard(SITE, **options))
    result = crawl.run(signed(server), "-L", "DEBUG")
    assert len(crawl.feed()) == 21 and crawl.table("unverified") == crawl.table("broken") == []
    assert schemes_sent_to(server) == {"none", "Digest"} and "s3cr3t" not in result.log
    if "uses" not in options:
        assert len(server.hits) <= len(server.counts) + 2


def test_the_settings_a_token_and_the_delay_hold_for_it(serve, crawl):
    start = "/?access_token=abcdef123456"
    server = serve(Guard({start: page("home", "/a"), "/a": page("a")}, uses=1))
    user = {"HTTPAUTH_USER": "ann", "HTTPAUTH_PASS": SECRET, "HTTPAUTH_DOMAIN": server.url[7:]}
    crawl.run(server.url + start, DOWNLOAD_DELAY=1, DOWNLOAD_DELAY_JITTER=0, **user)
    assert crawl.titles() == ["a", "home"]
    assert crawl.network is None or all(b.at - a.at > 0.9 for a, b in pairwise(server.hits))


def test_a_start_url_may_redirect_to_it(serve, crawl):
    site = {"/": redirect("/app/"), "/app/": page("app")}
    server = serve(Guard(site, public=["/", "/robots.txt"]))
    crawl.run(signed(server))
    assert crawl.titles() == ["app"] and "Basic" not in schemes_sent_to(server)


def test_a_part_of_a_site_may_ask_for_it(serve, crawl):
    crawl.run(signed(serve(Guard(SITE, public=["/", "/robots.txt"]))))
    assert len(crawl.feed()) == 21


def test_another_site_gets_no_answer(serve, crawl):
    other = serve(Guard({"/s.xml": urlset([])}))
    site = {"/": page("home", other.url, "/away"), "/away": redirect(other.url + "/x")}
    server = serve(Guard(site | {"/robots.txt": f"Sitemap: {other.url}/s.xml"}))
    crawl.run(signed(server), check="external")
    assert "/s.xml" in other.counts and schemes_sent_to(other) == {"none"}
    assert crawl.table("broken") == []


def test_a_missing_or_wrong_password_is_named_and_can_be_mended(serve, crawl):
    server = serve(Guard(SITE))
    assert "asks for a password. Put user:password@" in crawl.run(server.url, code=1).log
    log = crawl.run(signed(server, "wrong"), code=1).log
    assert "refused the user or the password" in log and "blocked" not in log
    assert sum("Authorization" in hit.headers for hit in server.page_hits) <= 2
    crawl.run(signed(server))
    assert len(crawl.feed()) == 21


@pytest.mark.parametrize(
    ("asked", "said"),
    [
        ("Negotiate, NTLM", "asks for Negotiate or NTLM authentication, which the crawler cannot"),
        ('Digest realm="x", nonce="y", algorithm=SHA-512-256', "Digest authentication that the"),
        ('Bearer realm="x"', "asks for a token"),
    ],
)
def test_a_scheme_that_we_lack_is_named_and_gets_no_password(serve, crawl, asked, said):
    server = serve(lambda _: Reply(status=401, headers={"WWW-Authenticate": asked}))
    assert said in crawl.run(signed(server), code=1).log
    assert schemes_sent_to(server) == {"none"}
