"""Finds the part of a page to read, and moves hidden parts to where a browser would show them.

The part to read is <main> if the page uses one, or else the body. What is moved is declarative
shadow DOM, React's streamed parts, and hidden parts that a script would put into a "Loading…"
placeholder.
"""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from sitecrawler.page.content import names, visibility
from sitecrawler.page.content.outline import HEADINGS
from sitecrawler.page.tree import PageTree

_MARKERS = "h1,main,[role=main]"
_SITE_NAME = re.compile("logo|brand|site-?(?:title|name)", re.IGNORECASE)
_MOST_MAINS = 10
_NEAR = 5

# React sends a placeholder, B:n or P:n, and later the part, S:n, with a call that swaps them.
_REACT_CALL = re.compile(r'\$R[CRS]\(\\?"([^"\\]{1,60})\\?",\s*\\?"([^"\\]{1,60})\\?"')
_WAITING = re.compile(r"loading|please wait|(?:\.\.\.|…)$", re.IGNORECASE)
_MOST_SHADOW_LEVELS = 20
_DEEPEST = 500

_WAIT = "loading|please wait|wird geladen|lädt|chargement|cargando|caricamento|загрузка|加载中"
_NOTICE = re.compile(rf"\W*(?:{_WAIT})\b.{{0,60}}|.{{0,40}}(?:\.\.\.|…)", re.IGNORECASE | re.DOTALL)
_HAS_NOTICE = re.compile(r"Loading(?:\.\.\.|…)\s{0,50}<")
_MOVES = re.compile(r"append|replace(?:With|Child)|innerHTML|insert(?:Before|Adjacent)")
_QUOTED_ID = re.compile(r"""["'`]#?([\w:.-]{1,60})["'`]""")
_HIDDEN = "[hidden],template[id],[style*=none],.hidden,.d-none"
_NO_PAGE = names.CONSENT | names.OVERLAY | names.SIGNUP | names.MENU | names.FOOTER
_UNSHOWN = HEADINGS | {"script", "style", "svg", "nav", "noscript", "header", "footer"}
_LONGEST_PLACEHOLDER = 100
_LONGEST_MOVER = 1000
_MOST_PARTS = 50


class Region(NamedTuple):
    """A page's body and <main>, with the elements that are read even if they are hidden."""

    body: LexborNode
    main: LexborNode | None
    always_read: set[int]  # the mem_ids of the ancestors of the heading and <main>


def region_of(page: PageTree, tree: LexborHTMLParser, body: LexborNode) -> Region:
    markers = body.css(_MARKERS)
    headings = [node for node in markers if node.tag == "h1"]
    mains = [node for node in markers if node.tag != "h1"][:_MOST_MAINS]
    if len({node.mem_id for node in mains}) > 1:  # a <main role=main> is found twice
        mains = [max(mains, key=lambda node: ("hidden" not in node.attrs, len(node.text())))]
    main = mains[0] if mains else None
    if _fill_placeholders(page, body, main):
        headings = body.css("h1")
    if main is not None and headings and main.mem_id not in ancestors_of(headings):
        _adopt_heading(page, tree, main, headings[0])
    return Region(body, main, ancestors_of(mains + (headings if len(headings) == 1 else [])))


def _adopt_heading(
    page: PageTree, tree: LexborHTMLParser, main: LexborNode, heading: LexborNode
) -> None:
    """Move an h1 from outside <main> into it, unless it seems to be the site's name."""
    if heading.css_first("a,main,[role=main]") is not None:
        return
    node: LexborNode | None = heading
    for _ in range(_NEAR):
        if node is None or node.tag == "body":
            break
        class_and_id = f"{node.attrs.get('class')} {node.id}"
        if (
            node.tag in ("a", "nav", "dialog")
            or "hidden" in node.attrs
            or _SITE_NAME.search(class_and_id)
        ):
            return
        if node.tag == "header":
            title = tree.css_first("title")
            if title is None or not title.text().strip().startswith(heading.text().strip()):
                return
        node = node.parent
    if (first := main.first_child) is not None:
        page.move_before(heading, first)


