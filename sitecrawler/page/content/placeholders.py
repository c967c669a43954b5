"""Puts in a placeholder's stead the hidden parts that a script would move there."""

import re
from collections.abc import Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from sitecrawler.page.content import names, visibility
from sitecrawler.page.content.outline import HEADINGS
from sitecrawler.page.content.streaming import ancestors, children_of
from sitecrawler.page.tree import PageTree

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


def fill_placeholders(page: PageTree, body: LexborNode, main: LexborNode | None) -> bool:
    """Say whether anything has moved."""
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
    """Its texts and pictures, apart from headings. None if they are too many for a placeholder."""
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
    """In a page that has more to show, a short script names both the slot and its part."""
    scripts = (node.text() for node in body.css("script"))
    movers = [text for text in scripts if len(text) < _LONGEST_MOVER and _MOVES.search(text)]
    by_id = {node.id: node for node in body.css("[id]")} if movers else {}
    has_moved = False
    for script in movers[:_MOST_PARTS]:
        named = [by_id[name] for name in dict.fromkeys(_QUOTED_ID.findall(script)) if name in by_id]
        parts = [node for node in named if _is_out_of_view(node) and _may_be_page(node)]
        slots = [node for node in named if not _is_out_of_view(node) and _is_a_slot(node)]
        if len(parts) == len(slots) == 1 and parts[0].mem_id not in ancestors(slots):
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
    """The outermost hidden elements that may be the page, in order."""
    around, taken = ancestors([holder]) | {holder.mem_id}, set[int]()
    for node in islice(filter(_is_out_of_view, body.css(_HIDDEN)), _MOST_PARTS):
        if node.mem_id not in around and taken.isdisjoint(ancestors([node]) | {node.mem_id}):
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
    text = "".join(child.text(strip=True) for child in children_of(part))
    # With these braces, a script has yet to fill it in.
    return bool(text) and ("{{" not in text or part.css_first("pre,code") is not None)


def _show(page: PageTree, part: LexborNode, holder: LexborNode) -> None:
    for child in children_of(part):
        page.move_into(child, holder)
