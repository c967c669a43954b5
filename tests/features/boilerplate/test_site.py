"""What a site repeats leaves each page's content, and what its pages merely share stays."""

import random
import re
import signal

import pytest

import sitecrawler
from fixtures.commands import checked
from fixtures.marks import exhaustive, redis_is_exhaustive
from fixtures.pages import prose
from fixtures.server import Reply
from fixtures.simulation import Simulation
from fixtures.waiting import wait_until

MOTTO = "Small, sturdy and made to last."
FOOTER = "Our workshop is open to visitors on the first Sunday of each month."
SHARED = prose("a description", 25)


def site_of(count, body, links=None):
    """A front page that lists `count` pages. `body` gives what follows the title of page n."""

    def framed(title, inside):
        return (
            f"<html lang=en><title>{title} - Acme</title><div>{MOTTO}</div>"
            f"<div><h1>{title}</h1>{inside}</div><div>{FOOTER}</div>"
        )

    def site(hit):
        if hit.path == "/":
            entries = "".join(f"<li><a href=/{n}>Item {n}</a>" for n in links or range(count))
            return framed("Welcome", f"<ul>{entries}</ul>")
        name = hit.path[1:]
        return framed(f"Item {name}", body(int(name))) if name.isdigit() else None

    return site


def own(n):
    return f"<p>{prose(n, 80)}</p>"


def crawled(site, folder=None, order=None, **options):
    simulation = Simulation(site, order)
    simulation.folder = folder
    rows = simulation.crawl(**{"content": "text", **options})
    return {row["url"].removeprefix("http://site.test/"): row for row in rows}


def having(text, rows):
    return {name for name, row in rows.items() if text in row["content"]}


def names(numbers):
    return set(map(str, numbers))


@pytest.mark.parametrize(("count", "order"), [(4, None), (12, 0), (45, 1), (45, 2)])
def test_the_feed_export_the_folder_and_the_sections_all_lack_the_motto(tmp_path, count, order):
    job, folder = tmp_path / "job", tmp_path / "pages"
    rows = crawled(site_of(count, own), job, order, content="markdown", markdown_dir=str(folder))
    assert len(rows) == count + 1
    for n in range(count):
        assert rows[str(n)]["content"] == f"# Item {n}\n\n{prose(n, 80)}"
    assert (
        not having(MOTTO, rows) and not having(FOOTER, rows) and "[Item 3]" in rows[""]["content"]
    )
    crawl, feed = sitecrawler.open_crawl(job), {x["url"]: x["content"] for x in rows.values()}
    assert crawl.complete and not crawl.warnings
    assert {row["url"]: row["content"] for row in crawl.table("pages", content="markdown")} == feed
    assert {row["page"]: row["text"] for row in crawl.table("sections")} == feed
    for name, row in rows.items():
        text = (folder / f"{name or 'index'}.md").read_text()
        assert text.endswith(f"---\n\n{row['content']}\n")


def test_export_finds_the_boilerplate_of_a_crawl_that_asked_for_no_content(tmp_path):
    site = site_of(30, own)
    crawled(site, tmp_path, content="none")
    rows = sitecrawler.open_crawl(tmp_path).table("pages", content="text", include="/1")
    feed = crawled(site)
    (tmp_path / "pages.jsonl").unlink()
    crawled(site, tmp_path, content="none", markdown_dir=str(tmp_path / "pages"))  # a resume
    assert (tmp_path / "pages/1.md").read_text().endswith(f"\n\n# Item 1\n\n{prose(1, 80)}\n")
    assert {row["content"] for row in rows} == {feed[x]["content"] for x in feed if x[:1] == "1"}


def test_a_lone_page_keeps_what_no_markup_gives_away():
    assert having(MOTTO, crawled(site_of(30, own), max_pages=1)) == {""}


WARNING = f"<div class=warning><p>{SHARED}</p></div>"
DESCRIPTION = "<div class=description>{}</div>".format


