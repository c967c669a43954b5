"""Each way in which real software looks endless, or an honest site looks like a trap."""

import random
import time
from collections import Counter
from itertools import count

import pytest

from fixtures.pages import anchors, page, prose, word
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation
from fixtures.traps.small import NOINDEX, blog, parts, wiki


def crawl(site, **options):
    """The paths that were asked for, and those of the feed."""
    server = Simulation(site, order=0)
    rows = server.crawl(max_pages=1500, **options)
    assert server.stats["finish_reason"] == "finished"
    return server.paths, [row["url"].removeprefix(server.url) for row in rows]


def test_the_links_that_every_article_has_are_not_followed_from_each():
    site = wiki(200)
    asked, rows = crawl(site)
    assert set(rows) >= site.articles and len(rows) <= 200 + 5
    assert len(asked) < 200 + 100


def test_new_sets_of_parameters_share_their_budgets():
    names = ["sort", "facet", "size", "column", "hide", "where", "order", "trace"]

    def table(hit):
        path, query = parts(hit)
        if path.startswith("/row/"):
            return page(path)
        more = [f"{hit.path}{'&' if query else '?'}{name}=x" for name in names if name not in query]
        rows = [f"/row/{number}" for number in range(20)]
        return page("Table", *rows, *more, body=f"<p>{len(query)} options") if path == "/" else None

    asked, rows = crawl(table)
    assert len(asked) < 150 and len(rows) <= 21 + 3
    assert sum(row.startswith("/row/") for row in rows) == 20


def test_one_value_of_a_parameter_does_not_spend_anothers_budget():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            edit = ((f"/i?action=edit&id={n}", "Edit") for n in range(1000, 1080))
            view = ((f"/i?action=view&id={n}", prose(n, 3)) for n in range(1000, 1080))
            return page("Home", *edit, *view)
        if query.get("action") == "view":
            return page(f"Ticket {query['id']}")
        return "<title>Sign in</title><form><input type=password></form>" if query else None

    asked, rows = crawl(site)
    assert sum("view" in row for row in rows) == 80 and sum("edit" in path for path in asked) < 40


def test_answers_that_are_no_pages_are_charged_too():
    def site(hit):
        path, query = parts(hit)
        if query:
            return Reply("{}", headers={"Content-Type": "application/json"})
        if path == "/":
            return page("Home", *(f"/doc/{number}" for number in range(150)))
        return page(path, (f"{path}?format=json", "JSON")) if path.startswith("/doc/") else None

    asked, rows = crawl(site)
    assert len(rows) == 151 and len(asked) < 151 + 40


@pytest.mark.parametrize("note", ["", "<p>Welcome</p>"])
def test_the_plainest_url_is_the_original_whichever_came_first(note):
    def site(hit):
        path, query = parts(hit)
        links = {"/": ["/a?ref=top&from=menu", "/b"], "/b": ["/c"], "/c": ["/a"], "/a": []}
        return page(path, *links[path], body=note * bool(query)) if path in links else None

    asked, rows = crawl(site, max_depth=5)  # which keeps the levels in order
    assert asked.index("/a?ref=top&from=menu") < asked.index("/a")
    assert sorted(rows) == ["/", "/a", *["/a?ref=top&from=menu"] * bool(note), "/b", "/c"]


def test_copies_for_replying_and_products_under_several_paths_are_one_row_each():
    _, rows = crawl(blog)
    posts, products = (f"/post/{n}" for n in range(20)), (f"/all/item{n}" for n in range(10))
    assert sorted(rows) == sorted(["/", *posts, *products])


def test_a_page_with_its_own_text_stays_although_it_is_noindex():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            return page("Home", *(f"/doc/{number}" for number in range(30)))
        if query:
            return page(f"Notes on {path}", head=NOINDEX, body=f"<p>{prose(hit.path)}</p>")
        return page(path, (f"{path}?tab=notes", "Notes")) if path.startswith("/doc/") else None

    assert len(crawl(site)[1]) == 61


