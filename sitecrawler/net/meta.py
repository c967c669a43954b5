"""The crawler's keys in Request.meta and flags in Response.flags, and what they imply."""

from scrapy import Request
from scrapy.http import Headers, HtmlResponse, Response
from scrapy.responsetypes import responsetypes

from sitecrawler.page.file_types import file_name, may_be_one_of
from sitecrawler.page.media import (
    HTML_TYPES,
    UNKNOWN_TYPES,
    may_be_sitemap,
    media_type,
)
from sitecrawler.utils.headers import header

# The start of these bodies is read, to tell a bot challenge or a sign-in form from an error.
BLOCK_PAGE_STATUSES = (403, 503)

# Keys of Request.meta.
PREFIX = "sitecrawler_"
# The leased entry that the request is for. Gone by the time that a callback sees the request.
LEASE = "sitecrawler_lease"
# Abandon any body but a 2xx HTML one at its headers.
HTML_ONLY = "sitecrawler_html_only"
# With HTML_ONLY: also read a body that may be a sitemap or a feed, up to this many bytes.
OR_SITEMAP = "sitecrawler_or_sitemap"
# With HTML_ONLY: also read a document of one of these kinds.
OR_DOCUMENTS = "sitecrawler_or_documents"
# Stop reading after this many bytes.
TRUNCATE_AT = "sitecrawler_truncate_at"
# "robots", "probe" or ELSEWHERE, for requests that the breaker leaves alone.
ROLE = "sitecrawler_role"
# The role of a request to another site on a page's behalf. It carries no cookie or password.
ELSEWHERE = "elsewhere"
# The request checks a file that a page loads, which a WARC stores whole from any site.
ASSET = "sitecrawler_asset"
# The most private `Realm` that the request may connect to.
REALM = "sitecrawler_realm"
# The `Cancellation` by which the sender may abandon the request.
CANCELLATION = "sitecrawler_cancellation"
# The earlier crawl's record and content, on a conditional request.
STORED = "sitecrawler_stored"
SENT_AT = "sitecrawler_sent_at"
FAILED_AT = "sitecrawler_failed_at"  # of the URL's last attempt
# The crawler made the request for itself, and it has no record.
OWN = "sitecrawler_own"
# The URLs whose put-aside cookies the request carries besides the jar's.
COOKIES_OF = "sitecrawler_cookies_of"
# How often the jar had admitted put-aside cookies when it gave the request its own.
ADMISSIONS = "sitecrawler_admissions"
# The jar's generation when the request was sent. See `Jar.generation`.
GENERATION = "sitecrawler_generation"
# One of the three values below. The login feature neither holds nor judges such a request.
SESSION = "sitecrawler_session"
SIGNING_IN, SIGNED_IN, ANONYMOUS = "signing in", "signed in", "anonymous"
# The request is anonymous, and carries no password or header of the user's either.
GUEST = "sitecrawler_guest"
# Its meta key `proxy` is not its own, but the one of `--proxy` or the environment.
CRAWLS_PROXY = "sitecrawler_crawls_proxy"
# aiohttp's signer, whose header goes in place of the request's Basic one. With None, neither goes.
DIGEST = "sitecrawler_digest"
# The server may be offered the client certificate.
CERTIFIED = "sitecrawler_certified"
# Do not reuse a kept-alive connection.
FRESH_CONNECTION = "sitecrawler_fresh_connection"
# The last bytes of the request's first response, if that had no length and no closing tag.
ENDING = "sitecrawler_ending"
# In Response.flags, as in Scrapy: the body had no stated length, and ended with the connection.
UNFRAMED = "partial"
# In Response.flags: such a page has no closing tag either, but has ended in this way twice.
OPEN_ENDED = "open_ended"
# In Response.flags: the body ended before its Content-Length or its last chunk.
SHORT = "dataloss"
# In Response.flags: a body of no stated length ended in a reset.
RESET = "reset"
# In Response.flags, as in Scrapy: the body was left unread, or read in part, on purpose.
STOPPED = "download_stopped"
# In Response.flags: the server sent a 304, and the body is the earlier crawl's.
NOT_MODIFIED = "not_modified"
# In Response.flags: the body is a document's text, as HTML.
DOCUMENT = "document"


def is_rate_limited(response: Response) -> bool:
    """Return whether the response is a 403 whose headers show that it stands for a 429."""
    return response.status == 403 and (
        "Retry-After" in response.headers
        or any(header(response.headers, f"{x}RateLimit-Remaining") == "0" for x in ("", "X-"))
    )


def wants_body(request: Request, status: int, headers: Headers) -> bool:
    """Return whether to read the body of a response with this status and these headers."""
    media = media_type(header(headers, "Content-Type"))
    if HTML_ONLY not in request.meta or wants_sitemap(request, status, media):
        return True
    may_be_a_page = media in HTML_TYPES or media in UNKNOWN_TYPES
    return 200 <= status < 300 and (may_be_a_page or wants_document(request, headers))


def wants_document(request: Request, headers: Headers, head: bytes = b"") -> bool:
    """Return whether the body may be a document to read. `head` is its start, once that is read."""
    kinds = request.meta.get(OR_DOCUMENTS, ())
    return bool(kinds) and may_be_one_of(kinds, *type_and_name(request.url, headers), head)


def type_and_name(url: str, headers: Headers) -> tuple[str, str]:
    """Return the Content-Type and the file's name."""
    return header(headers, "Content-Type"), file_name(url, header(headers, "Content-Disposition"))


def wants_sitemap(request: Request, status: int, media: str) -> bool:
    return OR_SITEMAP in request.meta and status == 200 and may_be_sitemap(media)


def response_class(url: str, headers: Headers, body: bytes) -> type[Response]:
    if media_type(header(headers, "Content-Type")) in HTML_TYPES:
        return HtmlResponse
    return responsetypes.from_args(headers=headers, url=url, body=body)
