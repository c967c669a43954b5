"""The checks of how pages are found: sitemaps, canonicals, translations, redirects and copies."""

from collections.abc import Iterator

from sitecrawler.ledger.notes import follows_links
from sitecrawler.ledger.packing import unpack_links
from sitecrawler.ledger.records import Outcome, Purpose
from sitecrawler.ledger.references import Check, Kind
from sitecrawler.output.audit import in_words
from sitecrawler.output.chains import starts_a_chain
from sitecrawler.output.findings.check import Checks, Finding, Severity
from sitecrawler.output.findings.site import Site
from sitecrawler.output.findings.translations import Translations
from sitecrawler.output.redirects import mismatches
from sitecrawler.output.tables import TABLES
from sitecrawler.utils.text import counted
from sitecrawler.utils.urls import is_http

checks = Checks(Severity.WORTH_MENDING)

_OF_A_SITEMAP = ("URL@", "Problem", "Sitemap@")


@checks.add(
    "redirect_mismatch",
    "Redirects that do not match the map",
    meaning="Your map names a new address for each of these, and a visitor does not get there.",
    remedy="Mend the redirect or the page that it leads to, or correct the map.",
    columns=("Old URL@", "Problem"),
    noun="URL",
    table="redirects",
)
def _mismatches(site: Site) -> Iterator[Finding]:
    for row in mismatches(site.archive):
        yield Finding(row.url, f"It should lead to {row.expected}, but {row.what_happens}")


@checks.add(
    "sitemap_error",
    "Sitemap entries that fail",
    meaning="The sitemap offers these to search engines, but they give no page.",
    remedy="Restore the page, or take it out of the sitemap.",
    columns=_OF_A_SITEMAP,
    noun="URL",
)
def _sitemap_errors(site: Site) -> Iterator[Finding]:
    for each in site.sitemap_entries:
        if each.problem:
            yield Finding(each.url, each.problem, each.sitemap)


@checks.add(
    "sitemap_noindex",
    "Hidden pages in the sitemap",
    meaning="The sitemap offers these to search engines, but each says noindex, so nobody finds it "
    "by searching.",
    remedy="If the page should be found, remove its noindex. Otherwise take it out of the sitemap.",
    columns=("Page@", "It says", "Sitemap@"),
)
def _hidden_pages_in_sitemaps(site: Site) -> Iterator[Finding]:
    for each in site.sitemap_entries:
        if says := site.noindex.get(each.id):
            yield Finding(each.url, f"It says {says}", each.sitemap, (each.url, says, each.sitemap))


@checks.add(
    "sitemap_blocked",
    "Sitemap entries that robots.txt forbids",
    meaning="The sitemap offers these to search engines, but robots.txt tells crawlers not to "
    "read them.",
    remedy="If the page should be found, allow it in robots.txt. Otherwise take it out of the "
    "sitemap.",
    columns=_OF_A_SITEMAP,
    noun="URL",
)
def _forbidden_urls_in_sitemaps(site: Site) -> Iterator[Finding]:
    for each in site.sitemap_entries:
        if each.is_forbidden:
            yield Finding(each.url, "robots.txt forbids it", each.sitemap)


@checks.add(
    "sitemap_redirect",
    "Sitemap entries that redirect",
    meaning="A sitemap should name the addresses that search engines are to list, and these are "
    "not the pages' own.",
    remedy="List the address at which the redirect ends.",
    columns=_OF_A_SITEMAP,
    noun="URL",
)
def _redirects_in_sitemaps(site: Site) -> Iterator[Finding]:
    for each in site.sitemap_entries:
        if each.redirects_to:
            yield Finding(each.url, f"It redirects to {each.redirects_to}", each.sitemap)


@checks.add(
    "bad_canonical",
    "Canonicals that name no proper page",
    meaning="A canonical names a page's main address. If that is no page that search engines may "
    "list, they guess, or list neither.",
    remedy="Point the canonical straight at a page that answers and has no noindex.",
    columns=("Canonical@", "Problem", "Named by@", "Title"),
    noun="URL",
    member="link to",
    html_id="canonicals",
)
def _bad_canonicals(site: Site) -> Iterator[Finding]:
    for page in site.pages:
        url = page.markup.canonical if page.markup else ""
        if url and (problem := _problem_of_canonical(site, url)):
            yield Finding(url, problem, page.url, (url, problem, page.url, page.title))


def _problem_of_canonical(site: Site, url: str) -> str:
    if not is_http(url):
        return "It is no web address"
    resolved = site.judge.resolve(url)
    if flaw := site.judge.flaw_of(resolved, Kind.CANONICAL):
        is_listed_as_broken = Check.ASSETS in site.judge.checks
        return f"It is broken: {in_words(flaw)}" * (flaw.is_broken and not is_listed_as_broken)
    if resolved.hops and resolved.url != url:
        return f"It redirects to {resolved.url}"
    end = resolved.end
    return "It says noindex" * bool(end and ("noindex" in end.facts or end.id in site.noindex))


@checks.add(
    "missing_hreflang_return_link",
    "Translations with no link back",
    meaning="Search engines ignore a translation (hreflang) unless both pages name each other, so "
    "visitors may land in the wrong language.",
    remedy="In the translation, add a <link rel=alternate hreflang> to the page.",
    columns=("Page@", "Language", "Its translation@"),
    noun="link",
    html_id="hreflang",
)
def _one_way_translations(site: Site) -> Iterator[Finding]:
    for source, language, url in Translations(site).one_way():
        detail = f"It does not link back to the page that names it as its translation ({language})"
        yield Finding(url, detail, source, (source, language, url))


