"""Follows only one "next" control from page to page, with `next_selector`.

Every other link is skipped. The chain ends at a page with no such control, at a page that repeats
an earlier one, or where the control's page number does not advance.
"""

from typing import Any

from sitecrawler.config.feature import Feature, when_given
from sitecrawler.config.options import SCOPE, Option, css_selector
from sitecrawler.utils.errors import RefusedError


def _configure(values: dict[str, Any]) -> None:
    if values.get("next_selector") and not values.get("follow", True):
        raise RefusedError("next_selector follows links, so it cannot go with follow=false.")


FEATURE = Feature(
    plugin=f"{__name__}.plugin.NextPagePlugin",
    is_on=when_given("next_selector"),
    options={
        SCOPE: [Option("next_selector", "CSS", 'follow only this "next" control', css_selector)]
    },
    configure=_configure,
    identity=lambda arguments: {"next_selector": arguments.get("next_selector") or None},
)
