"""URLs in handlers, data attributes, jump menus and GET forms are followed as links are."""

from random import Random
from urllib.parse import parse_qsl

import pytest

from fixtures.pages import page, word
from fixtures.server import Reply

SIGNED_IN = ("-H", "Cookie: session=1")


def site_with(body, **pages):
    def site(hit):
        return page("Home", body=body) if hit.path == "/" else pages.get(hit.path, page(hit.path))

    return lambda hit: None if "sitemap" in hit.path or "robots" in hit.path else site(hit)


def select(name, values, handler=""):
    options = "".join(f'<option value="{each}">Choice {each}' for each in values)
    return f'<select name="{name}" onchange="{handler}">{options}</select>'


FOLLOWED = {
    "row": ("""<table><tr onclick="location.href='/a'"><td>Ant</table>""", ["/a"]),
    "window": ("""<a href="javascript:window.open('/c','_blank')">Cat</a>""", ["/c"]),
    "escaped": ("""<a href="JavaScript:location=%27b.html%27">Bee</a>""", ["/b.html"]),
    "button": ("""<input type=button value=Bees onclick="document.location = '/b'">""", ["/b"]),
    "data": ('<div data-href="/d">Dog</div><li class=card data-url="/e">Eel', ["/d", "/e"]),
    "function": (
        "<script>function show(id){ var to = 'item.php?id=' + id; location = to }</script>"
        '<a href="#" onclick="show(7)">Seven</a><a href="javascript:show(8)">Eight</a>',
        ["/item.php?id=7", "/item.php?id=8"],
    ),
    "library": ("""<a href="#" onclick="MM_openBrWindow('/p','w','')">Pig</a>""", ["/p"]),
    "words in a URL": ("""<p onclick="location='/post/ajax'">Vote by post""", ["/post/ajax"]),
    "arrow function": (
        "<script>const see = (id) => { location = '/n/' + id }</script><p onclick='see(3)'>Three",
        ["/n/3"],
    ),
    "all after one": (
        "<form action=/l><select name=y><option value=''>All<option selected>1</select>"
        "<button>Reset</button><button>Show</button></form>",
        ["/l?y=", "/l?y=1"],
    ),
    "jump menu": (select("m", ["", "/a", "b.html"], "MM_jumpMenu(this)"), ["/a", "/b.html"]),
    "jump menu in a form": (
        f"<form>{select('m', ['/a'])}<input type=button value=Go></form>",
        ["/a"],
    ),
    "menu with a button": (
        f"<form name=f>{select('m', [1, 2])}"
        """<input type=button value=Go onclick="location='/c/'+f.m.value"></form>""",
        ["/c/1", "/c/2"],
    ),
    "search box": ("""<input id=q><button onclick="location='/s?q='+q.value">Find</button>""", []),
    "menu of ids": (
        select("m", ["", "x y"], "location='/t/'+encodeURIComponent(this.value)"),
        ["/t/x%20y"],
    ),
    "form": (
        f"<form action=/l?old=1>{select('y', [1, 2], 'this.form.submit()')}</form>",
        ["/l?y=1", "/l?y=2"],
    ),
    "form between a table and its rows": (
        f"<table><form action=/l><tr><td>{select('y', [1])}<input type=submit></form></table>",
        ["/l?y=1"],
    ),
    "radios": (
        "<form action=/l><input type=hidden name=k value=é><input type=radio name=r value=a>"
        "<input type=radio name=r value=b disabled><button>Show</button></form>",
        ["/l?k=%C3%A9&r=a"],
    ),
    "form that is a button": (
        "<form action=/l><button name=page value=2>Next</button></form>",
        ["/l?page=2"],
    ),
}


@pytest.mark.parametrize("body, paths", FOLLOWED.values(), ids=FOLLOWED)
def test_what_the_markup_plainly_says_is_followed(crawl, serve, body, paths):
    server = serve(site_with(body))
    log = crawl.run(server.url).log
    assert sorted(server.paths) == ["/", *paths]
    assert crawl.titles() == [*paths, "Home"]
    assert "The crawl is complete." in log and "Warning" not in log


