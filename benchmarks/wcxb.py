"""Labelled real pages, and the word F1 of a text against a label.

The pages are those of WCXB, the Web Content eXtraction Benchmark, by Murrough Foley (CC BY 4.0).
A folder of them has html/ID.html.gz and ground-truth/ID.json.
"""

import gzip
import json
import re
import zlib
from collections import Counter
from typing import NamedTuple
from urllib.parse import urlsplit

FOLDS = 6


class Page(NamedTuple):
    name: str
    kind: str
    fold: int  # the same for all pages of a site
    html: str
    label: str


def pages_in(folder):
    for path in sorted(folder.glob("ground-truth/*.json")):
        facts = json.loads(path.read_text())
        kind = facts["_internal"]["page_type"]
        site = urlsplit(facts["url"] or "").netloc.removeprefix("www.") or path.stem
        html = gzip.decompress((folder / "html" / f"{path.stem}.html.gz").read_bytes())
        yield Page(
            path.stem,
            kind["primary"] if isinstance(kind, dict) else kind,
            zlib.crc32(site.encode()) % FOLDS,
            html.decode(errors="replace"),
            facts["ground_truth"]["main_content"] or "",
        )


def words(text):
    return re.findall(r"\w+", text.lower())


def f1(text, label):
    got, wanted = Counter(words(text)), Counter(words(label))
    return 2 * (got & wanted).total() / (got.total() + wanted.total()) if got or wanted else 1.0
