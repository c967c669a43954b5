"""Each of the report's lists: what it is called, what it means for visitors and what to change."""

from sitecrawler.output.report.listing import Topic

_SOURCES = ("Linked from@", "Link text")
_FAULT = ("Status", "Problem")
_WRITES = "It resumes the crawl and writes pages.jsonl, unless you name another file with -O."
_EXEMPTION = ("Command$", "Warning")
_FIELDS = "pages --fields all"


def _broken(title: str, first: str, meaning: str, change: str, *middle: str) -> Topic:
    columns = (first + "@", *(middle or _FAULT), *_SOURCES)
    return Topic(title, "URL", columns, meaning, change, "link to", "broken")


BROKEN = {
    "broken": _broken(
        "Broken links",
        "Broken URL",
        "A visitor who follows one of these links gets an error in place of a page.",
        "Correct or remove the link. If the page has moved, also redirect its old address. A link "
        "on very many pages is in a menu or a footer, and one change mends them all.",
    ),
    "dead-ends": _broken(
        "Redirects that end in an error",
        "URL",
        "These addresses send a visitor on to another, which is a dead end.",
        "Point the redirect at a page that exists, or remove it and the links to it.",
        *("Ends at@", *_FAULT),
    ),
    "loops": _broken(
        "Redirect loops, and redirects to nowhere",
        "URL",
        "These redirects never reach a page. The browser gives up, and shows an error such as "
        "“too many redirects”.",
        "In the server's redirect rules, find the step that leads back or nowhere, and point it "
        "at the page.",
        *("Steps", "Problem"),
    ),
    "files": _broken(
        "Missing images, scripts, styles and media",
        "File",
        "Pages load without these, so visitors see gaps, a wrong layout or dead buttons.",
        "Put the file back, or correct its address in the page or stylesheet that uses it.",
        *("Kind", *_FAULT),
    ),
    "anchors": _broken(
        "Links to missing sections",
        "Link",
        "The page opens, but at its top: nothing in it has the name that follows the #.",
        "Correct the part after the #, or give the section that id again. Upper and lower case "
        "differ. If a script adds the section, the link may work all the same.",
        "Problem",
    ),
    "external": _broken(
        "Broken links to other sites",
        "URL",
        "A visitor who follows one of these leaves your site, and gets an error.",
        "Link to the page's new address or to an archived copy, or remove the link.",
    ),
    "head": _broken(
        "Canonicals and translations that are broken",
        "Target",
        "Pages name these to search engines as their main address (canonical) or as a translation "
        "(hreflang). Visitors may not find the page, or not in their language.",
        "Point the <link> tag in the page's head at an address that works.",
        *("Kind", *_FAULT),
    ),
}

WORTH_MENDING = {
    "sitemap-noindex": Topic(
        "Hidden pages in the sitemap",
        "page",
        ("Page@", "It says", "Sitemap@"),
        "The sitemap offers these to search engines, but each says noindex, so nobody finds it "
        "by searching.",
        "If the page should be found, remove its noindex. Otherwise take it out of the sitemap.",
        table=_FIELDS,
    ),
    "canonicals": Topic(
        "Canonicals that name no proper page",
        "URL",
        ("Canonical@", "Problem", "Named by@", "Title"),
        "A canonical names a page's main address. If that is no page that search engines may "
        "list, they guess, or list neither.",
        "Point the canonical straight at a page that answers and has no noindex.",
        "link to",
        "pages",
    ),
    "hreflang": Topic(
        "Translations with no link back",
        "link",
        ("Page@", "Language", "Its translation@"),
        "Search engines ignore a translation (hreflang) unless both pages name each other, so "
        "visitors may land in the wrong language.",
        "In the translation, add a <link rel=alternate hreflang> to the page.",
        table=_FIELDS,
    ),
    "traps": Topic(
        "Endless or repeating URLs",
        "trap",
        (
            "What it is",
            "Example@",
            "Linked from@",
            "Why it was stopped",
            "URLs held back",
            "Pattern",
            *_EXEMPTION,
        ),
        "Calendars, filters and the like offer ever more addresses with nothing new. Visitors "
        "rarely notice, but search engines spend their visits there, and your server its time.",
        "Drop the “next” link where the content ends, answer 404 beyond it, or mark such links "
        "rel=nofollow. Do not copy a pattern into robots.txt, as real pages may share it. To have "
        "a trap's URLs read, run its command. " + _WRITES,
        table="traps",
    ),
    "redirects": Topic(
        "Links that redirect",
        "URL",
        ("URL@", "Status", "Ends at@", "Steps", *_SOURCES),
        "These work, but each step makes the visitor wait.",
        "After a 301 or 308, link straight to where it ends, and keep the redirect for old "
        "bookmarks. Other redirects are temporary, and may be meant.",
        "link to",
        "redirects",
    ),
    "duplicates": Topic(
        "Duplicates",
        "page",
        ("Page@", "Copies@", "Likeness"),
        "The same content under several addresses splits its links and its rank in searches.",
        "Redirect each copy to the page, or give it a canonical that names the page. One that is "
        "marked as declared has a canonical or is a translation, and needs nothing.",
        "duplicate of",
        "duplicates",
    ),
    "untitled": Topic(
        "Missing titles",
        "page",
        ("Page@",),
        "Tabs, bookmarks and search results have no name for these pages.",
        "Give each a <title> that says what it is.",
        table="pages",
    ),
    "titles": Topic(
        "Repeated titles",
        "title",
        ("Title", "Pages@", "Heading"),
        "Visitors cannot tell these pages apart in tabs and search results.",
        "Give each its own <title>.",
        "page with",
        "pages",
    ),
    "no-h1": Topic(
        "Missing main headings",
        "page",
        ("Page@", "Title"),
        "People with screen readers jump to the main heading to learn what a page is about.",
        "Give each page an <h1>.",
        table=_FIELDS,
    ),
    "no-description": Topic(
        "Missing descriptions",
        "page",
        ("Page@", "Title"),
        "Search results and shared links show some scrap of the page in place of a summary.",
        "Give each a <meta name=description> of a sentence or two.",
        table="pages",
    ),
    "orphans": Topic(
        "Orphan pages",
        "page",
        ("Page@", "Sitemap@"),
        "A sitemap lists these, but visitors cannot reach them from any page that was read. "
        "A page that was left out may link to them.",
        "Link to the page or, if it is retired, take it out of the sitemap.",
    ),
}

UNSURE = {
    "unverified": Topic(
        "Links that could not be verified",
        "URL",
        ("URL@", "Status", "Why", *_SOURCES),
        "These may well work for visitors. Their servers turned the crawler away, asked it to "
        "sign in, or gave no clear answer.",
        "Open each in a browser.",
        "link to",
        "unverified",
    ),
}


VARIANT_KINDS = Topic(
    "Kinds of variant",
    "kind",
    ("What they are", "Example@", "Variants", "Pattern", *_EXEMPTION),
    change="to have the variants of one kind count as pages, run its command. " + _WRITES,
    table="variants",
)

PAGES = {
    "pages": Topic(
        "All pages", "page", ("Page@", "Title", "Clicks from the start", "Bytes"), table="pages"
    ),
    "noindex": Topic(
        "Pages hidden from search engines",
        "page",
        ("Page@", "Title", "It says"),
        "Each says noindex, in a meta tag or in the header X-Robots-Tag.",
        "Nothing, if that is meant.",
        table=_FIELDS,
    ),
    "slow": Topic("Slowest pages", "page", ("Page@", "Seconds until its response began")),
    "large": Topic("Largest pages", "page", ("Page@", "Bytes of HTML")),
}
