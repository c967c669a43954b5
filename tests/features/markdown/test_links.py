"""With `relative_links`, the folder reads offline."""

import re
from urllib.parse import unquote

import pytest

from fixtures.pages import page
from fixtures.server import redirect
from fixtures.simulation import Simulation

CODE = "[a](http://site.test/docs/a)"
TARGETS = "/", "/docs/a#use", "/docs/A", "/old", "/copy", "/list?page=2", "/b (1)", "/gone", "/new"


@pytest.mark.parametrize("stores_html", [True, False])
def test_links_to_rows_lead_to_their_files_and_all_else_is_as_it_was(tmp_path, stores_html):
    body = f"<p><code>{CODE}</code> {CODE}</p><pre>``\n{CODE}</pre>"
    site = {
        "/": page("Home", "/docs/a"),
        "/docs/a": page("a", *TARGETS, "http://other.test/", body=body),
        "/docs/A": page("A"),
        "/old": redirect("/list?page=2"),
        "/copy": page("Home", "/docs/a"),
        "/list?page=2": page("List"),
        "/b%20(1)": page("B"),
    }
    folder = tmp_path / "pages"

    def crawl(job, **options):
        simulation = Simulation(site)
        simulation.folder, simulation.epoch = tmp_path / job, Simulation.epoch + len(job) * 1000
        options["SITECRAWLER_STORE_HTML"] = stores_html
        simulation.crawl(markdown_dir=str(folder), relative_links=True, **options)
        text = (folder / "docs/a.md").read_text()
        assert text.count(CODE) == 2 and "/docs/a)" in text.split("```")[0].split("`")[2]
        return re.findall(r"\[more\]\((\S+?)\)(?!\S)", text)

    def title_at(link):
        path = folder / "docs" / unquote(link.partition("#")[0])
        return link if "://" in link else re.search('title: "(.*)"', path.read_text())[1]

    links = crawl("a")
    absolute = ["http://site.test/gone", "http://site.test/new", "http://other.test/"]
    assert list(map(title_at, links)) == ["Home", "a", "A", "List", "Home", "List", "B", *absolute]
    assert links[:2] == ["../index.md", "a.md#use"]
    site["/new"] = page("New")
    assert crawl("ab", since=str(tmp_path / "a")) == [*links[:-2], "../new.md", links[-1]]
