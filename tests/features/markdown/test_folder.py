"""--markdown-dir, from one crawl to the next."""

import re
import signal

import pytest
import yaml

from fixtures.commands import checked
from fixtures.editable import Shop
from fixtures.marks import exhaustive
from fixtures.pages import page, tree
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation
from fixtures.waiting import wait_until
from sitecrawler.page import article


def pages_in(folder):
    """Return each file's front matter and body, by its path."""
    found = {}
    for path in (each for each in folder.rglob("*") if each.is_file()):
        _, head, body = path.read_text().split("---\n", 2)
        found[path.relative_to(folder).as_posix()] = yaml.safe_load(head) | {"body": body.strip()}
    return found


def stamps(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {
        path.relative_to(folder).as_posix(): (path.stat().st_ino, path.stat().st_mtime_ns)
        for path in files
    }


def test_a_file_for_each_row(serve, either):
    dates = "<meta property=article:published_time content=2025-03-01>"
    pages = {
        "/": page("Home", "/Docs/a.html", "/docs/A", "/copy", "/gone"),
        "/Docs/a.html": Reply(
            page("A: one", head=dates), headers={"Last-Modified": "Mon, 05 Jan 2026 10:00:00 GMT"}
        ),
        "/docs/A": page("Other"),
        "/copy": page("Home", "/Docs/a.html", "/docs/A", "/copy", "/gone"),
    }
    server = serve(pages)
    log = either.run(server.url, markdown_dir="out", SITECRAWLER_STORE_HTML=False).log
    files = pages_in(either.folder / "out")
    by_url = {each["url"]: each for each in files.values()}
    assert len({name.lower() for name in files}) == len(files) == 3 and "3 written" in log
    assert by_url.keys() == {row["url"] for row in either.feed()}
    first = by_url[server.url + "/Docs/a.html"]
    assert (first["title"], first["published"]) == ("A: one", "2025-03-01")
    assert first["modified"].startswith("2026-01-05T10:00:00") and first["fetched_at"]
    assert first["body"].startswith("# A: one") and "content" not in either.feed()[0]


def test_a_refresh_touches_only_what_has_changed(serve, crawl):
    shop, out = Shop(20), crawl.folder / "out"
    server = serve(shop)
    crawl.run(server.url, markdown_dir="out", content="markdown")
    (out / "news.md").write_text("My own notes")
    (out / "item" / "copy.md").write_bytes((out / "item" / "1.md").read_bytes())
    (out / "about.md").unlink()
    (elsewhere := crawl.folder / "elsewhere").mkdir()
    (out / "goods").symlink_to(elsewhere)
    before = stamps(out)
    shop.edit()
    crawl.another().run(
        server.url, since=crawl.name, markdown_dir="out", content="markdown", RETRY_TIMES=0
    )
    after = stamps(out)
    assert before.keys() - after.keys() == {"item/1.md", "item/2.md", "item/3.md"}
    assert {name for name in before if after.get(name, before[name]) != before[name]} == {
        "index.md",
        "item/0.md",
    }
    added = sorted(name.partition("~")[0] for name in after.keys() - before.keys())
    assert added == ["2", "3", "about.md", "news"] and not list(elsewhere.iterdir())
    assert "$12.00" in (out / "item" / "0.md").read_text()


def test_a_folder_that_missed_a_night_catches_up(serve, crawl):
    shop = Shop(2)
    server, second, third = serve(shop), crawl.another(), crawl.another()
    crawl.run(server.url, markdown_dir="out")
    shop.pages["/item/0"] = shop.item(0, price=12)
    second.run(server.url, since=crawl.name)
    assert "1 written" in third.run(server.url, since=second.name, markdown_dir="out").log
    assert "$12.00" in pages_in(crawl.folder / "out")["item/0.md"]["body"]


def test_a_refresh_that_was_thrown_away_leaves_no_text_behind(serve, crawl):
    shop, out = Shop(2), crawl.folder / "out"
    server = serve(shop)
    crawl.run(server.url)
    shop.pages["/item/0"] = shop.item(0, price=99)
    crawl.another().run(server.url, since=crawl.name, markdown_dir="out")
    shop.pages["/item/0"] = shop.item(0)
    assert "1 written" in crawl.another().run(server.url, since=crawl.name, markdown_dir="out").log
    assert "$10.00" in pages_in(out)["item/0.md"]["body"]


def test_a_moved_page_gets_its_plain_name_and_copies_in_another_case_stay(serve, crawl):
    names, out = ["help", "copy", "news", "faq"], crawl.folder / "out"
    pages = {"/": page("Home", *(f"/{name}.html" for name in names))}
    server = serve(pages | {f"/{name}.html": page(name) for name in names})
    crawl.run(server.url, markdown_dir="out")
    if (out / "Help.md").exists():
        pytest.skip("this disk is case-blind")
    mine = {
        out / f"{name.title()}.md": (out / f"{name}.md").read_text() + "Mine" for name in names[1:]
    }
    for path, text in mine.items():
        path.write_text(text)
    server.site = pages | {"/help.html": redirect("/help", 301), "/help": page("help")}
    crawl.another().run(server.url, since=crawl.name, markdown_dir="out", accept_removal=True)
    assert {path: path.read_text() for path in mine} == mine
    assert set(out.iterdir()) - mine.keys() == {out / "index.md", out / "help.md"}


def test_a_refresh_that_fails_removes_nothing(serve, crawl):
    server = serve(Shop(3))
    crawl.run(server.url, markdown_dir="out")
    before, server.site = stamps(crawl.folder / "out"), {}
    crawl.another().run(server.url, since=crawl.name, markdown_dir="out", code=1)
    assert stamps(crawl.folder / "out") == before


def test_it_is_whole_after_a_kill_and_can_be_added_to_a_finished_crawl(serve, crawl):
    server = serve(tree(120))
    crawl.kill_after(server, 70, markdown_dir="out")
    (crawl.folder / "out" / ".sitecrawler-1.part").write_text("half")
    crawl.run(server.url, markdown_dir="out")
    assert "nothing was fetched" in crawl.run(server.url, markdown_dir="later").log
    out, later = (pages_in(crawl.folder / name) for name in ("out", "later"))
    assert sorted(each["title"] for each in out.values()) == crawl.titles()
    assert len(out) == 120 and all(later[name]["body"] == out[name]["body"] for name in out)


def test_a_folder_that_cannot_be_written(serve, crawl):
    server = serve({"/": page("Home", body="<p>" + "long " * 400_000)})
    (crawl.folder / "file").touch()
    assert "needs a folder" in crawl.run(server.url, markdown_dir="file/out", code=2).log
    assert not server.hits
    limits = {"FSIZE": 1_000_000}
    log = crawl.run(server.url, markdown_dir="out", limits=limits, code=1).log
    assert "Cannot write the Markdown in out" in log and not stamps(crawl.folder / "out")
    crawl.run(server.url, markdown_dir="out")
    assert list(pages_in(crawl.folder / "out")) == ["index.md"]


def texts(folder):
    return {name: (folder / name).read_text() for name in stamps(folder)}


def test_a_file_is_rewritten_exactly_when_its_text_would_differ(serve, crawl):
    shop, out = Shop(3, is_live=True), crawl.folder / "out"
    server = serve(shop)
    crawl.run(server.url, markdown_dir="out")
    second = crawl.another()
    second.run(server.url, since=crawl.name, markdown_dir="out", content="markdown")
    assert {each["url"]: each["body"] for each in pages_in(out).values()} == {
        row["url"]: row["content"] for row in second.feed()
    }
    shop.is_live = False
    crawl.another().run(server.url, markdown_dir="out")
    before = stamps(out)
    assert "no file has changed" in crawl.another().run(server.url, markdown_dir="out").log
    assert stamps(out) == before


def test_edits_are_never_overwritten_or_deleted(serve, crawl):
    shop, out = Shop(4), crawl.folder / "out"
    server = serve(shop)
    crawl.run(server.url, markdown_dir="out")
    for name in ("item/0.md", "item/1.md"):
        (out / name).write_text((out / name).read_text() + "My notes\n")
    (out / "about.md").write_text(
        (out / "about.md").read_text().replace("title:", "tag: a\ntitle:")
    )
    (out / "item/2.md").write_bytes((out / "item/2.md").read_bytes().replace(b"\n", b"\r\n"))
    mine = {name: texts(out)[name] for name in ("item/0.md", "item/1.md", "about.md")}
    del shop.pages["/item/1"]
    for price in (12, 13):
        shop.pages |= {f"/item/{n}": shop.item(n, price) for n in (0, 2)}
        log = crawl.another().run(server.url, since=crawl.name, markdown_dir="out").log
        assert "2 written, 3 left alone as you may have edited them, such as about.md" in log
        assert texts(out).items() > mine.items() and f"${price}" in texts(out)["item/2.md"]
        [beside] = out.rglob("*~*")
        assert beside.name.startswith("0~") and f"${price}" in beside.read_text()


def test_files_of_an_earlier_release_are_changed_only_if_they_prove_unedited(serve, crawl):
    shop, out = Shop(6), crawl.folder / "out"
    server = serve(shop)
    crawl.run(server.url, markdown_dir="out")
    for name, text in texts(out).items():
        note = "My notes\n" * (name in ("item/2.md", "item/3.md"))
        (out / name).write_text(re.sub("checksum: .*\n", "", text) + note)
    shop.pages |= {f"/item/{n}": shop.item(n, 12) for n in (0, 2)}
    del shop.pages["/item/1"], shop.pages["/item/3"]
    log = crawl.another().run(server.url, since=crawl.name, markdown_dir="out").log
    files = pages_in(out)
    assert "$12" in files["item/0.md"]["body"] and "item/1.md" not in files
    unchecked = {name for name, each in files.items() if "checksum" not in each}
    assert unchecked == {"item/2.md", "item/3.md"} and "2 left alone" in log
    assert all(files[name]["body"].endswith("My notes") for name in unchecked)


@pytest.mark.parametrize("stores_html", [True, *exhaustive([False])])
def test_the_folder_changes_only_once_a_run_has_succeeded(serve, crawl, stores_html):
    pages = {"/": page("Home", "/a", "/b"), "/a": page("A"), "/b": page("B")}
    server, out = serve(pages), crawl.folder / "out"
    options = {"markdown_dir": "out", "SITECRAWLER_STORE_HTML": stores_html}
    crawl.another().run(server.url, **options)
    before = stamps(out)
    pages |= {"/": page("New home", "/a", "/b", "/c"), "/c": page("C")}
    pages["/b"] = Reply(until=lambda: False)
    process = crawl.start(server.url, **options)
    wait_until(lambda: server.counts["/c"])
    wait_until(lambda: len(crawl.table("pages")) == 3)
    process.send_signal(signal.SIGINT)
    assert "2 not changed until a run succeeds" in checked(process.result(), 3).log
    assert stamps(out) == before
    pages["/b"] = page("New B")
    assert "Markdown: out (3 written)" in crawl.run(server.url, **options).log
    assert sorted(each["title"] for each in pages_in(out).values()) == crawl.titles()
    assert stamps(out)["a.md"] == before["a.md"] and server.counts["/"] == 2


def test_a_panic_in_one_files_text_costs_no_page(tmp_path, monkeypatch):
    class Panic(BaseException):
        pass

    def metadata(tree, base, *rest, real=article.Metadata):
        if base.endswith("/b"):
            raise Panic
        return real(tree, base, *rest)

    monkeypatch.setattr(article, "Metadata", metadata)
    site = {"/": page("Home", "/b"), "/b": page("B", "/c"), "/c": page("C")}
    rows = Simulation(site).crawl(markdown_dir=str(tmp_path))
    assert [row["title"] for row in rows] == ["Home", "B", "C"] and len(pages_in(tmp_path)) == 2
