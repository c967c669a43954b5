"""--warc, as warcio reads it."""

import base64
import gzip
import hashlib
import itertools
import random
import subprocess
import sys
from typing import NamedTuple

import pytest
from warcio import ArchiveIterator

from fixtures.commands import Crawl
from fixtures.members import PASSWORD, USER, Club
from fixtures.pages import page, tree
from fixtures.server import Reply, Server
from fixtures.waiting import wait_until
from sitecrawler.features.warc.files import id_of, repair
from sitecrawler.utils.errors import RefusedError

WARC = "site.warc.gz"
NOISE = random.Random(0).randbytes(700_000)


class Record(NamedTuple):
    """A record of a WARC file."""

    kind: str
    url: str
    fields: dict
    block: bytes
    content: bytes


def records(path):
    """All of them, with their digests checked."""
    whole = gzip.decompress(path.read_bytes())  # warcio passes over a torn end
    found = []
    with path.open("rb") as one, path.open("rb") as two:
        raw, parsed = (
            ArchiveIterator(one, no_record_parse=True),
            ArchiveIterator(two, check_digests=True),
        )
        for block, record in zip(raw, parsed, strict=True):
            fields, content = dict(record.rec_headers.headers), record.content_stream().read()
            record.raw_stream.read()
            assert record.digest_checker.passed is not False
            url = fields.get("WARC-Target-URI", "")
            found.append(Record(record.rec_type, url, fields, block.raw_stream.read(), content))
    assert whole.startswith(b"WARC/1.1\r\nWARC-Type: warcinfo")
    return found


def responses(path, origin=""):
    return {
        each.url.removeprefix(origin): each for each in records(path) if each.kind == "response"
    }


def file_of(body, kind="application/octet-stream", **more):
    return Reply(body, headers={"Content-Type": kind}, **more)


def chunked(text, spelling="chunked", trailer=b""):
    pieces = [b"%x\r\n%s\r\n" % (len(part), part.encode()) for part in (text[:20], text[20:])]
    return Reply([*pieces, b"0\r\n" + trailer + b"\r\n"], headers={"Transfer-Encoding": spelling})


PACKED = gzip.compress(page("Packed").encode())
ODD = {"x-lower": "a", "Cache Control": "none", "X-Latin": b"caf\xe9", "Set-Cookie": "sid=guest"}
PAGES = {
    "/packed": Reply(PACKED, headers={"Content-Encoding": "gzip"}),
    "/odd": Reply(page("Odd"), headers=ODD),
    "/chunks": chunked(page("Chunks")),
    "/capitals": chunked(page("Capitals"), "Chunked"),
    "/trailer": chunked(page("Trailer"), trailer=b"X-Took: 1\r\n"),
    "/moved": Reply("See /there", 301, {"Location": "/there"}),
    "/flaky": lambda hit: Reply("Busy", 503) if hit.nth == 1 else page("Flaky"),
    "/dropped": lambda hit: Reply(reset=True) if hit.nth == 1 else page("Dropped"),
    "/gone": Reply(NOISE, 404),
    "/file": file_of(NOISE),
    "/huge": file_of(NOISE * 2),
    "/endless": lambda hit: file_of(itertools.repeat(NOISE)),
    "/cut": Reply(NOISE, headers={"Content-Type": "image/png", "Content-Length": 800_000}),
    "/stale": Reply(status=304, headers={"ETag": '"1"'}),
}
OPTIONS = {"check": "all", "DOWNLOAD_MAXSIZE": 1_000_000}


