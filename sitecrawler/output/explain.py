"""The command `explain`: how one URL was reached, what became of it, and how to change that."""

from collections.abc import Iterator
from itertools import islice, product

from sitecrawler.config.scope import scope_in
from sitecrawler.config.secrets import without_tokens
from sitecrawler.core.gate import Gate
from sitecrawler.ledger.notes import ROBOTS, follows_links, patterns_in
from sitecrawler.ledger.protocols import Archive
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import BLOCKED, REFUSED, Entry, Outcome, Purpose
from sitecrawler.ledger.references import Check, Kind, checks_in
from sitecrawler.net.robots_rules import RobotRules
from sitecrawler.output.broken_links import LinkJudge
from sitecrawler.output.chains import chain_from
from sitecrawler.output.counts import as_shown, is_capped
from sitecrawler.output.reporter import reporters_of
from sitecrawler.output.sites import stored_scope
from sitecrawler.output.status import status_of
from sitecrawler.output.tables import family_of, may_be_endless
from sitecrawler.output.verdict import REMEDIES
from sitecrawler.page.actions import followed_actions
from sitecrawler.utils.errors import RefusedError
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import iso_time
from sitecrawler.utils.url_keys import check_id, probe_id, sitemap_id, spelling_id, url_id, url_key
from sitecrawler.utils.urls import (
    fragment_of,
    is_http,
    parse_url,
    resolve,
    route_in,
    typed_url,
)

_LONGEST_WAY = 20
_MOST_REQUESTS = 20
_IDS = (spelling_id, url_id, sitemap_id, probe_id, check_id)


def explain(archive: Archive, text: str) -> list[str]:
    return list(map(spelt, _explain(archive, text)))


def _explain(archive: Archive, text: str) -> list[str]:
    identity = archive.notes()["identity"]
    url = _as_url(text.strip(), identity["start_url"])
    if "render" not in identity and not _find(archive, url):  # a postback's page has a route too
        url = parse_url(url).without_fragment
    url = url if _find(archive, url) else without_tokens(url)
    entry = _find(archive, url) or _sitemap_elsewhere(archive, url)
    check = archive.entry(check_id(parse_url(url).without_fragment))
    if check and (entry is None or entry.id == check.id or entry.reason is Reason.OFF_SITE):
        entry = None
    lines = [entry.url, *_history(archive, entry)] if entry else []
    if check:
        lines += [f"{check.url}, as a check", *_history(archive, check)]
    if lines:
        lines += _as_a_reference(archive, url + fragment_of(text) * ("#" not in url), check)
    for request in _own_requests(archive, url):
        lines += [f"{request.method} {request.url}, for {request.callback}"]
        lines += _history(archive, request)
    if lines:
        return lines
    spellings = (spelling for other in _other_spellings(url) if (spelling := _find(archive, other)))
    if spelling := next(spellings, None):
        return [
            f"{url} was not met in this spelling, but as:",
            spelling.url,
            *_history(archive, spelling),
        ]
    return [url, *_never_met(archive, url)]


def _as_url(text: str, start_url: str) -> str:
    if text.startswith(("/", "#/", "#!", "mailto:", "tel:")):
        url = resolve(start_url, text, keeps_route=True)
    else:
        scheme = "" if "://" in text else start_url.partition(":")[0] + "://"
        url = typed_url(scheme + text, keeps_route=True)
    if url is None:
        raise RefusedError(
            f"{text!r} is not a URL. Give a whole one, or a path that begins with /."
        )
    return url


def _find(archive: Archive, url: str) -> Entry | None:
    found = (archive.entry(id_of(url)) for id_of in _IDS)
    return next(filter(None, found), None)


def _sitemap_elsewhere(archive: Archive, url: str) -> Entry | None:
    """Return the record of a sitemap that one of several sites keeps on another host."""
    found = (archive.entry(sitemap_id(url, site)) for site in stored_scope(archive).site_names)
    return next(filter(None, found), None)


