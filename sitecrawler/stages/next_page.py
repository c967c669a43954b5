"""next_selector: one step along the chain."""

from sitecrawler.extract.document import Document
from sitecrawler.frontier.frontier import Run
from sitecrawler.model.reasons import Outcome, Reason
from sitecrawler.model.records import Entry
from sitecrawler.policy import pagination
from sitecrawler.policy.urls import url_id
from sitecrawler.stages.admit import turn_away
from sitecrawler.utils.log import logger


async def step(run: Run, page: Entry, document: Document) -> None:
    position = page.facts.get("position", pagination.FIRST)
    stop = await _offer_next(run, page, document, position)
    decision = f"stop ({stop})" if stop else "follow (forward)"
    logger.info("Page %d: next is %s: %s", position["index"], document.next_url or "none", decision)


async def _offer_next(
    run: Run, page: Entry, document: Document, position: pagination.Position
) -> Reason:
    url, arguments = document.next_url, run.arguments
    if await run.ledger.claim(document.content_hash, page.id) != page.id:
        return Reason.DUPLICATE_CONTENT
    if url is None:
        return Reason.NO_NEXT
    entry = Entry(url_id(url), url, depth=page.depth + 1, referrer=page.url, linked=True)
    entry.rank = entry.depth
    refusal = run.gate.refusal(url)
    onward = pagination.advance(position, page.url, url)
    if not refusal and onward is None:
        refusal = Reason.NOT_FORWARD
    if not refusal and arguments.max_depth is not None and entry.depth > arguments.max_depth:
        refusal = Reason.MAX_DEPTH
    known = await run.ledger.get(entry.id)
    if refusal or onward is None:
        turn_away(entry, refusal)
        entry.penalty = max(0, entry.penalty - 1)  # a better account of it than not_next
    elif known and not known.penalty and known.outcome is not Outcome.QUEUED:
        return Reason.URL_SEEN
    else:
        entry.facts["position"] = onward
    await run.ledger.enqueue([entry])
    at_cap = 0 < arguments.max_pages <= position["index"]
    return refusal or (Reason.PAGE_CAP if at_cap else Reason.NONE)