ACTING = """
<button onclick="if (confirm('Sure?')) location.href='/x?id=7'">Go</button>
<button onclick="location.href='/orders/7/cancel'">Stop it</button>
<button onclick="location.href='/beitrag/7/freigeben'">Freigeben</button>
<button onclick="location.href='/p?id=7'">Publish</button>
<button onclick="fetch('/api/like/7')">Like</button>
<button onclick="$.post('/a/7'); location.href='/thanks'">OK</button>
<button onclick="removeRow('/r.php?id=7')">x</button>
<button data-url="/star/7">*</button>
<a href="#" data-href="/z?id=7" data-toggle="modal" data-target="#sure">z</a>
<span onclick="location='/cart/add/7'">+</span>
<form action=/poll><input type=radio name=answer value=1><button>Vote</button></form>
<form action=/t><input type=hidden name=csrf value=1><select name=s><option>a</select></form>
<form action=/t method=post><select name=s onchange=submit()><option>a</select></form>
<form action=/t><input type=hidden name=action value=setze><input type=hidden name=id value=7>
<select name=s><option>a</select><input type=submit value=OK></form>
<form><input type=hidden name=ankieta value=12><input type=radio name=o value=1>
<button>Głosuj</button></form>
<form action=/task><input type=hidden name=id value=7><select name=s><option>done</select>
<input type=submit value=Save></form>
<form action=/c.php><input type=hidden name=id value=7>
<select name=n onchange="this.form.submit()"><option>2</select></form>
<form action=/umfrage><input type=radio name=answer value=1><input type=submit></form>
<form action=/inbox><select name=d><option value=4>Delete all</select><button>Go</button></form>
<select name=qty onchange="location='/b.php?item=7&n='+this.value"><option>2</select>
<a onclick="if (confirmIt()) location='/d.php?id=4'">Draft</a>
<div class=btn onclick="location='/o.php?item=7'">Order now</div>
<i class="fa fa-trash" onclick="location='/k/7'"></i>
<img src=x.gif onclick="location='/j.php?id=1'"><img src=x.gif onclick="location='/j.php?id=2'">
<span onclick="location='/like/7'">Like</span>
<select onchange="location='/ticket.php?id=7&s='+this.value"><option>closed</select>
<select onchange="location=this.value"><option value=/beitrag/8/freigeben>Frei</select>
<form action=/search><input name=q><select name=in><option>all</select><button>Go</button></form>
<table>{}</table>
""".format(
    "".join(
        f"<tr><td>Antrag {n}<td><button onclick=\"location='/w.php?nr={n}'\">Genehmigen</button>"
        for n in range(11, 15)
    )
)


@pytest.mark.parametrize("session", [(), SIGNED_IN], ids=["guest", "signed in"])
def test_a_site_full_of_controls_that_act_sees_no_request(crawl, serve, session):
    server = serve(site_with(ACTING))
    log = crawl.run(server.url, *session).log
    assert set(server.paths) == {"/"}
    assert "that may sign out, delete or buy" in log


def test_a_button_gets_the_session_only_if_it_offers_to_show_something(crawl, serve):
    body = """<button onclick="location='/r?n=7'">View report</button>
    <button onclick="location='/frob'">Frobnicate</button>
    <span onclick="location='/wk.php?art=7'">Koszyk</span>"""
    server = serve(site_with(body))
    crawl.run(server.url, *SIGNED_IN)
    cookies = {hit.path: hit.headers.get("Cookie") for hit in server.page_hits}
    assert cookies["/r?n=7"] == "session=1"
    assert cookies["/frob"] is cookies["/wk.php?art=7"] is None


def test_guesses_pass_the_gate(crawl, serve):
    other = serve({})
    hrefs = ["/ok", "/private/a", "/old", other.url + "/x"]
    body = "".join(f'<p data-href="{each}">To {each}' for each in hrefs)
    rules = Reply("User-agent: *\nDisallow: /private", headers={"Content-Type": "text/plain"})
    server = serve({"/": page("Home", body=body), "/ok": page("OK"), "/robots.txt": rules})
    crawl.run(server.url, exclude="old", check="all")
    verdicts = crawl.verdicts(server.url)
    assert (verdicts["/private/a"][1], verdicts["/old"][1]) == ("robots", "excluded")
    assert server.paths == ["/", "/ok"] and not other.hits


