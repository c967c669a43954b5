"""A part of a body never passes for the whole, and a whole one is not lost to its framing."""

import gzip
import ssl

import pytest
import trustme

from fixtures.pages import page, urlset
from fixtures.pdfs import pdf
from fixtures.server import Reply
from fixtures.waiting import wait_until

pytestmark = pytest.mark.process

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01}


def partial(body, first, last, total=None):
    span = f"bytes {first}-{last - 1}/{total or len(body)}"
    return Reply(body[first:last], 206, {"Content-Range": span})


def without_last_chunk(body, **headers):
    body = body.encode() if isinstance(body, str) else body
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    chunk = b"%x\r\n%s\r\n" % (len(body), body)
    return Reply([chunk], headers={"Transfer-Encoding": "chunked", **named})


def test_a_206_is_a_page_only_if_it_is_all_of_it(serve, crawl):
    whole, text = page("whole"), page("part")
    parts = {
        "/head": partial(text, 0, 150),
        "/tail": partial(text, 20, len(text)),
        "/closed": partial(text, 0, len(text), 9000),
        "/unknown": partial(text, 0, 150, "*"),
        "/bare": Reply(text[:150], 206),
    }
    site = parts | {
        "/whole": partial(whole, 0, len(whole)),
        "/sloppy": Reply(page("sloppy"), 206),
        "/once": lambda hit: partial(page("once"), 0, 150) if hit.nth == 1 else page("once"),
    }
    server = serve({"/": page("home", *site), **site})
    log = crawl.run(server.url, code=5, **QUICK).log
    assert crawl.titles() == ["home", "once", "sloppy", "whole"] and "not complete" in log
    assert {crawl.verdicts(server.url)[path] for path in parts} == {("dead", "cut_off")}
    assert [row["size"] for row in crawl.feed() if row["title"] == "once"] == [len(page("once"))]


def test_a_part_of_robots_txt_allows_nothing(serve, crawl):
    rules = "User-agent: *\nDisallow: /no"
    site = {"/robots.txt": lambda hit: partial(rules, 0, 14) if hit.nth < 3 else rules}
    server = serve({"/": page("home", "/no"), "/no": page("no"), **site})
    crawl.run(server.url, **QUICK)
    assert server.paths == ["/"]


def test_a_spider_gets_the_part_that_it_asks_for(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield response.follow("/file", self.took, headers={"Range": "bytes=2-4"})
            def took(self, response):
                yield {"body": response.text}
    """)
    crawl.run(serve({"/": page("home"), "/file": partial("abcdefg", 2, 5)}).url)
    assert crawl.feed() == [{"body": "cde"}]


@pytest.mark.parametrize("is_secure", [False, True])
def test_a_whole_body_needs_no_last_chunk(serve, crawl, is_secure):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    unclosed = page("packed").removesuffix("</body></html>")
    site = {
        "/plain": without_last_chunk(page("plain", "/behind")),
        "/packed": without_last_chunk(gzip.compress(unclosed.encode()), Content_Encoding="gzip"),
        "/a.pdf": without_last_chunk(pdf("Text", title="pdf"), Content_Type="application/pdf"),
        "/cut": without_last_chunk(page("cut")[:150]),
    }
    site["/"] = page("home", *site)
    site |= {"/behind": page("behind"), "/listed": page("listed")}
    site["/sitemap.xml"] = without_last_chunk(urlset(["/listed"]), Content_Type="text/xml")
    server = serve(site, tls=context if is_secure else None)
    crawl.run(server.url, code=5, documents="pdf", DOWNLOAD_VERIFY_CERTIFICATES=False, **QUICK)
    assert crawl.titles() == ["behind", "home", "listed", "packed", "pdf", "plain"]
    verdicts = crawl.verdicts(server.url)
    assert (verdicts["/plain"], verdicts["/cut"]) == (("page", "wrong_length"), ("dead", "cut_off"))


def test_a_whole_page_is_kept_when_its_last_chunk_never_comes(serve, crawl):
    def stalling():
        yield from without_last_chunk(page("stalls")).body
        wait_until(lambda: has_ended)

    has_ended = False
    site = {"/a": lambda hit: Reply(stalling(), headers={"Transfer-Encoding": "chunked"})}
    crawl.write("""
        class Impatient:
            def process_request(self, request):
                if request.url.endswith("/a"):
                    request.meta["download_timeout"] = 1
    """)
    server = serve({"/": page("home", "/a"), **site})
    crawl.run(server.url, DOWNLOADER_MIDDLEWARES='{"mine.Impatient": 1}', **QUICK)
    has_ended = True
    assert crawl.titles() == ["home", "stalls"]


def test_a_page_with_no_length_and_no_end_is_asked_for_again(serve, crawl):
    def unframed(name, size):
        return lambda hit: Reply([page(name, f"/{name}/behind").encode()[: size(hit.nth)]])

    site = {
        "/whole": unframed("whole", lambda nth: None),
        "/once": unframed("once", lambda nth: 150 if nth == 1 else None),
        "/anywhere": unframed("anywhere", lambda nth: 150 + nth),
        "/always": unframed("always", lambda nth: 150),
        "/fragment": Reply([b"<title>fragment</title><p>No element is left open.</p>"]),
    }
    server = serve({"/": page("home", *site), "/once/behind": page("behind"), **site})
    log = crawl.run(server.url, code=5, **QUICK).log
    verdicts = crawl.verdicts(server.url)
    assert crawl.titles() == ["always", "behind", "fragment", "home", "once", "whole"]
    assert (verdicts["/once"], verdicts["/anywhere"]) == (("page", ""), ("dead", "cut_off"))
    assert verdicts["/always"] == ("page", "open_ended") and "1 page that may be cut off" in log
    assert server.counts["/whole"] == server.counts["/fragment"] == 1


def test_a_site_that_never_closes_its_pages_costs_one_more_request(serve, crawl):
    def unclosed(name, *links):
        html = page(name, *links).removesuffix("</body></html>")
        return Reply([f"{html}<p>Made by the harbour office, at the quay.".encode()])

    site = {f"/{name}": unclosed(name) for name in "abcde"}
    server = serve({"/": unclosed("home", *site), **site})
    crawl.run(server.url)
    assert len(crawl.feed()) == 6 and sorted(server.paths) == ["/", "/", *site]
