"""The errors and redirects around a spell, which were believed before it was known or after it."""

from collections import deque

from sitecrawler.page.summary import ResponseSummary, is_ban

_SECONDS = 15.0
_MOST_REMEMBERED = 200
_DOUBTS = 2
_DOUBTS_OF_A_LIMITER = 5
_LIFTED_BANS = 3
# A limiter's 403s may have good pages between them, so the third is asked for again.
_SAMPLED_BAN = 3


class RecheckWindow:
    def __init__(self) -> None:
        self._believed: deque[tuple[str, ResponseSummary, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._doubted: dict[str, ResponseSummary] = {}  # by URL
        self._answers: deque[ResponseSummary] = deque(maxlen=4)  # of the last spells
        self._until = 0.0
        self._bans = self._lifted_bans = 0

    def believes(
        self, entry_id: str, look: ResponseSummary, doubts: int, now: float, limits_by_banning: bool
    ) -> bool:
        """`doubts` is how often the URL has been asked for again already."""
        may_be_limit = limits_by_banning and is_ban(look)
        if doubts >= (_DOUBTS_OF_A_LIMITER if may_be_limit else _DOUBTS):
            return True
        if self._is_of_a_spell(look, now) or (may_be_limit and doubts < _DOUBTS):
            return False
        if is_ban(look) and not doubts:
            self._bans += 1
            if self._bans == _SAMPLED_BAN:
                return False
        self._believed.append((entry_id, look, now))
        return True

    def doubt(self, look: ResponseSummary) -> None:
        self._doubted[look.url] = look
        if len(self._doubted) > _MOST_REMEMBERED:
            del self._doubted[next(iter(self._doubted))]

    def disproved_by(self, look: ResponseSummary) -> ResponseSummary | None:
        """The URL's earlier answer, if it was doubted and this one is a page."""
        earlier = self._doubted.pop(look.url, None)
        return earlier if look.is_page and not look.notice else None

    def bans_come_and_go(self, disproved: ResponseSummary) -> bool:
        """Whether so many URLs were served after a 403 that it is a limiter's answer."""
        self._lifted_bans += is_ban(disproved)
        return is_ban(disproved) and self._lifted_bans >= _LIFTED_BANS

    def ban_is_back(self, answer: ResponseSummary, now: float) -> bool:
        """Whether a probe has met a 403 again, soon after a spell of them."""
        return is_ban(answer) and self._is_of_a_spell(answer, now)

    def was_no_spell(self) -> None:
        """The page that was probed has gone for good, and the answers were its section's own."""
        self._until = 0.0

    def taken_back(self, answers: list[ResponseSummary], now: float) -> list[str]:
        """These have proved to be a spell's. Returns the ids of the URLs that gave the same."""
        for look in answers:
            if not look.is_page and not any(map(look.is_like, self._answers)):
                self._answers.append(look)
        self._until = now + _SECONDS
        recent = [each for each in self._believed if each[2] > now - _SECONDS]
        alike = [each for each in recent if self._is_of_a_spell(each[1], now)]
        self._believed = deque((each for each in recent if each not in alike), _MOST_REMEMBERED)
        for _, look, _ in alike:
            self.doubt(look)
        return [entry_id for entry_id, *_ in alike]

    def _is_of_a_spell(self, look: ResponseSummary, now: float) -> bool:
        return now < self._until and any(map(look.is_like, self._answers))
