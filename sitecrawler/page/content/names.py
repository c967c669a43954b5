"""Hints: bit flags for what a box's tag, role, class and id suggest that it is."""

import re
from functools import lru_cache

_WORDS = {
    "footer": "footer contentinfo colophon copyright sitefooter pagefooter navfooter",
    "header": "masthead topbar siteheader announcement",
    "menu": "nav navbar navigation menu submenu megamenu topnav mainnav sitenav subnav topmenu "
    "mainmenu sidenav navheader navbox toolbar",
    "breadcrumb": "breadcrumb breadcrumbs pagination pager",
    "sidebar": "sidebar sidebars complementary rail sphinxsidebar",
    "related": "related recommended recommendations recommendation similar popular trending upsell "
    "upsells recirc recirculation suggested relatedposts",
    "excerpt": "excerpt",
    "share": "share sharing social socials sharedaddy",
    "signup": "newsletter subscribe subscription signup optin login",
    "author": "author bio byline",
    "overlay": "modal popup drawer dialog offcanvas flyout minicart popover",
    "consent": "cookie cookies consent gdpr cookiebar cookiebanner cookieconsent cookienotice "
    "cookiebot onetrust didomi cmplz cky iubenda usercentrics truste cmp cc",
    "comments": "comment comments commentlist disqus respond",
    "reviews": "review reviews testimonial testimonials rating feedback",
    "card": "card cards teaser tile",
    "slider": "slider carousel swiper slide slick",
    "fine_print": "disclaimer disclosure signature footnote footnotes legal",
    "noprint": "noprint",
    "widget": "widget",
    "mobile": "mobile",
    "filter": "filter filters facet facets refinement",
    "promotion": "cta promo promotion advert advertisement ads sponsor sponsored banner",
    "contents": "toc",
    "details": "description spec specs specification specifications features faq faqs",
    "callout": "admonition note warning tip caution callout important",
    "article_body": "",
    "post_meta": "",
    "article": "",
    "form": "",
    "aria_hidden": "",
    "noscript": "",
}
HINTS = {name: 1 << place for place, name in enumerate(_WORDS)}
FOOTER, HEADER, MENU, BREADCRUMB = (
    HINTS["footer"],
    HINTS["header"],
    HINTS["menu"],
    HINTS["breadcrumb"],
)
SIDEBAR, RELATED, SHARE, SIGNUP = (
    HINTS["sidebar"],
    HINTS["related"],
    HINTS["share"],
    HINTS["signup"],
)
OVERLAY, CONSENT, COMMENTS = HINTS["overlay"], HINTS["consent"], HINTS["comments"]
ARTICLE, ARIA_HIDDEN, NOSCRIPT = HINTS["article"], HINTS["aria_hidden"], HINTS["noscript"]
ARTICLE_BODY, POST_META, CALLOUT = HINTS["article_body"], HINTS["post_meta"], HINTS["callout"]
TRUSTED = ARTICLE_BODY | CALLOUT
_HARMLESS = ("article", "details", "card", "slider", "mobile", "widget", "post_meta")
SUSPECT = sum(HINTS.values()) - TRUSTED - sum(HINTS[name] for name in _HARMLESS)
ASIDES = SIDEBAR | HINTS["fine_print"]
NOPRINT = HINTS["noprint"]

BY_TAG = {
    "footer": FOOTER,
    "header": HEADER,
    "nav": MENU,
    "aside": SIDEBAR,
    "dialog": OVERLAY,
    "article": ARTICLE,
    "form": HINTS["form"],
    "noscript": NOSCRIPT,
}
BY_ROLE: dict[str | None, int] = {
    "contentinfo": FOOTER,
    "banner": HEADER,
    "navigation": MENU,
    "complementary": SIDEBAR,
    "note": CALLOUT,
    "dialog": OVERLAY,
    "alertdialog": OVERLAY,
}
LONGEST_NAME = 200
PRICE = re.compile(r"[$€£¥₹]\s?\d|\d\s?(?:[€円元₽]|kr\b|zł|USD|EUR|GBP|CHF)")

# The classes that publishing programs put around an author's text.
_ARTICLE_BODY = frozenset(
    {"entry-content", "post-content", "post-body", "article-body", "article-content", "prose"}
    | {"mw-parser-output", "md-typeset", "markdown", "markdown-body", "rst-content", "vp-doc"}
)
_POST_META = frozenset(
    {"entry-meta", "entry-footer", "entry-date", "posted-on", "post-meta", "post-date", "post-tags"}
    | {"wp-block-post-date", "wp-block-post-terms", "tags-links", "catlinks"}
)
_BY_WORD = {word: HINTS[name] for name, words in _WORDS.items() for word in words.split()}
_KNOWN = frozenset(_BY_WORD)
_WORD = re.compile(r"[A-Z]?[a-z]+")
# These classes name the layout around a box, or the subject of a text, and not the box.
_NOT_ITS_OWN = re.compile(
    r"(?<![a-z])(?:no|has|with|without|tag|category)[_-]\S+|elementor-widget\S*|(?:doc|deprecation)-comment"
)


@lru_cache(maxsize=4096)
def hints_in(names: str) -> int:
    classes = names.split()
    if not _POST_META.isdisjoint(classes):
        return POST_META
    hints = 0 if _ARTICLE_BODY.isdisjoint(classes) else ARTICLE_BODY
    if names.islower() and _KNOWN.isdisjoint(names.replace("-", " ").replace("_", " ").split()):
        return hints
    for word in _WORD.findall(_NOT_ITS_OWN.sub("", names)):
        hints |= _BY_WORD.get(word.lower(), 0)
    return hints
