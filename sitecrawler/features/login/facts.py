"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class LoginFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    suspicion: list[float]  # the `Clues` that it has ended the session


def facts_of(entry: Entry) -> LoginFacts:
    return cast(LoginFacts, entry.facts)
