"""A 3,000-page crawl killed five times, on many seeds: python -m benchmarks.kills [SEEDS]"""

import sys
import tempfile

from fixtures.commands import crawl_with_kills
from fixtures.pages import tree
from fixtures.server import Server

PAGES = 3000

if __name__ == "__main__":
    for seed in range(1, 1 + int([*sys.argv, 10][1])):
        with Server(tree(PAGES)) as server, tempfile.TemporaryDirectory() as folder:
            rows, repeats = crawl_with_kills(folder, server, seed, PAGES)
        distinct = len({row["url"] for row in rows})
        print(
            f"seed {seed}: {len(rows)} rows, {distinct} distinct, {repeats} repeats at most",
            flush=True,
        )
        if not len(rows) == distinct == PAGES:
            raise SystemExit("A page was lost or doubled.")
