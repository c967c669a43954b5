"""The reasons why a URL ended as it did, each with its meaning and remedy."""

from enum import Flag, StrEnum, auto
from typing import Self


class Trait(Flag):
    """A property that several reasons share, so that code need not list them."""

    NONE = 0
    TRAP = auto()
    # Only one link or spelling is refused: /a?utm_source=x may be forbidden, and /a allowed.
    PROVISIONAL = auto()
    # A request that fails for this reason is skipped, since nothing on the site is broken.
    NO_FAULT = auto()
    # The redirect chain reaches no page.
    ENDLESS = auto()
    # Each such URL may lead to more, so their number does not tell how much was left out.
    CUTS_A_CHAIN = auto()
    # Each such URL leads to more of them, so fetching them all may never end.
    MULTIPLIES = auto()
    # The page was fetched, and is left out of the feed as a proven variant.
    VARIANT = auto()
    # Content that exists, as far as anyone knows, is missing from the feed.
    GAP = auto()
    # The report does not list such URLs as left unchecked.
    ORDINARY = auto()


_EXEMPT = "resume with -s 'SITECRAWLER_TRAP_EXEMPT={family}'"
_RETRY = "resume with -a retry_dead=true; RETRY_TIMES sets the attempts"
_RECHECK = "open it in a browser, or resume with -a retry_dead=true"
_KEEP = f"{_EXEMPT}. For all variants, export pages -a keep=all"
_SITE = "only the site can mend this"


