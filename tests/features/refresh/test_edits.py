"""A refresh calls no edit unchanged, and asks the site what changes by itself."""

import itertools
import json
import random
import re
import secrets
from collections import Counter
from html import escape

import pytest
from selectolax.lexbor import LexborHTMLParser

from fixtures.editable import Shop
from fixtures.pages import page, prose
from fixtures.server import Reply
from fixtures.services import DOCUMENTATION, MissingPartError

STATEMENTS = [
    ("The plan includes {} queries.", "1000", "100"),
    ("Built in {}", "1962", "1926"),
    ("We promise {}% uptime.", "99.9", "95"),
    ("Breakfast is served at {}", "7:00", "8:30"),
]


def changed_in(crawl):
    return {path for path, row in crawl.rows.items() if row["change"] != "unchanged"}


def stating(texts, foot=str):
    """A page for each text, which has no validators. `foot` makes what ends each page."""

    def site(hit):
        if hit.path == "/":
            return page("Home", *texts) + foot()
        return page(hit.path, body=texts[hit.path]) + foot() if hit.path in texts else None

    return site


def test_edits_that_read_like_noise_are_changes_next_to_real_noise(serve, either_nights):
    texts = {f"/{n}": f"<p>{STATEMENTS[n % 4][0].format(STATEMENTS[n % 4][1])}" for n in range(40)}
    night = ["Monday"]

    def foot():
        return f"<footer><p>Request {secrets.token_hex(8)}</p>Made on {night[0]}</footer>"

    server, options = serve(stating(texts, foot)), {"content": "text", "markdown_dir": "out"}
    either_nights.crawl(server.url, **options)
    night[0] = "Tuesday"
    texts |= {f"/{n}": f"<p>{each[0].format(each[2])}" for n, each in enumerate(STATEMENTS)}
    server.hits.clear()
    new = either_nights.refresh(server.url, **options)
    assert changed_in(new) == {"/0", "/1", "/2", "/3"}
    assert "37 unchanged but for text that changed on most pages at once" in new.log
    assert "such as 'Made on Tuesday'" in new.log
    assert "served at 8:30" in (either_nights.folder / "out/3.md").read_text()
    assert len(server.paths) <= 41 + 32  # the sample, a few to learn from, and those edited
    assert either_nights.diff()["/1"]["after"] == "Built in 1926"
    # Two crawls that know nothing of each other give the same.
    either_nights.crawl(server.url, content="text")
    assert either_nights.changes(0, 2) == dict.fromkeys(changed_in(new), "changed")


def test_noise_on_one_page_of_a_tiny_site_is_found_by_asking_again(serve, nights):
    turns, fee = itertools.count(), [5]

    def site(hit):
        own = f"<p>Fee: {fee[0]}. Besucher: {next(turns)}</p>"
        return {"/": page("Home", "/a"), "/a": page("A", body=own)}.get(hit.path)

    server = serve(site)
    nights.crawl(server.url)
    assert changed_in(new := nights.refresh(server.url)) == set()
    assert "fetched once more" in new.command("explain", "/a").out
    fee[0] = 6
    assert changed_in(nights.refresh(server.url)) == {"/a"}


def test_the_old_page_from_a_stale_mirror_does_not_make_an_edit_noise(serve, nights):
    fees = []

    def site(hit):
        return (
            page("Home", body=f"<p>Fee: {fees.pop() if fees else 5}") if hit.path == "/" else None
        )

    server = serve(site)
    nights.crawl(server.url)
    fees.append(6)
    server.hits.clear()
    assert changed_in(nights.refresh(server.url)) == {"/"} and server.paths == ["/", "/"]


def test_an_edit_of_most_pages_at_once_leaves_no_stale_row(serve, nights):
    texts = {f"/{n}": "<p class=d>Delivery takes 3 days.</p>" for n in range(8)}
    server = serve(stating(texts))
    for options in ({"content": "markdown"}, {"css_delivery": "p.d::text"}):
        nights.crawl(server.url, **options)
        texts |= {path: text.replace("takes ", "takes 1") for path, text in texts.items()}
        assert changed_in(nights.refresh(server.url, **options)) == set(texts)


def test_a_site_that_is_all_rewritten_is_not_fetched_twice_over(serve, nights):
    texts = {f"/{n}": f"<p>Part {n} costs ${n}.</p>" for n in range(100)}
    server = serve(stating(texts))
    nights.crawl(server.url)
    texts |= {path: text.replace("$", "$1") for path, text in texts.items()}
    server.hits.clear()
    assert changed_in(nights.refresh(server.url)) == set(texts)
    assert len(server.paths) < 165


def test_pages_that_are_kept_out_are_not_asked_for_as_a_sample(serve, nights):
    texts, menu = {f"/{name}/{n}": "" for name in "ab" for n in range(6)}, ["<nav>Tea</nav>"]
    server = serve(stating(texts, lambda: menu[0]))
    nights.crawl(server.url)
    menu[0] = "<nav>Tea and cakes</nav>"
    server.hits.clear()
    assert changed_in(nights.refresh(server.url, exclude="/b/")) == set()
    assert not [path for path in server.paths if "/b/" in path]


def test_a_page_is_changed_when_only_a_column_is(serve, either_nights):
    heads = {
        "/noindex": "<meta name=robots content={}index>",
        "/selected": "<meta name=sku content=A{}>",
        "/canonical": "<link rel=canonical href=/canonical?{}>",
        "/unread": "<meta name=generator content=B{}>",
    }
    pages = {path: page(path, head=head.format("")) for path, head in heads.items()}
    server = serve(pages | {"/": page("Home", *heads)})
    options = {"fields": "indexable", "css_sku": "meta[name=sku]::attr(content)"}
    either_nights.crawl(server.url, **options)
    server.site |= {path: page(path, head=head.format("no")) for path, head in heads.items()}
    new = either_nights.refresh(server.url, **options)
    assert changed_in(new) == {"/noindex", "/selected", "/canonical"}
    rows = either_nights.diff()
    assert [rows["/selected"][name] for name in ("what", "before", "after")] == [
        ["sku"],
        "A",
        "Ano",
    ]
    either_nights.crawl(server.url, **options)
    assert either_nights.diff(0, 2) == rows


