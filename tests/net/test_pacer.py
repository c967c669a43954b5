import asyncio
from concurrent.futures import ThreadPoolExecutor

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import Settings

from sitecrawler.config.values import Config
from sitecrawler.ledger.protocols import Permit
from sitecrawler.net.meta import HTML_ONLY
from sitecrawler.net.pacing import Pacer
from sitecrawler.net.probes import probe_request

URL = "http://site.test/"


class StalledLedger:
    """A ledger that takes a note only when the test lets it."""

    fleet = None

    def __init__(self):
        self.is_asked, self.may_reply = asyncio.Event(), asyncio.Event()

    async def note(self, name, value):
        self.is_asked.set()
        await self.may_reply.wait()


def pacer_for(ledger, **own):
    settings = Settings()
    settings.setmodule("sitecrawler.settings")
    settings.setdict(own)
    return Pacer(None, Config(settings), ledger, URL, stop=None)


async def download(request):
    return Response(request.url)


def run(coroutine):
    with ThreadPoolExecutor() as thread:  # which leaves the reactor's own loop alone
        return thread.submit(asyncio.run, asyncio.wait_for(coroutine, 60)).result()


def test_it_closes_while_a_response_waits_for_the_store():
    async def close_meanwhile():
        pacer = pacer_for(ledger := StalledLedger())
        sending = asyncio.create_task(pacer.send(Request(URL, meta={HTML_ONLY: True}), download))
        await ledger.is_asked.wait()
        pacer.close()
        ledger.may_reply.set()
        return await sending

    assert run(close_meanwhile()).status == 200


class RefusingFleet(StalledLedger):
    """A fleet's ledger that lets only probes go, and tells the others when the test lets it."""

    async def permit(self, site, origin, ticket, spacing, crawl_delay, probe):
        if not probe:
            await self.note("permit", None)
        return Permit(0 if probe else 0.001, False)

    async def release(self, site, ticket):
        pass


def test_a_probe_gets_the_place_of_a_request_that_the_fleet_turns_down():
    async def probe_meanwhile():
        pacer = pacer_for(ledger := RefusingFleet(), CONCURRENT_REQUESTS_PER_DOMAIN=1)
        ledger.fleet = ledger
        page = asyncio.create_task(pacer.send(Request(URL), download))
        await ledger.is_asked.wait()
        pacer.home.watch = asyncio.create_task(pacer.send(probe_request(URL), download))
        await asyncio.sleep(0)
        ledger.may_reply.set()
        return await pacer.home.watch, page.cancel()

    assert run(probe_meanwhile())[0].status == 200
