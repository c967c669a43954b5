"""Parquet and xlsx, as pandas, DuckDB and openpyxl read them."""

import gzip
import io
import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import duckdb
import openpyxl
import pandas
import pytest
from openpyxl.utils.escape import unescape
from pyarrow import parquet as arrow

from fixtures.commands import Crawl
from fixtures.pages import page, tree
from fixtures.server import Reply, Server, redirect
from fixtures.services import ROOT
from sitecrawler.items import FIELDS
from sitecrawler.output.exporters import parquet, xlsx
from sitecrawler.output.tables import TABLES
from sitecrawler.utils.errors import CrawlError

pytestmark = pytest.mark.process

HEAD = """<meta property=og:title content=Harbour><link rel=alternate hreflang=de href=/de>
<script type=application/ld+json>{"@type": "Article", "dateModified": "2024-05-06"}</script>"""
SITE = {
    "/": page("=1+1", "/bare", "/copy", "/moved", "/gone", "/down", "mailto:a@b.test", head=HEAD),
    "/bare": "<title>007</title>",
    "/copy": "<title>007</title>",
    "/moved": redirect("/bare"),
    "/down": Reply(status=500),
}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    crawl = Crawl(tmp_path_factory.mktemp("tables"))
    with Server(SITE) as server:
        feeds = ("-O", "pages.parquet", "-O", "pages.xlsx")
        crawl.run(server.url, *feeds, fields="all", RETRY_TIMES=0, code=5)
    return crawl


def written(kind, rows, header=(), **options):
    exporter = kind(file := io.BytesIO(), **options)
    exporter.header = header
    exporter.start_exporting()
    for row in rows:
        exporter.export_item(row)
    exporter.finish_exporting()
    return io.BytesIO(file.getvalue()), exporter.warnings


def as_parquet(rows, **options):
    file, warnings = written(parquet.ParquetExporter, rows, **options)
    return arrow.read_table(file), warnings


def as_sheets(rows, **options):
    file, warnings = written(xlsx.XlsxExporter, rows, **options)
    return openpyxl.load_workbook(file).worksheets, warnings


def test_the_feed_has_real_types(done):
    path = done.folder / "pages.parquet"
    types = {name: kind for name, kind, *_ in duckdb.sql(f"DESCRIBE FROM '{path}'").fetchall()}
    assert list(types) == list(done.feed()[0])
    assert {name: kind for name, kind in types.items() if kind != "VARCHAR"} == {
        **dict.fromkeys(("status", "depth", "redirects", "size", "word_count"), "BIGINT"),
        **dict.fromkeys(("hreflang", "og"), "MAP(VARCHAR, VARCHAR)"),
        "fetched_at": "TIMESTAMP WITH TIME ZONE",
        "headings": 'STRUCT("level" BIGINT, "text" VARCHAR, anchor VARCHAR)[]',
        "indexable": "BOOLEAN",
    }
    query = f"SELECT og['title'], headings[1].text, modified, jsonld FROM '{path}' WHERE depth = 0"
    [(*values, jsonld)] = duckdb.sql(query).fetchall()
    assert values == ["Harbour", "=1+1", "2024-05-06"]
    assert json.loads(jsonld) == done.feed()[0]["jsonld"]
    times = [datetime.fromisoformat(row["fetched_at"]) for row in done.feed()]
    assert list(pandas.read_parquet(path)["fetched_at"]) == times


def test_the_feed_is_a_sheet_of_text_numbers_and_times(done):
    sheet = openpyxl.load_workbook(done.folder / "pages.xlsx").active
    first = {name.value: cell for name, cell in zip(sheet[1], sheet[2], strict=True)}
    assert list(first) == list(done.feed()[0]) and sheet.freeze_panes == "A2"
    kinds = [first[name].data_type for name in ("title", "url", "size", "indexable", "fetched_at")]
    assert kinds == ["s", "s", "n", "b", "d"] and not first["url"].hyperlink
    fetched = datetime.fromisoformat(done.feed()[0]["fetched_at"])
    assert first["fetched_at"].value.replace(tzinfo=UTC) == fetched
    assert json.loads(first["og"].value) == {"title": "Harbour"}
    frame = pandas.read_excel(done.folder / "pages.xlsx", dtype={"title": str})
    assert list(frame["title"]) == ["=1+1", "007"]


@pytest.mark.parametrize("name", TABLES)
def test_a_table_has_the_same_schema_whatever_its_rows(done, name):
    done.command("export", name, "-O", f"{name}-out.parquet")
    table = arrow.read_table(done.folder / f"{name}-out.parquet")
    assert table.schema == as_parquet([], header=table.column_names)[0].schema
    assert table.column_names[: len(TABLES[name].columns)] == list(TABLES[name].columns)
    assert (table.num_rows == 0) == (name in ("traps", "unverified", "variants"))


def test_export_writes_a_sheet(done):
    assert "Wrote 1 row" in done.command("export", "redirects", "-O", "hops.xlsx").log
    [row] = pandas.read_excel(done.folder / "hops.xlsx").to_dict("records")
    assert (row["hops"], row["statuses"]) == (1, "[302]")


