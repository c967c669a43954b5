"""`select` and `remove` overrule every judgement of what is content."""

import pytest

import sitecrawler
from fixtures.pages import prose
from sitecrawler.page.content import MainContent
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.tree import PageTree

PAGE = (
    "<title>Pens</title><nav><a href=/>Home</a></nav><main><h1>Pens</h1>"
    "<p class=lead>Ink <b class=ad>Buy!</b>flows.</p><ol><li>One<li class=two>Two</ol>"
    "<div hidden id=secret>Folded away</div></main><footer><i>Small</i><i>print</i></footer>"
)


@pytest.mark.parametrize(
    ("select", "remove", "text"),
    [
        (["footer", ".lead"], [], "Ink Buy!flows.\nSmallprint"),
        (["main", "main p"], [".ad", "ol"], "Pens\nInk flows."),
        (["nav"], [], "Home"),
        (["#secret"], [], "Folded away"),
        (["footer i"], [], "Small print"),
        (["body"], ["main", "main p"], "Home\nSmallprint"),
        (["html"], ["main"], "Home\nSmallprint"),
        (["h1"], ["main"], ""),
        ([], ["body"], ""),
        ([], [".ad", ".two"], "Pens\nInk flows.\nOne"),
        (["article"], [], "Pens\nInk Buy!flows.\nOne\nTwo"),
    ],
)
def test_what_is_selected_and_not_removed_is_the_content(select, remove, text):
    tree, rules = PageTree(PAGE), ContentRules(tuple(select), tuple(remove))
    assert MainContent(tree, "http://a.test/", rules).written("text") == text
    html = MainContent(tree, "http://a.test/", rules).written("html")
    assert ("Buy!" in html) == ("Buy!" in text)
    assert tree.written().html == PageTree(PAGE).written().html


def test_a_crawls_selectors_hold_for_its_exports_and_an_idle_one_is_named(serve, crawl):
    def site(hit):
        links = "".join(f"<a href=/{n}>Item {n}</a> " for n in range(8))
        own = f"<h1>{hit.path}</h1><p>{prose(hit.path)}<span class=ad> Buy!</span>"
        is_page = hit.path[1:].isdigit() or hit.path == "/"
        return (
            f"<div class=motto>Made to last.</div><div class=b>{own}</div>{links}" * is_page or None
        )

    url = serve(site).url
    flags = "--select", ".motto", "--select", ".b", "--remove", ".ad", "--remove", "#none"
    log = crawl.run(url, *flags).log
    assert log.count("never matched") == 1 and "#none" in log
    feed = {row["url"]: row["content"] for row in crawl.feed()}
    assert feed[url + "/3"] == f"Made to last.\n/3\n{prose('/3')}"
    assert {x["url"]: x["content"] for x in crawl.table("pages", "--content", "text")} == feed
    assert {x["content"] for x in crawl.table("pages", "--select", ".motto")} == {"Made to last."}
    stored = sitecrawler.open_crawl(crawl.folder / crawl.name)
    with pytest.warns(sitecrawler.CrawlWarning, match="select.*gone.* never matched"):
        texts = [row["text"] for row in stored.table("sections", select=".gone", remove=[])]
    assert any("Buy!" in each for each in texts) and not any("last" in each for each in texts)
    assert "select" in crawl.run(url, "--select", "h1", code=2).log
    assert "not a valid CSS selector" in crawl.typed(url, "--remove", "p::text(", code=2).log
