"""Finds the rules of a page's own <style> elements that set the type of an element's text.

Only simple selectors count: tags, classes and ids, within one another or alone.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.page.content.outline import Attributes
from sitecrawler.page.nodes import ancestors_of

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CONDITIONAL = re.compile(r"@(?:media|container)[^{}@]*+\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_OF_TYPE = re.compile(
    r"font(?:-(?:size|weight|style|family))?\s*:|line-through|text-decoration[\w-]*\s*:\s*none"
)
_SIMPLE = re.compile(r"[\w\s.#>-]{1,200}")
_NAME = re.compile(r"[.#]?[\w-]+")
_MOST_RULES_A_NAME = 20
_MOST_ANCESTORS = 12
_LONGEST_DECLARATIONS = 2000


class _Rule(NamedTuple):
    """One selector with its declarations. Rules sort as they cascade."""

    specificity: tuple[int, int]
    order: int
    own: set[str]  # the names that the element must have
    around: list[set[str]]  # and those of its ancestors, from the innermost
    declarations: str


class Stylesheet:
    """A page's rules, by a class or the id of the element that they apply to."""

    def __init__(self, css: str) -> None:
        self._rules = _rules_in(css)
        self.classes = {name[1:] for name in self._rules if name[0] == "."}
        self.ids = {name[1:] for name in self._rules if name[0] == "#"}

    def declarations_for(self, node: LexborNode, attributes: Attributes) -> str:
        classes = (attributes.get("class") or "").split()
        if self.classes.isdisjoint(classes) and attributes.get("id") not in self.ids:
            return ""
        names = _names_of(node)
        rules = [rule for name in names for rule in self._rules.get(name, ())]
        rules = [rule for rule in rules if rule.own <= names]
        around = _names_around(node) if any(rule.around for rule in rules) else []
        matching = [rule for rule in rules if _is_within(rule.around, around)]
        return ";".join([rule.declarations for rule in sorted(matching)])


def stylesheet_of(tree: LexborHTMLParser) -> Stylesheet:
    sheets = [node.text() for node in tree.css("style") if node.attrs.get("media") != "print"]
    return _stylesheet("\n".join(sheets))


_stylesheet = lru_cache(maxsize=8)(Stylesheet)  # the pages of a site share their rules


def _rules_in(css: str) -> dict[str, list[_Rule]]:
    rules: dict[str, list[_Rule]] = {}
    for order, (selector, declarations) in enumerate(_selectors_in(css)):
        parts = selector.replace(">", " ").split()[::-1] or [""]
        own, *around = [set(_NAME.findall(part)) for part in parts]
        key = max((name for name in own if name[0] in ".#"), default="")
        if key and len(same := rules.setdefault(key, [])) < _MOST_RULES_A_NAME:
            specificity = selector.count("#"), selector.count(".")
            same.append(_Rule(specificity, order, own, around, declarations))
    return rules


def _selectors_in(css: str) -> Iterator[tuple[str, str]]:
    for rule in _CONDITIONAL.sub("", _COMMENT.sub("", css)).split("}"):
        before, _, declarations = rule.rpartition("{")
        if len(declarations) < _LONGEST_DECLARATIONS and _OF_TYPE.search(declarations):
            selectors = before.rpartition("{")[2].rpartition(";")[2]
            # A comma within brackets, as in :not(.a, .b, .c), does not end a selector.
            for selector in selectors.partition("(")[0].split(","):
                if _SIMPLE.fullmatch(selector):
                    yield selector, declarations


def _names_of(node: LexborNode) -> frozenset[str]:
    attributes = node.attrs
    return _names(node.tag or "", attributes.get("id") or "", attributes.get("class") or "")


@lru_cache(maxsize=1024)
def _names(tag: str, own_id: str, classes: str) -> frozenset[str]:
    return frozenset({tag, f"#{own_id}", *[f".{name}" for name in classes[:1000].split()]})


def _names_around(node: LexborNode) -> list[frozenset[str]]:
    return [_names_of(each) for each in ancestors_of(node, _MOST_ANCESTORS)]


def _is_within(wanted: list[set[str]], around: list[frozenset[str]]) -> bool:
    left = iter(around)  # each ancestor must lie outside the one before
    return all(any(compound <= names for names in left) for compound in wanted)
