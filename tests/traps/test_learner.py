import pytest
from sitecrawler.traps.filters import later_pages
from sitecrawler.traps.leads import Yield

from fixtures.pages import page
from sitecrawler.extract.document import parse_document
from sitecrawler.traps import memory
from sitecrawler.traps.judgement import Fetched
from sitecrawler.traps.learner import Learner
from sitecrawler.traps.masking import Masker
from sitecrawler.traps.shapes import shape_of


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
    links = {each: shape_of("http://site.test/shop/" + each) for each in [*pages, *others]}
    assert later_pages(shape_of("http://site.test/shop/" + path), links) == set(pages)


@pytest.mark.parametrize(
    ("path", "block", "left"),
    [
        ("list?page=57", "Page 57, results 561–570, at 12:00:03", "results at"),
        ("list?offset=560", "Seite 57", "seite"),
        ("x", "Fri, 25 Dec 2026 10:00:00 GMT", "gmt"),
        ("x", "Montag, 3. März 2031", ""),
        ("find?q=caf%C3%A9", "No results for café", "no results for"),
        ("item/12", "Price 12.50, 300 mm", "price 12.50 300 mm"),
        ("item/5", "Price 1999", "price 1999"),
    ],
)
def test_masking(path, block, left):
    assert " ".join(Masker(f"http://site.test/{path}", False)(block).words) == left


def judge(learner, name, page_id):
    document = parse_document(page(name).encode(), "http://site.test/x", "text/html", 100)
    return learner.judge(Fetched(page_id, "http://site.test/x", {}, document, []))


def test_lessons_and_snapshots_give_another_learner_the_same_mind():
    teacher, pupil, heir = Learner(), Learner(), Learner()
    pupil.absorb(teacher.learn(judge(teacher, "a", "first")))
    heir.restore(pupil.snapshot())
    for learner in (teacher, pupil, heir):
        assert judge(learner, "a", "second").result is Yield.BARREN
        assert judge(learner, "a", "first").result is Yield.FRUITFUL, "a page done twice"
    assert heir.snapshot() == teacher.snapshot()


def test_memory_is_bounded_and_keeps_what_recurs(monkeypatch):
    monkeypatch.setattr(memory, "_SIGNS_A_GENERATION", 100)
    kept, source = memory.Memory(), memory.Source("id", "", "", 0, False)
    kept.learn(source, [0], [])
    for start in range(1, 5000, 10):
        assert kept.owner(0)
        kept.learn(source, range(start, start + 10), [])
    assert 100 <= sum(kept.owner(item) is not None for item in range(5000)) <= 230
