"""Pages become rows in the order of their requests, whatever the order of the responses."""

import asyncio
import random

from scrapy.utils.defer import deferred_f_from_coro_f

from sitecrawler.core import response_order
from sitecrawler.core.response_order import ResponseOrder


async def respond(order, name, turns, is_page, rows):
    for _ in range(turns):
        await asyncio.sleep(0)
    if is_page:
        await order.turn_of(name)
        rows.append(name)
    else:
        order.ended(name)


@deferred_f_from_coro_f
async def test_pages_pass_in_the_order_of_their_requests(monkeypatch):
    monkeypatch.setattr(response_order, "_PATIENCE", 3600)
    for seed in range(200):
        rng, order, rows = random.Random(seed), ResponseOrder(lambda: None), []
        kinds = {f"{number:02}": rng.random() < 0.7 for number in range(20)}
        for name in kinds:
            order.sent(name)
        responses = (respond(order, name, rng.randrange(30), kinds[name], rows) for name in kinds)
        await asyncio.gather(*responses)
        assert rows == [name for name in kinds if kinds[name]] and not order.waiting


@deferred_f_from_coro_f
async def test_a_request_with_no_response_holds_no_page_for_good(monkeypatch):
    monkeypatch.setattr(response_order, "_PATIENCE", 0)
    order, rows = ResponseOrder(lambda: None), []
    for name in ("stalled", "a", "b"):
        order.sent(name)
    await asyncio.gather(respond(order, "b", 0, True, rows), respond(order, "a", 0, True, rows))
    assert rows == ["a", "b"]
