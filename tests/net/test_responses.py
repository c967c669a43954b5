"""Responses that browsers take in their stride, and pages that a site only declares."""

import gzip
import ssl

import pytest
import trustme

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect


@pytest.mark.process
def test_odd_responses_are_read_as_a_browser_reads_them(serve, crawl):
    packed = gzip.compress(page("packed").encode())
    site = {
        "/type": Reply(page("type"), headers={"Content-Type": "text/html charset=utf-8"}),
        "/packed": Reply(packed, headers={"Content-Encoding": "gzip, identity"}),
        "/q?": page("question mark"),
        "/nothing": Reply(status=204),
    }
    hidden_address = "/cdn-cgi/l/email-protection#1a2b"
    server = serve({"/": page("home", *site, hidden_address)} | site)
    crawl.run(server.url)
    assert crawl.titles() == ["home", "packed", "question mark", "type"]
    assert sorted(server.paths) == sorted(["/", *site]) and not crawl.table("broken")


@pytest.mark.process
def test_a_length_that_is_always_wrong_is_marked_and_a_real_cut_is_not_kept(serve, crawl):
    def cut(hit):
        return Reply(page("cut")[: 100 + hit.nth], headers={"Content-Length": 9000})

    whole = Reply(page("whole", "/behind"), headers={"Content-Length": 9000})
    site = {"/whole": whole, "/cut": cut, "/behind": page("behind")}
    server = serve({"/": page("home", "/whole", "/cut")} | site)
    crawl.run(server.url, SITECRAWLER_RETRY_DELAY=0.01, code=5)
    verdicts = crawl.verdicts(server.url)
    assert crawl.titles() == ["behind", "home", "whole"] and server.counts["/whole"] > 1
    assert (verdicts["/whole"], verdicts["/cut"]) == (("page", "wrong_length"), ("dead", "cut_off"))


def test_translations_are_found_wherever_they_are_declared(serve, crawl):
    home = page("home", head='<link rel="alternate" hreflang="de" href="/de/">')
    alternate = '<h:link xmlns:h="http://www.w3.org/1999/xhtml" hreflang="es" href="/es/"/>'
    site = {f"/{language}/": page(language) for language in ("de", "fr", "es")}
    site["/"] = Reply(home, headers={"Link": '</fr/>; rel="alternate"; hreflang="fr"'})
    site["/sitemap.xml"] = urlset(["/"]).replace("</url>", alternate + "</url>")
    crawl.run(serve(site).url)
    assert crawl.titles() == ["de", "es", "fr", "home"]


@pytest.mark.process
def test_the_start_url_may_lead_to_https_on_another_port(serve, either, tmp_path, monkeypatch):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    other = serve({"/": page("other")}, tls=context)
    site = {"/": page("home", "/a", other.url), "/a": page("a", "/b"), "/b": page("b")}
    secure = serve(site, tls=context)
    plain = serve(lambda hit: redirect(secure.url + hit.path, 301))
    either.run(plain.url, max_pages=2)
    either.run(plain.url)
    assert sorted(row["title"] for row in either.table("pages")) == ["a", "b", "home"]
    assert not other.hits
    assert "It would be allowed" in either.command("explain", secure.url + "/c").out


FONTS = [f"<font color=#{n:06x}>" for n in range(6000)]


@pytest.mark.parametrize(
    "costly",
    [
        "".join(f"<p>{font}x" for font in FONTS),
        # The estimate takes these for harmless, so the hard limits have to stop them.
        "<table>" + "".join(f"<tr>{font}<td>x</td></tr>" for font in FONTS[:4000]),
        pytest.param("<li><section>" * 200_000, marks=pytest.mark.exhaustive),
        f"<base href=/{'a' * 200_000}/>" + "".join(f"<a href={n}>x</a>" for n in range(9000)),
    ],
    ids=["estimated", "memory", "time", "base"],
)
def test_a_page_that_would_cost_too_much_is_skipped(serve, crawl, costly):
    server = serve({"/": page("home", "/costly", "/a"), "/costly": costly, "/a": page("a")})
    crawl.run(server.url, limits={"AS": 4_000_000_000}, code=5)
    assert crawl.titles() == ["a", "home"]
    assert crawl.verdicts(server.url)["/costly"] == ("skipped", "too_nested")
