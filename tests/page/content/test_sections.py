"""A page's sections hold all of its content once, each under an anchor that leads to it."""

import random
import re

import pytest
from markdown_it import MarkdownIt
from selectolax.lexbor import LexborHTMLParser

from sitecrawler.page.content import main_content
from sitecrawler.page.content.choosing import content_of
from sitecrawler.page.content.sections import Section, sections_of
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree

BASE = "http://site.test/"
READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def sections(html, max_words=0):
    page = PageTree(html)
    return sections_of(content_of(page), BASE, html, max_words, page)


def texts(body, max_words):
    return [each.text for each in sections(f"<main>{body}</main>", max_words)]


def test_a_page_is_split_at_its_headings():
    html = (
        "<p>Lead.<h1 id=a>A</h1><h3>B <code>b</code></h3><p>See <a href=/x>it</a>.<h2 id=c>C</h2>"
    )
    assert sections(f"<main>{html}</main>") == [
        Section("", [], "Lead.", 1),
        Section("a", ["A"], "# A", 1),
        Section("", ["A", "B b"], "### B `b`\n\nSee [it](http://site.test/x).", 4),
        Section("c", ["A", "C"], "## C", 1),
    ]


@pytest.mark.parametrize(
    "holder",
    [
        "<ul><li>{}<li>two</ul>",
        "<blockquote>{}</blockquote>",
        "<table><tr><th>a<th>b<tr><td>{}<td>c</table>",
    ],
)
def test_a_heading_cuts_no_list_quotation_or_table_apart(holder):
    assert len(texts("<h1>A</h1>" + holder.format("<h3>Inner</h3><p>text</p>"), 0)) == 1


@pytest.mark.parametrize(
    ("html", "anchor"),
    [
        ("<h2><!-- -->T</h2>", ""),
        ("<h2 id='a b%é'>T</h2>", "a b%é"),
        ("<h2><a name=n></a>T</h2>", "n"),
        ("<h2><span class=mw-headline id=n>T</span></h2>", "n"),
        ("<h2>T<sup><a id=fnref href=#fn>1</a></sup></h2>", ""),
        ("<p><a name=n></a></p>\n<!-- x --><h2>T</h2>", "n"),
        ("<a name=n></a><p>Other.</p><h2>T</h2>", ""),
        ("<a name=n></a><img src=/figure.png><h2>T</h2>", ""),
        ("<span id=n hidden></span><h2>T</h2>", ""),
        ("<div id=n><div><div><h2>T</h2></div></div></div>", "n"),
        ("<div id=n><p>Other.</p><h2>T</h2></div>", ""),
        ("<section id=n><span id=label></span><h2>T<a href=#n>¶</a></h2></section>", "n"),
        ("<section id=id3><span id=n></span><h2>T<a href=#id3>¶</a></h2></section>", "n"),
        ("<div id=s-n><span id=n></span><h2>T</h2></div>", "n"),
        ("<div id=n><h2><a id=idm4567></a>T</h2></div>", "n"),
        ("<div id=id-1.2.3><h2>T</h2></div>", "id-1.2.3"),
        ("<h2 id=taken>T</h2>", ""),
        ("<h2><a name=late></a>T</h2><p id=late>Other.", ""),
        ("<div id=n><h2 id=taken>T</h2></div>", "n"),
        ("<h2>T</h2><a id=user-content-t href=#t></a>", "user-content-t"),
        ("<div id=n><i>source</i><a href=#n></a><h2>T</h2></div>", "n"),
        ("<h2>T</h2><a id=next></a>", ""),
        ("<h2 id=t><a href='#/guide?id=t'>T</a></h2>", "/guide?id=t"),
        ("<div><template shadowrootmode=open><h2 id=t>T</h2></template></div>", ""),
        ("<div id=n class=h2>T</div>", "n"),
    ],
)
def test_an_anchor_leads_to_its_heading(html, anchor):
    html = f"<nav><a id=taken href=/>Home</a></nav><main><p>Lead.</p>{html}<p>Text.</main>"
    assert sections(html)[1].anchor == anchor
    assert Metadata(PageTree(html), BASE, {}).headings[0]["anchor"] == anchor


