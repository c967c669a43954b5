"""Every feature and command against a plain crawl: python -m benchmarks.features [SITE ...]

A SITE is the name of a package of documentation, or a folder with an index.html. Each case is
compared with the plain crawls just before and after it. `together` is Markdown, all fields, a
selector, checks and a WARC.
"""

import argparse
import os
import re
import shutil
import statistics
import sys
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path

from benchmarks.feature_cases import STORED, STORED_AGAIN, Run, all_cases, crawl
from benchmarks.measure import measure
from fixtures.pdfs import pdf
from fixtures.services import DOCUMENTATION, Nginx, Redis, free_port
from sitecrawler.config.credentials import PASSWORD

SMALL, LARGE = "git-doc", "postgresql-doc-15"
SITES = {SMALL: Path("/usr/share/doc/git-doc"), **DOCUMENTATION}
DOCUMENTS = 20
CRAWLS_BETWEEN_PLAIN_ONES = 6

_FOR_MEMBERS = """
location / {
    set $given $http_cookie$http_authorization;
    if ($given !~ SECRET) { return 302 /login; }
}
location = /robots.txt { return 404; }
location = /login {
    if ($request_method = POST) { add_header Set-Cookie session=SECRET; return 303 /; }
    default_type text/html;
    return 200 '<title>Sign in</title><form method=post><input name=user>
        <input type=password name=password><button>Sign in</button></form>';
}"""
_WITH_DOCUMENTS = """
location /documents/ { root FOLDER; types { text/html html; application/pdf pdf; } }"""


class Stage(ExitStack):
    """One site as each case needs it: open, for members, behind a proxy and on another port."""

    secret = "0f3a9c51e7b24d68a1c5"

    def __init__(self, name):
        super().__init__()
        self.folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._root, self._servers = SITES.get(name, Path(name)).resolve(), []
        self.may_render = name == LARGE  # the scripts of others may come from other hosts
        self.site = self._serve(_WITH_DOCUMENTS.replace("FOLDER", str(self.folder)))
        self.members = self._serve(_FOR_MEMBERS.replace("SECRET", self.secret))
        self.other = self._serve()
        # nginx answers a request for a proxy from its own folder. Nothing else knows this port.
        self.proxy, self.behind_proxy = self._serve(), f"http://127.0.0.1:{free_port()}/"
        self.redis = self.enter_context(Redis(self.folder / "redis"))
        self.cookies = self.folder / "cookies.txt"
        self.cookies.write_text(f"127.0.0.1\tFALSE\t/\tFALSE\t0\tsession\t{self.secret}\n")
        self.documents = self._write_documents()
        self.plain = crawl("plain crawl", [self.site.url])
        self._store_crawls()

    def _serve(self, locations=""):
        folder = tempfile.mkdtemp(dir=self.folder)
        self._servers.append(self.enter_context(Nginx(folder, self._root, locations=locations)))
        return self._servers[-1]

    def _write_documents(self):
        (folder := self.folder / "documents").mkdir()
        for number in range(DOCUMENTS):
            text = "\n".join(f"Line {line} of document {number}." for line in range(50))
            (folder / f"{number}.pdf").write_bytes(pdf(*[text] * 5, title=f"Document {number}"))
        links = "".join(f"<a href={number}.pdf>{number}</a>" for number in range(DOCUMENTS))
        (folder / "index.html").write_text(f"<title>Documents</title>{links}")
        return self.site.url + "documents/"

    def _store_crawls(self):
        """Make the two crawls that the commands read, and learn from them what the site has."""
        (first := self.folder / Path(STORED).parent.name).mkdir()
        measure(self.plain.command, first)
        shutil.copytree(first, self.folder / Path(STORED_AGAIN).parent.name)
        rows = Run(first, self._take_served(), 0).rows()
        self.rows, self.deepest = len(rows), max(rows, key=lambda row: row["depth"])["url"]
        self.url_list = self.folder / "urls.txt"
        self.url_list.write_text("\n".join(row["url"] for row in rows))

    def _take_served(self):
        return sum(len(server.take_pages()) for server in self._servers)

    def run(self, case):
        self.redis.client.flushall()
        with tempfile.TemporaryDirectory(dir=self.folder) as folder:
            cost = measure(case.command, folder, says=case.says)
            if not case.did_its_work(Run(Path(folder), self._take_served(), self.rows)):
                raise SystemExit(f"{case.name} did not do its work: {case.command}")
        print(f"  {case.name:34}{cost}", file=sys.stderr, flush=True)
        return cost


def batches_of(cases):
    """Yield the cases that run between two plain crawls. The commands are quick, so all do."""
    crawls = [case for case in cases if case.is_crawl]
    for first in range(0, len(crawls), CRAWLS_BETWEEN_PLAIN_ONES):
        yield crawls[first : first + CRAWLS_BETWEEN_PLAIN_ONES]
    if commands := [case for case in cases if not case.is_crawl]:
        yield commands


def measure_site(name, pattern, rounds):
    """Return the site's title, and each case's seconds and multiples in each round."""
    figures = defaultdict(list)
    with Stage(name) as stage:
        cases = [case for case in all_cases(stage) if re.search(pattern, case.name)]
        before = stage.run(stage.plain)
        for batch in list(batches_of(cases)) * rounds:
            figures[stage.plain.name].append((before.wall, 1, 1))
            costs, after = list(map(stage.run, batch)), stage.run(stage.plain)
            wall, cpu = (before.wall + after.wall) / 2, (before.cpu + after.cpu) / 2
            for case, cost in zip(batch, costs, strict=True):
                multiples = cost.wall / wall / case.sites, cost.cpu / cpu / case.sites
                figures[case.name].append((cost.wall, *multiples))
            before = after
    return f"{name}, {stage.rows:,} pages", figures


def print_table(by_site):
    titles = (f"{title} | × time | × CPU" for title in by_site)
    print(f"| Case | {' | '.join(titles)} |\n|---|{'--:|' * 3 * len(by_site)}")
    for name in dict.fromkeys(max(by_site.values(), key=len)):
        cells = []
        for figures in by_site.values():
            medians = [statistics.median(each) for each in zip(*figures.get(name, ()), strict=True)]
            cells.append("{:.2f} s | {:.2f} | {:.2f}".format(*medians) if medians else " | | ")
        print(f"| {name} | {' | '.join(cells)} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sites", nargs="*", default=[SMALL, LARGE], metavar="SITE")
    parser.add_argument("--cases", default="", metavar="REGEX", help="run those that it is in")
    parser.add_argument("--rounds", type=int, default=1)
    options = parser.parse_args()
    os.environ[PASSWORD] = "any password"
    print_table(dict(measure_site(name, options.cases, options.rounds) for name in options.sites))


if __name__ == "__main__":
    main()
