"""Lists behind buttons and in virtual scrollers are read whole, and a press writes nothing."""

import pytest

from fixtures.apps import data, script
from fixtures.marks import exhaustive
from fixtures.pages import page, prose
from fixtures.signed_in import SESSION
from fixtures.widgets import SIZE, WIDGETS, numbers_in, widgets

COMMON = ["datatables", "datatables-by-post", "clusterize", "infinite-scroll"]
AS_HTML = {"content": "html"}
_HELPERS = """
    const rows = (from, count) => Array.from(
        {length: count}, (_, n) => `<li class=row>Item ${from + n} here</li>`).join('');
    const add = html => list.insertAdjacentHTML('beforeend', html);
    const grow = () => list.children.length < 9 && add(rows(list.children.length + 1, 3));
    const post = (url, body) => fetch(url, {method: 'POST', body});
    let at = 0;
"""


def upto(last):
    return list(range(1, last + 1))


def listing(name, controls, code="", row="Item {} here"):
    """A page with the first three items of a list, and with `controls` below them."""
    rows = "".join(f"<li class=row>{row.format(n)}</li>" for n in upto(3))
    return page(name, body=f"<ul id=list>{rows}</ul>{controls}<script>{_HELPERS}{code}</script>")


def site_of(pages, other=lambda hit: None):
    """Each page is the arguments of `listing`, by its name."""
    site = {f"/{name}": listing(name, *parts) for name, parts in pages.items()}
    site["/"] = page("Home", *pages)
    return lambda hit: site.get(hit.path) or other(hit)


def lists_in(crawl, server):
    found = {path[1:]: numbers_in(text) for path, text in crawl.contents(server.url).items()}
    return {name: numbers for name, numbers in found.items() if numbers}


def remarks_in(crawl, server):
    verdicts = crawl.verdicts(server.url).items()
    return {path[1:]: why for path, (outcome, why) in verdicts if outcome == "page" and why}


@pytest.mark.parametrize(
    "names", [COMMON, *exhaustive([[each] for each in WIDGETS if each not in COMMON])], ids=" ".join
)
def test_real_widgets_give_each_item_once(serve, crawl, apps, names):
    server = serve(widgets(names))
    log = crawl.run(server.url, **apps | AS_HTML).log
    assert lists_in(crawl, server) == dict.fromkeys(names, upto(SIZE))
    asked = [(hit.path, hit.body) for hit in server.hits if "/api/" in hit.path]
    assert len(asked) == len(set(asked)) and "/last" in crawl.contents(server.url)
    assert "The crawl is complete" in log and not remarks_in(crawl, server)


def test_a_control_is_known_by_what_it_does(serve, crawl, browser):
    pages = {
        "unknown-words": (
            """<button onclick="list.innerHTML = list.innerHTML.replaceAll(' here', ' hier')"
                hidden>Deutsch</button>
            <button onclick="document.body.className = 'dark'; note.innerHTML = rows(70, 3);
                note.showModal()">Hilfe</button>
            <dialog id=note></dialog><span id=more>Zeig her</span>""",
            """more.addEventListener('click', () => fetch(`/api/teil/${++at + 1}`).then(grow))""",
        ),
        "wraps": ("<button onclick='list.innerHTML = rows(++at % 3 * 3 + 1, 3)'>▸</button>",),
        "repeats": (
            "<a href=# onclick='list.innerHTML = rows(4, 1) + rows(2, 1) + rows(5, 1)'>Next</a>",
        ),
        "routes": (
            """<button onclick="history.pushState(0, '', '/routed'); list.innerHTML = rows(80, 3)"
                >Archiv</button>
            <button id=map>Karte</button>""",
            "map.onclick = () => window.open('/opened')",
        ),
        "endless": (
            "<button class=disabled:opacity-50 onclick='add(rows(++at + 3, 1))'>Load more</button>",
        ),
    }
    others = {"/routed": page("Routed"), "/opened": page("Opened")}
    server = serve(
        site_of(pages, lambda hit: data([]) if "/api/" in hit.path else others.get(hit.path))
    )
    options = browser | AS_HTML | {"render": "always", "SITECRAWLER_RENDER_PRESSES": 4}
    log = crawl.run(server.url, **options).log
    assert lists_in(crawl, server) == {
        "unknown-words": upto(9),
        "wraps": upto(9),
        "repeats": [1, 2, 3, 4, 2, 5],
        "routes": upto(3),
        "endless": upto(7),
    }
    contents = crawl.contents(server.url)
    assert others.keys() <= contents.keys() and 'class="dark"' not in contents["/unknown-words"]
    assert remarks_in(crawl, server) == {"endless": "hidden_list"}
    assert "not complete" in log and "a higher SITECRAWLER_RENDER_PRESSES" in log


