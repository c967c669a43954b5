"""Says what was rendered, and what may be missing all the same."""

from collections import Counter
from collections.abc import Iterator

from sitecrawler.features.render.facts import facts_of
from sitecrawler.features.render.notes import (
    MEANINGS,
    NEEDS_BROWSER,
    REFUSED_REQUEST,
    RENDERS,
    UNRENDERED,
    UNSAMPLED,
    WRITTEN_AS_SERVED,
    Why,
)
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry
from sitecrawler.output.counts import Counts
from sitecrawler.output.reporter import MOST_NAMED, Reporter
from sitecrawler.utils.text import counted

_AS_COUNTED = {
    Why.SHELL: ("empty shell", ""),
    Why.ROUTE: ("hash route", ""),
    Why.TEMPLATE: ("page", " of a kind that scripts add to"),
    Why.CONTROL: ("page", " with a control to press"),
    Why.SAMPLE: ("sample", ""),
    Why.ALWAYS: ("page", " by render=always"),
    Why.PROBE: ("probe", " for traps"),
}
_REFUSED_BY = {Reason.ROBOTS: "robots.txt forbids", Reason.EXCLUDED: "Your exclude keeps out"}
_REMARKS = {
    Reason.UNSETTLED: "had not settled in time",
    Reason.SCROLL_LIMIT: "still grew when scrolling ended",
    Reason.RENDER_INCOMPLETE: "could not be rendered in full",
}


class RenderReporter(Reporter):
    """Counts the renders, and names the pages that may lack what their scripts add."""

    def faults(self, counts: Counts, has_finished: bool) -> Iterator[str]:
        if _written_too_soon(self.notes):
            yield "some pages may lack what their scripts add"

    def warnings(self, counts: Counts, has_alarm: bool) -> Iterator[str]:
        for url in _written_too_soon(self.notes)[:MOST_NAMED]:
            yield (
                f"Scripts add to {url}, but earlier pages of its kind were already in the feed "
                "without them. To have them all rendered, crawl with --render always."
            )
        if unsampled := self.notes.get(UNSAMPLED):
            yield (
                f"No sample was left for the kinds of {counted(unsampled[0], 'page')} with "
                f"scripts, such as {unsampled[1]}. If their rows lack content, crawl with "
                "--render always."
            )
        for reason, who in _REFUSED_BY.items():
            if example := self.notes.get(REFUSED_REQUEST + reason):
                yield f"{who} scripts or data, so pages may lack content: {example}"
        if example := self.notes.get(REFUSED_REQUEST + Reason.ACTION):
            yield (
                "Signed-in pages were not allowed to POST, or to request what may act, so they may "
                f"lack content: {example}. If that only reads, crawl with a "
                "SITECRAWLER_FOLLOW_ACTIONS that matches it."
            )
        for reason, what in _REMARKS.items():
            if count := counts.reasons[reason]:
                yield f"{counted(count, 'page')} {what} ({reason}). The table urls has the details."

    def summary(self) -> list[str]:
        renders = renders_in(self.notes)
        parts = [
            counted(renders[why], noun) + rest
            for why, (noun, rest) in _AS_COUNTED.items()
            if renders[why]
        ]
        if not parts:
            return ["Rendered: nothing"]
        line = f"Rendered: {counted(renders.total(), 'time')}, for {', '.join(parts)}"
        if count := self.notes.get(UNRENDERED):
            line += (
                f". Whatever scripts add to {counted(count, 'other page')} is unread, as no sample "
                "showed a need; --render always reads it"
            )
        return [line]

    def explain_visit(self, entry: Entry) -> Iterator[str]:
        facts = facts_of(entry)
        if why := facts.get("rendered"):
            result = ". They add nothing of its own, so its HTML is kept" * ("as_served" in facts)
            yield f"  Rendered: yes, {MEANINGS[Why(why)]}{result}"
        elif "kind" in facts and NEEDS_BROWSER + facts["kind"] in self.notes:
            yield "  Rendered: not so far. Its kind turned out to need it only later"
        elif "kind" in facts:
            yield "  Rendered: no, as no sample has shown that scripts add to pages of its kind"
        elif entry.outcome in READ:
            yield "  Rendered: no, as it has no script or none that the samples showed to add to it"


def renders_in(notes: Notes) -> Counter[str]:
    return sum(
        (Counter(each) for name, each in notes.items() if name.startswith(RENDERS)), Counter()
    )


def _written_too_soon(notes: Notes) -> list[str]:
    """Return a page of each template that proved to need a browser after rows were written."""
    templates = (
        name.removeprefix(WRITTEN_AS_SERVED) for name in notes if name.startswith(WRITTEN_AS_SERVED)
    )
    return [
        notes[NEEDS_BROWSER + template]
        for template in templates
        if NEEDS_BROWSER + template in notes
    ]
