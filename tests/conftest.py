import os
from contextlib import ExitStack

import pytest

from fixtures.commands import Crawl
from fixtures.server import Server
from fixtures.services import Cluster, MissingPartError, Redis


@pytest.hookimpl(wrapper=True)
def pytest_runtest_setup():
    try:
        return (yield)
    except MissingPartError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(f"{error}: see fixtures/get-programs")


@pytest.fixture
def serve():
    with ExitStack() as servers:
        yield lambda site, **options: servers.enter_context(Server(site, **options))


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with Redis(tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture(scope="session")
def cluster(tmp_path_factory):
    with Cluster(tmp_path_factory.mktemp("cluster")) as nodes:
        yield nodes


@pytest.fixture
def crawl(tmp_path):
    commands = Crawl(tmp_path)
    yield commands
    commands.stop_all()


@pytest.fixture
def shared(crawl, redis_server):
    crawl.redis_url = redis_server.url
    return crawl


@pytest.fixture(params=["crawl", "shared"], ids=["sqlite", "redis"])
def either(request):
    return request.getfixturevalue(request.param)