@pytest.fixture(scope="module")
def done(tmp_path_factory):
    crawl = Crawl(tmp_path_factory.mktemp("warc"))
    with Server({"/page": page("Theirs"), "/pic.png": file_of(NOISE, "image/png")}) as other:
        body = f"<img src=/pic.png><img src={other.url}/pic.png><video src=/film.mp4></video>"
        site = {"/": page("Home", *PAGES, other.url + "/page", body=body), **PAGES}
        site |= {"/there": page("There"), "/pic.png": file_of(NOISE, "image/png")}
        with Server(site | {"/film.mp4": file_of(NOISE, "video/mp4")}) as server:
            crawl.run(server.url, warc=WARC, **OPTIONS)
            crawl.hits, crawl.others = server.hits[:], other.hits[:]
            crawl.plain = Crawl(crawl.folder)
            crawl.plain.run(server.url, **OPTIONS)
    crawl.origin, crawl.other, crawl.warc = server.url, other.url, crawl.folder / WARC
    crawl.responses = responses(crawl.warc, crawl.origin)
    return crawl


def test_warcio_check_passes(done):
    command = [sys.executable, "-m", "warcio.cli", "check", "-v", done.warc]
    checked = subprocess.run(command, capture_output=True, text=True, check=True)
    assert checked.stdout.count("digest pass") > 40 and "fail" not in checked.stdout


def test_every_request_is_there_as_the_server_got_it(done):
    def text(hit):
        lines = (f"{name}: {value}\r\n" for name, value in hit.headers.items() if name != "Cookie")
        return f"{hit.method} {hit.path} HTTP/1.1\r\n{''.join(lines)}\r\n".encode()

    sent = [each.block for each in records(done.warc) if each.kind == "request"]
    assert sorted(sent) == sorted(map(text, done.hits + done.others))


def test_responses_are_as_they_came(done):
    found = done.responses
    assert found["/packed"].block.endswith(b"Content-Encoding: gzip\r\n\r\n" + PACKED)
    odd = b"x-lower: a\r\nCache Control: none\r\nX-Latin: caf\xe9\r\nSet-Cookie: sid=guest\r\n\r\n"
    assert odd in found["/odd"].block
    unframed = b"X-Crawler-Transfer-Encoding: chunked\r\n\r\n" + page("Chunks").encode()
    assert found["/chunks"].block.endswith(unframed)
    for name in ("Packed", "Odd", "Chunks", "Capitals", "Trailer", "There", "Flaky", "Dropped"):
        assert found["/" + name.lower()].content == page(name).encode()
    assert found["/moved"].block.startswith(b"HTTP/1.1 301 Status\r\n")
    assert (found["/moved"].content, found["/robots.txt"].content) == (b"See /there", b"Not found")
    assert b"Busy" in [each.content for each in records(done.warc)]


def test_files_errors_and_checked_assets_are_whole(done):
    for path in ("/gone", "/file", "/pic.png", "/film.mp4", done.other + "/pic.png"):
        assert done.responses[path].content == NOISE
    assert [hit.method for hit in done.others if hit.path == "/page"] == ["HEAD"]


def test_what_is_cut_short_says_so(done):
    marks = {path: each.fields.get("WARC-Truncated") for path, each in done.responses.items()}
    expected = {"/huge": "length", "/endless": "length", "/cut": "disconnect"}
    assert {path: mark for path, mark in marks.items() if mark} == expected


def test_a_304_is_a_revisit(done):
    revisit, head, _ = [each for each in records(done.warc) if each.url.endswith("/stale")][:3]
    assert revisit.kind == "revisit" and revisit.fields["WARC-Profile"].endswith("not-modified")
    assert head.block.startswith(b"Status-Line: HTTP/1.1 304") and b'ETag: "1"' in head.block


def test_a_payload_digest_leaves_out_the_framing(done):
    payloads = {
        f"/{name.lower()}": page(name).encode() for name in ("Chunks", "Capitals", "Trailer")
    }
    for path, payload in (payloads | {"/packed": PACKED}).items():
        digest = base64.b32encode(hashlib.sha1(payload).digest()).decode()
        assert done.responses[path].fields["WARC-Payload-Digest"] == "sha1:" + digest


