"""The feed format `llms`."""

import io
import random

from markdown_it import MarkdownIt

from fixtures.pages import page
from sitecrawler.output.exporters.llms import LlmsExporter


def described(title, description, *links, head=""):
    return page(title, *links, head=f'<meta name=description content="{description}">{head}')


PAGES = {
    "/user-guide/b": described("Second | Docs | Acme", "All about widgets."),
    "/user-guide/": described("Guide | Docs | Acme", "Start here."),
    "/about/": page("About | Acme", head="<link rel=canonical href=https://live.test/about/>"),
    "/hidden": page("Hidden | Acme", head="<meta name=robots content=noindex>"),
    "/copy": page("Copy | Acme", head="<link rel=canonical href=/about/>"),
}
EXPECTED = """# Acme

> All about widgets.

## Pages

- [Acme]({0}/): All about widgets.
- [About]({0}/about/)

## User guide

- [Guide]({0}/user-guide/): Start here.
- [Second]({0}/user-guide/b)
"""


def written(rows):
    exporter = LlmsExporter(file := io.BytesIO())
    exporter.start_exporting()
    for url, title, description in rows:
        exporter.export_item({"url": url, "title": title, "description": description})
    exporter.finish_exporting()
    return file.getvalue().decode()


def test_a_feed_and_an_export_agree(serve, crawl):
    server = serve({"/": described("Acme", "All about widgets.", *PAGES), **PAGES})
    log = crawl.run(server.url, "-O", "llms.txt", "-O", "index.md:llms").log
    assert "The llms.txt leaves out 1 page with noindex" in log
    expected = EXPECTED.format(server.url)
    assert [(crawl.folder / name).read_text() for name in ("llms.txt", "index.md")] == [
        expected
    ] * 2
    assert crawl.command("export", "pages", "-O", "-:llms").out == expected
    assert "lists pages" in crawl.command("export", "urls", "-O", "llms.txt", code=2).log


def test_several_sites_in_any_order():
    rows = [
        (f"http://{host}/v2/{path}", f"{host[0].upper()}: {path}", "")
        for host in ("a.test", "b.test")
        for path in ("one", "optional/x", "optional/y")
    ]
    text = written(rows)
    assert [line for line in text.splitlines() if line.startswith("#")] == [
        *("# A, B", "## A: Pages", "## A: Optional pages", "## B: Pages", "## B: Optional pages")
    ]
    assert "- [one](http://b.test/v2/one)" in text
    assert written(random.Random(0).sample(rows, len(rows))) == text


def test_a_sites_text_stays_text():
    text = "1. a](http://evil.test) <b>*x* _y_ `z` ~~s~~ &amp; my_name\\ #"
    url = "http://a.test/a_(b)?c&copy;"
    tokens = MarkdownIt("js-default", {"html": True}).parse(written([(url, text, text + "\n")]))
    inline = [each.children for each in tokens if each.type == "inline"]
    shown = ["".join(each.content for each in children) for children in inline]
    assert shown == [text, text, "Pages", f"{text}: {text}"]
    [link] = [each for children in inline for each in children if each.type.endswith("_open")]
    assert link.attrs["href"] == "http://a.test/a_%28b%29?c&copy;"
