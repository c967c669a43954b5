"""The four guarantees of the manual, on seeded sites and in several orders of responses."""

import random
import time
from itertools import count, product

import pytest

from fixtures.marks import exhaustive
from fixtures.pages import anchors, page, prose, urlset
from fixtures.server import Reply
from fixtures.simulation import Simulation
from fixtures.traps import TRAPS, generate, listed
from fixtures.traps.model import Site
from fixtures.traps.static import static_site
from sitecrawler import open_crawl

XML = {"Content-Type": "text/xml"}


def paths_of(rows):
    return sorted("/" + row["url"].split("/", 3)[3] for row in rows)


def tables_of(site, folder, order=0):
    server = Simulation(site, order)
    server.folder = folder
    server.crawl()
    crawl = open_crawl(folder)
    return server, {name: list(crawl.table(name)) for name in ("pages", "variants", "traps")}


NAMES = ("Anchor", "Buffer", "Cursor", "Dialog", "Engine", "Filter", "Gauge", "Handle")


@pytest.mark.parametrize(
    ("name", "seed"),
    [*product(listed.KINDS, [1, 2]), *exhaustive(product(listed.KINDS, range(3, 12)))],
)
def test_what_the_site_lists_is_a_row(name, seed):
    site = generate(name, seed)
    server = Simulation(site, seed)
    assert not site.not_once_in(server.crawl(max_pages=5000))
    assert server.stats["finish_reason"] == "finished" and site.requests <= site.budget


def test_pages_differ_if_only_their_later_links_to_one_url_do():
    """Each list of members links one page many times, and a clock makes no two exact copies."""

    def site(hit):
        if hit.path == "/":
            return page("Classes", *(f"/class/{name}" for name in NAMES))
        name, is_list, _ = hit.path.removeprefix("/class/").partition("-members")
        if name not in NAMES:
            return None
        if not is_list:
            return page(name, body=anchors([(f"/class/{name}-members", "All members")]))
        members = anchors((f"/class/{name}#{each}", each) for each in ("init", f"get_{name[::-1]}"))
        clock = time.strftime(f"%H:%M:{NAMES.index(name):02}", time.gmtime(time.time()))
        return f"<title>Members</title><h1>Members</h1>{members}<footer>Served at {clock}</footer>"

    rows = Simulation(site).crawl()
    assert sum(row["title"] == "Members" for row in rows) == len(NAMES)


@pytest.mark.parametrize("seed", [1, *exhaustive(range(2, 12))])
def test_it_is_so_beside_traps_that_spend_the_shared_budgets(seed):
    rng = random.Random(seed)
    traps = [TRAPS[name] for name in ("filters", "soft_not_found", "sign_in", "revisions")]
    site = Site([*rng.sample(traps, 2), *rng.sample(list(listed.KINDS.values()), 2)], seed)
    assert not site.not_once_in(Simulation(site, seed).crawl(max_pages=5000))


def notes(way):
    """Return 60 pages, each with a tab that only repeats it. `way` lists some of the tabs."""
    tabs = [f"/doc/{number}?tab=notes" for number in range(0, 60, 2)]

    def site(hit):
        path, _, query = hit.path.partition("?")
        if path == "/":
            return page("Home", *((f"/doc/{n}", prose(n, 3)) for n in range(60)), ("/d/0", "On"))
        if path == "/sitemap.xml" and way == "sitemap":
            return Reply(urlset(tabs), headers=XML)
        if path.startswith("/d/"):  # a long way, so that the tabs have been tried or held by then
            if (step := int(path[3:])) < 300:
                return page(path, (f"/d/{step + 1}", "On"))
            translations = "".join(f"<link rel=alternate hreflang=x href={tab}>" for tab in tabs)
            links = [(tab, prose(tab, 3)) for tab in tabs] * (way == "index")
            return page("The end", *links, head=translations * (way == "hreflang"))
        if path.startswith("/doc/"):
            head = "<meta name=robots content=noindex>" * bool(query)
            return page(path, (f"{path}?tab=notes", "Notes"), head=head, body=query)
        return None

    return site, tabs


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("way", ["sitemap", "hreflang", "index", "nothing"])
def test_a_listing_overrules_what_was_learned_before_it(way, order):
    site, tabs = notes(way)
    rows = paths_of(Simulation(site, order).crawl())
    if way == "nothing":
        assert sum("tab=" in row for row in rows) < 5
    else:
        assert set(tabs) <= set(rows)


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        *product(["filters", "revisions", "sign_in", "repository"], [1]),
        *exhaustive(product(["calendar", "soft_not_found", "wiki", "pagination_wraps"], [1, 2])),
    ],
)
def test_each_variant_has_its_proof(tmp_path, name, seed):
    _, tables = tables_of(generate(name, seed), tmp_path, seed)
    rows, crawl = {row["url"] for row in tables["pages"]}, open_crawl(tmp_path)
    assert tables["variants"] or name in ("repository", "wiki")
    for variant in tables["variants"]:
        rule = crawl.explain(variant["url"]).partition("Rule:")[2].partition("\n")[0]
        assert variant["original"] in rows or not variant["original"]
        assert variant["original"] or "sample of" in rule or variant["reason"] == "tool_page"


