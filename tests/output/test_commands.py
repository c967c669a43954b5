import re
import subprocess
import sys

import pandas
import pytest

from fixtures.commands import checked
from fixtures.processes import Process
from sitecrawler.output.tables import TABLES


def test_the_summary(crawled):
    for part in (
        "reached its end",
        "1 URL that kept failing",
        "css_never=blink never matched",
        "pages.csv",
    ):
        assert part in crawled.log
    assert f"report {crawled.name}" in crawled.log
    for unwanted in ("Enabled", "Versions", "Overridden", "css_bold", "\x1b"):
        assert unwanted not in crawled.log
    assert not re.search("dead|barren", crawled.log, re.IGNORECASE)


def test_csv_is_safe_for_spreadsheets_and_json_is_exact(crawled):
    assert (crawled.folder / "pages.csv").read_bytes().startswith(b"\xef\xbb\xbfurl,")
    frame = pandas.read_csv(crawled.folder / "pages.csv")
    assert len(frame) == len(crawled.feed()) and "'" + crawled.hostile in set(frame["title"])
    assert crawled.hostile in crawled.titles()


@pytest.mark.parametrize("name", TABLES)
def test_every_table(crawled, name):
    crawled.command("export", name, "-O", f"{name}-table.csv")
    rows = crawled.feed(f"{name}-table.csv")
    assert rows and tuple(rows[0])[: len(TABLES[name].columns)] == TABLES[name].columns


def test_pages_equal_the_feed_and_gain_columns_offline(crawled):
    assert crawled.table("pages") == crawled.feed()
    home = crawled.table("pages", "-a", "content=markdown", "-a", "xpath_head=//h1/text()")[0]
    assert home["head"] == "Harbour Arts Centre" and "# Harbour Arts Centre" in home["content"]


def test_broken_has_a_row_for_each_linking_page(crawled):
    rows = [
        tuple(str(value).removeprefix(crawled.url) for value in row.values())
        for row in crawled.table("broken")
    ]
    assert ("/jobs", "404", "http_error", "/", "Jobs", "link", "False") in rows
    assert ("/loop", "302", "redirect_loop", "/", "Offers", "link", "False") in rows
    assert {row[3] for row in rows if row[0] == "/jobs"} == {"/", "/about", "/about-us"}


@pytest.mark.parametrize(
    ("url", "parts"),
    [
        ("/old-prices?utm_source=x#top", ["Hop 2:    301", "/prices", "in the feed"]),
        ("/search", ["dead", "Attempt 5", "--retry-dead"]),
        ("/private/notes", ["robots", "ROBOTSTXT_OBEY", "Reached:  from"]),
        ("/private/unknown", ["never met", "would not be allowed (robots)"]),
        ("/unknown", ["never met", "would be allowed"]),
        ("/prices/", ["not met in this spelling", "in the feed"]),
    ],
)
def test_explain(crawled, url, parts):
    said = crawled.command("explain", " " + crawled.url.upper() + url).out
    assert [part for part in parts if part not in said] == []


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["export", "nowhere", "pages", "-O", "kept.csv"], "no crawl in nowhere"),
        (["report", "nowhere", "-O", "kept.html"], "no crawl in nowhere"),
        (["export", "{}", "page", "-O", "kept.csv"], "Did you mean pages?"),
        (["export", "{}", "pages", "-O", "kept.html"], "no known format"),
        (["export", "{}", "pages", "-o", "kept.csv"], "Use -O"),
        (["export", "{}", "pages", "-O", "kept.csv", "-a", "css_a=[["], "not a valid selector"),
        (["explain", "{}", "not a url"], "is not a URL"),
    ],
)
def test_mistakes_overwrite_nothing(crawled, tmp_path, arguments, message):
    for name in ("kept.csv", "kept.html"):
        (tmp_path / name).write_text("kept")
    arguments = [each.format(crawled.folder / crawled.name) for each in arguments]
    assert message in checked(Process(arguments, tmp_path).result(), 2).log
    assert [path.read_text() for path in tmp_path.iterdir()] == ["kept", "kept"]


def test_an_export_to_standard_output_keeps_what_its_file_held(crawled, tmp_path):
    (log := tmp_path / "log").write_text("earlier\n")
    words = ["export", crawled.name, "pages", "-O", "/dev/stdout:csv"]
    with log.open("a") as out:
        command = [sys.executable, "-m", "sitecrawler", *words]
        subprocess.run(command, cwd=crawled.folder, stdout=out, check=True)
    assert log.read_text().startswith("earlier\nurl,")
