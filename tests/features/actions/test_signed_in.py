"""A crawl with the user's session changes nothing, and loses no page in silence."""

import pytest

import sitecrawler
from fixtures.pages import anchors, page, urlset
from fixtures.server import Reply, redirect
from fixtures.signed_in import SECRET, SESSION, members, with_session
from fixtures.simulation import Simulation

NAMES = ["Apple", "Birch", "Cedar", "Dune"]


@pytest.mark.parametrize("order", [0, pytest.param(1, marks=pytest.mark.exhaustive)])
@pytest.mark.parametrize("place", ["list", "item", "lone"])
@pytest.mark.parametrize(
    ("href", "label", "is_plain_alone"),
    [
        ("/orders/{id}/cancel", "more", True),
        ("/orders/{id}/peruuta", "Peruuta tilaus {id}", True),
        ("/orders/{id}/torles", "Törlés", True),
        ("/users/{id}/ban.html", "Ban {name}", True),
        ("/help/tickets/delete/{id}", "x", True),
        ("/w?title={name}&action=rollback&token=9f3a%2B%5C", "Undo the edits by {name} now", True),
        ("/vote?id={id}&auth=ab12", "", True),
        ("/p.php?o={id}&do=stornieren", "取消", True),
        ("/s?o={id}&h=9f3ac2e17b5d", "▲", True),
        ("/u/{id}", "Abmelden", True),
        ("/jobs/retry/{id}", "Retry job {id}", True),
        ("/tyot/uusi/{id}", "Aja työ {id} uudelleen", True),
        ("/storno.php?nr={id}", "Bestellung {id} jetzt stornieren", True),
        ("/storno.php?nr={id}", "Stornieren {id}", True),
        ("/orders/ORD-A10{id}X/peruuta", "Peruuta", True),
        ("/orders/2026-010{id}/peruuta", "Peruuta", True),
        ("/viewtopic.php?t={id}&watch=topic&hash=1a2b3c4d", "Thema abonnieren", True),
        ("/orders/{id}/open", "Open", True),
        ("/orders/{id}/read", "Read", True),
        ("/orders/{id}/edit?status=closed", "Edit", True),
        ("/orders/{id}?tila=valmis", "Valmis", True),
        ("/index.php?page=storno&id={id}", "Storno", True),
        ("/index.php?p={id}&tykkaa=1", "♥", False),
        ("/orders.php?poista={id}", "Poista", False),
        ("/s.php?o={id}", "Peruuta {name} heti ja lopullisesti", False),
        ("/s.php?o={id}", "Tyhjennä history", False),
        ("/x/{id}", "Hyväksy", False),
        ("/orders/{id}?z=1", "承認", False),
        ("/order-{id}-annuleren.html", "Annuleren", False),
    ],
)
def test_a_link_that_acts_never_gets_the_session(href, label, is_plain_alone, place, order):
    if place == "lone" and not is_plain_alone:
        place = "list"
    items = dict(enumerate(NAMES[:1] if place == "lone" else NAMES, 7))
    acts = {n: tuple(t.format(id=n, name=name) for t in (href, label)) for n, name in items.items()}
    pages = {f"/orders/{n}": page(items[n], *[acts[n]] * (place == "item")) for n in items}
    rows = [[(f"/orders/{n}", items[n]), *[acts[n]] * (place != "item")] for n in items]
    pages["/"] = page("home", *(link for row in rows for link in row))
    server = Simulation(members(pages), order)
    assert {row["title"] for row in server.crawl(**SESSION)} == {"home", *items.values()}
    assert with_session(server) == set(pages)
    assert not any("token" in path or "auth" in path for path in server.paths)


def orders_with(*links, count=4):
    """Each order's page has these links, with its own id and a name that is shown nowhere else."""
    pages, targets = {}, {}
    for n, name in enumerate(["ann", "bob", "cyd", "dan"][:count], 101):
        own = [tuple(text.format(id=n, name=name) for text in link) for link in links]
        pages[f"/orders/{n}"] = page(f"order {n}", *own)
        targets |= {path: page(path) for path, _ in own}
    return pages | {"/": page("home", *((path, "Order") for path in pages))}, targets


