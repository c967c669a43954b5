"""Tells which program this process was started as."""

import sys
from pathlib import Path

SITECRAWLER, SCRAPY = "sitecrawler", "scrapy"

_BY_MODULE = {
    "sitecrawler.__main__": SITECRAWLER,
    "scrapy.__main__": SCRAPY,
    "scrapy.cmdline": SCRAPY,
    "scrapyd.runner": SCRAPY,
}


def started_as() -> str:
    """Return `SITECRAWLER` or `SCRAPY`, or nothing in a user's own program or a notebook."""
    return _BY_MODULE.get(main_module(), "") or script_name()


def script_name() -> str:
    """Return the program's name if it was started by its script, and not with `python -m`."""
    name = Path(sys.argv[0]).name.removesuffix(".exe") if sys.argv else ""
    return name if name in (SITECRAWLER, SCRAPY) else ""


def main_module() -> str:
    """Return the module that `python -m` is running, if any."""
    spec = getattr(sys.modules.get("__main__"), "__spec__", None)
    return str(spec.name) if spec else ""