@pytest.mark.parametrize(
    ("body", "kept"),
    [
        # A range of products comes first, so that the first pages all have its description.
        (lambda n: own(n) + DESCRIPTION(SHARED) * (n < 35), range(35)),
        (lambda n: own(n) + DESCRIPTION(SHARED if n < 54 else prose(-n)), range(54)),
        (lambda n: f"<p>{n} mm</p>{DESCRIPTION(SHARED)}", range(60)),
        (lambda n: WARNING * (n % 3 > 0) + own(n), [n for n in range(60) if n % 3]),
        (lambda n: own(n) + WARNING + own(-n - 1), range(60)),
        (
            lambda n: f"{own(n)}<table><tr><th>Size<td>{n}<tr><th>Care<td>{SHARED}</table>",
            range(60),
        ),
        (lambda n: f"<pre>{SHARED}</pre>{own(n)}", range(60)),
        (lambda n: f"<p>{SHARED}:</p>{own(n)}", range(60)),
        (lambda n: own(n) + DESCRIPTION(SHARED), []),
        (lambda n: f"<p>{SHARED}</p>{own(n)}", []),
        (
            lambda n: (
                f"{own(n)}<p>{SHARED}</p><p>This page was last edited on day {n} of the year."
            ),
            [],
        ),
        (lambda n: WARNING + own(n), range(60)),
        (lambda n: f"<p>{SHARED}</p>" * (n < 51) + own(n), range(51)),
        (lambda n: f"{own(n)}<h2>Description</h2><p>{SHARED}</p>", range(60)),
        (
            lambda n: f"<p>{SHARED if n % 10 else 'Sold out'}</p>{own(n)}",
            set(range(60)) - {*range(0, 60, 10)},
        ),
        (lambda n: f"{own(n)}<p><a href=/files/{n}.zip>{SHARED}</a></p>", range(60)),
    ],
)
def test_text_below_the_title_goes_only_if_it_is_the_templates(body, kept):
    rows = crawled(site_of(60, body))
    assert having(SHARED, rows) == names(kept) and not having(MOTTO, rows)


def test_what_looks_alike_on_all_pages_may_still_be_each_pages_own():
    def site(hit):
        links = f"<a href=/{hit.path[1:]}.zip>Firmware{hit.path}</a><li><a href=/terms.pdf>Terms"
        inside = (
            f"<p>19.99 €</p>{own(hit.path)}<img src={hit.path}/main.jpg alt=Front><ul><li>{links}"
        )
        html = site_of(12, lambda n: inside + "</a></ul>")(hit)
        return html and re.sub(r"<h1>Item \d+", "<h1>One thread", html)

    content = crawled(site, content="markdown")["3"]["content"]
    assert content.startswith("# One thread\n\n19.99 €") and MOTTO not in content
    assert all(each in content for each in ("/3/main.jpg", "[Firmware/3]", "[Terms]"))


def test_text_on_the_front_page_too_stays_where_it_is_most_of_the_page():
    def site(hit):
        html = site_of(12, lambda n: f"<p>{n} mm</p>")(hit)
        return html and html.replace(
            "</div><div>" + FOOTER, f"<p>{prose('all', 80)}</div><div>{FOOTER}"
        )

    rows = crawled(site)
    assert having(prose("all", 80), rows) == rows.keys() and not having(FOOTER, rows)


def test_one_templates_boilerplate_may_be_the_text_of_another_page():
    def site(hit):
        html = site_of(13, lambda n: f"{own(n)}<p>{SHARED}</p>")(hit)
        return html.replace("<div><h1>", "<div class=policy><h1>") if hit.path == "/12" else html

    assert having(SHARED, crawled(site)) == {"12"}


def test_a_motto_that_the_first_pages_lack_goes_from_the_others():
    def site(hit):
        html, name = site_of(60, own)(hit), hit.path[1:]
        return html.replace(MOTTO, "") if html and int(name or 0) < 19 else html

    # The first few that have it may be released with pages that lack it.
    assert having(MOTTO, crawled(site)) <= names(range(19, 23))


