"""Decides which of the pages with the same content is the row: the first to claim it."""

from sitecrawler.ledger.lifecycle import is_set_aside
from sitecrawler.ledger.protocols import Records
from sitecrawler.ledger.records import Entry
from sitecrawler.utils.url_keys import digest


async def claim_content(records: Records, content_hash: str, entry: Entry) -> str:
    """Claim content for a record's items, and return the id of the page that has it.

    A page that is set aside keeps its claim, and the next page to come stands in for it. The record
    notes whose claims it met, so that a correction knows when it has to be judged again.
    """
    while (first := await records.claim(content_hash, entry.owner)) != entry.owner:
        is_away = is_set_aside(await records.get(first))
        entry.facts.setdefault("claimants", {})[first] = is_away
        if not is_away:
            break
        content_hash = digest(ascii([content_hash, first]))
    return first
