"""Moves the parts of a page to where a browser shows them: streamed parts and shadow trees."""

import re

from selectolax.lexbor import LexborNode

# React sends a placeholder, B:n or P:n, and later the part, S:n, with a call that swaps them.
_REACT_CALL = re.compile(r'\$R[CRS]\(\\?"([^"\\]{1,60})\\?",\s*\\?"([^"\\]{1,60})\\?"')
_QUOTED_ID = re.compile(r"""["'`]#?([\w:.-]{1,60})["'`]""")
_MOVES = re.compile(r"append|replace|insert|innerHTML|\.(?:before|after)\(")
_WAITING = re.compile(r"loading|please wait|(?:\.\.\.|…)$", re.IGNORECASE)
_LONGEST_PLACEHOLDER = 100
_MOST_SHADOW_LEVELS = 20


def open_templates(body: LexborNode, html: str) -> bool:
    """Say whether anything may have moved."""
    had_shadows = _open_shadows(body)
    if calls := _REACT_CALL.findall(html):
        _swap_react_parts(body, calls)
    return had_shadows or bool(calls)


def fill_placeholder(body: LexborNode, main: LexborNode) -> bool:
    """Put into a waiting <main> the hidden parts that a script names. Say if there were any."""
    if not _is_waiting(main):
        return False
    scripts = [text for node in body.css("script") if _MOVES.search(text := node.text())]
    named = set(_QUOTED_ID.findall(" ".join(scripts)))
    around = ancestors([main]) | {main.mem_id}
    parts = [
        node
        for node in body.css(":is([hidden],template,[style*=none])[id]")
        if node.id in named and node.mem_id not in around
    ]
    if parts:
        for child in _children(main):
            if child.tag != "h1":
                child.decompose(recursive=False)
        for part in parts:
            for child in _children(part):
                main.insert_child(child, move=True)
    return bool(parts)


def _is_waiting(main: LexborNode) -> bool:
    shown = ""
    for node in main.traverse(include_text=True):
        if text := (node.text_content or "").strip():
            holder = node.parent
            if holder is not None and holder.tag not in ("script", "style"):
                shown += text
                if len(shown) > _LONGEST_PLACEHOLDER:
                    return False
    return not shown or _WAITING.search(shown) is not None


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
    depth = 0
    while (node := place.next) is not None:
        if node.is_comment_node:
            mark = node.comment_content or ""
            depth += mark.startswith("$") - (mark == "/$")
            if depth < 0:
                return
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
