"""Reads a page and chooses its content. Where little is found, the search widens."""

from sitecrawler.page.content.choosing import Choice, choose
from sitecrawler.page.content.elements import Reach
from sitecrawler.page.content.reading import read
from sitecrawler.page.content.region import region_of
from sitecrawler.page.tree import PageTree

# In characters of text.
_SCANT = 200
_SHORT = 500
_A_PAGE = 1000


def content_of(page: PageTree) -> Choice | None:
    tree = page.written()
    if tree.body is None:
        return None
    body, main, spine = region_of(page, tree, tree.body)

    def attempt(in_main: bool, reach: Reach) -> Choice:
        outline = read(main if main and in_main else body, spine, reach)
        return choose(outline, in_main, reach > Reach.CONTENT, len(page.html))

    in_main = main is not None
    best = attempt(in_main, Reach.CONTENT)
    if best.size >= _SHORT:
        return best
    is_bare = best.has_only_headings()
    if is_bare or (best.outline.has_more and (in_main or best.size < _SCANT)):
        wider = attempt(in_main, Reach.MENUS)  # as for a table of contents that is the page
        if wider.size > (
            best.size if is_bare else max(3 * best.size, _SHORT if in_main else _A_PAGE)
        ):
            best = wider
    if in_main and best.size < _SCANT:
        whole = attempt(False, Reach.CONTENT)
        if not best.size or whole.size > _A_PAGE:
            best = whole if whole.size else best
    for reach in () if best.size else (Reach.MENUS, Reach.CONTROLS):
        if (everything := attempt(False, reach).with_everything()).size:
            return everything
    return best
