"""Names and reads the notes that the core keeps about a crawl as a whole."""

from collections.abc import Mapping
from typing import Any

# The id of a start URL follows this prefix, and the note says why that URL gave no page.
FAILED_START = "failed start "
# This note names the release that made the stored rows, if no code of the user's has altered them.
STANDARD_ROWS = "standard rows"


MATCHED = "pattern matched "  # followed by an include or exclude pattern that has matched a URL


def finish_reason(notes: Mapping[str, Any]) -> str:
    """Return why the crawl's last run ended. It is empty during a run, and after a kill."""
    return str((notes.get("ended") or {}).get("reason", ""))


def follows_links(notes: Mapping[str, Any]) -> bool:
    """Return False for a crawl of only the URLs that it was given."""
    return bool(notes.get("identity", {}).get("follow", True))


def patterns_in(stored: str | list[str] | None) -> list[str]:
    """Return the patterns of a crawl's identity, which has one as text and several as a list."""
    return [stored] if isinstance(stored, str) else stored or []
