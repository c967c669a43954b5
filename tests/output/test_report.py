import csv
import io
import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import wraps

import pytest

from fixtures import audit
from fixtures.browser import chromium
from fixtures.commands import Crawl
from fixtures.pages import page as html_page
from fixtures.server import Server, redirect
from fixtures.services import CHROMIUM, program
from sitecrawler.output.findings.checks import CHECKS
from sitecrawler.output.report import listing

# Playwright's loop cannot share a thread with the reactor.
THREAD = ThreadPoolExecutor(1)


def in_the_browser(test):
    @wraps(test)
    def run(*arguments, **fixtures):
        THREAD.submit(test, *arguments, **fixtures).result()

    return run


class Viewer:
    """A report in a browser, with the errors and requests that it causes."""

    def __init__(self, page):
        self.page, self.trouble, self.requests = page, [], []
        for event in ("console", "pageerror", "dialog"):
            page.on(event, lambda what: self.trouble.append(str(what)))
        page.on("request", lambda request: self.requests.append(request.url))

    def open(self, crawl, width=1200):
        self.page.goto("about:blank")
        self.page.set_viewport_size({"width": width, "height": 700})
        self.page.emulate_media(media="screen", color_scheme="light")
        self.requests.clear()
        self.page.goto((crawl.folder / "report.html").as_uri())
        return self.page

    def rows(self, section):
        script = (
            "rows => rows.filter(r => r.offsetParent).map(r => [...r.cells].map(c => c.innerText))"
        )
        return self.page.eval_on_selector_all(f"#{section} tbody tr", script)

    def column(self, section, number=0):
        return [row[number] for row in self.rows(section)]

    def filter(self, section, text, expected):
        self.page.fill(f"#{section} input", text)
        self.page.wait_for_selector(f"#{section} output:text-matches('^{expected} of')")

    def download(self, button):
        self.page.wait_for_timeout(100)  # Chromium drops any beyond ten downloads in a second
        with self.page.expect_download() as started:
            self.page.click(button)
        self.file_name = started.value.suggested_filename
        raw = started.value.path().read_bytes()
        assert raw.startswith(b"\xef\xbb\xbf")
        return list(csv.reader(io.StringIO(raw.decode("utf-8-sig"), newline="")))

    def look_up(self, text, shows):
        self.page.fill("#query", text)
        self.page.wait_for_selector(f"#answer :text-is('{shows}')")
        return self.page.inner_text("#answer")


@pytest.fixture(scope="module")
def viewer():
    program(*CHROMIUM)
    stack = ExitStack()
    viewer = THREAD.submit(lambda: Viewer(stack.enter_context(chromium()))).result()
    yield viewer
    THREAD.submit(stack.close).result()
    assert viewer.trouble == []


@pytest.fixture(scope="module")
def demo(crawled):
    crawled.command("report")
    return crawled


@pytest.fixture(scope="module")
def planted(tmp_path_factory):
    crawl, quick = Crawl(tmp_path_factory.mktemp("planted")), {"SITECRAWLER_RETRY_DELAY": 0.01}
    with Server(audit.own_site("http://other.test", "http://closed.test")) as server:
        crawl.run(server.url, check="assets,fragments", SITECRAWLER_BREAKER_COOLDOWN=0.02, **quick)
    crawl.command("report")
    return crawl


@pytest.fixture(scope="module")
def footer(tmp_path_factory):
    """601 pages with one broken footer link, and 30 that robots.txt forbids."""
    links = {600: ["/checkout", "/caf%C3%A9", "/p/1#typo"], 1: ["/old"], 2: ["/old"], 3: ["/old"]}
    links[0] = [f"/p/{n}" for n in range(1, 601)] + [f"/private/{n}" for n in range(30)]
    site = {
        f"/p/{n}" if n else "/": html_page(
            f"Page {n}", *links.get(n, ()), ("/imprint", "Imprint"), "#main"
        )
        for n in range(601)
    }
    site |= {"/old": redirect("/gone"), "/robots.txt": "User-agent: *\nDisallow: /private"}
    crawl = Crawl(tmp_path_factory.mktemp("footer"))
    with Server(site) as server:
        crawl.run(server.url, check="fragments")
    crawl.command("report")
    crawl.url = server.url
    return crawl


