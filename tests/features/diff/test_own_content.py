"""What counts as a change, with the page's parts marked up in several ways."""

import random
import time

import pytest

from fixtures.pages import prose
from sitecrawler.features.diff.compare import Version, compare
from sitecrawler.features.diff.noise import Noise, between_fetches, on_most_pages

THEN, NOW = 1_767_600_000 + 17 * 60, 1_770_390_000 + 41 * 60
FRAMES = {
    "marked": "<header><nav>{menu}</nav></header><main>{own}</main>{beside}<footer>{foot}</footer>",
    "named": "<div id=menu>{menu}</div><div id=body>{own}</div>{beside}<div id=footer>{foot}</div>",
    "bare": "<div>{menu}</div><div>{own}</div>{beside}<div>{foot}</div>",
    "flat": "{menu}{own}{beside}<div>{foot}</div>",
    "table": "<table><tr><td>{menu}<td>{own}<td>{beside}<tr><td>{foot}</table>",
}
MENU = ["/", "/a", "/b"]
OTHERS = ["Cup", "Mug", "Pot", "Jug", "Urn", "Pan", "Tin", "Box", "Lid", "Jar"]


def version(
    frame, name="Kettle", at=NOW, own="", beside="", foot="Made in Wales", menu=MENU, head=""
):
    links = " | ".join(f"<a href={path}>Page {path}</a>" for path in menu)
    own = f"<h1>{name}</h1><p>{prose(name, 50)}</p>{own}"
    return of_html(head + FRAMES[frame].format(menu=links, own=own, beside=beside, foot=foot), at)


def of_html(html, at=NOW):
    url = "http://site.test/page"
    return Version(url, url, html, at, lambda text: text.replace("http://site.test", ""))


def difference(frame, old, new, again=None, others=(), can_refetch=False):
    """Compare two versions, given by their parts. `others` has other pages' old and new parts."""
    old = version(frame, at=THEN, **old)
    new, again = (version(frame, **each) for each in (new, again or new))
    pairs = [
        [
            version(frame, name, at, **each).regions
            for at, each in zip((THEN, NOW), pair, strict=True)
        ]
        for name, pair in zip(OTHERS, others, strict=False)
    ]
    own = between_fetches(new.regions, again.regions)
    return compare(old, new, Noise(own, sitewide=on_most_pages(pairs, can_refetch)))


def frames_with_a_change(*parts, **more):
    return [frame for frame in FRAMES if difference(frame, *parts, **more).what]


def clock(form):
    return [f"<p>{time.strftime(form, time.gmtime(at + 3600))}</p>" for at in (THEN, NOW, NOW + 1)]


def each_of(template, *values):
    return [template.format(value) for value in values]


def teasers(*names):
    return "".join(f"<li><a href=/{name}>Fine {name}</a> $3" for name in names)


