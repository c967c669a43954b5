"""Admit: each URL that is discovered becomes an entry, with the gate's verdict on it."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from types import MappingProxyType

from sitecrawler.config.arguments import Arguments
from sitecrawler.core.frontier import refused, skipped
from sitecrawler.core.gate import Gate
from sitecrawler.core.turns import Turns
from sitecrawler.features.actions.controls import controls_in
from sitecrawler.features.actions.screen import ActionScreen, Risk
from sitecrawler.features.actions.unlabelled import risk_of_target
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.learning import LearnerStore
from sitecrawler.features.traps.link_context import LinkContext, penalty_of
from sitecrawler.features.traps.shapes import Shape
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import ANY_OTHER_WAY, Entry, Link, Outcome, Purpose
from sitecrawler.net.addresses import is_private
from sitecrawler.page.actions import acts, is_only_words, is_the_way_out, may_act
from sitecrawler.page.document import Document
from sitecrawler.utils.url_keys import sitemap_id, url_id

# What a spider's request has to say in its meta to pass in spite of each.
_OVERRULED_BY = {Reason.ROBOTS: "dont_obey_robotstxt", Reason.OFF_SITE: "allow_offsite"}
_NO_MERE_LINK = ("start", "given", "in_sitemap", "hops", "request")
_NO_PAGE_OF_OURS = (Reason.OFF_SITE, Reason.NOT_HTTP, Reason.INVALID_URL, Reason.EMAIL_LINK)
# The facts that say why a link may act.
OF_A_SUSPECT = ("as_guest", "may_act", "in_doubt", "label")
_MOST_PRIORITY = 10**9  # so that a rank fits both stores


class Admission:
    def __init__(
        self, gate: Gate, learning: LearnerStore, arguments: Arguments, is_signed_in: bool
    ) -> None:
        self._gate = gate
        self._learning = learning
        self._max_depth = arguments.max_depth
        self.follows_links = arguments.follow
        self.keeps_routes = bool(arguments.render)
        self._has_session = arguments.credentials.claim_a_session
        self.is_signed_in = is_signed_in
        self.screen = ActionScreen()
        self._turns = Turns()
        self.check = lru_cache(maxsize=8192)(self._check)
        self.check_link = lru_cache(maxsize=8192)(self._check_link)

    def _check(self, url: str) -> tuple[str, str, Reason]:
        """A link's id, the spelling to ask for, and the gate's verdict on that."""
        url = self._gate.spelling(url)
        return url_id(url), url, self._gate.refusal(url)

    def needs_a_guest(self, url: str, text: str = "") -> bool:
        """Whether it only reads like an action, so that it can be fetched as a guest would."""
        if not acts(url, text) or self._gate.refusal(url, does_act=True) is not Reason.ACTION:
            return False
        return is_only_words(url) and not (self.is_signed_in and is_the_way_out(url, text))

    def _check_link(self, written: str, text: str, is_marked: bool) -> tuple[Link, Reason]:
        """`check`, with what the page says of the link. `is_marked` if its markup says it acts."""
        link_id, url, refusal = self.check(written)
        if refusal is Reason.ACTION or (not refusal and (is_marked or may_act(text))):
            refusal = self._gate.refusal(url, does_act=is_marked or acts(url, text))
        if refusal is Reason.ACTION and not is_marked and self.needs_a_guest(url, text):
            refusal = Reason.NONE
        return Link(link_id, url, text), refusal

    def risks_in(
        self, page: Entry, document: Document, links: Iterable[Link], refusals: Mapping[str, Reason]
    ) -> dict[str, Risk | str]:
        """Return what the structure of a signed-in page shows of the links to the site's pages."""
        if not self.is_signed_in:
            return {}
        own = [
            (each.url, each.text)
            for each in links
            if refusals.get(each.url) not in _NO_PAGE_OF_OURS
        ]
        controls, is_a_members = controls_in(document, page.url), "as_guest" not in page.facts
        risks = self.screen.judge(page.url, own, document.blocks, controls, is_a_members).items()
        return {url: risk for url, risk in risks if not self._gate.allows_action(url)}

    def risk_of(self, url: str, came_by: Sequence[str] = ()) -> Risk | None:
        """Return the risk in sending the session to a URL that no link has named."""
        if not self.is_signed_in or url not in self._gate.scope or self._gate.allows_action(url):
            return None
        risk = risk_of_target(url, came_by)
        return None if risk is Risk.DOUBT and self.screen.is_vouched_for(url) else risk

    def refusal_of_probe(self, url: str, waived: Sequence[Reason] = ()) -> Reason:
        """The gate's verdict on a URL that the crawl would request only to learn something."""
        refusal = self._gate.refusal(url, waived=waived)
        return refusal or (Reason.ACTION if self.risk_of(url) else Reason.NONE)

    def vouch_for(self, urls: Iterable[str]) -> None:
        """A sitemap lists pages, and no actions."""
        for url in urls if self.is_signed_in else ():
            self.screen.vouch_for(url)

    def refusal(self, entry: Entry) -> Reason:
        """The gate's verdict on an entry of any purpose."""
        if entry.purpose is Purpose.SITEMAP:
            # Only a sitemap that the site has named may be fetched from elsewhere.
            is_astray = entry.is_guess and entry.url not in self._gate.scope
            return Reason.OFF_SITE if is_astray else Reason.NONE
        # What a spider asks for by itself, it means. A link's markup is known only by its verdict.
        does_act = False if "request" in entry.facts else entry.reason is Reason.ACTION or None
        does_act = False if "as_guest" in entry.facts else does_act
        # So does a user's list, but one from analytics has /logout too.
        does_act = False if "line" in entry.facts and not self._has_session else does_act
        refusal = self._gate.refusal(
            entry.url, is_start=entry.is_start, does_act=does_act, waived=self._waived(entry)
        )
        if refusal and not entry.meta.get(_OVERRULED_BY.get(refusal, "")):
            return refusal
        if not self.follows_links and entry.facts.keys().isdisjoint(_NO_MERE_LINK):
            return Reason.NOT_FOLLOWED
        return self._too_deep(entry)

    def _waived(self, entry: Entry) -> tuple[Reason, ...]:
        if self.follows_links:  # where a list is only the way to the pages that are wanted
            return (Reason.NOT_INCLUDED,) * ("given" in entry.facts)
        if "hops" not in entry.facts:
            return ()
        # A migration's redirects lead to another site, but a public one's not into our network.
        may_leave = is_private(entry.first_url) or not is_private(entry.url)
        return (Reason.NOT_INCLUDED, Reason.OUTSIDE_FOLDER) + (Reason.OFF_SITE,) * may_leave

    def links(
        self,
        page: Entry,
        links: Iterable[Link],
        refusals: Mapping[str, Reason],
        risks: Mapping[str, Risk | str] = MappingProxyType({}),
    ) -> list[Entry]:
        entries: dict[str, Entry] = {}
        for link in links:
            earlier = entries.get(link.id)
            if link.id == page.id or (earlier and earlier.penalty < ANY_OTHER_WAY):
                continue
            entry = Entry(link.id, link.url, depth=page.depth + 1, referrer=page.url, linked=True)
            entries[link.id] = entry
            if policy := page.facts.get("referrer_policy"):
                entry.facts["linked_under"] = policy
            if refusal := refusals.get(link.url) or self._too_deep(entry):
                refused(entry, refusal)
                if isinstance(risks.get(link.url), Risk):  # a check must not request it either
                    entry.facts["may_act"] = True
            elif (risk := risks.get(link.url)) is Risk.NEVER:
                refused(entry, Reason.ACTION)
                entry.facts["detail"] = "it carries a token, as links that act do"
            else:
                entry.rank = self.rank_after(page)
                if self.needs_a_guest(link.url, link.text):
                    entry.facts["as_guest"] = True
                elif isinstance(risk, Risk):
                    mark_as_suspect(entry, risk)
                elif risk:
                    entry.facts["label"] = risk
        return list(entries.values())

    @staticmethod
    def unfollowed(refusal: Reason) -> Reason:
        """A link's reason in a crawl that follows none."""
        return refusal if refusal in _NO_PAGE_OF_OURS else Reason.NOT_FOLLOWED

    def weigh(
        self, links: list[Entry], judgement: Judgement, contexts: Mapping[str, LinkContext]
    ) -> None:
        """Those that were admitted get their place in the queue, or are held back."""
        learner = self._learning.learner
        if not links:
            return
        new = [link for link in judgement.links.values() if link.key in judgement.new_links]
        lane = lanes(judgement.shape, new)
        for entry in (each for each in links if each.outcome is Outcome.QUEUED):
            shape, context = judgement.links[entry.url], contexts[entry.url]
            entry.penalty = penalty_of(context)
            if self._max_depth is None and learner.enabled:
                if delay := learner.delay(judgement, shape, context):
                    context["late"] = True
                    entry.rank += delay
                if shape.key in judgement.new_links:
                    entry.rank = self._turns.rank(f"{lane(shape)} {delay}", entry.rank)
            if context:
                entry.facts["clue"] = context
                if held := self._learning.hold_on_sight(entry):
                    skipped(entry, held)

    def listed(self, sitemap: Entry, urls: Iterable[str], rank: int) -> Iterator[Entry]:
        """A sitemap's pages queue from `rank` on. Those of one that the user gave have depth 0."""
        depth = 0 if is_given(sitemap) else 1
        for entry_id, url, refusal in map(self._check, urls):
            entry = Entry(entry_id, url, depth=depth, referrer=sitemap.url, rank=depth)
            entry.facts["in_sitemap"] = True
            if refusal is Reason.ACTION and self.needs_a_guest(url):
                refusal, entry.facts["as_guest"] = Reason.NONE, True
            if refusal := refusal or self._too_deep(entry):
                refused(entry, refusal)
            elif self._max_depth is None:
                entry.rank = self._turns.rank("sitemap", rank)
            yield entry

    def rank_after(self, parent: Entry | None, priority: int = 0) -> int:
        if self._max_depth is not None:  # levels go strictly one after another
            return parent.depth + 1 if parent else 0
        return (parent.rank + 1 if parent else 0) - max(
            -_MOST_PRIORITY, min(priority, _MOST_PRIORITY)
        )

    def _too_deep(self, entry: Entry) -> Reason:
        is_beyond = self._max_depth is not None and entry.depth > self._max_depth
        return Reason.MAX_DEPTH if is_beyond else Reason.NONE


