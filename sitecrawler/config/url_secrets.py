"""Which values in a start URL are secrets, and how a site may spell them when it repeats them."""

import re
from collections.abc import Iterator
from html.entities import html5
from urllib.parse import unquote

from sitecrawler.utils.text import SECRET_PARAMETER

_PARAMETER = re.compile(r"(?=[?&]([^=&#?]+)=([^&#]+)|;([^=&#?;/]+)=([^&#?;/]+))")
# These names may as well select a page, so their value has to be long.
_TOKEN_NAME = re.compile(r"[\w.-]*(?:token|secret|signature)|auth|sig|jwt")
_KEY_NAME = re.compile(r"key(?!word)|sess|^sid$|auth(?!or)|pass|credential|ticket|hmac|^code$")
_JWT = re.compile(r"eyJ[\w-]+\.[\w-]+\.[\w-]+")
_PLAIN = re.compile(r"[\w.~-]+", re.ASCII)  # it reads the same however often it is encoded
_HEX = re.compile(r"[\da-fA-F]+")
_ALPHABET = re.compile(r"[\w+/=.~:!*$-]+", re.ASCII)
# Words seldom change from letters to digits or to capitals, and random text does so often.
_TURN = re.compile(r"(?<=[A-Za-z])\d|(?<=\d)[A-Za-z]|(?<=[a-z])[A-Z](?![a-z]{3})")
_SLUG = re.compile(r"(?:^|[-_ ])[a-z]{4,}[-_ ](?:.*[-_ ])?[a-z]{4,}(?:[-_ ]|$)")
_SHORTEST_TOKEN, _SHORTEST_KEY = 8, 16
_LEAST_TURNS = 3
# A shorter value could stand in a page by chance, so it is replaced only after its name.
_SHORTEST_ALONE = 12


def secrets_in(url: str) -> Iterator[tuple[str, str]]:
    """Yield each name and value as it is written. Those with the surest names come first."""
    for found in SECRET_PARAMETER.finditer(url):
        yield found[1][1:-1], found[0].removeprefix(found[1])
    for found in _PARAMETER.finditer(url):
        name, value = found[1] or found[3], found[2] or found[4]
        if _is_secret(name.lower(), unquote(value)):
            yield name, value
        elif "%3d" in value.lower():  # an address to return to may have a token of its own
            yield from (each for each in secrets_in(unquote(value)) if _PLAIN.fullmatch(each[1]))


def spellings_of(name: str, value: str) -> str:
    """Return a pattern for the value in any encoding. Its group 1 is what stands before it."""
    plain = unquote(value, "latin-1" if "\ufffd" in unquote(value) else "utf-8")
    body = plain.rstrip("=") or plain
    padding = f"{_spelt('=')}{{0,{len(plain) - len(body)}}}"
    before = "" if len(plain) >= _SHORTEST_ALONE else re.escape(name) + _spelt("=")
    return f"({before})(?:{''.join(map(_spelt, body))}{padding}|{re.escape(value)})"


def _is_secret(name: str, value: str) -> bool:
    has_digit = any(map(str.isdigit, value))
    if _TOKEN_NAME.fullmatch(name) or (name == "key" and has_digit) or _JWT.fullmatch(value):
        return len(value) >= _SHORTEST_TOKEN
    # Under any other name a random value is an id, and to replace it would spoil the rows' URLs.
    if not (_KEY_NAME.search(name) and _ALPHABET.fullmatch(value)) or _SLUG.search(value):
        return False
    is_random = len(_TURN.findall(value)) >= _LEAST_TURNS or bool(_HEX.fullmatch(value))
    return is_random and len(value) >= _SHORTEST_KEY


def _spelt(character: str) -> str:
    """As itself, percent-encoded once or more, and as HTML, JSON and JavaScript escape it."""
    if character.isascii() and character.isalnum():
        return character
    ways: list[str] = []
    # A server reads a plus in a query as a space.
    for each in "+ " if character in "+ " else character:
        code, literal = ord(each), re.escape(each)
        escapes = [rf"&#0*{code};|&#x0*{code:x};|\\u{code:04x}|\\x{code:02x}"]
        escapes += ["&" + name for name, text in html5.items() if text == each and ";" in name]
        escapes.append("".join(f"%(?:25)*{byte:02x}" for byte in each.encode()))
        ways += [f"(?i:{'|'.join(escapes)})", rf"\\?{literal}"]
    return f"(?:{'|'.join(ways)})"
