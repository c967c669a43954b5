"""Content extractors on the documentation sites: python -m benchmarks.content

The reference is the part of each page that the site's own template marks as its body. The
marks are removed first, since most sites have none.
"""

import random
import re
import time
from collections import Counter

import trafilatura
from resiliparse.extract.html2text import extract_plain_text
from selectolax.lexbor import LexborHTMLParser

from fixtures.services import DOCUMENTATION
from sitecrawler.extract.content import main_content

SAMPLE = 60
EXTRACTORS = {
    "html-to-markdown, our cut": lambda html: main_content(
        html, "http://site.test/", markdown=True
    ),
    "trafilatura": lambda html: trafilatura.extract(html, output_format="markdown") or "",
    "resiliparse (text only)": lambda html: extract_plain_text(html, main_content=True),
}


def words(text):
    return Counter(re.findall(r"[^\W_]+", re.sub(r"\]\(<?http[^\n]*?\)", "", text).lower()))


def reference(html):
    body = LexborHTMLParser(html).css_first("[role=main], .navheader + div")
    return words(body.text(separator=" ")) if body else None


def main():
    for site, root in DOCUMENTATION.items():
        paths = random.Random(0).sample(sorted(root.rglob("*.html")), SAMPLE)
        texts = [path.read_text() for path in paths]
        pages = [(re.sub(r' role="\w+"', "", html), reference(html)) for html in texts]
        pages = [(html, wanted) for html, wanted in pages if wanted]
        print(f"{site}, {len(pages)} pages")
        for name, extract in EXTRACTORS.items():
            began = time.process_time()
            found = [extract(html) for html, _ in pages]
            each = 1000 * (time.process_time() - began) / len(pages)
            pairs = [(words(text), wanted) for text, (_, wanted) in zip(found, pages, strict=True)]
            recall = sum((got & want).total() / want.total() for got, want in pairs) / len(pairs)
            precision = sum((got & want).total() / (got.total() or 1) for got, want in pairs) / len(
                pairs
            )
            print(
                f"  {name:27} recall {recall:.2f}  precision {precision:.2f}  {each:.0f} ms a page"
            )


if __name__ == "__main__":
    main()
