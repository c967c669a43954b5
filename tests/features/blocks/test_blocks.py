"""Pages that are refused because of the crawler are fetched later, or the crawl says so."""

import re
import time

import pytest

import sitecrawler
from fixtures.pages import page, prose, tree
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation

QUICK = {"SITECRAWLER_BREAKER_COOLDOWN": 0.02, "SITECRAWLER_RETRY_DELAY": 0.01}
FORM = "<form method=post><input name=u><input type=password name=p></form>"
SIGN_IN = page("Sign in", "/register", "/forgot", body=FORM)
CONSENT = "<title>Hello</title><p>We use cookies here.</p><form><button>OK</button></form>"
CHALLENGE = "<title>Just a moment...</title><p>Checking your browser</p><script></script>"
NOINDEX = "<meta name=robots content=noindex><script></script>"
RIDDLE = f"<title>Hetki</title>{NOINDEX}<p>{prose(1)}</p><a href=//maker.test/>Maker</a>"
AGE_GATE = "<title>Hei</title><p>Oletko aikuinen?</p><form method=post><button>On</button></form>"
BY_MAIL = page("Sign in", "/terms", body="<form><input type=email><button>Send</button></form>")
ITEMS = [f"/item/{n}" for n in range(100)]


def shop(items=ITEMS):
    site = {f"/about/{n}": page(f"About {n}", "/") for n in range(10)}
    site |= {path: page(f"Item {path}", "/") for path in items}
    return site | {"/": page("home", *((path, f"Title {path}") for path in site))}


def paged():
    site = shop([])
    for n in range(1, 5):
        items = {f"/item/{n}{k}": page(f"Item {n}{k}", "/") for k in range(10)}
        following = [(f"/list?page={n + 1}", "Next")] * (n < 4)
        links = [(path, f"Title {path}") for path in items]
        site |= items | {"/list" + f"?page={n}" * (n > 1): page(f"List {n}", *links, *following)}
    return site | {"/": site["/"].replace("</body>", "<a href=/list>List</a></body>")}


def simulated(site, folder, order=0, **options):
    server = Simulation(site, order)
    server.folder = folder
    (folder / "pages.jsonl").unlink(missing_ok=True)
    server.crawl(**options)
    crawl = sitecrawler.open_crawl(folder)
    return server, crawl, {row["url"].removeprefix(server.url) for row in crawl.table("pages")}


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize("headers", [{}, {"Retry-After": "20"}])
def test_a_limiter_that_answers_403_is_waited_for(tmp_path, headers, order):
    pages, served = shop(), []

    def site(hit):
        if hit.path in ITEMS:
            if sum(at > time.time() - 60 for at in served) >= 10:
                return Reply("No", 403, headers)
            served.append(time.time())
        return pages.get(hit.path)

    _, crawl, rows = simulated(site, tmp_path, order)
    assert rows == set(pages) and crawl.complete


@pytest.mark.parametrize("order", [0, 1, 2])
@pytest.mark.parametrize(
    "refusal",
    [*(Reply("No", status) for status in (401, 402, 403, 406, 509, 999)), redirect("/login")],
)
def test_a_quota_that_still_serves_the_old_pages_is_not_complete(tmp_path, refusal, order):
    pages, read = shop() | {"/login": SIGN_IN}, set()

    def site(hit):
        if hit.path in ITEMS and len(read) < 70:
            read.add(hit.path)
        return refusal if hit.path in set(ITEMS) - read else pages.get(hit.path)

    _, crawl, _ = simulated(site, tmp_path, order)
    assert not crawl.complete and crawl.left_out["blocked"] == 30


BLOCKS = {
    "challenge": CHALLENGE,
    "challenge in other words": "<title>Hetki</title><p>Odota hetki</p><script>go()</script>",
    "challenge with a 403": Reply(CHALLENGE, 403),
    "challenge with a 503": Reply("", 503, {"cf-mitigated": "challenge"}),
    "403": Reply("No", 403),
    "401": Reply("No", 401),
    "sign-in": SIGN_IN,
    "redirect": redirect("/login?next=/list"),
    "consent": CONSENT,
}


@pytest.mark.parametrize("block", BLOCKS)
def test_one_blocked_page_of_a_list_is_not_complete_and_a_resume_gets_it(tmp_path, block):
    site = paged()
    blocking = site | {"/list?page=2": BLOCKS[block], "/login?next=/list": SIGN_IN}
    assert not simulated(blocking, tmp_path)[1].complete
    _, crawl, rows = simulated(site, tmp_path)
    assert crawl.complete and rows >= set(site)


