"""The three classes of link. The more links a class can have, the less it takes to hold one back.

| Class     | Who links it                                   | How many           | Held back      |
|-----------|------------------------------------------------|--------------------|----------------|
| listed    | A sitemap, hreflang, a real page's menu, index | As the site lists  | Never          |
| offered   | A real page, as a tab, a tool or a filter      | A few to each page | On proof       |
| self-made | Only pages with nothing of their own           | No end             | By its budgets |
"""

from enum import StrEnum

from sitecrawler.features.traps.link_roles import label_key
from sitecrawler.features.traps.memory import Memory, fingerprint
from sitecrawler.ledger.link_context import LinkContext


class LinkClass(StrEnum):
    """How strongly the site vouches for a link."""

    LISTED = "listed"
    OFFERED = "offered"
    SELF_MADE = "self-made"


def class_of(context: LinkContext, memory: Memory) -> LinkClass:
    if context.get("doubted"):
        return LinkClass.SELF_MADE
    return (
        LinkClass.OFFERED if "offered" in context or recurs(context, memory) else LinkClass.LISTED
    )


def recurs(context: LinkContext, memory: Memory) -> bool:
    """Return whether every page of some kind has such a link. That takes a few pages to learn."""
    if "view" not in context:
        return False
    return memory.look_up(fingerprint(label_key(context["view"], context.get("text", ""))))[1]
