"""Orders the queue: breadth first, and in a large crawl by turns, so that no section starves."""

_BREADTH_FIRST_URLS = 1000
_URLS_A_ROUND = 2
_LANES_KEPT = 5000


class Turns:
    """Gives each URL a rank. Low ranks go first, and a page's links rank above the page."""

    def __init__(self) -> None:
        self._urls = 0
        self._next: dict[str, float] = {}

    def rank(self, lane: str, earliest: int) -> int:
        self._urls += 1
        if self._urls <= _BREADTH_FIRST_URLS:
            return earliest
        turn = max(self._next.pop(lane, 0), earliest)
        self._next[lane] = turn + 1 / _URLS_A_ROUND
        if len(self._next) > _LANES_KEPT:
            del self._next[next(iter(self._next))]
        return int(turn)
