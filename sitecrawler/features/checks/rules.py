"""Says what a check has to see of a URL, and what its failure means."""

import re
from collections.abc import Container

from sitecrawler.ledger import results
from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import RECHECK
from sitecrawler.ledger.references import Check, Kind, Need
from sitecrawler.net.retry import Failure
from sitecrawler.output.link_status import doubt_about, names_an_anchor
from sitecrawler.utils.urls import parse_url

_FILE = re.compile(
    r"\.(?:a?png|jpe?g|gif|webp|avif|bmp|ico|cur|svg|css|m?js|woff2?|[ot]tf|eot|mp[34]|webm|og[gv])$",
    re.IGNORECASE,
)
# External sites give these statuses to any client that is not a browser, or to some countries.
_MAY_REFUSE_ROBOTS = (402, 403, 405, 406, 409, 412, 417, 418, 421, 425, 426, 451, 501)
# The fault may be on our side of the network.
_OUR_NETWORK = ("unreachable", "too many open files")
# OpenSSL's words for a server that omits its intermediate certificate, which browsers fetch.
_NO_ISSUER = "unable to get local issuer certificate"


def names_a_file(url: str) -> bool:
    """Return True for a URL such as /icons/logout.png, which is no action and no sign-in page."""
    return bool(_FILE.match(parse_url(url).extension))


def need_of(kind: Kind, fragment: str, checks: Container[Check], has_warc: bool) -> Need | None:
    """Return how much a check has to see of such a reference, or None if none looks at it."""
    if kind is Kind.LINK:
        if Check.EXTERNAL not in checks:
            return None
        return Need.PAGE if Check.FRAGMENTS in checks and names_an_anchor(fragment) else Need.STATUS
    if Check.ASSETS not in checks:
        return None
    if kind.is_script and has_warc:  # which fetches each script whole in any case
        return Need.RULES
    if kind is Kind.POSSIBLE_MODULE:
        return None
    own = {Kind.STYLE: Need.RULES, Kind.MODULE: Need.RULES, Kind.CANONICAL: Need.PAGE}
    return own.get(kind, Need.TYPE if kind.is_file else Need.STATUS)


def verdict_on(failure: Failure, is_external: bool, blocked_by: str = "") -> results.Result:
    """Return the result of a check whose last attempt has failed."""
    doubt = doubt_about(failure.reason, failure.status, blocked_by)
    if is_external and not doubt:
        doubt = _external_doubt(failure)
    if doubt:
        return results.Unverified(doubt, RECHECK)
    return results.Broken(failure.reason, RECHECK)


def _external_doubt(failure: Failure) -> Reason:
    """Return the reason, if any, why an external URL's failure may not mean that it is broken."""
    reason, detail = failure.reason, failure.detail.lower()
    if failure.status in _MAY_REFUSE_ROBOTS:
        return Reason.BLOCKED
    is_transient = failure.status in (408, 503) or reason in (Reason.TIMEOUT, Reason.CUT_OFF)
    is_ours = reason is Reason.DNS_ERROR and failure.transient
    is_ours |= reason is Reason.CONNECTION_ERROR and any(each in detail for each in _OUR_NETWORK)
    is_ours |= reason is Reason.TLS_ERROR and _NO_ISSUER in detail
    return reason if is_transient or is_ours else Reason.NONE
