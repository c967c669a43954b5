"""The state of a stored crawl, and the lines of the command `status`."""

from typing import NamedTuple

from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.references import checks_in
from sitecrawler.output.audit import Audit
from sitecrawler.output.counts import Counts, is_capped
from sitecrawler.output.redirects import MapCheck
from sitecrawler.output.reporter import feature_summaries, reporters_of
from sitecrawler.output.verdict import Verdict, verdict_of
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import counted, iso_time


class Status(NamedTuple):
    """A stored crawl's state, counts and verdict at one moment."""

    state: str  # running, finished, stopped or failed
    message: str
    counts: Counts
    verdict: Verdict


def status_of(archive: Archive) -> Status:
    notes, counts = archive.notes(), Counts(archive.tally(), is_capped(archive))
    if ended := notes.get("ended"):
        state = {"finished": "finished", "start_failed": "failed"}.get(ended["reason"], "stopped")
        message = ended["message"]
    elif archive.workers():
        state, message = "running", f"{counted(counts.queued, 'URL')} queued."
    else:
        state = "stopped"
        message = f"It has {counted(counts.queued, 'URL')} queued, and can be resumed."
    return Status(state, spelt(message), counts, verdict_of(counts, notes, state == "finished"))


def status_lines(archive: Archive) -> list[str]:
    notes, status, workers = archive.notes(), status_of(archive), archive.workers()
    lines = [
        f"Crawl:    {archive.name}",
        f"Site:     {notes['identity']['start_url']}",
        f"State:    {status.state}. {status.message}",
    ]
    if "began" in notes:
        lines.append(f"Began:    {iso_time(notes['began'])}")
    if notes.get("ended"):
        lines.append(f"Ended:    {iso_time(notes['ended']['at'])}")
    # An audit reads every page's links, which is too slow for watching a running crawl.
    audited = Audit(archive).findings() if checks_in(notes) and not workers else []
    lines += [f"Pages:    {status.counts.pages:,}", *status.counts.lines(audited)]
    lines += MapCheck(archive).summary() + feature_summaries(notes) + status.verdict.lines()
    lines += [line for reporter in reporters_of(notes) for line in reporter.status()]
    lines.append(f"Workers:  {len(workers)}")
    return lines + [f"  {name}: {status}" for name, status in workers.items()]