@in_the_browser
def test_it_is_offline_and_a_sites_text_is_inert(viewer, demo):
    page = viewer.open(demo)
    viewer.filter("broken", "alert", 2)
    viewer.look_up("/hostile2", "The way to it")
    assert (viewer.trouble, len(viewer.requests), page.locator("img, td script").count()) == (
        [],
        1,
        0,
    )
    for section in ("broken", "answer", "pages"):
        page.evaluate(f"location.hash = '{section}'")
        assert "<script>alert(2)</script>" in page.text_content(f"#{section}")
    hrefs = page.eval_on_selector_all("a", "links => links.map(a => a.getAttribute('href'))")
    assert all(href.startswith(("#", "http://127")) for href in hrefs)
    texts = {row[-1] for row in viewer.download("#broken .download")[1:]}
    assert texts == {"'" + demo.hostile.replace("\x1b", r"\x1b").replace("\x07", r"\x07")}


@pytest.mark.parametrize("name", ["demo", "planted", "footer"])
def test_every_count_leads_to_that_many_rows(viewer, request, name):
    in_the_browser(check_counts)(viewer, request.getfixturevalue(name))


def check_counts(viewer, crawl):
    page = viewer.open(crawl)
    counts = page.locator(".verdict a, #first a").all()
    assert len(counts) > 5
    for link in counts:
        numbers = [
            int(each.replace(",", "")) for each in re.findall(r"\d[\d,]*", link.inner_text())
        ]
        target = link.get_attribute("href")[1:]
        link.dispatch_event("click")
        sections = page.eval_on_selector_all(
            f"#{target}.listing, #{target} .listing", "all => all.map(each => each.id)"
        )
        cut = page.locator(f"#{target} .shortened").all_inner_texts()
        left_off = re.findall(r"Shortened to ([\d,]+) of ([\d,]+)", " ".join(cut))
        hidden = sum(int(whole.replace(",", "")) - int(part) for part, whole in left_off)
        assert len(viewer.rows(target)) + hidden == numbers[-1], target
        if sections == [target]:
            assert len(viewer.download(f"#{target} .download")) - 1 == numbers[0], target
    total = page.inner_text("#first h3 a")
    assert int(total.split()[0].replace(",", "")) == len(crawl.table("broken"))


@in_the_browser
def test_each_finding_stands_in_its_list(viewer, planted):
    page = viewer.open(planted)
    assert {name: sorted(viewer.column(name)) for name in EXPECTED} == EXPECTED
    assert dict(row[:2] for row in viewer.rows("canonicals")) == {
        "/old-guide": "It redirects to /guide",
        "/unlinked": "It says noindex",
    }
    assert viewer.rows("hreflang") == [["/en", "fr", "/fr"]]
    assert "What to change" in page.inner_text("#loops")
    assert re.match(r"Crawled 20\d\d-\d\d-\d\d \d\d:\d\d", page.inner_text("header p"))
    assert "--check external" in page.inner_text("#unchecked")
    assert "--check assets" not in page.inner_text("#unchecked")


EXPECTED = {
    "broken": ["/forbidden", "/gone/page"],
    "dead-ends": ["/dead-end"],
    "loops": ["/loop"],
    "anchors": sorted(audit.MISSING_ANCHORS),
    "head": ["/gone/canonical", "/it"],
    "sitemap-noindex": ["/hidden"],
    "noindex": ["/hidden"],
    "no-h1": ["/bare"],
    "no-description": ["/bare"],
    "redirects": ["/go/fine", "/go/gone", "/old-guide", "/to-install"],
    "unverified": ["/busy", "/members/", "/members/face.png", "/private/a.png", "/shield"],
}


