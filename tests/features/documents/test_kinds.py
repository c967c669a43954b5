"""--documents with Office and text files, embedded documents, and those that are passed by."""

import sys
from datetime import datetime

import pytest

from fixtures.office import ENCRYPTED, docx, paragraph, slides, xlsx, zipped
from fixtures.pages import page
from fixtures.pdfs import pdf, served
from fixtures.server import Reply
from sitecrawler.config.arguments import Arguments
from sitecrawler.page.document import parse_document
from sitecrawler.page.file_types import DOCX, PPTX, XLSX
from sitecrawler.utils.errors import RefusedError

ANY = "application/octet-stream"
HALF = (
    "<m:oMath><m:f><m:num><m:r><m:t>1</m:t></m:r></m:num>"
    "<m:den><m:r><m:t>a+b</m:t></m:r></m:den></m:f></m:oMath>"
)
LINKS = "".join(
    f'<w:hyperlink r:id="l{n}"><w:r><w:t>link{n}</w:t></w:r></w:hyperlink>' for n in (0, 1)
)
CELLS = "".join(f"<w:tc>{paragraph(text)}</w:tc>" for text in ("Boat", "Fee"))
WORD = docx(
    paragraph("Moorings", "Heading1", '<w:bookmarkStart w:id="0" w:name="_Toc1"/>'),
    paragraph("A &lt;script&gt; is ", more=HALF),
    paragraph("See ", more=LINKS),
    f"<w:tbl><w:tr>{CELLS}</w:tr><w:tr>{CELLS}</w:tr></w:tbl>",
    footer="Harbour office",
    links=["https://elsewhere.test/", "javascript:alert(1)"],
    **{"mammoth/style-map": "p => script"},
)
SHEETS = xlsx(
    Prices={
        "A1": "For 2024",
        "A3": "Item",
        "B3": "Since",
        "C3": "Tax",
        "A4": "Tea",
        "B4": datetime(2024, 3, 1),
        "C4": 0.07,
    },
    Empty={},
    Far={"A1": 0.1 + 0.2, "XFD1048576": "corner"},
)
PLAIN = 'Größe <meta charset="koi8-r">\nsecond & line\n\n\n    indented   text\nend'
MARKDOWN = """---
title: "Read me"
---
# Install

<script>alert(1)</script> <a href="/unlinked">raw</a> [link](/unlinked) ![map](/unlinked.png)

```sh
make
```
"""
DOCUMENTS = {
    "/a.docx": served(WORD, DOCX),
    "/talk": served(slides(), "application/zip"),
    "/get.php?id=1": served(SHEETS, ANY, **{"Content-Disposition": 'inline; filename="p.XLSX"'}),
    "/notes.txt": served(PLAIN.replace("\n", "\r\n").encode("cp1252"), "text/plain"),
    "/LICENSE": served("Всё можно".encode("utf-16"), "text/plain"),
    "/README.md": served(MARKDOWN, "text/plain"),
}
OTHER_FILES = {
    **dict.fromkeys(("/robots.txt", "/a.js", "/a.css", "/a.js.map"), served("# x", "text/plain")),
    "/sitemap.txt": served("http://elsewhere.test/", "text/plain"),
    "/files.zip": served(zipped({"a.docx": WORD, "word/document.xml": ""}), "application/zip"),
    "/old.doc": served(ENCRYPTED[:2000], "application/msword"),
}


def site_of(files, **home):
    return {"/": page("Home", *files, **home), **files}


def by_path(rows, server):
    return {row["url"].removeprefix(server.url): row for row in rows}


