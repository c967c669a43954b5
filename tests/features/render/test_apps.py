"""Real docsify and real Vue, in a real Chromium."""

from urllib.parse import quote

import pytest

from fixtures.apps import DOCSIFY_PAGES, docsify, vue
from fixtures.marks import exhaustive
from fixtures.pages import prose


@pytest.mark.parametrize("mode", ["hash", "history"])
def test_docsify(serve, crawl, apps, mode):
    server, root = serve(docsify(mode)), "/#/" if mode == "hash" else "/"
    log = crawl.run(server.url, **apps).log
    pages = crawl.contents(server.url)
    for name in DOCSIFY_PAGES:
        path = "/" if name == "README" else root + quote(name.removesuffix("README"))
        text = pages.pop(path)
        assert [other for other in DOCSIFY_PAGES if prose(other) in text] == [name]
    # Two links lead to docsify's own "not found". Under a hash route, that is a row once.
    soft_404s = {row["url"].rpartition("/")[2] for row in crawl.table("broken")}
    if mode == "hash":
        [(missing, text)] = pages.items()
        assert missing in (root + "gone", root + "lost") and "404" in text
    else:
        assert not pages and soft_404s == {"gone", "lost"}
    assert not any("id=" in path for path in crawl.verdicts(server.url))
    assert server.counts["/docsify.min.js"] == 1 and "/chart.png" not in server.counts
    assert not any("#" in hit.path + hit.headers.get("Referer", "") for hit in server.hits)
    renders = 8 if mode == "hash" else 9  # with the URL that cannot exist
    assert "The crawl is complete" in log and f"Rendered: {renders} times" in log
    why = "it is a hash route" if mode == "hash" else "its HTML is an empty shell"
    assert why in crawl.command("explain", root + "faq").out
    crawl.command("report")
    assert "only a click or a form" in (crawl.folder / "report.html").read_text()
    crawl.run(server.url, **apps, check="assets,fragments")
    broken = [(row["kind"], row["url"].rpartition("/")[2]) for row in crawl.table("broken")]
    broken = [each for each in broken if each[1] not in soft_404s]
    assert broken == [("image", "chart.png")] * len(DOCSIFY_PAGES)


@pytest.mark.parametrize("uses_hash", [False, *exhaustive([True])])
def test_vue(serve, crawl, apps, uses_hash):
    server, root = serve(vue(4, uses_hash)), "/#" * uses_hash
    crawl.run(server.url, **apps, css_heading="main h1::text")
    pages = crawl.contents(server.url)
    for path in ("/", "/about", *(f"/items/{n}" for n in range(1, 5))):
        assert prose(path) in pages.pop(root * (path != "/") + path)
    assert list(pages.values()) == ["Page not found"] * uses_hash  # or it is a soft 404
    assert {row["heading"] for row in crawl.feed()} >= {"Shop", "Item 1", "Item 4"}
    assert crawl.verdicts(server.url)[root + "/company"] == ("redirect", "redirected")
    exported = crawl.table("pages", "-a", "content=html")
    assert not any("needs JavaScript" in row["content"] for row in exported)


def test_without_the_flag_no_script_runs_and_the_warning_names_it(serve, crawl, apps):
    server = serve(docsify())
    log = crawl.run(server.url + "/#/faq").log
    assert server.paths == ["/"] and [row["url"] for row in crawl.feed()] == [server.url + "/"]
    assert "-a render=true" in log and "Rendered" not in log
    assert "started with no render" in crawl.run(server.url, render="true", code=2).log