@in_the_browser
def test_the_lists_of_pages_and_sitemaps_are_shown_and_filtered(viewer, faulty):
    page = viewer.open(faulty)
    assert page.inner_text("#first a[href='#missing-alt']") == "3 uses of 2 pictures"
    assert viewer.column("multiple-h1") + viewer.column("sitemap-noindex") == ["/h1/two", "/hidden"]
    assert sorted(viewer.column("sitemap-error")) == ["/gone", "/only-listed/gone"]
    assert sorted(viewer.column("sitemap-redirect")) == ["/moved", "/orphan/old"]
    assert sorted(viewer.column("missing-og-image")) == ["/og/none", "/og/relative"]
    assert viewer.column("long-redirect-chain") == ["/long/0"]
    assert viewer.rows("long-title") == [["/title/61", "é" * 61, "61"]]
    assert viewer.rows("sitemap-blocked") == [["/private/a", "robots.txt forbids it", "/1.xml"]]
    assert viewer.column("duplicate-description") == ["Ours"]
    assert viewer.column("missing-alt") == ["/bare.png", "/lazy.png"]
    assert page.locator("#missing-alt tbody tr >> nth=0 >> li").count() == 2
    viewer.filter("mixed-content", "send", 1)
    assert viewer.column("mixed-content", 1) == ["form"]
    viewer.filter("pages", "/orphan/new", 1)
    assert viewer.column("pages", 4) == ["0"]


@in_the_browser
def test_a_footer_link_is_one_finding_and_hides_no_other(viewer, footer):
    page = viewer.open(footer)
    first, *others = viewer.column("broken")
    assert (first, sorted(others)) == ("/imprint", ["/café", "/checkout"])
    page.click("#broken :text('601 links in all')")
    page.wait_for_selector("#broken li >> nth=602")
    assert page.locator("#broken tbody tr >> nth=0 >> li").count() == 601
    [[url, end, *_, sources]] = viewer.rows("dead-ends")
    assert (url, end) == ("/old", "/gone") and not viewer.rows("redirects")
    assert sorted(re.findall(r"/p/\d", sources)) == ["/p/1", "/p/2", "/p/3"]
    assert viewer.column("anchors") == ["#main", "/p/1#typo"]
    viewer.filter("anchors", "main", 601)
    assert viewer.column("anchors") == ["#main"]
    assert "30 URLs were left out" in page.inner_text(".verdict.warn")
    command = page.inner_text("footer code")
    subprocess.run(command, shell=True, check=True, cwd=footer.folder.parent, capture_output=True)
    assert len(footer.feed("../broken.csv")) == 2 * 601 + 3 + 3


@in_the_browser
def test_filters_take_any_spelling_see_every_row_and_outlast_back(viewer, footer):
    page = viewer.open(footer)
    for text in (footer.url + "/caf%C3%A9", "/caf%c3%a9", " CAFÉ more "):
        viewer.filter("broken", "no such link", 0)
        viewer.filter("broken", text, 1)
        assert viewer.column("broken") == ["/café"]
    last = footer.table("pages")[-1]  # which is beyond the rows that are shown
    viewer.filter("pages", f"{last['url']} {last['title']}", r"\\d+")
    assert last["title"] in viewer.column("pages", 1)
    page.goto("about:blank")
    page.go_back()
    page.wait_for_selector("#broken.filtered")
    assert viewer.column("broken") == ["/café"] and page.input_value("#broken input") == text
    for _ in range(2):  # the second time, it is already there
        viewer.filter("broken", "checkout", 1)
        page.click("#first a[href='#broken']")
        page.wait_for_selector("#broken:not(.filtered)")
        assert len(viewer.rows("broken")) == 3 and not page.input_value("#broken input")


