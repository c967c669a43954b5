"""What traps cost, with the order of responses seeded."""

from functools import partial
from itertools import product

import pytest

from fixtures.marks import exhaustive
from fixtures.pages import numbered_tree
from fixtures.simulation import Simulation
from fixtures.traps import HONEST, KINDS, TRAPS, finite, generate
from fixtures.traps.model import SIGNALS, WIDGETS, Site
from fixtures.traps.shops import SPELLINGS, OptionsCatalogue, Shop

GENERATED = [name for name in TRAPS | HONEST if name != "maze"]


def crawl(site, max_pages=5000, order=0):
    server = Simulation(site, order)
    rows = server.crawl(max_pages=max_pages)
    assert not site.not_once_in(rows)
    return server


def test_a_seed_gives_one_crawl_and_seeds_differ():
    first, again, other = (crawl(generate("sign_in", 1), order=n).paths for n in (1, 1, 2))
    assert first == again != other


@pytest.mark.exhaustive
@pytest.mark.parametrize("order", range(1, 6))
def test_a_calendar_keeps_its_budget_in_several_orders(order):
    site = generate("calendar", 1000)
    crawl(site, order=order)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.exhaustive
def test_the_honest_pages_beside_a_maze_come_within_its_budget():
    site = generate("maze", 1000)
    crawl(site, 4000)
    assert not site.missing and site.complete_at <= 4000


@pytest.mark.exhaustive
def test_the_pages_of_a_numbered_chain_do_not_wait_for_witnesses():
    site = generate("maze", 9300)
    crawl(site, 3200, order=9300)
    assert not site.missing


@pytest.mark.parametrize("beyond", ["<title>Nothing</title>", *exhaustive([None])])
def test_one_far_page_shows_that_a_numbered_tree_ends(beyond):
    server = Simulation(numbered_tree(beyond), order=0)
    assert len(server.crawl(start_url=server.url + "/n/0")) == 600 and len(server.paths) == 601


@pytest.mark.parametrize(
    ("name", "seed"),
    [
        *product(finite.KINDS, [1000]),
        *exhaustive([("mixture", 1000)]),
        *product(GENERATED, [1000]),
        *exhaustive(product(GENERATED, [2000, 2001])),
    ],
)
def test_every_real_page_within_the_budget(name, seed):
    site = generate(name, seed)
    assert crawl(site, order=seed).stats["finish_reason"] == "finished"
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("name", ["pagination_empty", *exhaustive(["session_parameter"])])
@pytest.mark.parametrize("noise", ["letters", "bare", "base36"])
def test_a_request_id_that_looks_like_a_word_is_no_content(name, noise):
    site = Site([KINDS[name]], name, noise)
    crawl(site, 2 * site.budget)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize(
    ("name", "widget"),
    [
        *product(["pagination_empty"], WIDGETS[::2]),
        *exhaustive(product(["pagination_empty"], WIDGETS[1::2])),
        ("calendar", "now"),
        *exhaustive(product(["calendar"], ["quote", "related"])),
    ],
)
def test_a_widget_is_no_content(name, widget):
    site = Site([KINDS[name]], name, widget)
    crawl(site, 2 * site.budget)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("name", ["pagination_wraps", *exhaustive(["tabs"])])
@pytest.mark.parametrize("signal", SIGNALS)
def test_what_a_site_says_of_every_page_costs_none(name, signal):
    site = Site([KINDS[name]], name, signal=signal)
    crawl(site, 2 * site.budget)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("name", ["pagination_wraps", "pagination_repeats", "calendar"])
def test_a_footers_number_may_also_be_in_the_url(name):
    site = Site([KINDS[name]], name, "queries")
    crawl(site, 2 * site.budget)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("spelling", [SPELLINGS[1], *exhaustive([SPELLINGS[0], *SPELLINGS[2:]])])
def test_filters_in_any_spelling_cost_no_page_of_the_plain_list(spelling):
    site = Site([partial(Shop, spelling=spelling)], spelling)
    crawl(site, 2 * site.budget)
    assert not site.missing and site.requests <= site.budget


def test_options_that_choose_a_product_are_no_filters():
    site = Site([OptionsCatalogue], "options")
    crawl(site)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("order", [1, *exhaustive([0, *range(2, 6)])])
def test_filters_keep_the_budget_in_any_order_of_answers(order):
    site = Site([KINDS["filters"]], "filters 1000", "bare")
    crawl(site, order=order)
    assert not site.missing and site.requests <= site.budget


@pytest.mark.parametrize("seed", [22, *exhaustive([31, 34, 35])])
def test_products_that_only_a_filter_shows_are_found_within_the_budget(seed):
    site = generate("filters", seed)
    [shop] = site.parts
    assert 12 * shop.most_pages < len(shop.products)
    crawl(site)
    assert not site.missing and site.requests <= site.budget
