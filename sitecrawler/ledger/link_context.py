"""The link context: what is known of a link when it is found. The URL's record stores it."""

from typing import TypedDict


class LinkContext(TypedDict, total=False):
    """What the trap learner noted of a link and of the page that it was found on.

    A link that is neither `offered` nor `doubted` is listed, and so is a URL with no context. In
    the comments, "it" is the link and "its page" the page that has the link.
    """

    offered: bool  # a real page links it, but not as an entry of a menu or an index
    doubted: bool  # its page is not a real page, or it is a view of a view
    indexes: int  # pages in a row on the way to it that had only links
    step: bool  # it leads to the next page of its own kind
    mirror: str  # it lies in this folder, which repeats another part of the site
    continues: bool  # it may lead to the next part of a real page's index
    file: bool  # it looks like a file of a static site
    via: list[str]  # its page's budgets, which are credited if this one is useful
    tab: bool  # each page has such a link, or each row of a table
    filter: bool  # it only adds or changes parameters of its page's address
    nested: bool  # its page was a view
    place: int  # its position among its page's links
    view: str  # the link with {page} for its page's name, if it is made from that
    text: str  # of a link that may be a view
    returns: bool  # it carries its page's address in a parameter
    turn: int  # it is pagination: 0 of a plain list, 1 of one with a filter, 2 with more
    paged: bool  # it is pagination of a list whose first page has no number, so it is not an id
    counted: bool  # its page says "57 of 600"
    period: bool  # it leads to another month
    month_form: str  # the appearance of the month page that links this day
    parts: dict[str, bool]  # the parts of the URL that may be a session id
    late: bool  # it waits for plainer pages
    sample: str  # the pattern of the trap that it is fetched to test


def penalty_of(context: LinkContext) -> int:
    """Return a link's penalty, 0 if it is surely listed. A link with a lower one replaces it."""
    if "month_form" in context:  # a month page knows more about a day than other days do
        return 2
    if context.get("doubted"):
        return 4 if "turn" in context or "period" in context else 5
    return 3 if "offered" in context else int("view" in context)
