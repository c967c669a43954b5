"""After any corrections, a crawl has the rows of a new crawl with its last arguments."""

import random
import re
from collections import Counter

import pytest

from fixtures.pages import page, urlset
from fixtures.server import Reply, redirect

SECTIONS = "abcd"
PATHS = [f"/{section}/{number}" for section in SECTIONS for number in range(6)]
PATTERNS = ["/a/", "/b/", "/c/", "/d/", "/[ab]/", "[12]$", "[05]$", "/[acd]/"]


def random_site(rng, name, own, other):
    """Return pages, copies, redirects, errors and orphans that link at random, also elsewhere."""

    def links(count):
        return [rng.choice(["", "", "", other]) + path for path in rng.sample(PATHS, count)]

    site = {"/": page(name, *links(8))}
    for path in PATHS:
        kind = rng.choices(["page", "copy", "redirect", "gone"], [10, 3, 3, 1])[0]
        if kind == "redirect":
            site[path] = redirect(links(1)[0], 301)
        elif kind != "gone":
            earlier = [each for each in site.values() if isinstance(each, str)]
            site[path] = rng.choice(earlier) if kind == "copy" else page(name + path, *links(3))
    listed = urlset(own + path for path in rng.sample(PATHS, 4))
    return site | {"/sitemap.xml": Reply(listed, headers={"Content-Type": "application/xml"})}


def is_wanted(url, include, exclude):
    is_included = not include or any(re.search(each, url) for each in include)
    return is_included and not any(re.search(each, url) for each in exclude)


def words_for(starts, include, exclude):
    patterns = [f"--include={each}" for each in include] + [f"--exclude={each}" for each in exclude]
    return [*starts, *patterns]


def seeds(usual, most):
    return [
        *range(usual),
        *(pytest.param(n, marks=pytest.mark.exhaustive) for n in range(usual, most)),
    ]


def check(serve, crawl, seed):
    rng, servers = random.Random(seed), [serve({}), serve({})]
    for server, other, name in zip(servers, servers[::-1], ["One", "Two"], strict=True):
        server.site = random_site(rng, name, server.url, other.url)
    depth = {"max_depth": rng.randint(1, 3)} if rng.random() < 0.3 else {}
    starts = [servers[0].url + "/"]
    for is_last in (False, *[False] * rng.randint(0, 2), True):
        include = rng.sample(PATTERNS, rng.choice([0, 0, 0, 1, 2]))
        exclude = rng.sample(PATTERNS, rng.choice([0, 1, 1, 2]))
        cap = 0 if is_last else rng.choice([0, 0, 6, 15])
        asked = [len(server.page_hits) for server in servers]
        crawl.run(None, *words_for(starts, include, exclude), max_pages=cap, **depth)
        if not is_last and rng.random() < 0.5:
            starts.append(rng.choice(servers).url + rng.choice(["/", rng.choice(PATHS)]))
            rng.shuffle(starts)
    last = {
        server.url + hit.path
        for server, before in zip(servers, asked, strict=True)
        for hit in server.page_hits[before:]
    }
    assert sorted(row["url"] for row in crawl.table("pages")) == sorted(
        row["url"] for row in crawl.feed()
    )

    new = crawl.another()
    new.run(None, *words_for(starts, include, exclude), feed="new.jsonl", **depth)
    rows, wanted = crawl.feed(), new.feed("new.jsonl")
    # A start URL is fetched whatever the patterns say, and so is all that it redirects to.
    fetched_anew = {row["url"] for row in new.table("urls") if row["status"]}
    for url in last | {row["url"] for row in rows}:
        assert is_wanted(url, include, exclude) or url in fetched_anew
    titles = Counter(row["title"] for row in rows)
    assert titles.keys() >= {row["title"] for row in wanted} and max(titles.values()) == 1


@pytest.mark.parametrize("seed", seeds(3, 200))
def test_in_a_folder(serve, crawl, seed):
    check(serve, crawl, seed)


@pytest.mark.parametrize("seed", seeds(0, 20))
def test_in_redis(serve, shared, seed):
    check(serve, shared, seed + 1000)
