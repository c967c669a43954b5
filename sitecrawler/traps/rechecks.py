"""When a page is fetched a second time, to see whether what is new in it changes by itself."""

from collections.abc import Callable

from sitecrawler.traps.accounts import Accounts, Event, Events
from sitecrawler.traps.leads import Lead
from sitecrawler.traps.novelty import Novelty
from sitecrawler.traps.shapes import Shape

# Pages with only new numbers, or one swapped word, before one is fetched again.
_SUSPECT_NUMBERS = 6
_ANY_NUMBERS = 400
_SWAPS = 12
# A second fetch that teaches nothing puts the next one off by this factor.
_BACK_OFF = 8


def consider_recheck(
    novelty: Novelty,
    shape: Shape,
    lead: Lead,
    is_copy: bool,
    accounts: Accounts,
    note: Callable[[str], bool],
) -> tuple[Events, str]:
    """The events to record, and the matter that a second fetch would settle, if one is due."""

    def counted(name: str, matter: str, patience: int) -> tuple[Events, str]:
        due = patience * _BACK_OFF ** accounts["rechecked " + matter].misses
        return [(name, Event.GAIN)], matter if accounts[name].hits >= due else ""

    if novelty.words:
        events, matter = counted("swaps", "swaps", _SWAPS) if novelty.swaps_a_word else ([], "")
        for template in novelty.varying[:5]:
            if note(f"varies {template} {shape.family}"):
                events.append(("varies " + template, Event.GAIN))
        return events, matter
    if not novelty.numbers:
        return [], ""
    for template in novelty.varying:
        name = "varies " + template
        if accounts[name].hits >= 2 and not accounts["rechecked " + name].tries:
            return [], name
    if not ("thin" in lead or "kind" in lead or novelty.is_calendar or is_copy):
        return [], ""
    suspect = novelty.varying or novelty.is_calendar or accounts["wording " + shape.family].hits > 3
    patience = _SUSPECT_NUMBERS if suspect else _ANY_NUMBERS
    return counted("numbers " + shape.section, shape.section, patience)
