import subprocess

import pytest

from fixtures.marks import exhaustive
from fixtures.services import DOCUMENTATION, Nginx, program

pytestmark = pytest.mark.process


@pytest.fixture(params=["postgresql-doc-15", *exhaustive(["python3.11-doc"])])
def site(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("nginx")
    with Nginx(folder, DOCUMENTATION[request.param]) as nginx:
        wget = [program("wget"), "-q", "-r", "-l", "inf", "--delete-after", "-A", "html", nginx.url]
        subprocess.run(wget, cwd=folder)
        yield nginx, set(nginx.take_pages())


def test_every_page_that_wget_reaches_once(site, crawl):
    nginx, reached_by_wget = site
    crawl.run(nginx.url)
    served, rows = nginx.take_pages(), crawl.feed()
    assert len(reached_by_wget) > 500 and set(served) >= reached_by_wget
    assert len(served) == len(set(served))
    assert len({row["content_hash"] for row in rows}) == len(rows) == len(served) - 1  # /index.html
    assert not crawl.table("traps")
