"""Answers each request of a replay as the site answered the stored crawl, and counts the rest."""

from collections import Counter

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from sitecrawler.core.callbacks import Callbacks
from sitecrawler.features.replay.report import Missing
from sitecrawler.features.replay.source import Source, StoredPage, gave_a_page
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome, Purpose
from sitecrawler.net.failures import FailedError, RedirectedError
from sitecrawler.net.meta import LEASE
from sitecrawler.net.retry import Failure
from sitecrawler.utils.scratch import Scratch
from sitecrawler.utils.url_keys import url_id

_NOT_STORED = Failure(Reason.NOT_STORED, "its response was not stored", transient=False)
_FAILED = (Outcome.BROKEN, Outcome.DEAD)


class Answers:
    """The stored crawl's answer to a request: a page, a redirect or a failure."""

    def __init__(self, source: Source, crawler: Crawler) -> None:
        self._source = source
        self._callbacks = Callbacks(crawler)
        self.pages: dict[str, StoredPage] = {}  # of the visits under way, by entry id
        self.missing_counts: Counter[str] = Counter()  # by `Missing`
        self.examples: dict[str, str] = {}
        self.fruitful = Scratch()  # the owners whose requests gave the stored crawl items

    def record_of(self, entry: Entry) -> Entry | None:
        """Return the stored crawl's record of the same page, or of the same request."""
        return self._source.find(entry.id, entry.url * (entry.purpose is Purpose.PAGE))

    def is_for_parse(self, was: Entry) -> bool:
        """Return whether a crawl would give this URL's response to the spider's `parse`."""
        is_error = was.purpose is Purpose.PAGE and was.reason is Reason.HTTP_ERROR
        is_handled = is_error and self._callbacks.handles(was, was.facts.get("status", 0))
        return gave_a_page(was) or (is_handled and was.outcome in _FAILED)

    def to(self, request: Request) -> Response | None:
        """Return the stored response, or raise the stored redirect or failure."""
        entry: Entry | None = request.meta.get(LEASE)
        if entry is None:  # a pipeline's, which wants the bytes as they were sent
            return None
        was = self.record_of(entry)
        if _is_like_a_link(entry) and (not was or was.outcome is Outcome.CALLBACK):
            was = self._source.find(url_id(entry.url), entry.url)
        if was is None:
            return None
        if gave_a_page(was):
            if not (page := self._source.page(was)):
                return None
            self.pages[entry.id] = page
            request.meta["download_latency"] = was.facts.get("seconds", 0)
            return page.response
        if was.outcome is Outcome.REDIRECT:
            hop = was.facts["hops"][-1]
            if entry.meta.get("dont_redirect") or self._callbacks.handles(entry, hop["status"]):
                return None
            raise RedirectedError(hop, Reason.NONE)
        if was.outcome not in _FAILED or was.reason is Reason.PARSE_ERROR:
            return None
        if was.reason is Reason.HTTP_ERROR and (status := was.facts.get("status")):
            needs_body = self._callbacks.handles(entry, status)
            return None if needs_body else Response(request.url, status)
        detail, is_dead = was.facts.get("detail", ""), was.outcome is Outcome.DEAD
        raise FailedError(Failure(was.reason, detail, is_dead, is_last=True))

    def missing(self, request: Request) -> FailedError:
        """Count a request that has no answer, and return the error for it."""
        entry: Entry | None = request.meta.get(LEASE)
        kind = self._kind_of(entry) if entry else Missing.DOWNLOAD
        self.missing_counts[kind] += 1
        # Only a record's URL is shown, since a pipeline's may hold a secret.
        self.examples.setdefault(kind, entry.url if entry else "")
        return FailedError(_NOT_STORED)

    def _kind_of(self, entry: Entry) -> Missing:
        was = self.record_of(entry)
        if was and self.is_for_parse(was):
            return Missing.DUPLICATE if was.outcome is Outcome.DUPLICATE else Missing.PAGE
        is_barren = was and was.outcome is Outcome.CALLBACK and was.owner not in self.fruitful
        return Missing.BARREN_REQUEST if is_barren else Missing.REQUEST


def _is_like_a_link(entry: Entry) -> bool:
    """Return whether a spider's request asks for just what a link to its URL would get."""
    request = entry.facts.get("request", {})
    has_more = any(request.get(part) for part in ("method", "body", "headers", "cookies"))
    return entry.purpose is Purpose.REQUEST and not has_more
