from contextlib import ExitStack

import pytest

from fixtures.members import PASSWORD, Club


@pytest.fixture
def club():
    with ExitStack() as clubs:
        yield lambda **rules: clubs.enter_context(Club(**rules))


@pytest.fixture(autouse=True)
def password(monkeypatch):
    monkeypatch.setenv("SITECRAWLER_LOGIN_PASSWORD", PASSWORD)
