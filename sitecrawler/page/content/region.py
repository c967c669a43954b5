"""Finds the part of a page to read: its <main> where it has one that is in use, or all of it."""

import re
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.page.content.placeholders import fill_placeholders
from sitecrawler.page.content.streaming import ancestors, open_templates
from sitecrawler.page.tree import PageTree

_LANDMARKS = "h1,main,[role=main],template"
_SITE_NAME = re.compile("logo|brand|site-?(?:title|name)", re.IGNORECASE)
_MOST_MAINS = 10
_NEAR = 5


class Region(NamedTuple):
    body: LexborNode
    main: LexborNode | None
    spine: set[int]  # the mem_ids of the elements around the heading and <main>


def region_of(page: PageTree, tree: LexborHTMLParser, body: LexborNode) -> Region:
    landmarks = body.css(_LANDMARKS)
    if any(node.tag == "template" for node in landmarks) and open_templates(page, body):
        landmarks = body.css(_LANDMARKS)
    headings = [node for node in landmarks if node.tag == "h1"]
    mains = [node for node in landmarks if node.tag not in ("h1", "template")][:_MOST_MAINS]
    if len(mains) > 1:
        mains = [max(mains, key=lambda node: ("hidden" not in node.attrs, len(node.text())))]
    main = mains[0] if mains else None
    if fill_placeholders(page, body, main):
        headings = body.css("h1")
    if main is not None and headings and main.mem_id not in ancestors(headings):
        _adopt_heading(page, tree, main, headings[0])
    return Region(body, main, ancestors(mains + (headings if len(headings) == 1 else [])))


def _adopt_heading(
    page: PageTree, tree: LexborHTMLParser, main: LexborNode, heading: LexborNode
) -> None:
    """A title may stand above <main>. So may the site's name, in the same tag."""
    if heading.css_first("a,main,[role=main]") is not None:
        return
    node: LexborNode | None = heading
    for _ in range(_NEAR):
        if node is None or node.tag == "body":
            break
        names = f"{node.attrs.get('class')} {node.id}"
        if node.tag in ("a", "nav", "dialog") or "hidden" in node.attrs or _SITE_NAME.search(names):
            return
        if node.tag == "header":
            title = tree.css_first("title")
            if title is None or not title.text().strip().startswith(heading.text().strip()):
                return
        node = node.parent
    if (first := main.first_child) is not None:
        page.move_before(heading, first)
