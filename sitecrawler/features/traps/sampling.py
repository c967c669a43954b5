"""Chooses a few held-back URLs of each trap to fetch anyway, as a test of the decision."""

from collections import Counter

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Group
from sitecrawler.ledger.records import Entry


class Sampler:
    """Picks samples from one trap's URLs. Their order does not matter, so workers agree."""

    def __init__(self, pattern: str, budgets: Budgets) -> None:
        self._budgets = budgets
        self._samples = budgets["samples " + pattern]
        self._last: tuple[tuple[int, str], Entry] | None = None
        self._depths: dict[str, int] = {}
        self._kinds: Counter[str] = Counter()
        self._of_kind: dict[str, tuple[str, Entry]] = {}

    def consider(self, held: Entry, own: Group) -> None:
        context = held.link_context
        if "turn" in context or "period" in context or not own.allowance:
            return  # one step further on a chain shows nothing
        score = context.get("place", 0), held.id
        if self._last is None or score > self._last[0]:
            self._last = score, held
        if own.name in self._kinds or len(self._kinds) < tuning.BUDGETS_REMEMBERED:
            self._kinds[own.name] += 1
            self._depths[own.name] = min(held.depth, self._depths.get(own.name, held.depth))
            if held.id > self._of_kind.get(own.name, ("",))[0]:
                self._of_kind[own.name] = held.id, held

    def picks(self) -> list[Entry]:
        """Return the samples to fetch. A trap gets one more for each doubling of its URLs."""
        site = self._budgets["samples"]
        room = self._kinds.total().bit_length() - self._samples.streak
        if site.streak >= tuning.SITE_SAMPLES:
            room = min(room, int(not self._samples.tries and site.streak < 2 * tuning.SITE_SAMPLES))
        if self._last is None or room <= 0:
            return []

        def unknown(kind: str) -> tuple[float, str]:
            known = (1 + self._budgets[kind].tries) * (1 + self._depths[kind])
            return self._kinds[kind] / known**2, kind

        # Try a little-known kind of link near the start, and the last link of a list, which may
        # have begun with placeholders.
        picks = [self._of_kind[max(self._kinds, key=unknown)][1], self._last[1]]
        return picks[: 1 if picks[0] is picks[1] else room]
