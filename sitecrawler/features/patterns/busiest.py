"""Finds the few regular expressions that cover most of a list of URLs.

The URLs form two trees of hosts and path segments, one for those with a query and one for the rest,
since a listing's filters are seldom wanted out together with its items. A pattern is a node. The
search goes down for as long as one child has most of a node's URLs, takes those URLs away, and
begins again.
"""

import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sitecrawler.utils.urls import parse_url

_FEWEST_URLS = 3
_FEWEST_FOLDERS = 3
_LEAST_SHARE = 0.05
_NEARLY_ALL = 0.9
_DEEPEST = 8
_SEARCHES = 6

_SPECIAL = re.compile(r"[.^$*+?()\[\]{}|\\]")
_NUMBER = re.compile(r"\d+(?:-\d+)*")  # an id or a date
_NUMBERED_PAGE = re.compile(r"(?:[A-Za-z]+[-_.]?)?\d+(?:[-_.]\d+)*(?:\.[a-z]{2,5})?")
_PARAMETER = re.compile(r"(?:^|&)([^=&]{1,40})=")


class Share(NamedTuple):
    """A regular expression, and the share of the URLs that it matches."""

    pattern: str
    share: float

    @property
    def quoted(self) -> str:
        return shlex.quote(self.pattern)


class _Url(NamedTuple):
    """A URL, and its way down its tree."""

    host: str
    path: str
    steps: tuple[str, ...]  # regular expressions: the host's, and one for each path segment
    query: str | None


def busiest(urls: Collection[str], most: int, earlier: Iterable[str] = ()) -> list[Share]:
    """Return up to `most` patterns, largest first. They may overlap.

    `earlier` are some other URLs of the crawl, which tell only whether it has other hosts.
    """
    parsed = list(map(_parse, urls))
    least = max(_FEWEST_URLS, _LEAST_SHARE * len(urls))
    found: dict[str, set[int]] = {}
    for pattern in (
        *_nodes(parsed, least),
        *_busiest_host(parsed, earlier),
        *_busiest_word(parsed),
    ):
        search = re.compile(pattern).search
        matched = {number for number, url in enumerate(urls) if search(url)}
        overlaps = (len(matched & each) / len(matched | each) for each in found.values())
        if len(matched) >= least and max(overlaps, default=0) < _NEARLY_ALL:
            found[pattern] = matched
    shares = (Share(pattern, len(matched) / len(urls)) for pattern, matched in found.items())
    return sorted(shares, key=lambda each: (-each.share, each.pattern))[:most]


def _nodes(urls: Sequence[_Url], least: float) -> Iterator[str]:
    """Yield the patterns of the busiest nodes of both trees."""
    for has_query in (True, False):
        left = [url for url in urls if (url.query is not None) == has_query]
        taken: list[tuple[str, ...]] = []
        while len(left) >= least and len(taken) < _SEARCHES:
            node, members = _descend(left, len(urls), least)
            if has_query:
                yield _query_pattern(node, members)
            elif len(node) > 1:
                yield _path_pattern(node, members, any(each[: len(node)] == node for each in taken))
            taken.append(node)
            left = [url for url in left if url.steps[: len(node)] != node]


def _busiest_host(urls: Sequence[_Url], earlier: Iterable[str]) -> list[str]:
    """Return the pattern of the busiest of several hosts, unless the others are its subdomains."""
    hosts = Counter(url.host for url in urls)
    sites = {
        host.removeprefix("www.") for host in (*hosts, *(parse_url(url).host for url in earlier))
    }
    above = {site.partition(".")[2] for site in sites}
    ranked = [host for host, _ in hosts.most_common() if host.removeprefix("www.") not in above]
    return [f"//{_escape(host)}/" for host in ranked[:1] if len(sites) > 1]


