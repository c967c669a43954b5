import pytest

from fixtures.pages import page
from fixtures.server import Reply
from sitecrawler.utils.urls import Resolver

HOME = """<title>Home</title><link rel=next href=/next><link rel=canonical href=/both>
<a href=/plain>Plain</a> <a href=/plain#more>Again</a>
<a href=/paid rel=" Sponsored  nofollow">Paid</a> <a href="/café?q=é" rel=ugc>Café</a>
<a href=/both rel=nofollow><img src=x></a> <a href=/both>Both</a> <a href=/both rel=nofollow>No</a>
<a href="mailto:ann@site.test" rel=me>Mail</a>"""


@pytest.mark.parametrize("has_html", [True, False])
def test_a_link_has_a_row_for_each_rel_that_the_page_gives_it(serve, crawl, has_html):
    home = Reply(HOME.encode("cp1252"), headers={"Content-Type": "text/html; charset=cp1252"})
    server = serve({"/": home})
    crawl.run(server.url, SITECRAWLER_STORE_HTML=has_html)
    rows = [[*row.values()][1:] for row in crawl.table("links")]
    found = [(url.removeprefix(server.url), text, rel) for url, text, rel in rows]
    expected = [
        ("/next", "", "next"),
        ("/plain", "Plain", ""),
        ("/paid", "Paid", "Sponsored nofollow"),
        ("/caf%C3%A9?q=%E9", "Café", "ugc"),
        ("/both", "No", "nofollow"),
        ("/both", "Both", ""),
        ("mailto:ann@site.test", "Mail", "me"),
    ]
    if not has_html:
        expected = [(url, text, "") for url, text, _ in expected if text != "No"]
    assert found == expected


def test_a_mistyped_scheme_is_broken_in_a_default_crawl(serve, crawl):
    typos = ["hhttp://site.test/a", "http//site.test/b"]
    server = serve({"/": page("home", *typos, "slack://open", "mailto:ann@site.test")})
    crawl.run(server.url)
    broken = {row["url"]: row["reason"] for row in crawl.table("broken")}
    assert broken == dict.fromkeys(typos, "invalid_url") and server.paths == ["/"]


def test_slips_for_http_are_told_from_other_schemes():
    absolute = Resolver("https://site.test/", "utf-8")
    slips = ["hhttp:", "htp:", "ttp:", "htps:", "ttps:", "HTTTPS:", "htpp:", "httphttps:"]
    slips += ["httos:", "http", "https;", "htps"]
    others = ["HTTP:", "ftp:", "ftps:", "sftp:", "tftp:", "ssh:", "nntp:", "rtsp:", "tel:", "sms:"]
    others += ["slack:", "whatsapp:", "itms-apps:", "git+https:", "docs", "a/http"]
    assert [each for each in slips + others if not absolute(each + "//other.test/")] == slips
