"""A refresh's lists, from what it noted at its end."""

from sitecrawler.ledger.changes import CHANGES, noted_changes
from sitecrawler.ledger.protocols import Notes
from sitecrawler.output.report import topics
from sitecrawler.output.report.listing import Listing


def listings_of_changes(notes: Notes) -> dict[str, Listing] | None:
    """By their ids. None until a run has ended."""
    if not notes.get(CHANGES):
        return None
    listings = {name: Listing(topic) for name, topic in topics.CHANGES.items()}
    for row in noted_changes(notes):
        cells = {
            "added": (),
            "changed": (", ".join(row.what), row.before, row.after),
            "moved": (row.new_url, row.detail),
        }
        listings[row.change].add(row.url, row.title, *cells.get(row.change, (row.detail,)))
    for name, listing in listings.items():
        listing.added = notes[CHANGES]["counts"].get(name, 0)  # of which the first were noted
    return {f"{name}-pages": listing for name, listing in listings.items() if listing.added}
