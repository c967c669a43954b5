import json

import pytest

from fixtures.commands import Crawl

QUICK = {"SITECRAWLER_RETRY_DELAY": 0.01, "RETRY_TIMES": 1, "SITECRAWLER_BREAKER_COOLDOWN": 0.05}


class Nights:
    """One crawl after another, in one folder."""

    def __init__(self, folder, network, redis_url=None):
        self.network = network
        self.folder, self.redis_url, self.crawls = folder, redis_url, []

    def next(self, is_shared=None):
        is_shared = bool(self.redis_url) if is_shared is None else is_shared
        self.crawls.append(Crawl(self.folder, self.redis_url if is_shared else None, self.network))
        return self.crawls[-1]

    def crawl(self, url, **options):
        crawl = self.next(options.pop("is_shared", None))
        crawl.log = crawl.run(url, **QUICK | options).log
        rows = crawl.table("pages") if options.get("code") else crawl.feed()
        crawl.rows = {"/" + row["url"].split("/", 3)[3]: row for row in rows}
        assert len(crawl.rows) == len(rows)
        return crawl

    def refresh(self, url, **options):
        return self.crawl(url, since=self.crawls[-1].name, **options)

    def diff(self, old=-2, new=-1):
        """The rows by path."""
        redis = ["--redis", self.redis_url] * bool(self.redis_url)
        names = (self.crawls[each].name for each in (old, new))
        rows = json.loads(self.crawls[new].read("diff", *names, "-O", "-:json", *redis).out)
        by_path = {"/" + row["url"].split("/", 3)[3]: row for row in rows}
        assert len(by_path) == len(rows)
        return by_path

    def changes(self, old=-2, new=-1):
        return {path: row["change"] for path, row in self.diff(old, new).items()}


@pytest.fixture
def nights(tmp_path, network):
    made = Nights(tmp_path, network)
    yield made
    for crawl in made.crawls:
        crawl.stop_all()


@pytest.fixture(params=["sqlite", "redis"])
def either_nights(request, nights):
    if request.param == "redis":
        nights.redis_url = request.getfixturevalue("redis_server").url
    return nights
