"""The checks, and what the table, the report and the workbook say of them without a browser."""

import base64
import gzip
import json
import re
import sys
from collections import defaultdict

import openpyxl
import pytest
from lxml import html

import sitecrawler
from fixtures.findings import FORMULA, PLANTED, feed, sound_page
from fixtures.pages import page, tree, urlset
from fixtures.server import Reply, redirect
from sitecrawler.output.exporters import xlsx
from sitecrawler.output.findings.checks import CHECKS
from sitecrawler.output.report.preface import for_an_owner
from sitecrawler.utils import scratch


def report_of(crawl):
    crawl.command("report")
    return html.parse(crawl.folder / "report.html").getroot()


def rows_in(report, name):
    rows = report.xpath(f"//*[@id='{name}']//tbody/tr")
    return sorted([" ".join(cell.text_content().split()) for cell in row] for row in rows)


def by_kind(crawl, home, *options):
    found = defaultdict(list)
    for row in crawl.table("findings", *options):
        urls = (row[name].removeprefix(home) for name in ("url", "source"))
        found[row["kind"]].append(tuple(re.sub(r"http://[\d.:]+", "other", each) for each in urls))
    return {kind: sorted(rows) for kind, rows in found.items()}


def workbook_of(crawl):
    crawl.command("report", "-O", "report.xlsx")
    return openpyxl.load_workbook(crawl.folder / "report.xlsx")


def values_in(sheet):
    return [["" if value is None else value for value in row] for row in sheet.values]


def test_each_planted_fault_is_found_and_nothing_that_looks_like_one(faulty, monkeypatch):
    monkeypatch.setattr(scratch, "_BATCH", 2)  # as on a large site, they go through files
    found = by_kind(faulty, faulty.url)
    # A URL that fails is in the table `broken` for its sitemap too, if that named it first.
    for kind, url in (("broken_link", "/gone"), ("unverified_link", "/members")):
        found[kind] = [row for row in found[kind] if row != (url, "/1.xml")]
    assert found == PLANTED and list(found) == list(PLANTED)
    planted_elsewhere = {"soft_404", "possible_soft_404", "crawl_trap", "redirect_mismatch"}
    assert {check.kind for check in CHECKS} - set(PLANTED) == planted_elsewhere


def test_a_trap_is_a_finding(crawled):
    traps = [(row["examples"][0], row["linked_from"]) for row in crawled.table("traps")]
    rows = [row for row in crawled.table("findings") if row["kind"] == "crawl_trap"]
    assert traps and [(row["url"], row["source"]) for row in rows] == traps


def test_a_wrong_row_of_a_redirect_map_is_a_finding(serve, crawl):
    server = serve({"/a": redirect("/new", 301), "/b": redirect("/new", 301), "/new": page("New")})
    (crawl.folder / "map.csv").write_text(f"old,new\n{server.url}/a,/new\n{server.url}/b,/other")
    crawl.run("", url_list="map.csv", follow=False)
    assert by_kind(crawl, server.url)["redirect_mismatch"] == [("/b", "")]


def test_our_own_guess_at_a_sitemap_that_keeps_failing_is_no_broken_link(serve, crawl):
    server = serve({"/": page("Home"), "/sitemap.xml": Reply(status=500)})
    crawl.run(server.url, SITECRAWLER_RETRY_DELAY=0.01, RETRY_TIMES=1, code=5)
    assert server.counts["/sitemap.xml"] and crawl.table("broken") == []


def test_the_table_the_report_and_the_workbook_agree(faulty):
    table, book = defaultdict(list), workbook_of(faulty)
    for row in sitecrawler.open_crawl(faulty.folder / faulty.name).table("findings"):
        assert list(row) == ["kind", "url", "detail", "source"] and row["detail"]
        table[row["kind"]].append(list(row.values())[1:])
    assert book.sheetnames == ["Summary", *table, "All pages"]
    summary = {row[3]: row for row in values_in(book["Summary"])}
    report = html.parse(faulty.folder / "report.html").getroot()
    for check in CHECKS:
        packed = report.xpath(f"//*[@id='{check.html_id}']/script/text()")
        lines = gzip.decompress(base64.b64decode(packed[0])).splitlines() if packed else []
        for cells, (url, _, source) in zip(map(json.loads, lines), table[check.kind], strict=True):
            assert url in cells and source in (*cells, "")
        if rows := table[check.kind]:
            sheet, topic = book[check.kind], check.topic
            assert values_in(sheet) == [["URL", "Detail", "Source"], *rows]
            assert (sheet.freeze_panes, sheet.auto_filter.ref) == ("A2", f"A1:C{len(rows) + 1}")
            assert summary[check.kind][2:] == [len(rows), check.kind, topic.meaning, topic.change]
    assert any(FORMULA in detail for _, detail, _ in table["broken_link"])
    said = str(values_in(book["Summary"]))
    assert faulty.url in said and "The crawl is" in said and "only JavaScript or a form" in said