_ONE = "<ul id=list><li class=row>Item 1 here</ul>"
_ONE_MORE = "() => list.children.length < 3 && add(rows(list.children.length + 1, 1))"
_SMALL_LISTS = {
    "one-row": (_ONE + "<button id=more>Zeig her</button>", f"more.onclick = {_ONE_MORE}"),
    "no-row": ("<ul id=list></ul><button id=more>More</button>", f"more.onclick = {_ONE_MORE}"),
    "delegated": (_ONE + "<span>Load more</span>", f"document.onclick = {_ONE_MORE}"),
    "own-address": (
        _ONE + "<a id=more href=/own-address>Load more</a>",
        f"more.onclick = event => (event.preventDefault(), ({_ONE_MORE})())",
    ),
    "slow": (
        f"<p>{prose('slow', 80)}</p>{_ONE}<button id=more>Load more</button>",
        "more.onclick = () => setTimeout(() => (add(rows(2, 2)), more.remove()), 4000)",
    ),
}


@pytest.mark.parametrize("names", [[*_SMALL_LISTS][:-1], *exhaustive([["slow"]])], ids=" ".join)
def test_a_list_is_read_though_it_hardly_shows_as_one(serve, crawl, browser, names):
    site = {
        f"/{name}": page(name, body=f"{body}<script>{_HELPERS}{code}</script>")
        for name, (body, code) in _SMALL_LISTS.items()
    }
    server = serve(site | {"/": page("Home", *names)})
    assert "The crawl is complete" in crawl.run(server.url, **browser | AS_HTML).log
    assert lists_in(crawl, server) == dict.fromkeys(names, upto(3))


@pytest.mark.exhaustive
def test_a_dropped_control_is_still_pressed_in_another_layout(serve, crawl, browser):
    button = "<button id=more>Load more</button>"
    site = {
        "/acts": listing("Acts", button + "<a href=/reads>On</a>", "more.onclick = () => post('')"),
        "/reads": listing("Reads", button, "more.addEventListener('click', grow)"),
    }
    server = serve(site)
    crawl.run(server.url + "/acts", **browser | AS_HTML)
    assert lists_in(crawl, server) == {"acts": upto(3), "reads": upto(9)}
    assert remarks_in(crawl, server) == {"acts": "hidden_list"}
    assert {hit.method for hit in server.hits} == {"GET"}


def test_a_kind_is_rendered_though_the_lists_of_its_samples_had_no_more(serve, crawl, browser):
    code = """more.onclick = () => fetch(`/api${location.pathname}?page=2`)
        .then(each => each.json()).then(add).then(() => more.remove())"""
    controls = "<button id=more>Zeig her</button><p><a href=/c/{}>On</a>"
    site = {f"/c/{n}": listing(f"C{n}", controls.format(n % 4 + 1), code) for n in upto(4)}
    more = {"/api/c/3?page=2": "<li class=row>Item 4 here"}  # the third page is no sample
    server = serve(lambda hit: site.get(hit.path) or data(more.get(hit.path, "")))
    crawl.run(server.url + "/c/1", **browser | AS_HTML)
    assert lists_in(crawl, server)["c/3"] == upto(4)


