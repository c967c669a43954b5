"""Limits the work on one page's controls, some of which multiplies: choices times fields."""

# Work is counted in characters. Each step costs so many, beside those that it reads or makes.
_STEP = 200
_MOST = 20_000_000


class OverBudgetError(Exception):
    """A page has more controls than can be read."""


class Budget:
    """The work that is left for one page."""

    def __init__(self) -> None:
        self._left = _MOST

    def spend(self, characters: int = 0, steps: int = 1) -> None:
        self._left -= characters + steps * _STEP
        if self._left < 0:
            raise OverBudgetError
