"""Puts the report together."""

import base64
import hashlib
import shlex
import time
from collections import Counter
from collections.abc import Iterator
from importlib import resources
from urllib.parse import unquote

import jinja2

from sitecrawler.extract.links import is_http, origin_of
from sitecrawler.model.reasons import Reason, Trait
from sitecrawler.reports.counts import Counts
from sitecrawler.reports.html.survey import Survey
from sitecrawler.reports.status import standing_of
from sitecrawler.store.protocols import Archive
from sitecrawler.utils.text import counted, iso_time, printable

_DEPTH_BARS = 10


def render_report(archive: Archive, program: str, redis: str | None) -> Iterator[str]:
    """`redis` has the options that find the crawl, or is None if they may not be shown."""
    notes, standing, survey = archive.notes(), standing_of(archive), Survey(archive)
    start_url, counts = notes["identity"]["start_url"], standing.counts
    home = origin_of(start_url)
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True
    )
    environment.tests["web_address"] = is_http
    environment.filters.update(
        counted=counted,
        number="{:,}".format,
        printable=lambda text: printable(text[:500]),
        short=lambda url: unquote(url.removeprefix(home) if url.startswith(home + "/") else url),
    )
    script, style = _asset("report.js"), _asset("report.css")
    return environment.from_string(_asset("report.html")).generate(
        script=script,
        style=style,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        start_url=start_url,
        site=start_url.split("/")[2],
        made=iso_time(time.time())[:16].replace("T", " ") + " UTC",
        standing=standing,
        counts=counts,
        survey=survey,
        not_checked=_not_checked(counts),
        has_rendered="render" in notes["identity"],
        statuses=sorted(survey.statuses.items()),
        depths=_depth_bars(survey.depths),
        export=f"{program} export {shlex.quote(archive.name)}",
        redis=redis,
    )


def _asset(name: str) -> str:
    return resources.files(__package__).joinpath("assets").joinpath(name).read_text("utf-8")


def _not_checked(counts: Counts) -> list[tuple[int, str, str]]:
    return [
        (count, reason, Reason(reason).meaning)
        for reason, count in counts.skipped.most_common()
        if not Reason(reason).traits & (Trait.ORDINARY | Trait.TRAP)
    ]


def _depth_bars(depths: Counter[int]) -> list[tuple[str, int]]:
    width = max(depths, default=0) // _DEPTH_BARS + 1
    bars: Counter[int] = Counter()
    for depth, count in depths.items():
        bars[depth // width * width] += count
    return [
        (f"{first}–{first + width - 1}" if width > 1 else str(first), count)
        for first, count in sorted(bars.items())
    ]