def _as_a_reference(archive: Archive, url: str, check: Entry | None) -> Iterator[str]:
    """Yield what the checks found out about links to the URL, and about its fragment."""
    judge, (address, _, fragment) = LinkJudge(archive), url.partition("#")
    resolved = judge.resolve(url if route_in(url) else address)
    if resolved.hops and resolved.end and (check or resolved.end.purpose is Purpose.CHECK):
        yield f"Its redirects end at {resolved.url}"
        yield from _verdict(archive, resolved.end)
    flaw = judge.flaw_of(resolved, Kind(check.facts["use"]) if check else Kind.LINK)
    if flaw and resolved.end and flaw.reason is not resolved.end.reason:
        table = "broken" if flaw.is_broken else "unverified"
        yield f"  A link to it is {table} ({flaw.reason}): {flaw.reason.meaning}"
    if flaw or not (fragment and resolved.end and Check.FRAGMENTS in judge.checks):
        return
    if flaw := judge.anchor_flaw(resolved, fragment):
        table = "broken" if flaw.is_broken else "unverified"
        yield f"  Anchor:   #{fragment} is {table} ({flaw.reason}): {flaw.reason.meaning}"
    elif judge.has_anchors(resolved.end):
        yield f"  Anchor:   #{fragment} is not broken"
    else:
        yield f"  Anchor:   #{fragment} was not looked for, as no page was read here"


def _own_requests(archive: Archive, url: str) -> Iterator[Entry]:
    """Search for a spider's own requests to the URL, which are stored by fingerprint."""
    if "own requests" in archive.notes():
        key, entries = url_key(url), archive.entries()
        found = (each for each in entries if each.purpose is Purpose.REQUEST)
        yield from islice((each for each in found if url_key(each.url) == key), _MOST_REQUESTS)


def _other_spellings(url: str) -> Iterator[str]:
    """Yield the URL with either scheme, and with and without www. and a final slash."""
    if is_http(url):
        address, mark, query = parse_url(url).without_scheme.removeprefix("www.").partition("?")
        slashes = (address, address.rstrip("/"), address.rstrip("/") + "/")
        for path, scheme, www in product(slashes, ("https", "http"), ("", "www.")):
            yield f"{scheme}://{www}{path}{mark}{query}"


def _history(archive: Archive, entry: Entry) -> Iterator[str]:
    yield from _verdict(archive, entry)
    yield f"  Depth:    {entry.depth}"
    yield from _way_in(archive, entry)
    chain = chain_from(archive, entry)
    earlier = [hop for hop in entry.facts.get("hops", ()) if hop not in chain.hops]
    for number, hop in enumerate(earlier + chain.hops, 1):
        how = "a script of" if "by_script" in hop else hop["status"]
        yield f"  Hop {number}:    {how} {hop['url']} -> {hop['to'] or 'nowhere'}"
    for number, attempt in enumerate(entry.facts.get("attempts", ()), 1):
        yield f"  Attempt {number}: {iso_time(attempt['at'])} {attempt['error']}"
    if "at" in entry.facts and "status" in entry.facts:
        yield f"  Answered: {entry.facts['status']} at {iso_time(entry.facts['at'])}"
    if "fetched_twice" in entry.facts:
        yield "            and fetched once more, to see what changes by itself"
    for reporter in reporters_of(archive.notes()):
        yield from reporter.explain_visit(entry)
    if chain.end.id != entry.id:
        yield f"{'It leads to' if chain.hops else 'Fetched in its place was'} {chain.end.url}"
        yield from _verdict(archive, chain.end)


