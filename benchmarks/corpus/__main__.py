"""Pages found and requests spent on recordings of real web software and published manuals.

The real crawler runs on a simulated network and clock, and the order seeds when answers arrive.
Odd orders also imitate a shared ledger. A site is served only for what is not yet recorded. A
crawl passes if it ends by itself with every real page in the feed, and it is stopped at
30 x real + 1,000 requests.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from benchmarks.corpus import REBUILT
from benchmarks.software import sites
from benchmarks.software.manuals import MANUALS
from benchmarks.software.outcome import Outcome, summary

LINE = "{:11} {:>5} {:>5} {:>5} {:>7} {:>5} {:>8} {:>8} {:>7} {:>5} {:7} {}"
COLUMNS = "site,order,real,found,doubled,rows,requests,per real,seconds,live,ended,result"
LOST_SHOWN = 8


def arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.corpus", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=sites.HELP)
    parser.add_argument("--orders", type=int, default=1, metavar="N", help="crawls of each site")
    parser.add_argument("--first-order", type=int, default=0, metavar="K", help="(default: 0)")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep each NAME-ORDER there")
    parser.add_argument("--jobs", type=int, default=2, metavar="N", help="crawls at a time")
    parser.add_argument("-v", "--verbose", action="store_true", help="show the top URL families")
    args = parser.parse_intermixed_args()
    args.names = sites.chosen(parser, args.names)
    if min(args.orders, args.jobs) < 1:
        parser.error("--orders and --jobs must be at least 1")
    return args


class Replays:
    """Runs each crawl in a process of its own, and ends those that are left when it is closed."""

    def __init__(self, folder, jobs):
        self._folder, self._threads, self._processes = folder, ThreadPoolExecutor(jobs), []

    def start(self, name, order):
        return self._threads.submit(self._run, name, order)

    def _run(self, name, order):
        """The result of the crawl, or the end of its log if it crashed."""
        folder, code = self._folder / f"{name}-{order}", REBUILT
        command = [sys.executable, "-m", "benchmarks.corpus.replay", name, str(order), folder]
        environment = {**os.environ, "PYTHONHASHSEED": "0"}
        while code == REBUILT:
            # A job kept from an earlier run would be resumed.
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir(parents=True)
            with (folder / "crawl.log").open("wb") as log:
                process = subprocess.Popen(command, stdout=log, stderr=log, env=environment)
            self._processes.append(process)
            code = process.wait()
        log = (folder / "crawl.log").read_text(errors="replace")
        if code:
            return f"exit {code}\n{log[-2000:]}"
        errors = [line for line in log.splitlines() if line.startswith(("ERROR", "CRITICAL"))]
        return {**json.loads((folder / "result.json").read_text()), "errors": errors}

    def close(self):
        self._threads.shutdown(wait=False, cancel_futures=True)
        for process in self._processes:
            process.terminate()
        self._threads.shutdown()


def lines(name, order, outcome, result, verbose):
    counts = outcome.real, outcome.found, outcome.doubled, outcome.rows, outcome.requests
    costs = f"{outcome.requests / outcome.real:.2f}", f"{outcome.seconds:.1f}", result["misses"]
    verdict = outcome.cut_short or "itself", "FAIL" if outcome.faults else "ok"
    yield LINE.format(name, order, *counts, *costs, *verdict)
    if errors := result["errors"]:
        yield f"{len(errors)} errors in the log, such as: {errors[0][:200]}"
    for target, fate, more in result["fates"][:LOST_SHOWN]:
        yield f"lost {target}  {fate}  {more}".rstrip()
    if len(result["fates"]) > LOST_SHOWN:
        fates = Counter(fate for _, fate, _ in result["fates"]).most_common()
        yield "all lost: " + ", ".join(f"{count} {fate}" for fate, count in fates)
    for heading in ["requests", "extra rows"] * verbose:
        yield from (f"{heading:10} {count:6} {family}" for family, count in result[heading])


def agreement(name, sets):
    if not (unsteady := sorted(set.union(*sets) - set.intersection(*sets))):
        return f"{name}: the same rows in all {len(sets)} orders"
    return f"{name}: {len(unsteady)} rows DIFFER between orders, such as {' '.join(unsteady[:3])}"


def report(args, replays):
    """Print the table, and return whether every crawl passed."""
    orders = range(args.first_order, args.first_order + args.orders)
    # Order by order, so that two crawls seldom need the servers of one site at once.
    crawls = {(name, order): replays.start(name, order) for order in orders for name in args.names}
    print(LINE.format(*COLUMNS.split(",")), flush=True)
    outcomes, rows = [], defaultdict(list)
    for (name, order), crawl in crawls.items():
        if isinstance(result := crawl.result(), str):
            print(f"{name:11} {order:5} CRASHED with {result}", flush=True)
            continue
        outcome = Outcome(*result["outcome"])
        outcomes.append((name, outcome))
        rows[name].append(set(result["urls"]))
        print(*lines(name, order, outcome, result, args.verbose), sep="\n    ", flush=True)
    for name, sets in rows.items():
        if name in MANUALS and len(sets) > 1:
            print(agreement(name, sets))
    crashed = len(crawls) - len(outcomes)
    print(f"{crashed} CRASHED; " * bool(crashed) + summary(outcomes))
    return not crashed and not any(outcome.faults for _, outcome in outcomes)


def main():
    args = arguments()
    for number in signal.SIGINT, signal.SIGTERM, signal.SIGHUP:
        signal.signal(number, lambda received, _: sys.exit(128 + received))
    with tempfile.TemporaryDirectory() as scratch:
        replays = Replays((args.keep or Path(scratch)).absolute(), args.jobs)
        try:
            return 0 if report(args, replays) else 1
        finally:
            replays.close()


if __name__ == "__main__":
    sys.exit(main())
