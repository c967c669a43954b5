"""What this feature adds to a URL's record."""

from typing import cast

from sitecrawler.ledger.records import Entry, Facts


class MarkdownFacts(Facts, total=False):
    """The keys of `Entry.facts` that belong to this feature."""

    checksum: str  # of the Markdown file that has its text
    source: str  # a hash of what that text was made from
    markdown: list[str]  # its file's next text, if that has to wait and its HTML is not stored


def facts_of(entry: Entry) -> MarkdownFacts:
    return cast(MarkdownFacts, entry.facts)
