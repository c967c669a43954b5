"""The content has the meaning that only a style, an icon or Cloudflare's script carries."""

import pytest

from sitecrawler.page.content import main_content
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.tree import PageTree

BASE = "http://site.test/"
STYLE = """<style>/* .new{text-decoration:line-through} */ @import "a.css";
.was, #before, .offer > .usual {color: grey; text-decoration-line: line-through}
.was.again {text-decoration: none} .new:hover, p:not(.a, .new, .b) {text-decoration: line-through}
.c1 {font-weight: 700}</style>"""


def content(body, markdown=True):
    return main_content(PageTree(f"{STYLE}<main>{body}</main>"), BASE, markdown=markdown)


def hidden(text, key=0x5A):
    return bytes([key, *(byte ^ key for byte in text.encode())]).hex()


def test_what_cloudflare_hides_is_shown():
    path = "/cdn-cgi/l/email-protection"
    package = f"<a href={path} data-cfemail={hidden('widget@2.4.1')}>[email&#160;protected]</a>"
    address = f"<span data-cfemail={hidden('zoë@site.test')}>[email&#160;protected]</span>"
    body = (
        f"<h1>{package}</h1><p>Get {package}, <code>npm i {package}</code></p>"
        f"<pre>npm install {package}\nls</pre><a href={path}#{hidden('a@site.test')}>{address}</a>"
    )
    assert content(body) == (
        "# widget@2.4.1\n\nGet widget@2.4.1, `npm i widget@2.4.1`\n\n"
        "```\nnpm install widget@2.4.1\nls\n```\n\n[zoë@site.test](mailto:a@site.test)"
    )
    assert Metadata(PageTree(body), BASE, {}).h1 == "widget@2.4.1"
    assert content("<p><span data-cfemail=xyz>as it is</span>") == "as it is"


@pytest.mark.parametrize("markdown", [True, False])
@pytest.mark.parametrize("space", ["", " "])
@pytest.mark.parametrize(
    "old",
    [
        "<s>50 €</s>",
        "<span style='text-decoration: line-through'>50 €</span>",
        "<span class='text-sm line-through'><b>50</b> €</span>",
        "<span class=was>50 €</span>",
        "<span id=before>50 €</span>",
        "<span class=usual>50 €</span>",
    ],
)
def test_a_struck_price_is_marked(old, space, markdown):
    body = f"<p class=offer>{old}{space}<span class=new>40 €</span>"
    assert content(body, markdown) == "~~50 €~~ 40 €"


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<span class='was again'>a</span> <span class=usual>b</span>", "a b"),
        ("<span class=hover:line-through>a</span>", "a"),
        ("<div class=was><p>a</p></div>", "~~a~~"),
        ("<span class=c1>a</span> <span style=font-style:italic>b</span>", "**a** *b*"),
        ("Run <span style='font-family:Courier'>ls</span>", "Run `ls`"),
        ("<b style=font-weight:normal><p>a</p></b>", "a"),
        ("<div style='font:bold 1em monospace'><p>a</p></div>", "a"),
    ],
)
def test_emphasis_that_a_style_carries(html, wanted):
    assert content(html) == wanted


@pytest.mark.parametrize(
    ("icon", "wanted"),
    [
        ("<svg aria-label=Included><path/></svg>", "Included"),
        ("<div><svg><title>No</title></svg></div>", "No"),
        ("<i class='fa fa-check' title=Yes aria-hidden=true></i>", "Yes"),
        ("<i class='fa fa-check fa-2x'></i>", "✓"),
        ("<svg><use href=#icon-cross></use></svg>", "✗"),
        ("<span class=material-icons>close</span>", "✗"),
        ("<i class='fa fa-check'></i> <span class=sr-only>Yes</span> ", "Yes"),
        ("<button><i class='fa fa-times' title=Remove></i></button>", ""),
        ("<i class='fa fa-user fa-2x'></i>", ""),
    ],
)
def test_an_icon_in_a_cell_is_its_value(icon, wanted):
    table = f"<table><tr><th>Plan<th>Pro<tr><td>Backups<td>{icon}</table>"
    assert content(table).endswith(f"| Backups | {wanted} |")
    assert content(table, markdown=False).endswith(f"Backups {wanted}".strip())


@pytest.mark.parametrize(
    ("html", "wanted"),
    [
        ("<div role=img aria-label='4 of 5 stars'><svg></svg><svg></svg></div>", "4 of 5 stars"),
        ("<p>Ann: <span role=img aria-label='4 of 5 stars'>★★★★☆</span>", "Ann: 4 of 5 stars"),
        ("<p><span role=img aria-label='4.5 of 5 stars'></span> 4.5", "4.5"),
        ("<p>Wi-Fi <svg role=img aria-label='not available'></svg>", "Wi-Fi not available"),
        ("<ul><li><i class='fa fa-times'></i> Support</ul>", "- ✗ Support"),
        ("<ul><li><i class='fa fa-check'></i> Support</ul>", "- Support"),
        ("<p>Done <span role=img aria-label=party>🎉</span>", "Done 🎉"),
        ("<p><svg><title>arrow-right</title></svg> On", "On"),
        ("<p><svg aria-hidden=true><title>Calendar</title></svg> Today", "Today"),
        ("<p>Text <svg aria-label='Copy to clipboard'></svg>", "Text"),
        ("<p>Text <a href=/x><svg aria-label=Mastodon></svg></a>", "Text"),
        ("<p>Text <button aria-label='Rate 1 star'></button>", "Text"),
        ("<p>Text</p><div aria-label='Slide 1 of 5'></div>", "Text"),
    ],
)
def test_an_icon_in_a_text_counts_if_it_says_something(html, wanted):
    assert content(html) == wanted