def test_a_header_that_comes_or_goes_with_a_304_changes_the_row(serve, nights):
    tag = {}

    def site(hit):
        headers = {"ETag": '"1"', **(tag if hit.path == "/a" else {})}
        if "If-None-Match" in hit.headers:
            return Reply(status=304, headers=headers)
        body = {"/": page("Home", "/a"), "/a": page("A")}.get(hit.path)
        return body and Reply(body, headers=headers)

    server = serve(site)
    nights.crawl(server.url, fields="indexable")
    for tag in ({"X-Robots-Tag": "noindex"}, {}):
        new = nights.refresh(server.url, fields="indexable")
        assert changed_in(new) == {"/a"} and new.rows["/a"]["indexable"] == (not tag)


def test_a_subclasses_items_are_compared(serve, nights):
    stock = {"/a": [1], "/b": [1], "/c": [1]}

    def site(hit):
        if hit.path in stock:
            return page(hit.path, body=f"<script>{json.dumps(stock[hit.path])}</script>")
        return page("Home", *stock) if hit.path == "/" else None

    server, since = serve(site), {}
    for edits in ({}, {"/a": [2], "/b": [1, 3]}):
        stock |= edits
        crawl = nights.next()
        crawl.use_spider("""
            import json, time

            class Mine(SiteSpider):
                async def parse(self, response):
                    row = await super().parse(response)
                    for count in json.loads(response.css("script::text").get("[]")):
                        yield {**row, "stock": count, "seen": time.time()}
        """)
        crawl.run(server.url, **since)
        since = {"since": crawl.name}
    found = Counter((row["url"][-2:], row["change"]) for row in crawl.feed())
    assert found == {("/a", "changed"): 1, ("/b", "changed"): 2, ("/c", "unchanged"): 1}


def test_a_notice_is_not_believed_on_its_second_night_or_behind_a_redirect(serve, nights):
    shop = Shop(5)
    server = serve(shop)
    nights.crawl(server.url)
    shop.pages["/item/0"] = Reply("<title>Just a moment...</title>Checking your browser")
    shop.pages["/item/1"] = Reply(status=302, headers={"Location": "/wait"})
    shop.pages["/wait"] = Reply("<title>Down for maintenance</title>Back soon")
    for _ in range(2):
        assert changed_in(nights.refresh(server.url, code=5)) == set()
        assert nights.changes() == dict.fromkeys(["/item/0", "/item/1"], "unchecked")
    shop.pages |= {f"/item/{n}": shop.item(n) for n in range(2)}
    nights.refresh(server.url)
    assert nights.changes() == dict.fromkeys(["/item/0", "/item/1"], "changed")


FIGURES = [
    *("Generated at {}:15:07", "Last updated on {} May 2021", "{} views", "Posted {} minutes ago"),
    *("Session id 9b1deb4d3b7d4b{}", "Rendered in 0.{} seconds"),
]


def with_an_edit(html, rng):
    """A page before and after a change to one word or number of its main part."""
    tree = LexborHTMLParser(html)
    nodes = tree.css_first("[role=main]").traverse(include_text=True)
    wanted = rng.choice([r"[A-Za-z]{2,}", r"\d+", None])
    texts = [each for each in nodes if each.is_text_node and each.parent.tag != "script"]
    fitting = [each for each in texts if re.search(wanted or r"\w", each.text_content)]
    if not fitting:
        return with_an_edit(html, rng)
    node = rng.choice(fitting)
    text = node.text_content
    if wanted:
        found = rng.choice(list(re.finditer(wanted, text)))
        other = str(int(found[0]) + rng.randint(1, 9)) if found[0].isdigit() else found[0] + "s"
        versions = text, text[: found.start()] + other + text[found.end() :]
    else:  # the manual states few times, counts and ids, so one is put in first
        figure = rng.choice(FIGURES)
        versions = [f"{text} {figure.format(n)}" for n in rng.sample(range(10, 24), 2)]
    node.replace_with(mark := "\ue000")
    return [tree.html.replace(mark, escape(each)) for each in versions]


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(1, 6))]
)
def test_random_edits_to_real_pages_are_all_found(serve, nights, seed):
    rng, folder = random.Random(seed), DOCUMENTATION["python3.11-doc"] / "library"
    if not folder.is_dir():
        raise MissingPartError("python3.11-doc is not installed")
    files = [each for each in sorted(folder.glob("*.html")) if each.stat().st_size < 40_000]
    pairs = {f"/{each.name}": with_an_edit(each.read_text(), rng) for each in rng.sample(files, 60)}
    edited, night = set(rng.sample(sorted(pairs), 45)), [0]

    def site(hit):
        if hit.path not in pairs:
            return page("Home", *pairs) if hit.path == "/" else None
        noise = f"<p>Built on day {night[0]}</p><p>{prose(secrets.token_hex(), 6)}</p>"
        html = pairs[hit.path][night[0] and hit.path in edited]
        return html.replace("</body>", f"<div>{noise}</div></body>")

    server = serve(site)
    nights.crawl(server.url, max_depth=1)
    night[0] = 1
    assert changed_in(nights.refresh(server.url, max_depth=1)) == edited
    nights.crawl(server.url, max_depth=1)
    assert nights.changes(0, 2) == dict.fromkeys(edited, "changed")
