"""The stored crawl that is replayed, and the responses that can be rebuilt from it."""

from collections import Counter
from collections.abc import Iterator
from typing import Any, NamedTuple

from scrapy.http import Headers, HtmlResponse
from scrapy.settings import BaseSettings

from sitecrawler.items import FIELDS
from sitecrawler.ledger.bodies import as_served, is_rendered
from sitecrawler.ledger.compression import unpack_html
from sitecrawler.ledger.notes import FAILED_START, finish_reason
from sitecrawler.ledger.packing import unpack_items
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import PENDING, READ, Entry, Outcome, Purpose
from sitecrawler.ledger.stores import open_untouched, store_errors
from sitecrawler.net.meta import DOCUMENT
from sitecrawler.output.counts import Counts
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.page.media import converted_type, decode
from sitecrawler.utils.text import iso_time
from sitecrawler.utils.url_keys import spelling_id, url_id

_AMONG_VALIDATORS = ("ETag", "Last-Modified", "Content-Type", "Content-Language", "Refresh", "Vary")
_UNKEPT = (Outcome.DEAD, Outcome.SKIPPED)


class StoredPage(NamedTuple):
    """A page's response, with the two columns of its row that no response can give."""

    response: HtmlResponse
    size: int
    fetched_at: str


class Source:
    """Read access to the stored crawl, in a folder or in Redis."""

    def __init__(self, settings: BaseSettings, name: str) -> None:
        self.name = name
        with store_errors(name):
            self._archive = open_untouched(settings, name)
            self.notes = self._archive.notes()

    def close(self) -> None:
        self._archive.close()

    def verdict(self) -> Verdict:
        """Return the verdict on the crawl, apart from the pages on which the user's code raised."""
        reason, notes, raised = finish_reason(self.notes), dict(self.notes), Counter[str]()
        with store_errors(self.name):
            for was in filter(gave_a_page, self._archive.entries([Outcome.DEAD])):
                notes.pop(FAILED_START + url_id(was.first_url), None)
                raised[was.group] += 1
            tallies = [
                each._replace(urls=each.urls - raised[each.group])
                if each.reason == Reason.PARSE_ERROR
                else each
                for each in self._archive.tally()
            ]
        has_finished = reason == "finished" or (reason == "start_failed" and bool(raised))
        return verdict_of(Counts(tallies, reason == "page_cap"), notes, has_finished)

    def entries(self) -> Iterator[Entry]:
        with store_errors(self.name):
            yield from self._archive.entries()

    def find(self, entry_id: str, url: str = "") -> Entry | None:
        """Return a record. With `url`, also look among a URL list's, which go by spelling."""
        with store_errors(self.name):
            found = self._archive.entry(entry_id)
            return found or (self._archive.entry(spelling_id(url)) if url else None)

    def has_items(self, was: Entry) -> bool:
        with store_errors(self.name):
            return bool(unpack_items(self._archive.content(was.id).item)[1])

    def page(self, was: Entry) -> StoredPage | None:
        """Rebuild a page's response. Return None if its HTML was not stored."""
        with store_errors(self.name):
            content = self._archive.content(was.id)
        if not content.html:
            return None
        outline, items = unpack_items(content.item, raw=True)
        if not outline:
            outline, items = unpack_items(content.item, held=True, raw=True)
        row: dict[str, Any] = next((each for each in items if _is_standard(each)), {})
        response = _response(was, unpack_html(content.html)[1], row)
        size = outline.size if outline else was.facts.get("document") or len(response.body)
        fetched_at = row.get("fetched_at") or iso_time(was.facts.get("at", 0))
        return StoredPage(response, size, fetched_at)


def gave_a_page(was: Entry) -> bool:
    """Return whether the crawl had a page for `parse`, whatever became of its items."""
    is_unkept = was.reason in (Reason.PARSE_ERROR, Reason.DROPPED) and was.outcome in _UNKEPT
    has_responded = 200 <= was.facts.get("status", 0) < 300
    is_read = was.outcome in READ or (was.outcome in PENDING and "held" in was.facts)
    return was.purpose is Purpose.PAGE and (is_read or (is_unkept and has_responded))


def may_be_a_variant(was: Entry) -> bool:
    """Return whether a page had little that was new, and the crawl gave no verdict on it."""
    is_in_doubt = "held" in was.facts and "sound" not in was.facts
    return is_in_doubt or (was.outcome is Outcome.DEAD and was.facts.get("fruitful") is False)


def _is_standard(item: Any) -> bool:
    return isinstance(item, dict) and item.keys() >= set(FIELDS)


def _response(was: Entry, html: str, row: dict[str, Any]) -> HtmlResponse:
    facts, validators = was.facts, was.facts.get("validators", {})
    headers = Headers({name: validators[name] for name in _AMONG_VALIDATORS if name in validators})
    headers.update(facts.get("headers", {}))
    for name, lines in facts.get("response_headers", {}).items():
        headers[name] = [line.encode("latin-1") for line in lines]
    if "response_headers" not in facts and (language := row.get("language")):
        headers.setdefault("Content-Language", str(language))
    flags = ["rendered"] * is_rendered(facts) + [DOCUMENT] * ("document" in facts)
    if flags:
        body = html.encode()
        headers["Content-Type"] = (
            converted_type(html) if DOCUMENT in flags else "text/html; charset=utf-8"
        )
    else:
        media = row.get("content_type", "text/html")
        usual = f"{media}; charset={facts.get('codec', 'utf-8')}"
        declared = (headers.get("Content-Type") or b"").decode("latin-1") or usual
        body, content_type = as_served(html, was, declared)
        is_right = decode(body, declared, was.url)[0] == html
        headers["Content-Type"] = declared if is_right else content_type
    status, encoding = facts.get("status", 200), "utf-8" if flags else None
    return HtmlResponse(was.url, status, headers, body, flags, encoding=encoding)
