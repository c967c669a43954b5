"""Extracts a page's main content, as text or Markdown.

`region.py` finds the part of the tree to read. `reading.py` goes over it once and makes an outline:
the paragraphs that a reader sees, and the boxes (block elements) around them. A sum over a box is
then one subtraction, which keeps the cost linear. `boilerplate.py` cuts by rules, `choosing.py`
scores the passages that are still uncertain, and `writers.py` writes the rest.

Once the site's boilerplate is known (`learning.py`), `cutting.py` cuts that too. The user's
selectors overrule all of this (`selecting.py`).

After a change to the rules or the measures, fit the scorer again with `python -m
benchmarks.content_weights FOLDER --write`. FOLDER holds the labelled pages that docs/benchmarks.md
describes.

Markdown is written from the outline, and not by a converter. html-to-markdown 3.21 either leaves a
page's `*` and `<b>` as markup, or puts a backslash in every `my_name` and before every full stop.
"""

from collections.abc import Callable, Iterable
from functools import cached_property
from typing import TypeVar

from sitecrawler.page.content.choosing import Choice, content_of
from sitecrawler.page.content.cutting import Cut
from sitecrawler.page.content.samples import Sample
from sitecrawler.page.content.sections import Section, sections_of
from sitecrawler.page.content.selecting import Selection
from sitecrawler.page.content.template import KeyedPage
from sitecrawler.page.content.writers import as_markdown, as_text
from sitecrawler.page.content_rules import ContentRules
from sitecrawler.page.media import is_converted, verbatim_text
from sitecrawler.page.tree import PageTree

__all__ = ["MainContent", "main_content", "read_content"]

_T = TypeVar("_T")


class MainContent:
    """A page's main content, which is chosen once for all the forms that are asked for."""

    def __init__(self, page: PageTree, base: str, rules: ContentRules) -> None:
        self.page, self.base, self.rules = page, base, rules
        self._is_document = is_converted(page.html)
        self._selection = Selection(ContentRules() if self._is_document else rules)

    def written(self, form: str) -> str:
        """Return the content as "text", "markdown" or "html"."""
        if form == "html":
            return self._html()
        if form == "text" and (text := verbatim_text(self.page.html)):
            return text
        if (choice := self._choice) is None:
            return ""
        if form == "text":
            return as_text(choice.outline, choice.kept)
        return as_markdown(choice.outline, choice.kept_with_pictures(), self.base, self.page.html)

    def sections(self, max_words: int = 0) -> list[Section]:
        if (choice := self._choice) is None:
            return []
        return sections_of(choice, self.base, self.page.html, max_words, self.page)

    def cutting(self, keys: Iterable[int]) -> "MainContent":
        """Return the same page's content without other boilerplate."""
        other = MainContent(self.page, self.base, self.rules.cutting(keys))
        other._alone, other._keyed = self._alone, self._keyed
        return other

    @property
    def template(self) -> str:
        """The name of the page's template, unless the site's boilerplate has no say in it."""
        return self._keyed.template if self._keyed else ""

    def sample(self) -> Sample | None:
        return self._keyed.sample() if self._keyed else None

    @cached_property
    def boilerplate(self) -> list[int]:
        """The keys of the site's boilerplate that this page has."""
        if not (self.rules.boilerplate and self._keyed):
            return []
        return sorted(set[int]().union(*self._keyed.matching(self.rules.boilerplate).values()))

    @property
    def matched(self) -> list[str]:
        """The selectors that the page has matched, once its content has been asked for."""
        return self._selection.matched

    @cached_property
    def _alone(self) -> Choice | None:
        return content_of(self.page, self._selection)

    @cached_property
    def _keyed(self) -> KeyedPage | None:
        if self._is_document or not self._alone or self._selection.has_parts:
            return None
        return KeyedPage(self._alone, self.page, self.base) if self._alone.size else None

    @cached_property
    def _choice(self) -> Choice | None:
        if self.boilerplate and self._keyed:
            return Cut(self._keyed, self.rules.boilerplate).choice()
        return self._alone

    def _html(self) -> str:
        tree = self.page.written()
        if tree.body is not None:
            self._selection.apply(self.page, tree.body)
        return (tree.html or "") if self.matched else self.page.html


def read_content(
    reader: Callable[[MainContent], _T], base: str, rules: ContentRules, page: PageTree
) -> _T:
    """Call the reader on a page's content. A `partial` of this can be sent to the pool."""
    return reader(MainContent(page, base, rules))


def main_content(page: PageTree, base: str, *, markdown: bool) -> str:
    """Return the content of a lone page."""
    return MainContent(page, base, ContentRules()).written("markdown" if markdown else "text")