@pytest.mark.parametrize(
    ("links", "count"),
    [
        ([("/tilaus_{id}_peru", "Peru")], 1),
        ([("/ocena/{id}/5", "5")], 1),
        ([(f"/ocena.php?nr={{id}}&ile={n}", f"{n} ★") for n in range(1, 6)], 4),
        ([("/banna/{name}", "Banna {name}")], 4),
        ([("/esta/{name}", "Estä {name}")], 4),
    ],
)
def test_an_action_on_an_items_own_page_never_gets_the_session(links, count):
    pages, targets = orders_with(*links, count=count)
    server = Simulation(members(pages | targets), order=2)
    server.crawl(**SESSION)
    assert with_session(server) == set(pages)


def test_its_look_alikes_do():
    pages, targets = orders_with(
        ("/order-{id}-invoice.html", "Lasku"),
        ("/order-{id}-tuotteet.pdf", "Tuotteet"),
        ("/{id}-uses-for-a-lamp.html", "Uses for a lamp"),
        ("/top-10-vinkit", "Vinkit"),
        ("/orders/{id}/2", "2"),
        *((f"/rivi/{{id}}/{n}", str(n)) for n in (10, 11)),
        ("/author/{name}", "By {name}"),
        ("/tag/{name}x", "Tag {name}x"),
    )
    server = Simulation(members(pages | targets))
    server.crawl(**SESSION)
    assert with_session(server) == {*pages, *targets}


def test_a_list_of_names_speaks_for_a_link_that_reads_like_a_command():
    pages, targets = orders_with(("/kunde/{name}", "Kunde {name}"), ("/mehr", "Mehr"))
    targets["/mehr"] = page("more", "/alle")
    targets["/alle"] = page("all", *((path, path[7:]) for path in targets if "kunde" in path))
    server = Simulation(members(pages | targets))
    server.crawl(**SESSION)
    assert with_session(server) == {*pages, *targets}


def test_an_action_below_an_items_name_never_gets_the_session():
    pages = {f"/blog/{n}": page(n, (f"/blog/{n}/piilota", "Piilota")) for n in NAMES}
    pages["/"] = page("home", *((path, path[6:]) for path in pages))
    server = Simulation(members(pages))
    assert len(server.crawl(**SESSION)) == 5 and with_session(server) == set(pages)


@pytest.mark.parametrize(
    ("href", "label"),
    [
        ("/t/{id}/{name}", "{name}"),
        ("/admin/notes/{id}/change/", "Note {id}"),
        ("/projects/{id}/issues", "Issues"),
        ("/orders/{id}", "Anzeigen"),
        ("/m/{id}", "Read more"),
        ("/newsletter/10{id}", "Newsletter issue 10{id}"),
        ("/minutes/10{id}", "Board meeting, {id} May 2026"),
        ("/minutes/20{id:02}/january", "January"),
        ("/order.php?id={id}", "Order details"),
        ("/bestellung.php?nr={id}", "Bestellung {id}"),
        ("/courses/{id}/modules", "Modules"),
        ("/courses/{id}/comments", "Kommentare"),
        ("/index.php?action=profile;u={id}", "Profil von {name}"),
        ("/lesson.php?n={id}", "Lesson {id}: {name}"),
        ("/projekte/{name}", "Projekt {name}"),
        ("/t/{id}/remove-{name}-stains", "Remove {name} stains"),
        ("/commit?repo=a&hash=9f3ac2e17b5d{id}a", "{name}"),
        ("/list?sort={name}", "Nach {name} sortieren"),
        ("/index.php?action=topic&id={id}", "{name}"),
        ("/2024/05/{name}/", "{name}"),
        ("/list?page={id}&pageToken=9f3ac2e17b5d{id}", "Next"),
        ("/commit?h=9f3ac2e17b5d{id}a", "{name}"),
    ],
)
def test_a_members_pages_still_get_it(href, label):
    links = [[t.format(id=n, name=name) for t in (href, label)] for n, name in enumerate(NAMES, 7)]
    pages = {path: page(path, "/") for path, _ in links} | {"/": page("home", *links)}
    assert len(Simulation(members(pages)).crawl(**SESSION)) == 5


