"""A page's main content, as text or Markdown.

The page is read once into an outline of what a reader sees. Rules and a scorer choose among its
paragraphs, and a writer puts down those that were chosen.
"""

from selectolax.lexbor import LexborHTMLParser

from sitecrawler.extract.content.choosing import Choice, choose
from sitecrawler.extract.content.markdown import as_markdown
from sitecrawler.extract.content.reading import Reader
from sitecrawler.extract.content.region import region_of
from sitecrawler.extract.content.text import as_text

__all__ = ["main_content"]

_SCANT = 200
# A page of less markup has little around its content, and the rules are enough for it.
_LIGHT_PAGE = 30_000


def main_content(html: str, base: str, *, markdown: bool) -> str:
    choice = content_of(html)
    if choice is None:
        return ""
    if markdown:
        return as_markdown(choice.outline, choice.kept, base)
    return as_text(choice.outline, choice.kept)


def content_of(html: str) -> Choice | None:
    """Where little is found, the search widens: to menus and hidden parts, then beyond <main>."""
    tree = LexborHTMLParser(html)
    if tree.body is None:
        return None
    body, main, spine = region_of(tree, tree.body, html)
    is_light = len(html) < _LIGHT_PAGE

    def attempt(in_main: bool, is_generous: bool) -> Choice:
        outline = Reader(main if main and in_main else body, spine, is_generous).read()
        return choose(outline, in_main, is_generous, is_light)

    best = attempt(main is not None, False)
    if best.size >= _SCANT:
        return best
    wider = attempt(main is not None, True)
    if wider.size > 3 * best.size:
        best = wider
    if main is not None and best.size < _SCANT:
        whole = attempt(False, not best.size)
        if not best.size or whole.size > 5 * _SCANT:
            best = wider = whole
    if not best.size and wider.outline.paragraphs:
        return wider._replace(kept=bytearray(b"\1") * len(wider.kept))
    return best
