"""Pages found and requests spent on real web software and published manuals, over sockets.

A crawl passes if it ends by itself with every real page in the feed. It is stopped at
30 x real + 1,000 requests. `python -m benchmarks.corpus` replays the same sites much faster.
"""

import argparse
import contextlib
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.software import crawls, outcome, sites, table
from benchmarks.software.serving import serving


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.software", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=sites.HELP)
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="our crawls of each")
    parser.add_argument("--stock", action="store_true", help="also run stock Scrapy")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep feeds and logs there")
    parser.add_argument("--serve", action="store_true", help="only serve, until interrupted")
    args = parser.parse_args()
    args.names = sites.chosen(parser, args.names)
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def serve(names):
    with contextlib.ExitStack() as stack:
        for name in names:
            app, real = stack.enter_context(serving(name))
            print(f"{name:12}{app.start_url}  {len(real)} real pages", flush=True)
        signal.pause()


def compare(names, runs, with_stock, folder):
    """Print the table, and return whether all our runs passed."""
    results = []
    print(table.heading(with_stock), flush=True)
    for name in names:
        stock = crawls.stock(name, folder / name / "stock") if with_stock else None
        for run in range(1, runs + 1):
            ours = crawls.ours(name, folder / name / f"run-{run}")
            print(table.row(name, run, ours, stock if run == 1 else None), flush=True)
            results.append((name, ours))
    print(outcome.summary(results))
    return not any(ours.faults for _, ours in results)


def main():
    args = arguments()
    # The servers are in process groups of their own, so only our clean-up ends them.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    if args.serve:
        return serve(args.names)
    with tempfile.TemporaryDirectory() as scratch:
        passed = compare(args.names, args.runs, args.stock, args.keep or Path(scratch))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
