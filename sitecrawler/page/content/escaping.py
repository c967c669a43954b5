"""Escapes text so that Markdown shows it as it is, with backslashes only where needed."""

import re

_SPECIAL = re.compile(r"[\\`*_\[\]<&~$]")
_MARKUP = re.compile(
    r"""
    (?P<harmless> (?<=[^\W_]) _++ (?=[^\W_]) | (?<=[ ]) (?:\*++|_++) (?=[ ])
        | (?<=[ (]) ~ (?=[\w$]) )
    | [*_]++ | [`~]
    | \\ (?![^\W_]|[ ])
    | \] (?=\()
    | < (?= [A-Za-z/!?] | [^\s<>]{0,64}+ (?:$|(?<=@)) | [^\s<>@]{0,64}+ @ | [^\s<>]{64} )
    | \$ (?= \$ | [^\s$][^$]{0,200}+ (?<=\S) \$ (?!\d) )
    | & (?=\#?\w{1,32};)
    """,
    re.VERBOSE,
)
_BRACKET = re.compile(r"\\.|[\[\]]", re.DOTALL)
# This ends where a backslash is needed: before a block's mark, or after an item's number.
_STARTS_A_BLOCK = re.compile(
    r"(?=#{1,6}(?: |$)|>|[-+](?: |$)|[-=:|][-=:| ]*$)|\d{1,9}(?=[.)](?: |$))"
)
_BACKTICKS = re.compile("`+")
_UNSAFE_IN_URL = re.compile(r"[\x00-\x20<>\\`|\"\x7f&](?:(?<!&)|(?=#?\w{1,32};))")
_BALANCED = re.compile(r"[^()]*+(?:\([^()]*+\)[^()]*+){0,8}")
_UNSAFE_IN_TEX = re.compile(r"<(?=\S)|\](?=[(:])")


def escaped(text: str, in_brackets: bool = False) -> str:
    """Escape a run of text, whose ends may touch markup."""
    if not _SPECIAL.search(text):
        return text
    text = _MARKUP.sub(_escape, text)
    if in_brackets:
        return _BRACKET.sub(lambda found: ("\\" + found[0])[-2:], text)
    return text


def as_line(line: str) -> str:
    """Escape a line's start, so that it begins no heading, quotation, list, rule or table."""
    if before := _STARTS_A_BLOCK.match(line):
        return f"{before[0]}\\{line[before.end() :]}"
    return line


def code_span(code: str) -> str:
    if "`" not in code:
        return f"`{code}`"
    ticks = fence_for(code, 1)
    return f"{ticks} {code} {ticks}"


def fence_for(code: str, shortest: int) -> str:
    return "`" * max(shortest, 1 + max(map(len, _BACKTICKS.findall(code)), default=0))


def destination(url: str) -> str:
    url = _UNSAFE_IN_URL.sub(
        lambda found: "&amp;" if found[0] == "&" else f"%{ord(found[0]):02X}", url
    )
    return url if _BALANCED.fullmatch(url) else url.replace("(", "%28").replace(")", "%29")


def inert_tex(tex: str) -> str:
    """Break up what would be markup to a renderer without math, with spaces, which TeX ignores."""
    return _UNSAFE_IN_TEX.sub(r"\g<0> ", tex.replace("`", "'"))


def _escape(found: re.Match[str]) -> str:
    return found[0] if found["harmless"] else "\\" + "\\".join(found[0])
