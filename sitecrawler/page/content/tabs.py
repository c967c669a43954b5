"""Pairs the labels of a row of tabs with their panels."""

from functools import cached_property
from itertools import islice

from selectolax.lexbor import LexborNode

TAB_ROWS = frozenset({"tabbed-labels", "nav-tabs", "nav-pills", "tabs-nav", "wc-tabs", "tab-list"})

_PANELS = frozenset({"tabbed-block", "tab-pane", "tab-panel", "tabpanel"})
_TARGETS = ("aria-controls", "data-bs-target", "data-target", "href")
_MOST_TABS = 40
_LONGEST_LABEL = 100
_LEVELS = 3


class Tabs:
    """The labels of a page's tab panels, found as each row of tabs is read."""

    def __init__(self, body: LexborNode) -> None:
        self._body = body
        self.labels: dict[int, str] = {}  # by the mem_id of the panel

    def pair(self, row: LexborNode) -> bool:
        """Pair a row's labels with their panels. Return True if the row can then be skipped."""
        parts = list(islice(row.traverse(), 20 * _MOST_TABS))
        tabs = _elements(row)
        if not 0 < len(tabs) <= _MOST_TABS or len(parts) == 20 * _MOST_TABS:
            return False
        labels = [" ".join(tab.text().split()) for tab in tabs]
        if max(map(len, labels)) > _LONGEST_LABEL:
            return False
        panels = [panel for tab in tabs if (panel := self._target(tab)) is not None]
        if len(panels) != len(tabs):
            panels = _panels_after(row, len(tabs))
        places = [panel.mem_id for panel in panels]
        if len(set(places) - {part.mem_id for part in parts}) != len(tabs):
            return False
        self.labels.update(zip(places, labels, strict=True))
        return True

    def pair_within(self, wrapper: LexborNode) -> bool:
        first = next((each for each in islice(wrapper.iter(), 2) if each.is_element_node), None)
        return first is not None and first.attrs.get("role") == "tablist" and self.pair(first)

    def _target(self, tab: LexborNode) -> LexborNode | None:
        for node in (tab, *_elements(tab)):
            attributes = node.attributes
            for name in _TARGETS:
                target = attributes.get(name) or ""
                if target.startswith("#") or (target and name == "aria-controls"):
                    return self._by_id.get(target.removeprefix("#"))
        return None

    @cached_property
    def _by_id(self) -> dict[str | None, LexborNode]:
        return {node.id: node for node in reversed(self._body.css("[id]"))}


def _panels_after(row: LexborNode, count: int) -> list[LexborNode]:
    """Return the panels that follow a row or its wrapper. They may have a wrapper of their own."""
    level: LexborNode | None = row
    for _ in range(_LEVELS):
        if level is None:
            break
        following = _first_elements(level.next)[:count]
        for group in (following, *map(_elements, following[:1])):
            if len(panels := list(filter(_is_panel, group))) == count:
                return panels
        level = level.parent
    return []


def _is_panel(node: LexborNode) -> bool:
    attributes = node.attributes
    classes = (attributes.get("class") or "").split()
    return attributes.get("role") == "tabpanel" or not _PANELS.isdisjoint(classes)


def _elements(node: LexborNode) -> list[LexborNode]:
    return _first_elements(node.first_child)


def _first_elements(node: LexborNode | None) -> list[LexborNode]:
    """Return the first elements among this node and its later siblings."""
    found = []
    for _ in range(3 * _MOST_TABS):
        if node is None:
            break
        if node.is_element_node:
            found.append(node)
        node = node.next
    return found
