"""The errors and redirects around a spell, which were believed before it was known or after it."""

from collections import deque

from sitecrawler.policy.looks import Look

_SECONDS = 15.0
_MOST_REMEMBERED = 200
_DOUBTS = 2
_DOUBTS_OF_A_LIMITER = 5
_BAN = "HTTP 403"


class Aftermath:
    def __init__(self) -> None:
        self._believed: deque[tuple[str, Look, float]] = deque(maxlen=_MOST_REMEMBERED)
        self._doubted: dict[str, Look] = {}  # by URL
        self._answers: deque[Look] = deque(maxlen=4)  # of the last spells
        self._until = 0.0
        self.bans_come_back = False  # as those of a limiter that answers 403 do

    def believes(self, entry_id: str, look: Look, doubts: int, now: float) -> bool:
        """`doubts` is how often the URL has been asked for again already."""
        most = _DOUBTS_OF_A_LIMITER if self.bans_come_back else _DOUBTS
        if doubts >= most:
            return True
        if self._is_of_a_spell(look, now):
            return False
        self._believed.append((entry_id, look, now))
        return True

    def doubt(self, look: Look) -> None:
        self._doubted[look.url] = look
        if len(self._doubted) > _MOST_REMEMBERED:
            del self._doubted[next(iter(self._doubted))]

    def disproved_by(self, look: Look) -> Look | None:
        """The URL's earlier answer, if it was doubted and this one is a page."""
        earlier = self._doubted.pop(look.url, None)
        return earlier if look.is_page and not look.notice else None

    def began(self, answer: Look, now: float) -> None:
        """A probe has failed with this answer, after a time in which the host was up."""
        self.bans_come_back |= answer.label.startswith(_BAN) and self._is_of_a_spell(answer, now)

    def taken_back(self, answers: list[Look], now: float) -> list[str]:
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

    def _is_of_a_spell(self, look: Look, now: float) -> bool:
        return now < self._until and any(map(look.is_like, self._answers))
