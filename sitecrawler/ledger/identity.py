"""Refuses to go on with a stored crawl that this run would corrupt."""

import json
from collections.abc import Mapping
from typing import Any

from sitecrawler.config.secrets import UrlTokens
from sitecrawler.utils.errors import RefusedError


def check_identity(
    name: str, stored: Mapping[str, Any], wanted: Mapping[str, Any], way_out: str
) -> None:
    # A list comes first, since its first URL stands in as the start URL.
    for argument in ("url_list", *stored, *wanted):
        before, now = stored.get(argument), wanted.get(argument)
        # An earlier release stored the start URLs with their tokens.
        if argument.endswith("start_url") and before and before != now:
            tokens = UrlTokens([stored["start_url"], *stored.get("further start_url", ())])
            before = json.loads(tokens.hidden(json.dumps(before)))
        if before != now:
            raise RefusedError(
                f"The crawl {name} was started with {_spell(argument, before)}, and this command "
                f"has {_spell(argument, now)}. Give the same {argument} to go on with it, "
                f"or {way_out} to start another."
            )


def _spell(argument: str, value: object) -> str:
    if value is None:
        return "follow=true" if argument == "follow" else f"no {argument}"
    if isinstance(value, list):
        return " and ".join(_spell(argument, each) for each in value)
    return f"{argument}={str(value).lower() if isinstance(value, bool) else value}"
