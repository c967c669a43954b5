"""Formulas as TeX, and raised or lowered text as it is typed on one line."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

# These hold a formula twice, drawn and as its source.
_DRAWN = frozenset(
    {"katex", "katex-display", "mwe-math-element", "MathJax", "MathJax_Display", "MathJax_SVG"}
    | {"MathJax_SVG_Display", "MathJax_CHTML", "MJXc-display"}
)
FORMULAS = _DRAWN | {"math", "arithmatex", "latex", "math-container"}

_NUMBER = re.compile(r"\((\d[\d.]*)\)?|[¶#)]")
_DELIMITED = re.compile(
    r"\\\((.*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$([^$]*)\$|(\\begin\{.*)", re.DOTALL
)
_COMMENT = re.compile(r"(?<!\\)%.*")
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_PATTERNS = {
    "msup": "{0}^{1}",
    "msub": "{0}_{1}",
    "msubsup": "{0}_{1}^{2}",
    "munder": "{0}_{1}",
    "mover": "{0}^{1}",
    "munderover": "{0}_{1}^{2}",
}
_ORDINAL = re.compile(r"st|nd|rd|th|er|re|e|ème|nde?|[oaºª]")
_FOOTNOTE = re.compile(r"\d{1,3}|[a-z]")
_PRICE = re.compile(r"[$€£]\s?[\d,]+$")
_ONE_TERM = re.compile(r"[-−+]?(?:\d+(?:\.\d+)?|[^\W\d_]+)|[-−+]|\d[-−+]|\(.*\)")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")
_MOST_LEVELS = 40
_NEAR_NODES = 12


class Formula(NamedTuple):
    tex: str
    is_displayed: bool


def formula_in(node: LexborNode, classes: str) -> Formula | None:
    """None if it is only named like a formula. Empty if it is the drawing of one that follows."""
    attributes, tag = node.attrs, node.tag
    if tag == "script":
        kind = attributes.get("type") or ""
        return Formula(_tidy(node.text()), "display" in kind) if "math/tex" in kind else None
    is_displayed = tag == "div" or "isplay" in classes or attributes.get("display") == "true"
    if tag not in ("math", "mjx-container") and _DRAWN.isdisjoint(classes.split()):
        return _source_in(node, is_displayed)
    after = node.next
    if after is not None and after.is_empty_text_node:
        after = after.next
    if after is not None and after.tag == "script" and formula_in(after, ""):
        return Formula("", False)
    # MathJax draws first, and puts the MathML last.
    parts = [*islice(node.traverse(), _NEAR_NODES)]
    if (last := node.last_child) is not None and last.is_element_node:
        parts += islice(last.traverse(), _NEAR_NODES)
    for part in parts:
        if part.tag == "math":
            return Formula(_from_mathml(part), is_displayed or part.attrs.get("display") == "block")
    return _source_in(node, is_displayed)


def scripted(tag: str, before: str, text: str, is_linked: bool) -> tuple[str, str]:
    """What goes before and after the text of a <sup> or <sub>."""
    if not text or text[0] == "[" or text in ("TM", "SM", "MD"):
        return "", ""
    if is_linked:
        return ("[", "]") if _FOOTNOTE.fullmatch(text) else ("", "")
    if not any(map(str.isalnum, text)) and text not in ("+", "-", "−"):
        return "", ""
    if tag == "sup":
        if _ORDINAL.fullmatch(text) and (before[-1:].isdigit() or len(text) > 1):
            return "", ""
        if len(text) == 2 and text.isdigit() and _PRICE.search(before[-20:]):
            return ".", ""
        if before[-1:] in (".", ",", "”", ";") and _FOOTNOTE.fullmatch(text):
            return "[", "]"
    sign = "^" if tag == "sup" else "_"
    return (sign, "") if _ONE_TERM.fullmatch(text) else (sign + "(", ")")


def lowered(digits: str) -> str:
    return digits.translate(_LOWERED)


def _source_in(node: LexborNode, is_displayed: bool) -> Formula | None:
    """TeX that no script has drawn yet, or that is the alt of a picture, with nothing else."""
    parts = list(islice(node.traverse(include_text=True), _NEAR_NODES))
    texts = [text for part in parts if (text := (part.text_content or "").strip())]
    sources = [text for text in texts if not _NUMBER.fullmatch(text)]
    alts = [part.attrs.get("alt") or "" for part in parts if part.tag == "img"]
    if len(parts) == _NEAR_NODES or len(sources) + len(alts) != 1:
        return None
    found = _DELIMITED.fullmatch((sources or alts)[0])
    if found:
        tex, is_displayed = found[found.lastindex or 0], found.lastindex in (2, 3, 5)
    elif not (tex := "".join(alts)):
        return None
    numbers = [number[1] for text in texts if (number := _NUMBER.fullmatch(text)) and number[1]]
    return Formula(_tidy(tex) + "".join(rf" \tag{{{each}}}" for each in numbers), is_displayed)


def _from_mathml(math: LexborNode) -> str:
    source = math.css_first("annotation[encoding*=tex i]")
    stated = source.text() if source is not None else math.attrs.get("alttext")
    return _tidy(stated or _tex(math, _MOST_LEVELS))


def _tex(node: LexborNode, levels: int) -> str:
    tag = node.tag or ""
    if tag in ("annotation", "annotation-xml", "mphantom", "-comment"):
        return ""
    children = [child for child in node.iter() if child.is_element_node]
    if not children or not levels:
        text = node.text().strip()
        return rf"\text{{{text}}}" if tag == "mtext" and text else text
    parts = [_tex(child, levels - 1) for child in children]
    if tag in _PATTERNS and len(parts) == _PATTERNS[tag].count("{"):
        return _PATTERNS[tag].format(*(p if len(p) == 1 else f"{{{p}}}" for p in parts))
    match tag, parts:
        case "mfrac", [above, below]:
            return rf"\frac{{{above}}}{{{below}}}"
        case "mroot", [base, index]:
            return rf"\sqrt[{index}]{{{base}}}"
        case "msqrt", _:
            return rf"\sqrt{{{''.join(parts)}}}"
        case "mfenced", _:
            return f"({','.join(parts)})"
        case "mtr", _:
            return " & ".join(parts)
        case "mtable", _:
            return r"\begin{matrix}" + r" \\ ".join(parts) + r"\end{matrix}"
    return "".join(parts)


def _tidy(tex: str) -> str:
    """On one line, so without the comments that would then hide the rest."""
    tex = " ".join((_COMMENT.sub("", tex) if "\n" in tex.strip() else tex).split())
    styled = _STYLED.fullmatch(tex)
    return styled[1].strip() if styled else tex