def _verdict(archive: Archive, entry: Entry) -> Iterator[str]:
    outcome, reason = as_shown(entry.outcome, entry.reason, is_capped(archive))
    plain = {
        "page": "it is in the feed",
        "queued": "its turn has not come",
        "sitemap": "it was read",
        "probe": "no page links to it: the crawler asked for it to test a trap",
        "checked": "it answered a check",
        "callback": "your spider asked for it, and its callback got the answer",
    }
    meaning = Reason(reason).meaning or plain.get(outcome, "")
    yield f"  Verdict:  {outcome}{f' ({reason})' if reason else ''}: {meaning}"
    if detail := entry.facts.get("detail"):
        yield f"  {'Rule:  ' if entry.outcome is Outcome.VARIANT else 'Detail:'}   {detail}"
    for reporter in reporters_of(archive.notes()):
        yield from reporter.explain_outcome(entry)
    if "original" in entry.facts and (original := archive.entry(entry.facts["original"])):
        yield f"  Original: {original.url}"
    remedy = Reason(reason).remedy_for(family_of(entry), entry.outcome is Outcome.DEAD)
    if may_be_endless(entry):
        remedy += ". Such URLs may be endless, so add -a max_pages too"
    if entry.group in (REFUSED, BLOCKED):
        remedy = REMEDIES["forbidden" if entry.group == REFUSED else BLOCKED]
    if entry.reason is Reason.OFF_SITE and entry.purpose is not Purpose.SITEMAP:
        remedy += ". To see only whether it answers, resume with -a check=external"
    if outcome == Outcome.QUEUED:
        remedy = REMEDIES["queued"]
    if remedy and (entry.outcome is not Outcome.REDIRECT or entry.group == BLOCKED):
        yield f"  To change it: {remedy}"


def _way_in(archive: Archive, entry: Entry) -> Iterator[str]:
    if entry.purpose is Purpose.PROBE:
        return
    if "line" in entry.facts:
        yield f"  Reached:  as line {entry.facts['line']} of the URL list"
        return
    if not entry.referrer:
        way_in = "a guess" if entry.is_guess else "a request of your spider's"
        way_in = "a redirect of a listed URL" if "given" in entry.facts else way_in
        way_in = "a page of the earlier crawl" if "earlier" in entry.facts else way_in
        yield f"  Reached:  as {'the start URL' if entry.is_start else way_in}"
        return
    way = [entry.referrer]
    while len(way) < _LONGEST_WAY and (page := _find(archive, way[-1])) and page.referrer:
        way.append(page.referrer)
    for number, url in enumerate(way):
        yield f"  {'         ' if number else 'Reached: '} from {url}"
    if len(way) == _LONGEST_WAY:
        yield "            and so on"


def _never_met(archive: Archive, url: str) -> Iterator[str]:
    notes = archive.notes()
    identity, settings = notes["identity"], notes.get("settings", {})
    obeys = settings.get("ROBOTSTXT_OBEY", "true").lower() in ("true", "1")
    robots = notes.get(ROBOTS + parse_url(url).origin) if obeys and is_http(url) else None
    gate = Gate(
        scope_in(notes, url),
        patterns_in(identity["include"]),
        patterns_in(identity["exclude"]),
        int(settings.get("URLLENGTH_LIMIT", 0)),
        {parse_url(url).origin: RobotRules(*robots)} if robots else {},
        followed_actions(settings.get("SITECRAWLER_FOLLOW_ACTIONS", "")),
    )
    yield "  Verdict:  never met: no page or sitemap that was read names it"
    if refusal := gate.refusal(url):
        yield f"  It would not be allowed ({refusal}): {refusal.meaning}"
        if remedy := refusal.remedy:
            yield f"  To change it: {remedy}"
        return
    if not follows_links(notes):
        yield "  The crawl fetched only the URLs that it was given."
        return
    yield "  It would be allowed" + (
        "." if robots or not obeys else ", unless its host's robots.txt forbids it."
    )
    if status_of(archive).state != "finished":
        yield "  The crawl is not finished, so it may yet be met."
    unseen = (
        "clicks or forms" if "render" in identity else "forms, or by JavaScript without --render,"
    )
    if Check.ASSETS not in checks_in(notes):
        yield "  Images, scripts and stylesheets are met only with --check assets."
    yield f"  Links made by {unseen} are not seen. Link to it, or put it in a sitemap."