@checks.add(
    "crawl_trap",
    "Endless or repeating URLs",
    meaning="Calendars, filters and the like offer ever more addresses with nothing new. Visitors "
    "rarely notice, but search engines spend their visits there, and your server its time.",
    remedy="Drop the “next” link where the content ends, answer 404 beyond it, or mark such links "
    "rel=nofollow. Do not copy a pattern into robots.txt, as real pages may share it.",
    columns=(
        *("What it is", "Example@", "Linked from@"),
        *("Why it was stopped", "URLs held back", "Pattern"),
    ),
    noun="trap",
    table="traps",
    html_id="traps",
)
def _traps(site: Site) -> Iterator[Finding]:
    for row in TABLES["traps"].rows(site.archive):
        example, source, about = (
            "".join(row["examples"][:1]),
            row["linked_from"],
            row["description"],
        )
        held = f"The crawl held back {counted(row['held_back'], 'URL')} like it"
        cells = about, example, source, row["evidence"], row["held_back"], row["pattern"]
        yield Finding(example, f"{held}: {about}" if about else held, source, cells)


@checks.add(
    "redirected_link",
    "Links that redirect",
    meaning="These work, but each step makes the visitor wait.",
    remedy="After a 301 or 308, link straight to where it ends, and keep the redirect for old "
    "bookmarks. Other redirects are temporary, and may be meant.",
    columns=("URL@", "Status", "Ends at@", "Steps", "Linked from@", "Link text"),
    noun="URL",
    member="link to",
    table="redirects",
    html_id="redirects",
)
def _redirected_links(site: Site) -> Iterator[Finding]:
    linked: dict[str, tuple[str, int, str, int]] = {}
    for entry in site.archive.entries([Outcome.REDIRECT]):
        if entry.purpose is not Purpose.PAGE or not starts_a_chain(entry):
            continue
        resolved = site.judge.resolve(entry.url, entry.id)
        if (hops := resolved.hops) and not site.judge.flaw_of(resolved, Kind.LINK):
            redirect = hops[0]["url"], hops[0]["status"], resolved.url, len(hops)
            if entry.linked:
                linked[entry.id] = redirect
            elif not (entry.is_start or "in_sitemap" in entry.facts):
                yield _redirected_link(redirect, entry.referrer, "")
    for _, kept in site.archive.stored("links") if linked else ():
        source, links = unpack_links(kept.links)
        for link in {link.id: link for link in links[::-1] if link.id in linked}.values():
            yield _redirected_link(linked[link.id], source, link.text)


def _redirected_link(redirect: tuple[str, int, str, int], source: str, text: str) -> Finding:
    url, status, end, steps = redirect
    detail = f"It redirects ({status}) to {end}, in {counted(steps, 'step')}"
    return Finding(url, detail, source, (*redirect, source, text))


@checks.add(
    "duplicate_content",
    "Duplicates",
    meaning="The same content under several addresses splits its links and its rank in searches.",
    remedy="Redirect each copy to the page, or give it a canonical that names the page. One that "
    "is marked as declared has a canonical or is a translation, and needs nothing.",
    columns=("Page@", "Copies@", "Likeness"),
    member="duplicate of",
    table="duplicates",
    html_id="duplicates",
)
def _duplicates(site: Site) -> Iterator[Finding]:
    deferring, translations = {page.url for page in site.pages if page.defers}, Translations(site)
    for row in TABLES["duplicates"].rows(site.archive):
        copy, original = row["url"], row["original"]
        likeness = "the same" if row["kind"] == "exact" else "nearly the same"
        is_declared = copy in deferring or original in deferring
        declared = ", as declared" * (is_declared or original in translations.of(copy))
        detail = f"It is {likeness} as {original}{declared}"
        yield Finding(copy, detail, "", (original, copy, likeness + declared))


@checks.add(
    "orphan_page",
    "Orphan pages",
    meaning="A sitemap or your list names these, but visitors cannot reach them from any page that "
    "was read. A page that was left out may link to them.",
    remedy="Link to the page or, if it is retired, take it out of the sitemap.",
    columns=("Page@", "Problem", "Sitemap@"),
    html_id="orphans",
)
def _orphans(site: Site) -> Iterator[Finding]:
    if not follows_links(site.archive.notes()):
        return
    inlinks, unlinked, starts = site.inlinks, {}, set()
    for entry in site.archive.entries():
        page_id = inlinks.page_at(entry.id)
        if entry.is_start:
            starts.add(page_id)
        elif ("line" in entry.facts or "in_sitemap" in entry.facts) and not inlinks[page_id]:
            unlinked[page_id] = entry.referrer
    for each in site.sitemap_entries:
        if not inlinks[page_id := inlinks.page_at(each.id)]:
            unlinked[page_id] = each.sitemap
    for page_id, sitemap in unlinked.items():
        page = site.archive.entry(page_id)
        if page and page.outcome is Outcome.PAGE and page_id not in starts:
            detail = "No other page links to it" + ", though your list names it" * (not sitemap)
            yield Finding(page.url, detail, sitemap)
