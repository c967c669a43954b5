"""Markdown shows what a reader sees. markdown-it reads it back, and Pygments writes the code."""

import random
from html import escape

import pytest
from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from selectolax.lexbor import LexborHTMLParser

from fixtures.services import DOCUMENTATION, MissingPartError
from sitecrawler.page.content import main_content
from sitecrawler.page.tree import PageTree

READER = MarkdownIt("commonmark").enable(["table", "strikethrough"])
CODE = 'def area(r):\n    """A ``` fence."""\n\n    return 3 * r**2 < 10\n1 + 2'


def markdown(body):
    return main_content(PageTree(f"<main>{body}</main>"), "http://site.test/a/", markdown=True)


def shown(written):
    return LexborHTMLParser(READER.render(written))


def fences(written):
    return [token.content.rstrip("\n") for token in READER.parse(written) if token.type == "fence"]


@pytest.mark.parametrize("linenos", [False, "table", "inline"])
@pytest.mark.parametrize(
    "options",
    [{}, {"noclasses": True}, {"anchorlinenos": True, "lineanchors": "L"}, {"linespans": "s"}],
    ids=["plain", "styles", "anchors", "spans"],
)
def test_code_from_pygments_is_a_block_without_its_line_numbers(linenos, options):
    html = highlight(CODE, PythonLexer(), HtmlFormatter(linenos=linenos, hl_lines=[2], **options))
    assert markdown(html) == f"````\n{CODE}\n````"


@pytest.mark.parametrize(
    "html",
    [
        "<pre>if a:<br>  b()</pre>",
        "<pre><code><div>if a:</div><div>&nbsp; b()</div></code></pre>",
        "<pre><span class=line>if a:</span>\n<span class=line>  b()</span></pre>",
        "<pre><button>Copy</button><code>if a:\n  b()</code></pre>",
        "<pre class=line-numbers><code>if a:\n  b()<span class=line-numbers-rows></span></pre>",
        "<pre><span style='user-select:none'>1</span>if a:\n"
        "<span style='user-select:none'>2</span>  b()</pre>",
        "<table><tr><td><pre>1\n2</pre><td><pre>if a:\n  b()</pre></table>",
        "<table><tr><td>1<td class=code>if a:<tr><td>2<td class=code>  b()</table>",
        "<div class=cm-content><div class=cm-line>if a:</div><div class=cm-line>  b()</div></div>",
    ],
)
def test_code_keeps_its_lines_however_it_is_dressed(html):
    written = markdown(html)
    assert fences(written) == ["if a:\n  b()"]
    assert shown(written).text().strip() == "if a:\n  b()"


def test_numbers_that_are_the_code_stay():
    assert fences(markdown("<pre>1\n2\n3</pre><pre><span class=mi>1</span> + 2</pre>")) == [
        "1\n2\n3",
        "1 + 2",
    ]


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<pre><code class=language-c>x;</code></pre>", "```c\nx;\n```"),
        (
            "<div class=highlight-sh><div class=highlight><pre>ls</pre></div></div>",
            "```sh\nls\n```",
        ),
        ("<p>Use <code>a`b</code>.", "Use ``a`b``."),
        ("<p>10<sup>6</sup> m, 10<sup>-3</sup> s", "10^6 m, 10^-3 s"),
        ("<p>2<sup>n+1</sup>, e<sup>x</sup>y", "2^(n+1), e^(x)y"),
        ("<p>H<sub>2</sub>O on the 1<sup>st</sup>", "H₂O on the 1st"),
        ("<p>Only $19<sup>99</sup>", "Only $19.99"),
        ("<p>So.<sup><a href=#n>1</a></sup>", "So.\\[[1](http://site.test/a/#n)\\]"),
        ("<p><del>$30</del><ins>$20</ins>", "~~\\$30~~ \\$20"),
    ],
)
def test_inline_marks(html, wanted):
    assert shown(markdown(html)).html == shown(wanted).html


SQUARE = "<math><msup><mi>x</mi><mn>2</mn></msup></math>"
ANNOTATED = "<math><mi>x</mi><annotation encoding=application/x-tex>x^{2}</annotation></math>"


@pytest.mark.parametrize(
    "html",
    [
        SQUARE,
        f"<span class=katex><span class=katex-mathml>{ANNOTATED}</span><span>x2</span></span>",
        f"<mjx-container><mjx-math>x2</mjx-math><mjx-assistive-mml>{SQUARE}</mjx-assistive-mml>"
        "</mjx-container>",
        "<span class=MathJax>x2</span><script type=math/tex>x^{2}</script>",
        r"<span class='math notranslate'>\(x^{2}\)</span>",
        f"<span class=mwe-math-element><span style='display:none'>{ANNOTATED}</span>"
        "<img src=x.svg alt=x2></span>",
        "<img class=latex src=x.png alt='x^{2}'>",
    ],
)
def test_a_formula_stands_once_as_tex(html):
    assert markdown(f"<p>So {html} grows.").replace("x^2", "x^{2}") == "So $x^{2}$ grows."