@pytest.mark.parametrize("box", ["window", *exhaustive(["box"])])
def test_a_virtual_list_that_does_not_fill_its_box_is_read_to_its_end(serve, crawl, browser, box):
    style = "height: 500px; overflow: auto" * (box == "box")
    body = f"""<div id=box style="{style}"><div id=list style="height: 1800px; position: relative">
        </div></div><script>({box}.onscroll = () => {{
            const first = (box.scrollTop || scrollY) / 30 | 0;
            list.innerHTML = Array.from({{length: Math.min(10, 60 - first)}}, (_, n) =>
                `<div style="position: absolute; height: 30px; top: ${{30 * (first + n)}}px"
                >Item ${{first + n + 1}} here</div>`).join('');
        }})()</script>"""
    server = serve({"/list": page("List", body=body)})
    crawl.run(server.url + "/list", **browser | AS_HTML)
    assert lists_in(crawl, server) == {"list": upto(60)}


def test_a_virtual_list_keeps_its_repeated_rows(serve, crawl, browser):
    numbers = [*upto(20), *[20] * 12, *upto(28)]
    body = f"""<div id=box style="height: 100px; overflow: auto"><div id=list
        style="height: {20 * len(numbers)}px; position: relative"></div></div><script>
        list.innerHTML = '<div style="position: absolute; height: 20px"></div>'.repeat(10);
        (box.onscroll = () => {{
            const first = Math.min({len(numbers) - 10}, box.scrollTop / 20 | 0);
            for (let n = first; n < first + 10; n++) {{
                list.children[n % 10].style.top = 20 * n + 'px';
                list.children[n % 10].innerText = `Item ${{{numbers}[n]}} here`;
            }}
        }})()</script>"""
    server = serve({"/list": page("List", body=body)})
    crawl.run(server.url + "/list", **browser | AS_HTML)
    assert lists_in(crawl, server) == {"list": numbers}


_ACTS = {
    "post": "post('/no/post'); list.firstChild.remove(); add(rows(50, 2))",
    "delete": "fetch('/no/7', {method: 'DELETE'})",
    "beacon": "navigator.sendBeacon('/no/beacon'); add(rows(60, 2))",
    "form": "form.submit()",
    "mutation": "post('/no/graphql', JSON.stringify({query: 'mutation { pay }'}))",
    "verb": "fetch('/no/like/2')",
    "item": "fetch('/no/x?id=7')",
    "late": "setTimeout(() => post('/no/late'), 200); setTimeout(() => fetch('/no/later'), 9000)",
    "confirm": "confirm('Sure?') && fetch('/no/confirmed')",
    "go": "location = ['/no/orders/7', 'cancel'].join('/')",
}


@pytest.mark.parametrize("session", [{}, SESSION], ids=["guest", "signed in"])
def test_a_site_full_of_buttons_that_act_sees_no_write(serve, crawl, browser, session):
    acts = _ACTS | ({"unknown": "fetch('/no/nahty')"} if session else {})
    buttons = "".join(
        f'<button onclick="{code}">Tee {name}x</button>' for name, code in acts.items()
    )
    buttons += """<form id=form method=post action=/no/form><button>Send it</button></form>
        <button onclick="fetch('/no/worded')">Delete</button>
        <button onclick="fetch('/api/list?page=' + ++at).then(grow)">Zeig her</button>"""
    in_each_row = "Item {0} here <button onclick=\"fetch('/no/row/{0}')\">More</button>"
    by_post = "<button onclick=\"post('/no/more', 'page=2').then(grow)\">Load more</button>"
    pages = {"acts": (buttons,), "rows": ("", "", in_each_row), "posts": (by_post,)}
    server = serve(site_of(pages | {"posts-too": (by_post,)}, lambda hit: data([])))
    log = crawl.run(server.url, **browser | AS_HTML | session | {"render": "always"}).log
    assert not [hit.path for hit in server.hits if hit.method != "GET" or "/no/" in hit.path]
    assert lists_in(crawl, server) == {
        "acts": upto(9),
        **dict.fromkeys(["rows", "posts", "posts-too"], upto(3)),
    }
    assert remarks_in(crawl, server) == {
        "acts": "unused_control",
        "posts": "hidden_list",
        "posts-too": "hidden_list",
    }
    assert "not complete" in log and "SITECRAWLER_FOLLOW_ACTIONS" in log


