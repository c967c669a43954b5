"""Presses the controls that may bring more of a list, until nothing new comes."""

from collections import Counter
from typing import TYPE_CHECKING

from sitecrawler.features.render.press_guard import Control, Danger, Refusal, asks_for_a_page
from sitecrawler.features.render.resources import Resource
from sitecrawler.features.render.snapshot import FailedRequest, Pressed, RenderError, Unused
from sitecrawler.features.render.traffic import Traffic
from sitecrawler.page import actions
from sitecrawler.page.controls import SAYS_LOAD_MORE, SAYS_MORE
from sitecrawler.page.risks import link_words
from sitecrawler.utils.urls import is_http

if TYPE_CHECKING:
    from sitecrawler.features.render.tab import Tab

_MOST_CONTROLS = 30  # of one page
# A control with no hint is given up after so many vain turns, in one layout and in all of them.
_TRIES, _TRIES_IN_ALL = 2, 8
_REMEMBERED = 10_000
_GIVE_URLS = "so give the pages behind it in a list of URLs"
_IF_IT_READS = "if that only reads, crawl with a SITECRAWLER_FOLLOW_ACTIONS that matches it"


class ControlKinds:
    """What the presses of a run have shown of each kind of control."""

    def __init__(self) -> None:
        self.dropped: dict[str, Unused | None] = {}  # with what to say of a page that has one
        self._useful: set[str] = set()
        self._links: set[str] = set()  # that presses have led to
        self._misses: dict[str, Counter[str]] = {}  # by layout
        self._all_misses: Counter[str] = Counter()

    def idle_in(self, layout: str) -> list[str]:
        misses = self._misses.get(layout, Counter()).items()
        idle = {kind for kind, count in misses if count >= _TRIES}
        idle.update(kind for kind, count in self._all_misses.items() if count >= _TRIES_IN_ALL)
        return list(idle - self._useful)

    def learn(self, layout: str, kind: str, is_useful: bool, links: set[str]) -> None:
        """Record a control's turn. A menu's button shows the same links on each page."""
        for known in (self.dropped, self._useful, self._links, self._misses, self._all_misses):
            if len(known) > _REMEMBERED:
                known.clear()
        if is_useful:
            self._useful.add(kind)
        elif links <= self._links:
            self._misses.setdefault(layout, Counter())[kind] += 1
            self._all_misses[kind] += 1
        self._links |= links


