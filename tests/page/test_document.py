import random
from unittest.mock import patch

import pytest

from sitecrawler.page.document import parse_document
from sitecrawler.page.media import is_html
from sitecrawler.page.nesting import TooNestedError, nests_too_deep
from sitecrawler.utils.urls import Resolver, resolve, typed_url

URL = "http://site.test/dir/page?x=1"


def parse(html, content_type="text/html", **options):
    body = html.encode() if isinstance(html, str) else html
    return parse_document(body, URL, content_type, 20_000, **options)


def test_links_as_a_browser_finds_them():
    page = parse(
        '<link rel="Next" href=next><link rel=stylesheet href=s.css>'
        '<a href=" \ta\n.html ">A <b>b</b></a>'
        '<a href="..\\up"><img alt=Up></a><map><area href="?a=1&amp;b=2&copy=3" alt=Map></map>'
        '<iframe src=frame></iframe><a href="http://[x">bad</a><!-- <a href=comment> -->'
        '<script>"<a href=script>"</script><a href="//u:p@other.test#f"></a><base href="/base/">'
    )
    assert page.links == {
        "http://site.test/base/next": "",
        "http://site.test/base/a.html": "A b",
        "http://site.test/up": "Up",
        "http://site.test/base/?a=1&b=2&copy=3": "Map",
        "http://site.test/base/frame": "",
        "http://other.test/": "",
    }
    assert page.malformed_links == {"http://[x": "bad"}
    assert list(parse("<frameset><frame src=/left></frameset>").links) == ["http://site.test/left"]


@pytest.mark.parametrize(
    ("body", "content_type", "query"),
    [
        ("\ufeff<title>Жук</title>{}".encode(), "text/html; charset=latin1", "%D0%96"),
        ("<title>Жук</title>{}".encode("utf-16"), "text/html", "%D0%96"),
        (
            "<meta charset=utf-8><title>Жук</title>{}".encode("cp1251"),
            'a/b;Charset="CP1251"',
            "%C6",
        ),
        ("<meta charset=KOI8-R><title>Жук</title>{}".encode("koi8-r"), "a/b; charset=junk", "%F6"),
        ("<meta charset=utf-8><title>Жук</title>".encode() + b"\xff\0{}", "text/html", "%D0%96"),
    ],
)
def test_encodings(body, content_type, query):
    codec = {"%C6": "cp1251", "%F6": "koi8-r"}.get(
        query, "utf-16-le" if body[0] == 255 else "utf-8"
    )
    link = "<a href='/Ж?q=Ж'>x</a>".encode(codec)
    page = parse(body.replace("{}".encode(codec), link), content_type)
    assert (page.title, list(page.links)) == ("Жук", [f"http://site.test/%D0%96?q={query}"])


@pytest.mark.parametrize(
    ("variant", "is_same"),
    [
        ("<title> T </title>\r\n<p>a   b</p> <p>c</p><img src=/i.png><script>x()</script>", True),
        (
            "<title>T</title><p>a b<p>c<img src=/i.png><i hidden>9f</i><input type=hidden value=9>",
            True,
        ),
        (
            "<title>T</title><p>a b<p>c<img src=/i.png;jsessionid=1><img src=/t width=1 height=1>",
            True,
        ),
        ("<title>U</title><p>a b<p>c<img src=/i.png>", False),
        ("<title>T</title><p>a<p>bc<img src=/i.png>", False),
        ("<title>T</title><p>a b<p>c<img src=/j.png>", False),
        ("<title>T</title><p>a b<p>c<img src=/i.png data-src=/lazy.png>", False),
        ("<title>T</title><p>a b<p>c<img src=/i.png data-lazy-src=/lazy.png>", False),
        ("<title>T</title><p>a b<p>c<img src=/i.png><svg><image href=/j.png /></svg>", False),
        ("<title>T</title><p>a b<p>c<img src=/i.png><object data=/j.svg></object>", False),
        ("<title>T</title><p>a b<p>c<img src=/i.png data-nonce=9f>", True),
        ("<title>T</title><p>a b<p style='background:url(/b.png)'>c<img src=/i.png>", False),
        (f"<title>T</title><p>a b<p>c<img src=/i.png><div hidden>{'streamed ' * 40}</div>", False),
    ],
)
def test_the_hash_is_of_what_a_reader_sees(variant, is_same):
    plain = parse("<title>T</title><p>a b<p>c<img src=/i.png>")
    assert (parse(variant).content_hash == plain.content_hash) is is_same


def test_the_hash_is_the_same_in_every_release():
    assert (
        parse("<title>T</title><p>a b<img src=/i.png>").content_hash
        == "68876c3f24278e939af04c990bae70bb"
    )