def test_the_table_is_filtered_by_url(faulty):
    found = by_kind(faulty, faulty.url, "--include", "/h1/|/title/", "--exclude", "two")
    assert found == {kind: PLANTED[kind] for kind in ("long_title", "missing_h1")}


def test_inlinks_count_each_other_page_once_however_it_links(faulty):
    rows = faulty.table("pages", "--fields", "inlinks,h1")
    assert list(rows[0])[-2:] == ["h1", "inlinks"]
    inlinks = {
        row["url"].partition("?")[0].removeprefix(faulty.url): row["inlinks"] for row in rows
    }
    expected = {"/": 0, "/orphan": 0, "/arrived": 1, "/tracked": 1, "/behind-a-copy": 1}
    expected |= {"/short/10": 1, "/alt": 2, "/shirt": 2}
    assert {path: inlinks[path] for path in expected} == expected
    in_the_book = [(row[0], row[-1]) for row in values_in(workbook_of(faulty)["All pages"])]
    assert in_the_book == [("URL", "Inlinks"), *((row["url"], row["inlinks"]) for row in rows)]
    assert "inlinks" not in faulty.table("pages", "--fields", "all")[0]


def test_a_crawl_refuses_inlinks_and_names_the_export(serve, crawl):
    server = serve(tree(1))
    log = crawl.run(server.url, fields="all,inlinks", code=2).log
    assert re.search(r"export CRAWL pages \S*\s?fields.inlinks", log) and not server.hits


def test_a_workbook_keeps_to_excels_limits_and_holds_no_formula(crawled, monkeypatch):
    monkeypatch.setattr(xlsx, "_MOST_ROWS", 20)
    log = crawled.command("report", "-O", "small.xlsx").log
    book = openpyxl.load_workbook(crawled.folder / "small.xlsx")
    sheets = [sheet for sheet in book if sheet.title.startswith("All pages")]
    assert f"there are {len(sheets)} for All pages" in log
    assert sum(sheet.max_row - 1 for sheet in sheets) == len(crawled.table("pages"))
    cells = [cell for sheet in book for row in sheet for cell in row]
    assert {cell.data_type for cell in cells if str(cell.value).startswith("=1+1")} == {"s"}


def test_a_workbook_needs_its_extra_and_spares_the_old_file(crawled, monkeypatch):
    monkeypatch.setitem(sys.modules, "xlsxwriter", None)
    (crawled.folder / "old.xlsx").write_text("old")
    assert "sitecrawler[xlsx]" in crawled.command("report", "-O", "old.xlsx", code=2).log
    assert (crawled.folder / "old.xlsx").read_text() == "old"


@pytest.mark.parametrize("end", [None, Reply(status=403), redirect("/sitemap.xml"), page("Oops")])
def test_a_sound_site_has_no_finding_whatever_our_guess_at_a_sitemap_meets(serve, crawl, end):
    site = {path: sound_page("", path, "/", "/a", og="") for path in ("/", "/a")}
    site |= {"/sitemap.xml": redirect("/map", 301), "/map": redirect("/end", 301), "/end": end}
    log = crawl.run(serve(site).url, SITECRAWLER_RETRY_DELAY=0.01).log
    assert crawl.table("findings") == []
    assert "Findings: none" in log and "Sitemap:" not in log


def test_a_page_that_only_the_users_list_names_is_an_orphan(serve, crawl):
    server = serve({"/": page("home", "/a"), "/a": page("a"), "/b": page("b", "/b")})
    (crawl.folder / "urls.txt").write_text("\n".join(server.url + path for path in ("/a", "/b")))
    crawl.run(server.url, url_list="urls.txt")
    assert by_kind(crawl, server.url)["orphan_page"] == [("/b", "")]