def test_a_heading_that_was_moved_into_the_content_keeps_its_own_place():
    html = "<div id=hero><h1>T</h1></div><p>Menu<main id=main><p>Text.</main>"
    assert sections(html)[0].anchor == "hero"


def test_a_heading_stays_with_its_text_and_a_long_block_stays_whole():
    body = "<h2>T</h2><p>a b c d<pre>e f\n\ng h</pre><p>i<p>j"
    assert texts(body, 2) == ["## T\n\na b c d", "```\ne f\n\ng h\n```", "i\n\nj"]


def test_the_rest_of_an_item_stands_by_itself():
    body = "<ol start=9><li>a b<li>c d<pre>e\n f</pre><li>g h</ol>"
    assert texts(body, 2) == ["9. a b", "10. c d", "```\ne\n f\n```", "11. g h"]


def test_the_later_rows_of_a_table_get_an_empty_header():
    body = "<table><tr><th>a<th>b<tr><td>c<td>d<tr><td>e<td>f<tr><td>g<td>h</table>"
    assert texts(body, 4) == [
        "| a | b |\n| --- | --- |\n| c | d |",
        "|  |  |\n| --- | --- |\n| e | f |\n| g | h |",
    ]


def test_each_character_of_a_text_without_spaces_is_a_word():
    assert sections("<main><p>日本語です。 two words</main>")[0].word_count == 7


def random_page(rng):
    numbers = iter(range(10**6))

    def words():
        return " ".join(f"w{next(numbers)}" for _ in range(rng.randint(1, 6)))

    def several(make):
        return "".join(make() for _ in range(rng.randint(1, 3)))

    def block(depth):
        def inner():
            return several(lambda: block(depth - 1))

        level = rng.randint(1, 6)
        flat = [
            lambda: f"<p>{words()}<br><b>{words()}</b></p>",
            lambda: f"<h{level} id=h{next(numbers)}>{words()}</h{level}>",
            lambda: f"<div class=section-title>Title {words()}</div>",
            lambda: f"<pre>{words()}\n\n  {words()}</pre>",
            lambda: f"<table>{several(lambda: f'<tr><td>{words()}<td>{words()}')}</table>",
        ]
        nested = [
            lambda: f"<ol>{several(lambda: f'<li>{inner()}</li>')}</ol>",
            lambda: f"<ul>{several(lambda: f'<li>{inner()}</li>')}</ul>",
            lambda: f"<blockquote>{inner()}</blockquote>",
            lambda: f"<div class=note><h3>{words()}</h3>{inner()}</div>",
            lambda: f"<dl><dt>{words()}</dt><dd>{inner()}</dd></dl>",
        ]
        return rng.choice(flat + nested * bool(depth))()

    return f"<main>{''.join(block(3) for _ in range(6))}</main>"


def shown(written):
    """Return the words, the code blocks and the rows that a renderer makes of Markdown."""
    page = LexborHTMLParser(READER.render(written))
    rows = [row.text().split() for row in page.css("tr")]
    words = page.text(separator=" ").split()
    return words, [block.text() for block in page.css("pre")], list(filter(None, rows))


@pytest.mark.parametrize("seed", range(4))
def test_the_sections_hold_all_content_once(seed):
    rng = random.Random(seed)
    for _ in range(20):
        html = random_page(rng)
        written = main_content(PageTree(html), BASE, markdown=True)
        whole = sections(html)
        assert "\n\n".join(each.text for each in whole) == written
        assert re.findall(r"w\d+", written) == re.findall(r"w\d+", html)
        parts = sections(html, rng.randint(1, 30))
        assert {(x.anchor, *x.headings) for x in parts} == {(x.anchor, *x.headings) for x in whole}
        seen = [shown(part.text) for part in parts]
        assert [len(words) for words, _, _ in seen] == [part.word_count for part in parts]
        for kind, wanted in enumerate(shown(written)):
            assert [each for part in seen for each in part[kind]] == wanted, html