@pytest.mark.parametrize(
    ("values", "kind", "expected"),
    [
        ([None, 1, 2.5], "double", None),
        ([2**60, 1], "int64", None),
        ([2**60, 0.5], "string", [str(2**60), "0.5"]),
        ([2**70], "string", [str(2**70)]),
        ([1, "one", [1], True], "string", ["1", "one", "[1]", "true"]),
        ([[], [None], ("a",)], "list<element: string>", [[], [None], ["a"]]),
        ([{}], "string", ["{}"]),
        ([{"a": 1}, {}], "struct<a: int64>", [{"a": 1}, {"a": None}]),
        ([Decimal("1.5"), Decimal("20.25"), 3], "decimal128(38, 2)", None),
        ([Decimal("NaN")], "string", ["NaN"]),
        ([date(2024, 5, 6)], "date32[day]", None),
        (
            [datetime(2024, 5, 6, tzinfo=timezone(timedelta(hours=2)))],
            "timestamp[us, tz=UTC]",
            None,
        ),
        ([b"\xff\0"], "binary", None),
        (["a\0b", "half \ud800"], "string", ["a\0b", "half \ufffd"]),
    ],
)
@pytest.mark.parametrize("name", ["own", "size"])
def test_a_spiders_values_get_the_type_that_holds_them_all(name, values, kind, expected):
    table, _ = as_parquet([{name: value} for value in values])
    assert (str(table[name].type), table[name].to_pylist()) == (kind, expected or values)


def test_a_late_row_may_add_a_column_or_change_a_type(monkeypatch):
    monkeypatch.setattr(parquet, "_BYTES_A_BATCH", 1000)
    monkeypatch.setattr(parquet, "_BYTES_A_GROUP", 1000)
    rows = [{"n": n, "status": None} for n in range(500)] + [{"n": "last", "late": [1.5]}]
    file, [warning] = written(parquet.ParquetExporter, rows)
    table = arrow.read_table(file)
    assert arrow.ParquetFile(file).num_row_groups > 3 and "values of n," in warning
    assert table.to_pylist()[-2:] == [
        {"n": "499", "status": None, "late": None},
        {"n": "last", "status": None, "late": [1.5]},
    ]
    assert str(table["status"].type) == "int64"


def test_chosen_columns_keep_their_types_under_other_names():
    row = {"url": "u", "fetched_at": "2024-05-06T07:08:09.123Z", "title": "t"}
    names = {"fetched_at": "When", "depth": "Depth", "url": "Address"}
    schema = as_parquet([row], fields_to_export=names)[0].schema
    assert [(each.name, str(each.type)) for each in schema] == [
        *(("When", "timestamp[us, tz=UTC]"), ("Depth", "int64"), ("Address", "string"))
    ]


def test_text_stays_text_in_a_sheet():
    texts = ["=1+1", "{=A1}", "+1", "007", "1e5", "TRUE", "2024-05-06", "https://a.test/", "'a"]
    texts += ["_x000D_", "a_x0041_x0042_ b", "<r><t>a</t></r>", " a\n\tb ", "#N/A", "&amp;"]
    [sheet], warnings = as_sheets([{"=a": text} for text in [*texts, "a\0\x1b\r\uffff"]])
    *cells, controls = sheet["A"]
    assert [cell.value for cell in cells] == ["=a", *texts] and not warnings
    assert {cell.data_type for cell in cells} == {"s"}
    assert unescape(controls.value) == "a\0\x1b\r\uffff"  # as Excel does by itself


def test_what_excel_would_round_or_refuse_is_text():
    values = [10**15 + 1, float("nan"), date(1850, 1, 2), Decimal("1.25"), date(2024, 5, 6)]
    [sheet], _ = as_sheets([{"a": value} for value in values])
    expected = ["a", "1000000000000001", "NaN", "1850-01-02", 1.25, datetime(2024, 5, 6)]
    assert [cell.value for cell in sheet["A"]] == expected


