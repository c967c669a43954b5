"""What other pages show excuses no edit of a page's own text, and its file agrees with its row."""

import itertools
import random
import secrets

import pytest

from fixtures.pages import page, prose
from fixtures.simulation import Simulation

PAGES = 30
ALL = set(range(PAGES))


class Site:
    """`parts` takes a page's number and the night, and gives some of its parts by name."""

    def __init__(self, folder, parts, **options):
        self.folder, self.parts, self.options, self.night = folder, parts, options, 0
        self.crawl()

    def __call__(self, hit):
        if not hit.path[1:].isdigit():
            return page("Home", *(f"/{n}" for n in ALL)) if hit.path == "/" else None
        n = int(hit.path[1:])
        parts = dict.fromkeys(("head", "own", "beside", "foot"), "") | self.parts(n, self.night)
        return (
            "<title>Item {n}</title>{head}<nav><a href=/>Home</a></nav><main><h1>Item {n}</h1>"
            "<p>{text}</p>{own}<p>{more}</p></main>{beside}<footer>{foot}</footer>"
        ).format(n=n, text=prose(n, 60), more=prose(-n - 1, 40), **parts)

    def crawl(self, **more):
        simulation = Simulation(self)
        simulation.folder = self.folder / str(self.night)
        simulation.epoch += self.night * 86_400
        rows = simulation.crawl(markdown_dir=str(self.folder / "out"), **self.options, **more)
        self.requests = len(simulation.paths)
        return rows

    def files(self):
        return {n: (self.folder / f"out/{n}.md").read_text() for n in ALL}

    def refresh(self):
        """The numbers of the pages that are called changed, and of those whose file is new."""
        before, self.night = self.files(), self.night + 1
        rows = self.crawl(since=str(self.folder / str(self.night - 1)))
        changed = {int(row["title"][5:]) for row in rows if row["change"] != "unchanged"}
        return changed, {n for n, text in self.files().items() if text != before[n]}


@pytest.mark.parametrize(
    "parts",
    [
        lambda n, night: {"own": f"<p>Return it within {(30, 14)[night]} days.</p>"},
        lambda n, night: {"own": f"<div class=s>{('Available now', 'Discontinued')[night]}</div>"},
        lambda n, night: {"own": f"<p>The rate is {n}.{night + 1}% a year.</p>"},
        lambda n, night: {"own": f"<p>Next course: {n + 1} {('May', 'July')[night]} 2031</p>"},
        lambda n, night: {"own": f"<h{2 + night}>Care</h{2 + night}>"},
        lambda n, night: {
            "head": f"<meta property=article:published_time content=202{night}-03-01>"
        },
    ],
)
def test_an_edit_of_all_pages_changes_each_row_and_each_file(tmp_path, parts):
    assert Site(tmp_path, parts).refresh() == (ALL, ALL)


@pytest.mark.parametrize(
    "parts",
    [
        lambda n, night: {"beside": f"<aside>Cena {100 + night} Kč</aside>"},
        lambda n, night: {"beside": f"<div class=facts>Rate {n}.{night}</div>"},
        lambda n, night: {"foot": f"Valid until {n + 1} May 203{night}"},
    ],
)
def test_an_edit_beside_the_content_of_all_pages_changes_each_row(tmp_path, parts):
    assert Site(tmp_path, parts).refresh()[0] == ALL


def test_a_new_footer_changes_no_row_and_no_file(tmp_path):
    site = Site(tmp_path, lambda n, night: {"foot": f"Build {night}"}, content="markdown")
    assert site.refresh() == (set(), set())


@pytest.mark.parametrize(("part", "tag"), [("own", "div"), ("beside", "aside"), ("beside", "div")])
@pytest.mark.parametrize("is_a_counter", [False, True])
def test_what_moves_on_other_pages_hides_no_edit_where_it_is_steady(
    tmp_path, part, tag, is_a_counter
):
    turns, steady = itertools.count(100), {3, 14, 27, 29}

    def parts(n, night):
        value = 2 * n + night if n in steady else next(turns)
        text = f"{value} places taken" if is_a_counter else prose(f"tip {value}", 8)
        return {part: f"<{tag} class=tip>{text}</{tag}>"}

    assert Site(tmp_path, parts).refresh()[0] == steady


def test_a_token_in_the_footer_is_learnt_from_a_few_pages(tmp_path):
    site = Site(tmp_path, lambda n, night: {"foot": f"Request 0{secrets.token_hex(8)}"})
    assert site.refresh() == (set(), set()) and site.requests <= 1 + PAGES + 3


def test_a_page_is_asked_again_if_its_random_text_repeats_by_chance(tmp_path):
    asked = dict.fromkeys(ALL, 0)

    def parts(n, night):
        asked[n] += 1
        turn = asked[n] - (n > 20 and asked[n] == 3)
        return {"beside": f"<aside>{prose(f'{n} {turn}', 8)}</aside>"}

    assert Site(tmp_path, parts).refresh() == (set(), set())


