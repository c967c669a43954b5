"""Refuses to resume a crawl with arguments that differ from those that defined it."""

from collections.abc import Mapping
from typing import Any

from sitecrawler.ledger.formats import upgrade_identity
from sitecrawler.utils.errors import RefusedError


def check_identity(
    name: str, stored: Mapping[str, Any], wanted: Mapping[str, Any], way_out: str
) -> None:
    """Raise `RefusedError`, naming the first argument that differs from the stored one."""
    upgraded = upgrade_identity(stored)
    # The URL list is compared first, since its first URL stands in as the start URL.
    for argument in ("url_list", *stored, *wanted):
        before, now = upgraded.get(argument), wanted.get(argument)
        if now not in (before, stored.get(argument)):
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
