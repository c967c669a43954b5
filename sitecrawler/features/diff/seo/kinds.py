"""The kinds of difference between two crawls, worst first, each with its meaning and remedy."""

from enum import Enum, StrEnum


class Severity(StrEnum):
    """How much a difference matters to a launch."""

    ERROR = "error"  # visitors or search engines lose a page
    WARNING = "warning"  # it may cost rank or visits
    NOTICE = "notice"


_ERROR, _WARNING, _NOTICE = Severity
_IF_MEANT = "Nothing, if it is meant."
_OLD_HOST = "Correct the site's address in its settings or templates."


class Kind(Enum):
    """A kind of difference. `what` is its name in the column of that name."""

    def __init__(
        self, severity: Severity, what: str, title: str, meaning: str, remedy: str = ""
    ) -> None:
        self.severity, self.what, self.title = severity, what, title
        self.meaning, self.remedy = meaning, remedy

    FORBIDDEN = (
        *(_ERROR, "robots.txt", "Pages that robots.txt now forbids"),
        "Search engines may no longer read pages that they could read before.",
        "Remove the new rule, or mend the server's error. A staging site's robots.txt must not go "
        "live with it.",
    )
    NOINDEX = (
        *(_ERROR, "robots", "Pages that now say noindex or nofollow"),
        "Search engines will drop these pages, or stop following their links.",
        "Remove the directive from the robots meta tag or the header X-Robots-Tag.",
    )
    FAILS = (
        *(_ERROR, "status", "URLs that no longer work"),
        "These pages, files and redirects worked before, and now end in an error.",
        "Bring each back, or redirect it with a 301 to its successor.",
    )
    GONE = (
        *(_ERROR, "", "Pages that are gone"),
        "No link leads to these addresses any more, or they now show another page.",
        "Link to the page again, or redirect its address with a 301 to its successor.",
    )
    MISDIRECTED = (
        *(_ERROR, "redirect", "Redirects to the wrong place"),
        "These now end at another page than before, at one that lacks their content, or on another "
        "host.",
        "Point each redirect at the page that has the content.",
    )
    CANONICAL_ELSEWHERE = (
        *(_ERROR, "canonical", "Canonicals that name another page"),
        "Search engines will list the page that is named, in place of this one.",
        "Let the canonical name the page itself, or what it named before.",
    )
    CANONICAL_ON_OLD_HOST = (
        *(_ERROR, "canonical", "Canonicals that name the old host"),
        "Search engines will keep listing the old host. That is right only if the new site is to "
        "be launched there.",
        _OLD_HOST,
    )
    HREFLANG_LOST = (
        *(_ERROR, "hreflang", "Translations that are lost or misdirected"),
        "Search engines may send visitors to a page in the wrong language.",
        "Restore each <link rel=alternate hreflang>, with the new site's address.",
    )
    BROKEN_LINK = (
        *(_ERROR, "links", "New broken links and files"),
        "These pages now link to or load a URL that does not work.",
        "Correct the address in the page.",
    )
    LINK_ELSEWHERE = (
        *(_ERROR, "links", "Links that now leave the site"),
        "These name another host in place of the site's own, such as that of a staging site.",
        _OLD_HOST,
    )
    EMPTIED = (
        *(_ERROR, "text", "Pages that have lost nearly all their text"),
        "The address works, but shows an empty page or an error message.",
        "Open the page. Its content may not have been carried over, or may now need JavaScript.",
    )
    DATA_LOST = (
        *(_ERROR, "structured_data", "Structured data that is lost"),
        "Search results lose their prices, ratings, breadcrumbs and other rich results.",
        "Restore the markup. JSON-LD that is not valid JSON counts as lost.",
    )
    TITLE_LOST = (
        *(_ERROR, "title", "Titles that are lost"),
        "Tabs, bookmarks and search results have no name for these pages.",
        "Restore the <title>.",
    )

    UNCHECKED = (
        *(_WARNING, "", "URLs that could not be compared"),
        "The new crawl did not get an answer that shows what became of these.",
        "Let the new crawl finish, or give it these URLs as a list.",
    )
    UNASKED = (
        *(_WARNING, "", "Moved pages whose old address was not tried"),
        "Their content has a new address. Nothing links to the old one, so the new crawl did not "
        "see whether it redirects.",
        "Give the new crawl the old addresses as a list.",
    )
    ROBOTS_TXT = (
        *(_WARNING, "robots.txt", "Other changes to robots.txt"),
        "Its rules or its sitemaps differ.",
        _IF_MEANT,
    )
    SITEMAP_FAILS = (
        *(_WARNING, "status", "Sitemaps that no longer work"),
        "Search engines can no longer read these lists of pages.",
        "Restore the sitemap, or submit its new address to them.",
    )
    UNLISTED = (
        *(_WARNING, "links", "Pages that have left the sitemaps"),
        "These are still pages of the site, but no sitemap tells search engines of them.",
        "List them again.",
    )
    REDIRECT = (
        *(_WARNING, "redirect", "Redirects to look at"),
        "These are temporary or longer where they were not, have gone, or were not followed.",
        "Use one 301 that leads straight to the page's successor.",
    )
    LINK_TO_OLD_HOST = (
        *(_WARNING, "links", "Links and files on the wrong host"),
        "These name the old host, or another in place of the site's own.",
        _OLD_HOST,
    )
    ORPHANED = (
        *(_WARNING, "links", "Pages that nothing links to any more"),
        "Only a sitemap or a list still leads to these, so visitors cannot find them.",
        "Link to the page again.",
    )
    NOFOLLOW = (
        *(_WARNING, "links", "Links that are now nofollow"),
        "Search engines may not follow these links to the site's own pages.",
        "Remove rel=nofollow.",
    )
    OG_LOST = (
        *(_WARNING, "og", "Open Graph tags that are lost"),
        "Shared links lose their picture, title or summary.",
        "Restore the <meta property=og:…> tags.",
    )
    ROBOTS = (
        *(_WARNING, "robots", "Other changes to robots directives"),
        "A page that was hidden may now be listed, or be shown in another way.",
        _IF_MEANT,
    )
    CANONICAL_LOST = (
        *(_WARNING, "canonical", "Canonicals that are lost"),
        "Search engines have to guess which of a page's addresses to list.",
        "Restore the <link rel=canonical>.",
    )
    TEXT_LOST = (
        *(_WARNING, "text", "Pages that have lost most of their text"),
        "The address works, but what it was found for may be gone.",
        "Open the page. Its content may not have been carried over.",
    )
    TITLE = (
        *(_WARNING, "title", "Changed titles"),
        "The title is the headline in search results, and bears on a page's rank.",
        _IF_MEANT,
    )
    H1_LOST = (
        *(_WARNING, "h1", "Main headings that are lost or repeated"),
        "Search engines and screen readers learn from the one h1 what a page is about.",
        "Give the page one <h1>.",
    )
    DESCRIPTION_LOST = (
        *(_WARNING, "description", "Descriptions that are lost"),
        "Search results show some scrap of the page in place of a summary.",
        "Restore the <meta name=description>.",
    )
    DATA_REDUCED = (
        *(_WARNING, "structured_data", "Structured data that has lost properties"),
        "A rich result is shown only if its required properties are there.",
        "Restore the properties.",
    )

    MOVED = _NOTICE, "status", "Moved pages", "Each redirects for good to its new address."
    ADDED = _NOTICE, "", "Added pages", "Only the new crawl has these."
    STATUS = _NOTICE, "status", "Changed statuses", "These work, with another status than before."
    CANONICAL = _NOTICE, "canonical", "New canonicals", "These pages now name themselves."
    HREFLANG = _NOTICE, "hreflang", "New translations", "These pages name further translations."
    DATA = _NOTICE, "structured_data", "Changed structured data", "It has new or other values."
    H1 = _NOTICE, "h1", "Changed main headings", "The h1 is new, or has another text."
    DESCRIPTION = _NOTICE, "description", "Changed descriptions", "The summary is new or differs."
    TEXT = _NOTICE, "text", "Changed text", "These lines are gone or new."
    PICTURES = _NOTICE, "pictures", "Changed pictures", "These pictures are gone or new."
    LINKS = _NOTICE, "links", "Changed links", "These links are gone or new."
    CONTENT = _NOTICE, "", "Changed content", "The page or a column of its row differs."
