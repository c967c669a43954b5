"""Pages found and requests spent on real web software, beside stock Scrapy.

A run passes if it ends by itself with each real page in the feed once, after at most
3 x real + 500 requests and with at most 3 x real + 50 rows. Any crawl is stopped at twice
that many requests.
"""

import argparse
import contextlib
import signal
import sys
import tempfile
from pathlib import Path

from benchmarks.software import crawls, programs, table
from benchmarks.software.serving import serving


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.software", description=__doc__)
    known = ", ".join(programs.NAMES)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"{known} (default: all)")
    parser.add_argument("--runs", type=int, default=1, metavar="N", help="our crawls of each")
    parser.add_argument("--no-stock", action="store_true", help="leave out stock Scrapy")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep feeds and logs there")
    parser.add_argument("--serve", action="store_true", help="only serve, until interrupted")
    args = parser.parse_args()
    args.names = list(dict.fromkeys(args.names or programs.NAMES))
    if unknown := [name for name in args.names if name not in programs.NAMES]:
        parser.error(f"no program is named {unknown[0]}: choose from {known}")
    if args.runs < 1:
        parser.error("--runs must be at least 1")
    return args


def serve(names):
    with contextlib.ExitStack() as stack:
        for name in names:
            app, real = stack.enter_context(serving(name))
            print(f"{name:12}{app.origin}/  {len(real)} real pages", flush=True)
        signal.pause()


def compare(names, runs, with_stock, folder):
    """Print the table, and return whether all our runs passed."""
    passed = True
    print(table.heading(with_stock), flush=True)
    for name in names:
        stock = crawls.stock(name, folder / name / "stock") if with_stock else None
        for run in range(1, runs + 1):
            ours = crawls.ours(name, folder / name / f"run-{run}")
            print(table.row(name, run, ours, stock if run == 1 else None), flush=True)
            passed = passed and not ours.faults
    return passed


def main():
    args = arguments()
    # The servers are in process groups of their own, so only our clean-up ends them.
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    if args.serve:
        return serve(args.names)
    with tempfile.TemporaryDirectory() as scratch:
        passed = compare(args.names, args.runs, not args.no_stock, args.keep or Path(scratch))
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
