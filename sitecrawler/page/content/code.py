"""Extracts the text and language of a code block, without a syntax highlighter's decoration."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.formulas import script_marks
from sitecrawler.page.emails import revealed

# Editors and highlighters that show code without a <pre> around it.
CODE_BLOCKS = frozenset(
    {"cm-content", "CodeMirror-code", "view-lines", "ace_text-layer", "syntaxhighlighter"}
    | {"js-file-line-container", "crayon-pre", "urvanov-syntax-highlighter-pre", "hljs-ln"}
)
GUTTERS = frozenset(
    {"linenos", "lineno", "linenodiv", "linenum", "line-number", "line-numbers", "line-num"}
    | {"linenumber", "lineNumber", "line-no", "line-numbers-wrapper", "line-numbers-rows", "gutter"}
    | {"ln", "lnt", "rouge-gutter", "hljs-ln-numbers", "blob-num", "cm-gutters", "crayon-nums"}
    | {"CodeMirror-gutter-wrapper", "CodeMirror-linenumber", "urvanov-syntax-highlighter-nums"}
)

_LINES = frozenset({"line", "token-line", "code-line", "cm-line", "ec-line", "view-line"})
_LINE_TAGS = frozenset({"div", "p", "li", "tr", "pre"})
_NOT_CODE = frozenset({"button", "script", "style", "svg", "textarea", "select"})
_TOOLS = frozenset({"copy", "copybtn", "copy-button", "copy-code", "toolbar", "sr-only"})
_DECORATED = re.compile(
    r"<(?:br|div|p|li|tr|button|script|style|svg|textarea|select|sup)\b|<a href=\"#\w*\d\""
    r"""|class="[^"<>]{0,200}?(?:line|\bln|gutter|copy|toolbar|sr-only)|user-select| hidden"""
    r"|padding|display:|data-cfemail"
)
_UNSELECTABLE = re.compile(r"user-select\s*:\s*none")
_SET_OFF = re.compile(r"padding|margin|min-width|float")
_DISPLAY = re.compile(r"display\s*:\s*(\w+)")
_OF_CODE = re.compile(r"code|(?<![a-z])line|gutter", re.IGNORECASE)
_NUMBERS = re.compile(r"[\d\s.:|]*")
_LANGUAGE = re.compile(
    r"(?:(?<![\w-])(?:language|lang|highlight(?:-source)?|mw-highlight-lang)-"
    r"|brush:\s*|sourceCode )([a-zA-Z][\w+#-]{0,30})"
)
_NO_LANGUAGE = frozenset({"default", "none", "plain", "plaintext", "text", "undefined", "wrapper"})
_CODE_NAME = re.compile("code|cm-content", re.IGNORECASE)
_NEAR_NODES = 10
_WRAPPERS = 7


def code_in(block: LexborNode) -> str:
    """Return a block's code, or "" if it is a column of line numbers."""
    text = _undecorated(block) if _DECORATED.search(block.inner_html or "") else block.text()
    text = _tidy(text)
    return "" if text.lstrip()[:1].isdecimal() and _numbers_a_table(block, text) else text


def code_in_rows(table: LexborNode) -> str:
    """Return a table's code, or "" unless its rows each hold line numbers and their lines."""
    body = next((node for node in table.iter() if node.is_element_node), None)
    numbers, cells = list[str](), list[LexborNode]()
    for row in body.iter() if body is not None and body.tag == "tbody" else ():
        if not row.is_element_node:
            continue
        pair = [node for node in islice(row.iter(), 3) if node.tag == "td"]
        if len(pair) != 2 or not _has_only_numbers(pair[0]):
            return ""
        if not cells and not _is_of_code(*pair):
            return ""
        numbers += (pair[0].attrs.get("data-line-number") or pair[0].text(separator=" ")).split()
        cells.append(pair[1])
    if not numbers or not _are_consecutive(numbers):
        return ""
    return _tidy("\n".join(_undecorated(cell).strip("\n") for cell in cells))


def _is_of_code(gutter: LexborNode, cell: LexborNode) -> bool:
    """Return whether two cells are a gutter and code. A lone <pre> is left to be read as usual."""
    first = [node.tag for node in islice(cell.traverse(), 5)]
    if "pre" in first and len(gutter.text().split()) != 1:
        return False
    is_named = _OF_CODE.search(f"{gutter.attrs.get('class')} {cell.attrs.get('class')}"[:300])
    return "table" not in first and (bool(is_named) or "pre" in first)


def is_gutter(node: LexborNode) -> bool:
    """Return whether an element holds the line numbers of a code block.

    Its class is not enough: Prism names the code itself line-numbers, and grids have gutters.
    """
    return _is_beside_code(node) and _has_only_numbers(node)