def test_a_revisit_names_the_record_that_has_the_page(serve, crawl):
    def respond(hit):
        if hit.headers.get("If-None-Match"):
            return Reply(status=304)
        return Reply(page(hit.path, "/a"), headers={"ETag": '"1"'})

    server = serve({"/": respond, "/a": respond})
    crawl.run(server.url, JOBDIR="0")
    for night in (1, 2, 3):
        crawl.run(server.url, JOBDIR=night, since=night - 1, warc=f"{night}.warc.gz")
    # The crawl before the first WARC had none, so that one needs the pages themselves.
    originals = responses(crawl.folder / "1.warc.gz")
    assert originals[server.url + "/a"].content == page("/a", "/a").encode()
    for name in ("2.warc.gz", "3.warc.gz"):
        revisits = [each for each in records(crawl.folder / name) if each.kind == "revisit"]
        assert len(revisits) == 2
        for each in revisits:
            original = originals[each.url].fields
            assert each.fields["WARC-Refers-To-Date"] == original["WARC-Date"]
            assert each.fields["WARC-Refers-To"] == original["WARC-Record-ID"]


def test_a_response_is_on_the_disk_before_its_page_is_read(serve, crawl):
    crawl.use_spider(f"""
        import gzip, os

        synced, fsync = [0], os.fsync

        def noting(descriptor):
            fsync(descriptor)
            if os.path.samestat(os.fstat(descriptor), os.stat("{WARC}")):
                synced[0] = os.fstat(descriptor).st_size

        os.fsync = noting

        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                with open("{WARC}", "rb") as file:
                    safe = gzip.decompress(file.read(synced[0]))
                yield {{"url": response.url, "is_safe": response.body in safe}}
    """)
    crawl.run(serve(tree(30)).url, warc=WARC)
    assert [row["is_safe"] for row in crawl.feed()] == [True] * 30


def test_no_outcome_changes(done):
    def outcomes(crawl):
        return sorted((row["url"], row["outcome"], row["reason"]) for row in crawl.table("urls"))

    assert outcomes(done) == outcomes(done.plain)


@pytest.mark.process
def test_a_body_that_stalls_is_cut_at_the_timeout(serve, crawl):
    def stalling():
        yield NOISE
        wait_until(lambda: has_ended)

    has_ended = False
    server = serve({"/": page("Home", "/slow"), "/slow": file_of(stalling())})
    crawl.write("""
        class Impatient:
            def process_request(self, request):
                if request.url.endswith("/slow"):
                    request.meta["download_timeout"] = 1.5
    """)
    crawl.run(server.url, warc=WARC, DOWNLOADER_MIDDLEWARES='{"mine.Impatient": 1}')
    has_ended = True
    assert responses(crawl.folder / WARC, server.url)["/slow"].fields["WARC-Truncated"] == "time"
    assert crawl.verdicts(server.url)["/slow"] == ("skipped", "not_html")


def test_given_secrets_are_left_out(serve, crawl):
    server = serve(tree(3, headers={"Set-Cookie": "sid=s3cret-3; Path=/", "X-Token": "s3cret-8"}))
    crawl.use_spider(f"""
        class Mine(SiteSpider):
            name = "mine"
            async def start(self):
                for body in ("user%5Bpassword%5D=s3cret-1", "author=ann"):
                    yield Request("{server.url}/form", self.no, "POST", body=body)
                yield Request("{server.url}/in?u=ann&password=s3cret-2", self.no)
            def no(self, response):
                return []
    """)
    headers = ("-H", "X-Staging: s3cret-4", "-H", "Cookie: pass=s3cret-5")
    url = server.url.replace("//", "//ann:s3cret-6@")
    crawl.run(url, *headers, warc=WARC, DEFAULT_REQUEST_HEADERS='{"X-Own": "s3cret-7"}')
    sent = next(hit for hit in server.hits if hit.path == "/p/1").headers
    whole = gzip.decompress((crawl.folder / WARC).read_bytes())
    assert {"Authorization", "Cookie", "X-Staging", "X-Own"} <= set(sent)
    assert b"s3cret" not in whole and sent["Authorization"].encode() not in whole
    assert b"author=ann" in whole and b"Set-Cookie: sid=redacted; Path=/" in whole
    assert len(records(crawl.folder / WARC)) == 1 + 2 * len(server.hits)
    assert (crawl.folder / WARC).stat().st_mode & 0o077 == 0


