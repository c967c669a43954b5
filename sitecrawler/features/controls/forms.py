"""Reads a form's fields, and makes the URLs of its choices if it has nothing to type into."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import urlencode

from selectolax.lexbor import LexborNode

from sitecrawler.features.controls.elements import label_of, outwards
from sitecrawler.page.nodes import squeeze

Pair = tuple[str, str]

_FIELDS = "input,select,textarea,button"
_BUTTONS = ("submit", "image")
_NOT_SENT = (*_BUTTONS, "button", "reset", "file")
_FIXED = (*_BUTTONS, "button", "reset", "hidden", "select", "radio", "checkbox")
_IN_A_TABLE = ("table", "tbody", "tr")
_HANDLERS = ("onchange", "onclick")
_WRITES = re.compile(r"[cx]srf|token|nonce|^_method$", re.IGNORECASE)


class Choice(NamedTuple):
    """One value of a control, and the query that the form then sends."""

    label: str
    query: str


def options_of(select: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Yield the options that can be chosen, with their values."""
    for option in select.css("option:not([disabled])"):
        attributes = option.attributes
        yield option, attributes["value"] or "" if "value" in attributes else squeeze(option.text())


def encoded(pairs: Iterable[Pair], codec: str) -> str:
    return urlencode(list(pairs), encoding=codec, errors="xmlcharrefreplace")


class Form:
    """A form as the page gives it, with nothing typed in."""

    def __init__(self, node: LexborNode, codec: str) -> None:
        self.attributes = attributes = node.attributes
        self.codec = "utf-8" if "utf" in (attributes.get("accept-charset") or "").lower() else codec
        self.action = (attributes.get("action") or "").strip()
        self.is_get = (attributes.get("method") or "get").strip().lower() == "get"
        self.fields = [(each, _kind_of(each)) for each in _fields_in(node)]
        self.buttons = [each for each, kind in self.fields if kind in _BUTTONS]

    def pairs(self) -> list[Pair]:
        """Return what the form sends if nothing is changed and no button is pressed."""
        return [
            (name, value)
            for node, kind in self.fields
            if kind not in _NOT_SENT and (name := node.attrs.get("name"))
            for value in _values_of(node, kind)
        ]

    @property
    def only_chooses(self) -> bool:
        """Whether it is sent by GET, and has neither a field to type into nor a token."""
        return self.is_get and all(
            kind in _FIXED
            and not _WRITES.search(node.attrs.get("name") or "")
            and (node.attrs.get("formmethod") or "get").lower() == "get"
            and "formaction" not in node.attrs
            for node, kind in self.fields
        )

    @property
    def is_ever_sent(self) -> bool:
        """Whether anything shows that it goes to the server, and is not just read by a script."""
        handlers = (x.attrs.get(name) or "" for x, _ in self.fields for name in _HANDLERS)
        is_stated = self.action.strip("#") or "method" in self.attributes
        return bool(is_stated or self.buttons or any("submit" in each for each in handlers))

    def query(self, button: LexborNode | None) -> str:
        return encoded([*self.pairs(), *_pressed(button)], self.codec)

    def choices(self, skipped: Iterable[LexborNode]) -> dict[str, Iterator[Choice]]:
        """Return each control's choices, under a name that its values are part of."""
        values: dict[str, dict[str, str]] = {}
        left_out = {each.mem_id for each in skipped}
        for node, kind in self.fields:
            if (name := node.attrs.get("name")) and node.mem_id not in left_out:
                values.setdefault(name, {}).update(_labels_by_value(node, kind))
        pairs = [*self.pairs(), *_pressed(next(iter(self.buttons), None))]
        hidden = [x.attributes for x, kind in self.fields if kind == "hidden"]
        subject = [(each.get("name"), each.get("value")) for each in hidden]
        return {
            repr([subject, name, sorted(labels)]): self._varied(pairs, name, labels)
            for name, labels in values.items()
            if labels
        }

    def _varied(self, pairs: list[Pair], name: str, labels: dict[str, str]) -> Iterator[Choice]:
        others = [pair for pair in pairs if pair[0] != name]
        place = next((n for n, pair in enumerate(pairs) if pair[0] == name), len(others))
        before, after = encoded(others[:place], self.codec), encoded(others[place:], self.codec)
        for value, label in labels.items():
            parts = before, encoded([(name, value)], self.codec), after
            yield Choice(label, "&".join(filter(None, parts)))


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
    """Return a control's values. An empty one is only the prompt of a menu."""
    if kind == "select":
        return {value: label_of(option) for option, value in options_of(field) if value}
    value = field.attrs.get("value") or "on"
    return {value: value} if kind in ("radio", "checkbox") else {}


def _pressed(button: LexborNode | None) -> list[Pair]:
    name = button.attrs.get("name") if button else None
    return [(name, button.attrs.get("value") or "")] if button and name else []
