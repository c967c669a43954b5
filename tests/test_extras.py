"""A short crawl with each library. `make lowest` runs these on the lowest versions we allow."""

import gzip
import re
import shutil
import subprocess
import sys
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import brotli
import openpyxl
import pyarrow.parquet
import pytest
from warcio import ArchiveIterator

from fixtures.floors import requirements
from fixtures.members import PASSWORD, USER, Club
from fixtures.office import docx, paragraph, slides, xlsx
from fixtures.pages import page, tree, urlset
from fixtures.pdfs import pdf, served
from fixtures.server import Reply, redirect
from fixtures.services import ROOT
from sitecrawler.utils.zstandard import zstd

pytestmark = pytest.mark.process


def test_every_library_that_we_import_has_a_floor_and_the_unstable_ones_a_ceiling():
    def plain(name):
        return re.sub(r"[_.]", "-", name.lower())

    source = "".join(path.read_text() for path in (ROOT / "sitecrawler").rglob("*.py"))
    modules = set(re.findall(r"^ *(?:from (\w+)[\w.]* import|import (\w+)[\w.]*$)", source, re.M))
    libraries = packages_distributions()
    imported = {plain(each) for pair in modules for each in libraries.get("".join(pair), ())}
    bounds = {plain(each.partition(">=")[0]): each.partition(">=")[2] for each in requirements()}
    assert all(bounds.values()) and imported - bounds.keys() <= {"sitecrawler"} < imported
    unstable = {name for name, bound in bounds.items() if bound.startswith("0.")}
    assert all("<" in bounds[name] for name in unstable | {"scrapy", "aiohttp"})


def test_no_extra(serve, crawl):
    packers = {"gzip": gzip.compress, "br": brotli.compress, "zstd": zstd.compress}
    site = {
        f"/{name}": Reply(pack(page(name).encode()), headers={"Content-Encoding": name})
        for name, pack in packers.items()
    }
    site["/moved"] = redirect("/listed", Set_Cookie="seen=1")
    site["/"] = page("home", *site, "/no", head="<link rel=stylesheet href=/a.css>")
    site |= {"/listed": page("listed"), "/sitemap.xml": urlset(["/listed"])}
    site["/robots.txt"] = "User-agent: *\nDisallow: /no"
    site["/a.css"] = Reply("p { background: url(/gone.png) }", headers={"Content-Type": "text/css"})
    server = serve(site)
    columns = {"content": "markdown", "fields": "all", "css_h": "h1::text", "xpath_p": "//p"}
    crawl.run(server.url, check="all", **columns)
    assert sorted(row["h"] for row in crawl.feed()) == ["br", "gzip", "home", "listed", "zstd"]
    assert "/gone.png" in server.paths and "/no" not in server.paths
    crawl.command("report")
    assert "gone.png" in (crawl.folder / "report.html").read_text()


def test_signing_in(crawl, monkeypatch):
    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", PASSWORD)
    with Club(size=3) as club:
        crawl.run(club.url, login_url=club.login_url, login_user=USER)
    assert len(crawl.feed()) >= 3


def test_redis(serve, shared):
    shared.run(serve(tree(5)).url)
    assert len(shared.table("pages")) == 5


def test_render(serve, crawl, browser):
    app = "<title>App</title><body><script>document.body.append('Drawn ', 6 * 7)</script>"
    crawl.run((server := serve({"/": app})).url, **browser)
    assert crawl.contents(server.url) == {"/": "Drawn 42"}


def test_pdf_warc_parquet_and_xlsx(serve, crawl):
    server = serve({"/": page("home", "/a.pdf"), "/a.pdf": served(pdf("Text", title="pdf"))})
    crawl.run(server.url, "-O", "a.parquet", "-O", "a.xlsx", documents="pdf", warc="a.warc.gz")
    rows = pyarrow.parquet.read_table(crawl.folder / "a.parquet").to_pylist()
    contents = {row["title"]: row["content"] for row in rows}
    assert len(rows) == 2 and "home" in contents and contents["pdf"] == "Text"
    assert openpyxl.load_workbook(crawl.folder / "a.xlsx").active.max_row == 3
    with (crawl.folder / "a.warc.gz").open("rb") as file:
        kinds = [record.rec_type for record in ArchiveIterator(file, check_digests="raise")]
    assert kinds.count("response") == len(server.hits)


def test_office_and_markdown(serve, crawl):
    bodies = {"/a.docx": docx(paragraph("Word")), "/a.pptx": slides(), "/a.md": "# Text"}
    bodies["/a.xlsx"] = xlsx(Excel={"A1": 1})
    site = {path: served(body, "application/octet-stream") for path, body in bodies.items()}
    crawl.run(serve({"/": page("Home", *site), **site}).url, documents="docx,pptx,xlsx,text")
    assert crawl.titles() == ["Excel", "Home", "Text", "Tides", "Word"]


def test_deploy(serve, tmp_path):
    for name in ("README.md", "pyproject.toml", "scrapy.cfg", "setup.py"):
        shutil.copy(ROOT / name, tmp_path)
    shutil.copytree(ROOT / "sitecrawler", tmp_path / "sitecrawler")
    deploy = [Path(sys.executable).with_name("scrapyd-deploy"), "--build-egg", "site.egg"]
    subprocess.run(deploy, cwd=tmp_path, capture_output=True, check=True)
    shutil.rmtree(tmp_path / "sitecrawler")
    assert b"[scrapy]" in zipfile.ZipFile(tmp_path / "site.egg").read("EGG-INFO/entry_points.txt")
    script = "import sys; sys.path.insert(0, 'site.egg'); from sitecrawler import cli; cli.main()"
    command = [sys.executable, "-c", script, serve(tree(3)).url, "-O", "pages.jsonl"]
    subprocess.run(command, cwd=tmp_path, capture_output=True, check=True)
    assert len((tmp_path / "pages.jsonl").read_text().splitlines()) == 3
