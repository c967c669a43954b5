"""What follows from a page's judgement: the clues to its links, and what the budgets record."""

from collections.abc import Container

from sitecrawler.traps import sessions, tuning
from sitecrawler.traps.budgets import Budgets, Events, Finding, vote
from sitecrawler.traps.clues import Clue, Views, turns_among, view_key
from sitecrawler.traps.holds import address_counter
from sitecrawler.traps.judgement import Judgement
from sitecrawler.traps.memory import fingerprint
from sitecrawler.traps.rules import calendars, chains, groups_of
from sitecrawler.traps.shapes import shape_of


class Lesson:
    """Only `fresh` links get clues. To the others the ledger has as good a one as there can be."""

    def __init__(self, page: Judgement, budgets: Budgets, fresh: Container[str] | None) -> None:
        self._page, self._budgets = page, budgets
        self.events: Events = []
        self.views: set[int] = set()
        self._names = [group.name for group in groups_of(page.shape, page.page.clue, budgets)]
        clue = page.page.clue
        is_narrowed = page.finding is Finding.LIST and ("view" in clue or "nested" in clue)
        self._is_filtered = page.is_view or (is_narrowed and clue.get("turn") != 0)
        self.clues = self._clues(page.links if fresh is None else fresh)
        self._charge()
        self._compare_sessions()

    def template_votes(self) -> tuple[set[int], set[int]]:
        """Template is what real pages share, or pages of one kind. A page's views have no vote."""
        page, novelty = self._page, self._page.novelty
        if page.pays and (novelty.has_prose or not page.lists_again()):
            return {item for item, _ in novelty.shared}, set()
        differs, title = page.has_new_look or page.is_of_a_kind, page.title
        of_peers = {
            item
            for item, owner in novelty.shared
            if owner.family == page.shape.family and (differs or owner.title != title)
        }
        is_thing = not page.is_view and (page.pays or novelty.cells)
        return of_peers, {item for item, _ in novelty.shared if is_thing} - of_peers

    def _clues(self, fresh: Container[str]) -> dict[str, Clue]:
        page, document = self._page, self._page.page.document
        links = {url: link for url, link in page.links.items() if url in fresh}
        if not links:
            return {}
        views, turns = Views(page.shape), turns_among(page.shape, page.links, document.links)
        is_counted = bool(turns) and not page.pays and self._has_steady_total()
        forms: dict[str, str] = {}
        if any(link.date for link in links.values()):
            labels = () if page.novelty.has_prose else page.labels
            forms, self.events = calendars.forms_of_days(
                page.shape, document, labels, page.links, self._budgets
            )
        via = self._names + calendars.content_at(page.shape, True, self._budgets)
        clues = {}
        for place, (url, link) in enumerate(links.items()):
            clue = clues[url] = Clue()
            if link.date and link.date == page.shape.date and link.family != page.shape.family:
                clue["view"] = link.family
            elif link.date and calendars.is_period(page.shape, link, document.links.get(url, "")):
                clue["period"] = True
            elif url in forms:
                clue["month_form"] = forms[url]
            elif url in turns:
                clue["turn"] = self._level()
            elif not link.date and (pattern := views.pattern(link)):
                clue["view"] = pattern
                if views.returns(link):
                    clue["returns"] = True
            if ("view" in clue or link.pairs) and (text := document.links.get(url)):
                clue["text"] = text[:80]
            if "view" in clue:
                self.views.add(fingerprint(view_key(clue)))
            if is_counted and "turn" in clue:
                clue["counted"] = True
            if self._is_filtered:
                clue["nested"] = True
            if not page.is_trusted:
                clue["doubted"] = True
                if (
                    via
                    and link.key in page.new_links
                    and (link.key in page.outward or url in forms)
                ):
                    clue["via"] = via
            if url in page.parts:
                clue["parts"] = page.parts[url]
            if url in document.nofollow:
                clue["nofollow"] = True
            if clue or link.pairs:
                clue["place"] = place
        return clues

    def _level(self) -> int:
        page, clue = self._page, self._page.page.clue
        is_first = [pair.partition("=")[2] for pair in page.shape.pairs] in (["0"], ["1"])
        if is_first and page.base and page.base == page.original and "nested" not in clue:
            return 0  # ?page=1 is the plain list
        return clue.get("turn", self._is_filtered * (1 + ("nested" in clue)))

    def _has_steady_total(self) -> bool:
        page = self._page
        total = chains.stated_total(page.shape, page.page.document)
        is_plain = not page.page.clue.get("turn") and not page.is_view
        return is_plain and bool(total and page.novelty.first_with(f"total {page.kind} {total}"))

    def _charge(self) -> None:
        page, clue, events = self._page, self._page.page.clue, self.events
        # It may be kept for a new paragraph, and still be no reason to fetch the rest.
        is_slight = page.original or page.novelty.words < tuning.PAGE_WORDS
        is_tool = page.is_disowned and (is_slight if page.pays else page.finding is Finding.EMPTY)
        finding = Finding.TOOL if is_tool else page.finding
        pays = finding is Finding.OWN
        # Unlike links share the later budgets, and weak evidence speaks only for its own kind.
        is_weak = page.is_disowned or not page.novelty.has_prose
        names = self._names[:1] if pays and is_weak else self._names
        events += [(name, finding) for name in names]
        if page.shape.pairs:
            events.append(vote(address_counter(page.shape), page.is_trusted))
        events += map(vote, calendars.content_at(page.shape, pays, self._budgets))
        if page.is_trusted:
            events += [(name, Finding.PROMISE) for name in clue.get("via", ())]
        if pays and "sample" in clue:
            events += [vote("samples " + clue["sample"])] + [vote("samples")] * page.is_trusted
        if len(page.shape.pairs) <= 1 and not page.is_of_a_kind and not clue.get("doubted"):
            events += [vote("signal " + name, has) for name, has in page.signals.items()]

    def _compare_sessions(self) -> None:
        """Has this URL, but for a suspect part, been fetched before, and was it this page?"""
        page, novelty = self._page, self._page.novelty
        written, title = shape_of(page.page.url), page.title
        for part in page.page.clue.get("parts", ()):
            rest = sessions.without(written, [part])
            if first := novelty.first_with("session " + rest):
                site, family = sessions.counters(written, part)
                is_same = first.title == title and not (novelty.has_prose or novelty.cells)
                is_same &= novelty.covered.total() >= tuning.NAMESAKE_SHARE * first.size
                is_same &= not page.pays
                self.events.append(vote(family, is_same))
                if not is_same or not novelty.first_with(f"{site} {rest}"):
                    self.events.append(vote(site, is_same))
