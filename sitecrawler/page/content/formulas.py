"""Formulas as TeX."""

import re
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from sitecrawler.page.content.mathml import tex_of

# These hold a formula twice, drawn and as its source.
_DRAWN = frozenset(
    {"katex", "katex-display", "mwe-math-element", "MathJax", "MathJax_Display", "MathJax_SVG"}
    | {"MathJax_SVG_Display", "MathJax_CHTML", "MJXc-display"}
)
FORMULAS = _DRAWN | {"math", "arithmatex", "latex", "math-container"}

_NUMBER = re.compile(r"\((\d[\d.]*)\)?|[¶#)]")
_DELIMITED = re.compile(
    r"\\\(((?:(?!\\\)).)*)\\\)|\\\[(.*)\\\]|\$\$(.*)\$\$|\$([^$]*)\$|(\\begin\{.*)", re.DOTALL
)
_COMMENT = re.compile(r"(?<!\\)%.*")
_STYLED = re.compile(r"\{\\(?:display|text)style (.*)\}")
_WORDS = re.compile(r"[^\W\d_]{2,}(?: [^\W\d_]+)+\.?")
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
        return Formula(_tidy(stated or tex_of(node)), is_displayed)
    return _source_in(node, classes, is_displayed)


def _source_in(node: LexborNode, classes: str, is_displayed: bool) -> Formula | None:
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
    elif classes in ("math inline", "math display") and sources:  # pandoc's, for KaTeX
        tex = sources[0]
    elif not (tex := "".join(alts)) or _WORDS.fullmatch(tex):
        return None
    numbers = [number[1] for text in texts if (number := _NUMBER.fullmatch(text)) and number[1]]
    return Formula(_tidy(tex) + "".join(rf" \tag{{{each}}}" for each in numbers), is_displayed)


def _from_mathml(math: LexborNode) -> str:
    source = math.css_first("annotation[encoding*=tex i]")
    stated = source.text() if source is not None else math.attrs.get("alttext")
    return _tidy(stated or tex_of(math))


def _tidy(tex: str) -> str:
    """On one line, so without the comments that would then hide the rest."""
    tex = " ".join((_COMMENT.sub("", tex) if "\n" in tex.strip() else tex).split())
    styled = _STYLED.fullmatch(tex)
    return styled[1].strip() if styled else tex
