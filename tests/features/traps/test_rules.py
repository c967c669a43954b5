"""Which links are held back, and which are made up. No network is needed."""

import random
import string

import pytest

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Finding
from sitecrawler.features.traps.end_probes import probe_for
from sitecrawler.features.traps.learner import TrapLearner
from sitecrawler.features.traps.link_roles import Views, pager_links
from sitecrawler.features.traps.shapes import shape_of

SITE = "http://site.test"
DOUBTED = {"doubted": True}
OFFERED = {"offered": True}
HISTORY = OFFERED | {"view": "/{page}?do=history", "text": "History"}


def fetches_until_held(path, context, finding=Finding.EMPTY):
    learner = TrapLearner()
    for redundant in range(500):
        if hold := learner.hold_back(SITE + path, context):
            return redundant, hold.reason
        learner.learn_events(
            [(group.name, finding) for group in learner.groups(SITE + path, context)]
        )
    return None


@pytest.mark.parametrize(
    ("path", "context", "finding", "held"),
    [
        ("/a/more/more/", DOUBTED, Finding.COPY, (tuning.ALLOWANCE, "growing_path")),
        ("/?f=1&f=1", DOUBTED, Finding.COPY, (0, "growing_path")),
        ("/l?p=9", DOUBTED | {"turn": 0}, Finding.EMPTY, (tuning.CHAIN_ALLOWANCE, "barren_chain")),
        ("/cal/2031/04/09", DOUBTED, Finding.EMPTY, (tuning.ALLOWANCE, "empty_calendar")),
        ("/a?do=history&of=b", HISTORY, Finding.EMPTY, (tuning.ALLOWANCE, "barren_family")),
        ("/a?do=history&of=b", HISTORY, Finding.TOOL, (tuning.ALLOWANCE / 2, "barren_family")),
        ("/a?do=history", HISTORY, Finding.COPY, (tuning.ALLOWANCE, "repeated_content")),
        ("/shop?a=x&b=y", OFFERED, Finding.LIST, (tuning.ALLOWANCE, "filter_combination")),
        ("/show?id=7", OFFERED, Finding.NO_PAGE, (tuning.OFFERED_ALLOWANCE, "barren_family")),
        ("/a.json", OFFERED, Finding.FILE, (tuning.ALLOWANCE / 2, "barren_family")),
        ("/de/a.html", OFFERED | {"file": True}, Finding.COPY, None),
        *(("/shop?a=x&b=y", {}, finding, None) for finding in Finding),
        ("/a/a/a/", {}, Finding.EMPTY, None),
        ("/l?p=9", OFFERED | {"turn": 0}, Finding.EMPTY, None),
        ("/l?p=9", DOUBTED | {"turn": 0, "counted": True}, Finding.EMPTY, None),
    ],
)
def test_what_a_rule_stops_and_spares(path, context, finding, held):
    assert fetches_until_held(path, context, finding) == held


@pytest.mark.parametrize(
    ("path", "pages", "others"),
    [
        ("?a=x", ["?a=x&p=2"], ["?a=x&b=y", "?p=2", "item/2"]),
        ("?a=x", ["?a=x&p=2", "?a=x&p=3", "?a=x&p=9"], ["?a=x&b=1", "?a=x&b=2", "?a=x&b=3"]),
        ("?a=x", ["?a=x&from=20", "?a=x&from=40"], ["?a=x&b=49", "?a=x&b=50"]),
        ("red/", ["red/page/2/"], ["red/large/", "page/2/"]),
        ("red/", ["red/pg-2/"], ["blue/"]),
    ],
)
def test_a_filtered_lists_later_pages_are_told_from_its_filters(path, pages, others):
    links = {each: shape_of(f"{SITE}/shop/{each}") for each in [*pages, *others]}
    assert pager_links(shape_of(f"{SITE}/shop/{path}"), links, {}) == set(pages)


@pytest.mark.parametrize(
    ("page", "link", "pattern"),
    [
        ("/wiki/Emu", "/wiki/Emu/edit", "/{page}/edit"),
        ("/wiki/Emu", "/w?title=Emu&oldid=7", "/w?oldid={n}&title={page}"),
        ("/wiki/Emu", "/wiki/Talk:Emu", "/wiki/Talk:{page}"),
        ("/wiki/Emu", "/wiki/Emulsion", ""),
        ("/books", "/books/7", ""),
    ],
)
def test_a_view_is_a_link_that_is_made_from_its_pages_url(page, link, pattern):
    assert Views(shape_of(SITE + page)).pattern(shape_of(SITE + link)) == pattern


def test_a_made_up_number_is_far_beyond_any_in_use():
    for seed in range(300):
        rng = random.Random(seed)
        number = rng.randrange(2200, 10 ** rng.randint(4, 15))
        form = rng.choice(["/event/{}/", "/show?id={}", "/7/item-{}.html", "/l?c=3&p={}"])
        probe = probe_for(SITE + form.format(number), SITE + form.format(number - 1), {"turn": 0})
        if not shape_of(SITE + form.format(number)).date:
            assert probe.url == SITE + form.format(probe.mark)
            assert int(probe.mark) >= max(10**9, 1000 * number)


def test_a_hash_is_never_made_up():
    assert probe_for(SITE + "/commit?id=9f3ac2e1d4", SITE, {}) is None
    rng = random.Random(1)
    tokens = ("".join(rng.choices(string.ascii_letters + string.digits, k=16)) for _ in range(500))
    taken_for_words = sum(bool(probe_for(f"{SITE}/t/{token}x", SITE, {})) for token in tokens)
    assert taken_for_words < 25  # a review goes by most of a trap's URLs


def test_a_name_in_camel_case_is_no_hash():
    probe = probe_for(SITE + "/use/BasicInternalFrameUI.html", SITE, {})
    assert probe.url == f"{SITE}/use/{probe.mark}.html"
