"""Whether a URL is held back, given its lead and the accounts."""

from typing import NamedTuple

from sitecrawler.model.reasons import Reason
from sitecrawler.traps.accounts import Accounts
from sitecrawler.traps.ends import FAR, ends_account
from sitecrawler.traps.leads import Kind, Lead, account_of, is_appendage
from sitecrawler.traps.shapes import Shape

LONGEST_BARREN_RUN = 30
# A year of empty months, the month after it, and one to spare.
FARTHEST_EMPTY_MONTH = 14

# Barren pages in a row that each kind of doubted link may cost.
_ALLOWANCES = {
    Kind.STEP: (2 * LONGEST_BARREN_RUN + 4, Reason.BARREN_CHAIN),
    Kind.PERIOD: (120, Reason.EMPTY_CALENDAR),
    Kind.WIDE: (16, Reason.BARREN_FAMILY),
    Kind.FILTER: (40, Reason.FILTER_COMBINATION),
    Kind.RETURN: (12, Reason.RETURN_URL),
    Kind.GROWING: (12, Reason.GROWING_PATH),
}
# For wide links of all families together, since a trap can invent families.
_SITE_ALLOWANCES = {"near": 60, "far": 30}
ANY_FAMILY = "/{...}"
_COPIES_OF_MANY = 16
_COPIES_OF_ONE = 110


class Hold(NamedTuple):
    reason: Reason
    pattern: str
    evidence: str
    account: str  # whose misses are the trap's cost
    worth_sampling: bool = True


def site_account(lead: Lead) -> str:
    return "near" if lead.get("doubt", 0) <= 1 else "far"


def copies_pattern(shape: Shape) -> str:
    """Coarser than the family, which may hold the name of the page that is copied."""
    path, mark, names = shape.family.partition("?")
    first, *rest = path[1:].split("/")
    masked = [text if "{" in text else "{name}" for text in rest]
    return "/".join(["", first, *masked]) + mark + names


def month_account(section: str, month: int) -> str:
    return f"content {section} {month}"


def _is_near_content(shape: Shape, accounts: Accounts) -> bool:
    """Whether a day page within reach of this month had content."""
    if not shape.date:
        return False
    reach = range(-FARTHEST_EMPTY_MONTH, FARTHEST_EMPTY_MONTH + 1)
    months = (shape.date.month + each for each in reach)
    return any(accounts[month_account(shape.section, month)].hits for month in months)


def hold_for(shape: Shape, lead: Lead, accounts: Accounts) -> Hold | None:
    if "kind" not in lead:
        return _repeats(shape, lead, accounts)
    kind, pattern, name = Kind(lead["kind"]), lead["pattern"], account_of(lead)
    found_on = lead.get("via", "").partition(" ")[2]
    if kind in (Kind.STEP, Kind.WIDE) and any(
        accounts[ends_account(each)].hits and accounts[each].misses < 2 * FAR
        for each in (pattern, found_on)
    ):
        return None
    allowance, reason = _ALLOWANCES[kind]
    account, family = accounts[name], accounts[shape.family]
    if (
        kind is Kind.PERIOD
        and lead["doubt"] > FARTHEST_EMPTY_MONTH
        and not _is_near_content(shape, accounts)
    ):
        evidence = f"nothing new for {FARTHEST_EMPTY_MONTH} months beyond the last content"
        return Hold(reason, pattern, evidence, name, worth_sampling=False)
    if kind is not Kind.PERIOD and lead["doubt"] > LONGEST_BARREN_RUN:
        evidence = (
            f"{LONGEST_BARREN_RUN} pages in a row, each linked from the last, had nothing new"
        )
        return Hold(reason, pattern, evidence, name, worth_sampling=False)
    if kind is Kind.WIDE and family.paying and family.hits > 1:
        return None
    if kind is Kind.FILTER:
        # A shop that has shown many products may hide a few more.
        allowance += accounts["uncovered " + pattern].hits // 3
    if account.misses >= allowance:
        evidence = f"{account.misses} such pages in a row had nothing new"
        return Hold(reason, pattern, evidence, name)
    if kind is Kind.WIDE and not account.paying:
        name = site_account(lead)
        if accounts[name].misses >= _SITE_ALLOWANCES[name]:
            evidence = f"{accounts[name].misses} links in a row from barren pages had nothing new"
            return Hold(reason, pattern if account.spent > 2 else ANY_FAMILY, evidence, name)
    return None


def _repeats(shape: Shape, lead: Lead, accounts: Accounts) -> Hold | None:
    """Even a fruitful page's links stop once they keep repeating pages of another family.

    Stops the fortieth revision of an article. Spares a mirror, which copies each page once.
    """
    # Empty months repeat each other, which says nothing of a day that has been singled out.
    if shape.date and ("calendar" in lead or "day_of" in lead):
        return None
    pattern = copies_pattern(shape)
    name = "copies " + pattern
    misses = accounts[name].misses
    if misses < _COPIES_OF_MANY:
        return None
    # Copies of one page may be a list's placeholders, which deserve more patience.
    may_be_list = accounts["originals " + pattern].hits < 2 and not is_appendage(lead)
    if may_be_list and misses < _COPIES_OF_ONE:
        return None
    evidence = f"{misses} such pages in a row repeated a page that they had already repeated"
    return Hold(Reason.REPEATED_CONTENT, pattern, evidence, name)
