"""Raised or lowered text, as it is typed on one line."""

import re

_ORDINAL = re.compile(r"st|nd|rd|th|er|re|ème|nde?|[ºª]")
_FOOTNOTE = re.compile(r"\d{1,3}|[a-z]")
_PRICE = re.compile(r"[$€£]\s?[\d,]+$")
_ONE_TERM = re.compile(r"[-−+]?(?:\d+(?:\.\d+)?|[^\W\d_]+|∞)|[-−+]|\d[-−+]|\([^()]*\)")
_LOWERED = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def marks_for(tag: str, before: str, text: str, after: str, is_linked: bool) -> tuple[str, str]:
    """What goes before and after the text of a <sup> or <sub>, given the text on either side."""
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


def lowered(digits: str, before: str) -> str:
    return digits if before in ("⁄", "/") else digits.translate(_LOWERED)
