"""Each kind of link's track record: what following it has cost and brought."""

from dataclasses import astuple, dataclass
from enum import StrEnum
from typing import Any

Events = list[tuple[str, str]]  # an account's name, and what happened to it

_ACCOUNTS_KEPT = 20_000


class Event(StrEnum):
    HIT = "hit"  # a doubtful link paid
    GAIN = "gain"  # a trusted link paid, which says less about doubtful ones
    MISS = "miss"


@dataclass(slots=True)
class Account:
    hits: int = 0
    spent: int = 0  # misses in all
    misses: int = 0  # since the last hit
    recent: float = 0.0  # a moving share of hits

    @property
    def tries(self) -> int:
        return self.hits + self.spent

    @property
    def paying(self) -> bool:
        return self.recent >= 0.5

    def record(self, event: str) -> None:
        paid = event != Event.MISS
        self.recent += (paid - self.recent) * (0.25 if self.tries else 1)
        self.hits += paid
        self.spent += not paid
        self.misses = 0 if event == Event.HIT else max(0, self.misses + (-1 if paid else 1))


class Accounts:
    def __init__(self) -> None:
        self._by_name: dict[str, Account] = {}

    def __getitem__(self, name: str) -> Account:
        return self._by_name.get(name) or Account()

    def record(self, name: str, event: str) -> None:
        account = self._by_name.pop(name) if name in self._by_name else Account()
        self._by_name[name] = account
        account.record(event)
        if len(self._by_name) > _ACCOUNTS_KEPT:
            del self._by_name[next(iter(self._by_name))]

    def dump(self) -> dict[str, Any]:
        return {name: astuple(account) for name, account in self._by_name.items()}

    def load(self, dumped: dict[str, Any]) -> None:
        self._by_name = {name: Account(*values) for name, values in dumped.items()}
