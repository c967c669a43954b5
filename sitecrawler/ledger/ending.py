"""Why a run ends."""

import re
from typing import NamedTuple

from sitecrawler.ledger.reasons import Reason
from sitecrawler.ledger.records import Entry, Outcome
from sitecrawler.page.interstitials import interstitial_named_by
from sitecrawler.utils.errors import CrawlError, ExitCode, StateError


class Ending(NamedTuple):
    """Why a run ended, with its exit code and its last message."""

    reason: str  # Scrapy's finish_reason
    code: ExitCode
    message: str

    @property
    def is_at_its_end(self) -> bool:
        """Whether the run did all of its work, whatever it found."""
        return self.code in (ExitCode.OK, ExitCode.UNREAD)


FINISHED = Ending("finished", ExitCode.OK, "The crawl reached its end.")
START_ERROR = Ending("start_error", ExitCode.FAILED, "The spider's start() raised an exception.")


def from_error(error: CrawlError) -> Ending:
    reason = "state_error" if isinstance(error, StateError) else "failed"
    return Ending(reason, error.exit_code, str(error))


def from_scrapy(reason: str) -> Ending:
    if reason == START_ERROR.reason:
        return START_ERROR
    if reason.startswith("closespider_"):
        return Ending(reason, ExitCode.OK, f"The crawl stopped at the limit {reason.upper()}.")
    cause = "was interrupted" if reason == "shutdown" else f"was stopped ({reason})"
    # A spider may close itself as "finished", which does not make it so.
    reason = "stopped" if reason == FINISHED.reason else reason
    return Ending(reason, ExitCode.UNFINISHED, f"The crawl {cause} with work left.")


def at_limit(cap: str) -> Ending:
    return Ending("page_cap", ExitCode.OK, f"The crawl stopped at your limit, {cap}.")


def at_cap(max_pages: int, is_default: bool) -> Ending:
    cap = f"max_pages={max_pages}"
    if not is_default:
        return at_limit(cap)
    message = f"The crawl stopped at the default cap, {cap}. Raise it, or set it to 0 for none."
    return Ending("page_cap", ExitCode.UNFINISHED, message)


def site_down(origin: str, seconds: float, cause: str) -> Ending:
    message = (
        f"{origin} stayed down for more than {seconds:g} s ({cause}). Resume when it is back, "
        "or wait longer with SITECRAWLER_OUTAGE_TIMEOUT."
    )
    return Ending("site_down", ExitCode.UNFINISHED, message)


def proxy_down(cause: str, has_worked: bool) -> Ending:
    message = f"The crawl cannot go on, since {cause}. Mend the proxy or give another, then resume."
    return Ending("proxy_down", ExitCode.UNFINISHED if has_worked else ExitCode.FAILED, message)


def start_failed(message: str | None) -> Ending:
    listed = (
        "No URL of the list could be fetched. To try them again, resume with -a retry_dead=true"
    )
    return Ending("start_failed", ExitCode.FAILED, message or listed)


_START_ADVICE = {
    "robots": "robots.txt forbids it. Start from a URL that it allows or, on a site of your own, "
    "set ROBOTSTXT_OBEY=False.",
    "not_html": "it is not an HTML page ({detail}). Give the URL of a page, a sitemap or a feed.",
    "sign_in": "{detail}. Check that this user may see it.",
    "tls_error": "its TLS certificate or handshake was refused ({detail}). Try http://, trust "
    "its authority with SSL_CERT_FILE, or set DOWNLOAD_VERIFY_CERTIFICATES=False.",
    "client_certificate": "its server asks for a client certificate that the crawl does not have "
    "({detail}). Set SITECRAWLER_CLIENT_CERT to the PEM file of one that it accepts.",
    "proxy_error": "{detail}. Check the proxy, and that it can reach the site.",
    "http_error": "it answered {detail}. Check the URL in a browser.",
    "dns_error": "its host name was not found ({detail}). Check the spelling and the network.",
    "connection_error": "the host is unreachable ({detail}). Check the URL, its scheme and port, "
    "and that the site is up.",
    "parse_error": "reading it raised {detail}. Mend that, then resume with -a retry_dead=true",
    "host_down": "{detail}. Resume when it is back.",
    "render_failed": "the browser could not show it ({detail}).",
    "excluded": "{detail}.",
    "dropped": "a component of yours dropped its request ({detail}).",
    "timeout": "the host is unreachable or too slow ({detail}). Check that the site is up, or "
    "raise DOWNLOAD_TIMEOUT.",
}
# Servers also turn away a client with no certificate in these ways, which do not say so.
_MAY_WANT_A_CERTIFICATE = re.compile(r"HTTP (400|403|49[56])|handshake failure|disconnected|reset")


def why_no_start_page(start_url: str, entry: Entry, reason: Reason) -> str:
    if entry.outcome is Outcome.SITEMAP:
        return f"No URL of the sitemap {start_url} gave a page. It lists {entry.facts['detail']}."
    if reason == "off_site" and (kind := interstitial_named_by(entry.url)):
        return (
            f"The start URL {start_url} redirects to a {kind} page on another site, "
            f"{entry.url.partition('?')[0]}. The crawler does not get round such a page."
            + " To sign in, give it --cookies or --login-url."
            * (kind == "sign-in")
        )
    if reason == "off_site":
        return (
            f"The start URL {start_url} redirects out of scope, to {entry.url}. "
            f"To crawl that site, use -a start_url={entry.url}"
        )
    advice = _START_ADVICE.get(reason, "{detail}. Check the URL in a browser.")
    if reason == "robots" and "rendered" in entry.facts:
        advice = "{detail}. On a site of your own, set ROBOTSTXT_OBEY=False."
    if reason == "http_error" and "asks" in entry.facts:
        advice = "it answered {detail}."
    cause = advice.format(detail=entry.facts.get("detail", reason.value))
    if entry.url.startswith("https:") and _MAY_WANT_A_CERTIFICATE.search(cause):
        cause += " If the site asks for a client certificate, set SITECRAWLER_CLIENT_CERT."
    via = "" if entry.url == start_url else f", which leads to {entry.url},"
    return f"The start URL {start_url}{via} gave no page ({reason}): {cause}"
