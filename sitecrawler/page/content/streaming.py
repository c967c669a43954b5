"""Moves the parts of a page to where a browser shows them: streamed parts and shadow trees."""

import re

from selectolax.lexbor import LexborNode

from sitecrawler.page.tree import PageTree

# React sends a placeholder, B:n or P:n, and later the part, S:n, with a call that swaps them.
_REACT_CALL = re.compile(r'\$R[CRS]\(\\?"([^"\\]{1,60})\\?",\s*\\?"([^"\\]{1,60})\\?"')
_WAITING = re.compile(r"loading|please wait|(?:\.\.\.|…)$", re.IGNORECASE)
_MOST_SHADOW_LEVELS = 20
_DEEPEST = 500


def open_templates(page: PageTree, body: LexborNode) -> bool:
    """Say whether anything may have moved."""
    had_shadows = _open_shadows(page, body)
    if calls := _REACT_CALL.findall(page.html):
        _swap_react_parts(page, body, calls, len(page.html) // 10)
    return had_shadows or bool(calls)


def ancestors(nodes: list[LexborNode]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        above = node.parent
        while above is not None and above.mem_id not in found:
            found.add(above.mem_id)
            above = above.parent
    return found


def _swap_react_parts(
    page: PageTree, body: LexborNode, calls: list[tuple[str, str]], moves: int
) -> None:
    """`moves` bounds the work, as a part that is filled and then moved is moved again whole."""
    by_id = {node.id: node for node in body.css("[id*=':']")}
    for pair in calls:
        first, second = (by_id.pop(name, None) for name in pair)
        if first is None or second is None:
            continue
        place, part = (first, second) if first.tag == "template" else (second, first)
        if moves < 0 or place.tag != "template" or _is_inside(place, part):
            continue
        if "B:" in (place.id or ""):
            _remove_fallback(page, place)
        for child in children_of(part):
            page.move_before(child, place)
            moves -= 1


def _is_inside(node: LexborNode | None, part: LexborNode) -> bool:
    """True also where the tree is too deep to tell."""
    for _ in range(_DEEPEST):
        if node is None or node.mem_id == part.mem_id:
            return node is not None
        node = node.parent
    return True


def _remove_fallback(page: PageTree, place: LexborNode) -> None:
    """It reaches to the comment that ends the boundary, and may hold other boundaries."""
    has_marks = place.prev is not None and place.prev.is_comment_node
    fallback: list[LexborNode] = []
    depth, node = 0, place.next
    while node is not None:
        if node.is_comment_node:
            mark = node.comment_content or ""
            depth += mark.startswith("$") - (mark == "/$")
        if depth < 0:
            break
        fallback.append(node)
        node = node.next
        if not has_marks:  # a minifier has taken the comments
            fallback = [each for each in fallback if _WAITING.search(each.text()[:100])]
            break
    for node in fallback:
        page.remove(node)


def _open_shadows(page: PageTree, body: LexborNode) -> bool:
    for level in range(_MOST_SHADOW_LEVELS):  # a template's inside is only found once it is opened
        roots = body.css("template:is([shadowrootmode],[shadowroot])")
        if not roots:
            return level > 0
        opened = set()
        for root in roots:
            host = root.parent
            if host is None or host.mem_id in opened or not root.template_fragments():
                page.remove(root)  # a host has one, and in SVG it is no template
            else:
                opened.add(host.mem_id)
                _open_shadow(page, host, root)
    return True


def _open_shadow(page: PageTree, host: LexborNode, root: LexborNode) -> None:
    slots: dict[str, LexborNode] = {}
    for slot in root.template_fragments()[0].css("slot"):
        slots.setdefault(slot.attributes.get("name") or "", slot)
    shadow = children_of(root)
    page.remove(root)
    light = children_of(host)
    for node in shadow:
        page.move_into(node, host)
    filled = {}
    for node in light:
        name = (node.attributes.get("slot") if node.is_element_node else "") or ""
        if name in slots:
            page.move_before(node, slots[name])
            if not node.is_empty_text_node:
                filled[name] = slots[name]
    for slot in filled.values():  # what is in a slot shows only while nothing fills it
        page.remove(slot)


def children_of(node: LexborNode) -> list[LexborNode]:
    holders = node.template_fragments() if node.tag == "template" else []
    return list((holders[0] if holders else node).iter(include_text=True))