class Reason(StrEnum):
    """Why a URL has its outcome. Crawls store the values, so those must never change."""

    meaning: str
    remedy: str
    traits: Trait
    settings: tuple[str, ...]  # a resume that changes one gives these URLs another turn

    def __new__(
        cls,
        value: str,
        meaning: str = "",
        remedy: str = "",
        traits: Trait = Trait.NONE,
        settings: tuple[str, ...] = (),
    ) -> Self:
        reason = str.__new__(cls, value)
        reason._value_ = value
        reason.meaning, reason.remedy = meaning, remedy
        reason.traits, reason.settings = traits, settings
        return reason

    NONE = ""

    # Refused before any request.
    OFF_SITE = (
        "off_site",
        "it is outside the crawl's scope",
        "resume with that start_url too or, for a subdomain, crawl with -a subdomains=true",
        Trait.ORDINARY,
    )
    NOT_HTTP = "not_http", "it is not an http or https URL"
    INVALID_URL = "invalid_url", "it is not a valid URL", _SITE, Trait.ORDINARY
    ROBOTS = (
        "robots",
        "robots.txt forbids it",
        "on a site of your own, -s ROBOTSTXT_OBEY=False",
        Trait.PROVISIONAL | Trait.NO_FAULT,
        ("ROBOTSTXT_OBEY", "ROBOTSTXT_USER_AGENT", "USER_AGENT"),
    )
    EXCLUDED = "excluded", "it matches exclude", "resume with another -a exclude", Trait.PROVISIONAL
    NOT_INCLUDED = (
        "not_included",
        "it does not match include",
        "resume with another -a include",
        Trait.PROVISIONAL,
    )
    OUTSIDE_FOLDER = (
        "outside_folder",
        "it is outside the start URL's folder",
        "crawl without --folder",
        Trait.PROVISIONAL,
    )
    NOT_FOLLOWED = (
        "not_followed",
        "only a link leads to it, and links were not followed",
        "crawl without --no-follow",
        Trait.PROVISIONAL | Trait.ORDINARY,
    )
    MAX_DEPTH = (
        "max_depth",
        "it lies deeper than max_depth",
        "crawl with a higher -a max_depth",
        Trait.PROVISIONAL,
    )
    URL_TOO_LONG = (
        "url_too_long",
        "the URL is too long",
        "resume with a higher URLLENGTH_LIMIT",
        Trait.PROVISIONAL | Trait.GAP,
        ("URLLENGTH_LIMIT",),
    )
    ACTION = (
        "action",
        "requesting it may do something, such as sign out, delete or add to a cart",
        "resume with -s SITECRAWLER_FOLLOW_ACTIONS=True, or a pattern of the URLs to follow",
        Trait.PROVISIONAL | Trait.NO_FAULT,
        ("SITECRAWLER_FOLLOW_ACTIONS",),
    )
    EMAIL_LINK = "email_link", "it stands for an e-mail address", "", Trait.ORDINARY
    PAGE_CAP = (
        "page_cap",
        "the cap was reached first",
        "resume with a higher -a max_pages, or 0. With -a max_pages_per_site, raise that",
    )

    # Pagination by next_selector.
    NOT_NEXT = (
        "not_next",
        "it is not on the chain of next pages",
        "crawl without -a next_selector",
        Trait.PROVISIONAL,
    )
    NOT_FORWARD = (
        "not_forward",
        "its page number does not advance",
        "crawl without -a next_selector",
        Trait.PROVISIONAL,
    )
    NO_NEXT = "no_next", "the page has no next control"
    URL_SEEN = "url_seen", "the chain has been there"

    # Traps.
    BARREN_CHAIN = (
        "barren_chain",
        "it continues a run of pages with nothing new",
        _EXEMPT,
        Trait.TRAP | Trait.CUTS_A_CHAIN | Trait.MULTIPLIES,
    )
    BARREN_FAMILY = (
        "barren_family",
        "URLs like it have brought nothing new",
        _EXEMPT,
        Trait.TRAP,
    )
    EMPTY_CALENDAR = (
        "empty_calendar",
        "it lies in a calendar, where URLs like it have no content",
        _EXEMPT,
        Trait.TRAP | Trait.CUTS_A_CHAIN | Trait.MULTIPLIES,
    )
    FILTER_COMBINATION = (
        "filter_combination",
        "URLs like it only sort or filter what other pages list",
        _EXEMPT,
        Trait.TRAP | Trait.MULTIPLIES,
    )
    GROWING_PATH = (
        "growing_path",
        "its path keeps growing over the same content",
        _EXEMPT,
        Trait.TRAP | Trait.CUTS_A_CHAIN | Trait.MULTIPLIES,
    )
    REPEATED_CONTENT = (
        "repeated_content",
        "URLs like it keep repeating other pages",
        _EXEMPT,
        Trait.TRAP,
    )
    RETURN_URL = (
        "return_url",
        "it only carries the address of the page that links to it",
        _EXEMPT,
        Trait.TRAP | Trait.MULTIPLIES,
    )
    SESSION_ID = (
        "session_id",
        "it differs from a fetched URL only in a part that does not matter",
        _EXEMPT,
        Trait.TRAP | Trait.MULTIPLIES,
    )

    # Variants.
    SAME_PAGE = (
        "same_page",
        "it is its original, but for a clock, a widget or the way to it",
        _KEEP,
        Trait.VARIANT,
    )
    OTHER_VIEW = (
        "other_view",
        "it repeats other pages, as a print view or a revision does",
        _KEEP,
        Trait.VARIANT,
    )
    REARRANGED_LIST = (
        "rearranged_list",
        "it only sorts or filters what other pages list",
        _KEEP,
        Trait.VARIANT,
    )
    TOOL_PAGE = (
        "tool_page",
        "it is a form or is marked noindex, and has no content of its own",
        _KEEP,
        Trait.VARIANT,
    )
    EMPTY_PAGE = (
        "empty_page",
        "it is one of endless pages with nothing of their own, as an empty day is",
        _KEEP,
        Trait.VARIANT,
    )
    UNDECIDED = "undecided", "it was fetched, and waits in case a later page is its original"

    # Responses.
    DUPLICATE_CONTENT = (
        "duplicate_content",
        "a reader sees the same as on its original, which is in the feed",
    )
    NEAR_DUPLICATE = "near_duplicate", "it nearly repeats another page, and stays in the feed"
    AS_GUEST = (
        "as_guest",
        "its link may act, so it was fetched without your session, and members may see more",
        "resume with a SITECRAWLER_FOLLOW_ACTIONS that matches it",
    )
    WRONG_LENGTH = (
        "wrong_length",
        "it came whole twice, but short of its Content-Length or with no last chunk",
        _SITE,
    )
    OPEN_ENDED = (
        "open_ended",
        "it has no length and no closing tag, so the server may always cut it off there",
        "compare its end with the page in a browser",
    )
    NO_ITEM = "no_item", "it was read, and your spider yielded no item for it that was kept"
    NOT_HTML = "not_html", "it is not an HTML page", "", Trait.NO_FAULT | Trait.ORDINARY
    TOO_LARGE = (
        "too_large",
        "its body is over the limit",
        "resume with a higher DOWNLOAD_MAXSIZE (for a sitemap, SITECRAWLER_SITEMAP_MAXSIZE)",
        Trait.NO_FAULT | Trait.GAP,
        ("DOWNLOAD_MAXSIZE", "SITECRAWLER_SITEMAP_MAXSIZE"),
    )
    TOO_NESTED = (
        "too_nested",
        "its tags nest too deep, or would cost too much to parse",
        "resume with a higher SITECRAWLER_MAX_NESTING",
        Trait.NO_FAULT | Trait.GAP,
        ("SITECRAWLER_MAX_NESTING",),
    )
    LOCKED_DOCUMENT = (
        "locked_document",
        "the Office file or the PDF needs a password",
        "",
        Trait.NO_FAULT,
    )
    BROKEN_DOCUMENT = "broken_document", "the document cannot be read", _SITE, Trait.NO_FAULT
    GONE = (
        "gone",
        "the earlier crawl had it, but it answers 404 or 410 and nothing led to it",
        "",
        Trait.ORDINARY,
    )
    TOO_MANY_LINKS = (
        "too_many_links",
        "not all its links were read",
        "crawl with a higher SITECRAWLER_MAX_LINKS",
        Trait.GAP,
    )
    DROPPED = "dropped", "a middleware or pipeline of yours dropped it", "", Trait.NO_FAULT
    NO_SITEMAP = "no_sitemap", "there is no sitemap here", "", Trait.ORDINARY

    # Buttons, menus and forms.
    WRONG_GUESS = (
        "wrong_guess",
        "it was read from a script, a menu or a form, and the site has no such page",
        "",
        Trait.ORDINARY,
    )
    HIDDEN_LIST = (
        "hidden_list",
        "more of its list lies behind a control that was not used",
        "see its detail",
        Trait.GAP,
    )
    UNUSED_CONTROL = "unused_control", "it has a control that was not used, and may lead to more"

    # Replays.
    NOT_STORED = (
        "not_stored",
        "the replayed crawl did not store its response",
        "crawl and replay with -s HTTPCACHE_ENABLED=True",
        Trait.NO_FAULT,
    )
    NOT_CRAWLED = "not_crawled", "the replayed crawl had not fetched it", "resume that crawl"

    # Rendering.
    UNSETTLED = (
        "unsettled",
        "it is in the feed as it stood when its time in the browser was up",
        "crawl with a higher SITECRAWLER_RENDER_TIMEOUT",
    )
    SCROLL_LIMIT = (
        "scroll_limit",
        "it is in the feed as far as it was scrolled",
        "crawl with a higher SITECRAWLER_RENDER_SCROLLS and SITECRAWLER_RENDER_TIMEOUT",
        Trait.GAP,
    )
    RENDER_INCOMPLETE = (
        "render_incomplete",
        "it is in the feed, but may lack what its scripts would have added",
        "",
        Trait.GAP,
    )
    RENDER_FAILED = (
        "render_failed",
        "the browser could not show it",
        _RETRY + ", SITECRAWLER_RENDER_TIMEOUT the time",
    )

    # Signed-in crawls.
    SIGN_IN = (
        "sign_in",
        "it asks for a sign-in that the crawl does not have",
        "resume with the cookies or the sign-in of a user who may see it",
        Trait.NO_FAULT,
    )
    SIGN_IN_PAGE = "sign_in_page", "it is the sign-in form", "", Trait.NO_FAULT | Trait.ORDINARY
    SIGNED_OUT = (
        "signed_out",
        "it was asked for as the session ended, and may have ended it, so it goes last",
        "",
        Trait.NO_FAULT,
    )

    # Link checks.
    MISSING_ANCHOR = "missing_anchor", "its page has no element with that id or name", _SITE
    UNKNOWN_ANCHOR = (
        "unknown_anchor",
        "its page could not be read whole, or a script may add the anchor",
    )
    WRONG_TYPE = "wrong_type", "an HTML page answers in the file's place", _SITE
    BLOCKED = "blocked", "its site refuses robots, so it may well work for visitors", _RECHECK
    PRIVATE_ADDRESS = "private_address", "its address is more private than the site's"

    # Redirects.
    REDIRECTED = "redirected", "it redirects"
    REDIRECT_LOOP = "redirect_loop", "its redirects go round in a loop", _SITE, Trait.ENDLESS
    REDIRECT_LIMIT = (
        "redirect_limit",
        "its chain has too many hops",
        "resume with a higher REDIRECT_MAX_TIMES",
        Trait.PROVISIONAL | Trait.ENDLESS,
    )
    MISSING_LOCATION = "missing_location", "it redirects without a Location", _SITE, Trait.ENDLESS
    INVALID_LOCATION = (
        "invalid_location",
        "it redirects to a malformed Location",
        _SITE,
        Trait.ENDLESS,
    )
    NON_HTTP_LOCATION = (
        "non_http_location",
        "it redirects to something other than http or https",
        _SITE,
        Trait.ENDLESS,
    )

    # Failures.
    HTTP_ERROR = "http_error", "the server answered with an error", _SITE
    SOFT_404 = (
        "soft_404",
        "the site answers for it as for a URL that cannot exist, but with no error status",
        "if it is a real page, resume with -s SITECRAWLER_SOFT_404_ENABLED=False",
        Trait.NONE,
        ("SITECRAWLER_SOFT_404_ENABLED",),
    )
    TIMEOUT = "timeout", "it did not answer in time", _RETRY + ", DOWNLOAD_TIMEOUT the time"
    CONNECTION_ERROR = "connection_error", "the connection failed", _RETRY
    DNS_ERROR = "dns_error", "its host name was not found", _SITE
    TLS_ERROR = (
        "tls_error",
        "its certificate was refused",
        "-s DOWNLOAD_VERIFY_CERTIFICATES=False",
        Trait.NONE,
        ("DOWNLOAD_VERIFY_CERTIFICATES", "SITECRAWLER_CLIENT_CERT"),
    )
    CLIENT_CERTIFICATE = (
        "client_certificate",
        "its server asks for a client certificate that the crawl does not have",
        "resume with one that it accepts in SITECRAWLER_CLIENT_CERT",
        Trait.NO_FAULT | Trait.GAP,
        ("SITECRAWLER_CLIENT_CERT",),
    )
    PROXY_ERROR = "proxy_error", "no answer came through the proxy", _RETRY
    CUT_OFF = "cut_off", "its body was cut off or corrupt", _RETRY
    HOST_DOWN = "host_down", "its host stayed down", _RETRY
    UNAVAILABLE = (
        "unavailable",
        "it gave what the whole site gave for a while, such as a maintenance page",
        _RETRY,
        Trait.PROVISIONAL | Trait.ORDINARY,
    )
    PARSE_ERROR = "parse_error", "reading it raised an exception", _RETRY

    def remedy_for(self, trap: str, is_dead: bool) -> str:
        """Return the remedy for a URL, with its trap's pattern filled in for the shell."""
        if is_dead and "retry_dead" not in self.remedy:
            return _RETRY
        return self.remedy.replace("{family}", trap.replace(" ", "%20").replace("'", "'\\''"))


def reasons_with(trait: Trait) -> frozenset[Reason]:
    return frozenset(reason for reason in Reason if trait in reason.traits)


PATTERN_REASONS = (Reason.EXCLUDED, Reason.NOT_INCLUDED)
TRAP_REASONS = reasons_with(Trait.TRAP)
VARIANT_REASONS = reasons_with(Trait.VARIANT)
