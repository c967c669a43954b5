"""Each site has its own duplicates, traps and verdict."""

import html

import pytest

import sitecrawler
from fixtures.many_sites import PARKED, SHELL, ManySites
from fixtures.marks import exhaustive
from fixtures.pages import page, tree, urlset
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation
from fixtures.traps import generate


def walled(hit):
    if hit.path.startswith("/login"):
        return "<title>Sign in</title><form><input name=user><input type=password name=pw></form>"
    return None if "." in hit.path else redirect(f"/login?next={hit.path}")


@pytest.fixture
def mixed(serve, crawl):
    """Ten sites in a list, by what is the matter with each."""
    sites = {
        "sound": tree(40),
        "mirror": tree(40),
        "parked": PARKED,
        "parked too": PARKED,
        "copies": {"/": page("Home", "/a", "/b"), "/a": page("Same"), "/b": page("Same")},
        "forbidden": lambda hit: Reply("Forbidden", 403),
        "shell": SHELL,
        "walled": walled,
        "moved": {"/": redirect("http://elsewhere.test/", 301)},
        "refused": {},
    }
    servers = {name: serve(site) for name, site in sites.items()}
    servers["refused"].stop()
    (crawl.folder / "sites.txt").write_text("\n".join(each.url for each in servers.values()))
    return servers


def name_of(server):
    return f"127.0.0.1:{server.port}"


def test_each_site_has_a_row_and_those_that_failed_are_named(crawl, mixed):
    log = crawl.run(None, url_list="sites.txt", fields="site").log
    rows = dict(zip(mixed, crawl.table("sites"), strict=True))
    assert [row["site"] for row in rows.values()] == list(map(name_of, mixed.values()))
    assert list(rows["sound"]) == ["site", "complete", "verdict", "pages", "left_out"]
    assert [row["pages"] for row in rows.values()] == [40, 40, 1, 1, 2, 0, 1, 1, 0, 0]
    assert [row["complete"] for row in rows.values()] == [True] * 5 + [False] * 5
    causes = {
        "forbidden": "403",
        "shell": "--render",
        "walled": "needs a login",
        "moved": "redirects out of scope, to http://elsewhere.test/",
        "refused": "unreachable",
    }
    for name, cause in causes.items():
        assert cause in rows[name]["verdict"]
        [line] = [each for each in log.splitlines() if f"Warning:  {rows[name]['site']}: " in each]
        assert cause.lstrip("-") in line
    assert "10: 5 complete, 3 failed, 1 blocked, 1 in need of a browser" in log
    assert "5 of its 10 sites are not complete" in crawl.command("status").out

    assert all(row["url"].split("/")[2] == row["site"] for row in crawl.feed())
    crawl.command("report", "-O", "report.html")
    report = html.unescape((crawl.folder / "report.html").read_text())
    assert all(
        f">{row['site']}</td>" in report and row["verdict"][:60] in report for row in rows.values()
    )


def test_a_resume_tries_only_the_sites_that_failed_or_were_blocked(crawl, mixed):
    crawl.run(None, url_list="sites.txt")
    assert "site" not in crawl.feed()[0]
    before = {name: len(server.paths) for name, server in mixed.items()}
    for name in ("forbidden", "walled", "refused"):
        mixed[name].site = tree(3)
    mixed["refused"].start()
    crawl.run(None, url_list="sites.txt")
    again = {name for name, server in mixed.items() if len(server.paths) > before[name]}
    assert again == {"forbidden", "walled", "refused"}
    rows = dict(zip(mixed, crawl.table("sites"), strict=True))
    assert all((rows[name]["complete"], rows[name]["pages"]) == (True, 3) for name in again)
    assert "Sign in" not in crawl.titles() and not rows["shell"]["complete"]
    exported = crawl.table("pages", "--fields", "site,h1")
    assert all(row["url"].split("/")[2] == row["site"] and "h1" in row for row in exported)


def test_the_run_fails_if_most_sites_do(serve, crawl):
    servers = [serve(tree(50)), serve(lambda hit: Reply("Forbidden", 403)), serve(walled)]
    log = crawl.run("\n".join(each.url for each in servers), code=5).log
    assert "2 of the 3 sites failed or are blocked." in log


def test_a_site_that_only_redirects_to_another_of_the_list_has_not_failed(tmp_path):
    server = ManySites(
        {"old.test": {"/": redirect("http://new.test/", 301)}, "new.test": tree(5)}, tmp_path
    )
    server.crawl()
    assert server.stored.complete and server.pages == {"old.test": 0, "new.test": 5}
    assert server.verdicts["old.test"]["verdict"].endswith("redirects to http://new.test/")


def test_a_list_of_more_sites_than_the_notes_name(serve, crawl, monkeypatch):
    monkeypatch.setattr("sitecrawler.core.seeding._MOST_NOTED", 1)
    servers = [serve(tree(size)) for size in (2, 3, 4)]
    (crawl.folder / "sites.txt").write_text("\n".join(each.url for each in servers))
    crawl.run(None, url_list="sites.txt")
    assert [row["pages"] for row in crawl.table("sites")] == [2, 3, 4]