def _busiest_word(urls: Sequence[_Url]) -> list[str]:
    """Return the pattern of the commonest segment that recurs in many folders, as in /en/tag/."""
    counts: Counter[tuple[str, str]] = Counter()
    folders: defaultdict[tuple[str, str], set[str]] = defaultdict(set)
    for url in urls:
        for folder, word in set(pairwise(url.path.split("/")[1:_DEEPEST])):
            if word.isalpha():
                counts[url.host, word] += 1
                folders[url.host, word].add(folder)
    ranked = [each for each, _ in counts.most_common() if len(folders[each]) >= _FEWEST_FOLDERS]
    return [f"//{_escape(host)}/.*/{word}(/|$)" for host, word in ranked[:1]]


def _descend(urls: list[_Url], total: int, least: float) -> tuple[tuple[str, ...], list[_Url]]:
    """Return the busiest node, and its URLs."""
    node: tuple[str, ...] = ()
    has_query = urls[0].query is not None
    while True:
        children: defaultdict[str, list[_Url]] = defaultdict(list)
        for url in urls:
            if len(url.steps) > len(node):
                children[url.steps[len(node)]].append(url)
        step = max(sorted(children), key=lambda each: len(children[each]), default="")
        size = len(children.get(step, ()))
        # A folder's own pages do not outvote a folder in it, as a blog's posts would its tags.
        voters = len(urls) if has_query else sum(map(len, children.values()))
        has_most = size > voters / 2 and size >= len(urls) / 4
        # A whole host, or a folder that has the whole crawl, says too little.
        is_too_wide = len(node) == 1 or (not has_query and len(urls) >= _NEARLY_ALL * total)
        if node and not (size >= least and (has_most or (is_too_wide and size >= len(urls) / 10))):
            break
        node, urls = (*node, step), children[step]
    return node, urls


def _path_pattern(node: tuple[str, ...], urls: Sequence[_Url], has_part_taken: bool) -> str:
    while _is_numbered(node[-1]) and _is_numbered(node[-2]):  # a year stands for its days too
        node = node[:-1]
    path = "".join(node)
    if _is_numbered(node[-1]):
        return path + "(/|$)"
    are_all_here = sum(len(url.steps) == len(node) for url in urls) >= _NEARLY_ALL * len(urls)
    return path + ("/[^/]+/?$" if has_part_taken and are_all_here else "/")


def _query_pattern(node: tuple[str, ...], urls: Sequence[_Url]) -> str:
    # What lies between the node and the query: nothing, a slash, or more segments.
    ends = {"/.*" if len(url.steps) > len(node) else "/" * url.path.endswith("/") for url in urls}
    between = f"({max(ends)})?" if "" in ends and len(ends) > 1 else max(ends)
    pattern = "".join(node) + between + r"\?"
    names = Counter(name for url in urls for name in set(_PARAMETER.findall(url.query or "")))
    common = sorted((count, name) for name, count in names.items() if count > len(urls) / 2)
    # A parameter that nearly all have may only name the page, as title does in a wiki.
    if common and common[-1][0] >= _NEARLY_ALL * len(urls):
        pattern += f"(.*&)?{_escape(common[0][1])}="
    return pattern


def _parse(url: str) -> _Url:
    address, mark, query = url.partition("?")
    host, slash, path = address.partition("//")[2].partition("/")
    path = slash + path
    segments = path.removesuffix("/").split("/")[1:]
    steps = ["//" + _escape(host)]
    for place, segment in enumerate(segments[:_DEEPEST], 1):
        is_last = place == len(segments)
        if (_NUMBERED_PAGE if is_last else _NUMBER).fullmatch(segment):
            steps.append("/" + re.sub(r"\d+", r"\\d+", _escape(segment)))
        elif mark or not is_last:  # the name of a single page is no pattern
            steps.append("/" + _escape(segment))
    return _Url(host, path, tuple(steps), query if mark else None)


def _is_numbered(step: str) -> bool:
    return r"\d+" in step


def _escape(text: str) -> str:
    """Escape less than `re.escape` does, which also puts a backslash before each dash."""
    return _SPECIAL.sub(r"\\\g<0>", text)
