"""Extracts a page's main content, as text or Markdown.

`region.py` finds the part of the tree to read. `reading.py` goes over it once and makes an outline:
the paragraphs that a reader sees, and the boxes (block elements) around them. A sum over a box is
then one subtraction, which keeps the cost linear. `boilerplate.py` cuts by rules, `choosing.py`
scores the passages that are still uncertain, and `writers.py` writes the rest.

After a change to the rules or the measures, fit the scorer again with `python -m
benchmarks.content_weights FOLDER --write`. FOLDER holds the labelled pages that docs/benchmarks.md
describes.

Markdown is written from the outline, and not by a converter. html-to-markdown 3.21 either leaves a
page's `*` and `<b>` as markup, or puts a backslash in every `my_name` and before every full stop.
"""

from sitecrawler.page.content.choosing import content_of
from sitecrawler.page.content.writers import as_markdown, as_text
from sitecrawler.page.tree import PageTree

__all__ = ["main_content"]


def main_content(page: PageTree, base: str, *, markdown: bool) -> str:
    choice = content_of(page)
    if choice is None:
        return ""
    if markdown:
        return as_markdown(choice.outline, choice.kept_with_pictures(), base, page.html)
    return as_text(choice.outline, choice.kept)
