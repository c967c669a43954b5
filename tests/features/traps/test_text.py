"""What is taken out of a page's text before it is judged."""

import random

import pytest

from fixtures.pages import prose, word
from sitecrawler.features.traps.masking import Masker, without_days
from sitecrawler.features.traps.noise import find_noise, steady_part
from sitecrawler.page.clocks import without_clocks
from sitecrawler.page.document import parse_document


@pytest.mark.parametrize(
    ("path", "block", "left"),
    [
        ("list?page=57", "Page 57, results 561–570", "results"),
        ("list?offset=560", "Seite 57", "seite"),
        ("x", "Fri, 25 Dec 2026", ""),
        ("x", "Montag, 3. März 2031", ""),
        ("find?q=caf%C3%A9", "No results for café", "no results for"),
        ("item/12", "Price 12.50, 300 mm", "price 12.50 300 mm"),
        ("item/5", "Price 1999", "price 1999"),
    ],
)
def test_masking(path, block, left):
    assert " ".join(Masker(f"http://site.test/{path}")(block)) == left


def test_a_clock_is_taken_out_in_any_time_zone_and_a_timetable_is_not():
    now = 1_800_000_000 + 7 * 60  # 08:07 UTC
    assert without_clocks(["It is 13:37:02", "Opens 09:20"], now) == ["It is ", "Opens 09:20"]
    assert without_clocks(["08:07", "09:07", "10:07"], now) == ["08:07", "09:07", "10:07"]


def test_a_months_days_are_taken_out_and_a_tables_values_are_not():
    assert without_days(["May", *map(str, range(1, 32))]) == ["May"]
    values = ["4", "11", "12", "27", "33", "41"]
    assert without_days(values) == values


def document(rng, own, paragraphs):
    text = "".join(f"<p>{prose((own, number))}</p>" for number in range(paragraphs))
    widget = f"<aside><p>Online: {word(rng)}1 {word(rng)}2</p></aside>"
    html = f"<title>T</title><main>{text}<p>Price {own}.50</p></main>{widget}"
    return parse_document(html.encode(), "http://site.test/", "text/html", 100)


def test_noise_that_one_page_shows_is_taken_out_of_others_and_nothing_else_is():
    for seed in range(50):
        rng = random.Random(seed)
        noise = find_noise(document(rng, 1, 2), document(rng, 1, 2), {}, lambda _: False)
        other = document(rng, 2, rng.randrange(6))
        assert steady_part(other, noise).blocks == [*other.blocks[:-1], "Online:"]


def test_a_page_that_was_replaced_between_two_fetches_teaches_nothing():
    rng = random.Random(1)
    assert not find_noise(document(rng, 1, 20), document(rng, 2, 20), {}, lambda _: False)