@pytest.mark.parametrize("options", [{}, {"content": "markdown"}])
def test_tokens_in_addresses_are_kept_fresh_and_hide_no_edit(tmp_path, options):
    rng = random.Random(0)

    def parts(n, night):
        key, is_new = rng.randrange(256), night == 2
        email = b"bob@a.test" if is_new and n == 1 else b"ann@a.test"
        scrambled = bytes([key, *(each ^ key for each in email)]).hex()
        picture = f"/{n}{'b' * (is_new and n == 2)}.jpg?signature={rng.getrandbits(64):x}"
        link = f"<a href=/cdn-cgi/l/email-protection#{scrambled}>[email protected]</a>"
        return {"own": f"<p>Write to {link} for a quote.</p><img src='{picture}' alt=Front>"}

    site = Site(tmp_path, parts, **options)
    assert "signature" in site.files()[0] and "mailto:ann@a.test" in site.files()[0]
    assert site.refresh() == (set(), ALL)
    assert site.refresh() == ({1, 2}, ALL)


@pytest.mark.parametrize("seed", range(6))
def test_a_widget_that_picks_from_a_few_sentences_is_noise(tmp_path, seed):
    rng = random.Random(seed)

    def parts(n, night):
        text = prose(f"edit {night}" if n == 7 else f"quote {rng.randrange(5)}", 6)
        return {"beside": f"<aside><p>{text}</p></aside>"}

    # The first few pages may repeat their sentence before the widget is known.
    changed = Site(tmp_path, parts).refresh()[0]
    assert 7 in changed and len(changed) <= 4


EDITED = {3, 14, 27}


def links_to(numbers):
    return "".join(f"<li><a href=/{n}>{prose(n, 2)}</a>" for n in numbers)


@pytest.mark.parametrize(
    ("part", "before", "after"),
    [
        ("own", "<li><a href=/2024.pdf>Manual 2024</a>", "<li><a href=/2025.pdf>Manual 2025</a>"),
        ("own", "<li><a href=/a.pdf?t={}>Manual</a>", "<li><a href=/b.pdf?t={}>Manual</a>"),
        ("own", "<li><a href=/a.pdf>Manual</a>", ""),
        ("own", links_to([28, 29]), links_to([29, 28])),
        ("beside", "<li><a href=/a.pdf>Do not use</a>", "<li><a href=/a.pdf>Do use</a>"),
        ("foot", "<li><a href=/a.pdf>Manual</a>", "<li><a href=/b.pdf>Manual</a>"),
    ],
)
def test_a_fixed_entry_among_random_links_is_compared(tmp_path, part, before, after):
    rng = random.Random(0)

    def parts(n, night):
        fixed = (after if night and n in EDITED else before).format(rng.getrandbits(64))
        return {part: f"<h2>See also</h2><ul>{fixed}{links_to(rng.sample(range(28), 4))}</ul>"}

    assert Site(tmp_path, parts).refresh()[0] == EDITED


@pytest.mark.parametrize(("pool", "shown"), [(30, 4), (10, 4), (6, 4), (5, 4), (4, 2)])
def test_a_random_link_that_repeats_by_chance_is_not_taken_for_a_fixed_one(tmp_path, pool, shown):
    rng = random.Random(3)

    def parts(n, night):
        return {"own": f"<h2>See also</h2><ul>{links_to(rng.sample(range(pool), shown))}</ul>"}

    # The first few pages may repeat their list before it is known to move.
    assert len(Site(tmp_path, parts).refresh()[0]) <= 3 * (pool < 10)


def test_the_fetches_that_confirm_a_fixed_entry_are_limited(tmp_path):
    rng = random.Random(0)

    def parts(n, night):
        fixed = f"<li><a href=/{night}.pdf>Manual</a>"
        return {"own": f"<h2>See also</h2><ul>{fixed}{links_to(rng.sample(range(30), 4))}</ul>"}

    site = Site(tmp_path, parts)
    assert site.refresh()[0] == ALL and site.requests < 12 * PAGES


@pytest.mark.parametrize("line", ["Ref {value}-{token:x}", "{quote} {value} {quote}"])
def test_a_steady_name_inside_random_text_is_compared(tmp_path, line):
    rng = random.Random(0)

    def parts(n, night):
        value, token = "Beta" if night and n in EDITED else "Alpha", rng.getrandbits(32)
        return {"own": f"<p>{line.format(value=value, token=token, quote=prose(token, 5))}</p>"}

    assert Site(tmp_path, parts).refresh()[0] == EDITED


def dated(part, rest):
    """A line with the day, which is new on all pages, and with what `rest` gives."""
    return lambda n, night: {
        part: f"<div>Today is {('Monday', 'Tuesday')[night]}. {rest(n, night)}</div>"
    }


@pytest.mark.parametrize(("part", "changed"), [("foot", set()), ("beside", set()), ("own", ALL)])
def test_one_line_may_have_both_kinds_of_noise(tmp_path, part, changed):
    turns = itertools.count()
    parts = dated(part, lambda n, night: f"Made in 0.{next(turns)} s.")
    assert Site(tmp_path, parts).refresh()[0] == changed


@pytest.mark.parametrize(
    ("part", "line", "changed"),
    [
        ("foot", "Made in 0.{turn} s by author {edit}", EDITED),
        ("foot", "Made in 0.{turn} s by author {own}", ALL),
        ("foot", "Made by author {own}", ALL),
        ("beside", "Seats taken: {turn_or_edit}", EDITED),
    ],
)
def test_an_edit_is_found_in_a_line_with_both_kinds_of_noise(tmp_path, part, line, changed):
    turns = itertools.count(2)

    def rest(n, night):
        turn, edit = next(turns), night * (n in EDITED)
        either = edit if n in EDITED else turn
        return line.format(turn=turn, edit=edit, own=n + night, turn_or_edit=either)

    assert Site(tmp_path, dated(part, rest)).refresh()[0] == changed
