"""Counts of views and visitors, which change by themselves. A plan's limit is worded alike."""

import re

_PRESENT = r"(?:users?|guests?|members?|people) (?:are )?(?:online|viewing)"
_VISITS = rf"(?:views?|hits|visits|visitors?|reads|{_PRESENT})"
_COUNT = re.compile(
    rf"\b(\d[\d,.]{{0,15}}k?) (?:page ?)?{_VISITS}\b|\b(?:{_VISITS}|viewed|online(?: now)?)"
    r"(?: (?:number|no\.|count|today|online))?\W{1,3}(\d[\d,.]*)",
    re.IGNORECASE,
)
_LIMIT = re.compile(
    r"\b(?:up to|at most|max\w*|limit\w*|includ\w+|allow\w*|quota)\b"
    rf"|{_VISITS} ?(?:/|(?:a|per|each) )(?:mo|day|week|year|hour)",
    re.IGNORECASE,
)
_ROUND = re.compile(r"[05]00[,.]?$")


def without_counts(text: str) -> str:
    return _COUNT.sub("#", text)


def without_counters(old: str, new: str) -> tuple[str, str]:
    """A counter seldom goes from one round number to another."""
    before, after = (["".join(each) for each in _COUNT.findall(text)] for text in (old, new))
    are_round = any(
        was != now and _ROUND.search(was) and _ROUND.search(now)
        for was, now in zip(before, after, strict=False)
    )
    is_stated = are_round or _LIMIT.search(new)
    return (old, new) if is_stated else (without_counts(old), without_counts(new))