LISTS = teasers("cup", "mug"), teasers("pot", "jug", "cup"), teasers("urn", "pot")
# Each has last night's value, tonight's, and that of a second fetch.
IN_EACH_RESPONSE = [
    ("own", *clock("%H:%M:%S")),
    ("own", *clock("%Y-%m-%dT%H:%M:%SZ")),
    ("own", *clock("<a href=?from=%Y%m%d%H%M%S>Show changes from %H:%M, %d %B %Y</a>")),
    ("own", *clock("Stand: %a, %d %b %Y %I:%M:%S %p")),
    ("own", *each_of("<p>{}</p>", f"{THEN}.51", f"{NOW}.07", f"{NOW}.93")),
    ("own", *each_of("<p>Generated in {} seconds, 12 queries.</p>", 0.031, 0.2, 0.18)),
    ("own", *each_of("<p>Offer ends in {}</p>", "10:00:07", "09:12:44", "09:12:43")),
    ("own", *each_of("<p>{} Aufrufe</p>", "999", "1,204", "1,205")),
    ("own", *each_of("<p>本页已被浏览{}次</p>", 41, 97, 98)),
    ("own", *each_of("<p>Request ID: {}</p>", "7f3a", "cade", "beef")),
    ("own", *each_of("<form><input type=hidden value={}><button>Buy</button></form>", *"abc")),
    ("own", *each_of("<span hidden>{0}</span><script>n={0}</script>", 1, 2, 3)),
    ("own", *each_of("<a href='/cart?n={}&id=3'>Buy</a> it", "5d41402abc", "7d793037a0", "f0")),
    ("own", *each_of("<img src='/k.png?v={0}'><img src='/t?{0}' width=1 height=1>", 11, 12, 13)),
    ("own", *each_of("<div class=promo>Try {}</div>", "tea", "black coffee", "hot milk now")),
    ("own", *each_of("<h2>Zobacz też</h2><ul>{}</ul>", *LISTS)),
    ("own", *each_of("<ul>{}</ul>", teasers(*"abc"), teasers(*"cab"), teasers(*"bca"))),
    ("own", *each_of("<blockquote>{}</blockquote>", prose(1, 9), prose(2, 12), prose(3, 7))),
    ("beside", *each_of("<div>Trending: {}</div>", "tea cups", "mugs pots", "jugs")),
    ("beside", *each_of("<aside>{}</aside>", prose(1, 12), prose(2, 12), prose(3, 12))),
    ("head", *each_of("<title>Kettle, {}</title>", "10:00:07", "09:12:44", "09:12:45")),
]
# Two quick fetches show none of these.
FROM_NIGHT_TO_NIGHT = [
    ("menu", MENU, [*MENU, "/new"]),
    ("menu", MENU, ["/", "/c", "/d", "/e"]),
    ("foot", "© 2025 Kettles", "© 2026 Kettles"),
    ("foot", "Made in Wales", "Made in Kent since 1901"),
    ("foot", *clock("%A, %d %B %Y, %H:%M")[:2]),
    ("foot", *each_of("<img src='/logo.png?v={}'>", 11, 12)),
    ("own", *each_of("<h2>You may also like</h2><ul>{}</ul>", *LISTS[:2])),
    ("beside", *each_of("<aside><ul>{}</ul></aside>", *LISTS[:2])),
    ("beside", "", "<div>Closed on Monday.</div>"),
    ("beside", *each_of("<div class=sidebar><h3>Weather</h3>{}</div>", "Rain", "Sun")),
]
# These are changes even if all pages have them.
IN_OWN_TEXT = [
    ("own", *clock("%H:%M")[:2]),
    ("own", *clock("%A, %d %B %Y")[:2]),
    ("own", *each_of("<p>Last updated on {}.</p>", "Jan 3, 2020", "February 11, 2021")),
    ("own", *each_of("<p>By Ann, {} ago</p>", "5 minutes", "a day")),
    ("own", *each_of("<p>Get <a href='/a.pdf?v={}'>the file</a> here, or read on.</p>", 11, 12)),
    ("own", *each_of("<p>Return it within {} days.</p>", 30, 14)),
    ("own", *each_of("<div class=state>{}</div>", "Available now", "Discontinued")),
    ("own", *each_of("<a class=button href=/buy>{}</a>", "Buy now", "Sold out")),
    ("own", *each_of("<aside>{}</aside>", "Available now", "Discontinued")),
    ("beside", *each_of("<aside><p>Cena</p><p>{} Kč</p></aside>", 100, 120)),
    ("beside", *each_of("<div class=box>Only ${}</div>", 10, 12)),
]
EDITS = [
    ("own", *each_of("<p>The plan includes {} queries.</p>", 1000, 100)),
    ("own", *each_of("<p>Built in {}</p>", 1962, 1926)),
    ("own", *each_of("<p>We promise {}% uptime.</p>", 99.9, 95)),
    ("own", *each_of("<p>Breakfast is served at {}</p>", "7:00", "8:30")),
    ("own", *each_of("<p>Served at {}</p>", "7:00", "8:30")),
    ("own", *each_of("<p>Needs Windows build {}</p>", 19041, 22000)),
    ("own", *each_of("<p>{}</p>", "9b1deb4d3b7d4bad", "2b0d7b3dcb6d9bdd")),
    ("own", *each_of("<p>See <a href=/api#{}>the call</a>.</p>", "open", "close")),
    ("own", *each_of("<p>See <a href=#{}>below</a>.</p>", "fees", "terms")),
    ("own", *each_of("<p>Backups <i class='fa fa-{}'></i></p>", "check", "times")),
    ("own", *each_of("<p>Backups <svg><use href=#{}></use></svg></p>", "yes", "no")),
    ("own", *each_of("<p>Backups <svg><path d='M0 0L{}'/></svg></p>", "1 1", "2 5")),
    ("own", *each_of("<p><input type=checkbox disabled {}> Done</p>", "", "checked")),
    ("own", *each_of("<img src=/chart.png alt='Sales {}'>", "rise", "fall")),
    ("own", *each_of("<div class=ticker>{}</div>", "Open", "Shut")),
    ("own", *each_of("<h2>Did you know?</h2><p>It holds {} cups.</p>", "six", "ten")),
    ("own", *each_of("<p>Price: ${}</p>", "10.00", "10.50")),
    ("own", *each_of("<span class=price>{}</span>", 1999, 2026)),
    ("beside", *each_of("<aside><b>{} €</b><button>Buy</button></aside>", "9,90", "12,90")),
    ("beside", *each_of("<aside>Weight: {} kg</aside>", 4, 9)),
    ("beside", *each_of("<div class=sidebar>{}</div>", "In stock", "Out of stock")),
    ("own", *each_of("<p>The fair is on {} 2026.</p>", "5 March", "5 April")),
    ("own", *each_of("<table>" + "<tr><td>2:03:45" * 3 + "<tr><td>{}</table>", "2:07", "2:08")),
    ("own", *each_of("<p>SHA-256: {}</p>", "ab12" * 16, "cd34" * 16)),
    ("own", *each_of("<pre>if a:\n{}b()</pre>", "  ", "")),
    ("own", *each_of("<ul class=menu><li>Soup {}</ul>", 5, 6)),
    ("own", *each_of("<ul class=posts>{}</ul>", teasers("one"), teasers("one", "two"))),
    ("own", "<ol><li>Ann<li>Bob</ol>", "<ol><li>Bob<li>Ann</ol>"),
    ("own", *each_of("<p>Get <a href=/{}.zip>the file</a> here, or read on.</p>", "v1", "v2")),
    ("own", *each_of("<img src=/{}.jpg>", "red", "blue")),
    ("own", *each_of("<div hidden>{}</div>", "yes", "no")),
    ("own", "", f"<section class=comments><p>{prose(4)}</p></section>"),
    ("own", "<p>$20 $15</p>", "<p><del>$20</del> $15</p>"),
    ("own", "<p>Up to 10<sup>6</sup></p>", "<p>Up to 106</p>"),
    ("own", *each_of("<table><tr><td>Backups{}</table>", "<td>Yes<td>", "<td><td>Yes")),
    ("own", *each_of("<p>See <a href='/watch?v={}'>the film</a> here, or read on.</p>", 123, 987)),
    ("head", *each_of("<meta name=description content={}>", "good", "better")),
]


