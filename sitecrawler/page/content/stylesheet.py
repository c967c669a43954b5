"""Finds the rules of a page's own <style> elements that set the type of an element's text.

Only simple selectors count: tags, classes and ids, within one another or alone.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

_COMMENT = re.compile(r"/\*.*?(?:\*/|\Z)", re.DOTALL)
_CONDITIONAL = re.compile(r"@(?:media|container)[^{}@]*+\{(?:[^{}]*+\{[^{}]*+\})*+[^{}]*+\}")
_OF_TYPE = re.compile(r"font(?:-(?:size|weight|style|family))?\s*:|text-decoration")
_SIMPLE = re.compile(r"[\w\s.#>-]{1,200}")
_NAME = re.compile(r"[.#]?[\w-]+")
_MOST_RULES_A_NAME = 20
_MOST_ANCESTORS = 12
_LONGEST_DECLARATIONS = 2000


class _Rule(NamedTuple):
    """One selector with its declarations. Rules sort as they cascade."""

    specificity: tuple[int, int]
    order: int
    compounds: list[set[str]]  # the names that each element must have, from the innermost
    declarations: str


class Stylesheet:
    """A page's rules, by a class or the id of the element that they apply to."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        sheets = [node.text() for node in tree.tags("style") if node.attrs.get("media") != "print"]
        self.rules = _rules_in("\n".join(sheets))

    def declarations_for(self, node: LexborNode) -> str:
        if not self.rules:
            return ""
        names = _names_of(node)
        rules = [rule for name in names for rule in self.rules.get(name, ())]
        matching = [rule for rule in rules if _matches(rule, node, names)]
        return ";".join([rule.declarations for rule in sorted(matching)])


@lru_cache(maxsize=8)  # the pages of a site share their rules
def _rules_in(css: str) -> dict[str, list[_Rule]]:
    rules: dict[str, list[_Rule]] = {}
    for order, (selector, declarations) in enumerate(_selectors_in(css)):
        parts = selector.replace(">", " ").split()[::-1]
        compounds = [set(_NAME.findall(part)) for part in parts]
        own = sorted(name for compound in compounds[:1] for name in compound if name[0] in ".#")
        if own and len(same := rules.setdefault(own[-1], [])) < _MOST_RULES_A_NAME:
            specificity = selector.count("#"), selector.count(".")
            same.append(_Rule(specificity, order, compounds, declarations))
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


def _names_of(node: LexborNode) -> set[str]:
    classes = (node.attrs.get("class") or "")[:1000].split()
    return {node.tag or "", f"#{node.id or ''}", *[f".{name}" for name in classes]}


def _matches(rule: _Rule, node: LexborNode, names: set[str]) -> bool:
    own, *around = rule.compounds
    if not own <= names:
        return False
    above = node.parent
    for _ in range(_MOST_ANCESTORS):
        if not around or above is None or not above.is_element_node:
            break
        if around[0] <= _names_of(above):
            del around[0]
        above = above.parent
    return not around
