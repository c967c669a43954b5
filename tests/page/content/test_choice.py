"""Which parts of a page are its content, and what finding them costs."""

import random
import sys

import pytest

from fixtures.pages import prose
from sitecrawler.page.content import main_content
from sitecrawler.page.tree import PageTree

STORY = "".join(f"<p>{prose(number, 50)}</p>" for number in range(4))
ARTICLE = f"<h1>Story</h1>{STORY}"


def text(html):
    return main_content(PageTree(html), "http://site.test/", markdown=False)


@pytest.mark.parametrize("place", ["{}<main>{}</main>", "<main>{}{}</main>", "<div>{}{}</div>"])
@pytest.mark.parametrize(
    "banner",
    [
        "<div id=cookie-notice><p>Your privacy matters to us.</p><button>Fine</button></div>",
        "<div class=x1><p>We use cookies to improve it.</p><button>Accept all</button></div>",
        "<div><p>Diese Webseite verwendet Cookies.</p><a href=#>Einverstanden</a></div>",
        "<div role=dialog aria-modal=true><h2>Your choices</h2><button>Reject</button></div>",
    ],
)
def test_a_consent_banner_is_left_out(place, banner):
    assert text(place.format(banner, ARTICLE)) == text(ARTICLE)


@pytest.mark.parametrize("row", ["<div class=row>{}</div>", "<div><div class=name>{}</div></div>"])
def test_a_last_row_that_is_only_a_link_is_no_menu(row):
    rows = "".join(row.format(f"<a href=/{n}>Item {n}</a>") for n in range(3))
    listed = f"{ARTICLE}<div>{rows}</div>"
    assert text(listed).endswith("Item 0\nItem 1\nItem 2")
    assert text(listed + "<div><a href=/>Home</a></div>") == text(listed)


@pytest.mark.parametrize(
    "part",
    [
        "<div class=cookie-recipe><p>We use brown sugar in these cookies. WANTED</p></div>",
        "<section id=cookies><h2>Cookies</h2><p>This site uses cookies. WANTED</p></section>",
        "<section id=sharing-state><h2>Sharing state</h2><p><a href=/x>WANTED</a></p></section>",
        "<blockquote><p>So it goes.</p><footer>WANTED</footer></blockquote>",
        "<details><summary>More</summary><p>WANTED</p></details>",
        "<button aria-controls=a>Why?</button><div id=a class=collapse hidden>WANTED</div>",
        "<p class='hidden md:block'>WANTED</p>",
    ],
)
def test_what_only_looks_like_boilerplate_is_kept(part):
    assert "WANTED" in text(f"<main>{ARTICLE}{part}</main>")


@pytest.mark.parametrize(
    "part",
    [
        "<p hidden>x</p>",
        "<p style='display: none'>x</p>",
        "<span class=govuk-visually-hidden>x</span>",
        "<span class=mw-editsection>[<a href=?action=edit>edit</a>]</span>",
        "<a class=mw-jump-link href=#nav>Jump to navigation</a>",
        "<div id=respond><h3>Leave a Reply</h3><form><textarea></textarea></form></div>",
        "<template><p>x</p></template>",
    ],
)
def test_hidden_text_and_controls_are_left_out(part):
    assert text(f"<main>{ARTICLE}{part}</main>") == text(ARTICLE)


def test_a_post_keeps_its_date_and_tags():
    facts = (
        "<footer class=entry-footer><span class=posted-on><a href=/2026>May 1, 2026</a></span>"
        "<span class=tags-links>Tagged <a rel=tag href=/t/tea>tea</a></span></footer>"
    )
    found = text(f"<main><article>{ARTICLE}{facts}</article></main><footer>FOOT</footer>")
    assert found.endswith("May 1, 2026 Tagged tea")


@pytest.mark.parametrize(
    "html",
    [
        "<main><!--$?--><template id=B:0></template><p>Loading...</p><!--/$--></main>"
        f'<div hidden id=S:0>{ARTICLE}</div><script>$RC("B:0","S:0")</script>',
        f"<main><p>Loading...</p></main><div hidden id=page>{ARTICLE}</div><script>"
        "document.querySelector('main').replaceChildren(document.getElementById('page'))</script>",
        f"<main>Please wait…</main><div style='display:none'>{ARTICLE}</div><script src=a.js>",
        f"<x-a><template shadowrootmode=open><h1>Story</h1><slot></slot></template>{STORY}</x-a>",
    ],
)
def test_a_streamed_page_is_read_as_a_browser_shows_it(html):
    assert text(html) == text(ARTICLE)


