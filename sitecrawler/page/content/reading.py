"""Reads a page's tree once, in order and without recursion, into an outline of what is shown.

Most of the time for a page's content is spent in this loop, so the usual cases make no calls.
"""

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.builder import OutlineBuilder
from sitecrawler.page.content.elements import (
    BLOCK,
    INLINE,
    SKIPPED,
    SPECIAL,
    SUPERSCRIPT,
    Inspector,
    Reach,
)
from sitecrawler.page.content.looks import look_of
from sitecrawler.page.content.outline import (
    BOLD,
    BUTTON,
    CODE,
    ITALIC,
    LINK,
    STRUCK,
    Box,
    Outline,
    Style,
)

_FLAGS = {
    **dict.fromkeys(("b", "strong"), BOLD),
    **dict.fromkeys(("i", "em"), ITALIC),
    **dict.fromkeys(("s", "del", "strike"), STRUCK),
    **dict.fromkeys(("code", "kbd", "samp", "tt"), CODE),
    "button": BUTTON,
}
_PERMALINKS = frozenset({"¶", "#", "§", "🔗", "\u200b", "↩", "↩︎"})
_MAY_STAND_APART = frozenset({"a", "span", "label", "button", "time", "ins", "del"})


def read(root: LexborNode, always_read: set[int], reach: Reach) -> Outline:
    builder = OutlineBuilder(root)
    inspector = Inspector(root, builder, always_read, reach)
    outline, pieces, labels = builder.outline, builder.pieces, inspector.tabs.labels
    boxes, paragraphs, styles = outline.boxes, outline.paragraphs, outline.styles
    is_notable, notable_attributes = inspector.is_notable, inspector.notable_attributes
    open_spans = builder.open_spans
    # A cache of each tag's name and kind, since `node.tag` makes a new string on each access.
    known_tags: dict[int, tuple[str, int]] = {}
    # For each open element: itself, its kind, the style around it, and its first piece.
    stack: list[tuple[LexborNode, int, Style, int]] = []
    node, box, style = root.first_child, 0, (0, "")
    follows_element = False
    while True:
        while node is None:  # the end of an element
            if not stack:
                builder.end_paragraph(0)
                boxes[0].end = len(paragraphs)
                return outline
            ended, kind, style, first = stack.pop()
            if open_spans and open_spans[-1].node is ended:
                builder.end_span()
            if kind == BLOCK:
                if pieces:
                    builder.end_paragraph(box)
                closed = boxes[box]
                closed.end = end = len(paragraphs)
                if closed.start == end and closed.tag not in ("td", "th"):
                    del boxes[box:]
                box = closed.parent
            elif kind != INLINE:
                builder.end_sup_or_sub("sup" if kind == SUPERSCRIPT else "sub", first, ended.next)
            node, follows_element = ended.next, True

        if node.is_text_node:
            if pieces or not node.is_empty_text_node:
                pieces.append(text := node.text_content or "")
                styles.append(style)
                if style[0] & LINK:
                    builder.linked += len(text.strip())
                    if text.strip(" ") in _PERMALINKS and "#" in style[1]:
                        pieces[-1] = ""
                follows_element = False
            node = node.next
            continue

        try:
            tag, kind = known_tags[node.tag_id]
        except KeyError:
            tag = node.tag or ""
            known_tags[node.tag_id] = tag, (kind := inspector.usual_kind(tag))
        if kind == SKIPPED or ((inside := node.first_child) is None and kind == INLINE):
            if tag in ("i", "span") and (attributes := node.attributes):
                inspector.add_icon(node, attributes, style)
            node = node.next
            continue
        classes = look = None
        if attributes := node.attributes:
            classes = attributes.get("class")
            if (classes and is_notable(classes)) or not notable_attributes.isdisjoint(attributes):
                kind = inspector.kind_of(node, kind, attributes, box, style)
                look = look_of(node, attributes, inspector.sheet) if kind != SKIPPED else None
        if kind == SPECIAL:
            kind = inspector.special(node, attributes, box, style)

        if kind == INLINE:
            if follows_element and pieces and tag in _MAY_STAND_APART and not style[0] & CODE:
                row = boxes[box] if not stack or stack[-1][1] == BLOCK else None
                builder.separate(tag, inside or node, attributes.get("href"), style, row)
            is_bare_code = tag == "code" and not look
            if is_bare_code and inside and not inside.next and (code := inside.text_content):
                pieces.append(code)
                styles.append((style[0] | CODE, style[1]))
                if style[0] & LINK:
                    builder.linked += len(code)
                node, follows_element = node.next, True
                continue
            stack.append((node, kind, style, 0))
            if tag == "a":
                if href := attributes.get("href"):
                    style = (style[0] | LINK, "" if style[0] & CODE else href)
            elif tag in _FLAGS:
                style = (style[0] | _FLAGS[tag], style[1])
                if style[0] & STRUCK:
                    outline.has_struck_text = True
        elif kind == BLOCK:
            if pieces:
                builder.end_paragraph(box)
            stack.append((node, kind, style, 0))
            boxes.append(Box(tag, attributes, box, len(paragraphs), 0, node))
            box = len(boxes) - 1
            if labels and node.mem_id in labels:
                builder.add_title(labels[node.mem_id], box)
            elif tag == "dt" and classes and "sig" in classes.split():
                builder.add_signature(node)
                inside = None
        elif kind == SKIPPED:
            node = node.next
            continue
        else:
            stack.append((node, kind, style, len(styles)))
            builder.add("", style)  # a slot for its ^ or _
        if look and inside:
            style = inspector.restyled(node, kind, look, style)
        node, follows_element = inside, False
