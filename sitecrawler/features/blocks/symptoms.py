"""Signs that what a crawl is getting is not the site."""

from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from sitecrawler.features.blocks.facts import facts_of
from sitecrawler.features.blocks.refusals import is_a_tool
from sitecrawler.ledger.records import Entry
from sitecrawler.page.document import Document
from sitecrawler.page.forms import SAYS_SIGN_IN
from sitecrawler.page.interstitials import CONSENT, INTERSTITIAL, SIGN_IN, leads_back, wall_named_by
from sitecrawler.page.notices import has_a_control, is_challenge, is_empty, tells_of_downtime
from sitecrawler.utils.urls import parse_url

SYMPTOMS = "symptoms "  # begins the name of each run's note
_SHELL_WORDS = 20
_WALL_WORDS = 300
_MOST_TRACKED = 1000
_MOST_KEPT = 5
_FEWEST_FOR_ONE_PAGE = 5
MOST_AROUND_A_WALL = 10  # pages that it links to, such as the terms and a form to register
_FEW_LINKS = 5
_OF_SCRIPTS = ("shells", "blanks")
_WALL = "a bot wall"
_NEEDS = {
    SIGN_IN: "the site's content needs a login",
    CONSENT: "the site wants a consent that the crawler does not give",
    INTERSTITIAL: "the site wants something of a visitor that the crawler does not give",
}


def without_wall(warnings: Iterable[str]) -> list[str]:
    return [warning for warning in warnings if _WALL not in warning]


def has_bot_wall(warnings: Iterable[str]) -> bool:
    return any(_WALL in warning for warning in warnings)