@pytest.mark.parametrize(
    "name",
    ["pagination_repeats", *exhaustive(["calendar", "session_parameter", "filters", "wiki"])],
)
def test_sites_with_the_same_traps_and_text_each_come_out_as_they_would_alone(tmp_path, name):
    alone = Simulation(site := generate(name, 1), 2)
    (tmp_path / "alone").mkdir()
    alone.folder = tmp_path / "alone"
    rows, has_traps = alone.crawl(), any(sitecrawler.open_crawl(alone.folder).table("traps"))
    # Crawled alone, the shop with filters gives 112 to 128 rows, by the order of its responses.
    spread = len(rows) / (7 if name == "filters" else 10)
    server = ManySites({f"{each}.test": generate(name, 1) for each in "abc"}, tmp_path, 2)
    together = server.crawl()
    for host, own in server.sites.items():
        assert not own.not_once_in([row for row in together if f"//{host}/" in row["url"]])
        assert own.requests <= own.budget and abs(server.pages[host] - len(rows)) <= spread
    assert not site.missing
    with_traps = {trap["pattern"][:6] for trap in server.stored.table("traps")}
    assert with_traps == ({*server.sites} if has_traps else set())


def test_one_sites_trap_holds_back_nothing_of_another_and_is_exempted_alone(tmp_path):
    def listing(real):
        def site(hit):
            if not hit.path.startswith("/list"):
                return page("Home", "/list?page=1") if hit.path == "/" else None
            number = int(hit.path.partition("=")[2])
            onward = [(f"?page={number + 1}", "next")]
            return page(f"Part {number}" if number <= real else "Nothing here", *onward)

        return site

    server = ManySites(
        {"a.test": listing(3), "b.test": listing(3), "c.test": listing(90)}, tmp_path
    )
    server.crawl()
    assert server.pages["c.test"] > 90
    patterns = {trap["pattern"] for trap in server.stored.table("traps")}
    assert patterns == {f"{host}/list?page" for host in server.sites}
    before = [len(server.hits_at(host)) for host in server.sites]
    server.crawl(SITECRAWLER_TRAP_EXEMPT="b.test/list?page", max_pages_per_site=250)
    assert [len(server.hits_at(host)) for host in ("a.test", "c.test")] == before[::2]
    assert len(server.hits_at("b.test")) >= 250


def test_a_refresh_deletes_nothing_of_one_site_that_has_become_a_placeholder(serve, crawl):
    servers = [serve(tree(size)) for size in (30, 8, 8)]
    urls, later = "\n".join(each.url for each in servers), crawl.another()
    crawl.run(urls, markdown_dir="md")
    servers[1].site, servers[2].site = {"/": page("Welcome to nginx!")}, tree(7)

    def files():
        return len(list((crawl.folder / "md").rglob("*.md")))

    log = later.run(urls, since=crawl.name, markdown_dir="md").log
    assert files() == 45 and f"{name_of(servers[1])}: 7 of the earlier crawl's 8 pages" in log
    assert [row["complete"] for row in later.table("sites")] == [True, False, True]
    later.run(urls, since=crawl.name, markdown_dir="md", accept_removal=True)
    assert files() == 38 and all(row["complete"] for row in later.table("sites"))


def test_pages_are_unchecked_if_their_sitemap_on_a_cdn_cannot_be_read(serve, crawl):
    first, second, cdn = serve(tree(3)), serve(None), serve({})
    own = {"/robots.txt": f"Sitemap: {cdn.url}/map.xml", "/orphan": page("Orphan")}
    second.site = lambda hit: own.get(hit.path) or tree(9)(hit)
    cdn.site = {"/map.xml": urlset([second.url + "/orphan"])}
    urls, later = f"{first.url}\n{second.url}", crawl.another()
    crawl.run(urls)
    assert "it was read" in crawl.command("explain", cdn.url + "/map.xml").out
    cdn.site = {"/map.xml": Reply("", 400)}
    later.run(urls)
    crawl.typed("diff", crawl.name, later.name, "-O", "changes.csv")
    assert f"{second.url}/orphan,unchecked," in (crawl.folder / "changes.csv").read_text()


def test_a_replay_and_a_filtered_export_keep_the_sites_apart(serve, crawl):
    servers = [serve(PARKED), serve(PARKED)]
    (crawl.folder / "sites.txt").write_text("\n".join(each.url for each in servers))
    crawl.run(None, url_list="sites.txt", fields="site")
    crawl.run(None, replay=crawl.name, JOBDIR="again", feed="again.jsonl")
    assert sorted(row["site"] for row in crawl.feed("again.jsonl")) == sorted(map(name_of, servers))
    [row] = crawl.table("sites", "--exclude", servers[0].url + "/")
    assert row["site"] == name_of(servers[1])
