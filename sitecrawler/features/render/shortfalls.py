"""What becomes of a page that the browser has not shown whole: another attempt, or a remark."""

import time

from sitecrawler.config.scope import Scope
from sitecrawler.features.render.config import RenderConfig
from sitecrawler.features.render.downloads import Downloads
from sitecrawler.features.render.scripts import Markup
from sitecrawler.features.render.snapshot import Miss, RenderError, Snapshot
from sitecrawler.features.render.tracker import Rendering
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry
from sitecrawler.net.failures import FailedError
from sitecrawler.net.retry import Failure
from sitecrawler.utils.log import logger

_BY_CHOICE = (Reason.ROBOTS, Reason.EXCLUDED)


class Shortfalls:
    """Each method raises `FailedError`, or lets the page go on with any remark in its facts."""

    def __init__(
        self, downloads: Downloads, rendering: Rendering, scope: Scope, config: RenderConfig
    ) -> None:
        self._downloads = downloads
        self._rendering = rendering
        self._scope = scope
        self._config = config

    def failed(self, entry: Entry, error: RenderError, can_do_without: bool) -> None:
        """`can_do_without` if its HTML has something to say by itself."""
        detail = str(error)
        # What took all of its time or memory twice would do so again.
        is_last = error.is_stuck and self._has_failed(entry, detail)
        if can_do_without and (is_last or not self._has_attempts(entry)):
            _remark(entry, Reason.RENDER_INCOMPLETE, f"it is kept as it was served: {detail}")
            return
        if is_last:
            entry.facts["attempts"].append({"at": time.time(), "error": detail})
        raise FailedError(Failure(Reason.RENDER_FAILED, detail, True, is_last=is_last))

    async def weigh(
        self, entry: Entry, snapshot: Snapshot, shown: Markup, has_gained: bool
    ) -> None:
        downloads = self._downloads
        is_empty = shown.is_thin and not has_gained
        for resource in (*snapshot.awaited, *(miss.resource for miss in snapshot.misses)):
            downloads.let_down(resource)
        for miss in sorted(snapshot.misses, key=lambda miss: not miss.failure.transient):
            if self._matters(miss, is_empty):
                await self._missed(entry, miss, shown, is_empty)
        for refusal in snapshot.refusals if shown.is_shell and not has_gained else ():
            await self._missed(entry, refusal, shown, is_empty)
        if snapshot.awaited and shown.is_shell:
            detail = f"{snapshot.awaited[0].url[:200]} did not answer in time"
            self.failed(entry, RenderError(detail, is_stuck=True), can_do_without=False)
        if snapshot.grows_on:
            _remark(entry, Reason.SCROLL_LIMIT, "it was still growing when scrolling ended")
        elif not snapshot.is_settled:
            doing = "".join(f"waiting for {each.url[:200]}" for each in snapshot.awaited[:1])
            seconds = self._config.render_timeout
            _remark(
                entry, Reason.UNSETTLED, f"after {seconds:g} s it was still {doing or 'changing'}"
            )

    def _matters(self, miss: Miss, is_empty: bool) -> bool:
        """Most of what pages ask of other sites is advertising, and some of that always fails."""
        resource = miss.resource
        if is_empty or self._downloads.has_responded(resource):
            return True
        return resource.url in self._scope or miss.failure.reason is Reason.TOO_LARGE

    async def _missed(self, entry: Entry, miss: Miss, shown: Markup, is_empty: bool) -> None:
        resource, failure = miss
        detail = f"it asked for {resource.url[:200]}: {failure.detail}"
        if failure.reason in (*_BY_CHOICE, Reason.ACTION):
            example = f"{entry.url} asked for {resource.url[:200]}"
            await self._rendering.note_miss(failure.reason, example)
        if failure.reason in _BY_CHOICE:
            if shown.is_shell:
                raise FailedError(Failure(failure.reason, f"it is empty, and {detail}", False))
            entry.facts.setdefault("detail", detail)
            return
        if shown.is_shell:
            raise FailedError(
                Failure(Reason.RENDER_FAILED, detail, True, is_last=not failure.transient)
            )
        is_first = "attempts" not in entry.facts and self._has_attempts(entry)
        deserves_retry = is_first and not self._downloads.is_hopeless(resource)
        if failure.transient and (deserves_retry or self._downloads.has_responded(resource)):
            raise FailedError(Failure(Reason.RENDER_FAILED, detail, True))
        _remark(entry, Reason.RENDER_INCOMPLETE, detail)

    def _has_failed(self, entry: Entry, detail: str) -> bool:
        return any(attempt["error"] == detail for attempt in entry.facts.get("attempts", ()))

    def _has_attempts(self, entry: Entry) -> bool:
        return len(entry.facts.get("attempts", ())) + 1 < self._config.backoff.attempts


def _remark(entry: Entry, reason: Reason, detail: str) -> None:
    if "remark" not in entry.facts:
        entry.facts |= {"remark": reason, "detail": detail}
        logger.info("%s is %s: %s", entry.url, reason, detail)
