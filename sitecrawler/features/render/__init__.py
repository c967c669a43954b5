"""Runs a page's scripts in Chromium where they add to it, with `render`.

The browser is given the response that was already fetched. Its other requests are intercepted
through the DevTools protocol and sent to Scrapy's downloader, so the crawl's rules have no second
copy. That is why this uses Playwright itself, and not scrapy-playwright, whose browser does its own
fetching. Samples show which page templates need a browser (`templates.py`), and a page with scripts
is held until its template's samples are in (`tracker.py`). Messages and stored records call a
template a "kind" of page.

A loaded page is scrolled, and then its controls are pressed (`presses.py`) behind a guard on its
requests (`press_guard.py`). `lists.js` keeps the rows that either brings.
"""

from enum import StrEnum
from typing import Any

from sitecrawler.config.feature import Feature, when_given, when_in_identity
from sitecrawler.config.options import SCOPE, TRUTHS, Option


class Render(StrEnum):
    """The values of the argument `render`."""

    NEVER = ""
    AS_NEEDED = "true"
    ALWAYS = "always"


def _render(text: str) -> Render:
    if text.lower() == Render.ALWAYS:
        return Render.ALWAYS
    if text.lower() not in TRUTHS:
        raise ValueError(f"must be true, false or always, not {text!r}")
    return Render.AS_NEEDED if TRUTHS[text.lower()] else Render.NEVER


def _configure(values: dict[str, Any]) -> None:
    values["keeps_routes"] = bool(values.get("render"))


_HELP = "run scripts where needed; --render always on all"

FEATURE = Feature(
    plugin=f"{__name__}.plugin.RenderPlugin",
    is_on=when_given("render"),
    options={SCOPE: [Option("render", "", _HELP, _render, words=("always",))]},
    configure=_configure,
    identity=lambda arguments: {"render": how.value} if (how := arguments.get("render")) else {},
    reporter=f"{__name__}.report.RenderReporter",
    was_on=when_in_identity("render"),
    needs=("controls",),
)
