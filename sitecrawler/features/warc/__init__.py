"""Writes every request and response to a WARC file, with `warc`.

A download handler captures the bytes as they go over the wire, and a thread packs them as WARC 1.1
records, without the crawl's secrets. A resume adds to the file, and a new crawl replaces it only
when it has succeeded (`claims.py`).
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, Option, line_of_text
from sitecrawler.utils.errors import require_extra

_WARC = Option("warc", "FILE", "write every request and answer to this .warc.gz", line_of_text)


def _configure(values: dict[str, Any]) -> None:
    if values.get("warc"):
        require_extra("warc", "--warc")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.WarcPlugin",
    is_on=when_given("warc"),
    options={OUTPUT: [_WARC]},
    configure=_configure,
)
