"""Crawls that earlier releases stored open whole and resume."""

import itertools
import json
import re
import sqlite3
import subprocess
import sys
from contextlib import closing

import pytest

import sitecrawler
from fixtures import released
from fixtures.commands import Crawl, checked
from fixtures.services import Redis
from fixtures.waiting import wait_until
from sitecrawler.ledger.formats import FORMAT_VERSION

RELEASES = sorted(folder.name for folder in released.FOLDER.glob("format-*"))
WITH_A_STOPPED_CRAWL = RELEASES[1:]
CRAWLS = [
    *itertools.product(RELEASES, ["finished", "killed"]),
    *itertools.product(WITH_A_STOPPED_CRAWL, ["stopped"]),
]
each_release = pytest.mark.parametrize("release", RELEASES)
# Migrating the oldest format runs every step, so the formats between add little.
_BETWEEN = [each for each in RELEASES[1:] if each != f"format-{FORMAT_VERSION}"]
each_older_format = pytest.mark.parametrize(
    "release",
    [RELEASES[0], *(pytest.param(each, marks=pytest.mark.exhaustive) for each in _BETWEEN)],
)
COMMON = f"sitecrawler:{{{released.CRAWL}:all}}:"


@pytest.fixture
def redis(tmp_path):
    """Of its own, since the stored crawls have one name."""
    with Redis(tmp_path / "redis") as server:
        yield server


@pytest.fixture(params=["sqlite", "redis"])
def old(request, crawl):
    crawl.client = None
    if request.param == "redis":
        redis = request.getfixturevalue("redis")
        crawl.redis_url, crawl.client = redis.url, redis.client
    return crawl


@pytest.fixture
def site(serve, monkeypatch):
    proxy = serve(released.site())
    monkeypatch.setenv("http_proxy", proxy.url)
    return proxy


def snapshot(crawl):
    if crawl.client:
        return crawl.client.info("persistence")["rdb_changes_since_last_save"]
    files = (crawl.folder / crawl.name).iterdir()
    # The -shm file is an index that any reader may rebuild.
    return {path.name: path.name.endswith("-shm") or path.read_bytes() for path in files}


def opened(crawl):
    if crawl.redis_url:
        return sitecrawler.open_crawl(crawl.name, {"REDIS_URL": crawl.redis_url})
    return sitecrawler.open_crawl(crawl.folder / crawl.name)


def as_released(crawl, tables):
    """Its tables, without the columns that have been added at their ends since."""
    return {
        name: [dict(list(row.items())[: len(old[0])]) for row in opened(crawl).table(name)]
        for name, old in tables.items()
    }


def resume(crawl, **options):
    return crawl.run(released.ORIGIN, **released.ARGUMENTS, **options)


@pytest.mark.parametrize(("release", "state"), CRAWLS)
def test_reading_gives_the_releases_tables_and_changes_nothing(old, release, state):
    tables = released.restore(release, state, old, old.client)
    for row in tables["urls"]:
        if row["outcome"] == "variant":  # its release stored no family, so the URL's is shown
            row["family"] = row["family"] or "/guide?a&b"
    before = snapshot(old)
    assert as_released(old, tables) == tables
    # Each has a dead letter.
    assert not opened(old).complete
    assert ("it reached its end" in opened(old).verdict) == (state == "finished")
    assert old.table("pages", "-a", "css_again=h1::text")[0]["again"]
    assert "Hop 1" in old.command("explain", "/old").out
    assert ("finished" in old.command("status").out) == (state == "finished")
    old.command("report")
    assert snapshot(old) == before


@each_release
def test_a_finished_crawl_keeps_its_rows_and_its_trap_is_judged_afresh(old, site, release):
    tables = released.restore(release, "finished", old, old.client)
    [held] = [row["url"] for row in tables["skipped"] if row["family"]]
    resume(old)
    asked = {hit.path for hit in site.hits} - {released.ORIGIN + "/robots.txt"}
    [dead] = tables["dead"]
    if release == "format-1":
        asked.remove(dead["url"])  # its last try, which later releases had already given it
    assert held in asked and all("/list?page=" in url for url in asked)
    # The probe of whether the list ends is part of judging the trap afresh.
    known = {row["url"] for row in tables["urls"] if row["outcome"] != "probe"}
    assert asked & known == {held}
    assert old.table("pages") == tables["pages"] and len(old.table("traps")) == 1
    assert old.redis_url or old.feed() == tables["pages"]
    site.hits.clear()
    resume(old)
    assert not site.hits


@each_release
def test_a_resume_that_is_refused_migrates_nothing(old, release):
    released.restore(release, "finished", old, old.client)
    before = snapshot(old)
    assert "Give the same max_depth" in resume(old, max_depth=1, code=2).log
    assert snapshot(old) == before


def assert_resumes_whole(crawl, site, release):
    resume(crawl)
    attached = released.restore(release, "finished", Crawl(crawl.folder / "whole"), None)

    def verdicts(rows):
        # Which of two copies came first is the order of responses.
        copies = ("/copy", "/article/0")
        others = (row for row in rows if not row["url"].endswith(copies))
        # And how far an endless list is followed is each release's own choice.
        others = (row for row in others if not re.search(r"page=\d\d", row["url"]))
        return {(row["url"], row["outcome"], row["reason"]) for row in others}

    assert [trap["reason"] for trap in crawl.table("traps")] == ["barren_chain"]
    assert verdicts(crawl.table("urls")) == verdicts(attached["urls"])
    rows = crawl.table("pages")
    assert sorted(row["title"] for row in rows) == sorted(row["title"] for row in attached["pages"])
    assert crawl.redis_url or crawl.feed() == rows
    asked = {hit.path.removeprefix(released.ORIGIN) for hit in site.hits}
    assert asked >= {*released.HELD, "/pages.xml"} and asked.isdisjoint({"/", "/moved", "/new"})


