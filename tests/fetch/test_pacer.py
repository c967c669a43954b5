import asyncio
from concurrent.futures import ThreadPoolExecutor

from scrapy import Request
from scrapy.http import Response
from scrapy.settings import Settings

from sitecrawler.config.values import Config
from sitecrawler.fetch.meta import HTML_ONLY
from sitecrawler.fetch.pacing import Pacer

URL = "http://site.test/"


class StalledLedger:
    fleet = None

    def __init__(self):
        self.is_asked, self.may_answer = asyncio.Event(), asyncio.Event()

    async def note(self, name, value):
        self.is_asked.set()
        await self.may_answer.wait()


def test_it_closes_while_an_answer_waits_for_the_store():
    async def download(request):
        return Response(request.url)

    async def close_meanwhile():
        settings, ledger = Settings(), StalledLedger()
        settings.setmodule("sitecrawler.settings")
        pacer = Pacer(None, Config(settings), ledger, URL, stop=None)
        sending = asyncio.create_task(pacer.send(Request(URL, meta={HTML_ONLY: True}), download))
        await ledger.is_asked.wait()
        pacer.close()
        ledger.may_answer.set()
        return await sending

    with ThreadPoolExecutor() as thread:  # which leaves the reactor's own loop alone
        assert thread.submit(asyncio.run, close_meanwhile()).result().status == 200
