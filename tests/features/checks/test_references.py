import random

import pytest

from sitecrawler.ledger.references import Kind
from sitecrawler.output.link_status import names_an_anchor
from sitecrawler.page.references import page_references, stylesheet_references
from sitecrawler.page.styles import hrefs_in_css
from sitecrawler.page.tree import PageTree

BASE = "http://site.test/a/"


def found(html, **more):
    references = page_references(PageTree(html), BASE, more.pop("declared", {}), **more).found
    return [(each.kind.value, each.url.removeprefix(BASE)) for each in references]


def test_a_srcset_gives_its_candidates_however_it_is_spaced():
    rng = random.Random(0)
    for _ in range(200):
        urls = [f"{n}{rng.choice(['', ',w_1,h_2', '(1)'])}.png" for n in range(rng.randint(1, 4))]
        ends = [rng.choice([" 1x,", " 480w ,\n", "\t1.5x, ", ", ", " ,"]) for _ in urls]
        srcset = rng.choice(["", " ", ",\n"]) + "".join(map("".join, zip(urls, ends, strict=True)))
        assert found(f'<img srcset="{srcset}">') == [("image", url) for url in urls], srcset


@pytest.mark.parametrize(
    ("html", "expected"),
    [
        ("<a href=' x#é y '>", [("link", "x#%C3%A9%20y")]),
        ("<meta property=og:image content=x><meta name=OG:IMAGE content=x>", [("image", "x")]),
        ("<meta property=og:image:width content=9><meta property=og:image content=''>", []),
        ("<a href=#x></a><a href=#x>", [("link", "#x")]),
        (
            "<noscript><img src=x></noscript><input type=IMAGE src=y>",
            [("image", "x"), ("image", "y")],
        ),
        ("<link rel='Alternate StyleSheet' href=x#y>", [("style", "x")]),
        ("<div data-bg='url(x.png)'></div><td background=y.gif>", [("image", "x.png")]),
        ("<div data-bg='bg-red/50' data-src=x.png data-poster=true><a href=#0>", []),
        ("<img data-lazy=true data-src=holder.js/9x9><p style='behavior:url(a.htc)'>", []),
        ("<img src=blob:x><img src=about:blank><iframe src='javascript:1'>", []),
        ("<img src=x width=1 height=1><img src=//o.test/ width=1 height=1>", [("image", "x")]),
        ("<link rel=canonical href=file:///a><img src=file:///b>", [("image", "file:///b")]),
        ("<template shadowrootmode=open><img src=x></template>", [("image", "x")]),
    ],
)
def test_markup(html, expected):
    assert found(html) == expected


def test_headers_and_the_pages_encoding_count():
    declared = {
        "Link": ['<de>; rel="alternate"; hreflang=de, <c>; rel=canonical, <f>; rel=alternate']
    }
    assert found("<img src='é?é'>", declared=declared, codec="cp1252") == [
        ("image", "%C3%A9?%E9"),
        ("canonical", "c"),
        ("hreflang", "de"),
    ]


def test_a_stylesheet_in_any_encoding_and_of_any_depth():
    for body in (
        "a{b:url(é.png)}".encode("utf-16"),
        '@charset "iso-8859-1"; a{b:url(é.png)}'.encode("latin-1"),
        ("a{" * 50_000 + "b:url(é.png)").encode(),
    ):
        [reference] = stylesheet_references(body, BASE).found
        assert reference[:2] == (Kind.IMAGE, BASE + "%C3%A9.png")


def test_comments_strings_and_conditions_hide_no_url_and_make_none():
    noise = [
        *("/* ;url(no){ */", "a{content:';}url(no)'}", 'a[b="{"]{}', "a\\{b{c:d}", "@media x{a{}}"),
        *("a{b:url(data:a;b,{})}", "@namespace url(no);", "@supports (b:url(no)){}", " /**/ "),
    ]
    forms = ["a{b:url(%s)}", "a{b:c;d:URL( '%s' ) e;}", '@import "%s";', "@layer{a{b:f(url(%s))}}"]
    rng = random.Random(0)
    for _ in range(300):
        names = [f"{n}{rng.choice(['', ';a', '{', '/*'])}.png" for n in range(4)]
        css = "".join("".join(rng.sample(noise, 2)) + rng.choice(forms) % name for name in names)
        assert [href for _, href in hrefs_in_css(css) if href[:5] != "data:"] == names, css


@pytest.mark.parametrize("fragment", ["", "top", "T%6Fp", "/a", "!a", "a:~:text=b", "page=2"])
def test_what_is_no_anchor(fragment):
    assert not names_an_anchor(fragment) and names_an_anchor("topic")
