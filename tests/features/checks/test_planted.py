"""A site with every kind of fault, and as many sound look-alikes, gives just the planted ones."""

from collections import Counter

import pytest

from fixtures.audit import BROKEN, UNVERIFIED
from fixtures.pages import anchors, page

pytestmark = pytest.mark.process

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01, "SITECRAWLER_BREAKER_COOLDOWN": 0.02, "RETRY_TIMES": 2}


def broken(crawl, planted):
    rows = [
        (planted.short(row["url"]), row["kind"], row["reason"], planted.short(row["source"]))
        for row in crawl.table("broken")
    ]
    assert len(rows) == len(set(rows))
    return set(rows)


def planted_for(*checks):
    return set().union(*(BROKEN[name] for name in ("", *checks)))


def linked_paths(server):
    """Return the paths asked for, without the outage probes that a run of 404s may prompt.

    A probe asks for any good page and names no referrer.
    """
    return [hit.path for hit in server.hits if "Referer" in hit.headers]


def test_all_checks(planted, either):
    own, other, short = planted.own, planted.other, planted.short
    log = either.run(own.url, code=4, check="all", fail_on="broken", **QUICK).log
    assert broken(either, planted) == planted_for(*BROKEN)
    assert {(short(row["url"]), row["reason"]) for row in either.table("unverified")} == UNVERIFIED
    for row in either.table("broken"):
        assert row["external"] == short(row["url"]).startswith(("other", "closed"))
        assert row["url"].partition("#")[0] in log and f"in {row['source']}" in log
    links = len(planted_for(*BROKEN))
    assert f"Broken:   {links} links to {links - 2} URLs" in log

    asked = Counter((hit.method, hit.path) for hit in own.hits + other.hits)
    assert not [path for _, path in asked if "/no/" in path or "%7B" in path]
    assert {"/never", "/beacon", "/not-for-robots", "/unsubscribe?id=7"}.isdisjoint(other.counts)
    assert "/private/a.png" not in own.counts
    for path in ("/film.mp4", "/app.js", "/icon.png", "/css/in%20css.png", "/cdn.js", "/fine"):
        assert (asked["HEAD", path], asked["GET", path]) == (1, 0), path
    for path in ("/guide", "/logo.png"):
        asked["GET", path] = linked_paths(own).count(path)
    for path in ("/guide", "/logo.png", "/css/site.css", "/css/more.css", "/anchors"):
        assert (asked["HEAD", path], asked["GET", path]) == (0, 1), path
    assert max(hit.open_requests for hit in other.hits) <= 2
    assert not [hit for hit in other.hits if "Cookie" in hit.headers]

    for url, parts in {
        "/gone/deep.png": ["as a check", "broken (http_error)", "/css/more.css", "/media"],
        "/moved-to-nothing.png": ["301", "/gone/photo.png", "HTTP 404"],
        "/soft.png": ["wrong_type"],
        "/guide#Install": ["in the feed", "missing_anchor"],
        "/old-guide#install": ["#install is not broken"],
        other.url + "/999": ["unverified (blocked)", "/elsewhere"],
    }.items():
        said = either.command("explain", url).out
        assert [part for part in parts if part not in said] == [], said


def test_checks_are_added_one_by_one_to_a_finished_crawl(planted, either):
    own, other = planted.own, planted.other
    # A resume tries a challenge again, and other failures too if they are many.
    more = {f"/more/{n}": page(f"More {n}") for n in range(20)}
    own.site |= more | {"/fr": own.site["/fr"] + anchors(more), "/shield": own.site["/busy"]}
    either.run(own.url, **QUICK)
    assert broken(either, planted) == planted_for()
    assert not [hit for hit in own.hits if hit.method == "HEAD"]
    rows, fetched = either.table("pages"), set(own.paths)
    assert fetched - set(linked_paths(own)) == {"/"}
    own.hits.clear()

    either.run(own.url, check="fragments", **QUICK)
    assert broken(either, planted) == planted_for("fragments") and not own.hits
    either.run(own.url, check="assets", **QUICK)
    assert broken(either, planted) == planted_for("fragments", "assets") and not other.hits
    assert "/gone/style.css" in linked_paths(own) and fetched.isdisjoint(linked_paths(own))
    own.hits.clear()
    either.run(own.url, check="external", **QUICK)
    assert broken(either, planted) == planted_for(*BROKEN) and not own.hits
    assert either.table("pages") == rows

    other.hits.clear()
    assert "nothing was fetched" in either.run(own.url, fail_on="broken", code=4).log
    assert not own.hits and not other.hits