def language_of(block: LexborNode) -> str:
    places = [node for node in islice(block.iter(), 3) if node.tag == "code"]
    for node in (*places, *_outwards(block, _WRAPPERS)):
        attributes = node.attrs
        stated = attributes.get("data-language") or attributes.get("data-lang")
        names = f"lang-{stated}" if stated else (attributes.get("class") or "")[:300]
        if named := _LANGUAGE.search(names):
            return "" if named[1] in _NO_LANGUAGE else named[1]
    return ""


def _numbers_a_table(block: LexborNode, text: str) -> bool:
    """Return whether the text is line numbers in a cell of their own, before the code's cell."""
    if not _are_consecutive(text.split()):
        return False
    cells = [node for node in _outwards(block, 4) if node.tag == "td"]
    return bool(cells) and any(node.tag == "pre" for node in _start_of_next(cells[0]))


def _are_consecutive(numbers: list[str]) -> bool:
    if not all(number.isdecimal() and len(number) < 8 for number in numbers):
        return False
    return all(int(after) == int(number) + 1 for number, after in pairwise(numbers))


def _tidy(code: str) -> str:
    code = code.replace("\xa0", " ").replace("\u200b", "").replace("\r", "\n")
    return code.rstrip().lstrip("\n")


def _has_only_numbers(node: LexborNode) -> bool:
    first = islice(node.traverse(include_text=True), _NEAR_NODES)
    if any(part.tag == "img" or not _NUMBERS.fullmatch(part.text_content or "") for part in first):
        return False
    return _NUMBERS.fullmatch(node.text()) is not None


def _is_beside_code(gutter: LexborNode) -> bool:
    near = [node for level in _outwards(gutter, 3) for node in _start_of_next(level)]
    if (before := gutter.prev) is not None:
        near.append(before)
    return any(
        node.tag in ("pre", "code") or _CODE_NAME.search((node.attrs.get("class") or "")[:300])
        for node in near
        if node.is_element_node
    )


def _outwards(node: LexborNode | None, levels: int) -> Iterator[LexborNode]:
    for _ in range(levels):
        if node is None or node.tag in ("body", "main"):
            return
        yield node
        node = node.parent


def _start_of_next(node: LexborNode) -> list[LexborNode]:
    beside = node.next
    if beside is not None and not beside.is_element_node:
        beside = beside.next
    return list(islice(beside.traverse(), 5)) if beside and beside.is_element_node else []


def _undecorated(block: LexborNode) -> str:
    written: list[str] = []
    # Each item is the next node and, after a line's element, how much was written before it.
    stack: list[tuple[LexborNode | None, int | None]] = [(block.first_child, None)]
    ended_by_element = False
    while stack:
        node, line_start = stack.pop()
        if line_start is not None and (len(written) == line_start or written[-1][-1] != "\n"):
            written.append("\n")
            ended_by_element = True
        if node is None:
            continue
        tag = node.tag
        if tag in ("-text", "br"):
            text = "\n" if tag == "br" else node.text_content or ""
            # A line may have both an element and a newline, which end it only once.
            if text := text.removeprefix("\n") if ended_by_element else text:
                written.append(text)
            ended_by_element = False
        elif tag == "sup":
            opening, closing = script_marks(tag, "", text := node.text(), "", False)
            written += filter(None, (opening, text, closing))
        elif node.is_element_node and (address := revealed(node.attrs.get("data-cfemail"))):
            written.append(address)
            ended_by_element = False
        elif node.is_element_node and tag not in _NOT_CODE:
            classes = (node.attrs.get("class") or "").split()
            display = found[1] if (found := _DISPLAY.search(node.attrs.get("style") or "")) else ""
            starts_line = not written or written[-1][-1] == "\n"
            if display != "none" and not _is_decoration(node, classes, starts_line):
                is_line = (
                    display == "block"
                    or not _LINES.isdisjoint(classes)
                    or (tag in _LINE_TAGS and (not classes or node.first_child is not None))
                )
                if is_line and tag != "span" and not starts_line:
                    written.append("\n")
                stack.append((node.next, len(written) if is_line else None))
                stack.append((node.first_child, None))
                continue
        stack.append((node.next, None))
    return "".join(written)


def _is_decoration(node: LexborNode, classes: list[str], starts_line: bool) -> bool:
    attributes = node.attrs
    if not _TOOLS.isdisjoint(classes) or "hidden" in attributes:
        return True
    style = attributes.get("style") or ""
    if not GUTTERS.isdisjoint(classes) or _UNSELECTABLE.search(style):
        return _has_only_numbers(node)
    # A number in the code is at most coloured. A line's number is set off, or links to its line.
    is_set_off = (attributes.get("href") or "").startswith("#") or _SET_OFF.search(style)
    if not (starts_line and is_set_off) or "block" in style.replace("inline-block", ""):
        return False
    return _has_only_numbers(node) and node.text().strip()[:1].isdecimal()
