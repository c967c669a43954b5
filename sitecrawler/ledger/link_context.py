"""What is known of a link when it is found. It is stored with the URL until that is fetched."""

from typing import TypedDict


class LinkContext(TypedDict, total=False):
    """A link with neither of the first two is listed. So is a URL with no clue at all."""

    offered: bool  # a real page links it, but not as an entry of a menu or an index
    doubted: bool  # its page is no real page
    indexes: int  # pages in a row on the way to it that had only links
    step: bool  # it leads to the next page of its own kind
    mirror: str  # it lies in this folder, which repeats another part of the site
    continues: bool  # it may lead to the next part of a real page's index
    file: bool  # it looks like a file of a static site
    via: list[str]  # its page's budgets, which are credited if this one is useful
    tab: bool  # each page has such a link, or each row of a table
    filter: bool  # it only adds or changes parameters of its page's address
    nested: bool  # its page was a view
    place: int  # among its page's links
    view: str  # the link with {page} for its page's name, if it is made from that
    text: str  # of a link that may be a view
    returns: bool  # it carries its page's address in a parameter
    turn: int  # it turns a page: 0 of a plain list, 1 of one with a filter, 2 with more
    paged: bool  # it turns a page of a list whose first page has no number, so it is no id
    counted: bool  # its page says "57 of 600"
    period: bool  # it leads to another month
    month_form: str  # the look of the month that lists this day
    parts: dict[str, bool]  # of the URL, that may be a session id
    late: bool  # it waits for plainer pages
    sample: str  # the trap whose verdict it is fetched to test


def penalty_of(context: LinkContext) -> int:
    """A link with a lower penalty replaces this one. 0 is for a link that is surely listed."""
    if "month_form" in context:  # which knows more of a day than its neighbours do
        return 2
    if context.get("doubted"):
        return 4 if "turn" in context or "period" in context else 5
    return 3 if "offered" in context else int("view" in context)
