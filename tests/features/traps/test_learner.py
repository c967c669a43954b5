"""The learner's state: how it is shared, kept and bounded."""

import random

from fixtures.pages import page
from sitecrawler.features.traps import tuning, updates
from sitecrawler.features.traps.budgets import Budget, Finding
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.learner import TrapLearner
from sitecrawler.features.traps.memory import Memory, Source
from sitecrawler.page.document import parse_document


def judge(learner, name, page_id):
    document = parse_document(page(name).encode(), "http://site.test/x", "text/html", 100)
    return learner.judge(FetchedPage(page_id, "http://site.test/x", {}, document, []))


def source(cost=0, page_id="id"):
    return Source(cost, 0, page_id, "", "", "", 0, False, False)


def test_updates_and_snapshots_give_another_learner_the_same_mind():
    teacher, pupil, heir = TrapLearner(), TrapLearner(), TrapLearner()
    pupil.apply_update(teacher.learn(judge(teacher, "a", "first"), False)[1])
    heir.restore(pupil.snapshot())
    for learner in (teacher, pupil, heir):
        assert not judge(learner, "a", "second").is_useful
        assert judge(learner, "a", "first").is_useful, "a page done twice"
    assert heir.snapshot() == teacher.snapshot()


def test_what_another_version_learned_is_ignored():
    teacher, pupil = TrapLearner(), TrapLearner()
    update = teacher.learn(judge(teacher, "a", "first"), False)[1]
    older = update.replace(b"%d\n" % updates.VERSION, b"0\n", 1)
    pupil.apply_update(older)
    pupil.restore(older)
    assert pupil.snapshot() == TrapLearner().snapshot()


def test_of_a_crawl_in_format_3_the_pages_are_remembered_and_the_budgets_are_not():
    teacher = TrapLearner()
    update = teacher.learn(judge(teacher, "a", "first"), False)[1]
    assert teacher.budgets.dump()
    for packed, read in (
        (update, TrapLearner.apply_update),
        (teacher.snapshot(), TrapLearner.restore),
    ):
        read(pupil := TrapLearner(), packed.replace(b"%d\n" % updates.VERSION, b"2\n", 1))
        assert not judge(pupil, "a", "second").is_useful and not pupil.budgets.dump()


def test_memory_is_bounded_and_keeps_what_recurs(monkeypatch):
    monkeypatch.setattr(tuning, "FINGERPRINTS_A_GENERATION", 100)
    kept = Memory()
    kept.learn(source(), [0], [], [])
    for start in range(1, 5000, 10):
        assert kept.look_up(0)[0]
        kept.learn(source(), range(start, start + 10), [], [])
    assert 100 <= sum(kept.look_up(item)[0] is not None for item in range(5000)) <= 230


def test_workers_agree_on_an_owner_in_any_order_of_updates():
    for seed in range(100):
        rng, memory = random.Random(seed), Memory()
        claims = [source(rng.randrange(3), f"page {number}") for number in range(6)]
        for claim in rng.sample(claims, len(claims)):
            memory.learn(claim, [7], [], [])
        assert memory.look_up(7)[0] == min(claims)


def test_any_budget_runs_out_and_one_useful_page_renews_it():
    for seed in range(100):
        rng, budget = random.Random(seed), Budget()
        for finding in rng.choices(list(Finding), k=rng.randrange(200)):
            budget.record(finding)
        for _ in range((1 + tuning.GAPS) * 16):
            budget.record(Finding.EMPTY)
        assert budget.left(16) <= 0
        budget.record(Finding.OWN)
        assert budget.left(16) >= 16
