"""A crawl says where a control that it did not use may hide more."""

import pytest

from fixtures.pages import page
from sitecrawler.features.controls.scan import controls_of
from sitecrawler.page.job import Job

LIST = "<ul>{}</ul>".format("".join(f'<li><a href="/i/{n}">Item {n}</a>' for n in range(4)))
LOAD_MORE = "<button onclick='more()'>Load more</button>"

HIDES_MORE = [
    LOAD_MORE,
    '<a href="#">Weitere Artikel laden</a>',
    '<div class="js-load-more">Zeig her</div>',
    '<button onclick="loadMore()"><svg></svg></button>',
    LIST + "<div><button>Show more</button></div>",
    LIST + "<p><button disabled>Previous</button> 1 of 9 <button>Next</button>",
    '<div class="pagination"><b>1</b> <a href="javascript:turn(2)">2</a></div>',
    '<div id="more">Load more</div>',
    '<a href="#!">Load more</a>',
    '<input type="submit" value="Load more">',
    LIST + '<p><b>1</b> <a href="#" onclick="load(2)">2</a>',
    '<ul class="pagination"><li>1<li data-page="2">2</ul>',
    LIST + "<nav><button>Previous</button><button>Next</button></nav>",
    LIST
    + "<p>Showing 4 of the 120 items that this shop has in stock</p><button>Show more</button>",
    '<p><a href="/1">One</a><p><a href="/2">Two</a></p><button>Show more</button>',
    '<span><b>1</b> <a href="javascript:goPage(2)">2</a></span>',
]
MAY_HIDE_MORE = [
    "<ul><li>One<li>Two<li>Three</ul><button>Show more</button>",
    LIST + "<button>More</button>",
    '<button data-href="/more?page=2">Load more</button>',
    LOAD_MORE + '<a rel="next" href="/2">Older</a>',
]
HIDES_NOTHING = [
    '<a class="load-more" href="/?page=2">Load more</a>',
    '<div class="load-more"><a href="/?page=2">Load more</a></div>',
    """<button onclick="location='/?page=2'">Load more</button>""",
    "<button disabled>Load more</button>",
    '<div><button onclick="unfold()">Show more</button><p hidden>An answer</p></div>' * 3,
    '<h3 class="load-more-title">News</h3>',
    f"<div hidden>{LOAD_MORE}</div>",
    "<p>A long text.</p><button>Show more</button>",
    LIST.replace("<li>", "<li hidden>", 1) + "<button>Show more</button>",
    LIST + '<button aria-expanded="false">Show more</button>',
    f'<div class="carousel">{LIST}<button>Next</button></div>',
    f"<nav>{LIST}<button>More</button></nav>",
    LIST + "<button>Copy</button><button>Learn more</button>",
    '<div class="pagination"><a href="/1">1</a> <a class="on">2</a> <a href="#">Next</a></div>',
]


def button_in(html):
    job = Job(html.encode(), "http://site.test/", "text/html", 1000, tasks=[("", controls_of)])
    return job.run().document.button


@pytest.mark.parametrize(
    "html, hides_more",
    [
        *((each, True) for each in HIDES_MORE),
        *((each, False) for each in MAY_HIDE_MORE),
        *((each, None) for each in HIDES_NOTHING),
    ],
)
def test_a_button_is_judged_by_its_words_and_its_place(html, hides_more):
    button = button_in(html)
    assert (button and button.hides_more) is hides_more


def two_lists():
    site = {f"/{name}": page(name, body=LOAD_MORE) for name in "ab"}
    return site | {"/": page("Home", ("/a", "Ants"), ("/b", "Bees"))}


def test_a_hidden_list_makes_the_crawl_incomplete(either, serve):
    server = serve(two_lists())
    log = either.run(server.url, fail_on="incomplete", code=5).log
    for text in (log, either.command("status").out):
        text = " ".join(text.split())
        assert "not complete" in text
        assert f"behind a control on 2 pages (hidden_list), such as {server.url}/" in text
        assert "'Load more': only a script can use it, so crawl with" in text
    assert either.verdicts(server.url)["/a"] == ("page", "hidden_list")


def test_a_list_page_that_gives_no_item_is_counted_too(crawl, serve):
    crawl.use_spider("""
        class Mine(SiteSpider):
            name = "mine"
            def parse(self, response):
                yield from [{"url": response.url}] * response.url.endswith("/")
    """)
    assert "behind a control on 2 pages" in crawl.run(serve(two_lists()).url).log


@pytest.mark.parametrize(
    "body",
    [
        MAY_HIDE_MORE[0],
        '<p onclick="location.href = base + row.id">Open',
        "<form><input type=hidden name=_token value=x1><select name=year onchange=submit()>"
        "<option>2020</select></form>",
        "<form method=post><select name=year><option>2020</select><button>Show</button></form>",
        '<select name=town onchange="changeTown(this.value)"><option>Hull</select>',
        '<form method=post><select name=year onchange="submit()"><option>2020</select></form>',
    ],
)
def test_a_doubt_is_a_warning_and_the_crawl_is_complete(crawl, serve, body):
    log = crawl.run(serve({"/": page("Home", body=body)}).url).log
    assert "The crawl is complete." in log
    assert "More pages may lie behind a control on 1 page" in log


def test_a_form_with_too_many_choices_to_read_is_said(crawl, serve):
    options = "".join(f"<option>{n}" for n in range(500))
    form = (
        f"<form method=get><input type=hidden name=h value={'a' * 100_000}><select name=s>{options}"
    )
    server = serve({"/": page("Home", body=form)})
    log = crawl.run(server.url).log
    assert "not complete" in log and "too many to read" in log
    assert server.paths == ["/"]


def test_controls_that_stay_on_the_page_give_no_warning(crawl, serve):
    handlers = ["openTab(1)", "goToSlide(2)", "history.go(-1)", "location = location.href"]
    body = "".join(f'<button onclick="{each}">Press</button>' for each in handlers)
    assert "Warning" not in crawl.run(serve({"/": page("Home", body=body)}).url).log


def test_a_next_button_that_posts_its_form_is_said(crawl, serve):
    body = f'{LIST}<form method="post"><input type="submit" name="go" value="Next"></form>'
    server = serve({"/": page("Home", body=body)})
    log = crawl.run(server.url).log
    assert "(hidden_list)" in log and "--render" not in log
    assert {hit.method for hit in server.hits} == {"GET"}
