"""What a file held is lost only to a whole replacement, from a run that has succeeded."""

import csv
import gzip
import io
import json
import re
import signal
import stat
import sys

import pytest

import sitecrawler
from fixtures.commands import Crawl, checked
from fixtures.pages import page, tree
from fixtures.processes import Process
from fixtures.server import Reply
from fixtures.services import Service, free_port
from fixtures.waiting import wait_until
from sitecrawler.output.exporters import SpreadsheetExporter
from sitecrawler.utils.replacing import Replacement

pytestmark = pytest.mark.process

WARC = "site.warc.gz"
FEEDS = {
    **{f"p.{form}": {} for form in ("jsonl", "json", "csv", "xml", "parquet", "xlsx")},
    "p.jsonl.gz": {"format": "jsonl"},
    "b-%(batch_id)d.jsonl": {"batch_item_count": 10},
    "map.xml.gz": {"format": "sitemap"},
}
EVERY_FORMAT = {
    "feed": None,
    "warc": WARC,
    "FEEDS": json.dumps({name: each | {"overwrite": True} for name, each in FEEDS.items()}),
}


def files(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def interrupt(crawl, server, requests, **options):
    server.stall_after = len(server.hits) + requests
    process = crawl.start(server.url, **options)
    with server.stalled():
        process.send_signal(signal.SIGINT)
        return checked(process.result(), 3).log


def test_every_format_outlives_an_outage_an_interrupt_and_a_kill(serve, crawl):
    crawl.use_spider("""
        from sitecrawler.output.exporters import sitemap
        sitemap._MOST_URLS = 10
        class Mine(SiteSpider):
            name = "mine"
    """)
    server = serve(tree(25))
    crawl.run(server.url, JOBDIR="yesterday", **EVERY_FORMAT)
    before = files(crawl.folder)
    assert b"<urlset" in gzip.decompress(before["map-part3.xml.gz"])

    server.site = lambda hit: Reply(status=503)
    outage = {"SITECRAWLER_OUTAGE_TIMEOUT": 0.1, "RETRY_TIMES": 0}
    assert crawl.start(server.url, **outage, **EVERY_FORMAT).result().code in (1, 3)
    assert files(crawl.folder) == before

    crawl.name, server.site = "today", tree(80)
    log = interrupt(crawl, server, 40, **EVERY_FORMAT)
    [partial] = re.findall(r"p\.jsonl \(left as it was; this run's rows are in (\S+)\)", log)
    assert crawl.feed(partial) == crawl.table("pages") != []
    assert f"{WARC} (left as it was; this crawl's records are in" in log
    assert files(crawl.folder).items() >= before.items() and "b-4.jsonl" not in files(crawl.folder)

    crawl.kill_after(server, len(server.hits) + 15, **EVERY_FORMAT)
    assert files(crawl.folder).items() >= before.items()

    crawl.run(server.url, **EVERY_FORMAT)
    after = files(crawl.folder)
    added = {name for n in range(4, 9) for name in (f"b-{n}.jsonl", f"map-part{n}.xml.gz")}
    assert after.keys() == before.keys() | added
    assert len(crawl.feed("p.json")) == len(gzip.decompress(after["p.jsonl.gz"]).splitlines()) == 80
    assert sum(len(crawl.feed(f"b-{n}.jsonl")) for n in range(1, 9)) == 80
    assert gzip.decompress(after["map.xml.gz"]).count(b".xml.gz</loc>") == 8
    assert all(after[name] != before[name] for name in ("p.csv", "p.xml", "p.parquet", "p.xlsx"))
    archived = re.findall(rb"WARC-Target-URI: (\S+)", gzip.decompress(after[WARC]))
    assert {row["url"].encode() for row in crawl.feed("p.jsonl")} <= set(archived)


def test_one_feed_that_fails_leaves_every_other_file(serve, crawl):
    server, options = serve(tree(2)), {"warc": WARC, "markdown_dir": "out"}
    crawl.run(server.url, JOBDIR="yesterday", **options)
    before = files(crawl.folder), files(crawl.folder / "out")
    server.site = {"/": page("New")}
    crawl.run(server.url, "-O", "/dev/full:parquet", code=1, **options)
    assert files(crawl.folder).items() >= before[0].items()
    assert files(crawl.folder / "out") == before[1]


def test_a_first_run_can_be_followed(serve, crawl):
    server = serve({"/": page("Home", "/slow"), "/slow": Reply(until=lambda: False)})
    (path := crawl.folder / "pages.jsonl").touch()
    with path.open() as followed:
        crawl.start(server.url)
        wait_until(lambda: path.stat().st_size)
        assert json.loads(followed.readline())["title"] == "Home"


def test_a_link_stays_a_link_and_a_file_keeps_its_permissions(serve, crawl):
    (real := crawl.folder / "real.jsonl").write_text("old")
    real.chmod(0o640)
    (link := crawl.folder / "pages.jsonl").symlink_to(real)
    crawl.run(serve(tree(3)).url)
    crawl.command("export", "pages", "-O", "pages.jsonl")
    assert link.is_symlink() and len(crawl.feed("real.jsonl")) == 3
    assert stat.S_IMODE(real.stat().st_mode) == 0o640


def test_a_file_that_cannot_be_renamed_over_is_copied_over(tmp_path, monkeypatch):
    def mounted(*_):
        raise OSError(16, "Device or resource busy")

    (path := tmp_path / "pages.csv").write_text("old")
    with (replacement := Replacement(path)).open() as file:
        file.write(b"new")
    monkeypatch.setattr(type(path), "replace", mounted)
    replacement.commit()
    assert files(tmp_path) == {"pages.csv": b"new"}


@pytest.mark.parametrize("text", ['{"url": "mine"}\n', '{"url": "mine"}', "notes"])
def test_a_default_name_is_not_taken_from_a_file_that_we_did_not_write(serve, crawl, text):
    server = serve(tree(3))
    theirs = dict.fromkeys(("pages.jsonl", "pages.jsonl.partial", "report.html"), text.encode())
    for name, content in theirs.items():
        (crawl.folder / name).write_bytes(content)
    for job in ("first", crawl.name):
        log = crawl.typed(server.url, "--job", job).log
        assert "Feed:     pages-2.jsonl" in log and "-O report.html" not in log
        assert "Wrote report-2.html" in crawl.typed("report", job).log
    assert len(crawl.feed("pages-2.jsonl")) == 3 and files(crawl.folder).items() > theirs.items()
    assert len(files(crawl.folder)) == 5


def test_the_plain_command_replaces_its_own_feed_unless_it_was_added_to(serve, crawl):
    server, path = serve(tree(3)), crawl.folder / "pages.jsonl"
    crawl.typed(server.url)
    path.write_bytes(path.read_bytes()[:-30])  # as a kill may leave it
    server.site = tree(5)
    crawl.typed(server.url)
    assert len(crawl.feed()) == 5 and list(files(crawl.folder)) == ["pages.jsonl"]
    path.write_text(noted := path.read_text() + "My notes\n")
    assert "we did not write pages.jsonl" in crawl.typed(server.url).log
    assert path.read_text() == noted


@pytest.mark.parametrize("output", [(), ("-O", "pages.jsonl")], ids=["default", "named"])
def test_two_crawls_at_once_each_keep_their_rows(serve, crawl, output):
    slow, quick = serve(tree(40), stall_after=10), serve(tree(30))
    first = Process([slow.url, *output], crawl.folder)
    try:
        with slow.stalled():
            log = crawl.typed(quick.url, "--job", "quick", *output).log
            refused = crawl.typed("export", "quick", "pages", "-O", "pages.jsonl", code=2).log
        checked(first.result())
    finally:
        first.kill()
    [own] = re.findall(r"Feed: +(\S+) \(another crawl or worker is writing pages.jsonl\)", log)
    assert (len(crawl.feed()), len(crawl.feed(own))) == (40, 30) and "is writing" in refused


def test_a_sitemaps_parts_go_round_a_file_that_we_did_not_write(serve, crawl):
    crawl.use_spider("""
        from sitecrawler.output.exporters import sitemap
        sitemap._MOST_URLS = 4
        class Mine(SiteSpider):
            name = "mine"
    """)
    (crawl.folder / "map-part1.xml").write_text("mine")
    server = serve({})
    for size, numbers in ((10, [2, 3, 4]), (6, [2, 3])):
        server.site = tree(size)
        crawl.run(server.url, feed="map.xml:sitemap", JOBDIR=f"job-{size}")
        parts = [f"map-part{number}.xml" for number in numbers]
        assert re.findall(r"map-part\d.xml", (crawl.folder / "map.xml").read_text()) == parts
        assert sorted(path.name for path in crawl.folder.glob("map-*")) == ["map-part1.xml", *parts]
    assert (crawl.folder / "map-part1.xml").read_text() == "mine"


def test_export_gzips_by_the_name_and_leaves_a_file_that_it_cannot_finish(serve, crawl):
    crawl.run(serve(tree(300, fan=300)).url, feed=None)
    crawl.command("export", "pages", "-O", "map.xml.gz:sitemap")
    assert gzip.decompress((crawl.folder / "map.xml.gz").read_bytes()).count(b"<url>") == 300
    (crawl.folder / "p.csv").write_text("old")
    before = files(crawl.folder)
    words = ["export", crawl.name, "pages", "-O", "p.csv"]
    assert "Cannot write p.csv" in Process(words, crawl.folder, {"FSIZE": 40_000}).result().log
    assert files(crawl.folder) == before


FTP_SERVER = """
import sys
from twisted.cred import checkers, portal
from twisted.internet import reactor
from twisted.protocols import ftp
users = checkers.InMemoryUsernamePasswordDatabaseDontUse()
users.addUser("ann", "secret")
factory = ftp.FTPFactory(portal.Portal(ftp.FTPRealm(".", "."), [users]))
reactor.listenTCP(int(sys.argv[1]), factory, interface="127.0.0.1")
reactor.run()
"""


def test_only_a_run_that_succeeds_uploads(serve, crawl):
    (remote := crawl.folder / "ann").mkdir()
    (remote / "p.jsonl").write_text("old")
    server, port = serve(tree(40)), free_port()
    feed = f"ftp://ann:secret@127.0.0.1:{port}/p.jsonl"
    with Service([sys.executable, "-c", FTP_SERVER, str(port)], port, cwd=crawl.folder):
        assert "(not uploaded; the stored crawl has" in interrupt(crawl, server, 15, feed=feed)
        assert files(remote) == {"p.jsonl": b"old"}
        with (remote / "p.jsonl").open() as reader:
            crawl.run(server.url, feed=feed)
            assert reader.read() == "old", "the upload had another name until it was whole"
    assert list(files(remote)) == ["p.jsonl"] and len(Crawl(remote).feed("p.jsonl")) == 40


def as_csv(value):
    exporter = SpreadsheetExporter(file := io.BytesIO())
    exporter.export_item({"url": "u", "title": value, "size": 1})
    exporter.finish_exporting()
    return file.getvalue().decode("utf-8-sig")


@pytest.mark.parametrize("separator", [",", ";", "\t"])
@pytest.mark.parametrize("formula", ["=1+1", " @A1", '"=1+1"', "- SUM(1)", "-2+cmd|x", "＝1"])
def test_no_cell_is_a_formula_wherever_a_spreadsheet_splits(separator, formula):
    texts = [f"a{mark}{formula}{mark}b" for mark in (";", "\t", "\n", "\r", "\r\n", ";;")]
    for value in (*texts, texts):
        rows = csv.reader(io.StringIO(as_csv(value), newline=""), delimiter=separator)
        cells = [cell.strip() for row in rows for cell in row]
        assert not [cell for cell in cells if cell.startswith(tuple("=+-@＝"))], value
    assert json.loads(list(csv.reader(io.StringIO(as_csv(texts))))[1][1]) == texts


@pytest.mark.parametrize("text", ["-5", "a; b=c", "Steps\n- one\n  - [two](http://a.test/#b)"])
def test_text_that_can_run_nothing_stays_as_it_is(text):
    assert list(csv.reader(io.StringIO(as_csv(text), newline="")))[1][1] == text


def test_from_python_an_unfinished_run_says_where_its_rows_are(serve, tmp_path, capfd):
    server = serve({"/": page("Home", "/a"), "/a": lambda hit: down()})
    (path := tmp_path / "p.jsonl").write_text("old")

    def down():
        server.site = lambda hit: Reply(status=503)
        return Reply(status=503)

    settings = {"FEEDS": {str(path): {"overwrite": True}}, "JOBDIR": str(tmp_path / "job")}
    settings |= {"SITECRAWLER_OUTAGE_TIMEOUT": 0.1, "SITECRAWLER_RETRY_DELAY": 0.01}
    assert not sitecrawler.crawl(server.url, settings=settings).complete
    [partial] = re.findall(r"this run's rows are in (\S+)\)", capfd.readouterr().err)
    assert path.read_text() == "old" and len(Crawl(tmp_path).feed(partial)) == 1
