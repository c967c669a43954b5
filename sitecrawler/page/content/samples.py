"""What `template.py` tells `learning.py` about a page, and the terms that both go by."""

from collections.abc import Sequence
from typing import NamedTuple

# The roles of a paragraph. A NOTICE is a price, or is in a box such as a note or a warning. CUT is
# what the rules for a lone page have left out.
TITLE, HEADING, TEXT, NOTICE, LINK, CUT = range(6)

LONGEST_LABEL = 40  # in characters. Only a longer paragraph is prose.
MOST_OF_THE_PROSE = 2 / 3
_LONGEST_REMARK = 100


class Mark(NamedTuple):
    """A paragraph of a sample."""

    key: int  # a hash of its text and of the tags around it
    place: int  # a hash of the tags and the classes around it or, for a link, of its URLs
    size: int
    role: int
    depth: int  # of the innermost box that has both it and the title


class Sample(NamedTuple):
    """What is learned from one page."""

    subject: int  # a hash of its title and headings, which the versions of one page have in common
    marks: list[Mark]

    @property
    def keys(self) -> set[int]:
        return {each.key for each in self.marks}


def only_for(template: str, key: int) -> int:
    """Return the form of a key that marks boilerplate only on the pages of one template."""
    return key ^ int(template, 16)


def span_of_prose(sizes: Sequence[int]) -> range:
    """Return the range of a page's own prose, given each paragraph's amount of its own text.

    A short last line after a long text, such as the date of the last edit, does not extend it.
    """
    places = [place for place, size in enumerate(sizes) if size > LONGEST_LABEL]
    if len(places) > 1 and sizes[places[-1]] < min(_LONGEST_REMARK, sum(sizes) / 5):
        places.pop()
    return range(places[0], places[-1] + 1) if places else range(0)


def forms_of(template: str, key: int) -> set[int]:
    """Return a key as the whole site's boilerplate has it, and as the template's does."""
    return {key, only_for(template, key)}
