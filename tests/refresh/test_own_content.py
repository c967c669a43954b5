"""What counts as a change, with the page's parts marked up in several ways."""

import random
import time

import pytest

from fixtures.pages import prose
from sitecrawler.changes.compare import Version, compare

THEN, NOW = 1_767_600_000 + 17 * 60, 1_767_690_000 + 41 * 60
FRAMES = {
    "marked": "<header><nav>{menu}</nav></header><main>{own}</main>{beside}<footer>{foot}</footer>",
    "named": "<div id=menu>{menu}</div><div id=body>{own}</div>{beside}<div id=footer>{foot}</div>",
    "bare": "<div>{menu}</div><div>{own}</div>{beside}<div>{foot}</div>",
    "flat": "{menu}{own}{beside}<div>{foot}</div>",
    "table": "<table><tr><td>{menu}<td>{own}<td>{beside}<tr><td>{foot}</table>",
}
MENU = ["/", "/a", "/b"]


def html_of(frame, name, own="", beside="", foot="Made in Wales", menu=MENU, head=""):
    links = " | ".join(f"<a href={path}>Page {path}</a>" for path in menu)
    own = f"<h1>{name}</h1><p>{prose(name, 50)}</p>{own}"
    return head + FRAMES[frame].format(menu=links, own=own, beside=beside, foot=foot)


def version(html, at=THEN, path="/page"):
    url = "http://site.test" + path
    return Version(url, url, html, at, lambda text: text.replace("http://site.test", ""))


class Site:
    """The other pages have the frame that this one had."""

    def __init__(self, frame, parts):
        shared = {name: each for name, each in parts.items() if name != "own"}
        self._pages = [version(html_of(frame, path, **shared), path=path) for path in MENU]

    def links_of(self, address):
        return MENU if address in MENU else None

    def beside(self, address):
        return [each.regions for each in self._pages]


def difference(frame, part, before, after):
    old, new = (html_of(frame, "Kettle", **{part: each}) for each in (before, after))
    return compare(version(old), version(new, NOW), Site(frame, {part: before}))


def clock(form):
    return [f"<p>{time.strftime(form, time.gmtime(at + 3600))}</p>" for at in (THEN, NOW)]


def both(template, before, after):
    return template.format(before), template.format(after)


