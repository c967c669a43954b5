"""Writes formulas as TeX, and superscripts and subscripts as plain text.

A formula's TeX source is used if the page has it. Otherwise the TeX is rebuilt from MathML, or from
the output of MathJax or KaTeX.
"""

import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

# Elements with these classes hold a formula twice: rendered, and as its source.
_RENDERED = frozenset(
    {"katex", "katex-display", "mwe-math-element", "MathJax", "MathJax_Display", "MathJax_SVG"}
    | {"MathJax_SVG_Display", "MathJax_CHTML", "MJXc-display"}
)
FORMULAS = _RENDERED | {"math", "arithmatex", "latex", "math-container"}

_NUMBER = re.compile(r"\((\d[\d.]*)\)?|[¶#)]")
_DELIMITED = re.compile(
    r"\\\(((?:(?!\\\)).)*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$([^$]*)\$|(\\begin\{.*)", re.DOTALL
)
_COMMENT = re.compile(r"(?<!\\)%.*")
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_WORDS = re.compile(r"[^\W\d_]{2,}(?: [^\W\d_]+)+\.?")
_NEAR_NODES = 12

_PATTERNS = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "mover": "{0}^{1}",
    "munderover": "{0}_{1}^{2}",
}
# MathJax draws these parts in another order than MathML has them.
_REORDERED = {"mjx-mover": (1, 0), "mjx-msubsup": (0, 2, 1), "mjx-munderover": (1, 2, 0)}
_ACCENTS = {"^": "hat", "ˆ": "hat", "¯": "bar", "‾": "bar", "~": "tilde", "˜": "tilde", "→": "vec"}
_NOT_RENDERED = frozenset({"annotation", "annotation-xml", "mphantom", "defs", "-comment"})
# MathJax's elements that stand for MathML. Its other elements are only layout.
_OF_MATHML = re.compile(r"mjx-(?:m(?!id|ark)[a-z]+|texatom|c)")
_GLYPH = re.compile(r"(?:^|mjx-c)([0-9A-F]{2,5})\b")
_RESERVED = re.compile(r"[{}%#&_$]")
_MOST_LEVELS = 60

_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ème|nde?|[ºª]")
_FOOTNOTE = re.compile(r"\d{1,3}|[a-z]")
_PRICE = re.compile(r"[$€£]\s?[\d,]+$")
_ONE_TERM = re.compile(r"[-−+]?(?:\d+(?:\.\d+)?|[^\W\d_]+|∞)|[-−+]|\d[-−+]|\([^()]*\)")
_SUBSCRIPT_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


class Formula(NamedTuple):
    """A formula as TeX, and whether it is displayed on a line of its own."""

    tex: str
    is_displayed: bool


def formula_in(node: LexborNode, classes: str) -> Formula | None:
    """Return an element's formula, or None if it is only named like one.

    The TeX is empty if the element is the rendering of a formula whose source follows.
    """
    attributes, tag = node.attrs, node.tag
    if tag == "script":
        kind = attributes.get("type") or ""
        return Formula(_tidy(node.text()), "display" in kind) if "math/tex" in kind else None
    is_displayed = tag == "div" or "isplay" in classes or attributes.get("display") == "true"
    if tag not in ("math", "mjx-container") and _RENDERED.isdisjoint(classes.split()):
        return _source_in(node, classes, is_displayed)
    after = node.next
    if after is not None and after.is_empty_text_node:
        after = after.next
    if after is not None and after.tag == "script" and formula_in(after, ""):
        return Formula("", False)
    # MathJax draws first, and puts the MathML last.
    parts = [part for part in islice(node.traverse(), _NEAR_NODES) if part.is_element_node]
    if (last := node.last_child) is not None and last.is_element_node:
        parts += islice(last.traverse(), _NEAR_NODES)
    for part in parts:
        if part.tag == "math":
            return Formula(_from_mathml(part), is_displayed or part.attrs.get("display") == "block")
    if tag == "mjx-container" or "katex" in classes:
        stated = next(filter(None, (part.attrs.get("data-latex") for part in parts)), None)
        return Formula(_tidy(stated or _tex_of(node)), is_displayed)
    return _source_in(node, classes, is_displayed)