@in_the_browser
def test_tables_sort(viewer, demo):
    page, sizes = viewer.open(demo), []
    for _ in range(2):
        page.click("#large th:nth-child(2) button")
        sizes.append([int(text.replace(",", "")) for text in viewer.column("large", 1)])
    assert sizes[0] == sorted(sizes[1]) == sizes[1][::-1] and sizes[0][0] < sizes[0][-1]
    assert viewer.column("orphans") == ["/archive"]


@in_the_browser
def test_any_page_can_be_looked_up(viewer, footer):
    page = viewer.open(footer)
    said = viewer.look_up(footer.url + "/checkout#pay", "Linked from 1 page")
    assert "Status 404" in said
    assert page.locator(".way button").all_inner_texts() == ["/", "/p/600", "/checkout"]
    page.click(".sources button")
    page.wait_for_selector("#answer h3 :text-is('/p/600')")
    page.go_back()
    page.wait_for_selector("#answer h3 :text-is('/checkout')")
    assert "Status 200" in viewer.look_up("page 599", "/p/599")
    assert "another spelling" in viewer.look_up("/p/17/?utm_source=x", "/p/17")
    assert "The only URL" in viewer.look_up("/checko", "/checkout")
    assert "robots.txt forbids it" in viewer.look_up("/private/7", "/private/7")
    viewer.look_up("/gone", "Redirects to it")
    assert page.locator(".way button").all_inner_texts()[-2:] == ["/old", "/gone"]
    viewer.look_up("imprint", "Linked from 601 pages")
    assert len(viewer.download("#answer .tools button")) == 1 + 601
    viewer.look_up("zzz", "The crawl met no such URL or title.")


@in_the_browser
def test_on_a_phone_in_print_in_the_dark_and_by_keyboard(viewer, demo):
    page = viewer.open(demo, width=360)
    viewer.look_up("/hostile", "The way to it")
    assert "reached its end, but 1 URL" in page.inner_text("body")[:300]
    edges = page.eval_on_selector_all(
        "td, li", "all => all.map(e => e.getBoundingClientRect().right)"
    )
    assert max(edges) <= 360 >= page.evaluate("document.documentElement.scrollWidth")

    page.focus("#large input")
    for _ in range(40):
        page.keyboard.press("Shift+Tab")
        assert page.evaluate(
            """() => {
                const focused = document.activeElement, [box] = focused.getClientRects();
                return focused.contains(document.elementFromPoint(box.left + 3, box.top + 8));
            }"""
        )
    assert len(viewer.rows("pages")) == 25
    light = page.evaluate("getComputedStyle(document.body).backgroundColor")
    page.emulate_media(color_scheme="dark")
    assert page.evaluate("getComputedStyle(document.body).backgroundColor") != light
    page.emulate_media(media="print")
    assert len(viewer.rows("pages")) == min(len(demo.feed()), listing.MOST_SHOWN)


def test_a_download_that_is_shortened_keeps_every_finding(monkeypatch):
    monkeypatch.setattr(listing, "MOST_PACKED", 3)
    broken = listing.Listing(CHECKS[0].topic)
    for url in ["/footer"] * 5 + ["/checkout", "/footer"]:
        broken.add(url, 404, "", "/source", "")
    assert [(row.cells[0], row.count) for row in broken.rows] == [("/footer", 6), ("/checkout", 1)]
    assert (broken.size, broken.packed) == ("7 links to 2 URLs", 4)


@in_the_browser
def test_a_download_has_no_formula_after_a_semicolon(viewer, serve, crawl):
    text = "a;=1+1;b; @c"
    crawl.run(serve({"/": f"<title>Home</title><a href=/gone>{text}</a>"}).url)
    crawl.command("report")
    viewer.open(crawl)
    assert viewer.download("#broken .download")[1][-1] == "a;'=1+1;b;' @c"