def test_a_page_in_a_layout_table_has_headings_and_paragraphs():
    cell = "<h1>Title</h1><p>One.</p><p>Two.</p><table><tr><th>k<th>v<tr><td>a|b<td>1</table>"
    assert markdown(f"<table><tr><td>Left<td>{cell}</table>") == (
        "Left\n\n# Title\n\nOne.\n\nTwo.\n\n| k | v |\n| --- | --- |\n| a\\|b | 1 |"
    )


def test_spanned_cells_leave_the_others_in_their_columns():
    rows = "<tr><th>a<th>b<th>c<tr><td rowspan=2>1<td colspan=2>2<tr><td>3<td>4"
    table = shown(markdown(f"<table>{rows}</table>"))
    cells = [[cell.text() for cell in row.css("td")] for row in table.css("tbody tr")]
    assert cells == [["1", "2", ""], ["", "3", "4"]]


def test_lists_keep_their_numbers_and_what_is_within_them():
    html = "<ol start=3><li>Run:<pre>make\nmake test</pre><li>Then<ul><li>rest</ul></ol>"
    page = shown(markdown(html))
    assert page.css_first("ol").attributes == {"start": "3"}
    assert page.css_first("ol > li > pre").text() == "make\nmake test\n"
    assert page.css_first("ol > li + li > ul > li").text() == "rest"


@pytest.mark.parametrize(
    "html",
    [
        "<div class=tabbed-labels><label>Mac</label><label>Linux</label></div>"
        "<div><div class=tabbed-block><p>brew</div><div class=tabbed-block><p>apt</div></div>",
        "<div role=tablist><button role=tab aria-controls=a>Mac</button><button role=tab "
        "aria-controls=b>Linux</button></div><div role=tabpanel id=a>brew</div>"
        "<div role=tabpanel id=b hidden>apt</div>",
    ],
)
def test_each_tab_stands_under_its_label(html):
    assert markdown(html) == "**Mac**\n\nbrew\n\n**Linux**\n\napt"


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<div><label>Python</label><label>Ruby</label></div>", "Python Ruby"),
        ("<p><a href=/a>red</a><a href=/b>blue</a>", "red blue"),
        ("<div class=flex><span>size</span><span>large</span></div>", "size large"),
        ("<p><span>un</span><span>broken</span> <b>W</b>ord", "unbroken Word"),
    ],
)
def test_labels_stand_apart_and_words_stay_whole(html, wanted):
    assert shown(markdown(html)).text().strip() == wanted


@pytest.mark.parametrize(
    "html",
    [
        "<img alt=Map src='data:image/gif;base64,R0' data-src=/map.png>",
        "<img alt=Map src=/blank.gif data-lazy-src=/map.png>"
        "<noscript><img alt=Map src=/map.png></noscript>",
        "<img alt=Map data-srcset='/small.png 300w, /map.png 1200w'>",
        "<picture><source srcset=/map.png><img alt=Map></picture>",
        "<img alt=Map src=/map.png><img src=/count.gif width=1 height=1>",
    ],
)
def test_a_lazy_picture_stands_once(html):
    assert markdown(f"<p>Here: {html}") == "Here: ![Map](http://site.test/map.png)"


BITS = [*"*_`#[]()<>!|~\\&$-+.:=\"'", *("**", "1.", "&amp;", "<b>", "](x)", "word", "é", " ", " ")]
WRAPS = ["{}", "{}", "<b>{}</b>", "<em>{}</em>", "<code>{}</code>", "<a href=/x>{}</a>", "{}<br>"]
BLOCKS = ["<p>{}", "<h2>{}</h2>", "<ul><li>{}</ul>", "<table><tr><th>a<th>b<tr><td>c<td>{}</table>"]


@pytest.mark.parametrize("seed", range(4))
def test_a_sites_text_stays_text(seed):
    rng = random.Random(seed)
    for _ in range(200):
        texts = ["".join(rng.choices(BITS, k=rng.randint(2, 5))) + "w" for _ in range(4)]
        line = "".join(rng.choice(WRAPS).format(escape(text)) for text in texts)
        html = rng.choice(BLOCKS).format(line)
        wanted, got = LexborHTMLParser(html).text(), shown(markdown(html)).text()
        assert "".join(got.split()) == "".join(wanted.split()), html


@pytest.fixture
def python_docs():
    if not (root := DOCUMENTATION["python3.11-doc"]).is_dir():
        raise MissingPartError("python3.11-doc is not installed")
    return root


@pytest.mark.parametrize("path", ["library/json", "library/functions", "tutorial/controlflow"])
def test_the_python_docs_keep_all_their_code_and_signatures(python_docs, path):
    html = (python_docs / f"{path}.html").read_text()
    written = main_content(PageTree(html), "http://site.test/", markdown=True)
    source = LexborHTMLParser(html).css_first("[role=main]")
    assert fences(written) == [block.text().strip("\n") for block in source.css("pre")]
    spans = {span.text() for span in shown(written).css("code")}
    assert {" ".join(each.text().split()).rstrip("¶") for each in source.css("dt.sig")} <= spans
    assert "¶" not in written and "Report a Bug" not in written
