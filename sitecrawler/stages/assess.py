"""An HTML answer: its links go to the ledger, and its row to the item pipelines."""

import time
from itertools import islice

from scrapy import Request
from scrapy.http import Response

from sitecrawler.extract.document import Document, TooNestedError, parse_document
from sitecrawler.extract.links import resolve
from sitecrawler.extract.media import is_html, media_type
from sitecrawler.extract.refresh import parse_refresh
from sitecrawler.fetch.probes import content_type_of, probe
from sitecrawler.frontier import attempts
from sitecrawler.frontier.frontier import Run, Visit
from sitecrawler.items import Item
from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import Entry, Link, pack_html
from sitecrawler.policy.retry import Failure
from sitecrawler.policy.urls import digest, escape_bytes
from sitecrawler.stages import next_page as chain_of_next
from sitecrawler.stages import sitemaps
from sitecrawler.stages.admit import Offers
from sitecrawler.traps.judgement import Fetched, Judgement
from sitecrawler.traps.leads import Yield
from sitecrawler.utils.log import logger
from sitecrawler.utils.text import iso_time

DOCUMENT = "sitecrawler_document"


def read_document(run: Run, request: Request, response: Response) -> Document:
    """Parse at most once, though the redirect middleware may have needed it first."""
    document: Document | None = request.meta.pop(DOCUMENT, None)
    return document or parse_document(
        response.body,
        request.url,
        content_type_of(response),
        run.config.max_nesting,
        run.arguments.next_selector,
    )


async def visit_page(run: Run, offers: Offers, entry: Entry, response: Response) -> Item | None:
    assert response.request
    facts, content_type, epoch = entry.facts, content_type_of(response), run.ledger.epoch
    facts["status"] = response.status
    facts["seconds"] = round(response.meta.get("download_latency", 0), 3)
    facts.pop("detail", None)
    if not is_html(content_type, response.body):
        failure = Failure(Reason.NOT_HTML, media_type(content_type) or "no Content-Type", False)
        await attempts.conclude(run, entry, failure)
        return None
    parsed = await run.side_parser.parse(response.body, entry.url, content_type)
    try:
        document, packed_html = parsed or (read_document(run, response.request, response), b"")
    except TooNestedError as error:
        await attempts.conclude(run, entry, Failure(Reason.TOO_NESTED, str(error), False))
        return None

    # An immediate one was a redirect. A delayed one is a link, as in a meta tag.
    if header := response.headers.get("Refresh"):
        href = parse_refresh(escape_bytes(header)).href
        if href and (later := resolve(entry.url, href)):
            document.links.setdefault(later, "")
    entry.reason = Reason.NONE
    links = await _follow_links(run, offers, entry, document)
    await sitemaps.seed(run, offers, entry)
    run.symptoms.saw_page(entry.url, document, redirected="hops" in facts)
    fields = run.arguments.fields.extract(document.html, document.base)
    for name, value in fields.items():
        if value is not None and name not in run.fields_matched:
            run.fields_matched.add(name)
            await run.ledger.note("matched " + name, True)
    if not run.config.store_html:
        packed_html = b""
    elif not packed_html:
        packed_html = pack_html(document.base, document.html)
    run.visits[entry.url] = Visit(entry, document.content_hash, links, packed_html, epoch)
    return {
        "url": entry.url,
        "status": response.status,
        "title": document.title,
        "description": document.description,
        "canonical": document.canonical,
        "language": document.language
        or (response.headers.get("Content-Language") or b"").decode("latin-1").strip(),
        "depth": entry.depth,
        "referrer": entry.referrer,
        "redirects": len(facts.get("hops", ())),
        "content_type": media_type(content_type) or "text/html",
        "size": len(response.body),
        "word_count": document.word_count,
        "content_hash": document.content_hash,
        "fetched_at": iso_time(time.time()),
        **fields,
    }


async def _follow_links(run: Run, offers: Offers, entry: Entry, document: Document) -> list[Link]:
    links: list[Link] = []
    refusals: dict[str, Reason] = {}
    admitted: list[str] = []
    limit = run.config.max_links
    for written, text in islice(document.links.items(), limit):
        link_id, url, refusal = offers.check(written)
        links.append(Link(link_id, url, text))
        if refusal:
            refusals[url] = refusal
        else:
            admitted.append(url)
    for href, text in islice(document.malformed_links.items(), limit):
        links.append(Link(digest(href), href, text))
        refusals[href] = Reason.INVALID_URL

    # Most links are a menu's, which the ledger has heard all about.
    stale = {link.url for link in links if offers.is_settled_for(entry, link.id)}
    lead, is_start = entry.facts.get("lead", {}), "start" in entry.facts
    page = Fetched(entry.id, entry.url, lead, document, admitted, is_start, stale)
    judgement = await _judge(run, entry, page)
    if len(document.links) > limit:
        entry.reason = Reason.TOO_MANY_LINKS
        entry.facts["detail"] = (
            f"only the first {limit:,} of {len(document.links):,} links were read"
        )
        logger.warning("%s: %s", entry.url, entry.facts["detail"])
    if run.arguments.next_selector:
        await chain_of_next.step(run, entry, document)
        refusals = dict.fromkeys(admitted, Reason.NOT_NEXT) | refusals
    await offers.links(
        entry, (link for link in links if link.url not in stale), refusals, judgement
    )
    return links


async def _judge(run: Run, entry: Entry, page: Fetched) -> Judgement:
    learner, facts = run.traps.learner, entry.facts
    judgement = learner.judge(page)
    if judgement.recheck and learner.enabled:
        await run.traps.add_update(learner.start_recheck(judgement))
        # The only way to tell a request id from a price is to ask twice.
        second = await probe(run, entry.url, "again, to see what changes by itself")
        if second.page:
            await run.traps.add_update(learner.learn_recheck(judgement, page.document, second.page))
        judgement = learner.judge(page)
    await run.traps.add_update(learner.learn(judgement))

    facts["fruitful"] = judgement.result is Yield.FRUITFUL
    if original := judgement.novelty.original:
        entry.reason = Reason.NEAR_DUPLICATE
        facts["original"] = original.id
        facts["similarity"] = round(judgement.novelty.similarity, 3)
    if run.symptoms.new_content_collapsed(judgement.result >= Yield.PROMISING):
        logger.warning(
            "New content has collapsed: under a fifth of recent pages brought any. "
            "This may be a trap, around %s",
            judgement.shape.family,
        )
    return judgement
