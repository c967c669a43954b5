"""Finds the deltas of each URL of two crawls."""

from sitecrawler.features.diff.changes import Change, PageChange
from sitecrawler.features.diff.compare import PART_NAMES, differing_parts
from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.seo.content import content_deltas, loss_of_text
from sitecrawler.features.diff.seo.deltas import Changed, Delta, key_of
from sitecrawler.features.diff.seo.head import Head, Heads
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind, Severity
from sitecrawler.features.diff.seo.links import link_deltas
from sitecrawler.features.diff.seo.responses import Responses
from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.records import READ, Entry

# The columns that only repeat what a delta of this name says.
_REPEATS = {"indexable": "robots", "jsonld": "structured_data", "headings": "h1"}
_UNASKED = "the crawl has no answer for this redirect"


class Pages:
    """Compares one URL at a time."""

    def __init__(self, old: StoredCrawl, new: StoredCrawl, diff: Diff, hosts: Hosts) -> None:
        self._old, self._new, self._diff, self._hosts = old, new, diff, hosts
        self.responses, self._heads = Responses(old, new, diff, hosts), Heads(hosts)
        self._has_all_links = new.follows_links and finish_reason(new.notes) == "finished"
        self.compared = 0  # the pages of the old feed whose HTML both crawls have
        self.without_html = 0

    def of_a_row(self, row: PageChange, was: Entry | None, now: Entry | None) -> Changed:
        """Return the deltas of a page whose content or address `Diff` has found to differ."""
        deltas = list(self.responses.deltas(*self.responses.answers(was.url))) if was else []
        if row.change is Change.ADDED:
            if now and (version := self._new.version(now)):
                head = Head(now, version)
                deltas += [*self._heads.of_a_new_page(head), *link_deltas(None, head, self._hosts)]
            return Changed(row, [Delta(Kind.ADDED), *deltas])
        is_read = now and now.outcome in READ
        if row.change is Change.UNCHECKED:
            is_settled = any(each.kind.severity is Severity.ERROR for each in deltas)
            return Changed(row, deltas + [Delta(Kind.UNCHECKED)] * (not is_settled))
        if row.change is not Change.CHANGED and not deltas:
            if_moved = Kind.CONTENT if is_read else Kind.UNASKED
            deltas.append(Delta(if_moved if row.new_url else Kind.GONE))
        if any(each.kind is Kind.MISDIRECTED for each in deltas):
            return Changed(row, deltas)
        successor = self._new.find(row.new_url) if row.new_url and not is_read else None
        if successor and not self._hosts.was_a_page(successor):
            now = successor
        if was and now and now.outcome in READ:
            row, more = self._of_versions(row, was, now)
            deltas += more
        return Changed(row, deltas or [Delta(Kind.CONTENT)])

    def of_another_url(self, was: Entry, now: Entry | None) -> Changed:
        """Return the deltas of a page with the same content, or of a redirect or a file."""
        row = PageChange(now.url if now else self._hosts.in_new(was.url), Change.CHANGED, [], "")
        if was.outcome in READ and now and now.outcome in READ:
            deltas = self._of_versions(row, was, now)[1]
            return Changed(
                row._replace(title=self._new.row(now)["title"] if deltas else ""), deltas
            )
        old, new = self.responses.answers(was.url)
        # A refresh asks again only for pages. The start URL's other spellings are on no new host.
        is_due = was.is_named and not self._diff.is_refresh and not self._hosts.is_old(row.url)
        if is_due and old.link.hops and not old.flaw and not new.is_known:
            row = PageChange(was.url, Change.UNCHECKED, [], "", detail=_UNASKED)
            return Changed(row, [Delta(Kind.UNCHECKED)])
        return Changed(row, list(self.responses.deltas(old, new)))

    def _of_versions(
        self, row: PageChange, was: Entry, now: Entry
    ) -> tuple[PageChange, list[Delta]]:
        """Compare a page's two versions. Return its row without what the deltas tell."""
        diff, is_row = self._diff, self._old.is_row(was)
        old, new = diff.versions(was, now)
        whole = [Delta(Kind.CONTENT)] * bool(row.what)
        if not (old and new):
            self.without_html += is_row
            return row, whole
        self.compared += is_row
        heads = Head(was, old), Head(now, new)
        deltas = list(link_deltas(*heads, self._hosts))
        if diff.is_refresh:
            deltas += self._heads.deltas(*heads, row.what)
            deltas += filter(None, [loss_of_text(old, new)] if "text" in row.what else [])
            # It has seen what is noise, which a notice of ours might be.
            return row, whole + [x for x in deltas if x.kind.severity is not Severity.NOTICE]
        is_edited = row.change is Change.MOVED or any(name in PART_NAMES for name in row.what)
        parts = differing_parts(old, new, diff.noise) if is_edited else {}
        deltas += [*self._heads.deltas(*heads, parts), *self._orphaned(was, now)]
        h1 = next((each for each in deltas if each.kind.what == "h1"), None)
        deltas += content_deltas(parts, old, new, h1)
        if parts.keys() & row.what:
            return row.without_difference(), deltas
        told = {each.kind.what for each in deltas}
        if columns := [name for name in row.what if _REPEATS.get(name, name) not in told]:
            keys = (key_of(Kind.CONTENT, row.before, row.after),) * (row.what == columns[:1])
            deltas.append(Delta(Kind.CONTENT, keys=keys))
        return row, deltas

    def _orphaned(self, was: Entry, now: Entry) -> list[Delta]:
        is_unlinked = not (now.linked or now.is_start or "hops" in now.facts)
        if was.linked and is_unlinked and self._has_all_links:
            return [Delta(Kind.ORPHANED, "linked", "not linked")]
        return []
