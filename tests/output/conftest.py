import ssl

import pytest
import trustme

from fixtures.commands import Crawl
from fixtures.demo import demo_site
from fixtures.findings import other_site, planted_site
from fixtures.pages import page
from fixtures.server import Reply, Server

HOSTILE = "=1+1 </td><img src=x onerror=alert(1)><script>alert(2)</script> [red]é\x1b]0;x\x07"


@pytest.fixture(scope="session")
def crawled(tmp_path_factory):
    """The demo site, and two pages that attack whatever shows them."""
    demo, text = demo_site(), HOSTILE.replace("<", "&lt;")
    links = [
        ("/gone", text),
        ("javascript:alert(3)", "x"),
        ("http://[\x1b[31m", "bad"),
        "/hostile2",
        ("/staff", text),
    ]

    def site(hit):
        if hit.path == "/staff":
            return Reply(status=401)
        if hit.path.startswith("/hostile"):
            return page(text, *links, body=f"<b>{hit.path}</b>")
        return demo(hit) + "<a href=/hostile></a>" if hit.path == "/" else demo(hit)

    crawl = Crawl(tmp_path_factory.mktemp("crawled"))
    with Server(site) as server:
        options = {"css_bold": "b::text", "css_never": "blink", "SITECRAWLER_RETRY_DELAY": 0.01}
        crawl.log = crawl.run(server.url, "-O", "pages.csv", **options).log
    crawl.url, crawl.hostile = server.url, HOSTILE
    return crawl


@pytest.fixture(scope="session")
def faulty(tmp_path_factory):
    """A crawl of the site that has a fault for each check, with its report."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(context)
    crawl = Crawl(tmp_path_factory.mktemp("faulty"))
    with Server(other_site()) as other, Server({}, tls=context) as server:
        server.site = planted_site(server.url, other.url)
        crawl.log = crawl.run(server.url, check="all", DOWNLOAD_VERIFY_CERTIFICATES=False).log
    crawl.url, crawl.other = server.url, other.url
    crawl.command("report")
    return crawl
