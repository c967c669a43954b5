"""Many sites, corrections, replay and streaming, from the installed wheel in a user's project."""

import json

import pytest

from fixtures.many_sites import PARKED
from fixtures.pages import page, tree
from fixtures.server import Reply, redirect


@pytest.fixture(autouse=True)
def quick(project):
    project.set(DOWNLOAD_DELAY=0, CONCURRENT_REQUESTS_PER_DOMAIN=4, USER_AGENT="shop/1")


def paths_in(installed, server, name="pages.jsonl"):
    return sorted(row["url"].removeprefix(server.url) for row in installed.feed(name))


def test_a_list_of_sites(installed, serve):
    servers = [serve(each) for each in (tree(30), PARKED, PARKED, lambda _: Reply("No", 403))]
    (installed.folder / "sites.txt").write_text("\n".join(each.url for each in servers))
    log = installed.sitecrawler("--url-list", "sites.txt", "--max-pages-per-site", "5").log
    assert f"Warning:  127.0.0.1:{servers[3].port}: " in log and len(servers[0].paths) == 5
    done = installed.sitecrawler(
        "export", "sites", "-O", "-:json", "--exclude", servers[1].url + "/"
    )
    rows = [(row["pages"], row["complete"]) for row in json.loads(done.out)]
    assert rows == [(5, False), (1, True), (0, False)] and "latest" in done.log


def test_a_correction_a_replay_and_a_fresh_start(installed, project, serve):
    tags = [f"/tag/{name}" for name in ("red", "green", "blue", "grey", "pink", "teal")]
    site = {"/": page("Home", "/old", *tags), "/old": redirect("/new", 301), "/new": page("New")}
    server = serve(site | {path: page(path) for path in (*tags, "/extra")})
    log = installed.sitecrawler(server.url, "--job", "job").log
    assert "/old" not in log and "1 redirect" in log
    assert "/tag/'" in installed.sitecrawler("status").out

    installed.sitecrawler(server.url, server.url + "/extra", "--job", "job", "--exclude", "/tag/")
    assert paths_in(installed, server) == ["/", "/extra", "/new"]

    project.write("""
        class Links(SiteSpider):
            name = "links"

            def parse(self, response):
                yield {"url": response.url, "links": len(response.css("a"))}
    """)
    requests = len(server.hits)
    installed.sitecrawler("crawl", "links", "--replay", "job", "-O", "links.jsonl")
    assert sorted(row["links"] for row in installed.feed("links.jsonl")) == [0, 0, 7]
    assert len(server.hits) == requests

    server.site = {"/": page("Only")}
    assert "Did you mean --fresh?" in installed.sitecrawler(server.url, "--frsh", code=2).log
    installed.sitecrawler(server.url, "--job", "job", "--fresh")
    assert [row["title"] for row in installed.feed()] == ["Only"]


def test_python_streams_with_the_projects_settings(installed, serve):
    server = serve(tree(12))
    script = f"""if True:
        import sitecrawler
        rows = sitecrawler.stream({server.url!r})
        print(len(list(rows)), *(row["content"][:8] for row in rows.crawl.table(
            "pages", content="markdown", include="/p/3$")))
    """
    assert installed.python("-c", script).out == "12 # Page 3\n"
    assert {hit.headers["User-Agent"] for hit in server.hits} == {"shop/1"}
