"""Before a crawl ends, a few held-back URLs of each trap are fetched to test the decision."""

from typing import Generic, TypeVar

from sitecrawler.traps.accounts import Accounts
from sitecrawler.traps.leads import Lead
from sitecrawler.traps.shapes import shape_of

_Held = TypeVar("_Held")

# Samples in a row that may bring nothing: for one trap, and for the whole site.
_MISSES_A_TRAP = 6
_MISSES_A_SITE = 40


def sampling_is_spent(pattern: str, accounts: Accounts) -> bool:
    trap = accounts["samples " + pattern]
    return (
        trap.misses >= _MISSES_A_TRAP
        or (accounts["samples"].misses >= _MISSES_A_SITE and trap.tries > 0)
        or accounts["samples"].misses >= 2 * _MISSES_A_SITE
    )


class Sampler(Generic[_Held]):
    """Picks from a stream. The picks do not depend on its order, so workers agree on them."""

    def __init__(self, accounts: Accounts) -> None:
        self._accounts = accounts
        self._best: dict[str, tuple[tuple[int, int, str], _Held]] = {}

    def consider(self, held: _Held, url_id: str, url: str, lead: Lead) -> None:
        doubt, place = lead.get("doubt", 0), lead.get("place", 0)
        tries = self._accounts[shape_of(url).family].tries
        scores = {
            # The end of a list that began with placeholders.
            "last": (place, doubt, url_id),
            # The bottom of a tree whose upper pages say nothing.
            "deepest": (doubt, 0, url_id),
            "least known": (-tries, -doubt, url_id),
        }
        for name, score in scores.items():
            if name not in self._best or score > self._best[name][0]:
                self._best[name] = (score, held)

    def picks(self) -> list[_Held]:
        return list({score[2]: held for score, held in self._best.values()}.values())