def trending(hit, rng):
    return "Trending: " + " ".join(rng.sample(prose("pool", 12)[:-1].split(), 4))


def pixel(hit, rng):
    return f'<img width=2 height=1 src="/seen?id={hit.path[6:]}&amp;at={time.time()}">'


@pytest.mark.parametrize("widget", [trending, pixel])
def test_a_widget_does_not_keep_an_empty_list_going(widget):
    rng = random.Random(1)

    def site(hit):
        if hit.path == "/":
            return page("Home", "/list/1")
        if not hit.path.startswith("/list/"):
            return None
        onward = f"<a href={int(hit.path[6:]) + 1}>next</a>"
        return f"<title>List</title><p>Nothing here</p><aside>{widget(hit, rng)}</aside>{onward}"

    asked, rows = crawl(site)
    assert len(asked) < 100 and len(rows) < 5


def test_a_page_with_a_counter_is_one_row_under_any_number_of_urls():
    visitors = count(10_000)

    def site(hit):
        counter = f"<p>Visitor no. {next(visitors)}</p>"
        if hit.path == "/":
            return page("Home", *(f"/about?from={n}" for n in range(10)), "/about", body=counter)
        return page("About", body=counter) if hit.path.startswith("/about") else None

    assert sorted(crawl(site)[1]) == ["/", "/about"]


def test_a_parameter_that_is_offered_again_is_followed_no_deeper():
    def site(hit):
        again = hit.path + ("&" if "?" in hit.path else "?") + "f=1"
        return page("Shop", again) if parts(hit)[0] == "/" else None

    assert max(path.count("f=1") for path in crawl(site)[0]) <= 2


@pytest.mark.parametrize("address", ["/2026/03/{}", "/file/{}"])
def test_line_numbers_and_a_sidebars_calendar_make_no_month(address):
    numbers = "".join(f"<td>{day}" for day in range(1, 32))

    def site(hit):
        number = int(hit.path.rpartition("-")[2]) if "-" in hit.path else 0
        onward = [address.format(f"text-{number + 1}")] * (number < 120)
        is_page = hit.path == "/" or hit.path == address.format(f"text-{number}")
        return (
            page(f"Text {number}", *onward, body=f"<table>{numbers}</table>") if is_page else None
        )

    assert len(crawl(site)[1]) == 121


def test_no_url_is_made_up_where_no_page_was_given():
    offered = {"/", "/login", *(f"/event/{do}{n}/" for n in range(90) for do in ("", "manage/"))}

    def site(hit):
        if hit.path == "/":
            return page("Home", *(f"/event/{number}/" for number in range(90)))
        if "manage" in hit.path:
            return redirect("/login")
        manage = anchors([(hit.path.replace("event/", "event/manage/"), "Manage")])
        return page(hit.path, body=manage * ("event" in hit.path)) if hit.path in offered else None

    asked, rows = crawl(site)
    assert set(asked) <= offered and len(rows) == 92


def test_a_pager_is_followed_although_its_parameters_have_only_given_copies():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            links = (f"/t?{each}{n}" for each in ("post=", "f=1&t=") for n in range(60))
            return page("Forum", *links)
        topic = int(query.get("post") or query.get("t", -1))
        pager = [(f"/t?f=1&t={topic}&from=10", "2")] * (topic % 12 == 11)
        return page(f"Topic {topic} {query.get('from')}", *pager) if topic >= 0 else None

    assert sum("from=10" in row for row in crawl(site)[1]) == 5


def test_a_list_that_a_real_page_offers_is_no_rearranged_one():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            return page("Home", *(f"/list?part={part}&state=open" for part in "abc"))
        if path == "/list":
            bugs = anchors((f"/bug/{query['part']}{n}", query["part"] + str(n)) for n in range(5))
            return f"<title>Bugs</title>{bugs}"
        others = (f"{path[:-1]}{number}" for number in range(5))
        return page(path, *others) if path.startswith("/bug/") else None

    assert sum(row.startswith("/list") for row in crawl(site)[1]) == 3


