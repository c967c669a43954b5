"""Moves the parts of a page to where a browser shows them: streamed parts and shadow trees."""

import re

from selectolax.lexbor import LexborNode

# React sends a placeholder, B:n or P:n, and later the part, S:n, with a call that swaps them.
_REACT_CALL = re.compile(r'\$R[CRS]\(\\?"([^"\\]{1,60})\\?",\s*\\?"([^"\\]{1,60})\\?"')
_QUOTED_ID = re.compile(r"""["'`]#?([\w:.-]{1,60})["'`]""")
_WAITING = re.compile(r"loading|please wait|(?:\.\.\.|…)$", re.IGNORECASE)
_LONGEST_PLACEHOLDER = 100
_MOST_PARTS = 50
_MOST_SHADOW_LEVELS = 20
_UNSHOWN = frozenset({"script", "style", "svg", "nav", "noscript", "header", "footer"})


def open_templates(body: LexborNode, html: str) -> bool:
    """Say whether anything may have moved."""
    had_shadows = _open_shadows(body)
    if calls := _REACT_CALL.findall(html):
        _swap_react_parts(body, calls)
    return had_shadows or bool(calls)


def fill_placeholder(body: LexborNode, main: LexborNode | None) -> bool:
    """Put into a waiting page the hidden part that a script would move. Say if there was one."""
    holder = main or body
    shown = _placeholder_in(holder)
    if shown is None or not (_WAITING.search(shown) if shown else main):
        return False
    named = set(_QUOTED_ID.findall(" ".join(node.text() for node in body.css("script"))))
    around = ancestors([holder]) | {holder.mem_id}
    parts = [
        node
        for node in body.css(":is([hidden],template,[style*=none])[id]")
        if (node.id in named or "S:" in (node.id or "")) and node.mem_id not in around
    ]
    best, size = None, len(shown)
    for part in parts[:_MOST_PARTS]:
        text = "".join(child.text(strip=True) for child in _children(part))
        if len(text) > size and "{{" not in text:  # with those, a script has yet to fill it in
            best, size = part, len(text)
    if best is None:
        return False
    for child in _children(holder):
        if child.tag != "h1":
            child.decompose(recursive=False)
    for child in _children(best):
        holder.insert_child(child, move=True)
    return True


def _placeholder_in(holder: LexborNode) -> str | None:
    """Its text, unless it has too much to be one."""
    shown, waiting = "", [holder.first_child]
    while waiting:
        if (node := waiting.pop()) is None:
            continue
        waiting.append(node.next)
        if node.is_text_node:
            shown += (node.text_content or "").strip()
            if len(shown) > _LONGEST_PLACEHOLDER:
                return None
        elif node.is_element_node and node.tag not in _UNSHOWN and "hidden" not in node.attrs:
            waiting.append(node.first_child)
    return shown


def ancestors(nodes: list[LexborNode]) -> set[int]:
    found: set[int] = set()
    for node in nodes:
        above = node.parent
        while above is not None and above.mem_id not in found:
            found.add(above.mem_id)
            above = above.parent
    return found


def _swap_react_parts(body: LexborNode, calls: list[tuple[str, str]]) -> None:
    by_id = {node.id: node for node in body.css("[id*=':']")}
    for pair in calls:
        first, second = (by_id.pop(name, None) for name in pair)
        if first is None or second is None:
            continue
        place, part = (first, second) if first.tag == "template" else (second, first)
        if place.tag != "template" or _is_inside(place, part):
            continue
        if "B:" in (place.id or ""):
            _remove_fallback(place)
        for child in _children(part):
            place.insert_before(child, move=True)


def _is_inside(node: LexborNode, part: LexborNode) -> bool:
    """Searches the part, which is moved once, where the way up may be long for every part."""
    return any(each.mem_id == node.mem_id for each in part.css("template"))


def _remove_fallback(place: LexborNode) -> None:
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
        node.decompose(recursive=False)


def _open_shadows(body: LexborNode) -> bool:
    for level in range(_MOST_SHADOW_LEVELS):  # a template's inside is only found once it is opened
        roots = body.css("template:is([shadowrootmode],[shadowroot])")
        if not roots:
            return level > 0
        for root in roots:
            if (host := root.parent) is not None:
                _open_shadow(host, root)
    return True


def _open_shadow(host: LexborNode, root: LexborNode) -> None:
    slots: dict[str, LexborNode] = {}
    for slot in root.template_fragments()[0].css("slot"):
        slots.setdefault(slot.attributes.get("name") or "", slot)
    shadow = _children(root)
    root.decompose(recursive=False)
    light = _children(host)
    for node in shadow:
        host.insert_child(node, move=True)
    filled = {}
    for node in light:
        name = (node.attributes.get("slot") if node.is_element_node else "") or ""
        if name in slots:
            slots[name].insert_before(node, move=True)
            if not node.is_empty_text_node:
                filled[name] = slots[name]
    for slot in filled.values():  # what is in a slot shows only while nothing fills it
        slot.decompose(recursive=False)


def _children(node: LexborNode) -> list[LexborNode]:
    holder = node.template_fragments()[0] if node.tag == "template" else node
    return list(holder.iter(include_text=True))
