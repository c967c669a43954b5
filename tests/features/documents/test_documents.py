"""--documents pdf."""

import gzip
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from fixtures.browser import chromium
from fixtures.pages import page, prose
from fixtures.pdfs import pdf, served
from fixtures.server import Reply, redirect
from sitecrawler.features.documents.convert import File, as_html
from sitecrawler.features.documents.pages import TooLongError
from sitecrawler.page.media import PDF, verbatim_text

REPORT = pdf("Café prices <b> & more\nTea is 3 €", "The second page", title="Annual report")


def pdf_as_html(body, max_text):
    return as_html(File(body, PDF), max_text)


@pytest.mark.process
def test_each_pdf_is_a_row_or_has_a_reason(serve, either):
    files = {
        "/report.pdf": served(REPORT),
        "/again.pdf": served(REPORT),
        "/get?id=7": served(pdf("First line\nand more of it"), "application/octet-stream"),
        "/packed.pdf": served(gzip.compress(pdf("Packed")), **{"Content-Encoding": "gzip"}),
        "/guarded.pdf": served(pdf("Read only", password="")),
        "/scan1.pdf": served(pdf("", width=500)),
        "/scan2.pdf": served(pdf("", width=501)),
        "/locked.pdf": served(pdf("Secret", password="x")),
        "/cut.pdf": served(REPORT[:200]),
        "/false.pdf": served(b"<html>Not found"),
        "/huge.pdf": served(pdf(prose(1, 9000))),
        "/archive.zip": served(iter(lambda: b"PK" * 5000, None), "application/octet-stream"),
        "/latest": redirect("/new.pdf"),
    }
    home = page("Home", *files, "/report.pdf#page=2")
    server = serve({"/": home, "/new.pdf": served(pdf("Newest")), **files})
    log = either.run(
        server.url, documents="pdf", DOWNLOAD_MAXSIZE=100_000, check="fragments", code=5
    ).log
    rows = {row["title"] or row["url"][-9:]: row for row in either.feed()}
    assert rows.keys() == {
        *("Home", "Annual report", "First line", "Packed", "Read only", "Newest"),
        *("scan1.pdf", "scan2.pdf"),
    }
    report = rows["Annual report"]
    assert report["content"] == "Café prices <b> & more\nTea is 3 €\nThe second page"
    assert (report["content_type"], report["size"]) == ("application/pdf", len(REPORT))
    assert rows["Home"]["content"].startswith("Home") and rows["scan1.pdf"]["content"] == ""
    verdicts = either.verdicts(server.url)
    assert {
        path: reason for path, (outcome, reason) in verdicts.items() if outcome == "skipped"
    } == {
        "/locked.pdf": "locked_document",
        "/cut.pdf": "broken_document",
        "/false.pdf": "broken_document",
        "/huge.pdf": "too_large",
        "/archive.zip": "not_html",
        "/sitemap.xml": "no_sitemap",
        "/sitemap_index.xml": "no_sitemap",
    }
    assert "the PDF needs a password" in log and either.table("broken") == []


def test_many_small_pdfs_are_no_trap(serve, crawl):
    files = {
        f"/get?doc={n}": served(pdf(f"Invoice {n}" if n % 2 else "", width=n + 99))
        for n in range(120)
    }
    crawl.run(serve({"/": page("Home", *files), **files}).url, documents="pdf")
    assert len(crawl.feed()) == 121


def test_a_pdf_in_a_refresh_and_as_markdown(serve, crawl):
    def same(hit):
        return Reply(status=304) if "If-None-Match" in hit.headers else served(REPORT, ETag='"1"')

    site = {"/": page("Home", "/a.pdf", "/b.pdf"), "/a.pdf": same, "/b.pdf": served(pdf("Old"))}
    server, options = serve(site), {"documents": "pdf", "markdown_dir": "out"}
    crawl.run(server.url, **options)
    old = {row["url"]: row for row in crawl.feed()}[server.url + "/a.pdf"]
    site["/b.pdf"] = served(pdf("New"))
    crawl.another().run(server.url, since=crawl.name, **options)
    rows = {row["url"].removeprefix(server.url): row for row in crawl.feed()}
    assert rows["/a.pdf"] | {"fetched_at": ""} == old | {"fetched_at": "", "change": "unchanged"}
    assert (rows["/b.pdf"]["change"], rows["/b.pdf"]["content"]) == ("changed", "New")
    assert "Tea is 3 €" in (crawl.folder / "out" / "a.pdf.md").read_text()
    log = crawl.another().run(server.url, since=crawl.name).log
    assert crawl.titles() == ["Home"] and "2 unchecked" in log


def test_a_short_pdf_that_is_only_saved_again_reads_the_same():
    assert pdf_as_html(pdf("Tea"), 0) == pdf_as_html(pdf("Tea", width=700), 0)
    assert pdf_as_html(pdf(""), 0) != pdf_as_html(pdf("", width=700), 0)


def test_a_pdf_that_chromium_printed():
    text = f"Größe und Привет. {prose(1, 1500)}"

    def printed():
        with chromium() as tab:
            tab.set_content(f"<title>Printed</title><p>{text}")
            return tab.pdf()

    with ThreadPoolExecutor(1) as thread:
        body = thread.submit(printed).result()
    html = pdf_as_html(body, 0)
    assert "<title>Printed</title>" in html and verbatim_text(html).split() == text.split()
    with pytest.raises(TooLongError):
        pdf_as_html(body, 5000)


def test_without_the_extra_it_is_refused_before_any_request(serve, tmp_path):
    server = serve({})
    (tmp_path / "pypdfium2.py").write_text("raise ImportError")
    command = [sys.executable, "-m", "sitecrawler", server.url, "--documents", "pdf"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 2 and "pip install '.[pdf]'" in done.stderr and not server.hits