@pytest.mark.process
def test_each_kind_is_a_row_with_its_structure(serve, crawl):
    unread = {
        "/api": served('{"a": 1}', "text/plain"),
        "/endless": served(iter(lambda: bytes(5000), None), "text/plain"),
    }
    server = serve(site_of(DOCUMENTS | OTHER_FILES | unread))
    log = crawl.run(server.url, documents="all", markdown_dir="out", check="assets").log
    rows = by_path(crawl.feed(), server)
    assert {path: (row["title"], row["content_type"]) for path, row in rows.items()} == {
        "/": ("Home", "text/html"),
        "/a.docx": ("Moorings", DOCX),
        "/talk": ("Tides", PPTX),
        "/get.php?id=1": ("Prices", XLSX),
        "/notes.txt": (PLAIN.partition("\n")[0], "text/plain"),
        "/LICENSE": ("Всё можно", "text/plain"),
        "/README.md": ("Read me", "text/markdown"),
    }
    assert rows["/notes.txt"]["content"] == PLAIN and rows["/a.docx"]["size"] == len(WORD)
    assert "Not read" not in log and not any("unlinked" in path for path in server.paths)
    assert {"a.docx.md", "README.md.md"} < {each.name for each in (crawl.folder / "out").iterdir()}

    markdown = by_path(crawl.table("pages", "--content", "markdown"), server)
    blocks = {path: row["content"].split("\n\n") for path, row in markdown.items()}
    assert blocks["/a.docx"] == [
        "# Moorings",
        "A \\<script> is 1/(a+b)",
        "See [link0](https://elsewhere.test/)link1",
        "| Boat | Fee |\n| --- | --- |\n| Boat | Fee |",
        "Harbour office",
    ]
    assert blocks["/talk"] == [
        *("## Tides", "- Ebb\n  - Slack\n- Flood", "> Speak slowly"),
        *("## Slide 2", "In a \\<group>", "| Port | Range |\n| --- | --- |\n| Hull | 7 m |"),
        "Height: May 3, June 4",
    ]
    assert blocks["/get.php?id=1"] == [
        "## Prices",
        "For 2024",
        "| Item | Since | Tax |\n| --- | --- | --- |\n| Tea | 2024-03-01 | 7% |",
        *("## Far", "0.3", "corner"),
    ]
    assert {"# Install", "```sh\nmake\n```"} < set(blocks["/README.md"])
    for row in crawl.table("pages", "--content", "html"):
        assert " id=" not in row["content"] and "<script" not in row["content"]

    crawl.another().run(server.url, replay=crawl.name, documents="all")
    for path, row in by_path(crawl.feed(), server).items():
        assert row == rows.pop(path)
    assert not rows


def test_a_file_that_cannot_be_read_has_a_reason(serve, crawl):
    wide = xlsx(Wide={f"XFD{row}": 1 for row in range(1, 500)})
    reasons = {
        "/locked.docx": (ENCRYPTED, "locked_document"),
        "/cut.pptx": (slides()[:3000], "broken_document"),
        "/page.xlsx": (b"<html>Not found", "broken_document"),
        "/unclosed.docx": (docx("<w:p>"), "broken_document"),
        "/bomb.docx": (docx(paragraph("a" * 5_000_000)), "too_large"),
        "/wide.xlsx": (wide, "too_large"),
    }
    files = {path: served(body, ANY) for path, (body, _) in reasons.items()}

    def short_once(hit):
        return served(WORD[: 300 if hit.nth == 1 else None], DOCX, **{"Content-Length": len(WORD)})

    server = serve(site_of(files | {"/short.docx": short_once}))
    crawl.run(server.url, documents="docx,pptx,xlsx", DOWNLOAD_MAXSIZE=1_000_000, code=5)
    verdicts = crawl.verdicts(server.url)
    assert crawl.titles() == ["Home", "Moorings"]
    assert {path: verdicts[path][1] for path in files} == {
        path: reason for path, (_, reason) in reasons.items()
    }


