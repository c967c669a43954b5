"""The checks that divide up the tables `broken` and `unverified`, by `kind_of` in audit.py."""

from collections.abc import Iterator

from sitecrawler.output.findings.check import Checks, Finding, Severity
from sitecrawler.output.findings.site import Site

checks = Checks(Severity.BROKEN)

# The columns that a list may have between the URL and its sources, with the fields of `BadLink`.
_FIELDS = {
    "Status": "status",
    "Problem": "problem",
    "Why": "problem",
    "Ends at@": "end",
    "Steps": "steps",
    "Kind": "used_as",
}


def _add(
    kind: str,
    title: str,
    *,
    meaning: str,
    remedy: str,
    columns: tuple[str, ...] = ("URL@", "Status", "Problem"),
    html_id: str = "",
    severity: Severity = Severity.BROKEN,
) -> None:
    def find(site: Site) -> Iterator[Finding]:
        for link in site.bad_links[kind]:
            middle = (getattr(link, _FIELDS[name]) for name in columns[1:])
            cells = link.url, *middle, link.source, link.text
            yield Finding(link.url, link.detail, link.source, cells)

    checks.add(
        kind,
        title,
        meaning=meaning,
        remedy=remedy,
        columns=(*columns, "Linked from@", "Link text"),
        noun="URL",
        member="link to",
        table="broken" if severity is Severity.BROKEN else "unverified",
        html_id=html_id,
        severity=severity,
    )(find)


_add(
    "broken_link",
    "Broken links",
    meaning="A visitor who follows one of these links gets an error in place of a page.",
    remedy="Correct or remove the link. If the page has moved, also redirect its old address. A "
    "link on very many pages is in a menu or a footer, and one change mends them all.",
    columns=("Broken URL@", "Status", "Problem"),
    html_id="broken",
)
_add(
    "soft_404",
    "Soft 404s",
    meaning="These show the site's “not found” page, but answer that all is well. Visitors meet a "
    "dead end that the server's logs do not show, and search engines keep coming back.",
    remedy="Correct or remove the link, and have the server answer 404 for what does not exist.",
)
_add(
    "broken_redirect",
    "Redirects that end in an error",
    meaning="These addresses send a visitor on to another, which is a dead end.",
    remedy="Point the redirect at a page that exists, or remove it and the links to it.",
    columns=("URL@", "Ends at@", "Status", "Problem"),
    html_id="dead-ends",
)
_add(
    "redirect_loop",
    "Redirect loops, and redirects to nowhere",
    meaning="These redirects never reach a page. The browser gives up, and shows an error such as "
    "“too many redirects”.",
    remedy="In the server's redirect rules, find the step that leads back or nowhere, and point it "
    "at the page.",
    columns=("URL@", "Steps", "Problem"),
    html_id="loops",
)
_add(
    "long_redirect_chain",
    "Long redirect chains",
    meaning="These take more steps than the crawl follows. They may end at a page, but each step "
    "makes the visitor wait, and search engines give up on long chains.",
    remedy="Redirect the first address straight to the last.",
    columns=("URL@", "Steps", "Problem"),
)
_add(
    "broken_asset",
    "Missing images, scripts, styles and media",
    meaning="Pages load without these, so visitors see gaps, a wrong layout or dead buttons.",
    remedy="Put the file back, or correct its address in the page or stylesheet that uses it.",
    columns=("File@", "Kind", "Status", "Problem"),
    html_id="files",
)
_add(
    "broken_anchor",
    "Links to missing sections",
    meaning="The page opens, but at its top: nothing in it has the name that follows the #.",
    remedy="Correct the part after the #, or give the section that id again. Upper and lower case "
    "differ. If a script adds the section, the link may work all the same.",
    columns=("Link@", "Problem"),
    html_id="anchors",
)
_add(
    "broken_external_link",
    "Broken links to other sites",
    meaning="A visitor who follows one of these leaves your site, and gets an error.",
    remedy="Link to the page's new address or to an archived copy, or remove the link.",
    html_id="external",
)
_add(
    "broken_canonical_or_hreflang",
    "Canonicals and translations that are broken",
    meaning="Pages name these to search engines as their main address (canonical) or as a "
    "translation (hreflang). Visitors may not find the page, or not in their language.",
    remedy="Point the <link> tag in the page's head at an address that works.",
    columns=("Target@", "Kind", "Status", "Problem"),
    html_id="head",
)
_add(
    "unverified_link",
    "Links that could not be verified",
    meaning="These may well work for visitors. Their servers turned the crawler away, asked it to "
    "sign in, or gave no clear answer.",
    remedy="Open each in a browser.",
    columns=("URL@", "Status", "Why"),
    html_id="unverified",
    severity=Severity.UNSURE,
)
_add(
    "possible_soft_404",
    "Possible soft 404s",
    meaning="These lead to the front page or another real page, just as an address that cannot "
    "exist does. Each is a dead link, or an old name for that page.",
    remedy="Link to the page that was meant, and let the server answer 404 for missing ones.",
    severity=Severity.UNSURE,
)
