"""Content on real sites that give no hint: python -m benchmarks.boilerplate [NAME ...]

Each site's template marks its body, which is the reference. A copy without that mark, <main>,
<nav>, roles and class names is served on loopback, and crawled whole with `content=text`.
"""

import argparse
import re
import subprocess
import tempfile
import threading
from collections import Counter
from contextlib import contextmanager, suppress
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from statistics import mean
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser

import sitecrawler
from benchmarks import wcxb
from sitecrawler.page.content import main_content
from sitecrawler.page.tree import PageTree

# Each site's Debian package, its folder under usr/share, and the selector of its body.
SITES = {
    "Python": ("python3.11-doc", "doc/python3.11/html", "[role=main]"),
    "PostgreSQL": ("postgresql-doc-15", "doc/postgresql-doc-15/html", ".navheader + div"),
    "Django": ("python-django-doc", "doc/python-django-doc/html", "#yui-main"),
    "Apache": ("apache2-doc", "doc/apache2-doc/manual/en", "#page-content"),
    "Handbook": ("debian-handbook", "doc/debian-handbook/html/en-US", ".docnav.top + div"),
    "Scrapy": ("python-scrapy-doc", "doc/python-scrapy-doc/html", "[role=main]"),
    "CMake": ("cmake-doc", "doc/cmake-data/html", "[role=main]"),
    "GLib": ("libglib2.0-doc", "gtk-doc/html/gio", "table.navigation + div"),
    "Installer": (
        "installation-guide-amd64",
        "doc/installation-guide-amd64/en",
        ".navheader + div",
    ),
    "pytest": ("python-pytest-doc", "doc/python-pytest-doc/html", "[role=main]"),
    "Erlang": ("erlang-doc", "doc/erlang-doc", "#content"),
    "Haddock": ("libghc-pandoc-doc", "doc/libghc-pandoc-doc/html", "#content"),
    # The rules were written without these in view.
    "SQLAlchemy": ("python-sqlalchemy-doc", "doc/python-sqlalchemy-doc/html", "#docs-body"),
    "MkDocs": ("mkdocs-doc", "doc/mkdocs/html", "[role=main]"),
    "Policy": ("debian-policy", "doc/debian-policy/policy.html", "[role=main]"),
    "Node.js": ("nodejs-doc", "doc/nodejs/api", "#apicontent"),
    "Wireshark": ("wireshark-doc", "doc/wireshark/wsug_html_chunked", ".navheader + div"),
}
UNSEEN = "script,style,svg,template,button,select,textarea,[hidden]"


def unpacked(package, scratch):
    subprocess.run(["apt-get", "-qq", "download", package], cwd=scratch, check=True)
    [file] = scratch.glob("*.deb")
    subprocess.run(["dpkg", "-x", file, scratch], check=True)
    return scratch / "usr/share"


def strip_hints(path, selector):
    """Rewrite a page without its hints, and return the words of its body, if it marks one."""
    tree = LexborHTMLParser(path.read_text(errors="replace"))
    body = tree.css_first(selector)
    for node in tree.css("[class],[role]"):
        for name in {"class", "role"} & node.attributes.keys():
            del node.attrs[name]
    if body and body.id:
        del body.attrs["id"]
    path.write_text(re.sub(r"<(/?)(?:main|nav)\b", r"<\1div", tree.html))
    for node in tree.css(UNSEEN):
        node.decompose(recursive=False)
    return Counter(wcxb.words(body.text(separator=" "))) if body else None


@contextmanager
def serving(root):
    class Handler(SimpleHTTPRequestHandler):
        extensions_map = {".html": "text/html; charset=utf-8"}  # noqa: RUF012

        def handle(self):
            with suppress(ConnectionError):  # the crawler reads only the start of a large file
                super().handle()

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=root)) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def scores(texts, references):
    pairs = [(Counter(wcxb.words(text)), references[path]) for path, text in texts.items()]
    precision = mean((got & wanted).total() / (got.total() or 1) for got, wanted in pairs)
    recall = mean((got & wanted).total() / wanted.total() for got, wanted in pairs)
    return f"precision {precision:.3f}  recall {recall:.3f}"


def measure(name, scratch):
    package, folder, selector = SITES[name]
    root = (unpacked(package, scratch) / folder).resolve()
    paths = [path for path in root.rglob("*.html") if not path.is_symlink()]
    references = {path: strip_hints(path, selector) for path in paths}
    with serving(root) as url:
        settings = {"JOBDIR": str(scratch / "job"), "LOG_LEVEL": "ERROR"}
        rows = sitecrawler.crawl(url, settings, content="text").table("pages")
        found = {root / (unquote(x["url"][len(url) :]) or "index.html"): x["content"] for x in rows}
    found = {path: text for path, text in found.items() if references.get(path)}
    alone = {path: main_content(PageTree(path.read_text()), url, markdown=False) for path in found}
    print(f"{name:11}{len(found):5} pages  {scores(found, references)}", end="  ")
    print(f"as lone pages: {scores(alone, references)}", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(SITES))
    for name in parser.parse_args().names or SITES:
        with tempfile.TemporaryDirectory() as scratch:
            measure(name, Path(scratch))


if __name__ == "__main__":
    main()
