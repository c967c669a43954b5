"""The trap learner: an in-memory model of a site, which says what is worth fetching.

The state is a `Memory` of which page first had each text and link, the `Budgets`, and the regions
of pages that change by themselves (`noise`). The learner does no I/O. A page goes through it so:

1. `judge` measures the page against the state, and changes nothing.
2. `learn` remembers the page, charges or credits the budgets of the link that led to it, and gives
   each of the page's links a `LinkContext`, which the ledger stores with the link's URL.
3. `hold_back` turns a URL and its context into groups (`rules/`), and refuses the URL if a group's
   budget is spent. It is asked when a link is found and again when it is leased. One useful page
   renews a budget, so `review.py` goes over the held-back URLs and requeues those that are free.

Each site has a learner of its own. They share one memory and one table of budgets, so that the
bounds on those hold for any number of sites, but none sees what another has put there.

A record's `penalty` stands for the best class of link to it so far. The ledger lowers it until the
page has its verdict, so a listing counts whenever it comes and whichever worker finds it.

The state changes only through updates. A method that learns applies its update at once and returns
it as bytes. `SharedLearner` gives those to the ledger, with a snapshot after every 12 MB, and
replays the other workers'. Updates and snapshots are a cache with a version of its own: unless
`ledger/formats.py` upgrades them, those of another version are ignored and the site is learned
again.
"""

from collections.abc import Container, Iterable
from typing import Any

from sitecrawler.features.traps import sessions, tuning
from sitecrawler.features.traps.budgets import Budgets, Events, Group, vote
from sitecrawler.features.traps.end_probes import may_be_real
from sitecrawler.features.traps.evidence import FetchedPage
from sitecrawler.features.traps.feedback import Feedback
from sitecrawler.features.traps.hold_back import (
    Exemptions,
    Headroom,
    HoldBack,
    ends_counter,
    hold_for,
    tightest_budget,
)
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.link_classes import LinkClass, class_of, recurs
from sitecrawler.features.traps.memory import Memory, Source, fingerprint
from sitecrawler.features.traps.noise import Region, find_noise
from sitecrawler.features.traps.rules import groups_of
from sitecrawler.features.traps.rules.general import ANY_FAMILY
from sitecrawler.features.traps.shapes import Shape, shape_of
from sitecrawler.features.traps.updates import pack, unpack
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason
from sitecrawler.page.document import Document
from sitecrawler.utils.url_keys import url_id

_REGIONS_KEPT = 200


