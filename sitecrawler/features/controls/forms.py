"""Reads a form's fields, and makes the URLs of its choices if it has nothing to type into."""

import re
from collections.abc import Container, Iterator
from functools import cached_property
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls.budget import Budget
from sitecrawler.features.controls.elements import label_of, outwards
from sitecrawler.features.controls.labels import NAMES_A_PREFERENCE, names_a_deed, only_shows
from sitecrawler.page.nodes import is_marked_as_acting, squeeze
from sitecrawler.utils.url_keys import digest
from sitecrawler.utils.urls import form_encoded

Pair = tuple[str, str]

_FIELDS = "input,select,textarea,button"
_BUTTONS = ("submit", "image")
_NOT_SENT = (*_BUTTONS, "button", "reset", "file")
_FIXED = (*_BUTTONS, "button", "reset", "hidden", "select", "radio", "checkbox")
_IN_A_TABLE = ("table", "tbody", "tr")
_A_PAIR = 30  # the work of encoding one, in the budget's characters
_HANDLERS = ("onchange", "onclick")
_WRITES = re.compile(r"[cx]srf|token|sectok|nonce|^_method$", re.IGNORECASE)


class Choice(NamedTuple):
    """One value of a control, and the URL to which the form is then sent."""

    label: str
    url: str


