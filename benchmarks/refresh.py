"""A crawl of the Python docs from nginx, or of real programs, and its refresh with no change."""

import argparse
import shutil
import statistics
import subprocess
import tempfile
from pathlib import Path

from benchmarks import measure
from benchmarks.software import sites
from benchmarks.software.serving import serving
from fixtures.services import DOCUMENTATION, Nginx


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=5)
    parser.add_argument("names", nargs="*", metavar="NAME", help="programs, such as mediawiki")
    args = parser.parse_args()
    if args.names:
        for name in sites.chosen(parser, args.names):
            measure_program(name)
    else:
        measure_manual(args.runs)


def measure_program(name):
    with tempfile.TemporaryDirectory() as scratch, serving(name) as (app, _):
        for job, more in (("old", []), ("new", ["--since", "old"])):
            before, command = (
                app.requests(),
                measure.sitecrawler(app.start_url, "--job", job, *more),
            )
            cost = measure.measure(command, scratch)
            print(f"{name:12}{job} {app.requests() - before:6,} requests {cost}")
        status = subprocess.check_output(
            measure.sitecrawler("status", "new"), cwd=scratch, text=True
        )
        print(*(line for line in status.splitlines() if "changed" in line), sep="\n")


def measure_manual(runs):
    for name, options in (("plain", []), ("markdown", ["--content", "markdown"])):
        with tempfile.TemporaryDirectory() as scratch:
            pairs = list(measure_pairs(Path(scratch), options, runs))
        seconds = [statistics.median(pair[side][0] for pair in pairs) for side in (0, 1)]
        share = statistics.median(refresh[0] / crawl[0] for crawl, refresh in pairs)
        sent = [pairs[0][side][1] for side in (0, 1)]
        print(
            f"{name:9} {seconds[0]:.2f} s, refreshed in {seconds[1]:.2f} s ({share:.0%}); "
            f"{sent[0]:,} bytes, then {sent[1]:,} ({sent[1] / sent[0]:.2%})"
        )


def measure_pairs(folder, options, runs):
    """The seconds, and the bytes both ways with their headers, of a crawl and of its refresh."""
    traffic = folder / "traffic.log"
    logging = f"log_format traffic '$request_length $bytes_sent'; access_log {traffic} traffic;"
    with Nginx(folder, DOCUMENTATION["python3.11-doc"], logging) as server:

        def run(*arguments):
            cost = measure.measure(measure.sitecrawler(server.url, *arguments, *options), folder)
            server.take_pages()  # which waits for the log
            moved = sum(map(int, traffic.read_text().split()))
            traffic.write_text("")
            return cost.wall, moved

        for _ in range(runs):
            yield run("--job", "old"), run("--job", "new", "--since", "old")
            for job in ("old", "new"):
                shutil.rmtree(folder / job)


if __name__ == "__main__":
    main()
