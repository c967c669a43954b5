import os
import signal
from contextlib import ExitStack

import pytest

from fixtures.commands import Crawl
from fixtures.server import Server
from fixtures.services import CHROMIUM, Cluster, MissingPartError, Redis, program


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run further seeds and sizes")


def pytest_sessionstart():
    # Under `nohup` or `&` these are ignored. A child inherits that, but not a handler.
    for number in (signal.SIGHUP, signal.SIGINT):
        if signal.getsignal(number) is signal.SIG_IGN:
            signal.signal(number, lambda *_: None)


def pytest_collection_modifyitems(config, items):
    if not config.getoption("exhaustive"):
        left_out = [item for item in items if item.get_closest_marker("exhaustive")]
        config.hook.pytest_deselected(items=left_out)
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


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
def browser():
    """The options of a crawl that renders, with time to spare on a busy machine."""
    program(*CHROMIUM)
    return {"render": "true", "content": "text", "SITECRAWLER_RENDER_TIMEOUT": 60}


@pytest.fixture
def shared(crawl, redis_server):
    crawl.redis_url = redis_server.url
    return crawl


@pytest.fixture(params=["crawl", "shared"], ids=["sqlite", "redis"])
def either(request):
    return request.getfixturevalue(request.param)
