"""Each reason in words, and what would change it."""

from sitecrawler.model.reasons import Reason
from sitecrawler.model.records import REFUSED

_EXEMPT = "resume with -s 'SITECRAWLER_TRAP_EXEMPT={family}' or -s SITECRAWLER_TRAPS_ENABLED=False"
_RETRY = "resume with -a retry_dead=true; RETRY_TIMES sets the attempts"
_SITE = "only the site can mend this"

MEANINGS: dict[str, tuple[str, str]] = {
    Reason.OFF_SITE: (
        "it is outside the crawl's scope",
        "crawl with that start_url or, for a subdomain, with -a subdomains=true",
    ),
    Reason.NOT_HTTP: ("it is not an http or https URL", ""),
    Reason.INVALID_URL: ("it is not a valid URL", _SITE),
    Reason.ROBOTS: ("robots.txt forbids it", "on a site of your own, -s ROBOTSTXT_OBEY=False"),
    Reason.EXCLUDED: ("it matches exclude", "crawl with another -a exclude"),
    Reason.NOT_INCLUDED: ("it does not match include", "crawl with another -a include"),
    Reason.MAX_DEPTH: ("it lies deeper than max_depth", "crawl with a higher -a max_depth"),
    Reason.URL_TOO_LONG: ("the URL is too long", "resume with a higher URLLENGTH_LIMIT"),
    Reason.PAGE_CAP: ("the cap was reached first", "resume with a higher -a max_pages, or 0"),
    Reason.NOT_NEXT: ("it is not on the chain of next pages", "crawl without -a next_selector"),
    Reason.NOT_FORWARD: ("its page number does not advance", "crawl without -a next_selector"),
    Reason.BARREN_CHAIN: ("it continues a run of pages with nothing new", _EXEMPT),
    Reason.BARREN_FAMILY: (
        "only pages with nothing new link to it, and its like bring nothing",
        _EXEMPT,
    ),
    Reason.EMPTY_CALENDAR: ("it lies in a calendar, far from any content", _EXEMPT),
    Reason.FILTER_COMBINATION: ("it only combines known filters", _EXEMPT),
    Reason.GROWING_PATH: ("its path keeps growing over the same content", _EXEMPT),
    Reason.REPEATED_CONTENT: ("its like keep repeating other pages", _EXEMPT),
    Reason.RETURN_URL: ("it only carries the address of the page that links to it", _EXEMPT),
    Reason.SESSION_ID: (
        "it differs from a fetched URL only in a part that does not matter",
        _EXEMPT,
    ),
    Reason.DUPLICATE_CONTENT: (
        "a reader sees the same as on its original, which is in the feed",
        "",
    ),
    Reason.NEAR_DUPLICATE: ("it nearly repeats another page, and stays in the feed", ""),
    Reason.NOT_HTML: ("it is not an HTML page", ""),
    Reason.TOO_LARGE: (
        "its body is over the limit",
        "resume with a higher DOWNLOAD_MAXSIZE (for a sitemap, SITECRAWLER_SITEMAP_MAXSIZE)",
    ),
    Reason.TOO_NESTED: ("its tags nest too deep", "resume with a higher SITECRAWLER_MAX_NESTING"),
    Reason.TOO_MANY_LINKS: (
        "not all its links were read",
        "crawl with a higher SITECRAWLER_MAX_LINKS",
    ),
    Reason.DROPPED: ("a middleware or pipeline of yours dropped it", ""),
    Reason.NO_SITEMAP: ("there is no sitemap here", ""),
    Reason.REDIRECTED: ("it redirects", ""),
    Reason.REDIRECT_LOOP: ("its redirects go round in a loop", _SITE),
    Reason.REDIRECT_LIMIT: (
        "its chain has too many hops",
        "resume with a higher REDIRECT_MAX_TIMES",
    ),
    Reason.MISSING_LOCATION: ("it redirects without a Location", _SITE),
    Reason.INVALID_LOCATION: ("it redirects to a malformed Location", _SITE),
    Reason.NON_HTTP_LOCATION: ("it redirects to something other than http or https", _SITE),
    Reason.HTTP_ERROR: ("the server answered with an error", _SITE),
    Reason.TIMEOUT: ("it did not answer in time", _RETRY + ", DOWNLOAD_TIMEOUT the time"),
    Reason.CONNECTION_ERROR: ("the connection failed", _RETRY),
    Reason.DNS_ERROR: ("its host name was not found", _SITE),
    Reason.TLS_ERROR: ("its certificate was refused", "-s DOWNLOAD_VERIFY_CERTIFICATES=False"),
    Reason.CUT_OFF: ("its body was cut off or corrupt", _RETRY),
    Reason.HOST_DOWN: ("its host stayed down", _RETRY),
    Reason.PARSE_ERROR: ("reading it raised an exception", _RETRY),
}


def remedy_for(reason: str, group: str, is_dead: bool) -> str:
    if group == REFUSED:
        return "sign in or be let in by the site, then resume with -a retry_dead=true"
    remedy = MEANINGS.get(reason, ("", ""))[1]
    if is_dead and "retry_dead" not in remedy:
        return _RETRY
    return remedy.replace("{family}", group.replace("'", "'\\''"))
