import json
import subprocess
import sys

import pytest

from fixtures.services import program

# In a process of its own: Playwright's loop cannot share one with the reactor.
DRIVER = """
import json, sys
from playwright.sync_api import sync_playwright

seen = {"trouble": [], "requests": []}
with sync_playwright() as playwright:
    flags = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]
    flags += ["--host-resolver-rules=MAP * ^NOTFOUND"]
    browser = playwright.chromium.launch(executable_path=sys.argv[1], args=flags)
    page = browser.new_page(viewport={"width": 375, "height": 700})
    for event in ("console", "pageerror", "dialog"):
        page.on(event, lambda what: seen["trouble"].append(str(what)))
    page.on("request", lambda request: seen["requests"].append(request.url))
    page.goto(sys.argv[2])

    def column(section, number):
        return page.locator(f"#{section} tbody tr:visible td:nth-child({number})").all_inner_texts()

    seen["text"] = page.inner_text("body")
    seen["hrefs"] = [link.get_attribute("href") for link in page.locator("a").all()]
    seen["injected"] = page.locator("img, td script").count()
    seen["width"] = page.evaluate("document.documentElement.scrollWidth")
    seen["all"], seen["orphans"] = column("broken", 1), column("orphans", 1)
    page.fill("#broken input", "JOBS work")
    seen["filtered"] = column("broken", 1)
    for order in ("ascending", "descending"):
        page.click("#large th:nth-child(2)")
        seen[order] = [int(text.replace(",", "")) for text in column("large", 2)]
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        seen[scheme] = page.evaluate("getComputedStyle(document.body).backgroundColor")
print(json.dumps(seen))
"""


@pytest.fixture(scope="module")
def seen(crawled):
    browser = program("chromium", "chromium-browser", "google-chrome")
    crawled.command("report", "-O", "report.html")
    command = [sys.executable, "-c", DRIVER, browser, (crawled.folder / "report.html").as_uri()]
    return json.loads(subprocess.check_output(command, timeout=120))


def test_it_is_offline_and_a_sites_text_is_inert(seen):
    assert (seen["trouble"], len(seen["requests"]), seen["injected"]) == ([], 1, 0)
    assert "<script>alert(2)</script>" in seen["text"]
    assert all(href.startswith(("#", "http://")) for href in seen["hrefs"])


def test_tables_filter_and_sort(seen):
    assert len(seen["all"]) > 5 and seen["filtered"] == ["/jobs", "/jobs"]
    assert seen["ascending"] == sorted(seen["descending"]) == seen["descending"][::-1]
    assert seen["ascending"][0] < seen["ascending"][-1]


def test_it_leads_with_what_matters_on_a_phone_and_in_the_dark(seen):
    assert "reached its end, but 1 URL" in seen["text"][:300]
    assert seen["orphans"] == ["/archive"]
    assert seen["width"] <= 375 and seen["light"] != seen["dark"]
