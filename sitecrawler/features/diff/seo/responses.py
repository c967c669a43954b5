"""Compares how a URL answered in two crawls: its status and its redirects."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from sitecrawler.features.diff.crawls import StoredCrawl
from sitecrawler.features.diff.diff import Diff
from sitecrawler.features.diff.seo.content import is_successor
from sitecrawler.features.diff.seo.deltas import Delta
from sitecrawler.features.diff.seo.hosts import Hosts
from sitecrawler.features.diff.seo.kinds import Kind
from sitecrawler.ledger import references
from sitecrawler.ledger.link_resolution import ResolvedLink
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import READ, Entry, Purpose
from sitecrawler.net.redirects import PERMANENT_STATUSES
from sitecrawler.output.broken_links import Flaw, LinkJudge
from sitecrawler.utils.url_keys import url_key
from sitecrawler.utils.urls import parse_url


class Answer(NamedTuple):
    """What a crawl got for a URL, through all its redirects."""

    link: ResolvedLink
    flaw: Flaw | None

    @property
    def is_known(self) -> bool:
        """Whether the crawl asked for the URL, and was not turned away as a robot."""
        return bool(self.link.end or self.link.hops) and (self.fails or not self.flaw)

    @property
    def fails(self) -> bool:
        """Whether a visitor gets an error, a demand to sign in, or what a missing URL gives."""
        flaw = self.flaw
        return bool(flaw and (flaw.is_broken or flaw.reason in (Reason.SIGN_IN, Reason.SOFT_404)))

    @property
    def is_temporary(self) -> bool:
        return any(hop["status"] not in PERMANENT_STATUSES for hop in self.link.hops)


class Responses:
    """Finds the deltas of statuses and redirects."""

    def __init__(self, old: StoredCrawl, new: StoredCrawl, diff: Diff, hosts: Hosts) -> None:
        self._old, self._new, self._diff, self._hosts = old, new, diff, hosts
        self.judges = LinkJudge(old.archive), LinkJudge(new.archive)

    def answers(self, url: str) -> tuple[Answer, Answer]:
        """Return the answer of each crawl for a URL of the old one."""
        old, new = self.judges
        return _answer(self._old, old, url), _answer(self._new, new, self._hosts.in_new(url))

    def deltas(self, old: Answer, new: Answer) -> Iterator[Delta]:
        if old.is_known and new.is_known and (kind := self._kind_of(old, new)):
            before = _described(old, self._hosts.shown_in_old)
            yield Delta(kind, before, _described(new, self._hosts.shown_in_new))

    def _kind_of(self, old: Answer, new: Answer) -> Kind | None:
        was, now = old.link.hops, new.link.hops
        if was and now and self._are_same_hop(old, new):
            return None  # any difference further on is told at the URL where it is
        if old.flaw:
            return None if new.flaw else Kind.STATUS
        if new.flaw:
            return Kind.FAILS
        if not now:
            return Kind.REDIRECT if was else None
        if any(self._hosts.is_old(hop["to"]) for hop in now):
            return Kind.MISDIRECTED
        if not was:
            return self._of_a_new_redirect(old, new)
        if self._hosts.are_same(old.link.url, new.link.url):
            is_worse = new.is_temporary > old.is_temporary or len(now) > len(was)
            return Kind.REDIRECT if is_worse else Kind.STATUS
        # A temporary redirect may lead somewhere else each time, as to a random page.
        return Kind.REDIRECT if old.is_temporary else Kind.MISDIRECTED

    def _are_same_hop(self, old: Answer, new: Answer) -> bool:
        was, now = old.link.hops[0], new.link.hops[0]
        if was["status"] != now["status"] or self._hosts.is_old(now["to"]):
            return False
        # The query of a temporary redirect often has a token, or the address to return to.
        ends = [parse_url(hop["to"]) for hop in (was, now)]
        to, now_to = (each.without_query if old.is_temporary else each.text for each in ends)
        return self._hosts.are_same(to, now_to)

    def _of_a_new_redirect(self, old: Answer, new: Answer) -> Kind:
        """Judge a redirect at a URL that used to answer by itself."""
        was, end = old.link.end, new.link.end
        if not (was and self._old.is_row(was)):  # a copy of a page, or a file
            is_a_file = not (was and was.outcome in READ)
            to_the_front = url_key(new.link.url) == url_key(self._new.start)
            return Kind.MISDIRECTED if is_a_file and to_the_front else Kind.STATUS
        if not (end and end.outcome in READ):
            return (
                Kind.REDIRECT if new.link.url.startswith(self._new.home + "/") else Kind.MISDIRECTED
            )
        are_front_pages = (was.url, end.url) == (self._old.start, self._new.start)
        if not (are_front_pages or self._shows(was, end)):
            return Kind.MISDIRECTED
        return Kind.MOVED if len(new.link.hops) == 1 and not new.is_temporary else Kind.REDIRECT

    def _shows(self, was: Entry, now: Entry) -> bool:
        old, new = self._diff.versions(was, now)
        if old and new:
            return is_successor(old, new)
        return bool(self._old.row(was)["title"] == self._new.row(now)["title"])


def _answer(crawl: StoredCrawl, judge: LinkJudge, url: str) -> Answer:
    record = crawl.find(url)
    link = judge.resolve(url, record.id if record and record.purpose is Purpose.PAGE else "")
    return Answer(link, judge.flaw_of(link, references.Kind.LINK))


def _described(answer: Answer, shown: Callable[[str], str]) -> str:
    """Return an answer in words, such as "301 to /new, then 404"."""
    link, flaw = answer
    steps = []
    for hop in link.hops:
        how = hop["status"] if hop["status"] >= 300 else "a refresh"
        steps.append(f"{how} to {shown(hop['to']) or 'nowhere'}")
    if flaw and flaw.reason is not Reason.HTTP_ERROR:
        steps.append(flaw.reason.meaning)
    elif link.end and (flaw or not steps):
        steps.append(status_in_words(link.end))
    return ", then ".join(steps)


def status_in_words(entry: Entry) -> str:
    status = entry.facts.get("status")
    return str(status) if status and entry.reason is not Reason.NO_SITEMAP else entry.reason.meaning
