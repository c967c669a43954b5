"""Content extractors: python -m benchmarks.content [FOLDER]

They are compared on the documentation sites and, if FOLDER holds pages of WCXB, on those. Then
ours is timed on pages of awkward shapes, at two sizes.
"""

import argparse
import random
import re
import time
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser

from benchmarks import wcxb
from fixtures.services import DOCUMENTATION
from sitecrawler.page.content import main_content
from sitecrawler.page.tree import PageTree

SAMPLE = 60
BASE = "http://site.test/"
EXTRACTORS = {
    "sitecrawler": lambda html: main_content(PageTree(html), BASE, markdown=False),
    "trafilatura": lambda html: trafilatura.extract(html) or "",
    "resiliparse": lambda html: extract_plain_text(html, main_content=True),
}
SHAPES = {
    "comments with footers": ("", "<article><p>Well said, {0}.<footer>By {0}</footer></article>"),
    "options": ("<select>", "<option>{0}"),
    "table rows": ("<table><tr><th>a<th>b", "<tr><td>{0}<td><a href=/{0}>x</a>"),
    "lines of code": ("<pre>", "<span class=linenos>{0}</span>x = {0}\n"),
    "links in a paragraph": ("<p>", "See <a href=/{0}><b>{0}</b></a>, "),
}


def timed(extract, pages):
    """The results, and the milliseconds of CPU for each."""
    began = time.process_time()
    found = list(map(extract, pages))
    return found, 1000 * (time.process_time() - began) / len(pages)


def reference(html):
    """The words of the part that the site's own template marks as its body."""
    body = LexborHTMLParser(html).css_first("[role=main], .navheader + div")
    return Counter(wcxb.words(body.text(separator=" "))) if body else None


def on_documentation(site, root):
    paths = random.Random(0).sample(sorted(root.rglob("*.html")), SAMPLE)
    pages = {html: wanted for path in paths if (wanted := reference(html := path.read_text()))}
    unmarked = [re.sub(r' role="\w+"', "", html) for html in pages]  # as most sites are
    print(f"{site}, {len(pages)} pages")
    for name, extract in EXTRACTORS.items():
        found, each = timed(extract, unmarked)
        pairs = list(zip(map(Counter, map(wcxb.words, found)), pages.values(), strict=True))
        recall = mean((got & wanted).total() / wanted.total() for got, wanted in pairs)
        precision = mean((got & wanted).total() / (got.total() or 1) for got, wanted in pairs)
        print(f"  {name}  recall {recall:.2f}  precision {precision:.2f}  {each:.0f} ms a page")


def on_labelled(folder):
    pages = list(wcxb.pages_in(folder))
    print(f"WCXB, {len(pages)} pages")
    for name, extract in EXTRACTORS.items():
        found, each = timed(extract, [page.html for page in pages])
        scores = defaultdict(list)
        for page, text in zip(pages, found, strict=True):
            for kind in ("all", page.kind):
                scores[kind].append(wcxb.f1(text, page.label))
        means = "  ".join(f"{kind} {mean(values):.3f}" for kind, values in sorted(scores.items()))
        print(f"  {name}  {means}  {each:.0f} ms a page")


def by_size():
    print("Markdown of 4,000 and of 40,000")
    for name, (start, part) in SHAPES.items():
        pages = [f"<h1>Big</h1>{start}{''.join(map(part.format, range(n)))}" for n in (4000, 40000)]
        small, large = (
            timed(lambda html: main_content(PageTree(html), BASE, markdown=True), [page] * 3)[1]
            for page in pages
        )
        print(f"  {name:22} {small:5.0f} ms {large:6.0f} ms  {large / small:.1f} times")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path)
    folder = parser.parse_args().folder
    for site, root in DOCUMENTATION.items():
        on_documentation(site, root)
    if folder:
        on_labelled(folder)
    by_size()


if __name__ == "__main__":
    main()
