"""The command that resumes a stored crawl with a trap or a kind of variant exempted."""

import shlex
from collections.abc import Iterator

from sitecrawler import settings
from sitecrawler.config.registry import OPTIONS
from sitecrawler.core.gate import patterns_in
from sitecrawler.ledger.changes import REFRESHES
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.reasons import TRAP_REASONS, Reason, Trait
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Tally

# The crawl does not store what these were given, or not in a form that may be shown.
_NOT_STORED = ("url_list", "spider")
_MORE_URLS = 1000


class Overruling:
    """`program` begins a command, and `place` names the crawl. It is None if it holds a secret."""

    def __init__(self, archive: Archive, program: str, place: str | None) -> None:
        notes = archive.notes()
        unasked = (each for each in archive.tally() if _was_not_asked_for(each))
        self._cap = sum(each.urls for each in archive.tally()) + _MORE_URLS
        self._cap -= sum(each.urls for each in unasked)
        has_credentials = notes.get("signed in") or notes.get("credentials")
        is_known = place and not has_credentials and not notes["identity"].keys() & _NOT_STORED
        self._start = f"{program} {shlex.join(_words(notes))} {place}" if is_known else ""

    def command(self, pattern: str, is_endless: bool) -> str:
        """For URLs that may have no end, it fetches only so many more."""
        # Quoted even where a shell would not need it, since a reader may edit it.
        quoted = "'" + pattern.replace(" ", "%20").replace("'", "'\\''") + "'"
        flags = f"--exempt {quoted}" + f" --max-pages {self._cap}" * is_endless
        return f"{self._start} {flags}" if self._start else f"Your own command, with {flags}"

    def warning(self, is_endless: bool) -> str:
        text = f"These URLs may be endless, so the command stops after about {_MORE_URLS:,} more."
        return text * is_endless


def may_be_endless(entry: Entry) -> bool:
    """A real page offers only so many links. Those that pages make of themselves may never end."""
    is_self_made = entry.reason in TRAP_REASONS and "doubted" in entry.link_context
    return is_self_made or Trait.MULTIPLIES in entry.reason.traits


def _was_not_asked_for(urls: Tally) -> bool:
    is_refused = urls.outcome == Outcome.SKIPPED and urls.reason != Reason.NOT_HTML
    return is_refused or urls.outcome in PENDING


def _words(notes: Notes) -> Iterator[str]:
    """The arguments that a resume has to repeat."""
    identity = dict(notes["identity"])
    yield from [identity.pop("start_url"), *identity.pop("further start_url", ())]
    if identity.pop("since", None):
        identity["since"] = notes[REFRESHES]["name"]
    if notes.get("keeps_variants"):
        identity["keep"] = "all"
    finds_sitemaps = identity.get("follow", True) and identity["max_depth"] is None
    if identity["sitemaps"] == (finds_sitemaps and not identity["next_selector"]):
        del identity["sitemaps"]
    for name, value in identity.items():
        flag = OPTIONS[name].flag if name in OPTIONS else "--" + name
        if value is True:
            yield flag
        elif value is False:
            yield from [OPTIONS[name].negated_flag] * OPTIONS[name].is_on
        elif value is not None:
            values = patterns_in(value) if name in ("include", "exclude") else [value]
            yield from (f"{flag}={each}" for each in values)
    for name, value in notes.get("settings", {}).items():
        if value != str(getattr(settings, name, None)):
            yield from ["-s", f"{name}={value}"]
