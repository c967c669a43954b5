"""Converts a spider's values to JSON types and back. Unlike pickle, it imports nothing."""

import base64
import dataclasses
import sys
from collections.abc import Callable, Mapping
from datetime import date, datetime, time
from decimal import Decimal
from typing import Any

_TAG = "$"
_SCALARS = (str, int, float, type(None))
_COLLECTIONS: dict[str, type] = {"tuple": tuple, "set": set, "frozenset": frozenset}
# A datetime is also a date, so it comes first.
_TEXTS: dict[str, tuple[type, Callable[[Any], str], Callable[[str], Any]]] = {
    "bytes": (bytes, lambda value: base64.b64encode(value).decode(), base64.b64decode),
    "datetime": (datetime, datetime.isoformat, datetime.fromisoformat),
    "date": (date, date.isoformat, date.fromisoformat),
    "time": (time, time.isoformat, time.fromisoformat),
    "decimal": (Decimal, str, Decimal),
}


def _refuse(value: Any) -> Any:
    raise TypeError(f"the type {type(value).__name__} is not plain data")


def encode(value: Any, otherwise: Callable[[Any], Any] = _refuse) -> Any:
    """Return the value as JSON types. `otherwise` converts any value of an unsupported type."""
    if isinstance(value, _SCALARS):
        return value
    if isinstance(value, list):
        return [encode(each, otherwise) for each in value]
    if isinstance(value, dict):
        if _TAG not in value and all(isinstance(key, str) for key in value):
            return {key: encode(each, otherwise) for key, each in value.items()}
        return {_TAG: ["dict", encode(list(map(list, value.items())), otherwise)]}
    for name, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return {_TAG: [name, encode(list(value), otherwise)]}  # type: ignore[call-overload]
    for name, (kind, write, _) in _TEXTS.items():
        if isinstance(value, kind):
            return {_TAG: [name, write(value)]}
    from itemadapter import ItemAdapter  # it imports Scrapy, which standard rows do not need

    if ItemAdapter.is_item(value):
        fields = encode(fields_of(value), otherwise)
        return {_TAG: ["item", [path_of(type(value)), fields]]}
    return otherwise(value)


def decode(value: Any) -> Any:
    if isinstance(value, list):
        return list(map(decode, value))
    if not isinstance(value, dict):
        return value
    if _TAG not in value:
        return {key: decode(each) for key, each in value.items()}
    name, body = value[_TAG][0], decode(value[_TAG][1])
    if name in _TEXTS:
        return _TEXTS[name][2](body)
    return _item(*body) if name == "item" else _COLLECTIONS.get(name, dict)(body)


def fields_of(item: Any) -> dict[str, Any]:
    if isinstance(item, dict):
        return item
    from itemadapter import ItemAdapter

    return dict(ItemAdapter(item))


def path_of(kind: type) -> str:
    return f"{kind.__module__}:{kind.__qualname__}"


def loaded_class(path: str) -> type | None:
    """Return the class that a `path_of` names, if its module has been imported."""
    module, _, names = path.partition(":")
    found: object = sys.modules.get(module)
    for name in names.split("."):
        found = getattr(found, name, None)
    return found if isinstance(found, type) else None


def _item(path: str, fields: dict[str, Any]) -> Any:
    """Rebuild an item. Return a dict if its class is not loaded or has other fields."""
    if (kind := loaded_class(path)) is None:
        return fields
    from itemadapter import ItemAdapter

    if not ItemAdapter.is_item_class(kind):
        return fields
    declared = set(ItemAdapter.get_field_names_from_class(kind) or ())
    if issubclass(kind, Mapping):
        return kind(fields) if declared >= fields.keys() else fields  # type: ignore[call-arg]
    if declared != fields.keys():
        return fields
    if not (dataclasses.is_dataclass(kind) or hasattr(kind, "__attrs_attrs__")):
        return getattr(kind, "model_construct", kind)(**fields)
    # The constructor is bypassed, since it has already converted these values once.
    item: object = object.__new__(kind)
    for name, value in fields.items():
        object.__setattr__(item, name, value)
    return item
