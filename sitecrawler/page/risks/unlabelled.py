"""The risk of an address that comes with no label: a redirect's target, or a script's request."""

from collections.abc import Sequence

from sitecrawler.page.access import is_for_signing_in
from sitecrawler.page.risks.link_address import Address, address_of
from sitecrawler.page.risks.link_tokens import digests_in, has_token
from sitecrawler.page.risks.link_words import words_in
from sitecrawler.page.risks.screen import Risk
from sitecrawler.page.summary import is_a_download

# A response of fewer bytes may only acknowledge a command.
LEAST_DATA = 256


def risk_of_target(url: str, redirected_from: Sequence[str] = ()) -> Risk | None:
    """Return the risk of a URL, or None. The URLs in `redirected_from` were taken for pages."""
    address, earlier = address_of(url), list(map(address_of, redirected_from))
    if is_for_signing_in(url, ()) or is_a_download(url):
        return None
    carried = {pair for each in earlier for pair in each.pairs}
    has_verb = address.fills_a_form or address.has_verb(words_in(address.name))
    is_signed = has_token(address, carried) or (has_verb and digests_in(address, carried))
    if is_signed and (
        address.names_an_act() or not _needs_its_token(url, redirected_from, has_verb)
    ):
        return Risk.NEVER
    if any(_is_same_request(address, each) for each in earlier):
        return None
    if address.names_an_act():
        return Risk.GUEST
    # An item's address often leads to its slug or its first tab.
    is_completed = any(each.ids and each.segments == address.segments[:-1] for each in earlier)
    return Risk.DOUBT if has_verb and not is_completed else None


def surely_acts(url: str) -> bool:
    """Return whether the URL has a known verb, or a token beside a word after an item's id."""
    address = address_of(url)
    is_signed = bool(address.ids) and address.has_verb() and has_token(address, ())
    return is_signed or (address.names_an_act() and not is_for_signing_in(url, ()))


def is_safe_to_repeat(url: str, size: int) -> bool:
    """Return whether a script's GET only reads, going by its address or its response's size."""
    address = address_of(url)
    words = [each for each in address.segments if each not in address.ids and each != "api"]
    is_plain = address.is_a_view(words) or not (words or address.choices)
    return not risk_of_target(url) and (is_plain or size >= LEAST_DATA)


def _needs_its_token(url: str, redirected_from: Sequence[str], has_verb: bool) -> bool:
    """Return whether the token only lets the visitor in, to the same page or after sign-in."""
    address = address_of(url)
    if any(address_of(x).segments == address.segments for x in redirected_from):
        return True
    leads_back = any(value.startswith(("/", "http")) for _, value in address.pairs)
    is_signing_in = any(is_for_signing_in(each, ()) for each in redirected_from)
    return not has_verb and (leads_back or is_signing_in)


def _is_same_request(one: Address, other: Address) -> bool:
    return one.segments == other.segments and set(one.choices) <= set(other.choices)
