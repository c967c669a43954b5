"""One page that stands in for many listed URLs is named, and a refresh deletes nothing for it."""

import pytest

import sitecrawler
from fixtures.pages import page, prose, urlset
from fixtures.server import Reply, redirect
from fixtures.simulation import Simulation

PAYWALL = page("Vain tilaajille", ("/", "Etusivu"))
SIGN_IN = page("Kirjaudu", "/", body="<form method=post><input type=password name=p></form>")
OPEN = [f"/news/{n}" for n in range(30)]
SECTIONS = {
    "slugs": [f"/plus/{prose(n, 3)[:-1].replace(' ', '-')}" for n in range(8)],
    "ids": [f"/plus/{n}/" for n in range(8)],
    "queries": [f"/read.php?id={n}" for n in range(8)],
}
PLUS = SECTIONS["slugs"]


def paper(links, block=None):
    """Return a site in which each link gives `block`, or else a page of its own."""
    site = {path: page(f"Story {path}", "/") for path in OPEN}
    site |= {path: block or page(f"Story {path}", "/") for path in links}
    home = page("Home", *((path, prose(path, 4)) for path in site))
    return site | {"/": home, "/tilaa": PAYWALL}


def crawl(site, folder, order=0, night=0, **options):
    server = Simulation(site, order)
    server.folder = folder
    server.epoch += night * 86_400
    server.crawl(**options)
    return sitecrawler.open_crawl(folder)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("block", [PAYWALL, redirect("/tilaa", 302)], ids=["in place", "redirect"])
@pytest.mark.parametrize("section", SECTIONS)
def test_a_paywall_in_any_words_is_named(tmp_path, section, block, order):
    (warning,) = crawl(paper(SECTIONS[section], block=block), tmp_path, order).warnings
    # One of the URLs that give it in place is its row.
    assert f"for {7 if block == PAYWALL else 8} other URLs" in warning and "paywall" in warning


@pytest.mark.parametrize("stores_html", [True, False])
@pytest.mark.parametrize("section", SECTIONS)
def test_a_paywall_is_named_if_only_a_sitemap_lists_its_urls(tmp_path, section, stores_html):
    urls = ["http://site.test" + path for path in SECTIONS[section]]
    site = paper([]) | dict.fromkeys(SECTIONS[section], PAYWALL)
    site["/sitemap.xml"] = Reply(urlset(urls), headers={"Content-Type": "text/xml"})
    (warning,) = crawl(site, tmp_path, SITECRAWLER_STORE_HTML=stores_html).warnings
    assert "for 7 other URLs" in warning


def copies_under_session_ids():
    site = {f"/about?s={n}": page("About") for n in range(8)}
    return site | {path: page(path, (f"/about?s={n % 8}", "Us")) for n, path in enumerate(OPEN)}


def aliases():
    names = ["strcpy", "strncpy", "stpcpy", "strcat", "strncat", "strlcpy", "strlcat"]
    site = {f"/man/{name}.html": page("Strings", body=", ".join(names)) for name in names}
    return site | {OPEN[0]: page("Index", *site)}


def mirrors():
    site = {f"/v{n}/intro.html": page("Welcome") for n in range(8)}
    return site | {OPEN[0]: page("Versions", *((path, path) for path in site))}


def merged_pages():
    return paper(PLUS, block=redirect("/tilaa", 301))


def dead_links_that_lead_home():
    return paper(PLUS, block=redirect("/", 302))


@pytest.mark.parametrize(
    "more", [copies_under_session_ids, aliases, mirrors, merged_pages, dead_links_that_lead_home]
)
def test_true_copies_give_no_warning(tmp_path, more):
    found = crawl(paper([]) | more(), tmp_path)
    assert len([*found.table("duplicates"), *found.table("redirects")]) >= 5
    assert found.warnings == []


class Nights:
    """A first crawl of the paper, and its refreshes into one Markdown folder."""

    def __init__(self, folder):
        self.folder, self.night = folder, 0
        crawl(paper(PLUS), folder / "0", markdown_dir=str(folder / "out"))

    def refresh(self, site, **options):
        """Return how many of the section's files still have their story."""
        self.night += 1
        since, out = self.folder / str(self.night - 1), self.folder / "out"
        job = self.folder / str(self.night)
        found = crawl(site, job, 0, self.night, since=str(since), markdown_dir=str(out), **options)
        self.warnings = found.warnings
        return sum("Story /plus" in each.read_text() for each in out.rglob("*.md"))


@pytest.mark.parametrize(
    ("block", "kept"), [(PAYWALL, 7), (redirect("/tilaa", 302), 8)], ids=["in place", "redirect"]
)
def test_files_stay_while_the_site_lists_their_pages(tmp_path, block, kept):
    nights, blocking = Nights(tmp_path), paper(PLUS, block=block)
    assert nights.refresh(blocking) == nights.refresh(blocking) == kept
    assert nights.refresh(paper(PLUS)) == 8
    assert nights.refresh(blocking) == kept
    assert nights.refresh(blocking | paper([])) == 0


@pytest.mark.parametrize(
    ("block", "kept"), [(PAYWALL, 7), (redirect("/", 302), 8)], ids=["in place", "sent home"]
)
def test_two_earlier_pages_are_evidence_enough(tmp_path, block, kept):
    nights, blocking = Nights(tmp_path), paper(PLUS) | dict.fromkeys(PLUS[:2], block)
    assert nights.refresh(blocking) == nights.refresh(blocking) == kept
    assert len(nights.warnings) == 1


@pytest.mark.parametrize("block", [SIGN_IN, redirect("/tilaa?paluu=", 302)], ids=["form", "detour"])
def test_blocked_pages_keep_their_files_in_a_run_that_succeeds(tmp_path, block):
    blocking = paper(PLUS, block=block) | {"/tilaa?paluu=": SIGN_IN}
    blocking |= {f"/more/{n}": page(f"More {n}") for n in range(160)}
    blocking[OPEN[0]] = page("More", *((f"/more/{n}", f"More {n}") for n in range(160)))
    nights = Nights(tmp_path)
    assert nights.refresh(blocking) == nights.refresh(blocking) == 8
    assert "blocked" in nights.warnings[0] and (tmp_path / "out/more/7.md").exists()


def test_pages_that_keep_only_their_titles_are_named(tmp_path):
    emptied = {path: f"<title>Story {path}</title><p>Sisältöä ei voitu ladata." for path in PLUS}
    nights = Nights(tmp_path)
    nights.refresh(paper(PLUS) | emptied)
    (warning,) = nights.warnings
    assert warning.startswith(f"8 pages, such as http://site.test{min(PLUS)}, have lost")


def test_the_user_can_confirm_that_they_are_gone(tmp_path):
    assert Nights(tmp_path).refresh(paper(PLUS, block=PAYWALL), accept_removal="true") == 0
