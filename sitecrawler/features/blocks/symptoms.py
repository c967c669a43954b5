"""Counts the signs that a crawl is not getting the site's content, and words them as warnings."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

from sitecrawler.config.scope import scope_in
from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import is_page_control
from sitecrawler.ledger.notes import SITES, notes_by_site
from sitecrawler.ledger.records import Entry
from sitecrawler.page.document import Document
from sitecrawler.page.interstitials import (
    CONSENT,
    SIGN_IN,
    UNKNOWN_KIND,
    interstitial_named_by,
    leads_back,
)
from sitecrawler.page.notices import (
    SAYS_SIGN_IN,
    has_a_control,
    is_challenge,
    is_empty,
    tells_of_downtime,
)
from sitecrawler.utils.urls import parse_url

SYMPTOMS = "symptoms "  # begins the name of each run's note
TEXT_WARNINGS = "warnings"  # the note in which a crawl of format 1 has its symptoms, as text
_SHELL_WORDS = 20
_MOST_WORDS = 300
_MOST_TRACKED = 1000
_MOST_KEPT = 5
_FEWEST_FOR_ONE_PAGE = 5
MOST_PAGES_IF_BLOCKED = 10  # an interstitial may link to a few, such as the terms
_FEW_LINKS = 5
_SCRIPT_SYMPTOMS = ("shells", "blanks")
BOT_WALL = "a bot wall"
SHELL = "a nearly empty shell for JavaScript"
_NEEDS = {
    SIGN_IN: "the site's content needs a login",
    CONSENT: "the site wants a consent that the crawler does not give",
    UNKNOWN_KIND: "the site wants something of a visitor that the crawler does not give",
}


class Symptoms:
    """The symptoms of one site, as one run has seen them or as all runs and workers have."""

    def __init__(self) -> None:
        # The keys are stored. "answers" counts all responses, "walls" the refused ones, and
        # "gates" the possible interstitials.
        self._counts: Counter[str] = Counter()
        self._redirects: Counter[str] = Counter()  # by target
        self._intermediate: set[str] = set()  # the targets that only redirect again
        self._served_in_place: Counter[str] = Counter()  # by an interstitial's first URL
        self._first_with: dict[str, str] = {}  # an interstitial's first URL, by fingerprint
        self._kinds: dict[str, str] = {}  # an interstitial's kind, by URL
        self._first_page = ""
        # The fingerprints of the interstitials that the start URL, and a guessed sitemap, gave.
        self._at_start: set[str] = set()
        self._at_guess: set[str] = set()
        self._shell = ""  # the fingerprint of the start URL's shell
        self._refused: set[str] = set()  # ids, since a blocked URL is fetched again

    @property
    def has_seen_interstitial(self) -> bool:
        """Whether any response was, or led to, what may be a sign-in or consent page."""
        return self._counts["gates"] > 0

    def saw_page(self, entry: Entry, page: Document, renders: bool) -> None:
        redirected = "hops" in entry.facts
        self._counts["answers"] += not redirected
        self._first_page = self._first_page or page.content_hash
        # Copies that lie deeper are a trap's, such as those of a "next" link that never ends.
        is_copy = page.content_hash == self._first_page and entry.depth <= 1
        self._counts["copies"] += is_copy and not redirected
        self._counts["others"] += page.content_hash != self._first_page
        if page.word_count >= _MOST_WORDS:
            return
        if is_challenge(page):
            self._counts["challenges"] += 1
        elif renders and page.has_scripts and not (page.word_count or page.pictures):
            self._counts["blanks"] += 1
        elif (
            page.has_scripts
            and page.word_count < _SHELL_WORDS
            and len(page.links) < 3
            and not renders
        ):
            self._counts["shells"] += 1
            if entry.is_start:  # an app gives its shell for every URL, and blocks nothing
                self._shell = facts_of(entry).get("likeness", "")
        elif is_empty(page) or (len(page.links) < _FEWEST_FOR_ONE_PAGE and tells_of_downtime(page)):
            self._counts["notices"] += 1
        if "gate" in entry.facts and facts_of(entry)["likeness"] != self._shell:
            self._saw_interstitial(entry, page)

    def _saw_interstitial(self, entry: Entry, page: Document) -> None:
        kind, fingerprint = facts_of(entry)["gate"], facts_of(entry)["likeness"]
        redirected = "hops" in entry.facts
        if kind == CONSENT and not (redirected or has_a_control(page)):
            kind = UNKNOWN_KIND  # a title with "cookies" in it may be a bakery's
        has_room = len(self._first_with) < _MOST_TRACKED
        is_known = fingerprint in self._first_with
        self._counts["gates"] += kind != UNKNOWN_KIND or redirected or is_known or not has_room
        if not (is_known or has_room):
            return
        address = parse_url(entry.url).without_query if redirected else entry.url
        first = self._first_with.setdefault(fingerprint, address)
        self._kinds[first] = kind
        self._served_in_place[first] += not redirected
        if entry.depth or (not redirected and interstitial_named_by(entry.url)):
            return
        self._at_start.add(fingerprint)
        is_titled = kind == CONSENT or SAYS_SIGN_IN.search(page.title)
        is_sent_there = redirected and leads_back(entry.url, entry.first_url)
        if is_sent_there or (is_titled and len(page.links) <= _FEW_LINKS):
            self._counts["walled start"] += 1

    def saw_guess(self, fingerprint: str) -> None:
        """Note that a URL which the crawler guessed gave what may be an interstitial."""
        self._at_guess.add(fingerprint)

    def saw_error(self, entry_id: str, is_blocked: bool, redirected: bool) -> None:
        if entry_id not in self._refused:
            self._counts["answers"] += not redirected
            self._counts["walls"] += is_blocked
        if is_blocked:
            self._refused.add(entry_id)

    def saw_served(self, entry_id: str, redirected: bool) -> None:
        """Take a URL's refusal back, now that it has given a page."""
        if entry_id in self._refused:
            self._refused.remove(entry_id)
            self._counts.subtract({"answers": not redirected, "walls": 1})

    def saw_redirect(self, entry: Entry, source: str, target: str, is_mapped: bool) -> None:
        """Count a redirect. Those of a redirect map are meant, even if all lead to one page."""
        is_first_hop = "hops" not in entry.facts
        self._counts["answers"] += is_first_hop
        self._counts["gates"] += bool(interstitial_named_by(target)) or leads_back(target, source)
        if is_mapped or is_page_control(entry):
            return
        address = parse_url(target).without_query
        if address in self._redirects or len(self._redirects) < _MOST_TRACKED:
            self._redirects[address] += 1
        if (source := parse_url(source).without_query) in self._redirects and not is_first_hop:
            self._intermediate.add(source)

    def dump(self) -> dict[str, Any]:
        redirects = dict(self._redirects.most_common(_MOST_KEPT))
        served_in_place = dict(self._served_in_place.most_common(_MOST_KEPT))
        return {
            "counts": dict(self._counts),
            "redirects": redirects,
            "passed": sorted(self._intermediate.intersection(redirects)),
            "stand_ins": served_in_place,
            "at start": sorted(self._at_start)[:_MOST_KEPT],
            "at guess": sorted(self._at_guess)[:_MOST_KEPT],
            "kinds": {
                url: self._kinds[url] for url in redirects | served_in_place if url in self._kinds
            },
        }

    def add(self, dumped: dict[str, Any]) -> None:
        self._counts.update(dumped["counts"])
        self._redirects.update(dumped["redirects"])
        self._intermediate.update(dumped["passed"])
        self._served_in_place.update(dumped["stand_ins"])
        self._kinds.update(dumped["kinds"])
        self._at_start.update(dumped.get("at start", ()))
        self._at_guess.update(dumped.get("at guess", ()))

    def warnings(self, pages: int, only_blocks: bool = False) -> list[str]:
        """Return the warnings or, with `only_blocks`, those that mean most of the site is blocked.

        `pages` counts the whole crawl's rows, some of which may be older than these symptoms.
        """
        findings = {
            "shells": f"gave {SHELL}. To run it, crawl with --render",
            "blanks": "stayed empty although their scripts were run",
            "walls": f"were refused or met a challenge: this looks like {BOT_WALL}. "
            "Ask the site's owner to let the crawler in",
            "notices": "gave an empty page or a notice that the site is unavailable. "
            "Crawl it again later",
        }
        counts = self._counts + Counter(walls=self._counts["challenges"])
        found = [(counts[name], finding) for name, finding in findings.items()]
        responses = max(self._counts["answers"], pages + self._counts["walls"])
        ends = [each for each in self._redirects.most_common() if each[0] not in self._intermediate]
        for target, count in ends[:1]:
            kind = self._kinds.get(target) or interstitial_named_by(target)
            if kind and (kind != UNKNOWN_KIND or count >= _FEWEST_FOR_ONE_PAGE):
                found.append((count, f"redirected to the {kind} page {target}: {_NEEDS[kind]}"))
            elif count >= max(_FEWEST_FOR_ONE_PAGE, responses - 2):
                found.append(
                    (count, f"redirected to one page, {target}, which may be a block page")
                )
        for url, count in self._served_in_place.most_common(1):
            kind = self._kinds[url]
            is_enough = count > 1 or responses == 1
            if count >= _FEWEST_FOR_ONE_PAGE if kind == UNKNOWN_KIND else is_enough:
                found.append((count, f"gave the {kind} page {url}: {_NEEDS[kind]}"))
        copies, is_named = self._counts["copies"], any(2 * count >= responses for count, _ in found)
        has_others = self._counts["others"] or pages > MOST_PAGES_IF_BLOCKED
        if copies >= _FEWEST_FOR_ONE_PAGE and not (has_others or is_named):
            found.append(
                (copies, "gave one and the same page, which may be a notice or a block page")
            )
        left_out = [findings[name] for name in _SCRIPT_SYMPTOMS] * only_blocks
        warnings = [
            f"{count:,} of {responses:,} URLs {finding}."
            for count, finding in found
            if count > 0 and 2 * count >= responses + only_blocks and finding not in left_out
        ]
        is_everywhere = self._at_start & self._at_guess and not self._counts["others"]
        is_start_blocked = self._counts["walled start"] or is_everywhere
        if is_start_blocked and responses <= MOST_PAGES_IF_BLOCKED and not warnings:
            url, kind = next(iter(self._kinds.items()))
            warnings.append(f"The start URL gave the {kind} page {url}: {_NEEDS[kind]}.")
        return warnings


def sum_symptoms(notes: Mapping[str, Any]) -> Symptoms:
    """Add up the symptoms that all runs and workers have noted."""
    symptoms = Symptoms()
    for name, dumped in notes.items():
        if name.startswith(SYMPTOMS):
            symptoms.add(dumped)
    return symptoms


def symptom_warnings(notes: Mapping[str, Any], pages: int = 0) -> list[str]:
    """Return the symptoms of a stored crawl of one site as warnings."""
    return [*notes.get(TEXT_WARNINGS, ()), *sum_symptoms(notes).warnings(pages)]


def warnings_by_site(notes: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the warnings of each site of a stored crawl that has any."""
    if notes.get(SITES):
        found = {site: symptom_warnings(own) for site, own in notes_by_site(notes).items()}
    else:
        found = dict.fromkeys(scope_in(notes, "").site_names, symptom_warnings(notes))
    return {site: warnings for site, warnings in found.items() if warnings}