def test_a_notice_above_the_titles_of_the_first_pages_stays():
    def site(hit):
        html = site_of(120, own)(hit)
        is_old = hit.path[1:].isdigit() and int(hit.path[1:]) < 30
        return html.replace("<h1>", f"<p>{SHARED}</p><h1>") if is_old else html

    assert having(SHARED, crawled(site)) == names(range(30))


@pytest.mark.parametrize(
    ("pattern", "replacement"),
    [
        (r"<title>.*</title>(.*)<h1>.*</h1>", r"<title>Acme</title>\1"),
        ("<div><h1>", "<div class={}><h1>"),
    ],
)
def test_the_motto_goes_if_all_pages_have_one_title_or_each_its_own_class(pattern, replacement):
    def site(hit):
        name = prose(hit.path, 3).replace(" ", "-")
        return (html := site_of(12, own)(hit)) and re.sub(pattern, replacement.format(name), html)

    assert not having(MOTTO, crawled(site))


def test_labels_stay_with_their_values_and_a_menu_goes_with_its_own_entries():
    def body(n):
        return (
            f"<h2>Synopsis</h2>{own(n)}</div><div><div>Price</div><div>{n} EUR</div></div>"
            f"<div><h3>Up next</h3><p><a href=/{(n + 1) % 25}>{prose(n + 1, 3)}</a></p>"
            "<p><a href=/>All items</a></p>"
        )

    rows = crawled(site_of(25, body))
    for n in range(25):
        assert rows[str(n)]["content"] == f"Item {n}\nSynopsis\n{prose(n, 80)}\nPrice\n{n} EUR"


def test_a_pages_own_table_above_its_title_gets_no_gap():
    def site(hit):
        facts = f"<table><tr><th>Name<td>{hit.path}<tr><th>Licence<td>Free</table><h1>"
        return (html := site_of(12, own)(hit)) and html.replace("<h1>", facts)

    assert crawled(site)["3"]["content"].startswith("Name /3\nLicence Free\nItem 3\n")


def test_each_template_and_each_language_has_its_own_boilerplate():
    def site(hit):
        if hit.path == "/":
            return "<title>Home</title>" + "".join(f"<a href=/{n}>Page {n}</a>" for n in range(36))
        if not hit.path[1:].isdigit():
            return None
        kind = (n := int(hit.path[1:])) % 3
        language, wrapper = [("en", "post"), ("en", "guide"), ("de", "guide")][kind]
        return (
            f"<html lang={language}><title>Page {n}</title><div class={wrapper}><h1>Page {n}</h1>"
            f"{own(n)}<p>{prose(f'footer {kind}', 12)}</p></div>"
        )

    rows = crawled(site)
    assert [rows[str(n)]["content"] for n in range(36)] == [
        f"Page {n}\n{prose(n, 80)}" for n in range(36)
    ]


def test_copies_of_one_page_do_not_make_its_text_boilerplate():
    def site(hit):
        links = "".join(f"<a href=/?sort={n}>By {n}</a> " for n in range(12))
        article = f"<h1>Essay</h1>{own(0)}<p>{prose(hit.path, 200)}</p>"
        return f"<title>Essay</title>{article}{links}" if hit.path[:2] in ("/", "/?") else None

    rows = crawled(site, keep="all")
    assert len(rows) > 5 and having(prose(0, 80), rows) == rows.keys()


@pytest.mark.parametrize("seed", [0, 1, 2, *exhaustive(range(3, 30))])
def test_no_text_of_a_pages_own_is_ever_cut(seed):
    rng = random.Random(seed)
    tags = "div", "p", "h2", "li", "blockquote", "section", "pre"
    shapes = [(rng.choice(tags), rng.random() < 0.5, rng.choice([2, 30])) for _ in range(12)]

    def texts(n):
        return [prose((seed, at, n * is_own), size) for at, (_, is_own, size) in enumerate(shapes)]

    def body(n):
        parts = zip(shapes, texts(n + 1), strict=True)
        return "".join(f"<{tag}>{text}</{tag}>" for (tag, *_), text in parts)

    rows = crawled(site_of(22, body), order=seed)
    for n in range(22):
        wanted = [text for text, shape in zip(texts(n + 1), shapes, strict=True) if shape[1]]
        assert [line for line in rows[str(n)]["content"].split("\n") if line in wanted] == wanted


