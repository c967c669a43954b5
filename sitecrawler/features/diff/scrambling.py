"""Cloudflare scrambles a page's email addresses with another key in each answer."""

import re

_SCRAMBLED = re.compile(r'(/cdn-cgi/l/email-protection#|data-cfemail=")((?:[0-9a-f]{2})+)')


def unscrambled(text: str) -> str:
    """The text with the key zero for each address, so that only an edit makes one differ."""

    def with_no_key(found: re.Match[str]) -> str:
        data = bytes.fromhex(found[2])
        return found[1] + bytes(byte ^ data[0] for byte in data).hex()

    return _SCRAMBLED.sub(with_no_key, text)
