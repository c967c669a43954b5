import pytest

from fixtures.apps import docsify


@pytest.fixture
def apps(browser):
    docsify()  # which skips the test if the packages are missing
    return browser