def options_of(select: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Yield the options that can be chosen, with their values."""
    for option in select.css("option:not([disabled])"):
        attributes = option.attributes
        yield option, attributes["value"] or "" if "value" in attributes else squeeze(option.text())


class Form:
    """A form as the page gives it, with nothing typed in."""

    def __init__(self, node: LexborNode, codec: str, budget: Budget) -> None:
        self._budget = budget
        self.attributes = attributes = node.attributes
        self.codec = "utf-8" if "utf" in (attributes.get("accept-charset") or "").lower() else codec
        self.action = (attributes.get("action") or "").strip()
        self.is_get = (attributes.get("method") or "get").strip().lower() == "get"
        self.fields = [(each, _kind_of(each)) for each in _fields_in(node)]
        budget.spend(steps=len(self.fields))
        hidden = (each.attrs for each, kind in self.fields if kind == "hidden")
        self.hidden = [(each.get("name") or "", each.get("value") or "") for each in hidden]
        self.buttons = [each for each, kind in self.fields if kind in _BUTTONS]
        self.kinds = {kind for _, kind in self.fields}

    @cached_property
    def button(self) -> LexborNode | None:
        """The button that sends a choice, which may stand after one that clears the form."""
        showing = (each for each in self.buttons if only_shows(label_of(each)))
        return next(showing, next(iter(self.buttons), None))

    @cached_property
    def pairs(self) -> list[Pair]:
        """What the form sends if nothing is changed and no button is pressed."""
        return [
            (name, value)
            for node, kind in self.fields
            if kind not in _NOT_SENT and (name := node.attrs.get("name"))
            for value in _values_of(node, kind)
        ]

    @property
    def only_chooses(self) -> bool:
        """Whether it is sent by GET, has no field to type into, and shows no sign of writing."""
        asks_first = "confirm(" in (self.attributes.get("onsubmit") or "")
        if not self.is_get or asks_first or is_marked_as_acting(self.attributes):
            return False
        return all(
            kind in _FIXED
            and not is_marked_as_acting(node.attributes)
            and not _WRITES.search(node.attrs.get("name") or "")
            and (node.attrs.get("formmethod") or "get").lower() == "get"
            and "formaction" not in node.attrs
            for node, kind in self.fields
        )

    @property
    def hides_a_choice(self) -> bool:
        """Whether it has only menus and offers to show something, but is posted or has a token."""
        if "select" not in self.kinds or not self.kinds <= {"select", "hidden", *_BUTTONS}:
            return False
        if self.is_get and not any(value and _WRITES.search(name) for name, value in self.hidden):
            return False
        shows = only_shows(label_of(self.button)) if self.button else self.is_get and self._submits
        return shows and not (NAMES_A_PREFERENCE.search(self.names) or names_a_deed(self.names))

    @cached_property
    def names(self) -> str:
        """The names of its script, of itself and of its fields."""
        own = [
            self.action.rpartition("/")[2],
            self.attributes.get("id"),
            self.attributes.get("name"),
        ]
        return " ".join(filter(None, [*own, *(x.attrs.get("name") for x, _ in self.fields)]))

    @property
    def is_ever_sent(self) -> bool:
        """Whether anything shows that it goes to the server, and is not just read by a script."""
        is_stated = self.action.strip("#") or "method" in self.attributes
        return bool(is_stated or self.buttons or self._submits)

    @property
    def _submits(self) -> bool:
        """Whether a field's handler sends it."""
        handlers = (x.attrs.get(name) or "" for x, _ in self.fields for name in _HANDLERS)
        return any("submit" in each for each in handlers)

    def url(self, address: str, button: LexborNode) -> str:
        """Return the URL to which a button sends the form as it is."""
        return self._url(address, [*self.pairs, *_pressed(button)])

    def choices(self, address: str, skipped: Container[int]) -> dict[Pair, list[Choice]]:
        """Return each control's choices, by digests of its form's subject and of its own values."""
        values: dict[str, dict[str, str]] = {}
        for node, kind in self.fields:
            if (name := node.attrs.get("name")) and node.mem_id not in skipped:
                values.setdefault(name, {}).update(_labels_by_value(node, kind))
        subject = digest(repr([address, self.hidden]))
        return {
            (subject, digest(repr([name, sorted(labels)]))): list(
                self._varied(address, name, labels)
            )
            for name, labels in values.items()
            if labels
        }

    def _varied(self, address: str, name: str, labels: dict[str, str]) -> Iterator[Choice]:
        pairs = [*self.pairs, *_pressed(self.button)]
        others = [pair for pair in pairs if pair[0] != name]
        place = next((n for n, pair in enumerate(pairs) if pair[0] == name), len(others))
        for value, label in labels.items():
            chosen = [*others[:place], (name, value), *others[place:]]
            yield Choice(label, self._url(address, chosen))

    def _url(self, address: str, pairs: list[Pair]) -> str:
        url = f"{address}?{form_encoded(pairs, self.codec)}" if pairs else address
        self._budget.spend(len(url) + _A_PAIR * len(pairs))
        return url


def _fields_in(form: LexborNode) -> list[LexborNode]:
    # A parser leaves a form empty that stands between a table and its rows.
    if not form.first_child and form.parent and form.parent.tag in _IN_A_TABLE:
        table = next((each for each in outwards(form, 3) if each.tag == "table"), form)
        found, is_inside = [], False
        for node in table.css("form," + _FIELDS):
            if node.tag == "form":
                is_inside = node.mem_id == form.mem_id
            elif is_inside:
                found.append(node)
    else:
        found = form.css(_FIELDS)
    return [each for each in found if "disabled" not in each.attrs]


def _kind_of(field: LexborNode) -> str:
    if field.tag in ("select", "textarea"):
        return field.tag or ""
    default = "submit" if field.tag == "button" else "text"
    return (field.attrs.get("type") or default).strip().lower()


def _values_of(field: LexborNode, kind: str) -> list[str]:
    if kind == "select":
        options = list(options_of(field))
        selected = [value for option, value in options if "selected" in option.attrs]
        if "multiple" in field.attrs:
            return selected
        return selected[-1:] or [value for _, value in options[:1]]
    if kind in ("radio", "checkbox"):
        return [field.attrs.get("value") or "on"] * ("checked" in field.attrs)
    return [field.text() if kind == "textarea" else field.attrs.get("value") or ""]


def _labels_by_value(field: LexborNode, kind: str) -> dict[str, str]:
    """Return a control's values. An empty one is a menu's prompt, or "All" if it is not chosen."""
    if kind == "select":
        is_narrowed = any(_values_of(field, kind))
        return {value: label_of(x) for x, value in options_of(field) if value or is_narrowed}
    value = field.attrs.get("value") or "on"
    return {value: value} if kind in ("radio", "checkbox") else {}


def _pressed(button: LexborNode | None) -> list[Pair]:
    name = button.attrs.get("name") if button else None
    return [(name, button.attrs.get("value") or "")] if button and name else []