class Presser:
    """Gives each of one page's controls its turn."""

    def __init__(
        self, tab: "Tab", traffic: Traffic, kinds: ControlKinds, layout: str, limit: int
    ) -> None:
        self._tab = tab
        self._traffic = traffic
        self._guard = traffic.guard
        self._kinds = kinds
        self._layout = layout
        self._limit = limit
        self._presses = 0  # that have brought something
        self._result = Pressed()

    async def run(self) -> Pressed:
        for _ in range(_MOST_CONTROLS):
            asked = {"pattern": SAYS_MORE.pattern, "idle": self._kinds.idle_in(self._layout)}
            if not (found := await self._tab.call("choose", asked)):
                break
            control = Control(**found)
            self._guard.has_paid = self._guard.has_paged = False
            if not control.is_a_guess:  # in another layout, the same words may do something else
                control = control._replace(kind=f"{self._layout} {control.kind}")
            if control.kind in self._kinds.dropped:
                self._leave(self._kinds.dropped[control.kind])
            elif control.obstacle == "form":
                why = f"it submits a form by POST, {_GIVE_URLS}"
                self._leave(Unused(control.label, self._is_plain(control), why))
            elif control.obstacle:
                if _says_load_more(control):
                    self._leave(Unused(control.label, False, f"each row has one, {_GIVE_URLS}"))
            elif SAYS_MORE.search(control.label) or not _says_it_acts(control.label):
                await self._try(control)
        else:
            if SAYS_MORE.search(control.label):
                why = f"only {_MOST_CONTROLS} controls of a page are tried, {_GIVE_URLS}"
                self._leave(Unused(control.label, False, why))
        return self._result

    async def _try(self, control: Control) -> None:
        result, kinds = self._result, self._kinds
        known = set(result.links)
        try:
            await self._exhaust(control)
        except RenderError as error:  # the page's next attempt goes without this control
            unused = Unused(control.label, True, f"{error}, {_GIVE_URLS}")
            kinds.dropped[control.kind] = unused if self._is_plain(control) else None
            raise
        result.has_paged |= self._guard.has_paged
        is_useful = self._guard.has_paid or self._guard.has_paged
        kinds.learn(self._layout, control.kind, is_useful, result.links.keys() - known)
        if control.kind in kinds.dropped and not (result.has_rows or control.is_hinted):
            result.is_spoilt |= await self._tab.call("hasChangedList")

    async def _exhaust(self, control: Control) -> None:
        """Press a control until it brings nothing, or up to the limit."""
        guard, traffic = self._guard, self._traffic
        guard.control = control
        while self._presses < self._limit:
            guard.refusals.clear()
            earlier = [*traffic.failed_requests, *traffic.http_errors]
            if await self._tab.call("press"):
                await self._tab.settle()
            elif guard.has_paid:  # a list may go on by scrolling once its button is gone
                await self._tab.scroll()
            else:
                return
            for url in filter(is_http, await self._tab.call("writes")):
                guard.refuses(Resource("Ping", "POST", url, {}))
            # A press on "load more" may also be reported to a counter, which is merely refused.
            is_clean = all(each.is_background for each in guard.refusals)
            if not (is_clean and await self._collect(control)):
                self._explain_end(control, earlier)
                return
            self._presses += 1
            traffic.repeats.clear()  # a request that brings rows is no polling
        if (guard.has_paid or not control.is_a_guess) and await self._tab.call("canPress"):
            why = (
                f"the limit of {self._limit:,} presses was reached; "
                "crawl with a higher SITECRAWLER_RENDER_PRESSES"
            )
            self._leave(Unused(control.label, self._is_plain(control), why))

    async def _collect(self, control: Control) -> bool:
        """Keep what a press has brought. Return True if another press may bring more."""
        found, links = await self._tab.call("collect"), self._result.links
        if found["hasLeft"]:
            await self._tab.settle()  # the page has been sent back to its own route
        has_rows = await self._tab.walk() or bool(found["rows"])
        self._guard.has_paid |= has_rows
        self._result.has_rows |= found["isNew"]
        known = len(links)
        for url, text in found["links"]:
            if not is_http(url):
                continue
            if self._guard.may_follow(str(url), text is not None):
                links.setdefault(str(url), " ".join(str(text or control.label).split()))
            elif text is None:  # the press has led there, as against showing a link
                resource = Resource("Document", "GET", str(url), {})
                self._guard.refusals.append(Refusal(resource, Danger.UNKNOWN, False))
        return has_rows or (len(links) > known and not found["hasLeft"])

    def _explain_end(self, control: Control, earlier: list[FailedRequest]) -> None:
        """Drop a control whose request was refused, and say if its list may go on."""
        traffic, is_plain = self._traffic, self._is_plain(control)
        refusals = sorted(self._guard.refusals, key=lambda each: each.is_background)
        failed = [x for x in (*traffic.failed_requests, *traffic.http_errors) if x not in earlier]
        if any(each.danger is Danger.LINKED for each in refusals):
            return
        # At the end of a list, a press may reach only a counter.
        if refusals and not (self._guard.has_paid and refusals[0].is_background):
            resource, danger, _ = refusals[0]
            is_plain |= asks_for_a_page(resource)
            why = f"its request, {resource.method} {resource.url[:200]}, may write"
            unused = Unused(control.label, is_plain, f"{why}; {_IF_IT_READS}")
            # A control with no hint that loads its own page with another query is a filter's.
            is_a_filter = resource.type == "Document" and self._traffic.is_own_script(resource.url)
            is_in_doubt = not control.is_a_guess or (danger is Danger.UNKNOWN and not is_a_filter)
            self._kinds.dropped[control.kind] = unused if is_plain or is_in_doubt else None
            self._leave(self._kinds.dropped[control.kind])
        elif not (is_plain or any(asks_for_a_page(each.resource) for each in failed)):
            # The page lacks nothing if some other button's request has failed.
            traffic.failed_requests = [x for x in traffic.failed_requests if x not in failed]
        elif failed := [each for each in failed if not each.is_not_found]:
            resource, failure, _ = failed[0]
            why = f"it asked for {resource.url[:200]} in vain ({failure.detail}), {_GIVE_URLS}"
            self._leave(Unused(control.label, True, why))
        elif traffic.pending:
            why = "its data did not come in time; crawl with a higher SITECRAWLER_RENDER_TIMEOUT"
            self._leave(Unused(control.label, True, why))

    def _is_plain(self, control: Control) -> bool:
        """Return True if a control that still works plainly hides more of a list."""
        is_a_pager = bool(control.rows) and control.is_hinted
        return self._guard.has_paid or is_a_pager or _says_load_more(control)

    def _leave(self, unused: Unused | None) -> None:
        if unused:
            self._result.unused.append(unused)


def _says_load_more(control: Control) -> bool:
    return bool(SAYS_LOAD_MORE.search(control.label))


def _says_it_acts(label: str) -> bool:
    return actions.may_act(label) or link_words.may_act(link_words.words_in(label.lower()))
