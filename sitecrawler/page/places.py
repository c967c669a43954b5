"""Gives each run of text its path in the tree, which identifies a widget from page to page."""

from selectolax.lexbor import LexborNode

from sitecrawler.page.nodes import link_text
from sitecrawler.page.tree import PageTree
from sitecrawler.utils.urls import route_in

_LEVELS = 4
LINK = "a"


def runs_by_place(page: PageTree) -> list[tuple[str, str]]:
    """Return pairs such as ("aside.tags p", "Trending: …"), in page order.

    A link is one run, whose path ends in "a".
    """
    body = page.written().body
    runs = []
    stack: list[tuple[LexborNode, tuple[str, ...]]] = [(body, ())] if body else []
    while stack:
        node, path = stack.pop()
        if node.tag == "-text":
            if text := (node.text_content or "").strip():
                runs.append((" ".join(path), text))
        elif node.tag == LINK and leaves_the_page(node.attrs.get("href") or ""):
            runs.append((" ".join([*path, LINK]), link_text(node)))
        elif node.is_element_node:
            below = () if node.tag == "body" else (*path[1 - _LEVELS :], _name(node))
            stack += [(child, below) for child in reversed(list(node.iter(include_text=True)))]
    return runs


def leaves_the_page(href: str) -> bool:
    return bool(href.partition("#")[0] or route_in(href))


def _name(node: LexborNode) -> str:
    """Return the tag with its first class or id that has no digit, as those vary by page."""
    names = f"{node.attrs.get('class') or ''} {node.attrs.get('id') or ''}".split()
    return f"{node.tag}.{next((name for name in names if not any(map(str.isdigit, name))), '')}"
