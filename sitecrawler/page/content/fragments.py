"""Finds the fragment that leads a browser to a heading."""

import re
from collections.abc import Iterator
from itertools import islice
from urllib.parse import unquote

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.page.content.visibility import hiding_in, is_out_of_view
from sitecrawler.utils.urls import route_in

# A generator numbers these ids, so they may change with the next edit. Django's docs repeat each
# id with "s-" before it.
_GENERATED = re.compile(
    r"s-.*|_*(?:id[mp]?|index|toc|[a-z])?[-_.:]?\d[\d._-]*|d\d+e\d+|.*(?=[a-f]*\d)[\da-f]{8}.*|:.*",
    re.IGNORECASE,
)
_WITHOUT_TEXT = frozenset({"script", "style", "svg", "template", "noscript", "button", "input"})
_SEEN = frozenset({"img", "video", "iframe", "canvas", "object", "embed", "body"})
_NEAR_NODES = 60
_LONGEST_NAME = 500


class Fragments:
    """The element that each fragment of a page leads to."""

    def __init__(self, tree: LexborHTMLParser) -> None:
        # A browser takes the first element with the id, or else the first <a> with the name. It
        # does not look into shadow roots.
        shadowed = {node.mem_id for node in tree.css("shadow-root :is([id],a[name])")}
        self._targets = {
            node.attrs[attribute]: node.mem_id
            for selector, attribute in (("a[name]", "name"), ("[id]", "id"))
            for node in reversed(tree.css(selector))
            if node.mem_id not in shadowed
        }

    def leading_to(self, heading: LexborNode) -> str:
        """Return the best fragment for a heading, unescaped, or "" if none leads to it."""
        inside = list(islice(heading.traverse(), _NEAR_NODES))
        after = _permalink_after(heading)
        near = (node.attributes for node in (*inside, *after, heading.parent) if node)
        hrefs = (attributes.get("href") or "" for attributes in near)
        links = [unquote(href.partition("#")[2]) for href in hrefs if "#" in href]
        marks = [heading, *filter(_is_a_mark, inside[1:]), *after]
        names = [name for node in marks for name in self._names_of(node)]
        for node, is_wrapper in _without_text_before(heading):
            names += (own := self._names_of(node))
            if own and is_wrapper:
                break
        if not names and (wrapper := _wrapper_named_before(heading)):
            names = self._names_of(wrapper)
        # In an app with hash routes, a plain fragment would leave the page.
        for link in links:
            if route_in("#" + link) and re.split("[=#]", link)[-1] in names:
                return link
        return min(
            names,
            key=lambda name: (bool(_GENERATED.fullmatch(name)), name not in links),
            default="",
        )

    def _names_of(self, node: LexborNode) -> list[str]:
        attributes = node.attributes
        names = [
            name
            for name in (attributes.get("id"), attributes.get("name"))
            if name and len(name) < _LONGEST_NAME and self._targets.get(name) == node.mem_id
        ]
        return [] if names and _is_hidden(node) else names


def _is_hidden(node: LexborNode) -> bool:
    attributes = node.attributes
    return is_out_of_view(attributes, hiding_in(attributes.get("class") or ""))


def _is_a_mark(node: LexborNode) -> bool:
    """Return whether an element in a heading marks it, unlike a button or a footnote's mark."""
    holder = node.parent
    return node.tag in ("a", "span", "div") and not (holder and holder.tag in ("sup", "button"))


def _permalink_after(heading: LexborNode) -> list[LexborNode]:
    """Return the link to itself that follows a heading, as on GitHub, if there is one."""
    node = heading.next
    if node is not None and node.is_empty_text_node:
        node = node.next
    if node is None or node.tag != "a":
        return []
    href = unquote(node.attrs.get("href") or "")
    return (
        [node] if href.startswith("#") and node.id in (href[1:], f"user-content-{href[1:]}") else []
    )


def _wrapper_named_before(heading: LexborNode) -> LexborNode | None:
    """Return a heading's parent if a link to it stands right before the heading, as in rustdoc."""
    link, parent = heading.prev, heading.parent
    if link is None or parent is None or link.tag != "a" or link.first_child is not None:
        return None
    return parent if link.attrs.get("href") == f"#{parent.attributes.get('id')}" else None


def _without_text_before(heading: LexborNode) -> Iterator[tuple[LexborNode, bool]]:
    """Yield the elements that begin between a heading and the last thing shown before it.

    The nearest comes first. Each comes with whether it wraps the heading.
    """
    node, wrapper = heading, heading.parent
    for _ in range(_NEAR_NODES):
        before = node.prev
        while before and before.last_child and not _is_passed_over(before):
            before = before.last_child
        if (found := before or node.parent) is None or found.tag in _SEEN:
            return
        node = found
        if node.is_text_node and (node.text_content or "").strip():
            return
        if wrapper is not None and node.mem_id == wrapper.mem_id:
            wrapper = node.parent
            yield node, True
        elif node.tag in ("a", "span", "div", "p") and not node.attrs.get("href"):
            yield node, False


def _is_passed_over(node: LexborNode) -> bool:
    return node.tag in _WITHOUT_TEXT or _is_hidden(node)