@pytest.mark.parametrize(("part", "before", "after", "again"), IN_EACH_RESPONSE)
def test_what_differs_between_two_fetches_is_no_change(part, before, after, again):
    assert frames_with_a_change({part: before}, {part: after}, {part: again}) == []


@pytest.mark.parametrize(("part", "before", "after"), FROM_NIGHT_TO_NIGHT)
def test_what_has_changed_on_most_pages_at_once_is_no_change(part, before, after):
    pair, still = ({part: before}, {part: after}), ({part: before}, {part: before})
    # Where no element is around the content alone, only links can be told from it.
    unclear = [] if part == "menu" or "<li>" in after else ["flat", "table"]
    assert frames_with_a_change(*pair, others=[pair] * 9 + [still], can_refetch=True) == unclear
    assert frames_with_a_change(*pair, others=[pair] * 5 + [still] * 5) == list(FRAMES)
    assert frames_with_a_change(*pair, others=[pair] * 2) == list(FRAMES)


@pytest.mark.parametrize(("part", "before", "after"), IN_OWN_TEXT)
def test_the_same_edit_of_every_pages_own_text_is_a_change(part, before, after):
    pair = {part: before}, {part: after}
    assert frames_with_a_change(*pair, others=[pair] * 10) == list(FRAMES)


