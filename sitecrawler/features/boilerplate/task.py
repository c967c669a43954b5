"""What is read from a page's content in the pool. The pool's processes import this."""

from collections.abc import Sequence
from typing import NamedTuple

from sitecrawler.page.content import MainContent
from sitecrawler.page.content.samples import Sample
from sitecrawler.page.job import ParsedPage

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


def read_page(page: ParsedPage) -> Reading | None:
    """Return None on an error, which is reported by whatever needs the content itself."""
    if page.job.is_for_row:
        try:
            return reading_of(page.content)
        except KeyboardInterrupt:
            raise
        except BaseException:  # a native library's panic is not an Exception
            return None
    return None


def written_both_ways(form: str, keys: list[int], content: MainContent) -> tuple[str, str]:
    """Return the content as it is, and as it is without other boilerplate."""
    return content.written(form), content.cutting(keys).written(form)
