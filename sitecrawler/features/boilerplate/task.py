"""What is read from a page's content in the pool. The pool's processes import this."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.page.content import MainContent
from sitecrawler.page.content.samples import Sample

READING = "boilerplate"  # the name of the page task


class Reading(NamedTuple):
    """What the site's boilerplate and the user's selectors have come to on a page."""

    template: str = ""  # empty if boilerplate has no say in the page's content
    cut: Sequence[int] = ()  # the keys of the boilerplate that it has
    sample: Sample | None = None  # unless its template is known
    matched: Sequence[str] = ()


def reading_of(content: MainContent) -> Reading:
    template = content.template
    is_known = not template or template in content.rules.templates
    sample = None if is_known else content.sample()
    return Reading(template, content.boilerplate, sample, content.matched)


def written_both_ways(form: str, keys: list[int], content: MainContent) -> tuple[str, str]:
    """Return the content as it is, and as it is without other boilerplate."""
    return content.written(form), content.cutting(keys).written(form)
