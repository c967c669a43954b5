"""The report's lists of traps and of kinds of variant, each with the command that exempts it."""

import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from sitecrawler import settings
from sitecrawler.config.registry import OPTIONS
from sitecrawler.ledger.notes import patterns_in
from sitecrawler.ledger.protocols import Archive, Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, Entry, Outcome, Tally
from sitecrawler.output.report.listing import Listing, Topic
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.tables import family_of, may_be_endless
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import capitalised
from sitecrawler.utils.url_families import url_family

_MOST_KINDS = 10_000
# The crawl does not store the values of these arguments in a form that a command could repeat.
_NOT_STORED = ("url_list", "spider")
_MORE_URLS = 1000
_WRITES = "It resumes the crawl and writes pages.jsonl, unless you name another file with -O."
_EXEMPTION = ("Command$", "Warning")
_VARIANT_KINDS = Topic(
    "Kinds of variant",
    "kind",
    ("What they are", "Example@", "Variants", "Pattern", *_EXEMPTION),
    change="to have the variants of one kind count as pages, run its command. " + _WRITES,
    table="variants",
)


class ExemptCommands:
    """Makes the command that resumes a stored crawl with a trap or a kind of variant exempted.

    `program` begins the command. `place` holds the flags that name the crawl, and is None if they
    would show a secret.
    """

    def __init__(self, archive: Archive, program: str, place: str | None) -> None:
        notes = archive.notes()
        unasked = (each for each in archive.tally() if _was_not_asked_for(each))
        self._cap = sum(each.urls for each in archive.tally()) + _MORE_URLS
        self._cap -= sum(each.urls for each in unasked)
        has_credentials = notes.get("signed in") or notes.get("credentials")
        is_known = place and not has_credentials and not notes["identity"].keys() & _NOT_STORED
        self._start = (
            f"{program} {shlex.join(_resume_arguments(notes))} {place}" if is_known else ""
        )

    def command(self, pattern: str, is_endless: bool) -> str:
        """Return the command for a pattern, with a page cap if its URLs may be endless."""
        # Quoted even where a shell would not need it, since a reader may edit it.
        quoted = "'" + pattern.replace(" ", "%20").replace("'", "'\\''") + "'"
        flags = f"--exempt {quoted}" + f" --max-pages {self._cap}" * is_endless
        return spelt(f"{self._start or 'Your own command, with'} {flags}")

    def warning(self, is_endless: bool) -> str:
        text = f"These URLs may be endless, so the command stops after about {_MORE_URLS:,} more."
        return text * is_endless


def _was_not_asked_for(urls: Tally) -> bool:
    is_refused = urls.outcome == Outcome.SKIPPED and urls.reason != Reason.NOT_HTML
    return is_refused or urls.outcome in PENDING


def _resume_arguments(notes: Notes) -> Iterator[str]:
    """Yield the command-line arguments that a resume has to repeat."""
    identity = dict(notes["identity"])
    yield from [identity.pop("start_url"), *identity.pop("further start_url", ())]
    for reporter in reporters_of(notes):
        reporter.amend_arguments(identity)
    if notes.get("keeps_variants"):
        identity["keep"] = "all"
    for name, value in identity.items():
        flag = OPTIONS[name].flag if name in OPTIONS else "--" + name
        if value is True:
            yield flag
        elif value is False:
            if name in OPTIONS and OPTIONS[name].is_on:
                yield OPTIONS[name].negated_flag
        elif value is not None:
            values = patterns_in(value) if name in ("include", "exclude") else [value]
            yield from (f"{flag}={each}" for each in values)
    for name, value in notes.get("settings", {}).items():
        if value != str(getattr(settings, name, None)):
            yield from ["-s", f"{name}={value}"]


@dataclass(slots=True)
class _Kind:
    """The variants of one family and reason."""

    example: str
    count: int = 0


class ExemptionLists:
    """Fills the lists of traps and of kinds of variant."""

    def __init__(self, commands: ExemptCommands) -> None:
        self._commands = commands
        self._kinds: dict[tuple[str, Reason], _Kind] = {}
        self._endless: set[str] = set()  # the patterns that cover URLs which may have no end

    def add(self, entry: Entry) -> None:
        if entry.outcome is Outcome.VARIANT:
            key = family_of(entry), entry.reason
            if key in self._kinds or len(self._kinds) < _MOST_KINDS:
                self._kinds.setdefault(key, _Kind(entry.url)).count += 1
        elif may_be_endless(entry):
            self._endless.add(entry.group)
            if len(self._endless) < _MOST_KINDS:
                self._endless.add(url_family(entry.url))

    def traps(self, topic: Topic, rows: Iterable[tuple[object, ...]]) -> Listing:
        """Return the list of traps, with a command after each row's last cell, its pattern."""
        change = f"{topic.change} To have a trap's URLs read, run its command. {_WRITES}"
        listing = Listing(topic._replace(columns=topic.columns + _EXEMPTION, change=change))
        for cells in rows:
            listing.add(*cells, *self._advice(str(cells[-1])))
        return listing

    def variant_kinds(self) -> Listing:
        listing = Listing(_VARIANT_KINDS)
        for (family, reason), kind in sorted(self._kinds.items(), key=lambda each: -each[1].count):
            meaning = capitalised(reason.meaning)
            listing.add(meaning, kind.example, kind.count, family, *self._advice(family))
        return listing

    def _advice(self, pattern: str) -> tuple[str, str]:
        is_endless = pattern in self._endless
        return self._commands.command(pattern, is_endless), self._commands.warning(is_endless)
