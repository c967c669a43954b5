"""Applies the user's `select` and `remove` to a page's tree."""

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.region import ancestors_of
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.tree import PageTree


class Selection:
    """The user's selectors at work on one page."""

    def __init__(self, rules: ContentRules) -> None:
        self._rules = rules
        self.matched: list[str] = []  # as `ContentRules.selectors` names them
        self.has_parts = False  # whether `select` has matched

    def apply(self, page: PageTree, body: LexborNode) -> set[int]:
        """Take out of the body what is removed, and what is not selected if anything is.

        Return the mem_ids of the selected elements and their ancestors.
        """
        found: dict[str, list[LexborNode]] = {"select": [], "remove": []}
        for name, (argument, css) in self._rules.selectors.items():
            if nodes := body.css(css) or [body] * _is_the_root(body, css):
                self.matched.append(name)
                found[argument] += nodes
        self.has_parts = bool(found["select"])
        selected = {node.mem_id for node in found["select"]}
        around = ancestors_of(found["select"])
        waiting = [body] if selected and body.mem_id not in selected else []
        while waiting:
            for child in list(waiting.pop().iter(include_text=True)):
                if child.mem_id in selected:
                    page.add_after("\n", child)  # or two inline parts would become one word
                elif child.mem_id in around:
                    waiting.append(child)
                else:
                    page.remove(child)
        for node in found["remove"]:
            for part in (
                list(body.iter(include_text=True)) if node.mem_id == body.mem_id else [node]
            ):
                if part.parent is not None:
                    page.remove(part)
        return selected | around


def _is_the_root(body: LexborNode, css: str) -> bool:
    first = body.parser.css_first(css)
    return first is not None and first.tag == "html"
