"""A signed-in page's scripts only read."""

import json

import pytest

from fixtures.pages import page
from fixtures.server import Reply
from fixtures.signed_in import SESSION, members, with_session
from sitecrawler.features.render.resources import Resource


def test_a_signed_in_pages_scripts_only_read(serve, crawl, browser):
    bodies = {
        "/api/orders/7/confirm": {},
        "/search": {"query": "shoes"},
        "/saved": {"query": "{foo}", "name": "x"},
        "/mutation": {"query": "# hi\nfragment F on A { b } mutation { pay { ...F } }"},
        "/graphql": {"query": 'query { note(text: "} mutation") { id } }'},
    }
    script = "".join(
        f"fetch('{path}', {{method: 'POST', body: {json.dumps(json.dumps(body))}}});"
        for path, body in bodies.items()
    )
    server = serve({"/": page("home", body=f"<script>{script}</script>")})
    options = browser | SESSION | {"render": "always"}
    log = crawl.run(server.url, **options).log
    assert {hit.path for hit in server.hits if hit.method == "POST"} == {"/graphql"}
    assert "not allowed to POST" in log and "not complete" in log
    crawl.name += "-allowed"
    crawl.run(server.url, SITECRAWLER_FOLLOW_ACTIONS="/search", **options)
    assert {hit.path for hit in server.hits if hit.method == "POST"} == {"/graphql", "/search"}


@pytest.mark.parametrize(
    ("url", "reads"),
    [
        ("/graphql?query=mutation%7Bpay%7D", False),
        ("/graphql?query=query+A%7Ba%7D+mutation+B%7Bpay%7D&operationName=B", False),
        ("/graphql?query=%7Borders%7Bid%7D%7D", True),
        ("/search?query=mutation", True),
    ],
)
def test_a_get_may_hold_a_mutation(url, reads):
    assert Resource("Fetch", "GET", "http://site.test" + url, {}).only_reads == reads


def test_a_scripts_get_is_sent_once_and_never_to_a_known_action(serve, crawl, browser):
    script = "<script>fetch('/api/7/nahty'); fetch('/api/ping'); fetch('/api/7/cancel')</script>"
    done = Reply("{}", headers={"Content-Type": "application/json"})
    server = serve({"/": page("home", body=script), "/api/7/nahty": done, "/api/ping": done})
    assert "/api/7/cancel" in crawl.run(server.url, **browser | SESSION | {"render": "always"}).log
    assert sorted(server.paths) == ["/", "/api/7/nahty", "/api/ping"]


@pytest.mark.parametrize(
    "text", ["", "<p>" + "Some words of its own. " * 40], ids=["shell", "page"]
)
@pytest.mark.parametrize("target", ["/orders/7/cancel?token=9f3ac2e1", "/orders/7/peruuta"])
def test_a_scripts_navigation_is_screened(serve, crawl, browser, target, text):
    leaves = f"<title>go</title>{text}<script>location = '{target}'</script>"
    server = serve(members({"/": page("home", "/go"), "/go": leaves}))
    crawl.run(server.url, **browser | SESSION | {"render": "always"})
    assert with_session(server) == {"/", "/go"}
