"""What is known of a link when it is found. It is stored with the URL and judged at its turn."""

from collections import Counter
from collections.abc import Callable, Container, Mapping
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import TypedDict
from urllib.parse import unquote

from sitecrawler.traps import filters
from sitecrawler.traps.sessions import Parts
from sitecrawler.traps.shapes import Shape, name_of, stride


class Yield(IntEnum):
    BARREN = 0
    EXCUSED = 1  # nothing new, but given the benefit of the doubt
    PROMISING = 2  # nothing new but links of a kind that pays
    FRUITFUL = 3


class Kind(StrEnum):
    """Why a link is doubted. A trusted link has no kind."""

    STEP = "step"  # /list?page=8 on a barren /list?page=7
    PERIOD = "period"  # /cal/2031/04 on a barren /cal/2031/03
    WIDE = "wide"  # any other link on a barren page
    FILTER = "filter"  # /shop?colour=red&size=m, where both filters are known
    RETURN = "return"  # /login?next=/a on /a
    GROWING = "growing"  # /a/more/more/ on a barren /a/more/


class Lead(TypedDict, total=False):
    kind: str
    pattern: str  # the trap that it would belong to
    doubt: int  # barren pages in a row before it; for a period, months from the last content
    anchor: int  # the month of the last page with content
    parts: Parts  # of the URL, that may not matter
    via: str  # the account of the doubted page that it stands on
    place: int  # among the new links of its page
    turn: bool  # it turns a page of a list
    filtered: bool  # it is a page of a filtered list
    reordered: bool  # it has the filters of a known link in another order
    calendar: bool  # it is another view of a calendar
    day_of: tuple[str, int]  # the section and month of the page that lists it
    grew: bool  # its path extends its page's
    listed: bool  # its page had nothing new but link text
    thin: bool  # its page had no new wording
    sample: str  # the trap whose decision it is fetched to test


@dataclass(slots=True)
class PageFacts:
    shape: Shape
    lead: Lead
    result: Yield
    is_calendar: bool
    is_month: bool
    only_listing: bool
    has_new_words: bool
    trusted_links: Container[str]
    marked_days: Container[str]
    # Without session ids, which would make every filter look new.
    bare_shape: Shape
    bare_links: Mapping[str, Shape]


_MOST_STEPS = 6
_LONGEST_TURN = 200
_FEW_LINKS = 8
RANKS_A_FILTER = 200
_REORDERED_WAITS = 4


def is_appendage(lead: Lead) -> bool:
    """One of a few links below its page, as relative links make, and no entry of a long list."""
    return "grew" in lead and lead.get("place", 0) < _FEW_LINKS


def account_of(lead: Lead) -> str:
    return f"{lead['kind']} {lead['pattern']}" if "kind" in lead else ""


