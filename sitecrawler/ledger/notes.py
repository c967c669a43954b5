"""Names and reads the notes that the core keeps about a crawl as a whole."""

from collections import defaultdict
from collections.abc import Mapping
from typing import Any

# The id of a start URL follows this prefix, and the note says why that URL gave no page.
FAILED_START = "failed start "
# An origin follows this prefix, and the note has its robots.txt and the name that was obeyed.
ROBOTS = "robots "
# Some record has the fact "soft_404".
HAS_SOFT_404S = "has soft 404s"
# This note names the release that made the stored rows, if no code of the user's has altered them.
STANDARD_ROWS = "standard rows"
# A subclass's crawl with extra columns has the first from its start, and the second once its
# `parse` has asked for a standard row.
WATCHES_ROWS = "watches rows"
BUILT_A_ROW = "built a row"


MATCHED = "pattern matched "  # followed by an include or exclude pattern that has matched a URL

# In a crawl of several sites, this note has their number. Once a run has ended, the second has a
# `SiteVerdict` for each site that is not complete.
SITES = "sites"
INCOMPLETE_SITES = "incomplete sites"
# A site's note that counts its URLs which were taken against the caps.
TAKEN = "taken"
_OF_A_SITE = "at "


def site_note(site: str, name: str) -> str:
    """Return the name of a note that is about one of several sites."""
    return f"{_OF_A_SITE}{site} {name}"


def notes_by_site(notes: Mapping[str, Any]) -> defaultdict[str, dict[str, Any]]:
    """Return each site's own notes, under the names that they have in a crawl of one site."""
    found = defaultdict[str, dict[str, Any]](dict)
    for name, value in notes.items():
        if name.startswith(_OF_A_SITE):
            _, site, own = name.split(" ", 2)
            found[site][own] = value
    return found


def finish_reason(notes: Mapping[str, Any]) -> str:
    """Return why the crawl's last run ended. It is empty during a run, and after a kill."""
    return str((notes.get("ended") or {}).get("reason", ""))


def follows_links(notes: Mapping[str, Any]) -> bool:
    """Return False for a crawl of only the URLs that it was given."""
    return bool(notes.get("identity", {}).get("follow", True))


def map_in(notes: Mapping[str, Any]) -> str:
    """Return the mark of the crawl's redirect map. It is empty if its list is no map."""
    return str(notes.get("url list", {}).get("map", ""))


def replayed_in(notes: Mapping[str, Any]) -> str:
    """Return the name of the crawl that a replay is of. It is empty for any other crawl."""
    return str(notes.get("identity", {}).get("replay", ""))


def patterns_in(stored: str | list[str] | None) -> list[str]:
    """Return the patterns of a crawl's identity, which has one as text and several as a list."""
    return [stored] if isinstance(stored, str) else stored or []
