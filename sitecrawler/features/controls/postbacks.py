"""Finds the pagers of an ASP.NET page, whose links post the page's form back with its state.

Any other postback may write, and is never made. So a pager has to show what it is: by GridView's
argument "Page$2", by its name, or by a row of numbers in which the current one is no link.
"""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls.elements import label_of, names_around, outwards, text_of
from sitecrawler.features.controls.forms import Form, Pair
from sitecrawler.features.controls.labels import NAMES_A_PAGER, goes_back, names_a_deed, own_name
from sitecrawler.page.actions import may_act
from sitecrawler.page.controls import SAYS_MORE
from sitecrawler.utils.urls import form_encoded

STATE = "__VIEWSTATE"

_CALL = re.compile(
    r"""(?:__doPostBack|WebForm_PostBackOptions)\(\s*\\?['"]([^'"\\]+)\\?['"]\s*,\s*\\?['"]([^'"\\]*)"""
)
_PAGE = re.compile(r"Page[$:](\w+)")
# The end of a control's name that tells the links of one pager apart.
_OWN_PART = re.compile(r"(?:[$:]_?ctl\d+){1,9}(?:[$:]\w+)?$|(?:^|[$:])\w+$")
_GENERATED = re.compile(r"\w(?:[$:]_?ctl\d+){2}$")
PLACES = 2  # above the list and below it. More are the buttons of its rows.
_LEADS_NOWHERE = re.compile(r"(?:Sort|Delete|Edit|Update|Cancel|Insert|New)\b")
_LEVELS = 4  # from a link up to its pager
_MOST_WORDS = 5  # of a pager, besides its numbers
_DOTS = ("...", "…")


class Postback(NamedTuple):
    """A control that posts the form back."""

    node: LexborNode
    target: str
    argument: str
    pairs: Sequence[Pair]  # what it adds to the form's fields

    @property
    def may_lead_on(self) -> bool:
        """Whether it is a link that is not known to sort, to go back or to change something."""
        label = label_of(self.node)
        is_known = _LEADS_NOWHERE.match(self.argument) or may_act(label) or goes_back(label)
        return self.node.tag != "input" and self.node.tag != "button" and not is_known


@dataclass(slots=True)
class Pager:
    """The ways on from one page of a list. Each is given as what it adds to the form's fields."""

    numbers: dict[int, str] = field(default_factory=dict)
    next: str = ""
    first: str = ""
    shown: set[int] = field(default_factory=set)  # the numbers beside these that are no links

    def way_to(self, number: int) -> str:
        return self.numbers.get(number) or (self.first if number == 1 else self.next)


def postback_in(node: LexborNode, code: str) -> Postback | None:
    if not (call := _CALL.search(unquote(code))):
        return None
    pairs = [("__EVENTTARGET", call[1]), ("__EVENTARGUMENT", call[2])]
    return Postback(node, call[1], call[2], pairs)


def buttons_of(form: Form) -> list[Postback]:
    """Return the form's submit buttons, of which a DataPager is made by default.

    In a form that asks questions, "Next" sends the answers.
    """
    found, asks = [], not form.kinds.isdisjoint(("radio", "textarea"))
    for node in form.buttons:
        if (name := node.attrs.get("name")) and (_GENERATED.search(name) or not asks):
            is_image = (node.attrs.get("type") or "").lower() == "image"
            value = node.attrs.get("value") or ""
            own = [(name + ".x", "1"), (name + ".y", "1")] if is_image else [(name, value)]
            found.append(
                Postback(node, name, "", [("__EVENTTARGET", ""), ("__EVENTARGUMENT", ""), *own])
            )
    return found


def state_of(form: Form) -> str:
    """Return the form's fields as they are posted, without those that name the control."""
    pairs = (each for each in form.pairs if each[0] not in ("__EVENTTARGET", "__EVENTARGUMENT"))
    return form_encoded(pairs, form.codec)


def pagers_among(
    postbacks: Sequence[Postback], codec: str
) -> tuple[dict[str, Pager], list[Postback]]:
    """Return the pagers by name, and the postbacks that belong to none."""
    groups = defaultdict[str, list[Postback]](list)
    pagers, others = {}, []
    for each in postbacks:
        if _PAGE.fullmatch(each.argument):
            groups[each.target].append(each)
        elif _is_a_number(each.argument) and NAMES_A_PAGER.search(own_name(each.target)):
            groups[each.target].append(each._replace(argument=f"Page${each.argument}"))
        elif each.argument in ("", label := label_of(each.node)) and _is_a_step(label):
            groups[_OWN_PART.sub("", each.target)].append(each)
        else:
            others.append(each)
    for name, group in groups.items():
        pager = _pager_of(group, codec)
        if _PAGE.fullmatch(group[0].argument) or _is_a_pager(name, group, pager):
            pagers[name] = pager
        else:
            others += group
    return pagers, [
        each for each in others if _OWN_PART.sub("", each.target) not in pagers.keys() - {""}
    ]


def _is_a_step(label: str) -> bool:
    return _is_a_number(label) or label in _DOTS or bool(SAYS_MORE.search(label))


def _is_a_number(text: str) -> bool:
    return text.isascii() and text.isdigit() and len(text) < 8


def _is_a_pager(name: str, group: Sequence[Postback], pager: Pager) -> bool:
    """Return whether its numbers or names show a pager, or it is a "next" that a grid has made."""
    link = group[0]
    own = own_name(name) + link.target.removeprefix(name)
    names = f"{own} {names_around(link.node, _LEVELS - 1)}"
    if names_a_deed(f"{own} {names_around(link.node, 1)}"):
        return False
    is_next = all(SAYS_MORE.search(label_of(each.node)) for each in group)
    is_generated = is_next and len(group) <= PLACES and _GENERATED.search(link.target)
    return bool(pager.shown or is_generated or NAMES_A_PAGER.search(names))


def _pager_of(group: Sequence[Postback], codec: str) -> Pager:
    pager, onward, numbered = Pager(), "", None
    for each in group:
        page, way = _PAGE.fullmatch(each.argument), form_encoded(each.pairs, codec)
        step = page[1] if page else label_of(each.node)
        if _is_a_number(step):
            pager.numbers[int(step)], onward, numbered = way, "", each.node
        elif step in _DOTS:
            onward = way * bool(numbered)
        elif step == "First":
            pager.first = way
        elif SAYS_MORE.search(step):
            pager.next = pager.next or way
    if numbered:
        pager.shown = _numbers_beside(numbered, pager.numbers)
    if onward:  # the dots after a row of numbers lead to the page that follows it
        pager.numbers[max(pager.numbers.keys() | pager.shown) + 1] = onward
    return pager


def _numbers_beside(link: LexborNode, linked: dict[int, str]) -> set[int]:
    for around in outwards(link.parent, _LEVELS - 1):
        text = text_of(around)
        if len(re.findall(r"[^\W\d]+", text)) > _MOST_WORDS or names_a_deed(text):
            break
        numbers = set(map(int, re.findall(r"(?<!\d)[0-9]{1,7}(?!\d)", text))) - linked.keys()
        if shown := {each for each in numbers if each - 1 in linked or each + 1 in linked} - {0}:
            return shown
    return set()
