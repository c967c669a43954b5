"""Crawls a site again and says what has changed, with `since`.

A downloader middleware adds the earlier crawl's validators to each request, and turns a 304 into
the stored page, so that later stages and the user's code get an ordinary response
(`validation.py`). Most such pages are not parsed again (`reuse.py`). Each other page is compared
with its earlier version, and refetches and a sample of pages show which differences are noise
(`noise_detector.py`). The rows are compared once the callback has ended. A page or a variant that
has not changed keeps the trap learner's earlier verdict.

Earlier pages that nothing links to any more are requested last. When a run ends, the two crawls are
diffed, and the ledger notes the counts and the first rows for `report.py`.
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given, when_in_identity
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
    reporter=f"{__name__}.report.RefreshReporter",
    was_on=when_in_identity("since"),
    needs=("blocks", "diff"),
)