def test_content_changes_neither_the_rows_nor_which_copy_is_the_row():
    def site(hit):
        hit.path = {"/30": "/", "/31": "/2"}.get(hit.path, hit.path)
        return site_of(32, own)(hit)

    assert crawled(site).keys() == crawled(site, content="none").keys() == names(range(30)) | {""}


@pytest.mark.parametrize("options", [{}, {"content": "none"}])
def test_a_refresh_does_not_flicker_and_takes_a_new_motto_for_no_change(tmp_path, options):
    def night(number, count, motto=MOTTO):
        site = site_of(count, lambda n: own(n) + DESCRIPTION(SHARED) * (n >= 10))
        since = {"since": str(tmp_path / str(number - 1))} if number else {}
        rows = crawled(
            lambda hit: (html := site(hit)) and html.replace(MOTTO, motto),
            tmp_path / str(number),
            markdown_dir=str(tmp_path / "pages"),
            **since,
            **options,
        )
        files = {each.stem: each.read_text() for each in (tmp_path / "pages").iterdir()}
        return {name for name, row in rows.items() if row.get("change") == "changed"}, files

    first = night(0, 24)[1]
    assert SHARED in first["12"] and MOTTO not in first["12"]
    assert night(1, 24) == (set(), first)
    changed, files = night(2, 24, "Now in blue.")
    assert changed <= {""} and files == first  # the motto is much of the front page's text
    # The description is now on nearly all pages, but those that had it keep it.
    changed, files = night(3, 90)
    assert changed == {""} and all(files[name] == first[name] for name in names(range(24)))


def test_rows_come_while_a_large_crawl_goes_on():
    site, seen = site_of(120, own), []

    class Pipeline:
        def process_item(self, item):
            seen.append((len(simulation.paths), MOTTO in item["content"]))
            return item

    simulation = Simulation(site, 2)
    simulation.crawl(content="text", ITEM_PIPELINES={Pipeline: 300})
    assert len(seen) == 121 and seen[0][0] < 80 and not any(has_motto for _, has_motto in seen)


@redis_is_exhaustive
def test_held_pages_outlive_a_kill(serve, either):
    server = serve(site_of(60, lambda n: own(n) + DESCRIPTION(SHARED) * (n < 40)))
    either.kill_after(server, 30, content="text")
    either.run(server.url, content="text")
    rows = {row["url"].rpartition("/")[2]: row for row in either.table("pages")}
    assert len(rows) == 61 and not having(MOTTO, rows) and having(SHARED, rows) == names(range(40))


def test_a_stopped_crawl_says_how_many_pages_wait(serve, crawl):
    site = site_of(12, lambda n: own(n) + DESCRIPTION(SHARED))
    server = serve(lambda hit: Reply(until=lambda: False) if hit.path == "/11" else site(hit))
    process = crawl.start(server.url, content="text")
    wait_until(lambda: server.counts["/11"])
    wait_until(lambda: sum(row["status"] == 200 for row in crawl.table("urls")) == 12)
    process.send_signal(signal.SIGINT)
    assert "12 fetched pages whose rows wait for" in checked(process.result(), 3).log
    assert "12 fetched pages" in crawl.command("export", "sections", "-O", "-:json").log


def test_a_subclass_gets_the_final_content_in_a_field_of_its_own(serve, crawl):
    crawl.use_spider(
        """
        from sitecrawler.spiders.site import SiteSpider

        class Mine(SiteSpider):
            name = "mine"

            async def parse(self, response):
                row = await super().parse(response)
                return {"url": row["url"], "page": {"body": row["content"]}}
        """
    )
    crawl.run(serve(site_of(6, own)).url, content="text")
    assert {"body": f"Item 2\n{prose(2, 80)}"} in [row["page"] for row in crawl.feed()]