def test_a_crawl_says_which_documents_it_passed_by(serve, either):
    embedded = {f"/{name}.pdf": served(pdf(name)) for name in ("embed", "object", "frame", "js")}
    body = (
        '<embed src="/embed.pdf#page=2"><object data=/object.pdf></object>'
        "<iframe src=/frame.pdf></iframe><iframe src=/web/viewer.html?file=../js.pdf></iframe>"
        "<embed src=/film.mp4><object data=/map.svg></object><embed src=/film type=video/mp4>"
    )
    site = site_of(DOCUMENTS | OTHER_FILES, body=body) | embedded
    server = serve(site | {"/web/viewer.html?file=../js.pdf": page("Viewer")})
    log = either.run(server.url).log
    said = "Not read: 9 documents (4 PDFs, 1 Word file, 1 Excel file, 3 text files). "
    assert said in log and "documents=pdf,docx,xlsx,text" in log and "is complete" in log
    assert said in either.command("status").out
    assert not {"/film.mp4", "/map.svg", "/film"} & set(server.paths)
    either.command("report")
    report = (either.folder / "report.html").read_text()
    assert "nothing was left out" not in report and "9 documents" in report


def test_a_refresh_with_fewer_kinds(serve, crawl):
    def validated(body, media):
        return lambda hit: (
            Reply(status=304) if "If-None-Match" in hit.headers else served(body, media, ETag='"1"')
        )

    files = {"/a.docx": validated(WORD, ANY), "/a.txt": validated(PLAIN, "text/plain")}
    site = site_of(files, body="<embed src=/shown><embed src=/gone.pdf>")
    site["/shown"] = validated(pdf("Shown"), ANY)
    server = serve(site)
    crawl.run(server.url, documents="all", check="fragments")
    assert [row["url"] for row in crawl.table("broken")] == [server.url + "/gone.pdf"]
    old = by_path(crawl.feed(), server)
    log = crawl.another().run(server.url, since=crawl.name, documents="text, PDF").log
    rows = by_path(crawl.feed(), server)
    assert rows.keys() == {"/", "/a.txt", "/shown"} and "1 document (1 Word file)" in log
    for path, row in rows.items():
        assert row | {"fetched_at": ""} == old[path] | {"fetched_at": "", "change": "unchanged"}


def test_a_text_sitemap_as_the_start_is_still_a_sitemap(serve, crawl):
    site = {"/a": page("A"), "/notes.txt": served("Notes\nSee\nhttp://a.test/", "text/plain")}
    server = serve(site)
    site["/urls.txt"] = served(f"# All\n{server.url}/a\n", "text/plain")
    crawl.run(f"{server.url}/urls.txt\n{server.url}/notes.txt", documents="text")
    assert crawl.titles() == ["A", "Notes"]


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<object data='/get?id=1' type=application/pdf>", ["/get?id=1"]),
        ("<embed src='/get.php?file=a.docx'>", ["/get.php?file=a.docx"]),
        ("<embed src='data:application/pdf,x'><embed src=about:blank><object>", []),
        ("<a href='//v.test/gview?url=http://site.test/a.pptx'>", ["/a.pptx"]),
        ("<a href='//v.test/viewer?url=http://site.test/a.png'>", []),
    ],
)
def test_embedded_documents_are_links(markup, expected):
    links = parse_document(markup.encode(), "http://site.test/", "text/html", 1000).links
    own = [each for each in links if not each.startswith("http://v.test")]
    assert own == ["http://site.test" + path for path in expected]


def test_the_argument(monkeypatch):
    def stored(kinds):
        arguments = Arguments.parse({"start_url": "site.test", "documents": kinds})
        return arguments.identity().get("documents")

    assert [stored(each) for each in ("pdf", "none", " Text , PDF", "all")] == [
        *("pdf", None, "pdf,text", "pdf,docx,pptx,xlsx,text")
    ]
    with pytest.raises(RefusedError, match="Did you mean docx"):
        stored("pdf,doc")
    monkeypatch.setitem(sys.modules, "mammoth", None)
    assert stored("text") == "text"
    with pytest.raises(RefusedError, match=r"pip install '\.\[office\]'"):
        stored("docx")
