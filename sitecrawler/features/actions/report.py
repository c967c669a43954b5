"""What a signed-in crawl has only as a guest sees it."""

from sitecrawler.ledger.ending import GOT_AS_GUEST
from sitecrawler.ledger.protocols import Notes
from sitecrawler.utils.text import counted


def guest_warnings(notes: Notes) -> list[str]:
    count, example = notes.get(GOT_AS_GUEST) or (0, "")
    warning = (
        f"The crawl has only a guest's version of {counted(count, 'page')}, such as {example}, "
        "since the links may act. If members see more, resume with a SITECRAWLER_FOLLOW_ACTIONS "
        "that matches them."
    )
    return [warning] if count else []
