"""`fresh` starts again under the same name, and keeps the old crawl until the new has a page."""

import pytest
from scrapy.settings import Settings

from fixtures import released
from fixtures.commands import checked
from fixtures.pages import page, tree
from fixtures.server import Reply
from fixtures.waiting import wait_until
from sitecrawler.ledger.stores import reading
from sitecrawler.utils.errors import StateError

NOTICE = "<title>Maintenance</title><p>The site is down for maintenance. We will be back soon."


def test_it_replaces_the_crawl_whatever_its_arguments(serve, either):
    server, other = serve(tree(5)), serve(tree(60))
    either.run(server.url, fresh="true")
    either.run(other.url, fresh="true", css_h="h1::text", max_pages=50)
    assert len(either.feed()) == 50 and either.table("pages")[0]["h"] == "Page 0"
    either.run(other.url, css_h="h1::text")
    assert len(either.feed()) == len(other.paths) == 60
    if either.redis_url:
        either.command("delete")
        assert "has no crawl" in either.command("status", code=2).log


def test_only_its_own_files_are_touched(serve, crawl):
    server = serve(tree(3))
    crawl.run(server.url)
    assert "add -a fresh=true" in crawl.run(server.url).log
    (job := crawl.folder / crawl.name).joinpath("notes.txt").write_text("mine")
    crawl.run(server.url, fresh="true")
    assert {each.name for each in job.iterdir()} == {"ledger.sqlite", "lock", "notes.txt"}
    assert server.counts["/"] == 2 and not (job / "ledger.sqlite").stat().st_mode & 0o077
    (job / "ledger.sqlite").write_text("somebody else's file, with the name of ours")
    crawl.run(server.url, fresh="true", code=2)
    assert "somebody" in (job / "ledger.sqlite").read_text()


@pytest.mark.parametrize(("start", "code"), [(Reply(status=404), 1), (Reply(NOTICE), None)])
def test_the_old_crawl_stays_if_the_site_is_not_there(serve, crawl, start, code):
    server = serve(tree(6))
    crawl.run(server.url, max_pages=3)
    healthy, server.site = server.site, lambda hit: start
    result = crawl._finish(server.url, fresh="true", SITECRAWLER_OUTAGE_TIMEOUT=5)
    assert result.code and code in (None, result.code) and "is as it was" in result.log
    assert len(crawl.table("pages")) == len(crawl.feed()) == 3
    server.site = healthy
    crawl.run(server.url)
    assert len(crawl.feed()) == 6 and server.counts["/p/1"] == 1


def test_a_list_that_gives_no_page_replaces_neither_the_crawl_nor_its_feed(serve, crawl):
    server = serve(tree(3))
    crawl.run(server.url)
    (crawl.folder / "urls.txt").write_text(server.url + "/missing")
    assert "is as it was" in crawl.run(None, url_list="urls.txt", fresh="true", code=1).log
    assert len(crawl.table("pages")) == len(crawl.feed()) == 3


@pytest.mark.process
def test_the_old_crawl_is_read_until_the_new_has_a_page_and_outlives_a_kill(serve, either):
    server, options = serve(tree(4)), {"SITECRAWLER_LEASE_TIMEOUT": 2}
    either.run(server.url)
    server.site = {"/": Reply(until=lambda: False)}
    process = either.start(server.url, fresh="true", **options)
    wait_until(lambda: server.counts["/"] == 2)
    assert len(either.table("pages")) == 4
    process.kill()
    assert "already reached its end" in either.run(server.url).log

    server.site = {"/": page("New", "/slow"), "/slow": Reply(until=lambda: False)}
    process = either.start(server.url, fresh="true", **options)
    wait_until(lambda: server.counts["/slow"] and len(either.table("pages")) == 1)
    process.kill()
    server.site["/slow"] = page("Slow")
    either.run(server.url)
    assert sorted(row["title"] for row in either.table("pages")) == ["New", "Slow"]


@pytest.mark.process
def test_a_running_crawl_is_not_replaced(serve, either):
    server = serve({"/": page("Home", "/slow"), "/slow": Reply(until=lambda: False)})
    either.start(server.url, SITECRAWLER_LEASE_TIMEOUT=5)
    wait_until(lambda: server.counts["/slow"])
    assert "not replaced" in either.run(server.url, fresh="true", code=2).log


def test_workers_that_all_start_afresh_share_one_crawl(serve, shared):
    server = serve(tree(3))
    shared.run(server.url)
    opened = set()
    server.site = {
        "/": Reply(page("New", "/slow"), until=lambda: "/" in opened),
        "/slow": Reply(page("Slow"), until=lambda: "/slow" in opened),
    }
    options = {"fresh": "true", "feed": None, "SITECRAWLER_LEASE_TIMEOUT": 5}
    workers = [shared.start(server.url, **options, LOG_FILE=f"{n}.log") for n in range(2)]

    def have_joined(count):
        logs = shared.folder.glob("*.log")
        return sum("Crawling" in each.read_text() for each in logs) == count

    wait_until(lambda: have_joined(2))
    opened.add("/")
    wait_until(lambda: server.counts["/slow"] and len(shared.table("pages")) == 1)
    workers.append(shared.start(server.url, **options, LOG_FILE="late.log"))
    wait_until(lambda: have_joined(3))
    opened.add("/slow")
    for worker in workers:
        checked(worker.result())
    assert len(shared.table("pages")) == 2 and (server.counts["/"], server.counts["/slow"]) == (
        2,
        1,
    )


def test_a_reader_of_the_old_crawl_never_takes_a_part_for_the_whole(serve, shared):
    server = serve(tree(3))
    shared.run(server.url)
    with reading(Settings({"REDIS_URL": shared.redis_url}), shared.name) as old:
        shared.run(server.url, fresh="true")
        with pytest.raises(StateError, match="was replaced"):
            list(old.entries())


def test_the_command_to_resume_with_does_not_start_again(serve, crawl, monkeypatch):
    monkeypatch.setattr("sitecrawler.config.arguments.DEFAULT_MAX_PAGES", 2)
    server = serve(tree(5))
    for words in (["--fresh"], ["-a", "fresh=1"]):
        command = crawl.run(server.url, *words, code=3).log.partition("to resume")[2]
        assert server.url in command and "fresh" not in command.replace(str(crawl.folder), "")


def test_a_crawl_cannot_be_replaced_by_its_own_refresh(serve, crawl):
    server = serve(tree(3))
    crawl.run(server.url)
    assert "take turns" in crawl.run(server.url, fresh="true", since=crawl.name, code=2).log
    crawl.run(server.url, fresh="true", since=crawl.name, JOBDIR="other")
    crawl.run(server.url, fresh="true", since="other")
    assert [row["change"] for row in crawl.table("pages")] == ["unchanged"] * 3


@pytest.mark.parametrize("release", ["format-1", "format-3"])
def test_a_released_crawl_is_replaced(serve, crawl, release):
    released.restore(release, "killed", crawl, None)
    crawl.run(serve(tree(3)).url, fresh="true")
    assert len(crawl.table("pages")) == 3