def test_a_token_in_the_start_url_and_a_session_in_the_settings_are_left_out(serve, crawl):
    query = "/?access_token=s3cret-1&token=s3cret-2"
    home = Reply(page("Home", "/list?token=page-two"), headers={"Set-Cookie": "sid=s3cret-3"})
    server = serve({query: home, "/list?token=page-two": page("List")})
    settings = {"DEFAULT_REQUEST_HEADERS": '{"Cookie": "sid=s3cret-3"}', "COOKIES_ENABLED": False}
    crawl.run(server.url + query, warc=WARC, **settings)
    whole = gzip.decompress((crawl.folder / WARC).read_bytes())
    assert b"s3cret" not in whole and b"GET /list?token=page-two " in whole


@pytest.mark.process
def test_signing_in_leaves_no_password_or_session(crawl, monkeypatch):
    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", PASSWORD)
    with Club(size=3) as club:
        crawl.run(club.url, warc=WARC, login_url=club.login_url, login_user=USER)
    found = records(crawl.folder / WARC)
    [post] = [each for each in found if each.block.startswith(b"POST")]
    whole = b"".join(each.block for each in found)
    assert not post.content and "WARC-Truncated" in post.fields and b"staple" not in whole
    assert whole.count(b"sessionid=") == whole.count(b"sessionid=redacted") > 0


def test_a_rendered_pages_requests_are_there(serve, crawl, browser):
    script = "fetch('/data').then(r => r.text()).then(t => document.body.append(t))"
    site = {"/": "<title>App</title><body><script src=/app.js></script>"}
    site |= {"/app.js": file_of(script, "text/javascript"), "/data": file_of("Hello", "text/plain")}
    crawl.run((server := serve(site)).url, warc=WARC, **browser)
    found = responses(crawl.folder / WARC, server.url)
    assert {path: found[path].content.decode() for path in site} == {
        path: getattr(reply, "body", reply) for path, reply in site.items()
    }


