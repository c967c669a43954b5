"""Reads the text that Cloudflare hides from scrapers because it looks like an email address."""

import re

_HEX = "(?:[0-9a-f]{2})+"
_CODE = re.compile(_HEX, re.IGNORECASE)
_IN_MARKUP = re.compile(rf'(/cdn-cgi/l/email-protection#|data-cfemail=")({_HEX})')


def revealed(code: str | None) -> str:
    """Return the text of a `data-cfemail` attribute, or "" if it is no such code."""
    if not code or not _CODE.fullmatch(code):
        return ""
    text = _with_no_key(code)[1:].decode(errors="replace")
    return text if text.isprintable() else ""


def as_mailto(href: str) -> str:
    """Return the mailto: link that an href stands for, or else the href."""
    found = "email-protection#" in href and _IN_MARKUP.search(href)
    return f"mailto:{revealed(found[2])}" if found else href


def normalize_cf_emails(text: str) -> str:
    """Re-encode all hidden addresses in a text with the key zero.

    Cloudflare uses another key in each response, which would look like an edit.
    """
    return _IN_MARKUP.sub(lambda found: found[1] + _with_no_key(found[2]).hex(), text)


def _with_no_key(code: str) -> bytes:
    data = bytes.fromhex(code)
    return bytes(byte ^ data[0] for byte in data)