def test_a_token_that_every_link_has_is_the_session():
    links = [(f"/{name}?user_token=9f3ac2e1", name) for name in [*NAMES, "Elm", "Fir"]]
    pages = {path: page(path, *links) for path, _ in links} | {"/": page("home", *links)}
    assert len(Simulation(members(pages)).crawl(**SESSION)) == 7


def test_a_link_in_doubt_is_tried_as_a_guest_or_reported(serve, crawl):
    pages = {"/": page("home", "/p/7/kuvaus", "/p/7/lasku"), "/p/7/lasku": page("private")}
    server = serve(lambda hit: page("public") if "kuvaus" in hit.path else members(pages)(hit))
    assert "were requested without your session" in crawl.run(server.url, **SESSION).log
    assert crawl.titles() == ["home", "public"] and with_session(server) == {"/"}
    assert crawl.verdicts(server.url)["/p/7/lasku"] == ("skipped", "action")
    crawl.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/lasku", **SESSION)
    assert crawl.titles() == ["home", "private", "public"]


@pytest.mark.parametrize("order", [None, 2, 4])
@pytest.mark.parametrize("place", ["list", "item", "text"])
@pytest.mark.parametrize(
    ("href", "label"),
    [
        ("/ban.php?user={}", "Ban {}"),
        ("/esta.php?kuka={}", "Estä {}"),
        ("/t.php?u={}", "{}をブロック"),
        ("/hallinta/ylenna/{}", "Ylennä"),
        ("/seuraa/{}", "Seuraa {}"),
        ("/people/{}/sperren", "Sperren"),
        ("/leute/{}/sperren", "{} sperren"),
        ("/?_switch_user={}", "{}"),
        ("/?als={}", "Als dieser Benutzer hier arbeiten"),
    ],
)
def test_an_action_on_a_name_never_gets_the_session(href, label, place, order):
    acts = {name: (href.format(name), label.format(name)) for name in ("ann", "bob", "cy")}
    pages = {f"/leute/{name}": page(name, *[acts[name]] * (place == "item")) for name in acts}
    rows = [[(f"/leute/{name}", name), *[acts[name]] * (place == "list")] for name in acts]
    pages["/"] = page("home", *(link for row in rows for link in row))
    if place == "text":
        pages = {"/": page("home", body="".join(f"<p>{n}</p>{anchors([acts[n]])}" for n in acts))}
    server = Simulation(members(pages), order)
    server.crawl(**SESSION)
    assert with_session(server) == set(pages)


@pytest.mark.parametrize(
    "link",
    [
        "<a href=/subscription/cancel>Cancel subscription</a>",
        "<a href=/inbox/mark-all-read>Mark all as read</a>",
        "<a href=/inbox/markAllRead>Alles gelesen</a>",
        "<a href='/index.php?hash=1a2b3c4d&mark=forums'>Foren als gelesen markieren</a>",
        "<a href=/tilaus/peruuta class=btn>Peruuta tilaus</a>",
        "<a href=/lopeta class='btn btn-danger'>Lopeta</a>",
        "<a href=/exit.php><img src=a.png></a>",
        "<a href=/ki.php><i class='icon i-42'></i></a>",
        "<a href=/kijelentkezes><i class='fa fa-sign-out'></i> Kijelentkezés</a>",
    ],
)
def test_a_lone_action_never_gets_the_session(link):
    pages = {"/": page("home", "/tilaus"), "/tilaus": page("plan", body=link)}
    server = Simulation(members(pages))
    server.crawl(**SESSION)
    assert with_session(server) == set(pages)


@pytest.mark.parametrize(
    "bar", ["<ul class='nav nav-tabs'>{}</ul>", "<nav><a href={own}>Kurssi</a>{}</nav>"]
)
def test_an_items_tabs_get_the_session_and_its_buttons_do_not(bar):
    pages = {"/": page("home", *((f"/kurssit/{n}", name) for n, name in enumerate(NAMES, 101)))}
    for own in [f"/kurssit/{n}" for n in range(101, 105)]:
        tabs = anchors([(f"{own}/ohjelma", "Ohjelma"), (f"{own}/cancel", "Peru")])
        tabs += f"<a href={own}/liity class=btn>Liity</a>"
        pages[own] = page(own, (f"{own}/poistu", "Poistu"), body=bar.format(tabs, own=own))
        pages[f"{own}/ohjelma"] = page(f"{own} plan")
    server = Simulation(members(pages))
    assert len(server.crawl(**SESSION)) == 9 and with_session(server) == set(pages)


