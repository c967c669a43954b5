"""What the report says, where no browser is needed to see it."""

from lxml import html

from fixtures.pages import page, urlset
from fixtures.server import redirect


def report_of(crawl):
    crawl.command("report")
    return html.parse(crawl.folder / "report.html").getroot()


def rows_in(report, name):
    rows = report.xpath(f"//*[@id='{name}']//tbody/tr")
    return sorted([" ".join(cell.text_content().split()) for cell in row] for row in rows)


def test_what_a_site_has_declared_is_no_finding(serve, crawl):
    both = (
        "<link rel=alternate hreflang=en-US href=/us><link rel=alternate hreflang=en-GB href=/gb>"
    )
    both += "<link rel=alternate hreflang=x-default href=/choose>"
    site = {
        "/us": page("Shop", head=both),
        "/gb": page("Shop", head=both),
        "/choose": redirect("/"),
        "/shirt": page("Shirt"),
        "/red": page("Shirt", head="<link rel=canonical href=/shirt>", body="In red. " * 40),
        "/ca": page("Boots", head="<link rel=alternate hreflang=en-AU href=/au>"),
        "/au": page("Boots"),
        "/logo": "<title>Logo</title><h1><svg role=img aria-label=Acme></svg></h1>",
    }
    crawl.run(serve({"/": page("home", *site, "/a%2Fb%E9%C3%A9")} | site).url)
    report = report_of(crawl)
    assert rows_in(report, "hreflang") == [["/ca", "en-AU", "/au"]]
    assert not rows_in(report, "titles") and not rows_in(report, "no-h1")
    [shop] = [copies for url, copies in rows_in(report, "duplicates") if url in ("/us", "/gb")]
    assert "as declared" in shop
    assert rows_in(report, "broken")[0][0].startswith("/a%2Fb%E9")


def test_it_says_what_was_not_looked_at(serve, crawl):
    server = serve({"/a": page("a", "/gone"), "/b": page("b", body="<img src=/gone.png>")})
    server.site["/map.xml"] = urlset([server.url + "/a", server.url + "/b"])
    crawl.run(server.url + "/map.xml", follow="false")
    report = report_of(crawl)
    assert "the crawl followed none" in report.get_element_by_id("unchecked").text_content()
    assert not rows_in(report, "orphans") and "nothing was left out" not in report.text_content()

    crawl.name += "-killed"
    server.site["/"] = page("home", "/a", "/b")
    crawl.kill_after(server, len(server.hits) + 3, check="assets")
    assert "checks have not finished" in report_of(crawl).text_content()
