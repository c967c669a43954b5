"""What this feature adds to a URL's record."""

from typing import Any, cast

from sitecrawler.features.diff.facts import DiffFacts
from sitecrawler.ledger.records import Entry


class BoilerplateFacts(DiffFacts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    template: str  # empty if the site's boilerplate has no say in its content
    sample: list[Any]  # while it is held as one of its template's sample: that `Sample`
    to_cut: list[int]  # while it is held, once its sample is judged: the keys of its boilerplate


def facts_of(entry: Entry) -> BoilerplateFacts:
    return cast(BoilerplateFacts, entry.facts)
