"""Derives from a page's judgement the contexts of its links, and the events for the budgets."""

from collections.abc import Container

from sitecrawler.features.traps import sessions, tuning
from sitecrawler.features.traps.budgets import Budgets, Finding, vote
from sitecrawler.features.traps.hold_back import address_counter
from sitecrawler.features.traps.judgement import Judgement
from sitecrawler.features.traps.link_classes import LinkClass
from sitecrawler.features.traps.links import LinkClassifier
from sitecrawler.features.traps.memory import Memory
from sitecrawler.features.traps.rules import calendars, groups_of
from sitecrawler.features.traps.shapes import shape_of


class Feedback:
    """What one judged page teaches. `fresh` limits the links that get a context."""

    def __init__(
        self, page: Judgement, memory: Memory, budgets: Budgets, fresh: Container[str] | None
    ) -> None:
        self._page, self._budgets = page, budgets
        groups = groups_of(page.shape, page.page.context, memory, budgets)
        self._names = [group.name for group in groups]
        via = self._names + calendars.month_counters(page.shape, True, budgets)
        links = LinkClassifier(page, page.links if fresh is None else fresh, via, memory, budgets)
        self.contexts, self.labels, self.events = links.contexts, links.labels, links.events
        self._charge()
        self._compare_sessions()

    def template_votes(self) -> tuple[set[int], set[int]]:
        """Return the shared fingerprints that get a full vote as template, and a lesser one.

        Template is what real pages share, or pages of one kind. A page's views have no vote.
        """
        page, novelty = self._page, self._page.novelty
        if page.has_content and (novelty.has_prose or not page.lists_again()):
            return {item for item, _ in novelty.shared}, set()
        differs, title = page.has_new_appearance or page.is_recurring_view, page.title
        of_peers = {
            item
            for item, owner in novelty.shared
            if page.is_sibling(owner) and (differs or owner.title != title)
        }
        is_thing = not page.is_view and (page.is_useful or novelty.cells)
        return of_peers, {item for item, _ in novelty.shared if is_thing} - of_peers

    def _charge(self) -> None:
        page, context, events = self._page, self._page.page.context, self.events
        if page.is_redundant:
            events += [(name, page.finding) for name in self._names]
        else:
            # Dissimilar links share the later budgets, so weak evidence credits only the first.
            is_strong = page.is_useful and (
                page.link_class is LinkClass.OFFERED or page.has_prose_of_its_own
            )
            events += map(vote, self._names if is_strong else self._names[:1])
        if page.shape.pairs:
            events.append(vote(address_counter(page.shape), page.has_content))
        events += map(vote, calendars.month_counters(page.shape, page.is_useful, self._budgets))
        if page.has_content:
            events += [(name, Finding.LED_TO_CONTENT) for name in context.get("via", ())]
        if page.is_useful and "sample" in context:
            events += [vote("samples " + context["sample"])] + [vote("samples")] * page.has_content
        if len(page.shape.pairs) <= 1 and not page.is_recurring_view and not context.get("doubted"):
            events += [vote("signal " + name, has) for name, has in page.signals.items()]

    def _compare_sessions(self) -> None:
        """Vote on whether each possible session id in the URL leaves the page unchanged.

        That can be told once the URL has been fetched with another value for that part.
        """
        page, novelty = self._page, self._page.novelty
        written, title = shape_of(page.page.url), page.title
        for part in page.page.context.get("parts", ()):
            rest = sessions.without(written, [part])
            if first := novelty.first_with("session " + rest):
                site, family = sessions.counters(written, part)
                is_same = first.title == title and not (novelty.has_prose or novelty.cells)
                is_same &= novelty.covered.total() >= tuning.SAME_TITLE_SHARE * first.size
                is_same &= not page.is_useful
                self.events.append(vote(family, is_same))
                if not is_same or not novelty.first_with(f"{site} {rest}"):
                    self.events.append(vote(site, is_same))