def test_a_form_is_varied_one_control_at_a_time(crawl, serve):
    def site(hit):
        if hit.path.partition("?")[0] != "/":
            return None
        chosen = dict(parse_qsl(hit.path.partition("?")[2]))
        menus = {"a": "1234", "b": "1234"} | ({"c": "xy"} if chosen.get("a") == "4" else {})
        form = "".join(
            select(name, values).replace(
                f'="{chosen.get(name)}"', f'="{chosen.get(name)}" selected'
            )
            for name, values in menus.items()
        )
        return page(hit.path, body=f"<form>{form}<button>Show</button></form>")

    server = serve(site)
    crawl.run(server.url)
    single = {f"/?a={n}&b=1" for n in "1234"} | {f"/?a=1&b={n}" for n in "1234"}
    dependent = {"/?a=4&b=1&c=x", "/?a=4&b=1&c=y"}
    assert sorted(server.paths) == sorted({"/", *single, *dependent})


def test_a_menu_that_every_section_has_is_followed_while_it_leads_to_pages(crawl, serve):
    years = range(2010, 2020)
    form = f"<form>{select('year', years, 'this.form.submit()')}</form>"

    def papers(section, year):
        return [f"/paper/{word(Random(f'{section} {year}'))}-{section}"] * (
            (section + year) % 3 > 0
        )

    def site(hit):
        path, _, year = hit.path.partition("?year=")
        if path == "/":
            return page("Home", *((f"/board/{n}", f"Board {n}") for n in range(20)))
        if path.startswith("/board/"):
            links = papers(int(path[7:]), int(year)) if year else []
            return page(path, *((each, each[7:]) for each in links), body=form)
        return page(path) if path.startswith("/paper/") else None

    crawl.run(serve(site).url)
    expected = {each for n in range(20) for year in years for each in papers(n, year)}
    assert {title for title in crawl.titles() if title.startswith("/paper/")} == expected


def test_a_form_that_only_sorts_each_page_is_given_up(crawl, serve):
    form = f"<form>{select('sort', 'abcdefgh', 'this.form.submit()')}</form>"

    def site(hit):
        path = hit.path.partition("?")[0]
        if path == "/":
            return page("Home", *((f"/c/{n}", f"Category {n}") for n in range(60)))
        return page(path, body=form) if path.startswith("/c/") else None

    server = serve(site)
    crawl.run(server.url)
    assert len(crawl.feed()) == 61
    assert len(server.paths) < 61 + 60 * 8 / 4


@pytest.mark.parametrize("check", [{}, {"check": "all"}], ids=["plain", "with checks"])
def test_a_guess_that_fails_is_no_broken_link(either, serve, check):
    body = '<p data-href="/gone">Gone<p data-href="/moved">Moved'
    moved = Reply(status=301, headers={"Location": "/nowhere"})
    server = serve({"/": page("Home", body=body), "/moved": moved})
    log = either.run(server.url, fail_on="broken", **check).log
    assert either.table("broken") == [] and "broken URL" not in log
    assert either.verdicts(server.url)["/gone"] == ("skipped", "wrong_guess")
    assert sorted(server.paths) == ["/", "/gone", "/moved", "/nowhere"]


def test_a_link_is_broken_even_if_a_guess_came_first(either, serve):
    site = {
        "/": page("Home", ("/1", "One"), body='<p data-href="/gone">Gone'),
        "/1": lambda hit: Reply(page("1", ("/2", "Two")), until=lambda: server.counts["/gone"]),
        "/2": page("2", ("/gone", "Lost")),
    }
    server = serve(site)
    assert "1 broken URL" in either.run(server.url).log
    [row] = either.table("broken")
    assert (row["url"], row["source"]) == (server.url + "/gone", server.url + "/2")


def test_a_list_of_urls_follows_no_guess(crawl, serve):
    server = serve(site_with('<p data-href="/a">Ant'))
    crawl.run(server.url, follow="false")
    assert server.paths == ["/"]


@pytest.mark.parametrize("status", [403, 500])
def test_a_guess_that_is_refused_is_left_out_and_fails_no_crawl(crawl, serve, status):
    site = {"/": page("Home", body='<p data-href="/x">Ex'), "/x": Reply(status=status)}
    log = crawl.run(serve(site).url, fail_on="broken").log
    assert "The crawl is complete." in log and "Left out: 1 URL" in log
    assert crawl.table("broken") == []


def test_an_endless_run_of_empty_pages_behind_a_button_ends(crawl, serve):
    def site(hit):
        if hit.path.partition("?")[0] == "/":
            month = int(hit.path.partition("=")[2] or 0)
            button = f"""<button onclick="location='/?m={month + 1}'">Next</button>"""
            return f"<title>Events</title><h1>Month {month}</h1><p>No events</p>{button}"
        return None

    server = serve(site)
    crawl.run(server.url, max_pages=400)
    assert len(server.paths) < 150