@pytest.mark.parametrize(
    "own",
    [
        "<title>Item {n}</title>",
        "<title>Item</title><p>Length: {n} mm</p>",
        "<title>Item</title><a href=/>Made by {word}</a>",
        "<title>Item</title><img src=/{word}.jpg>",
        "<title>Item</title><div data-video-id={word}></div>",
    ],
)
def test_a_title_a_number_a_label_and_an_embed_are_content(own):
    """Each page of a manual has the same tab, which nothing lists."""

    def site(hit):
        path, _, query = hit.path.partition("?")
        if path == "/":
            return page("Home", *((f"/doc/{n}", prose(n, 3)) for n in range(50)))
        if query:
            shown = own.format(
                n=int(path[5:]) % 50 * 7 + 100, word="".join(prose(path, 3)[:-1].split())
            )
            return f"{shown}<p>{prose('shared')}</p>"
        return page(path, (f"{path}?tab=item", "Item")) if path.startswith("/doc/") else None

    assert len(Simulation(site, 0).crawl()) == 101


@pytest.mark.parametrize("seed", [1, 2, *exhaustive(range(3, 20))])
def test_a_static_site_is_whole_and_the_same_in_any_order(seed):
    site, pages = static_site(seed)
    first, *others = (paths_of(Simulation(site, order).crawl()) for order in (None, 2, 4, 6))
    assert [len(set(first) & paths) for paths in pages] == [1] * len(pages)
    assert all(rows == first for rows in others)


def copies(case):
    """The site, where the first link leads to the wrong copy, and the right one."""
    text = f"<title>Growing figs | Farm</title><p>{prose('figs')}</p>"
    wrong, right = "/a", "/guides/fruit/b"
    links, head, site = [(wrong, "new"), (right, "also")], "", {}
    if case == "sitemap":
        site["/sitemap.xml"] = Reply(urlset(["/", right]), headers=XML)
    elif case == "canonical":
        head = f"<link rel=canonical href={right}>"
    elif case == "x-default":
        head = f"<link rel=alternate hreflang=x-default href={right}>"
    elif case == "title":
        links[1] = right, "Growing figs"
    elif case == "hash":
        wrong = "/9f3ac2e1d4"
        links[0] = wrong, "new"
    elif case == "language":
        wrong, right, head = "/da/figs.html", "/en/figs.html", "<html lang=en>"
        links = [(wrong, "da"), (right, "en")]
    elif case == "suffix":
        wrong, right = "/growing-figs/amp", "/growing-figs"
        links = [(wrong, "new"), ("/list", "list")]
        site["/list"] = page("List", (right, "Growing figs"))
    elif case == "nearer":
        wrong, right = "/a/figs", "/guides/fruit/figs"
        links, site["/list"] = [("/list", "list"), (right, "also")], page("List", wrong)
    return site | {"/": page("Farm", *links), wrong: head + text, right: head + text}, wrong, right


@pytest.mark.parametrize("is_slow", [False, True])
@pytest.mark.parametrize(
    "case", ["sitemap", "canonical", "x-default", "title", "hash", "language", "suffix", "nearer"]
)
def test_of_copies_the_row_is_the_one_that_a_person_would_name(case, is_slow):
    site, wrong, right = copies(case)
    site[right] = Reply(site[right], delay=5 * is_slow)
    rows = paths_of(Simulation(site).crawl())
    assert right in rows and wrong not in rows


@pytest.mark.parametrize("slow", ["/a", "/b"])
def test_of_copies_that_nothing_tells_apart_the_row_is_the_first_that_was_linked(slow):
    site = {path: Reply(page("Same"), delay=1.0 * (path == slow)) for path in ("/a", "/b")}
    assert paths_of(Simulation(site | {"/": page("Home", "/b", "/a")}).crawl()) == ["/", "/b"]


def test_an_age_makes_no_second_page():
    minutes = count(5)

    def site(hit):
        if hit.path == "/":
            return page("Home", "/post/figs", "/node/7")
        is_post = hit.path in ("/post/figs", "/node/7")
        return page("Figs", body=f"<p>{next(minutes)} minutes ago</p>") if is_post else None

    assert paths_of(Simulation(site).crawl()) == ["/", "/post/figs"]


def test_pages_whose_links_differ_only_in_number_are_two():
    site = {"/": page("Home", "/a", "/b")}
    site |= {
        "/" + name: page("Same", body=anchors([("/", "up")] * n))
        for n, name in [(1, "a"), (2, "b")]
    }
    assert len(Simulation(site).crawl()) == 3


@pytest.mark.parametrize("order", range(3))
def test_a_listed_permalink_is_a_row_beside_its_moving_alias(order):
    minutes, permalink = count(5), "/commit/ed3a9cc092eede53"

    def site(hit):
        if hit.path == "/":
            return page("Home", permalink, "/commit/latest")
        age = f"<p>{next(minutes)} minutes ago</p>"
        return page("Commit ed3a9cc092", body=age) if hit.path.startswith("/commit/") else None

    assert permalink in paths_of(Simulation(site, order).crawl())