def test_a_calendar_that_marks_another_day_is_no_change():
    rows = "<td>1<td id=today>2<td>3<td>4", "<td>1<td>2<td id=today>3<td>4"
    pair = [{"beside": f"<aside><table><tr>{each}</table></aside>"} for each in rows]
    assert not difference("marked", *pair, others=[pair] * 10, can_refetch=True).what


@pytest.mark.parametrize(
    ("part", "before", "after"),
    EDITS
    + IN_OWN_TEXT
    + FROM_NIGHT_TO_NIGHT
    + [each[:3] for each in IN_EACH_RESPONSE if "input" not in each[1]],
)
def test_no_wording_or_markup_makes_an_edit_noise(part, before, after):
    others = [({part: before}, {part: before})] * 5
    assert frames_with_a_change({part: before}, {part: after}, others=others) == list(FRAMES)


@pytest.mark.parametrize(("part", "before", "after"), EDITS)
def test_an_edit_is_found_next_to_any_noise(part, before, after):
    def parts(edit, noisy_part, noise):
        return {noisy_part: noise} | {part: edit + (noise if noisy_part == part else "")}

    rng = random.Random(before)
    for where, old, new, again in IN_EACH_RESPONSE:
        versions = parts(before, where, old), parts(after, where, new), parts(after, where, again)
        assert difference(rng.choice(list(FRAMES)), *versions).what, old
    for where, old, new in FROM_NIGHT_TO_NIGHT:
        versions = parts(before, where, old), parts(after, where, new)
        others = [(parts(before, where, old), parts(before, where, new))] * 5
        assert difference(rng.choice(list(FRAMES)), *versions, others=others).what, old


@pytest.mark.parametrize(
    "line",
    [
        "<p>The fee is {fee} euros. Served at {clock}</p>",
        "<p>Served at {clock} {fee}</p>",
        "<p><b>{fee}</b><span>{clock}</span></p>",
        "<p>费用{fee}元，现在{clock}</p>",
        "<p>Served at {fee}:00</p><p>Served at {clock}</p>",
        "<p>{fee}</p><p>{clock}</p>",
        "<p>{quote} | Fee {fee} | {quote}</p>",
        "<ul><li><a href='/a?n={clock}'>Cup</a> {fee}<li><a href='/b?n={clock}'>Mug</a></ul>",
        "<ul><li><a href=/a>Cup {fee} at {clock}</a><li><a href=/b>Mug at {clock}</a></ul>",
        "<p>Fee{fee} {quote}</p>",
        "<p><a href='/buy?item={fee}&n={clock}'>Buy</a></p>",
    ],
)
def test_noise_covers_only_the_words_that_were_seen_to_change(line):
    def parts(fee, turn):
        return {"own": line.format(fee=fee, clock=f"10:00:0{turn}", quote=prose(turn, 4))}

    assert frames_with_a_change(parts(7, 1), parts(7, 2), parts(7, 3)) == []
    assert frames_with_a_change(parts(7, 1), parts(8, 2), parts(8, 3)) == list(FRAMES)


