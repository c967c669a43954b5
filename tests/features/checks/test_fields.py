import json
import random

import pytest
from lxml import etree

from fixtures.commands import checked
from fixtures.pages import page
from fixtures.processes import Process
from fixtures.server import Reply
from sitecrawler.items import FIELDS
from sitecrawler.page.fields import METADATA
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree

GRAPH = {
    "@graph": [
        {"@type": "Comment", "author": "A reader", "datePublished": "2026-05-05"},
        {"@type": "Article", "author": [{"@id": "#ann"}, "Bo"], "datePublished": "2026-01-02"},
        {"@type": "Person", "@id": "#ann", "name": "Ann"},
    ]
}
POST = f"""<title>Post</title><meta name=ROBOTS content="Index, max-image-preview:none">
<link rel=alternate hreflang=de href=/de><link rel=alternate type=application/rss+xml href=/feed>
<meta property=og:title content="=Tides"><meta property=og:image:width content=5>
<meta property=article:modified_time content=2026-02-03T04:05:06Z>
<script type=application/ld+json>{json.dumps(GRAPH)}</script>
<script type=application/ld+json>{{not json</script>
<h1>Tides<br>and <i>moon</i><a href=#top>¶</a></h1><h3 id=why>Why</h3><h2></h2>"""


def stated(html, **headers):
    declared = {name.replace("_", "-"): lines for name, lines in headers.items()}
    return Metadata(PageTree(html), "http://site.test/a/", declared)


def test_a_crawl_and_a_later_export_give_the_same_columns(serve, either):
    site = {
        "/": page("home", "/post", "/hidden"),
        "/post": Reply(POST, headers={"Link": '</fr>; rel="alternate"; hreflang="fr"'}),
        "/hidden": Reply(page("hidden"), headers={"X-Robots-Tag": "noindex, nofollow"}),
    }
    server = serve(site)
    either.run(server.url, "--fields", "all", "-O", "pages.xml")
    rows = {row["title"]: row for row in either.feed()}
    assert list(rows["Post"]) == [*FIELDS, *METADATA]
    assert {name: rows["Post"][name] for name in METADATA} == {
        "h1": "Tides and moon",
        "headings": [
            {"level": 1, "text": "Tides and moon", "anchor": ""},
            {"level": 3, "text": "Why", "anchor": "why"},
        ],
        "robots": "index, max-image-preview:none",
        "indexable": True,
        "hreflang": {"de": server.url + "/de", "fr": server.url + "/fr"},
        "og": {"title": "=Tides", "image:width": "5"},
        "jsonld": [GRAPH],
        "author": "Ann, Bo",
        "published": "2026-01-02",
        "modified": "2026-02-03T04:05:06Z",
    }
    assert (rows["hidden"]["robots"], rows["hidden"]["indexable"]) == ("noindex, nofollow", False)
    in_xml = etree.parse(either.folder / "pages.xml").xpath("//jsonld/value/text()")
    assert list(map(json.loads, in_xml)) == [GRAPH]

    either.name += "-plain"
    either.run(server.url)
    later = either.table("pages", "--fields", "indexable,h1", "--fields", "hreflang")
    names = ["h1", "indexable", "hreflang"]
    assert len(later) == 3 and all(list(row) == [*FIELDS, *names] for row in later)
    assert all(row[name] == rows[row["title"]][name] for row in later for name in names)


@pytest.mark.parametrize(
    ("html", "lines", "robots", "indexable"),
    [
        ("", [], "", True),
        ("<meta name=robots content=NONE>", [], "none", False),
        ("<meta name=robots content=all>", ["noindex"], "all, noindex", False),
        ("<meta name=robots content='noindex follow'>", [], "noindex follow", False),
        ("<meta name=googlebot content=noindex>", [], "googlebot: noindex", False),
        ("<meta name=description content=noindex>", ["noimageindex"], "noimageindex", True),
        ("", ["otherbot: nofollow, noindex"], "", True),
        ("", ["otherbot: nofollow", "noindex"], "noindex", False),
        ("", ["max-snippet: 20, noindex"], "max-snippet: 20, noindex", False),
        ("", ["googlebot: max-image-preview: none"], "googlebot: max-image-preview: none", True),
    ],
)
def test_robots(html, lines, robots, indexable):
    found = stated(html, X_Robots_Tag=lines)
    assert (found.robots, found.indexable) == (robots, indexable)


@pytest.mark.parametrize(
    ("html", "author", "published"),
    [
        ("<meta name=author content=Ann><meta name=DC.date content=2020>", "Ann", "2020"),
        (
            "<a rel=author href=/ann>Ann</a><time class=published datetime=2020>x</time>",
            "Ann",
            "2020",
        ),
        ("<meta property=article:author content=https://social.test/ann>", "", ""),
        ("<a rel=author href=/a>Ann</a><a rel=author href=/b>Bo</a>", "", ""),
        ("<i itemprop=author>Ann</i><div id=comments><i itemprop=author>Bo</i></div>", "Ann", ""),
    ],
)
def test_author_and_date_are_the_pages_own(html, author, published):
    assert (stated(html).author, stated(html).published) == (author, published)


def test_any_json_ld_gives_columns_that_a_feed_can_write():
    rng = random.Random(1)
    leaves = ["NaN", "1e999", '"\\ud800"', "null", '"Ann"', "[" * 3000, "9" * 5000, "[]"]
    keys = ["author", "name", "@id", "@graph", "@type", "datePublished", "mainEntity"]

    def value(depth):
        if not depth or rng.random() < 0.3:
            return rng.choice(leaves)
        pairs = (f'"{key}": {value(depth - 1)}' for key in rng.sample(keys, 2))
        return rng.choice(["{%s}", "[{%s}]"]) % ",".join(pairs)

    read = 0
    for _ in range(300):
        found = stated(f"<script type=application/ld+json>{value(3)}</script>")
        row = {name: getattr(found, name) for name in METADATA}
        json.dumps(row, allow_nan=False, ensure_ascii=False).encode()
        assert isinstance(row["author"], str) and isinstance(row["published"], str)
        read += bool(row["jsonld"])
    assert read > 30


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--fields", "h1,hreflangs"], "Did you mean hreflang?"),
        (["--fields", "author", "--css-author", "b"], "would replace the column author"),
    ],
)
def test_mistakes_are_refused(tmp_path, words, message):
    assert message in checked(Process(["http://127.0.0.1:9", *words], tmp_path).result(), 2).log
