import csv
import io
import random
import tracemalloc

import pytest

from sitecrawler.config.inputs.url_list import LONGEST_LINE, UrlList
from sitecrawler.utils.errors import RefusedError

A, B, C = (f"https://site.test/{path}" for path in ("a", "b?x=1", "caf%C3%A9"))
CAFE = "https://site.test/café"


@pytest.fixture
def read(tmp_path):
    def lines(content, name="list.txt", site=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        listed = UrlList(str(tmp_path / name), site)
        return [line.number if line.is_bad else line.text for line in listed]

    return lines


@pytest.mark.parametrize(
    "text",
    [
        f"{A}\n{B}\n{CAFE}",
        f"\n  {A} \r\n\r\n\t{B}\xa0\r{CAFE}#top\r\n\r\n",
        f"# ours\n{A}  # first\n- {B}\n<{CAFE}>",
        f"\"{A}\",\n'{B}'\n[c]({CAFE})",
        "site.test/a\nsite.test/b?x=1\nHTTPS://Site.Test/café",
        f"Our pages, March\n\nURL\n{A}\n{B}\n{CAFE}",
        f'url,title\n{A},One\n{B}\n{CAFE},"Two, or\nthree"',
        f"sep=;\nTitel;Adresse\nEins, zwei;{A}\n;\nDrei;{B}\nVier;{CAFE}",
        f"{A};1,5\n{B};2,5\n{CAFE};3,5\n".replace(";", "; x "),
        f"1\t{A}\n2\t{B}\n3\t{CAFE}",
        f"     12 {A}\n      3 {B}\n      1 {CAFE}",
        f"Site,site.test\nFrom,2026-01-01\n\nTop pages,Clicks\n{A},3\n{B},2\n{CAFE},1",
        f"Old URL,Note\n{A},moved\n{B}\n{CAFE},gone",
        f"Label,Metadata: url\n/a,{A}\n/b,{B}\n/c,{CAFE}",
        f"{A},\n{B},\n{CAFE}",
        f"url,referrer\n{A},{B}\n{B},{A}\n{CAFE},{A}",
        f"# ----\n# All Users\n# ----\nPage location,Views\n{A},3\n{B},2\n{CAFE},1\n,\n",
        f'Name,Link\na,"=HYPERLINK(""{A}"",""a"")"\nb,{B}\nc,{CAFE}',
    ],
)
def test_as_people_save_it(read, text):
    assert read(text) == [A, B, C]


@pytest.mark.parametrize("codec", ["utf-8-sig", "utf-16", "cp1252"])
def test_encodings(read, codec):
    assert read(f"URL\r\n{A}\r\n{CAFE}\r\n".encode(codec)) == [A, C]


def test_a_letter_far_down_is_still_utf_8(read):
    assert read(f"{A}\n" * 5000 + CAFE)[-1] == C


@pytest.mark.parametrize("seed", range(60))
def test_any_table_gives_its_urls(read, seed):
    rng = random.Random(seed)
    urls = [
        f"https://site.test/{n}{rng.choice(['', ',b', ';c=d', '?e=f|g'])}"
        for n in range(rng.randint(1, 30))
    ]
    width = rng.randint(2, 5)
    place, text = rng.randrange(width), io.StringIO()
    writer = csv.writer(
        text,
        delimiter=rng.choice(",;\t|"),
        quoting=rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        lineterminator=rng.choice(["\n", "\r\n"]),
    )
    writer.writerows([["Report; for March, 2026"], []] * rng.randint(0, 1))
    others = ["12", "1,5", "", "a; b", 'a "b"', "1.234", "notes.txt", "ann@site.test", "a\nb"]
    for url in ["URL", *urls]:
        row = rng.choices(others if url != "URL" else ["Title", "Views"], k=width)
        writer.writerows([[*row[:place], url, *row[place + 1 :]], *[[""] * width] * (seed % 2)])
    assert read(text.getvalue(), rng.choice(["list.csv", "list.txt"])) == urls


def test_commas_and_semicolons_in_urls_stay(read):
    urls = [A, A + ",b", A + ";jsessionid=1"]
    assert read("\n".join(urls), "list.csv") == urls
    assert read("\n".join(["url", *urls[1:2]])) == urls[1:2]
    assert read("\n".join(urls[2:])) == urls[2:]
    assert read(f"Alte Adresse\n{B},2\n{B},3", "list.csv") == [B + ",2", B + ",3"]


def test_a_line_that_is_no_url_has_its_number(read):
    lines = [
        "htp://site.test/",
        A,
        "to do",
        "",
        "ftp://site.test/",
        f"{A} {B}",
        "https://",
        "/a",
        B,
    ]
    assert read("\n".join(lines)) == [1, A, 3, 5, 6, 7, 8, B]
    assert read(f"url,note\n{A},x\n,{B}\nTotal,3", "list.csv") == [A, 3, 4]


def test_no_line_above_the_first_url_vanishes(read):
    assert read(f"htp:/site.test/a\nhttp//site.test/b\n{A}") == [1, 2, A]
    assert read("/a\npage\n/a\n/a /b;\n//index.php/a\n/a", site=A) == [A, 2, A, 4, 5, A]
    assert read("a.html\np/a\n/a", site=A) == [A + ".html", 2, A]


def test_paths_belong_to_the_start_url(read):
    export = "Hostname,Page path and screen class,Views\nsite.test,/a,3\nsite.test,(not set),1"
    assert read(export, site="https://site.test/x/") == [A, 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (f"page,link\n{A},{B}", r"columns 1 \(page\) and 2 \(link\) both hold URLs"),
        (f"Our URL,Their URL\nsite.test/a,{B}", "both hold URLs"),
        (f"Page file,Final URL\nabout.html,{B}", "both hold URLs"),
        (f"Alt,Notiz\n{A},weg\n{B}\n{A}", "may separate columns or belong to the URL"),
        (f"{A} {B}\n{B} {A}", "columns 1 and 2 both hold URLs"),
        (f"{A},1\n{B},2", "may separate columns or belong to the URL"),
        (f'url,note\n{A},"open\n{B},x\n{A},y', 'a " in line 2 is left open'),
        ("Page,Views\n/a,3", "paths with no host, such as /a in line 2"),
        ("", "holds no http or https URL"),
        ("apples\npears", "holds no http or https URL. Line 1 is 'apples'"),
        (b"PK\x03\x04", "is a workbook"),
        (b"\0" * 100, "is not text"),
        ("<?xml version='1.0'?><urlset>", "for a sitemap, its URL"),
        (f'["{A}"]', "is JSON"),
        (A * LONGEST_LINE, "characters in line 1"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_is_refused_with_the_cause(read, content, message):
    with pytest.raises(RefusedError, match=message):
        read(content)


def test_a_long_list_is_not_held_in_memory(tmp_path):
    (tmp_path / "long").write_text("".join(f"{A}/{n}/{'x' * 200}\n" for n in range(20_000)))
    tracemalloc.start()
    try:
        count = sum(1 for _ in UrlList(str(tmp_path / "long"), None))
        assert (count, tracemalloc.get_traced_memory()[1] < 4_000_000) == (20_000, True)
    finally:
        tracemalloc.stop()
