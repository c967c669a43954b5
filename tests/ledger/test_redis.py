"""What the ledger costs Redis, and what it does when Redis loses something."""

import asyncio
from contextlib import closing
from dataclasses import replace

import pytest
from scrapy.utils.defer import deferred_f_from_coro_f

from fixtures.services import Redis
from fixtures.stores import MENU, Store, entry, store_page, with_menu
from sitecrawler.ledger.records import Content, Outcome
from sitecrawler.ledger.redis.archive import delete_crawl
from sitecrawler.ledger.stores import open_archive
from sitecrawler.utils.errors import StateError


@pytest.fixture
def redis(tmp_path):
    """Of its own, so that all that it counts is the test's."""
    with Redis(tmp_path) as server:
        yield server


@pytest.fixture
def store(redis):
    return Store(REDIS_URL=redis.url)


@deferred_f_from_coro_f
async def test_a_page_costs_at_most_32_commands(store, redis):
    """With a crawl's calls, of which none is lucky enough to share a script with another page's."""
    ledger, pages = store.open(), 200
    await ledger.enqueue([entry(n) for n in range(4)])
    redis.client.config_resetstat()
    for first in range(0, pages, 4):
        leased = await ledger.lease(Outcome.QUEUED, 4)
        assert await ledger.count_against_cap(leased, pages) == 4
        for n, each in enumerate(leased, first):
            assert not (await ledger.fleet.permit("site", "origin", each.id, 0, 0, False)).wait
            await ledger.fleet.release("site", each.id)
            await ledger.add_update(b"update")
            if n % 4 == 0:
                await ledger.enqueue([entry(link, rank=n) for link in range(n, n + 20)])
            await ledger.claim(each.id, each.id)
            page = replace(each, outcome=Outcome.PAGE, counted=True)
            assert await ledger.commit(page, Content(b"item", b"links", b"html"))
        if first % 12 == 0:  # three times a second, at 36 pages a second
            await ledger.catch_up()
            await ledger.tally()
    await store.close()
    assert redis.client.info()["total_commands_processed"] <= 32 * pages


@deferred_f_from_coro_f
async def test_calls_that_wait_together_share_a_script(store, redis):
    ledger = store.open()
    await asyncio.gather(*(ledger.claim(entry(n).id, "owner") for n in range(50)))
    assert redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] == 1
    await store.close()


@deferred_f_from_coro_f
async def test_a_release_reaches_the_fleet_with_no_further_call(store):
    store.settings.set("SITECRAWLER_FLEET_CONCURRENCY", 1, "cmdline")
    one, other = (store.open().fleet for _ in range(2))

    async def must_wait(fleet, ticket):
        return (await fleet.permit("site", "origin", ticket, 0, 0, False)).wait

    assert not await must_wait(one, "first") and await must_wait(other, "second")
    await one.release("site", "first")
    async with asyncio.timeout(150):
        while await must_wait(other, "second"):
            await asyncio.sleep(0.01)
    await store.close()


@deferred_f_from_coro_f
async def test_a_dictionary_is_sent_stored_and_read_once(store, redis):
    ledger = store.open()
    for n in range(40):
        await store_page(ledger, n, Content(links=with_menu(n), html=with_menu(-n)))
        await ledger.amend(entry(n).id, with_menu("amended"))
        await ledger.content(entry(n).id)
    await store.close()
    traffic = redis.client.info("stats")
    # The calls themselves come to less than three menus.
    assert traffic["total_net_input_bytes"] < 5 * len(MENU)
    assert traffic["total_net_output_bytes"] < 2 * len(MENU)
    assert sum(map(redis.client.memory_usage, redis.client.keys())) < 2 * len(MENU)
    delete_crawl(store.settings, ledger.name)
    assert not redis.client.keys()


@deferred_f_from_coro_f
async def test_a_dictionary_that_a_restart_lost_is_sent_again(store, redis):
    ledger = store.open()
    redis.client.save()
    await store_page(ledger, "lost", Content(links=with_menu("lost")))
    redis.kill()
    redis.start()
    assert await store_page(ledger, "kept", Content(links=with_menu("kept")))
    await store.close()
    with closing(open_archive(store.settings, ledger.name)) as archive:
        expected = [(entry("kept").id, Content(links=with_menu("kept")))]
        assert list(archive.stored("links")) == expected


@pytest.mark.parametrize("server", ["redis_server", "cluster"])
@pytest.mark.parametrize("outcome", [Outcome.PAGE, Outcome.LEASED])
@deferred_f_from_coro_f
async def test_evicted_dictionaries_are_noticed(request, server, outcome):
    store = Store(REDIS_URL=request.getfixturevalue(server).url)
    ledger = store.open()
    await store_page(ledger, "a", Content(links=with_menu("a")), outcome)
    assert ledger.server.delete(ledger.keys.of(entry("a").id)["dictionaries"])
    # A count on which the crawl could end notices at once, and the others within a round.
    with pytest.raises(StateError, match="vanished"):
        for _ in ledger.keys.partitions if outcome is Outcome.LEASED else [0]:
            await ledger.tally()
    with pytest.raises(StateError, match="vanished"):
        await store.close()
    with pytest.raises(StateError, match="vanished"):
        open_archive(store.settings, ledger.name)
