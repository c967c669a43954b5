import pytest

from fixtures.pages import prose
from sitecrawler.page.fields import FieldSet
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.errors import RefusedError

ARTICLE = (
    f"<h1>Heading</h1><p>{prose(1, 60)} With <b>bo</b>ld and <a href='../x#y'>a link</a>.</p>"
    "<ul><li>one</li><li>two</li></ul><table><tr><th>k<th>v<tr><td>a<td>1</table>"
    "<pre><code>if x:\n    y()</code></pre><p><a href='javascript:x()'>run</a></p>"
)
MENU = "<a href=/>MENU home</a> <a href=/b>MENU about</a>"
LAYOUTS = [
    f"<header>MENU</header><main>{ARTICLE}</main><footer>FOOT</footer>",
    f"<nav>{MENU}</nav><article>{ARTICLE}</article><aside>FOOT</aside>",
    f"<ul id=top-menu>{MENU}</ul><div class=has-sidebar>{ARTICLE}</div><div id=footer>FOOT</div>",
    f"<form><div>{MENU}</div><div>{ARTICLE}</div><div>© 2026 FOOT</div></form>",
]


def extract(html, **arguments):
    return FieldSet(arguments).extract(PageTree(html), "http://site.test/a/b/")


@pytest.mark.parametrize("html", LAYOUTS)
def test_main_content_without_menus_and_footers(html):
    markdown, text = (extract(html, content=form)["content"] for form in ("markdown", "Text "))
    for part in ("# Heading", "- one\n- two", "| a | 1 |", "```\nif x:\n    y()\n```"):
        assert part in markdown
    assert "[a link](http://site.test/a/x#y)" in markdown
    assert "With bold and a link.\none\ntwo\nk v\na 1\nif x:\n    y()" in text
    for unwanted in ("MENU", "FOOT", "javascript"):
        assert unwanted not in markdown + text


@pytest.mark.parametrize("depth", [30, 60, 100, 150, 3000])
def test_deeply_nested_text_is_kept(depth):
    html = "<h1>Old</h1>" + "<div><font>line" * depth + "<b>deep</b>"
    columns = extract(html, content="markdown", css_b="b::text")
    assert columns["content"].startswith("# Old") and "**deep**" in columns["content"]
    assert (columns["content"].count("line"), columns["b"]) == (depth, "deep")


DISHES = "".join(f"<div class=menu-item>{dish} 5</div>" for dish in ("Soup", "Fish", "Cake"))


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        (f"<main><h1>Dinner</h1>{DISHES}</main>", "Fish 5"),
        (f"<h1>Dinner</h1>{DISHES}", "Fish 5"),
        ("<main><h3><button>How do I pay?</button></h3><p>By card.</main>", "How do I pay?"),
        (f"<div class='page no-sidebar'><h2>Posts</h2>{MENU}</div><p>By a program", "Posts"),
    ],
)
def test_content_that_is_only_named_like_boilerplate_is_kept(html, wanted):
    assert wanted in extract(html, content="text")["content"]


def test_selectors():
    columns = {
        "css_a": "li::text",
        "css_b": "a::attr(href)",
        "xpath_c": "count(//li)",
        "css_d": "q",
    }
    assert extract("<li> x <li>y<a href=/z>", **columns) == {
        "a": "x\ny",
        "b": "/z",
        "c": "2.0",
        "d": None,
    }


@pytest.mark.parametrize(
    "arguments",
    [
        {"css_a": ""},
        {"css_a": "p::txt"},
        {"xpath_a": "//b[nope()]"},
        {"css_url": "a"},
        {"css_": "a"},
    ],
)
def test_bad_columns_are_refused(arguments):
    with pytest.raises(RefusedError):
        FieldSet(arguments)


@pytest.mark.parametrize(
    ("attributes", "is_kept"),
    [
        ('style="display: none"', False),
        ('style="visibility: hidden"', False),
        ('style="position: absolute; left: -9999px"', False),
        ('class="wow fadeIn" style="visibility: hidden"', True),
        ('style="--display: none"', True),
    ],
)
def test_content_has_what_comes_into_view(attributes, is_kept):
    html = f"<main>{ARTICLE}<p {attributes}>A closing remark.</p></main>"
    assert ("A closing remark." in extract(html, content="text")["content"]) is is_kept