def describe_links(
    page: PageFacts,
    links: Mapping[str, Shape],
    new_links: Mapping[str, Shape],
    parts: Mapping[str, Parts],
    is_known: Callable[[str], bool],
    has_months: bool,
) -> dict[str, Lead]:
    """A lead for each link that is not queued with full trust: it may now have a better one."""
    own = page.shape
    kin = sum(link.family == own.family for link in new_links.values())
    listing, bare = page.bare_shape, page.bare_links
    panel = set() if page.is_calendar else filters.panel(listing, bare, is_known)
    choices = [bare[url] for url in panel]
    filter_pattern = filters.pattern_of(listing, choices)
    is_filtered = bool(panel) and (
        "filtered" in page.lead
        or not ("turn" in page.lead or filters.is_later_page(listing, choices))
    )
    paged = filters.later_pages(listing, bare) if is_filtered else set()
    fruitful = page.result is Yield.FRUITFUL
    before = page.lead.get("doubt", 0) if page.result < Yield.PROMISING else 0
    doubt = max(1, before + (page.result is Yield.BARREN))
    anchor = page.lead.get("anchor") if page.result < Yield.PROMISING else None
    if anchor is None and own.date:
        anchor = own.date.month
    places = {url: place for place, url in enumerate(new_links)}

    leads: dict[str, Lead] = {}
    for url, link in links.items():
        if url in page.trusted_links:
            continue
        lead = leads[url] = Lead()
        is_kin = link.family == own.family
        if url in paged or (
            is_kin and kin <= _MOST_STEPS and _turns_page(listing, bare[url], url in panel)
        ):
            lead["turn"] = True
        elif page.only_listing:
            lead["listed"] = True
        if is_filtered if "turn" in lead else url in panel:
            lead["filtered"] = True
            if url in new_links and is_known(filters.set_sign(bare[url])):
                lead["reordered"] = True
        if own.segments and _grows(own, link, page.lead):
            lead["grew"] = True
        if page.is_calendar and (link.address == own.address or is_kin or "grew" in lead):
            lead["calendar"] = True
        if page.is_month and own.date and link.date and link.date.day:
            lead["day_of"] = (own.section, own.date.month)
        if url in parts:
            lead["parts"] = parts[url]
        if not page.has_new_words:
            lead["thin"] = True
        if link.date and anchor is not None:
            lead["anchor"] = anchor
        if place := places.get(url):
            lead["place"] = place
        if "kind" in page.lead:
            lead["via"] = account_of(page.lead)

        if pattern := _return_pattern(own, link):
            kind = Kind.RETURN
        elif (
            "filtered" in lead
            and not (fruitful and "turn" in lead)
            # A page number that no list has reached is a step like any other.
            and (url in panel or is_known(filters.page_sign(link)))
        ):
            kind, pattern = Kind.FILTER, filter_pattern
        elif fruitful or url in page.marked_days:
            continue
        elif page.result is Yield.BARREN and "grew" in page.lead and "grew" in lead:
            kind, pattern = Kind.GROWING, "/{...}/{name}"
        elif (
            link.date
            and anchor is not None
            and _is_period(own, link, "turn" in lead or _turns_month(page, link), has_months)
        ):
            kind, pattern = Kind.PERIOD, link.family
        elif page.is_calendar and not page.is_month and has_months:
            kind, pattern = Kind.WIDE, link.family
        elif not link.date and ("turn" in lead or (is_kin and kin <= 2)):
            kind, pattern = Kind.STEP, link.family
        else:
            kind, pattern = Kind.WIDE, link.family
        lead.update({"kind": kind, "pattern": pattern, "doubt": doubt})
        if kind is Kind.PERIOD and link.date and anchor is not None:
            lead["doubt"] = max(1, abs(link.date.month - anchor))
    return leads


def lane_of(page: Shape, new_links: Mapping[str, Shape]) -> Callable[[Shape], str]:
    """Sections take turns in the queue, and within each a thin chain has a lane of its own.

    A link to another section shares one lane, so a maze cannot gain turns by inventing names.
    """
    sizes = Counter(link.family for link in new_links.values())

    def lane(link: Shape) -> str:
        if link.section != page.section:
            return ""
        is_chain = link.family == page.family and sizes[link.family] == 1
        return f"chain {link.family}" if is_chain else link.section

    return lane


def delay_of(lead: Lead, link: Shape) -> int:
    """Ranks to wait. Plain listings go before filtered ones, and few filters before many."""
    if lead.get("kind") != Kind.FILTER or "turn" in lead:
        return 0
    return RANKS_A_FILTER * filters.count(link) * (_REORDERED_WAITS if "reordered" in lead else 1)


def _turns_page(page: Shape, link: Shape, is_filter: bool) -> bool:
    change = stride(page, link)
    if change is None:
        return link.address == page.address and not is_filter
    return change <= _LONGEST_TURN or link.date is not None


def _turns_month(page: PageFacts, link: Shape) -> bool:
    """The same view of another month, even among thirty day links of the same family."""
    own = page.shape
    if not (page.is_month and own.date and link.date):
        return False
    return link.date.month != own.date.month and stride(own, link) is not None


def _is_period(page: Shape, link: Shape, turns: bool, has_months: bool) -> bool:
    """Months lead on, some of them named by one of their days. Days do where there are none."""
    assert link.date
    if not link.date.day:
        return True
    same_day = page.date and page.date.day == link.date.day
    return turns and (bool(same_day) or link.date.day == 1 or not has_months)


def _grows(page: Shape, link: Shape, page_lead: Lead) -> bool:
    """Below the page or, once a path has begun to grow, below its folder."""
    depth = len(page.segments)
    if "grew" not in page_lead or page.address.endswith("/"):
        return link.extends(page)
    return (
        len(link.segments) >= depth
        and link.segments[: depth - 1] == page.segments[:-1]
        and (len(link.segments) > depth or link.address.endswith("/"))
    )


def _return_pattern(page: Shape, link: Shape) -> str:
    """The link without its value, if that is the address of the page that it stands on."""
    if not link.pairs or not page.segments:
        return ""
    path = unquote("/" + "/".join(page.segments))
    for pair in link.pairs:
        if "/" in pair and path in unquote(pair):
            return "/" + "/".join(link.segments) + "?" + name_of(pair) + "={url}"
    return ""
