"""Compares a run's arguments with those that define the stored crawl, which are its identity.

A resume with other patterns, more start URLs or a longer URL list is a correction. Any other
difference is refused.
"""

from collections.abc import Mapping
from typing import Any

from sitecrawler.config.registry import FEATURES
from sitecrawler.ledger.formats import upgrade_identity
from sitecrawler.utils.errors import RefusedError

# This note has what is left to do of a correction. While it has REWRITING, no worker may join.
CORRECTION, REWRITING = "correction", "is_rewriting"
ROOM_GIVEN_BACK = "room given back"

_CORRECTABLE = {name for feature in FEATURES.values() for name in feature.corrects}

_Identity = Mapping[str, Any]


def check_identity(name: str, stored: _Identity, wanted: _Identity, way_out: str) -> str:
    """Return the crawl's first start URL, or raise `RefusedError` if it cannot be resumed so."""
    upgraded = upgrade_identity(stored)
    ways_out = f"add -a fresh=true to replace the crawl, or {way_out} to start another"
    # The URL list is compared first, since its first URL stands in as the start URL.
    for argument in ("url_list", *stored, *wanted):
        before, now = upgraded.get(argument), wanted.get(argument)
        may_differ = argument in _CORRECTABLE and (argument != "url_list" or now)
        if now not in (before, stored.get(argument)) and not may_differ:
            raise RefusedError(
                f"The crawl {name} was started with {_spell(argument, before)}, and this command "
                f"has {_spell(argument, now)}. Give the same {argument} to go on with it, "
                f"{ways_out}."
            )
    given = starts_in(wanted)
    starts = [
        raw if raw in given else url
        for raw, url in zip(*map(starts_in, (stored, upgraded)), strict=True)
    ]
    # The first may be in the list, where `Arguments.led_by` looks for it.
    for url in starts["url_list" in wanted :]:
        if url not in given:
            raise RefusedError(
                f"The crawl {name} was started with start_url={url}, which this command lacks. A "
                f"resume may add start URLs, but not drop one. Give the same start_url to go on "
                f"with it, {ways_out}."
            )
    return str(starts[0])


def needs_correction(notes: Mapping[str, Any], wanted: _Identity) -> bool:
    """Return whether the records do not yet agree with these arguments."""
    is_half_done = (notes.get(CORRECTION) or {}).get(REWRITING)
    return bool(is_half_done or differences(notes["identity"], wanted))


def differences(stored: _Identity, wanted: _Identity) -> list[str]:
    """Name the correctable arguments in which two identities differ. Order does not count."""
    before, now = (set(starts_in(upgrade_identity(each))) for each in (stored, wanted))
    others = (name for name in sorted(_CORRECTABLE) if not name.endswith("start_url"))
    changed = [name for name in others if stored.get(name) != wanted.get(name)]
    return ["start_url"] * (before != now) + changed


def starts_in(identity: _Identity) -> list[str]:
    return [identity.get("start_url", ""), *identity.get("further start_url", ())]


def _spell(argument: str, value: object) -> str:
    if value is None:
        return "follow=true" if argument == "follow" else f"no {argument}"
    if isinstance(value, list):
        return " and ".join(_spell(argument, each) for each in value)
    return f"{argument}={str(value).lower() if isinstance(value, bool) else value}"