def test_a_table_in_another_order_is_no_new_page():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            return page("Home", *(f"/rain/2020-{month:02}" for month in range(1, 13)))
        rng = random.Random(path)
        rows = [f"<tr><td>{day}<td>{rng.randrange(999)} mm" for day in range(1, 29)]
        table = "".join(rows[::-1] if query else rows)
        html = f"<title>{path}</title><a href={path}?order=down>Day</a><table>{table}</table>"
        return html if path.startswith("/rain/") else None

    assert len(crawl(site)[1]) == 13


def test_a_later_page_of_a_topic_is_not_lost_to_a_link_to_one_of_its_posts():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            return page("Forum", *(f"/topic{number}/" for number in range(5)))
        number = int(query.get("page") or int(query.get("post", 0)) // 4 + 1)
        posts = range(4 * number - 4, 4 * number)
        body = "".join(f"<p>{prose((path, post))} <a href=?post={post}>#</a>" for post in posts)
        pager = "<a href=?page=2>2</a>"
        return f"<title>{path}</title>{body}{pager}" if path.startswith("/topic") else None

    kinds = Counter(row.partition("?")[2] for row in crawl(site)[1])
    assert kinds == {"": 6, "page=2": 5}


def test_a_finite_family_is_whole_though_some_of_its_names_look_like_tokens():
    rng = random.Random(1)
    names = [
        f"{word(rng)}{n}x{n}q"
        if n % 3 == 0 or n < 40
        else "".join(word(rng).title() for _ in "abcd")
        for n in range(0, 1200, 5)
    ]

    def site(hit):
        folder, _, name = hit.path.removeprefix("/api").removesuffix(".html").rpartition("/")
        if hit.path == "/":
            return page("Classes", *(f"/api/{each}.html" for each in names))
        if name in names and folder == "/use":
            return f"<title>Uses of {name}</title><p>No usage of {name}"
        return page(name, (f"/api/use/{name}.html", "Use")) if name in names else None

    assert len(crawl(site)[1]) == 1 + 2 * len(names)


def test_a_tab_that_always_fails_is_given_up():
    def site(hit):
        if hit.path == "/":
            return page("Home", *((f"/doc/{n}", prose(n, 3)) for n in range(150)))
        if hit.path.endswith("/talk"):
            return Reply(status=500)
        return page(hit.path, (hit.path + "/talk", "Talk")) if "/doc/" in hit.path else None

    asked, rows = crawl(site)
    assert len(rows) == 151 and len({path for path in asked if "talk" in path}) < 40


def test_links_that_halve_and_double_a_list_are_no_pager():
    def site(hit):
        path, query = parts(hit)
        if path == "/":
            return page("Home", *((f"/log/{n}", prose(n, 3)) for n in range(30)))
        count = int(query.get("count", 60))
        sizes = (f"{path}?count={count // 2}", "less"), (f"{path}?count={count * 2}", "more")
        return page(path, *sizes) if path.startswith("/log/") else None

    asked, rows = crawl(site)
    assert len(rows) == 31 and len(asked) < 31 + 70


def test_the_revisions_behind_a_history_are_not_listed_pages():
    def site(hit):
        name, *rest = hit.path.removeprefix("/wiki/").split("/")
        if hit.path == "/":
            return page("Home", *((f"/wiki/p{n}", prose(n, 3)) for n in range(40)))
        here, numbers = f"/wiki/{name}", range(1, 9)
        if rest == ["history"]:
            pairs = [(f"{here}/diff/{a}/{b}", "compare") for a in numbers for b in numbers if a < b]
            links = [*((f"{here}/{n}", f"Revision {n}") for n in numbers), *pairs]
            return f"<title>History of {name}</title>{anchors(links)}"
        title = " ".join([name, *rest])
        return f"<title>{title}</title><p>{prose(name)}</p><a href={here}/history>History</a>"

    asked, rows = crawl(site, sitemaps=False)
    assert {f"/wiki/p{n}" for n in range(40)} <= set(rows) and len(asked) < 400