@each_release
def test_a_killed_crawl_resumes(old, site, release):
    released.restore(release, "killed", old, old.client)
    assert_resumes_whole(old, site, release)


@pytest.mark.parametrize("release", WITH_A_STOPPED_CRAWL)
def test_a_stopped_crawl_resumes_with_every_row_that_its_release_gave(
    old, serve, monkeypatch, release
):
    site = serve(released.larger_site())
    monkeypatch.setenv("http_proxy", site.url)
    before = released.restore(release, "stopped", old, old.client)
    expected = released.stored(release, "redis" if old.redis_url else "sqlite", "stopped")[
        "resumed"
    ]
    held = {row["url"] for row in before["urls"] if row["reason"] == "undecided"}
    resume(old)
    after = as_released(old, expected)

    def verdicts(tables):
        # How far an endless list is followed is each release's own choice.
        rows = (row for row in tables["urls"] if not re.search(r"page=\d\d", row["url"]))
        return {row["url"]: (row["outcome"], row["reason"]) for row in rows}

    def contents(tables):
        return sorted((row["url"], row["title"], row["heading"]) for row in tables["pages"])

    # Their release left these two undecided pages out as variants. This one keeps them.
    view, form = (f"{released.ORIGIN}/annex/guide{end}" for end in ("?a=1&b=2", "/form"))
    kept = {view: ("page", "near_duplicate"), form: ("page", "")}
    kept_rows = [(view, "/annex/guide", "/annex/guide"), (form, "Reply", None)]
    assert verdicts(after) == verdicts(expected) | kept
    assert contents(after) == sorted([*contents(expected), *kept_rows])
    assert [trap["reason"] for trap in after["traps"]] == ["barren_chain"]
    assert all(row in after["pages"] for row in before["pages"])
    assert old.redis_url or old.feed() == list(opened(old).table("pages"))
    # The undecided pages are judged from what was stored, and no page is fetched twice.
    assert len(held) == 3
    assert site.counts.keys().isdisjoint({*held, *(row["url"] for row in before["pages"])})


KILLER = """
import os, signal, sqlite3, sys
from sitecrawler.ledger.sqlite.migrations import migrate

def count(statement, left=[int(sys.argv[2])]):
    left[0] -= 1
    if not left[0]:
        os.kill(os.getpid(), signal.SIGKILL)

database = sqlite3.connect(sys.argv[1])
database.execute("PRAGMA cache_size = 1")  # so that it writes before it commits
database.set_trace_callback(count)
migrate(database)
"""


@each_older_format
def test_a_migration_that_is_killed_at_any_statement_loses_nothing(crawl, site, release):
    tables = released.restore(release, "killed", crawl, None)
    ledger = crawl.folder / crawl.name / "ledger.sqlite"
    for statement in range(1, 100):
        code = subprocess.run([sys.executable, "-c", KILLER, ledger, str(statement)]).returncode
        assert as_released(crawl, tables) == tables
        if code == 0:
            break
        assert code == -9
    assert statement > 5
    assert_resumes_whole(crawl, site, release)


@each_release
def test_a_migrated_ledger_has_the_schema_of_a_new_one(crawl, site, release):
    resume(crawl)
    new = crawl.name
    released.restore(release, "finished", crawl, None)
    resume(crawl)

    def schema(name):
        with closing(sqlite3.connect(crawl.folder / name / "ledger.sqlite")) as database:
            assert database.execute("PRAGMA user_version").fetchone() == (FORMAT_VERSION,)
            rows = database.execute("SELECT sql FROM sqlite_master WHERE sql IS NOT NULL")
            return {"".join(sql.split()) for [sql] in rows}

    assert schema(crawl.name) == schema(new)


@each_older_format
def test_an_older_releases_workers_are_waited_for_or_refused(crawl, redis, site, release):
    crawl.redis_url = redis.url
    released.restore(release, "killed", crawl, redis.client)

    def heartbeat(number):
        expiry = redis.client.time()[0] + 1000 + number
        redis.client.hset(COMMON + "workers", "older", json.dumps([expiry, "busy"]))

    heartbeat(0)
    refused, beats = crawl.start(released.ORIGIN, **released.ARGUMENTS), itertools.count(1)
    wait_until(lambda: heartbeat(next(beats)) or refused.poll() is not None)
    assert "Workers of an older release" in checked(refused.result(), 2).log
    assert redis.client.hget(COMMON + "meta", "format") == release[-1].encode()
    resume(crawl, SITECRAWLER_LEASE_TIMEOUT=2)
    assert int(redis.client.hget(COMMON + "meta", "format")) == FORMAT_VERSION


@each_release
def test_a_shared_crawl_that_stored_its_start_urls_token_is_joined(crawl, redis, site, release):
    crawl.redis_url = redis.url
    released.restore(release, "finished", crawl, redis.client)
    url = f"{released.ORIGIN}/?access_token=0123456789abcdef"
    identity = json.loads(redis.client.hget(COMMON + "meta", "identity")) | {"start_url": url}
    for key in ("meta", "notes"):
        redis.client.hset(COMMON + key, "identity", json.dumps(identity, sort_keys=True))
    crawl.run(url, **released.ARGUMENTS, max_pages=500)
    assert redis.client.hmget(COMMON + "meta", "format", "max_pages") == [
        b"%d" % FORMAT_VERSION,
        b"500",
    ]
