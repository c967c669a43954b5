"""What a pressed control may request, with no browser and no network."""

import pytest

from sitecrawler.config.scope import Scope
from sitecrawler.core.gate import Gate
from sitecrawler.features.render.press_guard import Control, PressGuard
from sitecrawler.features.render.resources import Resource

SITE = "https://site.test"


def request(path, body=None):
    return Resource("Fetch", "POST" if body else "GET", SITE + path, {}, (body or "").encode())


def guard_of(is_hinted=True, is_signed_in=False):
    guard = PressGuard(Gate(Scope(SITE + "/", False)), is_signed_in, [SITE + "/page/2"])
    guard.control = Control("kind", "label", False, is_hinted, 10, "")
    return guard


@pytest.mark.parametrize(
    ("path", "senders"),
    [
        ("/api/list?page=2", "guess hint signed-in-guess signed-in-hint"),
        ("/api/list?cursor=eyJpZCI6MTB9", "guess hint signed-in-guess signed-in-hint"),
        ("/api/list?page=2&shelf=5", "guess hint signed-in-hint"),
        ("/api/posts", "guess hint signed-in-hint"),
        ("/teil/2", "guess hint"),
        ("/api/rows?ab=10", "guess hint"),
        ("/api/x?id=7", "hint"),
        ("/api/x?id=7&page=2", "hint signed-in-hint"),
        ("/merken/7", "hint"),
        ("/waehrung?zu=eur", "hint"),
        ("/like/2", ""),
        ("/orders/7/cancel?page=2", ""),
        ("/x?csrf_token=9f3ac2e1", ""),
        ("/graphql?query=mutation%7Bpay%7D", ""),
        ("/page/2", ""),  # the crawl follows the page's link to it
    ],
)
def test_a_get_needs_more_evidence_with_a_session_and_without_a_hint(path, senders):
    guards = {
        "guess": guard_of(False),
        "hint": guard_of(),
        "signed-in-guess": guard_of(False, True),
        "signed-in-hint": guard_of(True, True),
    }
    assert [name for name in guards if not guards[name].refuses(request(path))] == senders.split()


@pytest.mark.parametrize(
    ("first", "size", "pressed", "is_sent"),
    [
        ("draw=1&start=0&length=10", 900, "draw=3&start=20&length=10", True),
        ('{"filter": {"page": 1}}', 900, '{"filter": {"page": 2}}', True),
        ("page=1", 2, "page=2", False),  # the first answer only acknowledged it
        ("page=1", 900, "page=1", False),
        ("do=list&page=1", 900, "do=save&page=2", False),
        ("id=1&page=1", 900, "id=2&page=2", False),
        ("page=1", 900, "page=2&note=hello", False),
    ],
)
def test_a_post_is_repeated_only_for_another_page_of_its_data(first, size, pressed, is_sent):
    guard = guard_of()
    guard.loaded.append((request("/api", first), size))
    assert guard.refuses(request("/api", pressed)) != is_sent
    assert guard.refuses(request("/other", pressed))


def test_a_control_with_no_hint_beside_one_row_may_ask_only_for_a_page_or_a_view():
    guard = guard_of(False)
    guard.control = guard.control._replace(rows=1)
    paths = ["/api/x?page=2", "/api/posts", "/nahty", "/teil/2"]
    assert [path for path in paths if not guard.refuses(request(path))] == paths[:2]
