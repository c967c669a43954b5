"""The checks of what each page's own HTML says."""

from collections import Counter
from collections.abc import Callable, Iterator

from sitecrawler.config.scope import site_of
from sitecrawler.output.findings.check import Checks, Finding, Severity
from sitecrawler.output.findings.pages import Page
from sitecrawler.output.findings.site import Site
from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import is_http

checks = Checks(Severity.WORTH_MENDING)

_LONGEST_TITLE = 60
_WITH_TITLE = ("Page@", "Title")


@checks.add(
    "mixed_content",
    "Mixed content",
    meaning="Secure pages load these, or send a form to them, over plain http. Browsers block "
    "that, or warn that the page is not secure.",
    remedy="Change http:// to https:// in the address, and see that it still works.",
    columns=("Insecure URL@", "Kind", "Used by@", "Title"),
    noun="URL",
    member="use of",
)
def _mixed_content(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        for url, use in markup.insecure.items():
            detail = f"An https page uses it over plain http ({use})"
            yield Finding(url, detail, page.url, (url, use, page.url, page.title))


@checks.add(
    "missing_title",
    "Missing titles",
    meaning="Tabs, bookmarks and search results have no name for these pages.",
    remedy="Give each a <title> that says what it is.",
    columns=("Page@",),
    html_id="untitled",
)
def _missing_titles(site: Site) -> Iterator[Finding]:
    return (Finding(page.url, "It has no title") for page in site.rows() if not page.title)


@checks.add(
    "duplicate_title",
    "Repeated titles",
    meaning="Visitors cannot tell these pages apart in tabs and search results.",
    remedy="Give each its own <title>.",
    columns=("Title", "Pages@", "Heading"),
    noun="title",
    member="page with",
    html_id="titles",
)
def _repeated_titles(site: Site) -> Iterator[Finding]:
    for page, title, pages in _repeated(site, lambda page: page.title):
        heading = page.markup.h1[:100] if page.markup else ""
        detail = f"{pages:,} pages have the title “{title}”"
        yield Finding(page.url, detail, "", (title, page.url, heading))


@checks.add(
    "long_title",
    "Long titles",
    meaning=f"Search results cut a title off at about {_LONGEST_TITLE} characters.",
    remedy="Shorten the <title>, or put what matters first.",
    columns=(*_WITH_TITLE, "Characters"),
)
def _long_titles(site: Site) -> Iterator[Finding]:
    for page in site.rows():
        if (length := len(page.title)) > _LONGEST_TITLE:
            detail = f"Its title has {counted(length, 'character')}: “{page.title}”"
            yield Finding(page.url, detail, "", (page.url, page.title, length))


@checks.add(
    "missing_h1",
    "Missing main headings",
    meaning="People with screen readers jump to the main heading to learn what a page is about.",
    remedy="Give each page an <h1>.",
    columns=_WITH_TITLE,
    html_id="no-h1",
)
def _missing_h1s(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        if not markup.h1:
            yield Finding(page.url, "It has no <h1> with text", "", (page.url, page.title))


@checks.add(
    "multiple_h1",
    "Several main headings",
    meaning="With more than one <h1>, screen readers and search engines cannot tell which says "
    "what the page is about.",
    remedy="Keep one <h1>, and make the others <h2>.",
    columns=(*_WITH_TITLE, "Main headings"),
)
def _multiple_h1s(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        if (count := markup.h1_count) > 1:
            detail = f"It has {count:,} <h1> headings"
            yield Finding(page.url, detail, "", (page.url, page.title, count))


@checks.add(
    "missing_description",
    "Missing descriptions",
    meaning="Search results and shared links show some scrap of the page in place of a summary.",
    remedy="Give each a <meta name=description> of a sentence or two.",
    columns=_WITH_TITLE,
    html_id="no-description",
)
def _missing_descriptions(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        if not markup.description:
            yield Finding(page.url, "It has no meta description", "", (page.url, page.title))


@checks.add(
    "duplicate_description",
    "Repeated descriptions",
    meaning="Search results show the same summary for each of these pages, or none of yours.",
    remedy="Give each its own <meta name=description>.",
    columns=("Description", "Pages@", "Title"),
    noun="description",
    member="page with",
)
def _repeated_descriptions(site: Site) -> Iterator[Finding]:
    repeated = _repeated(site, lambda page: page.markup.description if page.markup else "")
    for page, description, pages in repeated:
        detail = f"{pages:,} pages have the description “{description}”"
        yield Finding(page.url, detail, "", (description, page.url, page.title))


@checks.add(
    "missing_alt",
    "Pictures with no alt text",
    meaning="People with screen readers hear a file's name or nothing, and search engines cannot "
    "tell what the picture shows.",
    remedy='Give the <img> an alt that says what it shows, or alt="" if it only decorates.',
    columns=("Picture@", "Shown on@", "Title"),
    noun="picture",
    member="use of",
)
def _pictures_without_alt(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        for url in markup.without_alt:
            yield Finding(url, "It has no alt attribute", page.url, (url, page.url, page.title))


@checks.add(
    "missing_og_image",
    "Missing pictures for shared links",
    meaning="The site has Open Graph tags, but a link to one of these pages gets no picture of "
    "your choice in social networks and chats.",
    remedy="Add a <meta property=og:image> with the picture's whole address, from https:// on.",
)
def _missing_og_images(site: Site) -> Iterator[Finding]:
    tagged = {site_of(page.url) for page, markup in site.rows_with_markup() if markup.has_og}
    for page, markup in site.rows_with_markup() if tagged else ():
        image = markup.og_image
        if not image and site_of(page.url) in tagged:
            yield Finding(page.url, "It has no og:image")
        elif image and not is_http(image.lower()):
            yield Finding(page.url, f"Its og:image is not an absolute URL: {image}")


@checks.add(
    "noindex",
    "Pages hidden from search engines",
    meaning="Each says noindex, in a meta tag or in the header X-Robots-Tag.",
    remedy="Nothing, if that is meant.",
    columns=(*_WITH_TITLE, "It says"),
    severity=Severity.NOTICE,
)
def _hidden_pages(site: Site) -> Iterator[Finding]:
    for page, markup in site.rows_with_markup():
        if says := markup.noindex:
            yield Finding(page.url, f"It says {says}", "", (page.url, page.title, says))


def _repeated(site: Site, text_of: Callable[[Page], str]) -> Iterator[tuple[Page, str, int]]:
    """Yield each page whose text another has too, with the text and its number of pages."""

    def texts() -> Iterator[tuple[Page, str]]:
        return ((page, text) for page in site.rows() if (text := text_of(page)) and not page.defers)

    counts = Counter(hash(text) for _, text in texts())
    for page, text in texts():
        if (pages := counts[hash(text)]) > 1:
            yield page, text, pages
