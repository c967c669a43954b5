"""The Python API finds the user's project, with its settings and its spiders."""

import subprocess
import sys

from fixtures.pages import tree

SPIDERS = """
import dataclasses, decimal, scrapy
from sitecrawler.spiders.site import SiteSpider

@dataclasses.dataclass
class Product:
    name: str
    price: decimal.Decimal
    sizes: tuple

class Shop(SiteSpider):
    name = "shop"

    def parse(self, response):
        yield Product(response.css("h1::text").get(), decimal.Decimal("1.50"), (1, b"x"))

class Plain(scrapy.Spider):
    name = "plain"

class Shout:
    def process_item(self, item):
        item.name = item.name.upper()
        return item
"""
SCRIPT = """
import sys, sitecrawler
rows = sitecrawler.stream(sys.argv[1], {"USER_AGENT": "given"}, spider="shop", crawl_id="shop")
got = sorted(rows, key=str)
assert got == sorted(sitecrawler.open_crawl("shop").table("pages"), key=str)
print(got[1])
for name in ("shoop", "plain", object()):
    try:
        sitecrawler.crawl(sys.argv[1], spider=name)
    except sitecrawler.CrawlError as error:
        print(error)
"""


def test_the_projects_settings_and_spiders_apply(serve, redis_server, tmp_path):
    settings = {
        "SPIDER_MODULES": ["shops"],
        "ITEM_PIPELINES": {"shops.Shout": 10},
        "REDIS_URL": redis_server.url,
        "USER_AGENT": "the project's",
        "DEFAULT_REQUEST_HEADERS": {"X-From": "project"},
    }
    (tmp_path / "scrapy.cfg").write_text("[settings]\ndefault = own\n")
    (tmp_path / "own.py").write_text("".join(f"{k} = {v!r}\n" for k, v in settings.items()))
    (tmp_path / "shops.py").write_text(SPIDERS)
    (below := tmp_path / "notebooks").mkdir()
    server = serve(tree(3))
    command = [sys.executable, "-c", SCRIPT, server.url]
    done = subprocess.run(command, cwd=below, capture_output=True, text=True, timeout=150)
    assert done.stderr == "" and not list(below.iterdir())
    row, unknown, *wrong = done.stdout.splitlines()
    assert row == "{'name': 'PAGE 1', 'price': Decimal('1.50'), 'sizes': (1, b'x')}"
    assert "There are: plain, shop, site" in unknown
    assert ["subclass of SiteSpider" in line for line in wrong] == [True, True]
    sent = {(hit.headers["User-Agent"], hit.headers["X-From"]) for hit in server.page_hits}
    assert sent == {("given", "project")}
