"""URLs that stand for a date.

Stops /cal/2090/04, and the days of empty months. Spares events a year apart, and the days that a
month marks as busy.
"""

import re
from collections.abc import Iterable, Mapping
from urllib.parse import unquote

from sitecrawler.features.traps import tuning
from sitecrawler.features.traps.budgets import Budgets, Events, Group, vote
from sitecrawler.features.traps.memory import fingerprint
from sitecrawler.features.traps.rules import general
from sitecrawler.features.traps.shapes import Shape, stride
from sitecrawler.ledger.link_context import LinkContext
from sitecrawler.ledger.reasons import Reason
from sitecrawler.page.document import Document
from sitecrawler.utils.urls import parse_url

_CLASS = re.compile(r"""\sclass=["']?([^"'<>]{1,200})""")
_DIGITS = re.compile(r"\d+")
_MARKED = "marked"
_WEEK = 7


def groups(link: Shape, context: LinkContext, budgets: Budgets) -> list[Group] | None:
    if not link.date or "view" in context:
        return None

    pattern = _DIGITS.sub("{n}", unquote(parse_url(link.key).target))

    def group(allowance: int, name: str, about: str, shown: str = pattern) -> Group:
        return Group(shown, allowance, f"{name} {shown}", Reason.EMPTY_CALENDAR, about)

    if context.get("period"):
        is_far = context.get("doubted") and not _is_near_content(link, budgets)
        about = f"a calendar's months, more than {tuning.EMPTY_MONTHS} from any with content"
        own = group(0 if is_far else tuning.OFFERED_ALLOWANCE, "period", about)
        about = "the many views of a calendar's months"
        in_section = link.section_pattern + "/{...}"
        return [own, group(2 * tuning.OFFERED_ALLOWANCE, "periods", about, in_section)]
    about = "a calendar's pages for single days or weeks, which have nothing of their own"
    if _is_marked(context, link, budgets):
        return [
            group(tuning.OFFERED_ALLOWANCE, f"marked {context['month_form']}", about, link.family)
        ]
    has_months = "month_form" in context or budgets["grids " + link.section_pattern].yes
    if "turn" in context and not has_months:  # days are all that leads on
        return [group(tuning.CHAIN_ALLOWANCE, "dates", about, link.family)]
    if has_months or context.get("doubted") or len(link.pairs) > 1:
        return [group(tuning.ALLOWANCE, "days", about), *general.shared_groups(link, context)]
    return [group(tuning.OFFERED_ALLOWANCE, "offered dates", about, link.family)]


def is_period(page: Shape, link: Shape, text: str) -> bool:
    """Return whether a link leads to another month, which its URL may name by one of its days."""
    if not link.date or link.date.day <= 1:
        return link.date is not None and not (
            link.date.day and text[:1].isdigit() and len(text) < 5
        )
    is_same_view = page.date and stride(page, link) is not None and link.date.day == page.date.day
    return bool(is_same_view)


def month_counters(page: Shape, has_content: bool, budgets: Budgets) -> list[str]:
    """Name the counters that let nearby months be fetched: for content, or the first month met."""
    if page.date and (has_content or not budgets["months " + page.section_pattern].yes):
        return ["months " + page.section_pattern, f"month {page.date.month} {page.section_pattern}"]
    return []


def forms_of_days(
    page: Shape,
    document: Document,
    labels: Iterable[str],
    links: Mapping[str, Shape],
    budgets: Budgets,
) -> tuple[dict[str, str], Events]:
    """Return a month page's appearance for each day that it links, and the events that count it."""
    days = [url for url, link in links.items() if link.date and link.date.day]
    numbered = {url for url in days if document.links.get(url, "").isdigit()}
    if len(numbered) <= _WEEK:  # a month that links only a few days marks those as busy
        return dict.fromkeys(numbered, _MARKED), []
    classes = _DIGITS.sub("", " ".join(_CLASS.findall(document.html))).split()
    form = str(fingerprint(" ".join(sorted({*classes, *labels}))))
    grids = budgets["grids " + page.section_pattern]
    is_usual = 2 * budgets[f"form {form}"].yes >= grids.tries
    labelled = {url for url in days if document.links.get(url, "")[:1].isdigit()} - numbered
    forms = dict.fromkeys(days, form) | dict.fromkeys(labelled, _MARKED)
    return forms, [vote("grids " + page.section_pattern, is_usual), vote(f"form {form}")]


def _is_marked(context: LinkContext, link: Shape, budgets: Budgets) -> bool:
    """Return whether a day is marked as busy, by its label or by a month that looks unusual.

    No month is unusual on a site where the months all differ.
    """
    form, grids = context.get("month_form"), budgets["grids " + link.section_pattern]
    has_usual_form = grids.yes >= max(tuning.RECURS, grids.no)
    is_rare = has_usual_form and 4 * budgets[f"form {form}"].yes <= grids.tries
    return form == _MARKED or (form is not None and is_rare)


def _is_near_content(link: Shape, budgets: Budgets) -> bool:
    assert link.date
    months = range(link.date.month - tuning.EMPTY_MONTHS, link.date.month + tuning.EMPTY_MONTHS + 1)
    is_near = any(budgets[f"month {month} {link.section_pattern}"].yes for month in months)
    return is_near or not budgets["months " + link.section_pattern].yes
