"""Reads what a page declares in meta tags and headers: robots rules, links, referrer policy."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

# The response headers that the ledger keeps, each with its lines.
Declared = Mapping[str, Sequence[str]]

ROBOTS_TAG, LINK = "X-Robots-Tag", "Link"
# The note of a crawl that has kept these headers from its first page on.
KEEPS_HEADERS = "keeps headers"

SEARCH_ENGINES = ("googlebot", "bingbot")
_AGENT = re.compile(r"(?!max-|unavailable_after)([a-z][\w-]*)\s*:\s*(.*)")
_LINK = re.compile(r"<([^<>]*)>([^<]*)")
_RELATIONS = re.compile(r';\s*rel\s*=\s*(?:"([^"]*)"|([^\s;,]*))', re.IGNORECASE)
_LANGUAGE = re.compile(r';\s*hreflang\s*=\s*"?([\w-]+)', re.IGNORECASE)
_HEAD_CHARACTERS = 20_000
_REFERRER_META = re.compile(
    r"""<meta(?=[^<>]*\sname\s*=\s*["']?referrer["'\s/>])[^<>]*\scontent\s*=\s*["']?\s*([a-z-]+)""",
    re.IGNORECASE,
)
# HTML still accepts these older names in a meta tag.
_LEGACY_POLICIES = {"never": "no-referrer", "origin-when-crossorigin": "origin-when-cross-origin"}
_LONGEST_POLICY = 200


def worth_keeping(robots: list[str], links: list[str]) -> dict[str, list[str]]:
    """Return the header lines to store. Most Link headers only name an API or a preload."""
    links = [line for line in links if "canonical" in line.lower() or "hreflang" in line.lower()]
    return {name: lines for name, lines in ((ROBOTS_TAG, robots), (LINK, links)) if lines}


def header_links(declared: Declared, relation: str) -> list[tuple[str | None, str | None]]:
    """Return the language and href of each Link header with this relation."""
    found: list[tuple[str | None, str | None]] = []
    for href, parameters in _LINK.findall(", ".join(declared.get(LINK, ()))):
        relations, language = _RELATIONS.search(parameters), _LANGUAGE.search(parameters)
        if relations and relation in (relations[1] or relations[2] or "").lower().split():
            found.append((language and language[1], href))
    return found


def robots_of(metas: Iterable[tuple[str, str]], declared: Declared) -> str:
    """Return the directives for all robots, and those for a main search engine with its name."""
    lines = [("" if name == "robots" else name, value) for name, value in metas]
    lines += [("", line) for line in declared.get(ROBOTS_TAG, ())]
    wanted = (line for line in lines if line[0] in ("", *SEARCH_ENGINES))
    return ", ".join(dict.fromkeys(each for line in wanted for each in _directives(*line)))


def forbids_indexing(robots: str) -> bool:
    own = (
        each.partition(": ")[2] if each.startswith(SEARCH_ENGINES) else each
        for each in robots.split(", ")
    )
    return any(each == "none" or "noindex" in re.split(r"[\s;]", each) for each in own)


def _directives(agent: str, line: str) -> Iterator[str]:
    for directive in filter(None, map(str.strip, line.lower().split(","))):
        if named := _AGENT.fullmatch(directive):  # the name holds for the rest of the line
            agent, directive = named[1], named[2]
        if agent in ("", "robots"):
            yield directive
        elif agent in SEARCH_ENGINES:
            yield f"{agent}: {directive}"


def referrer_policies_in(html: str) -> list[str]:
    head = html[:_HEAD_CHARACTERS].lower()
    names = _REFERRER_META.findall(head) if "referrer" in head else ()
    return [_LEGACY_POLICIES.get(name, name) for name in names]


def referrer_policy(header_lines: Iterable[bytes], in_html: Iterable[str]) -> str:
    """Return the declared policies, separated by commas, with the one that wins last."""
    names = [line.decode("latin-1").lower().replace(" ", "") for line in header_lines]
    return ",".join([*names, *in_html])[-_LONGEST_POLICY:]