@pytest.mark.parametrize(
    ("part", "template"),
    [
        ("own", "<p>Price: ${n}</p>"),
        ("own", "<p>Nur {n} €</p>"),
        ("own", "<p>{n}</p>"),
        ("own", "<p>{text}</p>"),
        ("own", "<table><tr><td>Wind<td>{n} knots</table>"),
        ("own", "<p>Wind {n}</p><p>Rain {n}</p><p>Sun {n}</p><p>Snow {n}</p>"),
        ("own", "<div class=story>{text} {text} {text}</div>"),
        ("beside", "<aside>£{n}</aside>"),
        ("head", "<title>Issue {n} of the paper</title>"),
    ],
)
def test_an_edit_of_every_pages_own_values_is_a_change(part, template):
    pairs = [
        [{part: template.format(n=n, text=prose(n, 20))} for n in (first, first + 50)]
        for first in range(6)
    ]
    assert frames_with_a_change(*pairs[0], others=pairs[1:]) == list(FRAMES)


@pytest.mark.parametrize("part", ["own", "beside", "foot"])
def test_a_value_that_differs_from_page_to_page_is_the_pages_own(part):
    pairs = [[{part: f"<p>Stand {h}:0{n} Uhr</p>"} for h in (9, 21)] for n in range(6)]
    assert frames_with_a_change(*pairs[0], others=pairs[1:], can_refetch=True) == list(FRAMES)


def test_a_slow_clock_may_move_on_while_the_sample_is_fetched():
    def at(seconds, name):
        return version(
            "marked", name, seconds, foot=time.strftime("At %H:%M", time.gmtime(seconds))
        )

    pairs = [(at(THEN + 60 * n, name), at(NOW + 60 * n, name)) for n, name in enumerate(OTHERS)]
    found = on_most_pages([(old.regions, new.regions) for old, new in pairs], can_refetch=True)
    assert not any(compare(*pair, Noise(sitewide=found)).what for pair in pairs)


def test_a_page_that_differs_from_the_others_in_their_new_footer_is_changed():
    pair = [{"foot": f"Ships in {days} days"} for days in (3, 5)]
    for own in (pair[::-1], [pair[0], {"foot": "Ships in 9 days"}]):
        assert frames_with_a_change(*own, others=[pair] * 10) == list(FRAMES)


def test_the_same_edit_in_the_content_of_a_few_pages_is_a_change():
    pair = [{"own": f"<p>Breakfast is served at {time}</p>"} for time in ("7:00", "8:30")]
    for others in ([pair] * 4, [pair] * 8 + [pair[:1] * 2] * 2):
        assert frames_with_a_change(*pair, others=others) == list(FRAMES)


@pytest.mark.parametrize(
    "line",
    [
        "<footer>Seats {seats}, as of {night}:00</footer>",
        "<ul class=parts><li><a href=/a{seats}?n={night}>Cup {seats}</a></ul>",
    ],
)
def test_an_edit_of_a_few_pages_does_not_pass_with_the_noise_in_its_line(line):
    def pair(*seats):
        return [{"beside": line.format(seats=each, night=n)} for n, each in enumerate(seats)]

    others = [pair(4, 6)] * 3 + [pair(4, 4)] * 7
    assert frames_with_a_change(*pair(4, 6), others=others) == list(FRAMES)
    assert frames_with_a_change(*pair(4, 4), others=[pair(4, 4)] * 10) == []


def test_a_new_paragraph_is_found_though_it_has_a_clock():
    for words in (5, 400):
        new, again = ({"own": f"<p>{prose(1, words)} 10:00:0{n}</p>"} for n in range(2))
        assert frames_with_a_change({}, new, again) == list(FRAMES)


def test_a_second_response_that_is_another_page_shows_nothing():
    old, new = (version("marked", own=own) for own in ("", "<p>Sold out.</p>"))
    assert compare(old, new, Noise()).what == ["text"]
    assert not between_fetches(new.regions, of_html("<h1>Too busy</h1>").regions)


def test_a_deep_or_a_wide_page_is_compared():
    for body in ("<div>{}", "<div hidden>{}", "<ul><li><a href=/a?n={0}>a {0}</a></ul>"):
        old, new, again = (
            of_html(f"<h1>Big</h1><p>{prose(n > 0, 60)}</p>{body.format(n) * 3000}")
            for n in range(3)
        )
        noise = Noise(between_fetches(new.regions, again.regions))
        assert "text" in compare(old, new, noise).what
