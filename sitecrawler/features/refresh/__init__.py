"""Crawls a site again and says what has changed, with `since`.

A downloader middleware adds the validators of the earlier crawl, and turns a 304 into the stored
page (`validation.py`). Most such pages are not parsed again (`reuse.py`). Each other page is
compared with its earlier version, and second fetches show which differences are noise
(`evidence.py`). Earlier pages that nothing links to any more are requested at the end.
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import OUTPUT, SELECTORS, Option, line_of_text
from sitecrawler.utils.errors import RefusedError

_SINCE = Option(
    "since", "CRAWL", "refresh an earlier crawl, and add the column change", line_of_text
)
_ACCEPT_REMOVAL = Option("accept_removal", "", "believe a refresh that finds most pages gone")


def _configure(values: dict[str, Any]) -> None:
    if "since" in values and any(prefix + "change" in values for prefix in SELECTORS):
        raise RefusedError("since adds the column change. Give your selector another name.")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.RefreshPlugin",
    is_on=when_given("since"),
    options={OUTPUT: [_SINCE, _ACCEPT_REMOVAL]},
    configure=_configure,
    identity=lambda arguments: {"since": "an earlier crawl"} if arguments.get("since") else {},
    needs=("diff",),
)