def open_templates(page: PageTree, body: LexborNode) -> None:
    """Expand shadow roots and React's streamed parts."""
    if "<template" in page.html or "<TEMPLATE" in page.html:
        _open_shadows(page, body)
        if calls := _REACT_CALL.findall(page.html):
            _swap_react_parts(page, body, calls, len(page.html) // 10)


def ancestors_of(nodes: list[LexborNode]) -> set[int]:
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
    """Move each streamed part to its placeholder.

    `moves` bounds the work, since a part that is filled and then moved is moved again whole.
    """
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
        for child in _children_of(part):
            page.move_before(child, place)
            moves -= 1


def _is_inside(node: LexborNode | None, part: LexborNode) -> bool:
    """Return whether a node is inside `part`, or is nested too deeply to tell."""
    for _ in range(_DEEPEST):
        if node is None or node.mem_id == part.mem_id:
            return node is not None
        node = node.parent
    return True


def _remove_fallback(page: PageTree, place: LexborNode) -> None:
    """Remove a Suspense fallback, up to its closing comment. It may hold nested boundaries."""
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


def _open_shadows(page: PageTree, body: LexborNode) -> None:
    for _ in range(_MOST_SHADOW_LEVELS):  # a template's inside is only found once it is opened
        roots = body.css("template:is([shadowrootmode],[shadowroot])")
        if not roots:
            return
        opened = set()
        for root in roots:
            host = root.parent
            if host is None or host.mem_id in opened or not root.template_fragments():
                page.remove(root)  # a host has one, and in SVG it is no template
            else:
                opened.add(host.mem_id)
                _open_shadow(page, host, root)


def _open_shadow(page: PageTree, host: LexborNode, root: LexborNode) -> None:
    slots: dict[str, LexborNode] = {}
    for slot in root.template_fragments()[0].css("slot"):
        slots.setdefault(slot.attributes.get("name") or "", slot)
    shadow = _children_of(root)
    page.remove(root)
    light = _children_of(host)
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


def _children_of(node: LexborNode) -> list[LexborNode]:
    holders = node.template_fragments() if node.tag == "template" else []
    return list((holders[0] if holders else node).iter(include_text=True))


def _fill_placeholders(page: PageTree, body: LexborNode, main: LexborNode | None) -> bool:
    """Replace placeholders with the hidden parts meant for them. Return whether any moved."""
    shown = _little_in(holder := main or body)
    if shown is None:
        return bool(_HAS_NOTICE.search(page.html)) and _fill_slots(page, body)
    notices = [node for node in shown if _NOTICE.fullmatch(node.text().strip())]
    if not notices and (shown or main is None):
        return False
    named = set(_QUOTED_ID.findall(" ".join(node.text() for node in body.css("script"))))
    hidden = list(_hidden_parts(body, holder))
    parts = [node for node in hidden if node.id in named or "S:" in (node.id or "")]
    if notices and not parts:  # the script is in a file, or finds them another way
        parts = [node for node in hidden if node.tag != "template"]
    if not parts:
        return False
    for node in notices:
        page.remove(node)
    for part in parts:
        _show(page, part, holder)
    return True


def _little_in(holder: LexborNode) -> list[LexborNode] | None:
    """Return an element's texts and pictures, apart from headings, or None if there are many."""
    shown, size, waiting = [], 0, [holder.first_child]
    while waiting:
        if (node := waiting.pop()) is None:
            continue
        waiting.append(node.next)
        if node.tag == "img" or (node.is_text_node and not node.is_empty_text_node):
            shown.append(node)
            if (size := size + len(node.text().strip()) + 1) > _LONGEST_PLACEHOLDER:
                return None
        elif node.is_element_node and node.tag not in _UNSHOWN and not _is_out_of_view(node):
            waiting.append(node.first_child)
    return shown


def _fill_slots(page: PageTree, body: LexborNode) -> bool:
    """Fill each placeholder that a short script names together with one hidden part."""
    scripts = (node.text() for node in body.css("script"))
    movers = [text for text in scripts if len(text) < _LONGEST_MOVER and _MOVES.search(text)]
    by_id = {node.id: node for node in body.css("[id]")} if movers else {}
    has_moved = False
    for script in movers[:_MOST_PARTS]:
        named = [by_id[name] for name in dict.fromkeys(_QUOTED_ID.findall(script)) if name in by_id]
        parts = [node for node in named if _is_out_of_view(node) and _may_be_page(node)]
        slots = [node for node in named if not _is_out_of_view(node) and _is_a_slot(node)]
        if len(parts) == len(slots) == 1 and parts[0].mem_id not in ancestors_of(slots):
            del by_id[slots[0].id], by_id[parts[0].id]
            for notice in _little_in(slots[0]) or ():
                page.remove(notice)
            _show(page, parts[0], slots[0])
            has_moved = True
    return has_moved


def _is_a_slot(node: LexborNode) -> bool:
    shown = _little_in(node) or ()
    return any(_NOTICE.fullmatch(each.text().strip()) for each in shown)


def _hidden_parts(body: LexborNode, holder: LexborNode) -> Iterator[LexborNode]:
    """Yield the outermost hidden elements that may be the page's content, in order."""
    around, taken = ancestors_of([holder]) | {holder.mem_id}, set[int]()
    for node in islice(filter(_is_out_of_view, body.css(_HIDDEN)), _MOST_PARTS):
        if node.mem_id not in around and taken.isdisjoint(ancestors_of([node]) | {node.mem_id}):
            taken.add(node.mem_id)
            if _may_be_page(node):
                yield node


def _is_out_of_view(node: LexborNode) -> bool:
    attributes = node.attributes
    hiding = visibility.hiding_in(attributes.get("class") or "")
    return node.tag == "template" or visibility.is_out_of_view(attributes, hiding)


def _may_be_page(part: LexborNode) -> bool:
    attributes = part.attributes
    name = f"{attributes.get('class')} {part.id}"[: names.LONGEST_NAME]
    hints = names.hints_in(name) | names.BY_ROLE.get(attributes.get("role"), 0)
    if hints & _NO_PAGE or "error" in name.lower() or part.tag in _UNSHOWN | {"form", "dialog"}:
        return False
    text = "".join(child.text(strip=True) for child in _children_of(part))
    # With these braces, a script has yet to fill it in.
    return bool(text) and ("{{" not in text or part.css_first("pre,code") is not None)


def _show(page: PageTree, part: LexborNode, holder: LexborNode) -> None:
    for child in _children_of(part):
        page.move_into(child, holder)