@pytest.mark.parametrize(
    ("content", "target"),
    [
        ("0;url=/a", "/a"),
        (" 0.0 , URL = '/a' ", "/a"),
        ("0; /a", "/a"),
        ("5;url=/a", None),
        ("0", None),
    ],
)
def test_only_an_immediate_refresh_is_a_redirect(content, target):
    page = parse(f'<meta http-equiv=refresh content="{content}">')
    assert page.refresh_to == (target and "http://site.test" + target)


def test_the_next_control_may_hold_or_stand_in_its_link():
    for html in (
        "<li class=n><a href=/2>",
        "<a href=/2><i class=n>",
        "<a class=n href=#></a><b class=n href=/2>",
    ):
        assert parse(html, next_selector=".n").next_url == "http://site.test/2"


@pytest.mark.parametrize(
    "html", ["<div>", "<div/>", "<div></x>", "<ul><li>", "<table><tr><td>", "<B>"]
)
def test_deep_nesting_is_refused_before_parsing(html):
    with pytest.raises(TooNestedError):
        parse(html * 30_000)


@pytest.mark.parametrize(
    "html",
    [
        "".join(f"<p><font color=#{n:06x}>x" for n in range(3000)),
        "<p><a " + " ".join(f"a{n}" for n in range(900)) + ">" + "<p>x" * 9000,
        "<div " + " ".join(f"a{n}" for n in range(100_000)) + ">",
        "<br>" * 1_100_000,
        "<div hidden>" * 5000 + "word " * 100_000,
    ],
    ids=["open fonts", "open anchor", "attributes", "elements", "hidden"],
)
def test_a_page_whose_cost_is_not_linear_is_refused(html):
    with pytest.raises(TooNestedError):
        parse(html)


@pytest.mark.parametrize("html", ["<div><!--</div>-->", "<div><SCRIPT></div></SCRIPT>"])
def test_a_closing_tag_in_raw_text_closes_nothing(html):
    assert nests_too_deep(html * 30_000, 20_000)


def test_old_fashioned_markup_is_ordinary():
    rows = "".join(f"<tr><td><font color=#{n:06x}><b>x<td><a href=/{n}>y" for n in range(3000))
    paragraphs = "<p><font face=Arial>text" * 3000
    assert len(parse(f"<table>{rows}</table>{paragraphs}").links) == 3000


@pytest.mark.parametrize(
    "html", ["<p>x", "<li><b>x", "<tr><td><font>x<td>y", "<br>", "<div></div>", "<path/>"]
)
def test_long_flat_pages_are_ordinary(html):
    assert not nests_too_deep(("<svg>" if "path" in html else "<table>") + html * 30_000, 20_000)


def test_a_missing_content_type_is_sniffed():
    assert is_html("", b"\xef\xbb\xbf\n<!DOCTYPE HTML><p>") and is_html(
        "", "<html>".encode("utf-16")
    )
    assert not is_html("", b"%PDF <a href>") and not is_html("text/plain", b"<html>")


@pytest.mark.parametrize(
    ("text", "url"),
    [
        (" HTTP://Bücher.Test:80/A#x ", "http://xn--bcher-kva.test/A"),
        ("site.test:8443/a", "https://site.test:8443/a"),
        ("ftp://site.test", None),
        ("mailto:a@site.test", None),
        ("/a/path", None),
        ("http://", None),
    ],
)
def test_typed_urls(text, url):
    assert typed_url(text) == url


def test_the_shared_cache_never_changes_a_result():
    rng = random.Random(1)
    atoms = ["a", "/", "//", "\\", "..", "?", "#", "http:", "http://", " ", "\t", "é", ";", "%2F"]
    for _ in range(5000):
        base = rng.choice([URL, "http://site.test/dir/other", "https://site.test/?q=/x/"])
        href = "".join(rng.choices(atoms, k=rng.randint(0, 4)))
        assert Resolver(base, "cp1252")(href) == resolve(base, href, "cp1252"), (base, href)


def test_no_damage_to_a_page_costs_the_link_before_it():
    rng = random.Random(2)
    atoms = [
        b"<a href=",
        b"<base href=",
        b"'",
        b">",
        b"\xff",
        b"\0",
        b"<p hidden>",
        b"</",
        b"&#x",
        b"http://",
        b"<meta http-equiv=refresh content=",
        b"<img srcset=",
        b"<svg>",
        b"<title>",
        b"<script style=display:none>",
    ]
    for _ in range(1500):
        page = parse(b"<a href=http://site.test/kept>x</a>" + b"".join(rng.choices(atoms, k=12)))
        assert "http://site.test/kept" in page.links


def test_xhtml_may_close_a_script_in_its_own_tag():
    page = parse('<title/><script src="x.js" /><p><a href="/b">b</a>', "application/xhtml+xml")
    assert page.links == {"http://site.test/b": "b"}


