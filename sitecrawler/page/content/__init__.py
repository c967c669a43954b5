"""A page's main content, as text or Markdown.

The page is read once into an outline of what a reader sees. Rules and a scorer choose among its
paragraphs, and a writer puts down those that were chosen.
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
