"""Writes one paragraph as Markdown: its emphasis, code, links, pictures and formulas."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from string import punctuation

from sitecrawler.page.content.escaping import code_span, destination, escaped, inert_tex
from sitecrawler.page.content.images import source_of
from sitecrawler.page.content.outline import (
    BOLD,
    BREAK,
    CODE,
    DISPLAYED,
    FORMULA,
    ITALIC,
    STRUCK,
    Outline,
    Paragraph,
)
from sitecrawler.page.emails import as_mailto
from sitecrawler.utils.urls import Resolver, fragment_of, is_http

_PICTURE = 1 << 16
_EMPHASIS = BOLD | ITALIC | STRUCK
_MARKS = {BOLD: "**", ITALIC: "*", BOLD | ITALIC: "***", STRUCK: "~~"}
_DELIMITED = (
    r"\\\((?:[^\\]|\\[^()])++\\\)|\\\[(?:[^\\]|\\[^][])++\\\]|\$\$[^$]++\$\$"
    r"|\\begin\{(?:align|equation|gather|multline|eqnarray)\*?\}(?:(?!\\begin\{[aegm]).)*?"
    r"\\end\{(?:align|equation|gather|multline|eqnarray)\*?\}"
)
_TEX = re.compile(f"({_DELIMITED})")
_TEX_OR_DOLLARS = re.compile(rf"({_DELIMITED}|\$[^$]++\$)")
_ASKS_FOR_DOLLARS = re.compile(r"""inlineMath\W{1,30}\$|left:\s*["']\$["']""")
_LONGEST_URL = 2048  # each paragraph within a link repeats it
_ALPHANUMERIC = re.compile(r"[^\W_]")


@dataclass(slots=True)
class _Run:
    """Text in one style. Markdown allows no space just inside a mark, so that is in `gap`."""

    gap: str
    text: str
    flags: int
    url: str


class InlineWriter:
    """Writes the paragraphs of one outline as inline Markdown."""

    def __init__(self, outline: Outline, base: str, html: str) -> None:
        self._outline = outline
        self._resolve = Resolver(base, "utf-8")
        self._html = html
        self._urls = {"": ""}

    def lines(self, paragraph: Paragraph, added: int = 0, removed: int = 0) -> list[str]:
        """Return a paragraph's lines, with the emphasis flags `added` set and `removed` cleared."""
        if paragraph.code is not None:
            return [code_span(" ".join(paragraph.text.split()))]
        text, styles = paragraph.text, self._outline.styles
        has_tex = ("\\" in text or "$" in text) and self._tex is not None
        is_plain = paragraph.end - paragraph.start == 1 and styles[paragraph.start] == (0, "")
        if is_plain and text and not (added or has_tex or text[0] == "["):
            return [escaped(text)]
        runs = self._runs(paragraph, added, removed)
        if has_tex and self._tex:
            runs = [part for run in runs for part in _split_at_tex(run, self._tex)]
        if _drop_unwritable_emphasis(runs):
            runs = _merged(runs)
        written = _written(runs)
        if "]:" in written and runs[0].text[0] == "[" and not (runs[0].url or runs[0].flags):
            written = "\\" + written  # or it would define a link, and show nothing
        return written.split(BREAK) if written else []

    @cached_property
    def _tex(self) -> re.Pattern[str] | None:
        """The pattern of the text that the page's scripts render as a formula."""
        if not any(name in self._html for name in ("MathJax", "mathjax", "katex")):
            return None
        return _TEX_OR_DOLLARS if _ASKS_FOR_DOLLARS.search(self._html) else _TEX

    def _runs(self, paragraph: Paragraph, added: int, removed: int) -> list[_Run]:
        outline = self._outline
        pieces, styles, pictures = outline.pieces, outline.styles, outline.pictures
        runs: list[_Run] = []
        gap, repeats = "", False
        for place in range(paragraph.start, paragraph.end):
            piece, (flags, href) = pieces[place], styles[place]
            if not piece:
                text, flags = self._picture(place) if place in pictures else "", _PICTURE
            elif piece == BREAK:
                gap = BREAK
                continue
            else:
                text = " ".join(piece.split())
                if not gap and piece[0].isspace():
                    gap = " "
                if flags & FORMULA:
                    sign = "$$" if flags & DISPLAYED else "$"
                    text, flags = sign + inert_tex(text) + sign, FORMULA
                elif flags := (flags | added) & ~removed:
                    flags = flags & STRUCK or flags & CODE or flags & _EMPHASIS
            if text:
                url = href and self._url(href)
                if runs:
                    repeats = repeats or (runs[-1].flags == flags and runs[-1].url == url)
                runs.append(_Run(gap if runs else "", text, flags, url))
                gap = " " if piece[-1:].isspace() else ""
        return _merged(runs) if repeats else runs

    def _url(self, href: str) -> str:
        if href not in self._urls:
            target = as_mailto(href)
            url = (len(href) <= _LONGEST_URL and self._resolve(target)) or ""
            is_safe = is_http(url) or url.startswith(("mailto:", "tel:"))
            self._urls[href] = destination(url + fragment_of(target)) if is_safe else ""
        return self._urls[href]

    def _picture(self, place: int) -> str:
        url = self._url(source_of(place, self._outline.pictures))
        alt = " ".join((self._outline.pictures[place].attrs.get("alt") or "").split())
        return f"![{escaped(alt, in_brackets=True)}]({url})" if is_http(url) else ""


def _merged(runs: list[_Run]) -> list[_Run]:
    merged: list[_Run] = []
    texts: list[list[str]] = []
    for run in runs:
        last = merged[-1] if merged else None
        is_same = last is not None and last.flags == run.flags and last.url == run.url
        if is_same and not (run.gap == BREAK and (run.flags or run.url)):
            texts[-1] += run.gap, run.text
        else:
            merged.append(run)
            texts.append([run.text])
    for run, parts in zip(merged, texts, strict=True):
        run.text = "".join(parts)
    return merged


def _split_at_tex(run: _Run, formulas: re.Pattern[str]) -> Iterator[_Run]:
    """Split a run at the formulas that a script would find in its text."""
    if run.url or run.flags & ~_EMPHASIS:
        yield run
        return
    gap = run.gap
    for place, part in enumerate(formulas.split(run.text)):
        if place % 2:
            sign = "$$" if part.startswith(("$$", "\\[", "\\b")) else "$"
            inside = part[2:-2] if part.startswith(("\\(", "\\[")) else part.strip("$")
            tex = inert_tex(inside.replace(BREAK, " ").strip())
            yield _Run(gap, sign + tex + sign, FORMULA, "")
            gap = ""
        elif text := part.strip(" " + BREAK):
            yield _Run(gap or part[0].strip(text[0]), text, run.flags, "")
            gap = part[-1].strip(text[-1])
        else:
            gap = part[:1] or gap


def _drop_unwritable_emphasis(runs: list[_Run]) -> bool:
    """Drop the emphasis that Markdown would show literally, as in **Note:**text. Say if any was."""
    dropped = False
    for place, run in enumerate(runs):
        if not run.flags & _EMPHASIS:
            continue
        before = runs[place - 1] if place and not run.gap else run
        after = runs[place + 1] if place + 1 < len(runs) and not runs[place + 1].gap else run
        opens = (
            before is run
            or before.url != run.url
            or (not before.flags & _EMPHASIS and _flanks(run.text[0], before.text[-1]))
        )
        closes = after is run or after.url != run.url or _flanks(run.text[-1], after.text[0])
        if not (opens and closes and _ALPHANUMERIC.search(run.text)):
            run.flags, dropped = 0, True
    return dropped


def _flanks(inside: str, outside: str) -> bool:
    return inside.isalnum() or outside in punctuation


def _written(runs: list[_Run]) -> str:
    written = [""]
    url = ""
    for run in runs:
        text, flags, gap = run.text, run.flags, run.gap
        if flags == CODE and not (run.url and "]:" in text):
            text = code_span(text)
        elif not flags & (FORMULA | _PICTURE):
            text = escaped(text, bool(run.url))
            if mark := _MARKS.get(flags):
                text = mark + text + mark
        if url and (run.url != url or gap == BREAK):
            written.append(f"]({url})")
            url = ""
        if run.url != url:
            if not gap and written[-1].endswith("!"):
                written[-1] = written[-1][:-1] + "\\!"
            text, url = "[" + text, run.url
        written.append(gap + text)
    return "".join(written) + (f"]({url})" if url else "")
