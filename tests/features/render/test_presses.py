"""Lists behind buttons and in virtual scrollers are read whole, and a press writes nothing."""

import pytest

from fixtures.marks import exhaustive
from fixtures.widgets import SIZE, WIDGETS, numbers_in, widgets

ALL = list(range(1, SIZE + 1))
COMMON = ["datatables", "datatables-by-post", "clusterize", "infinite-scroll"]


def lists_in(crawl, server):
    return {path: numbers_in(text) for path, text in crawl.contents(server.url).items()}


@pytest.mark.parametrize(
    "names", [COMMON, *exhaustive([[each] for each in WIDGETS if each not in COMMON])], ids=" ".join
)
def test_real_widgets_give_each_item_once(serve, crawl, apps, names):
    server = serve(widgets(names))
    log = crawl.run(server.url, **apps).log
    assert lists_in(crawl, server) == {"/": [], "/last": [], **{f"/{x}": ALL for x in names}}
    asked = [(hit.path, hit.body) for hit in server.hits if "/api/" in hit.path]
    assert len(asked) == len(set(asked))
    assert "The crawl is complete" in log and "unused_control" not in log
