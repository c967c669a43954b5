"""Real manuals, against what wget reaches of them."""

import subprocess
from urllib.parse import unquote

import pytest

from fixtures.server import Reply
from fixtures.services import DOCUMENTATION, Nginx, program
from fixtures.simulation import Simulation
from sitecrawler import open_crawl


@pytest.fixture
def site(manual, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with Nginx(folder, DOCUMENTATION[manual]) as nginx:
        wget = [program("wget"), "-q", "-r", "-l", "inf", "--delete-after", "-A", "html", nginx.url]
        subprocess.run(wget, cwd=folder)
        yield nginx, set(nginx.take_pages())


def assert_each_page_once(reached_by_wget, served, rows, traps):
    assert len(reached_by_wget) > 500 and set(served) >= reached_by_wget
    assert len(served) == len(set(served))
    assert len({row["content_hash"] for row in rows}) == len(rows) == len(served) - 1  # /index.html
    assert not traps


@pytest.mark.process
@pytest.mark.parametrize("manual", ["postgresql-doc-15"])
def test_every_page_that_wget_reaches_once(site, crawl):
    nginx, reached_by_wget = site
    crawl.run(nginx.url)
    assert_each_page_once(reached_by_wget, nginx.take_pages(), crawl.feed(), crawl.table("traps"))


@pytest.mark.exhaustive
@pytest.mark.parametrize("manual", ["python3.11-doc"])
def test_it_is_so_where_some_pages_look_alike(manual, site, tmp_path):
    """The clock is simulated, since on a slow machine two short indexes prompt an outage probe."""
    served = []

    def files(hit):
        path = DOCUMENTATION[manual] / (unquote(hit.path)[1:] or "index.html")
        if not path.is_file():
            return None
        if path.suffix != ".html":
            return Reply(path.read_bytes(), headers={"Content-Type": "application/octet-stream"})
        served.append(hit.path)
        return Reply(path.read_bytes())

    server = Simulation(files)
    server.folder = tmp_path
    rows = server.crawl()
    assert_each_page_once(site[1], served, rows, list(open_crawl(tmp_path).table("traps")))
