import gc
import os
import signal
import subprocess
import sys
from contextlib import ExitStack

import pytest

from fixtures.commands import Crawl
from fixtures.network import Network
from fixtures.server import Server
from fixtures.services import CHROMIUM, Cluster, MissingPartError, Redis, program


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="also run further seeds and sizes")
    parser.addoption("--processes", action="store_true", help="run each `crawl` as a process")
    parser.addoption("--jitter", type=float, default=0, help="delay responses up to these seconds")


def pytest_configure(config):
    config.addinivalue_line("markers", "process: crawls in real processes, over real sockets")
    Server.jitter = config.getoption("jitter")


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


def pytest_collection_finish():
    gc.freeze()  # so that no garbage collection walks all that pytest has loaded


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
def network(request):
    """A simulated network, or None if the test's crawls are to be processes on real sockets."""
    is_real = request.node.get_closest_marker("process") or "browser" in request.fixturenames
    return None if is_real or request.config.getoption("processes") else Network()


@pytest.fixture
def crawl(tmp_path, network):
    commands = Crawl(tmp_path, network=network)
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


@pytest.fixture
def run_scrapy(tmp_path):
    """Scrapy's own command, outside our project."""

    def run(*arguments):
        quiet = ["-s", "TELNETCONSOLE_ENABLED=0", "-s", "REMOTE_CONTROL_ENABLED=0"]
        command = [sys.executable, "-m", "scrapy", *arguments, *quiet]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=180)
        assert done.returncode == 0 and "Traceback" not in done.stderr, done.stderr[-4000:]
        return done.stderr

    return run
