"""One suite for every store."""

import asyncio
import functools
import uuid
from contextlib import closing
from dataclasses import replace

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f

from fixtures.stores import MENU, Store, entry, store_page, with_menu
from sitecrawler.ledger.compression import compress, decompress
from sitecrawler.ledger.protocols import Share
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Content, Outcome, Purpose, total
from sitecrawler.ledger.stores import open_archive
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.url_keys import digest


@pytest.fixture(params=["sqlite", "redis_server", "cluster"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return Store(JOBDIR=str(tmp_path))
    return Store(REDIS_URL=request.getfixturevalue(request.param).url)


def contract(test):
    @functools.wraps(test)
    async def closed_after(store):
        try:
            await test(store)
        finally:
            await store.close()

    return deferred_f_from_coro_f(closed_after)


@contract
async def test_a_better_entry_brings_its_spelling(store):
    ledger = store.open()
    tagged = entry("a", outcome=Outcome.SKIPPED, reason=Reason.ROBOTS, penalty=9)
    tagged.url += "?utm_source=x"
    await ledger.enqueue([tagged, entry("a"), tagged])
    assert [each.url for each in await ledger.lease(Outcome.QUEUED, 9)] == [entry("a").url]


@contract
async def test_each_url_is_leased_once_lowest_rank_first(store):
    ledger = store.open()
    for _ in range(2):
        await ledger.enqueue([entry(rank, rank=rank) for rank in reversed(range(40))])
    assert [each.rank for each in await ledger.lease(Outcome.QUEUED, 5)] == [0, 1, 2, 3, 4]
    assert [each.rank for each in await ledger.lease(Outcome.QUEUED, 9, max_rank=6)] == [5, 6]
    assert len(await ledger.lease(Outcome.QUEUED, 99)) == 33
    assert not await ledger.lease(Outcome.QUEUED, 1)
    assert not await ledger.lease(Outcome.WAITING, 1)
    assert await ledger.tally() == [("leased", "", "", 40)]


@contract
async def test_a_listing_counts_until_a_page_has_its_verdict(store):
    ledger = store.open()
    names = ["leased", "undecided", "variant", "page", "refused"]
    await ledger.enqueue([entry(name, penalty=5, rank=rank) for rank, name in enumerate(names)])
    first, *others, refused = await ledger.lease(Outcome.QUEUED, 5)
    for each, name in zip(others, names[1:], strict=False):
        await ledger.commit(replace(each, outcome=Outcome(name)), Content(b"item", b"links"))
    await ledger.enqueue([*map(entry, names[:4]), entry("refused", outcome=Outcome.SKIPPED)])
    for each in (first, refused):
        await ledger.commit(replace(each, outcome=Outcome.UNDECIDED))
    penalties = [(await ledger.get(entry(name).id)).penalty for name in names]
    assert penalties == [0, 0, 0, 5, 5]
    await ledger.revise([replace(others[1], outcome=Outcome.WAITING)], Outcome.VARIANT)
    assert await ledger.content(others[1].id) == Content(b"item", b"links")


@contract
async def test_a_held_page_that_is_fetched_again_gives_up_its_content(store):
    ledger = store.open()
    await ledger.enqueue([entry("a")])
    [held] = await ledger.lease(Outcome.QUEUED, 1)
    held.outcome, held.facts = Outcome.UNDECIDED, {"held": "hash"}
    await ledger.commit(held, Content(b"old", b"old", b"old"))
    await ledger.revise([replace(held, outcome=Outcome.WAITING)], Outcome.UNDECIDED)
    assert await ledger.content(held.id) == Content(b"old", b"old", b"old")
    await ledger.commit(replace(held, outcome=Outcome.WAITING, facts={}), Content())
    assert await ledger.content(held.id) is None
    await ledger.commit(replace(held, outcome=Outcome.PAGE, facts={}), Content(b"new", b"new"))
    assert await ledger.content(held.id) == Content(b"new", b"new")


@contract
async def test_an_entry_comes_back_as_it_went_in(store):
    ledger = store.open()
    odd = entry(
        'é"\\\0/😀', depth=3, referrer="r", rank=2**40, facts={"detail": "\udc80", "hops": []}
    )
    await ledger.enqueue([odd])
    assert await ledger.get(odd.id) == odd
    assert await ledger.get(digest("unknown")) is None


@contract
async def test_a_known_url_only_gains_by_an_entry(store):
    ledger = store.open()
    held = entry("a", depth=5, penalty=9)
    held.outcome, held.reason, held.group = Outcome.SKIPPED, Reason.BARREN_CHAIN, "/a"
    await ledger.enqueue([held, entry("a", depth=2, referrer="near", penalty=10, linked=True)])
    now = await ledger.get(held.id)
    assert (now.outcome, now.depth, now.referrer, now.linked) == ("skipped", 2, "near", True)
    await ledger.enqueue([entry("a", depth=7, referrer="far")])
    [now] = await ledger.lease(Outcome.QUEUED, 9)
    assert (now.depth, now.referrer, now.penalty, now.group, now.linked) == (2, "near", 0, "", True)
    await ledger.commit(now := replace(now, outcome=Outcome.PAGE))
    await ledger.enqueue([entry("a")])
    assert await ledger.get(held.id) == now


@contract
async def test_a_late_acknowledgement_is_harmless(store):
    ledger = store.open()
    await ledger.enqueue([entry("a")])
    [leased] = await ledger.lease(Outcome.QUEUED, 1)
    assert await ledger.commit(
        replace(leased, outcome=Outcome.PAGE), Content(b"first", b"links", b"\0html")
    )
    assert not await ledger.commit(
        entry("a", outcome=Outcome.PAGE, facts={"at": 1}), Content(b"late")
    )
    assert not await ledger.commit(entry("a", outcome=Outcome.WAITING))
    await store.close()
    archive = open_archive(store.settings, ledger.name)
    assert list(archive.stored("item", "html")) == [(leased.id, Content(b"first", b"", b"\0html"))]
    assert list(archive.entries([Outcome.PAGE])) == [replace(leased, outcome=Outcome.PAGE)]
    assert not archive.workers()
    archive.close()


@contract
async def test_waiting_entries_and_abandoned_leases_fall_due(store):
    store.settings.set("SITECRAWLER_LEASE_TIMEOUT", 1, "cmdline")
    ledger = store.open()
    await ledger.enqueue([entry("waits"), entry("abandoned", rank=1)])
    waits, _ = await ledger.lease(Outcome.QUEUED, 2)
    waits.due = 600
    await ledger.commit(replace(waits, outcome=Outcome.WAITING))
    await store.close()
    await asyncio.sleep(1.1)
    ledger = store.open()
    await ledger.tally()
    assert [each.id for each in await ledger.lease(Outcome.WAITING, 9)] == [digest("abandoned")]


@contract
async def test_a_url_that_gets_another_turn_gives_up_its_content(store):
    ledger = store.open()
    await ledger.enqueue([entry("a", counted=True, purpose=Purpose.REQUEST)])
    [leased] = await ledger.lease(Outcome.QUEUED, 1)
    await ledger.commit(replace(leased, outcome=Outcome.DEAD), Content(b"errback's", b"links"))
    assert await ledger.revise([replace(leased, outcome=Outcome.WAITING)], Outcome.DEAD) == 1
    await ledger.commit(replace(leased, outcome=Outcome.CALLBACK), Content(b"callback's"))
    await ledger.tally()
    assert ledger.peek(leased.id).purpose is Purpose.REQUEST
    await store.close()
    with closing(open_archive(store.settings, ledger.name)) as archive:
        assert list(archive.stored("item", "links")) == [(leased.id, Content(b"callback's"))]


@contract
async def test_the_cap_is_exact_across_runs(store):
    ledger = store.open()
    assert await ledger.count_against_cap([entry(n) for n in range(3)], 5) == 3
    await store.close()
    ledger = store.open()
    assert await ledger.count_against_cap([entry(n) for n in range(3, 9)], 5) == 2
    assert await ledger.count_against_cap([entry(9)], 5) == 0
    assert await ledger.count_against_cap([entry(9)], 0) == 1


@contract
async def test_a_share_of_the_cap_is_exact_across_runs(store):
    ledger, (one, other) = store.open(), (Share(name, 4) for name in ("one", "other"))
    assert await ledger.count_against_cap([entry(n) for n in range(3)], 7, one) == 3
    await store.close()
    ledger = store.open()
    assert await ledger.count_against_cap([entry(n) for n in range(3, 9)], 7, one) == 1
    assert await ledger.count_against_cap([entry(9)], 7, Share("one", 2)) == 0
    assert await ledger.count_against_cap([entry(n) for n in range(9, 19)], 7, other) == 3
    assert (
        await ledger.count_against_cap([entry(n) for n in range(19, 29)], 0, Share("one", 0)) == 10
    )
    assert [await ledger.read_note(name) for name in ("one", "other", "none")] == [14, 3, None]


@contract
async def test_a_queued_url_that_has_a_group_is_leased_only_from_it(store):
    ledger, ranks = store.open(), [-5, -1, 0, 3, 20, 10**9]
    await ledger.enqueue([entry(rank, rank=rank, group="a") for rank in reversed(ranks)])
    await ledger.enqueue([entry("b", group="ab"), entry("c"), entry("d", group="a", penalty=5)])
    await ledger.enqueue([entry("d", group="b", rank=7)])
    await ledger.enqueue([entry("map", outcome=Outcome.UNREAD, group="maps")])
    assert ("queued", "", "a", 6) in await ledger.tally()
    assert [each.id for each in await ledger.lease(Outcome.QUEUED, 9)] == [entry("c").id]
    assert not await ledger.lease(Outcome.UNREAD, 9)
    assert len(await ledger.lease(Outcome.UNREAD, 9, group="maps")) == 1
    for most, expected in ((-6, []), (3, ranks[:4]), (None, ranks[4:])):
        leased = await ledger.lease(Outcome.QUEUED, 9, most, "a")
        assert sorted(each.rank for each in leased) == expected
    assert {each.group for each in leased} == {""}
    assert await ledger.commit(replace(leased[0], outcome=Outcome.QUEUED, group="b", rank=7))
    assert len(await ledger.lease(Outcome.QUEUED, 1, group="b")) == 1
    assert await ledger.adopt(replace(entry("b"), outcome=Outcome.LEASED)) is None
    assert sorted(await ledger.tally()) == [("leased", "", "", 9), ("queued", "", "b", 1)]


@contract
async def test_targets_and_digests_have_one_owner(store):
    ledger = store.open()
    await ledger.enqueue([entry("queued", depth=1)])
    target, again = (entry("queued", depth=4, outcome=Outcome.LEASED) for _ in range(2))
    assert await ledger.adopt(target) is None and target.depth == 1
    assert (await ledger.adopt(again, force=True)).outcome is Outcome.LEASED
    await ledger.commit(replace(target, outcome=Outcome.REDIRECT))
    assert (await ledger.adopt(again)).outcome is Outcome.REDIRECT
    assert await ledger.adopt(again, force=True) is None
    owners = await asyncio.gather(*(ledger.claim(digest("x"), name) for name in "abca"))
    assert owners == ["a"] * 4
    assert [await ledger.claim("the user's hash", name) for name in "ab"] == ["a", "a"]


@contract
async def test_groups_can_be_revised_while_they_are_read(store):
    ledger = store.open()
    in_group = [entry(n, outcome=Outcome.SKIPPED, group="/a" if n else "/a/b") for n in range(1201)]
    await ledger.enqueue(in_group)
    revised = 0
    async for batch in ledger.in_group("/a"):
        batch = [replace(each, outcome=Outcome.QUEUED) for each in batch]
        revised += await ledger.revise(batch, Outcome.SKIPPED)
        assert await ledger.revise(batch, Outcome.SKIPPED) == 0
    assert revised == total(await ledger.tally(), Outcome.QUEUED) == 1200


@contract
async def test_notes_and_updates_outlast_a_run(store):
    ledger = store.open()
    assert await ledger.catch_up() == (None, [])
    await ledger.note("name", {"é": [1]})
    await ledger.attach("part", b"\0\xff")
    await ledger.add_update(b"summed")
    assert await ledger.catch_up() == (None, [])
    await ledger.checkpoint(b"snapshot")
    await ledger.add_update(b"\0later")
    await store.close()
    ledger = store.open()
    assert await ledger.catch_up() == (b"snapshot", [b"\0later"])
    assert (await ledger.notes())["name"] == {"é": [1]}
    assert "part" not in await ledger.notes()
    await store.close()
    with closing(open_archive(store.settings, ledger.name)) as archive:
        assert (archive.attachment("part"), archive.attachment("none")) == (b"\0\xff", b"")


@contract
async def test_records_with_dictionaries_come_back_whole(store):
    ledger, other = store.open(), compress(MENU[::-1])
    pages = {
        n: Content(compress(b"item"), with_menu(n), compress(b"html %d" % n, other))
        for n in range(40)
    }
    pages[40] = Content(item=with_menu(40))
    for n, content in pages.items():
        assert await store_page(ledger, n, content)
        assert await ledger.content(entry(n).id) == content
    await store.close()
    assert decompress((await store.open().content(entry(7).id)).links) == MENU + b"7"
    await store.close()
    by_id = {entry(n).id: content for n, content in pages.items()}
    with closing(open_archive(store.settings, ledger.name)) as archive:
        assert dict(archive.stored("item", "links", "html")) == by_id
        assert {each: archive.content(each) for each in by_id} == by_id
        assert all(archive.links(each) == by_id[each].links for each in by_id)


@contract
async def test_amended_links_may_bring_a_dictionary(store):
    ledger = store.open()
    await store_page(ledger, "a", Content(links=compress(b"links")))
    await store_page(ledger, "no answer", None)
    await store_page(ledger, "no links", Content(item=b"item"))
    for name in ("a", "no answer", "no links"):
        await ledger.amend(entry(name).id, with_menu(name))
    assert await ledger.content(entry("a").id) == Content(links=with_menu("a"))
    assert await ledger.content(entry("no answer").id) is None
    assert await ledger.content(entry("no links").id) == Content(item=b"item")


@contract
async def test_a_record_is_replaced_with_all_its_content(store):
    ledger = store.open()
    await store_page(ledger, "a", Content(b"item", compress(b"links"), b"html"))
    await ledger.replace(entry("a", outcome=Outcome.SKIPPED), Content(links=with_menu("a")))
    assert await ledger.content(entry("a").id) == Content(links=with_menu("a"))
    await ledger.replace(entry("a", outcome=Outcome.WAITING), Content(item=b"kept"))
    assert await ledger.content(entry("a").id) == Content(item=b"kept")
    await ledger.replace(entry("a", outcome=Outcome.WAITING), Content())
    assert await ledger.content(entry("a").id) is None
    assert await ledger.tally() == [("waiting", "", "", 1)]


@contract
async def test_a_dictionary_outlasts_the_page_that_brought_it(store):
    ledger = store.open()
    await store_page(ledger, "first", Content(links=with_menu("first")), Outcome.DEAD)
    for n in range(40):
        await store_page(ledger, n, Content(links=with_menu(n)))
    await ledger.revise([entry("first", outcome=Outcome.WAITING)], Outcome.DEAD)
    await store.close()
    with closing(open_archive(store.settings, ledger.name)) as archive:
        expected = {entry(n).id: Content(links=with_menu(n)) for n in range(40)}
        assert dict(archive.stored("links")) == expected


@contract
async def test_one_call_may_take_any_number_of_entries(store):
    ledger, many = store.open(), [entry(n) for n in range(9000)]
    await ledger.enqueue(many)
    assert len(await ledger.lease(Outcome.QUEUED, 9001)) == 9000
    assert await ledger.count_against_cap(many, 8999) == 8999
    assert await ledger.tally() == [("leased", "", "", 9000)]


@contract
async def test_calls_that_are_made_together_see_each_other(store):
    ledger, page = store.open(), entry("a", outcome=Outcome.PAGE)
    await ledger.enqueue([entry("a"), entry("b", rank=1)])
    leased, first, late, content, tallies = await asyncio.gather(
        ledger.lease(Outcome.QUEUED, 1),
        ledger.commit(page, Content(b"first")),
        ledger.commit(replace(page, facts={"at": 1}), Content(b"late")),
        ledger.content(page.id),
        ledger.tally(),
    )
    assert (leased[0].id, first, late, content) == (page.id, True, False, Content(b"first"))
    assert sorted(tallies) == [("page", "", "", 1), ("queued", "", "", 1)]


@contract
async def test_other_arguments_are_refused(store):
    store.open(max_depth=1)
    await store.close()
    with pytest.raises(RefusedError, match="max_depth=1"):
        store.open(max_depth=2)


@pytest.fixture
def fleet_store(redis_server):
    return Store(REDIS_URL=redis_server.url)


@deferred_f_from_coro_f
async def test_a_held_lease_is_renewed(fleet_store):
    ledger, held = fleet_store.open(), entry("a")
    await ledger.enqueue([held])
    await ledger.lease(Outcome.QUEUED, 1)
    due = ledger.keys.of(held.id)["due"]
    ledger.server.zadd(due, {held.id: 0})
    await ledger.flush()
    assert not await ledger.lease(Outcome.WAITING, 1) and ledger.server.zscore(due, held.id)
    await fleet_store.close()


@deferred_f_from_coro_f
async def test_one_workers_request_or_pause_makes_another_wait(fleet_store):
    one, other = (fleet_store.open().fleet for _ in range(2))

    async def wait(fleet, site, spacing):
        return (await fleet.permit(site, "origin", uuid.uuid4().hex, spacing, 0, False)).wait

    assert await wait(one, "spaced", 9000) == 0 < 8000 < await wait(other, "spaced", 9000) <= 9000
    await one.pause("paused", 9000)
    assert await wait(other, "paused", 0) > 8000 and await wait(other, "free", 0) == 0
    await fleet_store.close()