@pytest.mark.parametrize("block", ["challenge in other words", "403", "sign-in", "redirect"])
@pytest.mark.parametrize(
    ("pager", "blocked"), [("?strona={}", 2), ("?PAGEN_1={}", 3), ("/list_{}.html", 2)]
)
def test_a_pager_is_known_in_any_words(tmp_path, block, pager, blocked):
    def respelt(text):
        return re.sub(r"\?page=(\d)", lambda found: pager.format(found[1]), text)

    site = {respelt(path): respelt(html) for path, html in paged().items()}
    site |= {"/list" + pager.format(blocked): BLOCKS[block], "/login?next=/list": SIGN_IN}
    assert not simulated(site, tmp_path)[1].complete


@pytest.mark.parametrize("block", ["challenge", "challenge with a 403", "403", "401", "redirect"])
def test_one_that_relents_is_fetched_in_the_same_run(tmp_path, block):
    site, until = paged(), Simulation.epoch + 5
    late = {
        "/list?page=2": lambda _: BLOCKS[block] if time.time() < until else site["/list?page=2"]
    }
    _, crawl, rows = simulated(site | late | {"/login?next=/list": SIGN_IN}, tmp_path)
    assert crawl.complete and rows >= set(site)


SECTION_BLOCKS = {
    **{name: BLOCKS[name] for name in ("challenge with a 403", "401", "sign-in", "redirect")},
    "consent": CONSENT,
    "sign-in by mail": BY_MAIL,
    "script": RIDDLE,
    "form": AGE_GATE,
    "request id": lambda hit: f"{NOINDEX}<iframe src='/check?id={time.time()}'></iframe>{hit.path}",
    "way back": lambda hit: redirect(f"/tilaa?paluu={hit.path}"),
    "other site": lambda hit: redirect(f"http://vahti.test/?paluu=http://site.test{hit.path}"),
}


@pytest.mark.parametrize("block", SECTION_BLOCKS)
def test_one_section_behind_a_wall_is_not_complete(tmp_path, block):
    section = [f"/members/{name}" for name in "abcdefgh"]
    site = shop(ITEMS + section)
    blocking = site | dict.fromkeys(section, SECTION_BLOCKS[block]) | {"/login?next=/list": SIGN_IN}
    blocking |= {f"/tilaa?paluu={path}": page("Tilaa", "/") for path in section}
    crawl = simulated(blocking, tmp_path)[1]
    assert "URLs such as http://site.test/members/a are blocked" in "".join(crawl.warnings)
    assert not crawl.complete and crawl.left_out["blocked"] == len(section)
    _, crawl, rows = simulated(site, tmp_path)
    assert crawl.complete and rows >= set(site)
    assert {row["title"] for row in crawl.table("pages")} >= {f"Item {each}" for each in section}


@pytest.mark.parametrize("order", [0, 1, 2])
def test_what_is_closed_to_everyone_leaves_a_crawl_complete(tmp_path, order):
    closed = dict.fromkeys(ITEMS[5::9], Reply("Private", 403))
    closed |= {f"/admin/{n}": Reply("Access denied", 403) for n in range(8)}
    closed |= dict.fromkeys(["/account", "/orders"], redirect("/login")) | {"/login": SIGN_IN}
    site = shop([*ITEMS, *closed, "/captcha"])
    site |= {path: page(f"Item {path}", "/", (f"{path}/edit", "Edit")) for path in ITEMS}
    site |= {f"{path}/edit": redirect("/login") for path in ITEMS}
    site["/captcha"] = page("What is a captcha?", "/", body="<script></script>")
    _, crawl, rows = simulated(site | closed, tmp_path, order)
    assert crawl.complete and "blocked" not in crawl.left_out and "/captcha" in rows


BOX = f"<header>{FORM}</header>"
LOOK_ALIKES = {
    "account": {f"/account/{name}": redirect("/login") for name in "abcdef"} | {"/login": SIGN_IN},
    "replies": {"/login": SIGN_IN}
    | {f"/t/{n}": page(f"Topic {n}", "/", (f"/reply?to={n}", "Reply")) for n in range(9)},
    "files": {f"/dl/{n}.pdf": redirect("/login") for n in range(9)} | {"/login": SIGN_IN},
    "next item": {f"/see?id={n}": page(f"See {n}", (f"/see?id={n + 1}", "On")) for n in (7, 8)}
    | {"/see?id=9": Reply("No", 403)},
    "sequel": {"/b": page("Blog", ("/b/figs-2", "More figs")), "/b/figs-2": Reply("No", 403)},
    "authors": {f"/by/{n}": redirect("/authors/") for n in range(30)} | {"/authors/": page("All")},
    "recipes": {f"/r/{n}": redirect(f"/recipes/cookies{n}") for n in range(6)},
    "missing": {f"/i/{n}": page("Not here", "/", body="<form></form>") for n in range(9)},
    "go back": {f"/i/{n}": page("Not here", body="<button>Back</button>") for n in range(9)},
    "moved": {f"/old/{n}": redirect(f"/all?from=/old/{n}", 301) for n in range(6)},
    "picture ids": {f"/g/{n}": f"{NOINDEX}<img src=/i?id=2024051{n}>" for n in range(9)},
    "numbers": {f"/n/{n}": f"{NOINDEX}<p>Reading: {7 * n}</p>" for n in range(9)},
    "pictures": {f"/g/{n}": f"{NOINDEX}<img src=/{n}.jpg>" for n in range(9)},
    "box": {path: html.replace("<body>", f"<body>{BOX}") for path, html in paged().items()},
}


