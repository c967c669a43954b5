"""TeX from MathML, and from what MathJax and KaTeX draw where they leave no source."""

import re
import unicodedata
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

_PATTERNS = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "mover": "{0}^{1}",
    "munderover": "{0}_{1}^{2}",
}
# MathJax draws these parts in another order than MathML has them.
_REDRAWN = {"mjx-mover": (1, 0), "mjx-msubsup": (0, 2, 1), "mjx-munderover": (1, 2, 0)}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "~": "tilde", "˜": "tilde", "→": "vec"}
_UNDRAWN = frozenset({"annotation", "annotation-xml", "mphantom", "defs", "-comment"})
# The other elements of MathJax's HTML only lay these out.
_OF_MATHML = re.compile(r"mjx-(?:m(?!id|ark)[a-z]+|texatom|c)")
_GLYPH = re.compile(r"(?:^|mjx-c)([0-9A-F]{2,5})\b")
_RESERVED = re.compile(r"[{}%#&_$]")
_MOST_LEVELS = 60


def tex_of(node: LexborNode, levels: int = _MOST_LEVELS) -> str:
    if node.tag in _UNDRAWN:
        return ""
    attributes = node.attributes
    name = attributes.get("data-mml-node") or (node.tag or "").removeprefix("mjx-")
    children = list(_parts_of(node))
    if not children or not levels:
        text = _RESERVED.sub(r"\\\g<0>", _glyph(node) or node.text().strip("\u200b \n\t"))
        return rf"\text{{{text}}}" if name == "mtext" and text else text
    classes = (attributes.get("class") or "").split()
    if "mfrac" in classes or "msupsub" in classes:
        return _stacked(node, "mfrac" in classes, levels)
    parts = [tex_of(child, levels - 1) for child in children]
    order = _REDRAWN.get("mjx-msubsup" if (node.tag, name) == ("g", "msubsup") else node.tag or "")
    if order and len(order) == len(parts):
        parts = [parts[place] for place in order]
    match name, parts:
        case "mover", [base, accent] if accent in _ACCENTS:
            return rf"\{_ACCENTS[accent]}{{{base}}}"
        case "mfrac", [above, below]:
            command = "binom" if attributes.get("linethickness") in ("0", "0px") else "frac"
            return rf"\{command}{{{above}}}{{{below}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "msqrt", _:
            return rf"\sqrt{{{''.join(parts).strip('√')}}}"
        case "mmultiscripts", [base, *_, "", below, above]:
            return f"{{}}_{_group(below)}^{_group(above)}{base}"
        case "mfenced", _:
            return f"{attributes.get('open', '(')}{','.join(parts)}{attributes.get('close', ')')}"
        case "mtr", _:
            return " & ".join(parts)
        case "mtable", _:
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    if name in _PATTERNS and len(parts) == _PATTERNS[name].count("{"):
        return _PATTERNS[name].format(*map(_group, parts))
    return "".join(parts)


def _parts_of(node: LexborNode) -> Iterator[LexborNode]:
    waiting = [node.first_child]
    while waiting:
        if (child := waiting.pop()) is None:
            continue
        waiting.append(child.next)
        tag = child.tag or ""
        if tag.startswith("mjx-") and not _OF_MATHML.fullmatch(tag):
            waiting.append(child.first_child)
        elif child.is_element_node and tag != "rect":
            yield child


def _glyph(node: LexborNode) -> str:
    """MathJax names a letter by its code point, and takes italic ones from the maths alphabets."""
    stated = node.attrs.get("class" if node.tag == "mjx-c" else "data-c") or ""
    found = _GLYPH.search(stated)
    code = int(found[1], 16) if found else 0
    return unicodedata.normalize("NFKC", chr(code)) if code and chr(code).isprintable() else ""


def _stacked(node: LexborNode, is_fraction: bool, levels: int) -> str:
    """KaTeX lists the parts of a fraction, or a letter's scripts, from the bottom up."""
    stack = node.css_first(".vlist")
    parts = [tex for part in _parts_of(stack or node) if (tex := tex_of(part, levels - 1))]
    if is_fraction:
        return r"\frac" + "".join(f"{{{part}}}" for part in reversed(parts))
    first = next(_parts_of(node))
    signs = "_^" if "vlist-t2" in (first.attrs.get("class") or "") else "^"
    return "".join(sign + _group(part) for sign, part in zip(signs, parts, strict=False))


def _group(tex: str) -> str:
    return tex if len(tex) == 1 else f"{{{tex}}}"