def test_a_long_cell_is_cut_visibly():
    texts = ["a" * 32_767, "a" * 32_768, "😀" * 16_384]
    [sheet], [warning] = as_sheets([{"content": text} for text in texts])
    whole, *cut = (cell.value for cell in sheet["A"][1:])
    assert whole == texts[0] and warning.startswith("2 cells of content")
    assert [(len(text.encode("utf-16-le")) // 2, text[-6:]) for text in cut] == [
        *((32_767, "…[cut]"), (32_766, "…[cut]"))
    ]


@pytest.mark.parametrize("most", [4, pytest.param(1_048_576, marks=pytest.mark.exhaustive)])
def test_further_rows_go_to_further_sheets(monkeypatch, tmp_path, most):
    if most == 4:
        monkeypatch.setattr(xlsx, "_MOST_ROWS", most)
    rows = ({"n": n} for n in range(most + 1))
    file, [warning] = written(xlsx.XlsxExporter, rows, temporary=tmp_path)
    first, second = pandas.read_excel(file, sheet_name=None).values()
    assert (len(first), list(second["n"])) == (most - 1, [most - 1, most])
    assert "there are 2" in warning and not list(tmp_path.iterdir())


def test_too_many_columns_are_an_error():
    with pytest.raises(CrawlError, match="more columns than Excel's 16,384"):
        as_sheets([dict.fromkeys(map(str, range(16_385)))])


def test_the_feeds_are_whole_after_a_kill_and_a_resume(serve, crawl):
    server, feeds = (
        serve(tree(120)),
        {"a.parquet": {}, "a.xlsx": {}, "a.xml": {"format": "sitemap"}},
    )
    feeds |= {"b-%(batch_id)d.parquet": {"batch_item_count": 50}}
    feeds |= {"c.gz": {"format": "xlsx", "postprocessing": [GZIP]}}
    options = {
        "FEEDS": json.dumps({uri: {**each, "overwrite": True} for uri, each in feeds.items()})
    }
    (temporary := crawl.folder / "tmp").mkdir()
    crawl.kill_after(server, 80, feed=None, FEED_TEMPDIR=temporary, **options)
    crawl.run(server.url, feed=None, FEED_TEMPDIR=temporary, **options)
    urls = sorted(row["url"] for row in crawl.table("pages"))
    batches = duckdb.sql(f"SELECT url FROM '{crawl.folder}/b-*.parquet'").df()
    frames = [pandas.read_parquet(crawl.folder / "a.parquet"), batches]
    frames.append(pandas.read_excel(crawl.folder / "a.xlsx"))
    frames.append(
        pandas.read_excel(io.BytesIO(gzip.decompress((crawl.folder / "c.gz").read_bytes())))
    )
    frames.append(pandas.read_xml(crawl.folder / "a.xml").rename(columns={"loc": "url"}))
    assert len(urls) == 120 and [sorted(frame["url"]) for frame in frames] == [urls] * 5
    assert not list(temporary.iterdir())


GZIP = "scrapy.extensions.postprocessing.GzipPlugin"


def test_a_feed_with_no_rows_has_its_columns(serve, crawl):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                return []
    """)
    crawl.run(serve(tree(1)).url, feed="none.parquet", content="text")
    assert list(pandas.read_parquet(crawl.folder / "none.parquet")) == [*FIELDS, "content"]


def fresh(folder, *words, without=()):
    """Run a command in an interpreter of its own, which lists its imports in modules.txt."""
    code = (
        f"import atexit, sys; sys.path.insert(0, {str(ROOT)!r});"
        f"sys.modules.update(dict.fromkeys({without!r}));"
        "atexit.register(lambda: open('modules.txt', 'w').write(' '.join(sys.modules)));"
        "from sitecrawler.cli import main; main()"
    )
    return subprocess.run([sys.executable, "-c", code, *words], cwd=folder, capture_output=True)


def test_parquet_goes_through_a_pipe(done):
    piped = fresh(done.folder, "export", done.name, "pages", "-O", "-:parquet")
    assert list(pandas.read_parquet(io.BytesIO(piped.stdout))["title"]) == ["=1+1", "007"]


def test_a_plain_crawl_imports_none_of_it(serve, tmp_path):
    assert fresh(tmp_path, serve(tree(1)).url).returncode == 0
    loaded = (tmp_path / "modules.txt").read_text().split()
    marks = ("warcio", "features.warc.", "pyarrow", "xlsxwriter", "indexable")
    assert "scrapy" in loaded and not [name for name in loaded if any(m in name for m in marks)]


@pytest.mark.parametrize(
    ("module", "extra", "flag"),
    [("pyarrow", "parquet", "-O"), ("xlsxwriter", "xlsx", "-O"), ("warcio", "warc", "--warc")],
)
def test_a_missing_extra_is_refused_before_any_request(serve, crawl, module, extra, flag):
    server, name = serve(tree(1)), "out.warc.gz" if extra == "warc" else f"out.{extra}"
    crawl.use_spider(f"""
        import sys
        sys.modules["{module}"] = None
        class Mine(SiteSpider):
            name = "mine"
    """)
    log = crawl.run(server.url, flag, name, feed=None, code=2).log
    assert f"sitecrawler[{extra}]" in log and not server.hits
    assert {path.name for path in crawl.folder.iterdir()} - {"__pycache__"} == {"mine.py"}


def test_export_refuses_a_missing_extra(done):
    refused = fresh(
        done.folder, "export", done.name, "urls", "-O", "no.xlsx", without=["xlsxwriter"]
    )
    assert refused.returncode == 2 and b"sitecrawler[xlsx]" in refused.stderr
    assert not (done.folder / "no.xlsx").exists()


@pytest.mark.parametrize("form", ["parquet", "xlsx", "sitemap"])
def test_a_full_disk_is_an_error(serve, crawl, form):
    log = crawl.run(serve(tree(200, fan=200)).url, feed=f"/dev/full:{form}", code=1).log
    assert "Cannot write the feed /dev/full: No space left on device" in log


def test_a_selector_that_never_matches_is_text_whatever_its_name(serve, crawl):
    crawl.run(serve(tree(1)).url, feed="p.parquet", css_hops="blink::text")
    assert str(duckdb.sql(f"SELECT hops FROM '{crawl.folder}/p.parquet'").types[0]) == "VARCHAR"
