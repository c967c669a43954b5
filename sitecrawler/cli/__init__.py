"""`sitecrawler`: Scrapy's command line with this project's settings, in any folder."""

import gc
import os
import re
import sys

from sitecrawler.model.errors import ExitCode

_LOOKS_LIKE_URL = re.compile(r"[.:/]|^localhost$", re.IGNORECASE)
_OUTPUT_OPTION = re.compile(r"-[oO]|--output|--overwrite-output|(?:-s|--set=)?FEEDS=")


def expand(arguments: list[str]) -> list[str]:
    """Turn `URL [options]` into the crawl command that it stands for."""
    if not arguments or arguments[0].startswith("-") or not _LOOKS_LIKE_URL.search(arguments[0]):
        return arguments
    url, *rest = arguments
    output = [] if any(map(_OUTPUT_OPTION.match, rest)) else ["-O", "pages.jsonl"]
    return ["crawl", "site", "-a", f"start_url={url}", *output, *rest]


def main() -> None:
    os.environ["SCRAPY_SETTINGS_MODULE"] = "sitecrawler.settings"
    sys.path.append(os.getcwd())  # for the user's own components, after all that is installed
    gc.set_threshold(100_000)  # importing makes many objects and no garbage
    try:
        from scrapy.cmdline import execute

        execute(["sitecrawler", *expand(sys.argv[1:])])
    except KeyboardInterrupt:  # outside a running crawl, which handles its own
        print("Interrupted. Run the same command again.", file=sys.stderr)
        sys.exit(ExitCode.UNFINISHED.value)