class TrapLearner:
    """One worker's model of a site, with the questions that the crawl asks of it."""

    def __init__(self, enabled: bool = True, exemptions: Exemptions | None = None) -> None:
        self.enabled = enabled
        self.memory = Memory()
        self.budgets = Budgets()
        self.noise: dict[str, Region] = {}
        self.words = 0  # the new words of all pages with prose
        self.key = ""  # of its site, as `Scope.key_of` gives it
        self.prefix = ""  # of its traps' patterns. Among several sites, it is the site's name
        self.noisy: set[str] = set()  # the keys of the sites that have noise. All share this set
        self._exemptions = exemptions or Exemptions()
        self._others: dict[str, TrapLearner] = {}  # the further sites' learners, by key

    def of_site(self, key: str) -> "TrapLearner":
        """Return the learner of the site with this key. Only the first site's may be asked."""
        if key and key not in self._others:
            other = self._others[key] = TrapLearner(self.enabled, self._exemptions)
            other.budgets, other.memory = self.budgets.of_site(key), self.memory.of_site(key)
            other.prefix, other.key, other.noisy = key, key, self.noisy
        return self._others[key] if key else self

    def judge(self, page: FetchedPage) -> Judgement:
        return Judgement(page, self.memory, self.budgets, self.noise)

    def remembers(self, url: str) -> bool:
        return self.memory.look_up(fingerprint("page " + url_id(url)))[0] is not None

    def groups(self, url: str, context: LinkContext) -> list[Group]:
        return groups_of(self._shape(url, context), context, self.memory, self.budgets)

    @property
    def has_exemptions(self) -> bool:
        return not self.enabled or bool(self._exemptions.patterns)

    def is_exempt(self, url: str, context: LinkContext, family: str = "") -> bool:
        """Return whether the user has exempted a URL. `family` is its pattern as a variant."""
        if not self.enabled or not self._exemptions.patterns:
            return not self.enabled
        groups = (group.pattern for group in self.groups(url, context))
        return self._is_named(url, [family, shape_of(url).family, *groups])

    def headroom(self, url: str, context: LinkContext) -> Headroom | None:
        """Return what is left of a link's budgets, or None if it is never held back."""
        if (
            "sample" in context
            or not (groups := self.groups(url, context))
            or self.is_exempt(url, context)
        ):
            return None
        return Headroom(*tightest_budget(shape_of(url), context, groups, self.budgets), groups[0])

    def hold_back(self, url: str, context: LinkContext) -> HoldBack | None:
        room = self.headroom(url, context)
        return hold_for(room.group, self.budgets) if room and room.is_spent else None

    def unprobed_counter(self, url: str, context: LinkContext, room: Headroom) -> str:
        """Return the counter of a held-back URL's family, if a probe should test that it ends."""
        # Prefer the link's own group, since the one that is spent may mix dissimilar links.
        group = room.own if self.budgets[room.own.name].tries > tuning.RECURS else room.group
        link = shape_of(url)
        counter = ends_counter(group, link)
        if self.budgets[counter].tries or group.pattern == ANY_FAMILY or not room.group.allowance:
            return ""
        return counter if may_be_real(self.budgets[group.name], context, link) else ""

    def trap_of(self, url: str, context: LinkContext, is_repeat: bool) -> Group | None:
        """Return the trap that a fetched URL belongs to, if any.

        `is_repeat` says that its page only repeats others, and is not just short of text.
        """
        context, link = context.copy(), shape_of(url)
        context.pop("sample", None)
        is_repeat = is_repeat and "file" not in context
        if (room := self.headroom(url, context)) is None:
            return None
        own = self.budgets[room.own.name]
        if link.date:
            has_an_end = self.budgets[ends_counter(room.own, link)].yes
            return room.own if own.redundant > own.useful and not has_an_end else None
        is_held = room.is_spent and room.group.pattern != ANY_FAMILY
        if is_held and not self.unprobed_counter(url, context, room):
            return room.group
        # An occasional useful page keeps a family open, but its repeats are still a trap's.
        shared = (each for each in self.groups(url, context) if each.pattern != ANY_FAMILY)
        for group in shared if is_repeat and ("view" in context or not link.is_plain) else ():
            budget = self.budgets[group.name]
            if budget.copies + budget.lists >= max(tuning.ALLOWANCE, budget.useful):
                return group
        return None

    def session(self, url: str, context: LinkContext) -> tuple[HoldBack, str] | None:
        """If a URL has a known session id, return the hold for a repeat and the shared key."""
        if not self.enabled or "parts" not in context or "sample" in context:
            return None
        shape = shape_of(url)
        parts = context["parts"]
        # Of a listed link, only an id that its page stamped on every link may be ignored.
        if class_of(context, self.memory) is LinkClass.LISTED:
            parts = {part: True for part, is_stamped in parts.items() if is_stamped}
        if not (ignorable := sessions.ignorable_parts(shape, parts, self.budgets)):
            return None
        pattern, name = (
            sessions.pattern_of(shape, ignorable[-1]),
            sessions.counters(shape, ignorable[-1])[0],
        )
        about = "a session id, or another part of the address that does not change the page"
        evidence = f"{self.budgets[name].yes} pages each came again under another value"
        hold = HoldBack(Reason.SESSION_ID, Group(pattern, 1, name, about=about), evidence)
        key = "session " + sessions.without(shape, ignorable)
        return None if self._is_named(url, [pattern]) else (hold, key)

    def fetched_as(self, shared_key: str) -> str | None:
        """Return the id of the URL that was fetched for this key, if it is remembered."""
        source = self.memory.look_up(fingerprint(shared_key))[0]
        return source.id if source else None

    def delay(self, page: Judgement, link: Shape, context: LinkContext) -> int:
        """Return the ranks that a link waits, so that views and many filters go last."""
        if "turn" in context or "period" in context:
            return 0
        is_view = recurs(context, self.memory) or (
            link.pairs and context.get("doubted") and "via" not in context
        )
        more = max(link.choices - page.shape.choices, bool(is_view or "month_form" in context))
        return tuning.VIEW_DELAY * min(more, tuning.RECURS)

    def noise_suspicion(self, page: Judgement) -> str:
        """Return the counter that a page adds to, if its new content may be only a widget's."""
        novelty, usual = page.novelty, self.budgets["prose"]
        if page.exact_copy or novelty.words >= tuning.PLAINLY_NEW_WORDS:
            return ""
        is_reshuffled = page.has_own_list and not page.new_links & page.outward
        is_new = novelty.words or novelty.cells or page.has_new_appearance or is_reshuffled
        repeats = novelty.repeated[page.original] if page.original and page.same_title else 0
        is_copy = repeats > max(2 * novelty.words, tuning.COPY_SHARE * novelty.repeated.total())
        if is_copy and (is_new or not page.lookalike):
            return "noise in copies"
        if not is_new or page.is_named:
            return ""
        if page.shape.date:
            return "noise in dates"
        # A page is thin only in comparison with the site's other pages.
        is_thin = not novelty.has_prose or 3 * novelty.words * usual.yes < 2 * self.words
        # Noise does harm only where it keeps a budget alive, or a family that multiplies.
        depth, new = page.page.depth, (shape_of(key).section_pattern for key in page.new_links)
        multiplies = depth >= tuning.RECURS and page.shape.section_pattern in new
        matters = (
            page.shape.pairs or page.is_recurring_view or "turn" in page.page.context or multiplies
        )
        is_suspect = matters and (is_thin or depth >= tuning.DEEP_CHAIN)
        return "noise " + page.shape.section_pattern if is_suspect else ""

    def wants_second_fetch(self, page: Judgement) -> bool:
        """Return whether to fetch a page again, to find what changes by itself."""
        if not self.enabled or not (name := self.noise_suspicion(page)):
            return False
        fetches = self.budgets["fetched for " + name]
        steady = fetches.streak + fetches.yes // tuning.SECOND_FETCH_AFTER
        due = tuning.SECOND_FETCH_AFTER ** (steady + (not name.startswith("noise in")))
        return bool(self.budgets[name].streak + 1 >= due)

    # The next six methods take effect at once, and return the update for the other workers.

    def learn(
        self, page: Judgement, waits: bool, fresh: Container[str] | None = None
    ) -> tuple[Feedback, bytes]:
        """Learn from a judged page. `waits` says that its row is held for a verdict."""
        feedback, novelty = Feedback(page, self.memory, self.budgets, fresh), page.novelty
        if name := self.noise_suspicion(page):
            feedback.events.append(vote(name, False))
        repeated, listed = feedback.template_votes()
        for item in feedback.labels:
            owner, is_frequent = self.memory.look_up(item)
            if not is_frequent:
                repeated.add(item) if owner else novelty.owned.append(item)
        words = min(novelty.words, tuning.PLAINLY_NEW_WORDS) * (
            novelty.has_prose and not page.page.is_start
        )
        header = {
            "source": page.source(waits),
            "events": feedback.events + [vote("prose")] * bool(words),
            "words": words,
        }
        return feedback, self._make_update(header, [novelty.owned, list(repeated), list(listed)])

    def relearn(self, page: Judgement) -> bytes:
        """Remember a stored page again, since it was forgotten or more noise is known."""
        return self._make_update(
            {"source": page.source(False), "events": []}, [page.novelty.owned, [], []]
        )

    def forget(self, ids: Container[str]) -> bytes:
        """Forget pages that have left the crawl, so that no other page counts as their copy."""
        return self._make_update({"events": [], "gone": self.memory.ids_among(ids)}, [])

    def learn_events(self, events: Events) -> bytes:
        return self._make_update({"events": events}, [])

    def start_second_fetch(self, name: str) -> bytes:
        """Count a second fetch before it is made, so that similar pages do not start one too."""
        return self.learn_events([vote(name), vote("fetched for " + name, False)])

    def learn_noise(self, name: str, first: Document, second: Document | None) -> bytes:
        """Learn the regions that differ between two fetches of one page."""

        def is_template(run: str) -> bool:
            return self.memory.look_up(fingerprint(run))[1]

        found = find_noise(first, second, self.noise, is_template) if second else {}
        is_news = any(self.noise.get(key) != region for key, region in found.items())
        return self._make_update(
            {"events": [vote("fetched for " + name)] * is_news, "noise": found}, []
        )

    def apply_update(self, update: bytes) -> None:
        if unpacked := unpack(update):
            self.of_site(unpacked[0].get("site", ""))._apply(*unpacked)

    def snapshot(self) -> bytes:
        memory, tables = self.memory.dump()
        others = ([key, each.noise, each.words] for key, each in self._others.items())
        return pack([memory, self.budgets.dump(), self.noise, self.words, *others], tables)

    def restore(self, snapshot: bytes) -> None:
        if unpacked := unpack(snapshot):
            (memory, budgets, noise, words, *others), tables = unpacked
            self.memory.load(memory, tables)
            self.budgets.load(budgets)
            for key, regions, count in [("", noise, words), *others]:
                learner = self.of_site(key)
                learner.noise = {name: Region(*region) for name, region in regions.items()}
                learner.words = count
                self.noisy.update([key] * bool(regions))

    def _is_named(self, url: str, patterns: Iterable[str]) -> bool:
        spelt = (start + each for each in patterns for start in ("", self.prefix))
        return self._exemptions.cover(url, spelt)

    def _shape(self, url: str, context: LinkContext) -> Shape:
        return sessions.without_session_ids(shape_of(url), context.get("parts", {}), self.budgets)

    def _make_update(self, header: dict[str, Any], tables: list[list[int]]) -> bytes:
        self._apply(header, tables)
        return pack(header | {"site": self.key} if self.key else header, tables)

    def _apply(self, header: dict[str, Any], tables: list[list[int]]) -> None:
        if "source" in header:
            self.memory.learn(Source(*header["source"]), *tables)
        if gone := header.get("gone"):
            self.memory.forget(set(gone))
        for name, finding in header["events"]:
            self.budgets.record(name, finding)
        self.words += header.get("words", 0)
        for name, region in header.get("noise", {}).items():
            self.noise[name] = Region(*region)
            self.noisy.add(self.key)
        while len(self.noise) > _REGIONS_KEPT:
            del self.noise[next(iter(self.noise))]
