"""ASP.NET pagers are followed to their ends, and no other postback is made."""

import pytest

from fixtures import webforms
from fixtures.pages import page
from fixtures.server import Reply, redirect
from fixtures.webforms import WebForm, postback

PAGERS = [
    webforms.grid_view,
    webforms.next_only,
    webforms.wrapping,
    webforms.data_grid,
    webforms.generated_next,
    webforms.named_next,
]


def items_in(crawl):
    return sorted(int(x.removeprefix("/item/")) for x in crawl.titles() if x.startswith("/item/"))


def assert_whole(crawl, site, log):
    assert items_in(crawl) == list(range(1, 3 * site.last + 1))
    assert crawl.titles().count("Notices") == site.last
    assert len({row["url"] for row in crawl.feed()}) == len(crawl.feed())
    assert not site.others
    assert "The crawl is complete." in log and "Warning" not in log


@pytest.mark.parametrize("pager", PAGERS)
def test_each_page_of_a_pager_is_a_row_and_is_asked_for_once(crawl, serve, pager):
    site = WebForm(pager)
    server = serve(site)
    assert_whole(crawl, site, crawl.run(server.url).log)
    assert site.shown == [*range(2, 13), *[1] * (pager is webforms.wrapping)]
    assert not any("#" in path for path in server.paths)
    url = next(row["url"] for row in crawl.feed() if row["url"].endswith("page=3"))
    assert crawl.command("explain", url).out.startswith(url)


def test_a_shared_crawl_follows_a_pager(shared, serve):
    site = WebForm()
    assert_whole(shared, site, shared.run(serve(site).url).log)


def test_a_list_that_opens_at_a_later_page_is_followed_from_its_first(crawl, serve):
    site = WebForm(last=5, first=3)
    assert_whole(crawl, site, crawl.run(serve(site).url).log)


def test_a_long_table_with_no_links_is_read_whole(crawl, serve):
    site = WebForm(last=150, has_items=False)
    crawl.run(serve(site).url, content="text")
    text = "\n".join(row["content"] for row in crawl.feed()) + "\n"
    assert all(text.count(webforms.prose(item, 8)) == 1 for item in range(1, 451))


def test_an_endless_pager_ends_by_its_budget(crawl, serve):
    site = WebForm(last=10**6)
    site.rows = lambda number: WebForm.rows(site, number) if number < 4 else ()
    log = crawl.run(serve(site).url).log
    assert items_in(crawl) == list(range(1, 10))
    assert len(site.shown) < 150 and "trap" in log


def test_the_cap_counts_postbacks_and_a_resume_goes_on_with_their_state(crawl, serve):
    site = WebForm()
    server = serve(site)
    crawl.run(server.url, max_pages=9)
    assert len(server.paths) == 9
    assert_whole(crawl, site, crawl.run(server.url, max_pages=0).log)
    assert site.shown == list(range(2, 13))


def test_a_list_that_was_excluded_is_followed_after_a_correction(crawl, serve):
    site = WebForm()
    server = serve(site)
    crawl.run(server.url, exclude="page=3")
    assert site.shown == [2]
    assert_whole(crawl, site, crawl.run(server.url, exclude="page=0").log.partition("Warning")[0])


def test_a_refresh_follows_the_pager_of_a_page_that_has_not_changed(crawl, serve):
    site = WebForm(last=3)

    def with_tags(hit):
        if hit.method == "POST" or not (body := site(hit)):
            return site(hit)
        is_known = "If-None-Match" in hit.headers
        return Reply("" if is_known else body, 304 if is_known else 200, {"ETag": '"1"'})

    server, later = serve(with_tags), crawl.another()
    crawl.run(server.url)
    later.run(server.url, since=crawl.name)
    assert site.shown == [2, 3, 2, 3]
    assert {row["change"] for row in later.feed()} == {"unchanged"}


@pytest.mark.parametrize("pager", [webforms.grid_view, webforms.next_only])
@pytest.mark.parametrize(
    "answer",
    [
        lambda site: site.page(1),
        lambda site: Reply("No", 400),
        lambda site: redirect("/list.aspx?town=7"),
        lambda site: redirect("/error.aspx", 307),
    ],
    ids=["first page", "400", "redirect to the list", "redirect to an error"],
)
def test_a_postback_that_does_not_give_its_page_is_said(crawl, serve, pager, answer):
    site = WebForm(pager)
    site.answer = lambda number: answer(site)
    server = serve(site)
    log = crawl.run(server.url).log
    assert "not complete" in log and "a pager's postback failed" in log
    assert site.shown == [2] and "/error.aspx" not in server.paths
    assert crawl.table("broken") == []


def test_a_pager_that_ends_before_its_last_page_is_said(crawl, serve):
    site = WebForm()
    site.answer = lambda number: page("Your session has expired")
    assert "the pager ends too soon" in crawl.run(serve(site).url).log


@pytest.mark.parametrize(
    "controls",
    [
        [(f"ctl00$PageContent$stars$ctl0{n}", "", n) for n in range(1, 6)],
        [("ctl00$PageContent$survey$StepNextButton", "", "Next")],
        [("calendar", f"98{n:02}", n) for n in range(1, 31)],
        [("grid", "Select$0", "Details")],
        [(f"dg$ctl0{row}$ctl00", "", "&gt;") for row in range(2, 6)],
    ],
    ids=["rating", "wizard", "calendar", "selection", "a button in each row"],
)
def test_no_other_postback_is_made_and_the_crawl_says_so(crawl, serve, controls):
    links = " ".join(postback(*each) for each in controls)
    form = f"<form method=post><input type=hidden name=__VIEWSTATE value=1><p>{links}</form>"
    server = serve({"/": page("Home", body=form)})
    log = crawl.run(server.url).log
    assert [(hit.method, hit.path) for hit in server.page_hits] == [("GET", "/")]
    assert "More pages may lie behind a control on 1 page" in log
