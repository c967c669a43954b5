"""Where a crawl stands."""

from typing import NamedTuple

from sitecrawler.reports.counts import Counts
from sitecrawler.reports.tables import is_capped
from sitecrawler.store.protocols import Archive
from sitecrawler.utils.text import counted, iso_time


class Standing(NamedTuple):
    state: str  # running, finished, stopped or failed
    message: str
    counts: Counts


def standing_of(archive: Archive) -> Standing:
    counts, ended = Counts(archive.tally(), is_capped(archive)), archive.notes().get("ended")
    if archive.workers() and not ended:
        return Standing("running", f"{counted(counts.queued, 'URL')} queued.", counts)
    if not ended:
        message = f"It has {counted(counts.queued, 'URL')} queued, and can be resumed."
        return Standing("stopped", message, counts)
    state = {"finished": "finished", "start_failed": "failed"}.get(ended["reason"], "stopped")
    return Standing(state, ended["message"], counts)


def status_lines(archive: Archive) -> list[str]:
    notes, standing, workers = archive.notes(), standing_of(archive), archive.workers()
    lines = [
        f"Crawl:    {archive.name}",
        f"Site:     {notes['identity']['start_url']}",
        f"State:    {standing.state}. {standing.message}",
    ]
    if "began" in notes:
        lines.append(f"Began:    {iso_time(notes['began'])}")
    if notes.get("ended"):
        lines.append(f"Ended:    {iso_time(notes['ended']['at'])}")
    lines += [f"Pages:    {standing.counts.pages:,}", *standing.counts.lines()]
    lines += [f"Warning:  {warning}" for warning in notes.get("warnings", ())]
    lines.append(f"Workers:  {len(workers)}")
    return lines + [f"  {name}: {status}" for name, status in workers.items()]