def heavy(body):
    """Enough markup, and enough kinds of box, for the scorer to have a say."""
    cards = "".join(
        f"<div class=promo-{number}><h3><a href=/{number}>{prose(number, 4)}</a></h3>"
        f"<p>TEASER {prose(-number, 8)}</p><button>Shop now</button></div>"
        for number in range(1, 9)
    )
    script = f"<script>{'x = 1;' * 10_000}</script>"
    return f"{script}<div><div class=post>{body}</div><div class=recommended>{cards}</div></div>"


def test_the_scorer_drops_teasers_and_makes_no_hole_in_a_text():
    note = "<div class='admonition note'><p>NOTE it.</p></div><div class=x><p>ASIDE here.</p></div>"
    found = text(heavy(f"{ARTICLE}{note}{STORY.replace('<p>', '<p>Again ')}"))
    assert "TEASER" not in found
    assert found.startswith(text(ARTICLE) + "\nNOTE it.\nASIDE here.\nAgain ")


SHAPES = {
    "comments": "<article><p>Well said, {0}.</p><footer>By {0}</footer></article>",
    "nesting": "<div class=menu><p>Level {0}",
    "quotations": "<blockquote><ul><li>{0}",
    "exponents": "<sup>{0}",
    "banners": "<div>We use cookies {0}<button>OK</button>",
    "tabs": "<div role=tablist><a href=#p{0}>{0}</a></div><div id=p{0}>Panel</div>",
    "tables": "<table><tr><td class=gutter>{0}<td>",
    "spans": "<table><tr><td colspan=999999 rowspan=999999>{0}<td>b<tr><td>c<td>d</table>",
    "hidden parts": "<p>Loading...</p><div hidden id=S:{0}>Part</div>",
    "pictures": "<noscript><img src=/{0}.png></noscript>",
}


def steps(html):
    """Lines of Python, which unlike seconds are the same on every run."""
    count = 0

    def trace(frame, event, argument):
        nonlocal count
        count += 1
        return trace

    earlier = sys.gettrace()
    sys.settrace(trace)
    try:
        written = main_content(PageTree(html), "http://site.test/", markdown=True)
    finally:
        sys.settrace(earlier)
    return count, len(written)


@pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)
def test_work_and_output_are_linear_in_the_page(shape):
    # Both are heavy pages, so the same stages run.
    small, large = (steps(heavy("".join(map(shape.format, range(n))))) for n in (150, 600))
    assert large[0] < 4.6 * small[0] and large[1] < 4.6 * small[1]


TAGS = """
    main article div p h1 h2 ul ol li table tr td th pre code a b sup sub img picture noscript
    template slot button select math mi svg details summary dl dt footer nav script br
"""
ATTRIBUTES = [
    *("", "", "", "hidden", "href=#a", "href=//[", "id=a", "id=S:0", "class", "role=tablist"),
    *("class=linenos", "class=katex", "class='sig math'", "class=cookie-banner", "colspan=x"),
    *("srcset=', 2x'", "shadowrootmode=open", "start=²", "aria-controls=a", "type=math/tex"),
]


@pytest.mark.parametrize("seed", range(4))
def test_any_tag_soup_is_read_and_its_first_paragraph_is_kept(seed):
    rng, tags = random.Random(seed), TAGS.split()
    for _ in range(150):
        soup = "".join(
            f"<{rng.choice(tags)} {rng.choice(ATTRIBUTES)}>{rng.choice(['', '1', 'Loading...'])}"
            + rng.choice(["", f"</{rng.choice(tags)}>"])
            for _ in range(25)
        )
        for markdown in (False, True):
            main_content(PageTree(soup), "http://site.test/", markdown=markdown)
            found = main_content(
                PageTree(f"<main>{ARTICLE}{soup}"), "http://site.test/", markdown=markdown
            )
            assert prose(0, 50) in found, soup