def _source_in(node: LexborNode, classes: str, is_displayed: bool) -> Formula | None:
    """Return the formula if the element holds only unrendered TeX, as text or as an alt."""
    parts = list(islice(node.traverse(include_text=True), _NEAR_NODES))
    texts = [text for part in parts if (text := (part.text_content or "").strip())]
    sources = [text for text in texts if not _NUMBER.fullmatch(text)]
    alts = [part.attrs.get("alt") or "" for part in parts if part.tag == "img"]
    if len(parts) == _NEAR_NODES or len(sources) + len(alts) != 1:
        return None
    found = _DELIMITED.fullmatch((sources or alts)[0])
    if found:
        tex, is_displayed = found[found.lastindex or 0], found.lastindex in (2, 3, 5)
    elif classes in ("math inline", "math display") and sources:  # pandoc's, for KaTeX
        tex = sources[0]
    elif not (tex := "".join(alts)) or _WORDS.fullmatch(tex):
        return None
    numbers = [number[1] for text in texts if (number := _NUMBER.fullmatch(text)) and number[1]]
    return Formula(_tidy(tex) + "".join(rf" \tag{{{each}}}" for each in numbers), is_displayed)


def _from_mathml(math: LexborNode) -> str:
    source = math.css_first("annotation[encoding*=tex i]")
    stated = source.text() if source is not None else math.attrs.get("alttext")
    return _tidy(stated or _tex_of(math))


def _tidy(tex: str) -> str:
    """Put TeX on one line, without its comments, which would then hide the rest."""
    tex = " ".join((_COMMENT.sub("", tex) if "\n" in tex.strip() else tex).split())
    styled = _STYLED.fullmatch(tex)
    return styled[1].strip() if styled else tex


def _tex_of(node: LexborNode, levels: int = _MOST_LEVELS) -> str:
    if node.tag in _NOT_RENDERED:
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
    parts = [_tex_of(child, levels - 1) for child in children]
    order = _REORDERED.get(
        "mjx-msubsup" if (node.tag, name) == ("g", "msubsup") else node.tag or ""
    )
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
    """Return the letter that MathJax names by code point, with italic math letters made plain."""
    stated = node.attrs.get("class" if node.tag == "mjx-c" else "data-c") or ""
    found = _GLYPH.search(stated)
    code = int(found[1], 16) if found else 0
    return unicodedata.normalize("NFKC", chr(code)) if code and chr(code).isprintable() else ""


def _stacked(node: LexborNode, is_fraction: bool, levels: int) -> str:
    """Return the TeX of a KaTeX fraction or scripts, whose parts are listed from the bottom up."""
    stack = node.css_first(".vlist")
    parts = [tex for part in _parts_of(stack or node) if (tex := _tex_of(part, levels - 1))]
    if is_fraction:
        return r"\frac" + "".join(f"{{{part}}}" for part in reversed(parts))
    first = next(_parts_of(node))
    signs = "_^" if "vlist-t2" in (first.attrs.get("class") or "") else "^"
    return "".join(sign + _group(part) for sign, part in zip(signs, parts, strict=False))


def _group(tex: str) -> str:
    return tex if len(tex) == 1 else f"{{{tex}}}"


def script_marks(tag: str, before: str, text: str, after: str, is_linked: bool) -> tuple[str, str]:
    """Return the marks to put around a <sup> or <sub>, given the text on either side."""
    if not text or text[0] == "[" or text in ("TM", "SM", "MD"):
        return "", ""
    if is_linked:
        return ("[", "]") if _FOOTNOTE.fullmatch(text) else ("", "")
    if not any(map(str.isalnum, text)) and text not in ("+", "-", "−", "∞"):
        return "", ""
    if tag == "sup":
        if after in ("⁄", "/") and text.isdecimal():  # of a fraction
            return " " * before[-1:].isdigit(), ""
        if _ORDINAL.fullmatch(text):
            return "", ""
        if len(text) == 2 and text.isdigit() and _PRICE.search(before[-20:]):
            return ".", ""
        if before[-1:] in (".", ",", "”", ";") and _FOOTNOTE.fullmatch(text):
            return "[", "]"
    sign = "^" if tag == "sup" else "_"
    runs_on = after[:1].isdigit() or (after[:1].isalpha() and text[-1].isalpha())
    return (sign, "") if _ONE_TERM.fullmatch(text) and not runs_on else (sign + "(", ")")


def as_subscript(digits: str, before: str) -> str:
    return digits if before in ("⁄", "/") else digits.translate(_SUBSCRIPT_DIGITS)
