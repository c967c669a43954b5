import pytest

from fixtures.pages import prose
from sitecrawler.errors import RefusedError
from sitecrawler.parsing.fields import FieldSet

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
    return FieldSet(arguments).extract(html, "http://site.test/a/b/")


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
    assert "deep" in extract("<div>" * depth + "deep", content="markdown")["content"]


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
        {"content": "pdf"},
    ],
)
def test_bad_columns_are_refused(arguments):
    with pytest.raises(RefusedError):
        FieldSet(arguments)
