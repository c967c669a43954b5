"""What a control's label and names say, where their words are known."""

import re

from sitecrawler.page.actions import may_act
from sitecrawler.page.controls import SAYS_MORE
from sitecrawler.page.risks.link_words import is_a_command, reads, words_in

NAMES_A_PAGER = re.compile(
    r"pager|paging|pagina|\bpages\b|data-page\b|(?:next|prev|lnk|btn|goto|go|to)_?page", re.I
)
# A menu of one of these names only shows the same pages in another way.
NAMES_A_PREFERENCE = re.compile(r"lang|locale|currency|sort|order|size|limit|per.?page|theme", re.I)
_NAMES_A_DEED = re.compile(
    r"\b(?:poll|vote|survey|answer|rate|rating|stars?|qty|quantity|cart|basket|set ?status)\b"
)
# As a link's label these lead to a form. On a button they are the deed itself.
_DEEDS = re.compile(
    r"(?:save|buy|pay|discard|order(?! by)|speichern|enregistrer|guardar)\b\W*\w*$", re.IGNORECASE
)
_FILTERS = re.compile(r"filt[er]|sort|find|compare|suchen|rechercher|buscar", re.IGNORECASE)
_SHOWING_ICONS = {"view", "show", "eye", "info", "detail", "details", "arrow", "chevron", "pdf"}
_SKIPS = re.compile(r"[<>«»‹|]+|\W*(?:first|prev(?:ious)?|last|back)(?: page)?\W*", re.IGNORECASE)
_CAMEL_CASE = re.compile(r"(?<=[a-z])(?=[A-Z])")
_WORDS_OF_A_COMMAND = 2  # in a label that is no button's. A longer one is a title.


def words_of(names: str) -> str:
    """Return the words of names such as btnNextPage or poll_id, with spaces between them."""
    return " ".join(words_in(_CAMEL_CASE.sub(" ", names).lower()))


def own_name(name: str) -> str:
    """Return a control's name without those of its containers, which ASP.NET puts before it."""
    return re.split("[$:]", name)[-1]


def names_a_deed(names: str) -> bool:
    return bool(_NAMES_A_DEED.search(words_of(names)))


def only_shows(label: str) -> bool:
    """Return whether a button's label offers only to show something."""
    return reads(words_in(label.lower())) or bool(_FILTERS.match(label) or SAYS_MORE.search(label))


def says_a_command(label: str, is_button: bool) -> bool:
    if not is_button and len(label.split()) > _WORDS_OF_A_COMMAND:
        return may_act(label)
    return may_act(label) or is_a_command(label.lower()) or bool(is_button and _DEEDS.match(label))


def icon_shows(names: str) -> bool:
    return not _SHOWING_ICONS.isdisjoint(words_of(names).split())


def goes_back(label: str) -> bool:
    """Return whether a label is one of a pager's, other than its "next" and its numbers."""
    return bool(_SKIPS.fullmatch(label)) and not SAYS_MORE.search(label)
