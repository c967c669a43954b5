"""Finds the tokens that links which act carry against cross-site request forgery."""

import re
from collections import Counter
from collections.abc import Container, Sequence

from sitecrawler.page.risks.link_address import UUID, Address, Pair, is_a_pager
from sitecrawler.page.risks.link_words import names_a_view

_TOKEN_NAME = re.compile(r"[cx]srf|token|nonce|auth$|sess-?key|sectok|secret|^sig(?:nature)?$")
_DIGEST_NAME = re.compile(r"hash|key$|hmac|check")
_OPAQUE = re.compile(r"(?=.*\d.*\d)(?=.*[a-z].*\d+[a-z])[a-z0-9_=+-]{12,}")
_SHORTEST_TOKEN, _SHORTEST_DIGEST = 4, 8


def sent_everywhere(links: Sequence[Address]) -> frozenset[Pair]:
    """Return the parameters that carry the session itself, as nearly every link has them."""
    uses = Counter(pair for link in links for pair in set(link.pairs))
    common = {pair for pair, count in uses.items() if count > 0.8 * len(links) >= 4}
    values = {value for _, value in common}
    on_plain_links = {pair for link in links if link.ids <= values for pair in link.pairs}
    return frozenset(common & on_plain_links)


def has_token(address: Address, everywhere: Container[Pair]) -> bool:
    """Return whether a parameter is named as a token."""
    return any(
        _TOKEN_NAME.search(name) and len(value) >= _SHORTEST_TOKEN
        for name, value in _own(address, everywhere)
    )


def digests_in(address: Address, everywhere: Container[Pair]) -> set[str]:
    """Return the values that may be tokens, as something else in the address selects the item."""
    pairs = _own(address, everywhere)
    values = {address.name, *(value for name, value in pairs if not name.endswith("id"))}
    opaque = {each for each in values if _OPAQUE.fullmatch(each) and not UUID.fullmatch(each)}
    named = {v for name, v in pairs if _DIGEST_NAME.search(name) and len(v) >= _SHORTEST_DIGEST}
    digests = {each for each in opaque | named if address.ids - {each}}
    return digests | named if len(pairs) > 1 else digests


def is_a_cursor(address: Address, page: Address) -> bool:
    """Return whether a token is all that the link adds to a list's address, as for "Next"."""
    added = set(address.pairs) - set(page.pairs)
    is_a_list = address.segments == page.segments or names_a_view(address.name)
    return is_a_list and len(added) == 1 and address.ids <= page.ids | {added.pop()[1]}


def _own(address: Address, everywhere: Container[Pair]) -> list[Pair]:
    return [pair for pair in address.pairs if pair not in everywhere and not is_a_pager(pair[0])]