NOISE = [
    ("menu", MENU, [*MENU, "/new"]),
    ("menu", MENU, ["/", "/c", "/d", "/e"]),
    ("foot", "© 2025 Kettles", "© 2026 Kettles"),
    ("foot", "Made in Wales", "Made in Kent since 1901"),
    ("own", *clock("%H:%M")),
    ("own", *clock("%A, %d %B %Y")),
    ("own", *clock("%Y-%m-%dT%H:%M:%SZ")),
    ("own", *clock("%I:%M %p on %m/%d/%Y")),
    ("own", f"<p>{THEN}.51</p>", f"<p>{NOW}.07</p>"),
    ("own", *both("<p>Generated in {} seconds, 12 queries.</p>", 0.031, 0.2)),
    ("own", *both("<p>Last updated on {}.</p>", "Jan 3, 2020", "February 11, 2021")),
    ("own", *both("<p>Offer ends in {}</p>", "10:00:07", "09:12:44")),
    ("own", *both("<p>By Ann, {} ago</p>", "5 minutes", "a day")),
    ("own", *both("<p>{} views</p>", "999", "1,204")),
    ("own", *both("<p>Ann: {} views</p>", "1,000", "1,001")),
    ("own", *both("<p>By Ann <time datetime=2026-01-01>{}</time></p>", "5m", "1d")),
    ("own", *both("<h2>You may also like</h2><ul><li><a href=/{0}>{0}</a> $3</ul>", "cup", "mug")),
    ("own", *both("<p>Get <a href='/a.pdf?v={}'>the file</a> here, or read on.</p>", 11, 12)),
    ("own", *both("<p>You are visitor number {}</p>", 41, 97)),
    ("own", *both("<p>Request ID: {}</p>", "7f3a", "c0d9")),
    (
        "own",
        *both(
            "<p>{}</p>",
            "9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d",
            "1" * 8 + "-aaaa" * 3 + "-" + "b" * 12,
        ),
    ),
    ("own", *both("<form><input type=hidden value={}><button>Buy</button></form>", "ab", "cd")),
    ("own", *both("<span hidden>{}</span><script>n={}</script>".replace("{}", "{0}"), 1, 2)),
    ("own", *both("<a href='/cart?_wpnonce={}&id=3'>Buy</a> it", "5d41402abc", "7d793037a0")),
    ("own", *both("<img src='/k.png?v={0}'><img src='/t?{0}' width=1 height=1>", 11, 12)),
    ("own", *both("<div class=ad>Try {}</div>", "tea", "coffee")),
    ("own", *both("<h2>You may also like</h2>".join(["<div>", "{}</div>"]), "Cup $3", "Mug $4")),
    ("own", *both("<ul class=related><li><a href=/{0}>Fine {0}</a> $3</ul>", "cups", "mugs")),
    ("beside", *both("<div>Trending: {}</div>", "tea cups", "mugs pots")),
    ("beside", *both("<aside>{}</aside>", prose(1, 12), prose(2, 12))),
    ("beside", *both("<div class=sidebar><h3>Weather</h3>{}</div>", "Rain", "Sun")),
]
CHANGES = [
    ("own", *both("<p>Price: ${}</p>", "10.00", "10.50")),
    ("own", *both("<span class=price>{}</span>", 1999, 2026)),
    ("beside", *both("<aside><b>{} €</b><button>Buy</button></aside>", "9,90", "12,90")),
    ("beside", *both("<div class=sidebar>{}</div>", "In stock", "Out of stock")),
    ("own", *both("<p>Status: {}</p>", "open", "closed")),
    ("own", *both("<p>Opens at {}</p>", "9:00", "10:00")),
    ("own", *both("<p>The fair is on {} 2026.</p>", "5 March", "5 April")),
    ("own", *both("<p>Last updated 3 May 2020: the fee is ${}</p>", 5, 6)),
    ("own", *both("<p>Generated at noon. The limit is {} a day.</p>", 5, 6)),
    ("own", *both("<table>" + "<tr><td>2:03:45" * 3 + "<tr><td>{}</table>", "2:07:01", "2:07:02")),
    ("own", *both("<p>SHA-256: {}</p>", "ab12" * 16, "cd34" * 16)),
    ("own", *both("<pre>key = '{}'</pre>", "ab12" * 8, "cd34" * 8)),
    ("own", *both("<pre>if a:\n{}b()</pre>", "  ", "")),
    ("own", *both("<p>Version {}</p>", "1.2.3", "1.2.4")),
    ("own", *both("<p>Call {}</p>", "0123456789", "0123456780")),
    ("own", *both("<ul class=menu><li>Soup {}</ul>", 5, 6)),
    (
        "own",
        "<ul><li><a href=/x>One post</a></ul>",
        "<ul><li><a href=/x>One post</a><li><a href=/y>Two</a></ul>",
    ),
    ("own", "<ol><li>Ann<li>Bob</ol>", "<ol><li>Bob<li>Ann</ol>"),
    ("own", *both("<p>Get <a href=/{}.zip>the file</a> here, or read on.</p>", "v1", "v2")),
    ("own", *both("<img src=/{}.jpg>", "red", "blue")),
    ("own", *both("<div hidden>" + prose(3, 60) + " {}</div>", "yes", "no")),
    ("own", "", f"<section class=comments><p>{prose(4)}</p></section>"),
    ("own", *both("<div role=tabpanel hidden>Weight: {} kg</div>", 4, 9)),
    ("own", *both("<button aria-controls=a>Fee?</button><p id=a hidden>{}</p>", "Yes", "No")),
    ("own", *both("<div hidden id=S:1>{}</div>", "Red", "Blue")),
    ("own", *both("<div class=ad-price>£{}</div>", 4500, 3900)),
    ("own", *both("<div><h3>Most popular</h3><p>${} a month</p></div>", 20, 29)),
    ("own", "<p>$20 $15</p>", "<p><del>$20</del> $15</p>"),
    ("own", "<p>Up to 10<sup>6</sup></p>", "<p>Up to 106</p>"),
    ("own", *both("<table><tr><td>Backups{}</table>", "<td>Yes<td>", "<td><td>Yes")),
    ("own", *both("<p>Last updated 3 May 2020: the fee is {} euros</p>", 20, 35)),
    ("own", *both("<p>Now {}p</p>", 412, 388)),
    ("own", *both("<p>The hall admits at most {} visitors.</p>", 200, 50)),
    ("own", *both("<ul><li>{} page views</ul>", "1,000", "10,000")),
    ("own", *both("<p>Backups made more than {} days ago are deleted.</p>", 30, 7)),
    ("own", *both("<p>It was built {} years ago.</p>", 300, 900)),
    ("own", *both("<p>The job runs daily at {} UTC.</p>", "02:00:00", "04:30:00")),
    ("own", *both("<p>See <a href='/watch?v={}'>the film</a> here, or read on.</p>", 123, 987)),
    ("beside", *both("<aside>Rs. {}</aside>", 499, 599)),
    ("beside", *both("<aside>{}</aside>", "Available", "Discontinued")),
    ("head", *both("<title>{}</title>", "Kettle", "Red kettle")),
    ("head", *both("<meta name=description content={}>", "good", "better")),
]


@pytest.mark.parametrize(("part", "before", "after"), NOISE)
def test_no_change(part, before, after):
    found = {frame: difference(frame, part, before, after) for frame in FRAMES}
    assert {frame: each for frame, each in found.items() if each.what} == {}


@pytest.mark.parametrize(("part", "before", "after"), CHANGES)
def test_a_change(part, before, after):
    assert [frame for frame in FRAMES if not difference(frame, part, before, after).what] == []


def test_any_edit_of_the_prose_is_found_among_any_noise():
    rng = random.Random(0)
    for _ in range(200):
        frame, (part, *noise) = rng.choice(list(FRAMES)), rng.choice(NOISE)
        words = prose(rng.random(), 400).split()
        edited = [*words]
        edited[rng.randrange(400)] = "zebra"
        pages = []
        for text, each in zip((words, edited), noise, strict=True):
            parts = {"own": "", part: each}
            parts["own"] += f"<p>{' '.join(text)}</p>"
            pages.append(html_of(frame, "Kettle", **parts))
        found = compare(version(pages[0]), version(pages[1], NOW), Site(frame, {part: noise[0]}))
        assert found.what == ["text"] and "zebra" in found.after and "zebra" not in found.before


def test_a_deep_or_a_wide_page_is_compared():
    for body in ("<div>a" * 5000, "<div hidden>a" * 5000, "<ul><li><a href=/a>a</a></ul>" * 5000):
        old, new = (version(f"<h1>Big</h1>{body}<p>{prose(n, 60)}") for n in (1, 2))
        assert compare(old, new, Site("bare", {})).what == ["text"]