def test_a_list_that_pages_by_post_is_read_once_that_is_allowed(serve, crawl, browser):
    code = "post('/api/more', 'page=2').then(grow); navigator.sendBeacon('/no/count')"
    pages = {"posts": (f'<button onclick="{code}">Load more</button>', "post('/no/count')")}
    server = serve(site_of(pages, lambda hit: data([])))
    options = {"SITECRAWLER_FOLLOW_ACTIONS": "/api/more"}
    assert "The crawl is complete" in crawl.run(server.url, **browser | AS_HTML | options).log
    assert lists_in(crawl, server) == {"posts": upto(9)} and server.counts["/no/count"] == 1


@pytest.mark.parametrize("how", ["fetch", *exhaustive(["attribute", "literal", "number"])])
def test_what_a_script_adds_to_a_few_pages_of_a_kind_is_found(serve, crawl, browser, how):
    size, special = (8, {5}) if how == "fetch" else (40, {22, 33})
    code = """const show = url => url?.[0] == '/' && fetch(url).then(each => each.json()).then(
        html => document.body.insertAdjacentHTML('beforeend', html));"""

    def product(number):
        url = f"/api/{number}" if how == "fetch" or number in special else "none"
        body = {
            "fetch": "<script>show('/api' + location.pathname.slice(2))</script>",
            "attribute": f"<div id=box data-more={url}>Offers</div>"
            "<script>show(box.dataset.more)</script>",
            "number": f"<div id=box data-more={number * (number in special)}>Offers</div>"
            "<script>+box.dataset.more && show('/api/' + box.dataset.more)</script>",
            "literal": f"<script>show('{url}')</script>",
        }
        onward = f"/p/{(number + 1) % size}"
        return page(f"P{number}", onward, body="<script src=/site.js></script>" + body[how])

    site = {f"/p/{n}": product(n) for n in range(size)} | {"/site.js": script(code)}
    site |= {
        f"/api/{n}": data(f"<a href=/extra/{n}>Extra</a>" * (n in special)) for n in range(size)
    }
    site |= {f"/extra/{n}": page(f"Extra {n}") for n in special}
    server = serve(site)
    assert "The crawl is complete" in crawl.run(server.url + "/p/0", **browser).log
    assert {f"/extra/{n}" for n in special} <= crawl.contents(server.url).keys()


@pytest.mark.exhaustive
def test_pages_that_fetch_their_own_data_are_rendered_though_each_is_of_its_own_kind(
    serve, crawl, browser
):
    paths = [f"/{prose(str(n), 1).strip('.')}/info" for n in range(50)]
    code = "<script>fetch('/api' + location.pathname).then(each => each.json())</script>"
    site = {path: page(path, body=code) for path in paths} | {"/": page("Home", *paths)}
    server = serve(lambda hit: data([]) if "/api/" in hit.path else site.get(hit.path))
    crawl.run(server.url, **browser)
    assert {"/api" + path for path in paths} <= server.counts.keys()


def test_a_control_that_does_nothing_is_not_pressed_on_every_page(serve, crawl, browser):
    pages = {f"p{n}": ("<button onclick=\"fetch('/api/tips')\">Tipps</button>",) for n in range(3)}
    server = serve(site_of(pages, lambda hit: data([])))
    crawl.run(server.url, **browser | {"render": "always", "SITECRAWLER_RENDER_CONCURRENCY": 1})
    assert server.counts["/api/tips"] == 2


def test_a_button_that_only_filters_its_page_gives_no_warning(serve, crawl, browser):
    apply = "<button onclick=\"self['location'] = '?status=7&mode=' + at\">Apply</button>"
    server = serve(site_of({"filter": (apply,)}))
    crawl.run(server.url, **browser | AS_HTML)
    assert not remarks_in(crawl, server) and not any("?" in path for path in server.paths)