def test_it_is_whole_after_a_kill_and_a_resume(serve, crawl):
    server, path = serve(tree(150)), crawl.folder / WARC
    crawl.kill_after(server, 100, warc=WARC)
    before = path.read_bytes()
    with path.open("ab") as file:
        file.write(gzip.compress(b"WARC/1.1\r\n" + NOISE)[:5000])
    log = crawl.run(server.url, warc=WARC).log
    assert path.read_bytes().startswith(before[: len(before) // 2])
    assert [line.split() for line in log.splitlines() if WARC in line] == [["WARC:", WARC]]
    assert len(crawl.feed()) == 150 and {row["url"] for row in crawl.feed()} <= set(responses(path))


def test_a_file_that_is_torn_anywhere_is_mended(serve, crawl):
    inner = Crawl(crawl.folder)
    inner.run(serve(tree(30)).url, warc="inner.warc.gz")
    payload = (crawl.folder / "inner.warc.gz").read_bytes() + NOISE[:50_000]
    crawl.run(serve({"/": page("Home", "/a.gz"), "/a.gz": file_of(payload)}).url, warc=WARC)
    path = crawl.folder / WARC
    whole, file_id, kept = path.read_bytes(), id_of(path), []
    for size in [*range(400, len(whole), 331), len(whole) - 1, len(whole)]:
        path.write_bytes(whole[:size] + bytes(size % 2 * 100))  # a power cut may leave zeros
        with path.open("a+b") as file:
            repair(file, file_id)
        kept.append(path.read_bytes())
    assert kept[-1] == whole and sorted(kept, key=len) == kept and len(set(kept)) > 3
    for each in set(kept):
        path.write_bytes(each)
        assert records(path)[-1].kind in ("request", "warcinfo")
    path.write_bytes(whole + payload)
    with path.open("a+b") as file, pytest.raises(RefusedError, match="Something else"):
        repair(file, file_id)


def test_a_new_crawl_replaces_the_file_and_an_old_one_does_not(serve, crawl):
    first, second, path = serve(tree(2)), serve(tree(3)), crawl.folder / WARC
    crawl.run(first.url, warc=WARC)
    assert f"Replacing {WARC}" in crawl.run(second.url, warc=WARC, JOBDIR="second").log
    whole = path.read_bytes()
    assert {url.startswith(second.url + "/") for url in responses(path)} == {True}
    assert "another crawl" in crawl.run(first.url, warc=WARC, code=2).log
    assert (
        "a refresh needs it"
        in crawl.run(second.url, warc=WARC, JOBDIR="next", since="second", code=2).log
    )
    crawl.run(second.url + "/gone", warc=WARC, JOBDIR="failed", code=1)
    second.stop()
    crawl.run(second.url, warc=WARC, JOBDIR="third", RETRY_TIMES=0, code=1)
    assert path.read_bytes() == whole


def test_adding_it_to_a_crawl_warns_of_the_earlier_pages(serve, crawl):
    server = serve(tree(6))
    crawl.run(server.url, max_pages=2)
    assert "will lack the 2 pages" in crawl.run(server.url, warc=WARC, max_pages=9).log
    assert len([url for url in responses(crawl.folder / WARC) if "/p/" in url]) == 4


@pytest.mark.parametrize(
    ("name", "code", "message"),
    [
        (WARC, 2, "not a WARC that sitecrawler wrote"),
        ("site.warc", 2, "ends in .warc.gz"),
        (f"{WARC}/inner.warc.gz", 1, "is not a folder. Name a writable place with -a warc"),
    ],
)
def test_a_wrong_file_is_refused_before_any_request(serve, crawl, name, code, message):
    (crawl.folder / WARC).write_text("my notes")
    assert message in crawl.run((server := serve(tree(1))).url, warc=name, code=code).log
    assert not server.hits and [each.read_text() for each in crawl.folder.iterdir()] == ["my notes"]


def test_a_full_disk_ends_the_run_and_loses_nothing(serve, crawl):
    files = {f"/{n}.bin": file_of(NOISE[n:400_000]) for n in range(8)}
    server, path = serve({"/": page("Home", *files), **files}), crawl.folder / WARC
    log = crawl.run(server.url, warc=WARC, limits={"FSIZE": 1_500_000}, code=1).log
    assert f"Cannot write the WARC {WARC}: File too large" in log and len(records(path)) > 4
    crawl.run(server.url, warc=WARC)
    found = responses(path, server.url)
    assert all(found[name].content == reply.body for name, reply in files.items())


def test_workers_in_one_folder_each_have_a_file(serve, shared):
    server, other = serve(tree(200, fan=200), stall_after=10), shared.folder / "site-2.warc.gz"
    options = {"feed": None, "warc": WARC, "SITECRAWLER_LEASE_TIMEOUT": 2}
    first = shared.start(server.url, **options)
    with server.stalled():
        second = shared.start(server.url, **options)
        wait_until(lambda: server.counts["/robots.txt"] == 2)
        first.kill()
        with (shared.folder / WARC).open("ab") as file:
            file.write(gzip.compress(NOISE)[:100])
    assert second.result().code == 0
    urls = {row["url"] for row in shared.table("pages")}
    assert len(urls) == 200 and urls <= {*responses(shared.folder / WARC), *responses(other)}
