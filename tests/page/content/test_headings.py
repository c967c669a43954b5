"""Headings are what a reader sees as such, in Markdown and in the field `headings`."""

import re

import pytest

from sitecrawler.page.content import main_content
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree

BASE = "http://site.test/"
TEXT = "<p>Some running text that is long enough to be introduced.</p>"
STYLE = "<style>.big{font:700 1.5rem serif} @media print{.small{font-size:30px}}</style>"


def headings(body):
    """Return the Markdown's lines for headings, with which the field must agree."""
    html = f"{STYLE}<main>{body}</main>"
    lines = re.findall(r"(?m)^#+ .*", main_content(PageTree(html), BASE, markdown=True))
    field = Metadata(PageTree(html), BASE, {}).headings
    assert [f"{'#' * each['level']} {each['text']}" for each in field] == lines
    return lines


@pytest.mark.parametrize(
    "box",
    [
        "<div class=note><h3 class=title>Hinweis</h3>{}</div>",
        "<div class='admonition warning'><p class=admonition-title>Hinweis</p>{}</div>",
        "<div class='alert alert-info'><h4 class=alert-heading>Hinweis</h4>{}</div>",
        "<div class=tip><div><img src=/i.png></div><div><h2>Hinweis</h2>{}</div></div>",
        "<div role=note><div class=h4>Hinweis</div>{}</div>",
        "<aside><h3>Hinweis</h3>{}</aside>",
        "<div style='border:1px solid'><h3>Hinweis</h3>{}</div>",
    ],
)
def test_the_title_of_a_box_is_bold_and_no_heading(box):
    body = f"<h1>Page</h1>{TEXT}{box.format(TEXT)}{TEXT}"
    assert headings(body) == ["# Page"]
    assert "\n**Hinweis**\n" in main_content(PageTree(f"<main>{body}"), BASE, markdown=True)


@pytest.mark.parametrize(
    ("html", "level"),
    [
        ("<h2>Note</h2>", 2),
        (f"<div class=release-note><h2>Note</h2>{TEXT}</div>", 2),
        ("<div role=heading aria-level=4>Note</div>", 4),
        ("<p class=h3>Note</p>", 3),
        ("<div class=title>Note</div>", 2),
        ("<div><span class=section-title>Note</span></div>", 2),
        ("<span class=Post_heading__a1B2c>Note</span>", 2),
        ("<div style='font-size:22px;font-weight:600'>Note</div>", 2),
        ("<p><span style='font-size:14pt'><b>Note</b></span></p>", 2),
        ("<p><font size=5><b>Note</b></font></p>", 2),
        ("<div class=big>Note</div>", 2),
        ("<div class='text-2xl font-bold'>Note</div>", 2),
    ],
)
def test_a_title_is_a_heading_whatever_its_tag(html, level):
    assert headings(f"<h1>Page</h1>{TEXT}{html}{TEXT}") == ["# Page", f"{'#' * level} Note"]


@pytest.mark.parametrize(
    "html",
    [
        "<p><b>Lead in</b></p>",
        "<p><b class=big>Lead in</b> and the rest</p>",
        "<div class=small>Small</div>",
        "<div class=big>A whole sentence stands out.</div>",
        "<div class='text-3xl font-bold'>From $49 a month</div>",
        "<div class=big>95% faster</div>",
        "<div class=big><a href=/other>Another page</a></div>",
        f"<div class=card><div class=title>Kettle</div>{TEXT}</div>",
        f"<div><div class=big>Kettle</div>{TEXT}<div>20 €</div></div>" * 2,
        "<div class=table><p class=title>Table 1</p><table><tr><td>a<td>b</table></div>",
        "<div><img src=/a.png><div class=title>Figure 1</div></div>",
        "<div><div class=title>main.py</div><pre>print(1)</pre></div>",
        f"<figure><div class=title>Sales</div>{TEXT}</figure>",
        f"<ul><li><div class=big>Item</div>{TEXT}</ul>",
        "<p style='font-size:20px'>All of it</p><p style='font-size:20px'>is in the same type.",
    ],
)
def test_other_text_that_stands_out_is_no_heading(html):
    assert headings(f"<h1>Page</h1>{TEXT}{html}{TEXT}") == ["# Page"]


def test_neither_a_tagline_nor_a_label_above_a_heading_is_one():
    body = f"<h1>Page</h1><p class=subtitle>The best</p>{TEXT}<p class=title>New</p><h2>Two</h2>"
    assert headings(body + TEXT) == ["# Page", "## Two"]


def test_styled_titles_rank_by_size():
    sizes = {"Page": 36, "One": 24, "Inner": 20, "Two": 24}
    titles = (f"<div style='font:bold {size}px serif'>{name}</div>" for name, size in sizes.items())
    assert headings(TEXT.join(titles) + TEXT) == ["# Page", "## One", "### Inner", "## Two"]


def test_a_heading_in_two_blocks_is_one_and_an_open_one_ends_with_its_first_text():
    assert headings(f"<h1><div>A</div><div>B</div></h1><h2>Open{TEXT}") == ["# A B", "## Open"]


def test_the_field_also_has_the_headings_outside_the_content():
    html = "<nav><h2 id=m>Menu</h2></nav><h3 hidden>Later</h3><h1><img alt=Logo></h1>"
    assert Metadata(PageTree(html), BASE, {}).headings == [
        {"level": 2, "text": "Menu", "anchor": "m"},
        {"level": 3, "text": "Later", "anchor": ""},
        {"level": 1, "text": "Logo", "anchor": ""},
    ]
