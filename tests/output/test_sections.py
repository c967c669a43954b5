"""The table of sections, through the command and from Python."""

import csv

import pyarrow.parquet
import pytest

import sitecrawler
from fixtures.pages import page, prose
from sitecrawler.output.query import Query

PARAGRAPHS = "".join(f"<p>{prose(n, 20)}</p>" for n in range(3))
GUIDE = page("Guide", body=f"<section id='café 100%'><h2>Set up</h2>{PARAGRAPHS}</section><h3>More")


def test_sections_have_real_anchors_and_hashes_that_follow_their_text(serve, crawl):
    pages = {"/": page("Home", "/guide"), "/guide": GUIDE}
    url = serve(pages).url
    crawl.run(url)
    rows = crawl.table("sections", "--include", "guide")
    assert " ".join(rows[0]) == "url page title headings text word_count section_hash"
    assert [(row["url"].removeprefix(url), row["headings"]) for row in rows] == [
        ("/guide", ["Guide"]),
        ("/guide#caf%C3%A9%20100%25", ["Guide", "Set up"]),
        ("/guide", ["Guide", "Set up", "More"]),
    ]
    assert {(row["page"], row["title"]) for row in rows} == {(url + "/guide", "Guide")}
    parts = crawl.table("sections", "--include", "guide", "--max-words", "45")
    assert [row["word_count"] for row in parts] == [31, 42, 20, 1]
    stored = sitecrawler.open_crawl(crawl.folder / crawl.name)
    assert list(stored.table("sections", include="guide", max_words=45)) == parts

    crawl.command("export", "sections", "-O", "s.parquet")
    table = pyarrow.parquet.read_table(crawl.folder / "s.parquet")
    assert table.to_pylist()[1:] == rows
    crawl.command("export", "sections", "-O", "none.csv", "--include", "nothing")
    assert list(csv.reader((crawl.folder / "none.csv").open(encoding="utf-8-sig"))) == [[*rows[0]]]

    pages["/guide"] = GUIDE.replace(prose(1, 20), "Edited.")
    (later := crawl.another()).run(url)
    pairs = zip(rows, later.table("sections", "--include", "guide"), strict=True)
    assert [old["section_hash"] == new["section_hash"] for old, new in pairs] == [True, False, True]


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        ("pages", {"max_words": 5}, "Only the sections table"),
        ("sections", {"max_words": "many"}, "whole number"),
        ("sections", {"content": "text"}, "Only the pages table"),
        ("links", {"select": "main"}, "Only the pages table"),
    ],
)
def test_an_option_that_does_not_fit_is_refused(table, options, message):
    with pytest.raises(sitecrawler.CrawlError, match=message):
        Query(table, options)