@pytest.mark.parametrize("check", ["none", "fragments"])
@in_the_browser
def test_each_link_to_a_broken_url_is_told_apart(viewer, serve, crawl, check):
    twice = [("/gone", "Team"), ("/gone", "Staff"), ("/gone#a", "More"), ("/gone#b", "More")]
    site = {
        "/": html_page("Home", "/about", ("/lost", "Lost"), "/old", "/private"),
        "/about": html_page("About us", *twice),
        "/old": redirect("/new", 301),
        "/new": html_page("New", "/later"),
        "/later": html_page("Later", "/new"),
        "/robots.txt": "User-agent: *\nDisallow: /private",
    }
    crawl.run((server := serve(site)).url, check=check)
    crawl.command("report")
    page, name = viewer.open(crawl), f"127.0.0.1-{server.port}"
    texts = ["Team", "Staff", "More (#a)", "More (#b)"]
    assert page.locator("#broken tbody tr >> nth=0 >> q").all_inner_texts() == texts
    viewer.filter("broken", "gone", 4)
    assert page.inner_text("#broken output") == "4 of 5 links, in 1 row"
    assert [row[-1] for row in viewer.download("#broken .download")[1:]] == texts
    assert viewer.file_name == f"{name}-broken-links.csv"
    viewer.download("#left-out .download")
    assert viewer.file_name.startswith(f"{name}-left-out-that-robots-txt-forbids")

    viewer.look_up("/gone", "Linked from 1 page")
    assert page.locator("#answer q").all_inner_texts() == texts
    assert viewer.download("#answer .tools button")[1][-2:] == ["About us", " | ".join(texts)]
    assert viewer.file_name == f"{name}-links-to-gone.csv"
    viewer.look_up("/new", "redirects (301) to")
    assert page.locator(".way button").all_inner_texts() == ["/", "/old", "/new"]
    assert page.locator(".sources li").all_inner_texts() == ["/later Later"]
    assert not page.locator("#answer q").count()


@in_the_browser
def test_the_report_of_a_diff_is_offline_inert_and_worst_first(viewer, serve, crawl):
    paths, attack = ["/a", "/b", "/c"], "&lt;img src=x onerror=alert(1)>"
    live = {path: html_page(path) for path in paths} | {"/": html_page("Home", *paths, "/old")}
    staging = {path: text + "<meta name=robots content=noindex>" for path, text in live.items()}
    staging["/a"] = staging["/a"].replace("<title>/a", f"<title>=1+1 {attack}")
    staging["/b"] += "<p>Now with hats"
    crawl.run(serve(live | {"/old": redirect("/a", 301)}).url)
    (later := crawl.another()).run(serve(staging).url)
    crawl.read("diff", crawl.name, later.name, "-O", "report.html")
    page = viewer.open(crawl, width=375)
    lead = "The new site is not safe to launch: 2 errors, 1 warning, 1 notice."
    assert page.inner_text(".verdict.bad .lead") == lead
    links = page.eval_on_selector_all("#first a", "all => all.map(a => [a.hash, a.innerText])")
    assert links == [
        ["#noindex", "4 URLs"],
        ["#fails", "1 URL"],
        ["#title", "1 URL"],
        ["#text", "1 URL"],
    ]
    assert page.evaluate("document.documentElement.scrollWidth") <= 375
    page = viewer.open(crawl)
    [[url, _, after, detail]] = viewer.rows("noindex")
    assert (url, after) == ("Every page", "noindex") and detail.startswith("on 4 pages")
    assert viewer.rows("fails") == [["/old", "301 to /a", "404", ""]]
    viewer.filter("title", "onerror", 1)
    assert viewer.download("#title .download")[1][2] == "'=1+1 <img src=x onerror=alert(1)>"
    assert viewer.file_name.endswith("-changed-titles.csv")
    assert (viewer.trouble, len(viewer.requests), page.locator("img").count()) == ([], 1, 0)