@pytest.mark.parametrize(
    "form",
    [
        '<img style="-webkit-backface-visibility:hidden" src="/{}.jpg">',
        '<div style="backface-visibility: hidden">Price {}</div>',
        '<div class="wow fadeIn" style="visibility: hidden">Price {}</div>',
        '<div style="position: absolute; left: -9999px">Price {}</div>',
        '<svg><circle r="{}"/></svg>',
        'Price <input readonly value="{}">',
        '<input type=image src="/{}.png">',
        "<div><template shadowrootmode=open><p>Text {}</p></template></div>",
        "<x-a hidden><template shadowrootmode=open><template></template></template></x-a>Price {}",
        '<svg><use href="/sprite.svg#s{}"/></svg>',
        '<iframe srcdoc="Text {}"></iframe>',
        '<img width=1 height=1 data-src="/{}.jpg">',
        '<a data-bg="/{}.jpg" href=/x></a>',
        '<div data-film="{}"> </div>',
        '<div class="player" data-key="{}"><button>Play</button></div>',
        '<lite-film film="{}"></lite-film>',
    ],
)
def test_whatever_a_reader_sees_makes_pages_distinct(form):
    assert parse(form.format(1)).content_hash != parse(form.format(2)).content_hash


@pytest.mark.parametrize(
    "form",
    [
        "<img src=/logo.png>",
        '<i style="visibility: hidden">{0}</i><i class=fade style="display: none">{0}</i>',
        '<div id="w{0}" class="c{0}" data-csrf="{0}" data-request-id="{0}"></div>',
        '<div hidden data-key="{0}"></div><p data-key="{0}">Text</p>',
        '<img src="#"><p style="fill:url(#g)">',
        '<svg><clipPath id="c{0}"/><path d="M0 0" clip-path="url(#c{0})" fill="url(#g{0})"/></svg>',
        '<input readonly value="http://site.test/?s={0}"><input value="{0}" name=trap>',
        '<input type=checkbox disabled value="{0}"><img style="width:1px;height:1px" src="/{0}">',
        '<input type=hidden readonly value="{0}"><img width=1 height=1 src="/count?{0}">',
    ],
)
def test_the_same_page_at_another_address_has_the_same_hash(form):
    urls = ["http://site.test/", "https://www.site.test/index.html?ref=nav"]
    hashes = {
        parse_document(form.format(number).encode(), url, "text/html", 100).content_hash
        for number, url in enumerate(urls)
    }
    assert len(hashes) == 1


@pytest.mark.parametrize("before", ["", "Enable JavaScript.", "<img src=/px.gif>", "<div>"])
def test_a_refresh_in_noscript_is_none_whatever_stands_before_it(before):
    head = f"<head><NOSCRIPT>{before}<meta http-equiv=refresh content='0;url=/no'></NOSCRIPT>"
    assert (parse(head).refresh_to, parse(head).links) == (None, {})
    real = "<meta http-equiv=Refresh content='0;url=/yes'>"
    assert parse(head + real).refresh_to == "http://site.test/yes"


def test_a_page_cut_anywhere_is_read():
    body = "<title>Жук</title><!-- x --><META charset='utf-8'><meta content=a><p>é".encode()
    titles = {parse(body[:length], "text/html").title for length in range(25, len(body))}
    assert "Жук" in titles


def test_the_resolvers_short_cuts_change_no_url():
    rng = random.Random(1)
    pieces = ["/", "/", "..", ".", "a", "B.html", "~x", "-", "http://", "https://", "h.test", ":80"]
    pieces += [":", "?q", "#f", "%2e", "\\", " ", "é", "@", "1", "0x7f"]
    for _ in range(5000):
        base = rng.choice(["http://site.test/", "https://site.test:8/a/b.html?x=/y"])
        href = "".join(rng.choices(pieces, k=rng.randint(1, 6)))
        assert Resolver(base, "utf-8").each([href]) == [resolve(base, href)], (base, href)


@pytest.mark.parametrize("before", [0, 19_999, 20_000, 30_000])
def test_a_tag_with_endless_attributes_is_refused_wherever_it_begins(before):
    assert nests_too_deep("x" * before + "<p" + " a" * 30_000 + ">", 20_000)


def test_the_quick_tests_of_nesting_pass_an_ordinary_long_page():
    line = '<p><em>a</em> <code class="xref py py-func"><span>b</span></code><br>'
    link = '<a href="/x"\n' + " " * 40 + 'title="' + "word " * 30 + '">x</a></p>'
    html = f"<div>{(line + link) * 12_000}</div>"
    with patch("sitecrawler.page.nesting._Formatting", side_effect=AssertionError):
        assert not nests_too_deep(html, 20_000)


@pytest.mark.parametrize("form", ["<p><b id={0}><b>x</b>", "<p><FONT id={0}>x</b>"])
def test_formatting_that_only_seems_closed_is_refused(form):
    assert nests_too_deep("".join(map(form.format, range(3000))), 20_000)