class Symptoms:
    """One run's. Those of all runs and workers are added up for the warnings."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()  # answers, shells, walls and notices
        self._redirects: Counter[str] = Counter()
        self._passed: set[str] = set()  # of their targets, those that only redirect again
        self._stand_ins: Counter[str] = Counter()  # by the first URL that gave such a page
        self._first_with: dict[str, str] = {}
        self._kinds: dict[str, str] = {}  # of wall, by address
        self._first_page = ""
        # The likenesses of the walls that the start URL, and a guessed sitemap, may have given.
        self._at_start: set[str] = set()
        self._at_guess: set[str] = set()
        self._app = ""  # the likeness of the start URL's shell
        self._refused: set[str] = set()  # ids, since a blocked URL is asked for again

    @property
    def has_met_a_wall(self) -> bool:
        """Whether any answer was, or led to, what may be a sign-in or consent page."""
        return self._counts["gates"] > 0

    def saw_page(self, entry: Entry, page: Document, renders: bool = False) -> None:
        redirected = "hops" in entry.facts
        self._counts["answers"] += not redirected
        self._first_page = self._first_page or page.content_hash
        # Copies that lie deeper are a trap's, such as those of a "next" link that never ends.
        is_copy = page.content_hash == self._first_page and entry.depth <= 1
        self._counts["copies"] += is_copy and not redirected
        self._counts["others"] += page.content_hash != self._first_page
        if page.word_count >= _WALL_WORDS:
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
            if entry.is_start:  # an app gives its shell for every URL, and is no wall
                self._app = facts_of(entry).get("likeness", "")
        elif is_empty(page) or (len(page.links) < _FEWEST_FOR_ONE_PAGE and tells_of_downtime(page)):
            self._counts["notices"] += 1
        if "gate" in entry.facts and facts_of(entry)["likeness"] != self._app:
            self._saw_gate(entry, page)

    def _saw_gate(self, entry: Entry, page: Document) -> None:
        kind, likeness = facts_of(entry)["gate"], facts_of(entry)["likeness"]
        redirected = "hops" in entry.facts
        if kind == CONSENT and not (redirected or has_a_control(page)):
            kind = INTERSTITIAL  # a title alone may be a bakery's
        has_room = len(self._first_with) < _MOST_TRACKED
        is_known = likeness in self._first_with
        self._counts["gates"] += kind != INTERSTITIAL or redirected or is_known or not has_room
        if not (is_known or has_room):
            return
        address = parse_url(entry.url).without_query if redirected else entry.url
        first = self._first_with.setdefault(likeness, address)
        self._kinds[first] = kind
        self._stand_ins[first] += not redirected
        if entry.depth or (not redirected and wall_named_by(entry.url)):
            return
        self._at_start.add(likeness)
        is_titled = kind == CONSENT or SAYS_SIGN_IN.search(page.title)
        is_sent_there = redirected and leads_back(entry.url, entry.first_url)
        if is_sent_there or (is_titled and len(page.links) <= _FEW_LINKS):
            self._counts["walled start"] += 1

    def saw_guess(self, likeness: str) -> None:
        """Note that an address which the crawler made up gave what may be a wall."""
        self._at_guess.add(likeness)

    def saw_error(self, entry_id: str, is_wall: bool, redirected: bool) -> None:
        if entry_id not in self._refused:
            self._counts["answers"] += not redirected
            self._counts["walls"] += is_wall
        if is_wall:
            self._refused.add(entry_id)

    def saw_served(self, entry_id: str, redirected: bool) -> None:
        """Take a URL's refusal back, now that it has given a page."""
        if entry_id in self._refused:
            self._refused.remove(entry_id)
            self._counts.subtract({"answers": not redirected, "walls": 1})

    def saw_redirect(self, entry: Entry, source: str, target: str) -> None:
        is_first_hop = "hops" not in entry.facts
        self._counts["answers"] += is_first_hop
        self._counts["gates"] += bool(wall_named_by(target)) or leads_back(target, source)
        if is_a_tool(entry):
            return
        address = parse_url(target).without_query
        if address in self._redirects or len(self._redirects) < _MOST_TRACKED:
            self._redirects[address] += 1
        if (source := parse_url(source).without_query) in self._redirects and not is_first_hop:
            self._passed.add(source)

    def dump(self) -> dict[str, Any]:
        redirects = dict(self._redirects.most_common(_MOST_KEPT))
        stand_ins = dict(self._stand_ins.most_common(_MOST_KEPT))
        return {
            "counts": dict(self._counts),
            "redirects": redirects,
            "passed": sorted(self._passed.intersection(redirects)),
            "stand_ins": stand_ins,
            "at start": sorted(self._at_start)[:_MOST_KEPT],
            "at guess": sorted(self._at_guess)[:_MOST_KEPT],
            "kinds": {url: self._kinds[url] for url in redirects | stand_ins if url in self._kinds},
        }

    def add(self, dumped: dict[str, Any]) -> None:
        self._counts.update(dumped["counts"])
        self._redirects.update(dumped["redirects"])
        self._passed.update(dumped["passed"])
        self._stand_ins.update(dumped["stand_ins"])
        self._kinds.update(dumped["kinds"])
        self._at_start.update(dumped.get("at start", ()))
        self._at_guess.update(dumped.get("at guess", ()))

    def warnings(self, pages: int, only_blocks: bool = False) -> list[str]:
        """With `only_blocks`, only those are returned that mean that most of the site is blocked.

        `pages` counts the whole crawl's rows, some of which may be older than these symptoms.
        """
        findings = {
            "shells": "gave a nearly empty shell for JavaScript. To run it, crawl with --render",
            "blanks": "stayed empty although their scripts were run",
            "walls": f"were refused or met a challenge: this looks like {_WALL}. "
            "Ask the site's owner to let the crawler in",
            "notices": "gave an empty page or a notice that the site is unavailable. "
            "Crawl it again later",
        }
        counts = self._counts + Counter(walls=self._counts["challenges"])
        found = [(counts[name], finding) for name, finding in findings.items()]
        answers = max(self._counts["answers"], pages + self._counts["walls"])
        ends = [each for each in self._redirects.most_common() if each[0] not in self._passed]
        for target, count in ends[:1]:
            kind = self._kinds.get(target) or wall_named_by(target)
            if kind and (kind != INTERSTITIAL or count >= _FEWEST_FOR_ONE_PAGE):
                found.append((count, f"redirected to the {kind} page {target}: {_NEEDS[kind]}"))
            elif count >= max(_FEWEST_FOR_ONE_PAGE, answers - 2):
                found.append((count, f"redirected to one page, {target}, which may be a wall"))
        for url, count in self._stand_ins.most_common(1):
            kind = self._kinds[url]
            is_told = count > 1 or answers == 1
            if count >= _FEWEST_FOR_ONE_PAGE if kind == INTERSTITIAL else is_told:
                found.append((count, f"gave the {kind} page {url}: {_NEEDS[kind]}"))
        copies, is_named = self._counts["copies"], any(2 * count >= answers for count, _ in found)
        has_others = self._counts["others"] or pages > MOST_AROUND_A_WALL
        if copies >= _FEWEST_FOR_ONE_PAGE and not (has_others or is_named):
            found.append((copies, "gave one and the same page, which may be a notice or a wall"))
        left_out = [findings[name] for name in _OF_SCRIPTS] * only_blocks
        told = [
            f"{count:,} of {answers:,} URLs {finding}."
            for count, finding in found
            if count > 0 and 2 * count >= answers + only_blocks and finding not in left_out
        ]
        is_everywhere = self._at_start & self._at_guess and not self._counts["others"]
        is_walled = self._counts["walled start"] or is_everywhere
        if is_walled and answers <= MOST_AROUND_A_WALL and not told:
            url, kind = next(iter(self._kinds.items()))
            told.append(f"The start URL gave the {kind} page {url}: {_NEEDS[kind]}.")
        return told


def symptoms_of(notes: Mapping[str, Any]) -> Symptoms:
    """Add up the symptoms that all runs and workers have noted."""
    symptoms = Symptoms()
    for name, dumped in notes.items():
        if name.startswith(SYMPTOMS):
            symptoms.add(dumped)
    return symptoms


def symptoms_in(notes: Mapping[str, Any], pages: int = 0) -> list[str]:
    """Return a stored crawl's symptoms as warnings. A crawl in format 1 has them as text."""
    return [*notes.get("warnings", ()), *symptoms_of(notes).warnings(pages)]
