"""One vocabulary for logs, stats and tables. Stored crawls hold these values."""

from enum import StrEnum


class Outcome(StrEnum):
    QUEUED = "queued"
    UNREAD = "unread"  # a sitemap that the queue has not needed yet
    WAITING = "waiting"  # for its next attempt
    LEASED = "leased"
    PAGE = "page"
    DUPLICATE = "duplicate"
    REDIRECT = "redirect"
    BROKEN = "broken"
    DEAD = "dead"
    SKIPPED = "skipped"
    SITEMAP = "sitemap"


PENDING = frozenset({Outcome.QUEUED, Outcome.UNREAD, Outcome.WAITING, Outcome.LEASED})


class Reason(StrEnum):
    NONE = ""
    # Turned away at the gate.
    OFF_SITE = "off_site"
    NOT_HTTP = "not_http"
    INVALID_URL = "invalid_url"
    ROBOTS = "robots"
    EXCLUDED = "excluded"
    NOT_INCLUDED = "not_included"
    MAX_DEPTH = "max_depth"
    URL_TOO_LONG = "url_too_long"
    PAGE_CAP = "page_cap"
    # next_selector.
    NOT_NEXT = "not_next"
    NOT_FORWARD = "not_forward"
    NO_NEXT = "no_next"
    URL_SEEN = "url_seen"
    # Traps.
    BARREN_CHAIN = "barren_chain"
    BARREN_FAMILY = "barren_family"
    EMPTY_CALENDAR = "empty_calendar"
    FILTER_COMBINATION = "filter_combination"
    GROWING_PATH = "growing_path"
    REPEATED_CONTENT = "repeated_content"
    RETURN_URL = "return_url"
    SESSION_ID = "session_id"
    # Answered.
    DUPLICATE_CONTENT = "duplicate_content"
    NEAR_DUPLICATE = "near_duplicate"
    NOT_HTML = "not_html"
    TOO_LARGE = "too_large"
    TOO_NESTED = "too_nested"
    TOO_MANY_LINKS = "too_many_links"
    DROPPED = "dropped"
    NO_SITEMAP = "no_sitemap"
    # Redirects.
    REDIRECTED = "redirected"
    REDIRECT_LOOP = "redirect_loop"
    REDIRECT_LIMIT = "redirect_limit"
    MISSING_LOCATION = "missing_location"
    INVALID_LOCATION = "invalid_location"
    NON_HTTP_LOCATION = "non_http_location"
    # Failures.
    HTTP_ERROR = "http_error"
    TIMEOUT = "timeout"
    CONNECTION_ERROR = "connection_error"
    DNS_ERROR = "dns_error"
    TLS_ERROR = "tls_error"
    CUT_OFF = "cut_off"
    HOST_DOWN = "host_down"
    PARSE_ERROR = "parse_error"


TRAP_REASONS = frozenset(
    {
        Reason.BARREN_CHAIN,
        Reason.BARREN_FAMILY,
        Reason.EMPTY_CALENDAR,
        Reason.FILTER_COMBINATION,
        Reason.GROWING_PATH,
        Reason.REPEATED_CONTENT,
        Reason.RETURN_URL,
        Reason.SESSION_ID,
    }
)

# A resume that changes one of these settings gives the URLs with that reason another turn.
SETTINGS_BEHIND = {
    Reason.ROBOTS: ("ROBOTSTXT_OBEY", "ROBOTSTXT_USER_AGENT", "USER_AGENT"),
    Reason.URL_TOO_LONG: ("URLLENGTH_LIMIT",),
    Reason.TOO_LARGE: ("DOWNLOAD_MAXSIZE", "SITECRAWLER_SITEMAP_MAXSIZE"),
    Reason.TOO_NESTED: ("SITECRAWLER_MAX_NESTING",),
    Reason.TLS_ERROR: ("DOWNLOAD_VERIFY_CERTIFICATES",),
}
