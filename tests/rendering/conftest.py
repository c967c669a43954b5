import pytest

from fixtures.apps import docsify
from fixtures.services import program


@pytest.fixture
def browser():
    """The options of a crawl that renders, with time to spare on a busy machine."""
    program("chromium", "chromium-browser", "google-chrome")
    return {"render": "true", "content": "text", "SITECRAWLER_RENDER_TIMEOUT": 60}


@pytest.fixture
def apps(browser):
    docsify()  # which skips the test if the packages are missing
    return browser