def test_the_summary_counts_each_url_of_the_sitemaps_once(serve, either):
    server = serve({"/": page("home", "/a"), "/old": redirect("/a")})
    home = server.url
    server.site |= {path: page(path) for path in ("/a", "/b", "/news")} | {
        "/robots.txt": "".join(f"Sitemap: {home}/{name}\n" for name in ("1.xml", "2.xml", "rss")),
        "/1.xml": urlset(home + path for path in ("/", "/a", "/old", "/gone")),
        "/2.xml": urlset(home + path for path in ("/a?utm_source=map", "/b")),
        "/rss": feed(home + "/news"),
    }
    line = "Sitemap:  3 of its 5 URLs are rows"
    assert line not in either.run(home, max_pages=2).log
    assert line in either.run(home).log and line in either.command("status").out


def test_the_first_screen_has_no_codes(crawled, faulty):
    for report in (report_of(crawled), html.parse(faulty.folder / "report.html").getroot()):
        first = " ".join(report.xpath("//*[contains(@class, 'verdict') or @id='first']//text()"))
        assert "1 URL  that robots.txt forbids" in first
        assert not re.search(r"\w_\w|\(robots\)| -[-as]", first)
        assert "(robots)" in report.get_element_by_id("technical").text_content()


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("(redirect_limit: its chain has too many hops)", "(its chain has too many hops)"),
        (
            "2 pages grew (scroll_limit). See http://a.test/b_c?d=1.",
            "2 pages grew. See http://a.test/b_c?d=1.",
        ),
        ("It gave a shell. To run it, crawl with --render.", "It gave a shell."),
        ("It was refused: resume with -s ROBOTSTXT_OBEY=False.", "It was refused."),
        ("It has a button (More; use -a render=true).", "It has a button."),
        ("If that only reads, set SITECRAWLER_FOLLOW_ACTIONS.", ""),
        ("css_price=.price never matched.", ""),
    ],
)
def test_a_line_for_the_owner_keeps_what_happened_and_drops_the_options(line, expected):
    assert for_an_owner(line) == expected


def test_what_a_site_has_declared_is_no_finding(serve, crawl):
    both = (
        "<link rel=alternate hreflang=en-US href=/us><link rel=alternate hreflang=en-GB href=/gb>"
    )
    both += "<link rel=alternate hreflang=x-default href=/choose>"
    site = {
        "/us": page("Shop", head=both),
        "/gb": page("Shop", head=both),
        "/choose": redirect("/"),
        "/shirt": page("Shirt"),
        "/red": page("Shirt", head="<link rel=canonical href=/shirt>", body="In red. " * 40),
        "/ca": page("Boots", head="<link rel=alternate hreflang=en-AU href=/au>"),
        "/au": page("Boots"),
        "/logo": "<title>Logo</title><h1><svg role=img aria-label=Acme></svg></h1>",
    }
    crawl.run(serve({"/": page("home", *site, "/a%2Fb%E9%C3%A9")} | site).url)
    report = report_of(crawl)
    assert rows_in(report, "hreflang") == [["/ca", "en-AU", "/au"]]
    assert not rows_in(report, "titles") and not rows_in(report, "no-h1")
    [shop] = [copies for url, copies in rows_in(report, "duplicates") if url in ("/us", "/gb")]
    assert "as declared" in shop
    assert rows_in(report, "broken")[0][0].startswith("/a%2Fb%E9")


def test_it_says_what_was_not_looked_at(serve, crawl):
    server = serve({"/a": page("a", "/gone"), "/b": page("b", body="<img src=/gone.png>")})
    server.site["/map.xml"] = urlset([server.url + "/a", server.url + "/b"])
    crawl.run(server.url + "/map.xml", follow="false")
    report = report_of(crawl)
    assert "the crawl followed none" in report.get_element_by_id("unchecked").text_content()
    assert not rows_in(report, "orphans") and "nothing was left out" not in report.text_content()

    crawl.name += "-killed"
    server.site["/"] = page("home", "/a", "/b")
    crawl.kill_after(server, len(server.hits) + 3, check="assets")
    assert "checks have not finished" in report_of(crawl).text_content()
