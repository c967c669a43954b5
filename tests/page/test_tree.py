"""A page is parsed once, and each of its readers finds the tree unedited."""

import asyncio
import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from importlib import import_module
from pathlib import Path
from types import SimpleNamespace

import parsel
import pytest
from selectolax.lexbor import LexborHTMLParser

import sitecrawler
from fixtures.pages import page, prose
from fixtures.server import Reply
from fixtures.simulation import Simulation
from sitecrawler.features.diff.compare import Version
from sitecrawler.page.content import main_content
from sitecrawler.page.document import document_of
from sitecrawler.page.metadata import Metadata
from sitecrawler.page.pool import Pool
from sitecrawler.page.tree import PageTree

URL = "http://site.test/"
PATHS = ("/", "/tides", "/moon", "/wind")
PIECES = (
    *("<main>", "</main>", "<div>", "</div>", "<p>", "<table><td>", "Loading...", prose(1, 30)),
    "<h1>Tides<br>today<a href=#top>¶</a><script>x</script></h1>",
    "<a href=/a hidden>link</a><a href=/b><style>p{}</style>other</a>",
    "<input readonly value=12><input disabled><form><textarea>t</textarea></form>",
    '<!--$?--><template id="B:0"></template>Loading...<!--/$-->',
    '<div hidden id="S:0"><p>part</p></div><script>$RC("B:0","S:0")</script>',
    '<template id=late><p>late</p>text</template><script>append("#late")</script>',
    "<x-a><template shadowrootmode=open><slot name=s>none</slot></template><b slot=s>b</b></x-a>",
)


@pytest.fixture
def parsed(monkeypatch):
    """The HTML of each tree that any module builds, with lexbor or with lxml."""
    texts, create_root_node = [], parsel.selector.create_root_node

    def noting(parse):
        def parse_and_note(html, *arguments, **keywords):
            texts.append(html)
            return parse(html, *arguments, **keywords)

        return parse_and_note

    root = Path(sitecrawler.__file__).parent
    for path in root.rglob("*.py"):
        if "LexborHTMLParser(" in path.read_text():
            module = import_module(".".join(path.relative_to(root.parent).with_suffix("").parts))
            monkeypatch.setattr(module, "LexborHTMLParser", noting(LexborHTMLParser))
    monkeypatch.setattr(parsel.selector, "create_root_node", noting(create_root_node))
    return texts


@pytest.mark.parametrize(
    "extra",
    [
        "",
        "<noscript><meta http-equiv=refresh content='0;url=/plain'></noscript>",
        "<meta http-equiv=refresh content=300><noscript><img src=/pixel.gif></noscript>",
        "<form method=post><textarea name=comment></textarea></form>",
    ],
    ids=["plain", "refresh without scripts", "timed reload", "comment form"],
)
def test_a_page_is_parsed_once_with_every_option_on(tmp_path, parsed, extra):
    def site(hit):
        if hit.path not in PATHS:
            return Reply("", status=404)
        menu = "".join(f"<a href={path}>{path[1:]}</a>" for path in PATHS)
        return page(
            f"page {hit.path} only", body=f"<nav>{menu}</nav><p>{prose(hit.path, 200)}{extra}"
        )

    simulation, folder = Simulation(site), tmp_path / "pages"
    options = {"content": "text", "fields": "all", "check": "all", "markdown_dir": str(folder)}
    rows = simulation.crawl(header="Cookie: session=0123456789abcdef", **options)
    assert len(rows) == len(list(folder.rglob("*.md"))) == len(PATHS)
    assert all(row["content"] and row["indexable"] for row in rows)
    assert "session=" in simulation.page_hits[0].headers["Cookie"]
    for path in PATHS:  # a guest asks for the menu's links too
        trees = [html for html in parsed if f"page {path} only" in html]
        assert len(trees) == simulation.counts[path], path


def test_a_reader_gives_the_same_after_any_other_has_edited_the_tree():
    readers = [
        lambda source: document_of(source, URL, "utf-8", None, False),
        lambda source: Metadata(source, URL, {}).headings,
        lambda source: main_content(source, URL, markdown=True),
        lambda source: source.written().html,
        lambda source: source.shown().html,
    ]
    rng = random.Random(0)
    for _ in range(300):
        html = "".join(rng.choices(PIECES, k=rng.randint(1, 10)))
        shared = PageTree(html)
        for reader in rng.sample(readers * 2, 10):
            assert reader(shared) == reader(PageTree(html)), html


def test_a_layout_from_another_process_compares_with_one_from_this():
    async def parse_apart(version):
        pool = Pool()

        def read(html, reader):
            return pool.run_apart(len(html), reader, PageTree(html))

        with closing(pool):
            await version.parse_with(SimpleNamespace(read=read))

    html = "<main class=page>" + "<div class=row><a href=/a>link</a>" * 3000
    here, there = (Version(URL, URL, html, 0, str) for _ in range(2))
    with ThreadPoolExecutor(1) as thread:  # pytest-twisted has a loop running in this one
        thread.submit(asyncio.run, parse_apart(there)).result()
    there.html = ""  # so that its lines can only be the other process's
    ours, theirs = (
        [(line.key, line.block.kind, line.block.place) for line in each.regions.layout.lines]
        for each in (here, there)
    )
    assert len(ours) == 3000 and ours == theirs