@pytest.mark.parametrize("max_pages", [0, 100])  # With a low cap, sitemaps are read last.
def test_a_sitemap_speaks_for_a_link_and_its_like(max_pages):
    pages = {f"/p/{n}/kuvaus": page(f"about {n}") for n in (7, 8)}
    pages["/"] = page("home", *((path, "Kuvaus") for path in pages), ("/p/7/poistu", "Poistu"))
    listed = urlset(["http://site.test/p/7/kuvaus"])
    pages["/sitemap.xml"] = Reply(listed, headers={"Content-Type": "text/xml"})
    server = Simulation(members(pages))
    assert len(server.crawl(max_pages=max_pages, **SESSION)) == 3
    assert "/p/7/poistu" not in with_session(server)


def test_a_guests_version_is_marked_and_counted_and_a_resume_replaces_it(serve, crawl):
    def site(hit):
        if hit.path == "/":
            return page("home", *((f"/juttu.php?id={n}", "Koko juttu") for n in (7, 8, 9)))
        if hit.path.startswith("/juttu"):
            return page(f"story {hit.path[-1]}" if SECRET in str(hit.headers) else "teaser")
        return None

    def warnings():
        return sitecrawler.open_crawl(crawl.folder / crawl.name).warnings

    server = serve(site)
    assert "gave a guest no page" not in crawl.run(server.url, **SESSION).log
    assert ("page", "as_guest") in crawl.verdicts(server.url).values()
    assert "a guest's version of 3 pages" in warnings()[0]
    crawl.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/juttu", **SESSION)
    assert crawl.titles() == ["home", "story 7", "story 8", "story 9"] and not warnings()
    assert ("page", "as_guest") not in crawl.verdicts(server.url).values()


def test_a_guest_that_is_sent_home_for_good_is_reported(serve, crawl):
    home = page("home", ("/p/7/lasku", "Lasku"))
    server = serve({"/": home, "/p/7/lasku": redirect("/", 301)})
    assert "were requested without your session" in crawl.run(server.url, **SESSION).log


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize(
    "target", ["/orders/7/cancel?token=9f3ac2e1", "/orders/7/peruuta", "/peru.cgi?token=9f3ac2e1"]
)
def test_a_redirect_does_not_take_the_session_to_an_action(target, is_linked):
    pages = {"/": page("home", "/go", *[(target, "Peru")] * is_linked), "/go": redirect(target)}
    server = Simulation(members(pages))
    server.crawl(**SESSION)
    assert with_session(server) == set(pages)
    assert not any("token" in path for path in server.paths)


def test_a_start_urls_redirect_does_not_either(serve, crawl):
    server = serve(members({"/": redirect("/orders/7/cancel?token=9f3ac2e1")}))
    assert "it may act" in crawl.run(server.url, code=1, **SESSION).log
    assert with_session(server) == {"/"}


@pytest.mark.parametrize(
    ("link", "target"),
    [("/t/7", "/t/7/apple"), ("/a", "/a?token=9f3ac2e1"), ("/latest", "/orders/7/modules")],
)
def test_a_redirect_to_a_page_keeps_the_session(link, target):
    pages = {"/": page("home", link), link: redirect(target), target: page("target")}
    assert len(Simulation(members(pages)).crawl(**SESSION)) == 2


def test_a_check_beyond_the_folder_does_not_act():
    acts = [("/orders/7/peruuta", "Peruuta"), ("/w?id=7&token=9f3ac2e1", "Go")]
    pages = {"/in/": page("home", ("/about", "About"), *acts), "/about": page("About")}
    server = Simulation(members(pages))
    server.crawl(start_url=f"{server.url}/in/", folder=True, check="external", **SESSION)
    assert with_session(server) == set(pages)
