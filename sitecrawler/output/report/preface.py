"""What the HTML report and the workbook say before their lists, in words for a site's owner."""

import re
import time
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sitecrawler.ledger.notes import finish_reason
from sitecrawler.ledger.protocols import Notes
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.references import Check, checks_in
from sitecrawler.output.counts import Counts
from sitecrawler.output.status import Status
from sitecrawler.output.verdict import REMEDIES
from sitecrawler.page.directives import KEEPS_HEADERS
from sitecrawler.utils.spelling import spelt
from sitecrawler.utils.text import iso_time

_CODE = "|".join(filter(None, (*Reason, *REMEDIES)))
_CODE_IN_BRACKETS = re.compile(rf" \((?:{_CODE})\)|(?<=\()(?:{_CODE}): ")
# A flag, an argument or a setting. A word that is part of a URL is none.
_OPTION = re.compile(r"(?<![^\s('])(?:--\w|-[a-zA-Z] |\w+=|[A-Za-z]+_\w+(?![\w/-]|\.\w))")
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z])")
_CLAUSE_END = re.compile(r"[:;] | \(")


class Unchecked(NamedTuple):
    """Something that the crawl did not look at, and the option that would have it looked at."""

    what: str
    option: str = ""


def for_an_owner(text: str) -> str:
    """Return a line of the verdict without reasons' codes, and without clauses about options."""
    kept = []
    for sentence in _SENTENCE_END.split(_CODE_IN_BRACKETS.sub("", text)):
        if option := _OPTION.search(sentence):
            ends = (each.start() for each in _CLAUSE_END.finditer(sentence, 0, option.start()))
            whole = [sentence[:end] for end in ends if _is_a_statement(sentence[:end])]
            kept += [each + "." for each in whole[-1:]]
        else:
            kept.append(sentence)
    return " ".join(kept)


def _is_a_statement(text: str) -> bool:
    return " " in text and text.count("(") == text.count(")")


def remarks_on(status: Status) -> list[str]:
    """Return why the crawl has not finished, if it has not, and the verdict's warnings."""
    state = {"finished": "", "running": "It is still running."}.get(status.state, status.message)
    return list(filter(None, map(for_an_owner, [state, *status.verdict.warnings])))


def time_span(notes: Notes, times: Sequence[float]) -> str:
    """Return when the responses came or, if there were none, when the crawl began."""
    times = times or [notes.get("began", time.time())]
    first, last = (iso_time(each)[:16].replace("T", " ") for each in (min(times), max(times)))
    if first == last:
        return f"{first} UTC"
    return f"{first} to {last.removeprefix(first[:11])} UTC"


def unchecked(notes: Notes, counts: Counts, lacks_html: bool) -> Iterator[Unchecked]:
    checks, identity = checks_in(notes), notes["identity"]
    if checks and finish_reason(notes) not in ("finished", "page_cap"):
        yield Unchecked(
            f"The checks have not finished ({', '.join(checks)}). They come last, so let the crawl "
            "run to its end"
        )
    if Check.EXTERNAL not in checks:
        option = spelt("--check external")
        if counts.skipped[Reason.NOT_FOLLOWED]:
            yield Unchecked("Links to the site's other pages, as the crawl followed none", option)
        yield Unchecked("Links to other sites", option)
    if Check.ASSETS not in checks:
        what = "Whether images, scripts, stylesheets and canonicals that no link leads to exist"
        yield Unchecked(what, spelt("--check assets"))
    if Check.FRAGMENTS not in checks:
        yield Unchecked("Links to a section of a page, after a #", spelt("--check fragments"))
    if not identity.get("sitemaps"):
        yield Unchecked("The site's sitemaps, and pages that only they list")
    maker = "a click" if "render" in identity else "JavaScript"
    yield Unchecked(f"Links that only {maker} or a form makes")
    if counts.cut_chains:
        yield Unchecked(
            "Whatever lies beyond the point where the crawl stopped following endless URLs"
        )
    if counts.variants:
        yield Unchecked(
            "Titles and headings of print views, sorted lists and forms. They do not count as "
            "pages, but their links were checked"
        )
    if lacks_html:
        yield Unchecked(
            "Headings, descriptions, pictures, canonicals and noindex of the pages whose HTML was "
            "not stored"
        )
    if KEEPS_HEADERS not in notes:
        yield Unchecked(
            "The header X-Robots-Tag, which the release that began this crawl did not keep"
        )