def mark_as_suspect(entry: Entry, risk: Risk) -> None:
    """It will be requested without the session."""
    entry.facts["as_guest"] = entry.facts["may_act"] = True
    if risk is Risk.DOUBT:
        entry.facts["in_doubt"] = True


def lanes(page: Shape, new_links: Iterable[Shape]) -> Callable[[Shape], str]:
    """Sections take turns in the queue, and within each a thin chain has a lane of its own.

    A link to another section shares one lane, so a maze cannot gain turns by inventing names.
    """
    sizes = Counter(link.family for link in new_links)

    def lane(link: Shape) -> str:
        if link.section != page.section:
            return ""
        is_chain = link.family == page.family and sizes[link.family] == 1
        return f"chain {link.family}" if is_chain else link.section

    return lane


def is_given(sitemap: Entry) -> bool:
    return sitemap.is_start or "given" in sitemap.facts


def unread_sitemap(url: str, referrer: str = "", depth: int = 0, is_due: bool = False) -> Entry:
    """`is_due` if it cannot wait until the queue needs it."""
    return Entry(
        sitemap_id(url),
        url,
        Outcome.WAITING if is_due else Outcome.UNREAD,
        depth=depth,
        referrer=referrer,
        counted=True,
        purpose=Purpose.SITEMAP,
    )