@pytest.mark.parametrize("case", LOOK_ALIKES)
def test_what_only_resembles_a_wall_is_none(tmp_path, case):
    pages = LOOK_ALIKES[case]
    site = shop(list(pages)) | pages | {f"/reply?to={n}": redirect("/login") for n in range(9)}
    site |= {f"/recipes/cookies{n}": page(f"Recipe {n}", "/") for n in range(6)}
    site |= {f"/all?from=/old/{n}": page("All", "/") for n in range(6)}
    assert simulated(site, tmp_path)[1].complete


def test_files_behind_a_wall_are_blocked_if_they_are_to_be_rows(tmp_path):
    pages = LOOK_ALIKES["files"]
    crawl = simulated(shop(list(pages)) | pages, tmp_path, documents="pdf")[1]
    assert not crawl.complete and crawl.left_out["blocked"] == 9


def with_tools(reply):
    tools = ("review", "question")
    items = {path: page(path, "/", *((f"{path}/{x}", x) for x in tools)) for path in ITEMS[:8]}
    home = page("home", *((path, f"Title {path}") for path in items))
    closed = {f"{path}/{tool}": reply for path in items for tool in tools}
    return items | closed | {"/": home, "/login": SIGN_IN}


TAGS = {f"/tag/{name}": page("No posts", "/", body=BOX) for name in "abcdef"}


@pytest.mark.parametrize(
    "site",
    [
        with_tools(redirect("/login")),
        with_tools(Reply("No", 403)),
        TAGS | {"/": redirect("/en/"), "/en/": page("home", *TAGS, body=BOX)},
        lambda _: page("One page", body="<button>Menu</button>"),
        lambda _: page("One page", body="<form method=post><input type=email></form>"),
        {"/": page("Ann's Cookie Bakery", "/about"), "/about": page("About")},
        {"/": AGE_GATE},
        lambda _: page("One page", "/", body="<button>Menu</button>"),
    ],
)
def test_a_small_site_is_no_wall(tmp_path, site):
    assert simulated(site, tmp_path)[1].complete


SITE_BLOCKS = {
    "script": lambda _: RIDDLE,
    "form": lambda hit: AGE_GATE if hit.path == "/ika" else redirect("/ika"),
    "way back": {"/": redirect("/ika?paluu=/"), "/ika?paluu=/": AGE_GATE},
    "sign-in by mail": {"/": BY_MAIL, "/terms": page("Terms")},
    "redirect": lambda hit: SIGN_IN if "?" in hit.path else redirect(f"/login?next={hit.path}"),
    "redirect with two pages": lambda hit: {
        "/": redirect("/login?next=/"),
        "/login?next=/": SIGN_IN,
        "/register": page("Register"),
        "/forgot": page("Forgot"),
    }.get(hit.path),
    "form with two pages": {"/": SIGN_IN, "/register": page("Register"), "/forgot": page("Forgot")},
    "401": lambda hit: tree(20)(hit) if hit.path == "/" else Reply("No", 401),
    "consent": lambda _: CONSENT,
}


@pytest.mark.parametrize("block", SITE_BLOCKS)
def test_a_blocked_site_exits_with_5_and_a_resume_tries_it_again(serve, either, block):
    server = serve(SITE_BLOCKS[block])
    for _ in range(2):
        assert "not complete" in either.run(server.url, code=5, **QUICK).log
    server.site = tree(20)
    assert "The crawl is complete" in either.run(server.url, **QUICK).log
    titles = {row["title"] for row in either.table("pages")}
    assert titles >= {f"Page {n}" for n in range(20)} and titles.isdisjoint(["Sign in", "Hello"])


def test_a_site_that_is_largely_unread_exits_with_5_before_4(serve, either):
    site = {"/": page("home", "/about", "/catalog", "/gone"), "/about": page("about")}
    server = serve(site | {"/catalog": Reply(status=500)})
    log = either.run(server.url, code=5, fail_on="broken", **QUICK).log
    assert "1 of the 4 URLs asked for could not be read" in log
    server.site = site | {"/catalog": page("catalog")}
    server.hits.clear()
    either.run(server.url, code=4, fail_on="broken")
    assert len(either.table("pages")) == 3 and server.paths == ["/catalog"]


