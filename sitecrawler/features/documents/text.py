"""Converts plain text and Markdown to HTML."""

import re
from html import escape, unescape

from markdown_it import MarkdownIt

from sitecrawler.features.documents.pages import Converted, element

_BLOCK = re.compile(r"^.*\S.*(?:\n.*\S.*)*", re.MULTILINE)
# An indent or a gap between columns. Two spaces also end a sentence.
_LAID_OUT = re.compile(r"^ |\t|   ", re.MULTILINE)
_FRONT_MATTER = re.compile(r"(---|\+\+\+)\n(\w[\w-]* ?[:=].*?)\n\1$", re.DOTALL | re.MULTILINE)
_STATED_TITLE = re.compile(r"^title ?[:=](.*)", re.MULTILINE)
_FIRST_HEADING = re.compile("<h1>(.*)</h1>")


def read_plain_text(text: str) -> Converted:
    """Return an element for each run of lines. The blank lines stay between the elements."""

    def block(lines: re.Match[str]) -> str:
        if _LAID_OUT.search(lines[0]):
            return f"<pre>{escape(lines[0], quote=False)}</pre>"
        return element("p", lines[0])

    return Converted(_BLOCK.sub(block, text))


def read_markdown(text: str) -> Converted:
    """Return CommonMark with tables. Raw HTML stays text, and front matter becomes code."""
    html = title = ""
    if front := _FRONT_MATTER.match(text):
        html, text = f"<pre>{escape(front[2])}</pre>\n", text[front.end() :]
        title = stated[1].strip(" \"'") if (stated := _STATED_TITLE.search(front[2])) else ""
    html += MarkdownIt("js-default", {"html": False}).render(text)
    if not title and (heading := _FIRST_HEADING.search(html)):
        title = unescape(re.sub("<[^>]*>", "", heading[1]))
    return Converted(html, title)
