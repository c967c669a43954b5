"""Turns a page's stored HTML back into the body of a response."""

from sitecrawler.ledger.records import Entry, Facts
from sitecrawler.page.media import decode, media_type


def is_rendered(facts: Facts) -> bool:
    """Return whether the stored HTML is the browser's, and not what the server sent."""
    return "rendered" in facts and "as_served" not in facts


def as_served(html: str, was: Entry, declared: str) -> tuple[bytes, str]:
    """Return the body and its content type, in the original encoding, which link queries use."""
    if codec := was.facts.get("codec"):
        body = html.encode(codec, "xmlcharrefreplace")
        if decode(body, declared, was.url)[1] == codec:
            return body, declared
    return html.encode(), f"{media_type(declared) or 'text/html'}; charset=utf-8"
