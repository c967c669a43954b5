"""Keeps a page from leading the crawler to an address more private than the page's own (SSRF)."""

from collections.abc import Container, Iterable
from enum import IntEnum
from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from sitecrawler.config.scope import site_of

# With a `Realm`'s name appended, the note that a page was served from that realm.
SERVED_FROM = "served from "

_NAT64 = IPv6Network("64:ff9b::/96")
_IPV4_COMPATIBLE = IPv6Network("::/96")


class Realm(IntEnum):
    """A class of IP addresses, ordered from the most public to the most private."""

    PUBLIC = 0
    PRIVATE = 1
    LOOPBACK = 2
    LINK_LOCAL = 3  # where cloud machines keep their own credentials

    def reaches(self, other: "Realm") -> bool:
        return other <= self


def realm_of_address(address: IPv4Address | IPv6Address) -> Realm:
    if address.is_loopback or address.is_unspecified:
        return Realm.LOOPBACK
    if isinstance(address, IPv6Address):
        if address in _NAT64 or address in _IPV4_COMPATIBLE:
            return realm_of_address(IPv4Address(address.packed[-4:]))
        if inner := address.ipv4_mapped or address.sixtofour:
            return realm_of_address(inner)
        if address.is_site_local:
            return Realm.PRIVATE
    if address.is_link_local:
        return Realm.LINK_LOCAL
    return Realm.PUBLIC if address.is_global and not address.is_multicast else Realm.PRIVATE


def limit_for(page: str, address: IPv4Address | IPv6Address | None, url: str) -> Realm | None:
    """Return the most private realm in which the page may request the URL, or None for any.

    `address` is the page's own, which is unknown if the page came from a proxy or a cache.
    """
    if address:
        return realm_of_address(address)
    return None if site_of(url) == site_of(page) else realm_of_url(page)


def limit_for_checks(notes: Container[str], start_urls: Iterable[str]) -> Realm:
    """Return the site's most public realm, by its pages' addresses or else by its start URLs.

    The site's name is not resolved again, as it could by then be made to point elsewhere.
    """
    served = [realm for realm in Realm if SERVED_FROM + realm.name in notes]
    return min(served or map(realm_of_url, start_urls))


def realm_of_url(url: str) -> Realm:
    """Return the realm that the URL itself shows. A host name is public until it is resolved."""
    host = site_of(url)[0]
    try:
        return realm_of_address(ip_address(host.strip("[]")))
    except ValueError:
        return Realm.LOOPBACK if f".{host}".endswith(".localhost") else Realm.PUBLIC


def is_loopback(url: str) -> bool:
    return realm_of_url(url) is Realm.LOOPBACK


def is_private(url: str) -> bool:
    return realm_of_url(url) is not Realm.PUBLIC
