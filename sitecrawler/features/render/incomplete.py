"""Decides whether a page that did not render in full is retried, fails or is kept."""

import time

from sitecrawler.config.scope import Scope
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.markup import Markup
from sitecrawler.features.render.snapshot import FailedRequest, RenderError, Snapshot
from sitecrawler.features.render.tracker import TemplateTracker
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.failures import FailedError
from sitecrawler.net.retry import Failure
from sitecrawler.utils.log import logger

_BY_CHOICE = (Reason.ROBOTS, Reason.EXCLUDED)


class IncompleteRenders:
    """Judges a faulty render: raises `FailedError`, or keeps the page, perhaps with a remark."""

    def __init__(
        self, downloads: Downloads, tracker: TemplateTracker, scope: Scope, config: RenderConfig
    ) -> None:
        self._downloads = downloads
        self._tracker = tracker
        self._scope = scope
        self._config = config

    def handle_error(self, entry: Entry, error: RenderError, can_use_served: bool) -> None:
        """Handle a failed render. `can_use_served` means that the served HTML has content."""
        detail = str(error)
        # A page that ran out of time or memory twice would do so again.
        is_last = error.is_stuck and self._has_failed_before(entry, detail)
        if can_use_served and (is_last or not self._has_attempts_left(entry)):
            _remark(entry, Reason.RENDER_INCOMPLETE, f"it is kept as it was served: {detail}")
            return
        if is_last:
            entry.facts["attempts"].append({"at": time.time(), "error": detail})
        raise FailedError(Failure(Reason.RENDER_FAILED, detail, True, is_last=is_last))

    async def review(
        self, entry: Entry, snapshot: Snapshot, rendered: Markup, has_gained: bool
    ) -> None:
        """Handle a snapshot's failed and pending requests, and a page that never settled."""
        downloads = self._downloads
        is_empty = rendered.is_thin and not has_gained
        for resource in (
            *snapshot.pending,
            *(failed.resource for failed in snapshot.failed_requests),
        ):
            downloads.count_failure(resource)
        for failed in sorted(
            snapshot.failed_requests, key=lambda failed: not failed.failure.transient
        ):
            if self._matters(failed, is_empty):
                await self._handle_failed_request(entry, failed, rendered, is_empty)
        for http_error in snapshot.http_errors if rendered.is_shell and not has_gained else ():
            await self._handle_failed_request(entry, http_error, rendered, is_empty)
        if snapshot.pending and rendered.is_shell:
            detail = f"{snapshot.pending[0].url[:200]} did not answer in time"
            self.handle_error(entry, RenderError(detail, is_stuck=True), can_use_served=False)
        if snapshot.still_grows:
            _remark(entry, Reason.SCROLL_LIMIT, "it was still growing when scrolling ended")
        elif not snapshot.is_settled:
            doing = "".join(f"waiting for {each.url[:200]}" for each in snapshot.pending[:1])
            seconds = self._config.render_timeout
            _remark(
                entry, Reason.UNSETTLED, f"after {seconds:g} s it was still {doing or 'changing'}"
            )

    def _matters(self, failed: FailedRequest, is_empty: bool) -> bool:
        """Return True unless the request is likely to be third-party advertising."""
        resource = failed.resource
        if is_empty or self._downloads.has_responded(resource):
            return True
        return resource.url in self._scope or failed.failure.reason is Reason.TOO_LARGE

    async def _handle_failed_request(
        self, entry: Entry, failed: FailedRequest, rendered: Markup, is_empty: bool
    ) -> None:
        resource, failure, _ = failed
        detail = f"it asked for {resource.url[:200]}: {failure.detail}"
        if failure.reason in (*_BY_CHOICE, Reason.ACTION):
            example = f"{entry.url} asked for {resource.url[:200]}"
            await self._tracker.note_refused_request(failure.reason, example)
        if failure.reason in _BY_CHOICE:
            if rendered.is_shell:
                raise FailedError(Failure(failure.reason, f"it is empty, and {detail}", False))
            entry.facts.setdefault("detail", detail)
            return
        if rendered.is_shell:
            raise FailedError(
                Failure(Reason.RENDER_FAILED, detail, True, is_last=not failure.transient)
            )
        is_first = "attempts" not in entry.facts and self._has_attempts_left(entry)
        deserves_retry = is_first and not self._downloads.keeps_failing(resource)
        if failure.transient and (deserves_retry or self._downloads.has_responded(resource)):
            raise FailedError(Failure(Reason.RENDER_FAILED, detail, True))
        _remark(entry, Reason.RENDER_INCOMPLETE, detail)

    def _has_failed_before(self, entry: Entry, detail: str) -> bool:
        return any(attempt["error"] == detail for attempt in entry.facts.get("attempts", ()))

    def _has_attempts_left(self, entry: Entry) -> bool:
        return len(entry.facts.get("attempts", ())) + 1 < self._config.backoff.attempts


def _remark(entry: Entry, reason: Reason, detail: str) -> None:
    if "remark" not in entry.facts:
        entry.facts |= {"remark": reason, "detail": detail}
        logger.warning("%s is %s: %s", entry.url, reason, detail)