def test_a_few_failures_exit_with_0_unless_the_user_minds(serve, crawl):
    faults = {ITEMS[3]: Reply(status=500), ITEMS[9]: Reply("No", 403), ITEMS[20]: Reply("No", 401)}
    server = serve(shop() | faults)
    crawl.run(server.url, **QUICK)
    crawl.run(server.url, "--fail-on", "broken,incomplete", code=5, **QUICK)
    del server.site[ITEMS[3]]
    crawl.run(server.url, "--fail-on", "incomplete", **QUICK)
    crawl.run(server.url, "--fail-on", "incomplete", "--fail-on", "broken", code=4, **QUICK)


def emptied(text):
    """The site keeps its titles and links, and each page has that text in place of its own."""

    def site(hit):
        reply = tree(30)(hit)
        html = reply and (reply.body if isinstance(reply.body, str) else reply.body.decode())
        return html and re.sub("<p>.*</p>", f"<p>{text(hit)}</p>", html)

    return site


PLACEHOLDERS = {
    "404": {"/": "<title>Welcome to nginx!</title><p>If you see this page, it works.</p>"},
    "catch-all": lambda _: page("This domain is for sale"),
    "redirects": lambda hit: page("For sale") if hit.path == "/" else redirect("/"),
    "robots.txt": {"/": page("For sale"), "/robots.txt": "User-agent: *\nDisallow: /p/"},
    "script": lambda _: RIDDLE,
    "text files": lambda hit: (
        page("Home") if hit.path == "/" else Reply("x", headers={"Content-Type": "image/png"})
    ),
    "own address": emptied(lambda hit: f"The page {hit.path} is not set up yet."),
    "error": emptied(lambda hit: f"Fatal: no table, in request {time.time()}, on line 7"),
    "no text": emptied(lambda _: ""),
}


@pytest.mark.parametrize("placeholder", PLACEHOLDERS)
def test_a_refresh_that_finds_most_pages_gone_fails_until_they_are_back(serve, crawl, placeholder):
    server, pages = serve(tree(30)), crawl.folder / "pages"
    crawl.run(server.url, markdown_dir="pages")
    options = {"since": crawl.name, "markdown_dir": "pages", **QUICK}
    crawl.name, server.site = "next", PLACEHOLDERS[placeholder]
    crawl.run(server.url, code=5, **options)
    assert len(list(pages.rglob("*.md"))) == 30
    server.site = tree(30)
    assert "Changes:  30 unchanged" in crawl.run(server.url, **options).log


def test_a_real_removal_is_confirmed(serve, crawl):
    server = serve(tree(30))
    crawl.run(server.url, markdown_dir="pages")
    options = {"since": crawl.name, "markdown_dir": "pages", **QUICK}
    crawl.name, server.site = "next", tree(5)
    assert "resume with -a accept_removal=true" in crawl.run(server.url, code=5, **options).log
    assert "25 removed" in crawl.run(server.url, "--accept-removal", **options).log
    assert len(list((crawl.folder / "pages").rglob("*.md"))) == len(crawl.feed()) == 5


def test_what_is_accepted_is_the_site_as_it_is_now(serve, crawl):
    server = serve(tree(30))
    crawl.run(server.url)
    options = {"since": crawl.name, **QUICK}
    crawl.name, server.site = "next", PLACEHOLDERS["404"]
    crawl.run(server.url, code=5, **options)
    server.site = tree(10)
    assert "20 removed" in crawl.run(server.url, "--accept-removal", **options).log


def test_pages_that_are_all_rewritten_are_not_gone(serve, crawl):
    server = serve(tree(30))
    crawl.run(server.url)
    since, crawl.name, server.site = crawl.name, "next", emptied(lambda hit: prose(hit.path))
    assert "30 changed" in crawl.run(server.url, since=since).log


def test_pages_that_lose_their_boilerplate_are_not_gone(serve, crawl):
    server = serve(emptied(lambda hit: f"{prose(hit.path)}</p><p>{prose('side', 90)}"))
    crawl.run(server.url)
    since, crawl.name, server.site = crawl.name, "next", emptied(lambda hit: prose(hit.path))
    assert "The crawl is complete" in crawl.run(server.url, since=since).log


def test_a_blank_start_page_leaves_its_file(serve, crawl):
    server, file = serve(tree(30)), crawl.folder / "pages/index.md"
    crawl.run(server.url, markdown_dir="pages")
    before, options = file.read_text(), {"since": crawl.name, "markdown_dir": "pages", **QUICK}
    crawl.name, server.site = "next", lambda hit: "<p></p>" if hit.path == "/" else tree(30)(hit)
    assert "it answered with an empty page" in crawl.run(server.url, code=1, **options).log
    assert file.read_text() == before
    server.site = tree(30)
    assert "Changes:  30 unchanged" in crawl.run(server.url, **options).log
